//! What a model is told about each tool. The fields are the HTTP API's own, and the API checks their values.
//!
//! Every session pays for this text. So a tool's description explains only the fields whose names don't, and the
//! server's instructions explain those that the tools share.

use rmcp::model::{JsonObject, ToolAnnotations};
use serde_json::{Value, json};

use self::Shape::{Count, Flag, Object, OneOf, Seconds, Text, Texts};
use crate::domain::suggestion;

#[derive(Clone, Copy, PartialEq, strum::EnumIter, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Tool {
    SubmitPlan,
    AskHuman,
    WaitForRequest,
    ActOnRequest,
    Notify,
    Handoff,
    RequestReview,
    SendMessage,
    ReadInbox,
    TalkTo,
    ListAgents,
    AddTask,
    ListTasks,
    ActOnTask,
    ClaimResource,
    PermissionPrompt,
}

#[derive(Clone, Copy)]
enum Shape {
    Text,
    Texts,
    Flag,
    Count,
    Seconds,
    Object,
    OneOf(&'static [&'static str]),
}

type Field = (&'static str, Shape);

struct Entry {
    about: &'static str,
    required: &'static [Field],
    optional: &'static [Field],
}

/// Every tool takes these.
const SPEAKER: [Field; 2] = [("from", Text), ("team", Text)];
const WAIT: Field = ("wait", Seconds);
const THREAD: Field = ("thread", Text);
const FILES: Field = ("files", Texts);
const METADATA: Field = ("metadata", Object);
const CALLBACK: Field = ("callback_url", Text);
const EXPIRES_IN: Field = ("expires_in", Text);
const PRIORITY: Field = ("priority", OneOf(&["low", "normal", "urgent"]));
/// Those that put something before people and wait take these.
const ASKING: &[Field] = &[FILES, PRIORITY, EXPIRES_IN, METADATA, CALLBACK, THREAD, WAIT];
const REQUEST_ACTIONS: &[&str] = &[
    "withdraw",
    "resolve",
    "revise",
    "report",
    "accept",
    "complete",
    "decline",
    "fail",
    "approve",
    "request_changes",
    "reject",
    "answer",
    "comment",
];
const MESSAGE_TYPES: &[&str] =
    &["message", "broadcast", "shutdown_request", "shutdown_response", "plan_approval_response"];

impl Tool {
    pub fn name(self) -> &'static str {
        self.into()
    }

    fn entry(self) -> Entry {
        match self {
            Self::SubmitPlan => Entry {
                about: "Get approval before costly, risky or irreversible work. Start only once state is approved. \
                        body: the whole plan. requested_by may not approve.",
                required: &[("title", Text), ("body", Text)],
                optional: &[("editable", Flag), ("approvers", Texts), ("quorum", Count), ("requested_by", Text)],
            },
            Self::AskHuman => Entry {
                about: "Ask people a question (title) that blocks you. options: up to 10 buttons. to: a person, \
                        rota, supervisor or agent. key: a repeat updates it.",
                required: &[("title", Text)],
                optional: &[("body", Text), ("options", Texts), ("multiple", Flag), ("key", Text), ("to", Text)],
            },
            Self::WaitForRequest => Entry {
                about: "Wait for an outcome. Repeat while it has none.",
                required: &[("id", Text)],
                optional: &[WAIT],
            },
            Self::ActOnRequest => Entry {
                about: "Your own: withdraw, resolve, revise (body: whole text), report (ok). Work for you: accept, complete, \
                        decline, fail. Asked of you: approve, request_changes, reject, answer. text: result or \
                        reason.",
                required: &[("id", Text), ("action", OneOf(REQUEST_ACTIONS))],
                optional: &[
                    ("text", Text),
                    ("body", Text),
                    ("title", Text),
                    ("ok", Flag),
                    ("alternatives", Text),
                    FILES,
                ],
            },
            Self::Notify => Entry {
                about: "Tell people what needs no answer, not routine progress. to: a person or rota.",
                required: &[("text", Text)],
                optional: &[("to", Text), FILES, PRIORITY, THREAD],
            },
            Self::Handoff => Entry {
                about: "Give work to an agent that has not seen your conversation. The result comes to your inbox.",
                required: &[
                    ("to", Text),
                    ("task", Text),
                    ("context", Text),
                    ("inputs", Text),
                    ("expected_output", Text),
                ],
                optional: &[("deadline", Text), ("protocol", Text), ("notes", Text), FILES, METADATA, CALLBACK, THREAD],
            },
            Self::RequestReview => Entry {
                about: "Ask reviewers (agents, approvers or `people`) in order. Then wait_for_request.",
                required: &[("title", Text), ("body", Text), ("reviewers", Texts)],
                optional: &[FILES, PRIORITY, EXPIRES_IN, METADATA, CALLBACK, THREAD],
            },
            Self::SendMessage => Entry {
                about: "Mail content to an agent (recipient). Broadcast rarely. Responses need request_id and \
                        approve.",
                required: &[],
                optional: &[
                    ("recipient", Text),
                    ("content", Text),
                    ("summary", Text),
                    ("type", OneOf(MESSAGE_TYPES)),
                    ("request_id", Text),
                    ("approve", Flag),
                    THREAD,
                ],
            },
            Self::ReadInbox => Entry {
                about: "Read your mail. An item comes again until its id is in ack.",
                required: &[],
                optional: &[("ack", Texts), ("wait", Seconds)],
            },
            Self::TalkTo => Entry {
                about: "Ask an agent and await its answer.",
                required: &[("to", Text), ("text", Text)],
                optional: &[("continue_conversation", Flag), EXPIRES_IN, METADATA, CALLBACK, WAIT],
            },
            Self::ListAgents => Entry { about: "List agents you may reach.", required: &[], optional: &[] },
            Self::AddTask => Entry {
                about: "Add a task. owner: agent or person. due: like 2d. depends_on: ids.",
                required: &[("title", Text)],
                optional: &[("body", Text), ("owner", Text), ("due", Text), ("depends_on", Texts)],
            },
            Self::ListTasks => {
                Entry { about: "List tasks, or read one.", required: &[], optional: &[("id", Text), ("after", Text)] }
            }
            Self::ActOnTask => Entry {
                about: "Claim a task before you work on it. text: result or reason.",
                required: &[("id", Text), ("action", OneOf(&["claim", "complete", "fail", "release"]))],
                optional: &[("text", Text)],
            },
            Self::ClaimResource => Entry {
                about: "Claim a file, folder or FILE#SECTION before changing it. Repeat to renew.",
                required: &[("resource", Text)],
                optional: &[("ttl", Text), ("release", Flag)],
            },
            Self::PermissionPrompt => Entry {
                about: "Don't call this. Claude Code does.",
                required: &[("tool_name", Text), ("input", Object)],
                optional: &[("tool_use_id", Text)],
            },
        }
    }

    fn fields(self) -> impl Iterator<Item = &'static Field> {
        let Entry { required, optional, .. } = self.entry();
        let asking = if matches!(self, Self::SubmitPlan | Self::AskHuman) { ASKING } else { &[] };
        required.iter().chain(optional).chain(asking).chain(&SPEAKER)
    }

    pub fn described(self) -> rmcp::model::Tool {
        let property = |(name, shape): &Field| {
            let mut schema = match shape {
                Text => json!({"type": "string"}),
                Texts => json!({"type": "array", "items": {"type": "string"}}),
                Flag => json!({"type": "boolean"}),
                Count => json!({"type": "integer"}),
                Seconds => json!({"type": "number"}),
                Object => json!({"type": "object"}),
                OneOf(values) => json!({"type": "string", "enum": values}),
            };
            // A wrong guess at these two draws no error, and some clients don't show the instructions.
            match *name {
                "from" => schema["description"] = "Omit".into(),
                "priority" => schema["description"] = "urgent wakes people at night".into(),
                _ => {}
            }
            (*name, schema)
        };
        let entry = self.entry();
        let mut schema = JsonObject::from_iter([
            ("type".into(), "object".into()),
            ("properties".into(), self.fields().map(property).collect()),
        ]);
        if !entry.required.is_empty() {
            schema.insert("required".into(), entry.required.iter().map(|(name, _)| *name).collect());
        }
        let annotations = match self {
            Self::WaitForRequest | Self::ListAgents | Self::ListTasks => ToolAnnotations::new().read_only(true),
            _ => ToolAnnotations::new().destructive(false),
        };
        rmcp::model::Tool::new(self.name(), entry.about, schema).with_annotations(annotations)
    }

    /// Checks the names, and those values that become part of a route.
    pub fn check(self, arguments: &JsonObject) -> Result<(), String> {
        for (name, value) in arguments {
            let Some((_, shape)) = self.fields().find(|(known, _)| known == name) else {
                let hint = suggestion(name, self.fields().map(|(known, _)| *known));
                return Err(format!("{} has no argument `{name}`. {hint}", self.name()));
            };
            if let OneOf(values) = shape
                && !values.iter().any(|known| value == known)
            {
                return Err(format!("`{name}` must be one of {}.", values.join(", ")));
            }
        }
        match self.entry().required.iter().find(|(name, _)| arguments.get(*name).is_none_or(Value::is_null)) {
            Some((name, _)) => Err(format!("`{name}` is missing.")),
            None => Ok(()),
        }
    }
}
