//! What a model is told about each tool. The fields are the HTTP API's own, and the API checks their values.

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

type Field = (&'static str, Shape, &'static str);

struct Entry {
    about: &'static str,
    required: &'static [Field],
    optional: &'static [Field],
}

/// Every tool takes these.
const SPEAKER: [Field; 2] = [
    ("from", Text, "Your name on the team. Leave it out unless you are asked for it"),
    ("team", Text, "Leave it out unless you are asked for it"),
];
const WAIT: Field = ("wait", Seconds, "Seconds to wait for the outcome: 45 by default, and at most");
const THREAD: Field = ("thread", Text, "The id of a request whose thread this belongs in");
const FILES: Field =
    ("files", Texts, "Up to 10 files to attach: paths under your working folder, or over HTTP their ids");
const METADATA: Field = ("metadata", Object, "Your own data, up to 4 KiB. It comes back with the request");
const CALLBACK: Field = ("callback_url", Text, "Where to post the outcome. Only if you were given an address");
const EXPIRES_IN: Field = ("expires_in", Text, "Let it expire after this long, like 10m or 2h");
const PRIORITY: Field = (
    "priority",
    OneOf(&["low", "normal", "urgent"]),
    "low makes no sound. urgent wakes people at night, so keep it for harm that can't wait",
);
const REQUEST_ACTIONS: &[&str] = &[
    "withdraw",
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
                about: "Ask for approval before costly, risky or irreversible work. Start only once `state` is \
                        `approved`. If it is still open, call wait_for_request. Repeating the call joins the same request.",
                required: &[("title", Text, "One line"), ("body", Text, "The whole plan, in Markdown")],
                optional: &[
                    ("editable", Flag, "Let the approver edit it"),
                    ("approvers", Texts, "Only these of the team's approvers may approve"),
                    ("quorum", Count, "How many must approve, if more than usual"),
                    ("requested_by", Text, "The person who asked for this, and so may not approve it"),
                    FILES,
                    PRIORITY,
                    EXPIRES_IN,
                    METADATA,
                    CALLBACK,
                    THREAD,
                    WAIT,
                ],
            },
            Self::AskHuman => Entry {
                about: "Ask people a question that blocks you. They tap an option or write an answer. If it is still \
                        open, call wait_for_request. Repeating the call joins the same request.",
                required: &[("title", Text, "The question, in one line")],
                optional: &[
                    ("body", Text, "What they need to know to answer, and what you recommend"),
                    ("options", Texts, "Up to 10 short answers, shown as buttons"),
                    ("multiple", Flag, "Several options may be chosen"),
                    ("to", Text, "`people` (the default), one person, a rota, `supervisor`, or an agent"),
                    FILES,
                    PRIORITY,
                    EXPIRES_IN,
                    METADATA,
                    CALLBACK,
                    THREAD,
                    WAIT,
                ],
            },
            Self::WaitForRequest => Entry {
                about: "Wait for the outcome of a plan, question, handoff, review or call. Repeat while it has none.",
                required: &[("id", Text, "The request's id")],
                optional: &[WAIT],
            },
            Self::ActOnRequest => Entry {
                about: "Move a request on. Your own: withdraw, revise (a plan or review), report (how an approved plan \
                        went). A handoff or call to you: accept, complete, decline, fail. A review, plan or question to \
                        you: approve, request_changes, reject, answer. Any: comment. No agent can decide for people.",
                required: &[("id", Text, "The request's id"), ("action", OneOf(REQUEST_ACTIONS), "What to do")],
                optional: &[
                    ("text", Text, "The result, reason, feedback, answer or comment"),
                    ("body", Text, "For revise: the whole new text"),
                    ("title", Text, "For revise"),
                    ("ok", Flag, "For report: whether the work was done"),
                    ("alternatives", Text, "For decline: what could be done instead"),
                    FILES,
                ],
            },
            Self::Notify => Entry {
                about: "Tell people something that needs no answer. Not for routine progress.",
                required: &[("text", Text, "Markdown, with the point in the first line")],
                optional: &[("to", Text, "One person or a rota, who alone is rung"), FILES, PRIORITY, THREAD],
            },
            Self::Handoff => Entry {
                about: "Give a piece of work to another agent, which has not seen your conversation. Returns at once. \
                        The result comes to your inbox, or from wait_for_request.",
                required: &[
                    ("to", Text, "An agent from list_agents"),
                    ("task", Text, "What it is to do"),
                    ("context", Text, "Why, and what has been done so far"),
                    ("inputs", Text, "The files and data to work from"),
                    ("expected_output", Text, "What should come back"),
                ],
                optional: &[
                    ("deadline", Text, "Like `in 2h` or `Friday 17:00`"),
                    ("protocol", Text, "The procedure to follow"),
                    ("notes", Text, "Anything else"),
                    FILES,
                    METADATA,
                    CALLBACK,
                    THREAD,
                ],
            },
            Self::RequestReview => Entry {
                about: "Have work reviewed by agents or people, one after another. Returns at once: call wait_for_request.",
                required: &[
                    ("title", Text, "One line"),
                    ("body", Text, "What to review and what to look for, in Markdown"),
                    ("reviewers", Texts, "In order: agents, approvers by name, or `people`"),
                ],
                optional: &[FILES, PRIORITY, EXPIRES_IN, METADATA, CALLBACK, THREAD],
            },
            Self::SendMessage => Entry {
                about: "Put a message in another agent's inbox, without waiting. Broadcast only what changes everyone's work.",
                required: &[],
                optional: &[
                    ("recipient", Text, "An agent from list_agents. Needed except for a broadcast"),
                    ("content", Text, "The message, in Markdown"),
                    ("summary", Text, "One line for previews"),
                    ("type", OneOf(MESSAGE_TYPES), "`message` by default"),
                    ("request_id", Text, "For a response: the request that it answers"),
                    ("approve", Flag, "For a response"),
                    THREAD,
                ],
            },
            Self::ReadInbox => Entry {
                about: "Read your messages, handoffs, calls and outcomes, oldest first. An item comes again until you \
                        pass its id in `ack`.",
                required: &[],
                optional: &[
                    ("ack", Texts, "The ids of items that you have dealt with"),
                    ("wait", Seconds, "Seconds to wait if it is empty: none by default, at most 45"),
                ],
            },
            Self::TalkTo => Entry {
                about: "Ask another agent something, and wait for its answer. If none has come yet, call \
                        wait_for_request. Repeating the call joins the same request.",
                required: &[("to", Text, "An agent from list_agents"), ("text", Text, "What you ask")],
                optional: &[
                    ("continue_conversation", Flag, "Give it your last conversation with it too"),
                    EXPIRES_IN,
                    METADATA,
                    CALLBACK,
                    WAIT,
                ],
            },
            Self::ListAgents => {
                Entry { about: "List the agents that you may reach, with their roles.", required: &[], optional: &[] }
            }
            Self::AddTask => Entry {
                about: "Add work to the team's task list, to be claimed later.",
                required: &[("title", Text, "One line")],
                optional: &[
                    ("body", Text, "The details, in Markdown"),
                    ("owner", Text, "The only agent that may claim it, or the person who is to do it"),
                    ("due", Text, "Like `2d` or `Friday 17:00`"),
                    ("depends_on", Texts, "The ids of tasks that must be completed first"),
                ],
            },
            Self::ListTasks => Entry {
                about: "List the team's tasks, with their owners and what blocks them.",
                required: &[],
                optional: &[],
            },
            Self::ActOnTask => Entry {
                about: "Claim a task before you work on it. Then complete it, fail it or release it.",
                required: &[
                    ("id", Text, "The task's id"),
                    ("action", OneOf(&["claim", "complete", "fail", "release"]), "What to do"),
                ],
                optional: &[("text", Text, "The result or the reason")],
            },
            Self::ClaimResource => Entry {
                about: "Claim a file, folder or FILE#SECTION before you change it, so that other agents keep off. If it \
                        is taken, the error names the holder. Claiming again renews it.",
                required: &[("resource", Text, "Its path in the project")],
                optional: &[("ttl", Text, "How long: 30m by default"), ("release", Flag, "Give the claim up instead")],
            },
            Self::PermissionPrompt => Entry {
                about: "For Claude Code's --permission-prompt-tool, which calls it by itself. Don't call it.",
                required: &[("tool_name", Text, "The tool that wants to run"), ("input", Object, "Its input")],
                optional: &[("tool_use_id", Text, "The call's id")],
            },
        }
    }

    fn fields(self) -> impl Iterator<Item = &'static Field> {
        let Entry { required, optional, .. } = self.entry();
        required.iter().chain(optional).chain(&SPEAKER)
    }

    pub fn described(self) -> rmcp::model::Tool {
        let property = |(name, shape, about): &Field| {
            let mut schema = match shape {
                Text => json!({"type": "string"}),
                Texts => json!({"type": "array", "items": {"type": "string"}}),
                Flag => json!({"type": "boolean"}),
                Count => json!({"type": "integer", "minimum": 1}),
                Seconds => json!({"type": "number", "minimum": 0}),
                Object => json!({"type": "object"}),
                OneOf(values) => json!({"type": "string", "enum": values}),
            };
            schema["description"] = (*about).into();
            (*name, schema)
        };
        let entry = self.entry();
        let schema = JsonObject::from_iter([
            ("type".into(), "object".into()),
            ("properties".into(), self.fields().map(property).collect()),
            ("required".into(), entry.required.iter().map(|(name, ..)| *name).collect()),
        ]);
        let only_reads = matches!(self, Self::WaitForRequest | Self::ListAgents | Self::ListTasks);
        let annotations = ToolAnnotations::new().read_only(only_reads).destructive(false);
        rmcp::model::Tool::new(self.name(), entry.about, schema).with_annotations(annotations)
    }

    /// Checks the names, and those values that become part of a route.
    pub fn check(self, arguments: &JsonObject) -> Result<(), String> {
        for (name, value) in arguments {
            let Some((_, shape, _)) = self.fields().find(|(known, ..)| known == name) else {
                let hint = suggestion(name, self.fields().map(|(known, ..)| *known));
                return Err(format!("{} has no argument `{name}`. {hint}", self.name()));
            };
            if let OneOf(values) = shape
                && !values.iter().any(|known| value == known)
            {
                return Err(format!("`{name}` must be one of {}.", values.join(", ")));
            }
        }
        match self.entry().required.iter().find(|(name, ..)| arguments.get(*name).is_none_or(Value::is_null)) {
            Some((name, _, about)) => Err(format!("`{name}` is missing: {about}.")),
            None => Ok(()),
        }
    }
}
