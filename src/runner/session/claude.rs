//! Claude Code's headless stream, which takes many turns and sends us its permission prompts.

use std::collections::HashSet;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};

use super::said::Said;
use super::{Event, Prompt, Protocol, Replies};
use crate::domain::Time;
use crate::domain::conversations::evidence::CallEnd;
use crate::domain::conversations::tool_call::ToolCall;
use crate::runner::Failure;
use crate::runner::failure::lockout_by_status;
use crate::runner::process::Pipe;
use crate::runner::runtimes::claude::read_result;
use crate::runner::runtimes::text_of;

#[derive(Default)]
pub(super) struct Claude {
    /// The last message that we sent, until it is echoed. A turn that ends before that has not read it.
    unread: Option<String>,
    /// The calls that it has asked about, and those whose denial has been told.
    known_calls: HashSet<String>,
    said: Said,
    /// Of the usage limit that it has last met.
    resets_at: Option<Time>,
    /// The HTTP status of the model's last answer, while it tries again.
    retried_status: Option<u64>,
    /// As it lists them.
    background: Vec<Value>,
    /// `None` for a version that doesn't tell, whose turn ends with its result.
    is_idle: Option<bool>,
    /// It has given a result since it was last spoken to.
    has_answered: bool,
}

/// Has it say when it is idle.
pub(super) const STATE_VARIABLE: &str = "CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS";
/// The end of work in the background begins another turn well within this.
const TO_RESUME: Duration = Duration::from_secs(2);

impl Claude {
    fn take_result(&mut self, result: &Value) -> Result<(), Failure> {
        self.said.cost_usd = result["total_cost_usd"].as_f64().or(self.said.cost_usd);
        let answer = read_result(result).unwrap_or(Err(Failure::Empty)).map_err(|failure| match failure {
            Failure::LockedOut { cause, said, .. } => Failure::LockedOut { cause, said, resets_at: self.resets_at },
            other => other,
        })?;
        self.said.add(&answer.text);
        self.said.end_prompt();
        self.has_answered = self.unread.is_none();
        let denials = result["permission_denials"].as_array().into_iter().flatten();
        let unasked = denials.filter(|denied| self.known_calls.insert(denied["tool_use_id"].to_string()));
        self.said.denied.extend(unasked.map(|denied| call_in(denied, "tool_name", "tool_input").summary()));
        Ok(())
    }

    /// All work is over when it is idle with nothing in the background.
    fn standing(&self, linger: Duration) -> Event {
        let work = Vec::from_iter(self.background.iter().filter_map(|task| task["description"].as_str())).join(", ");
        let is_subagent = |task: &Value| task["task_type"].as_str().is_some_and(|kind| kind.contains("agent"));
        match self.background.is_empty() {
            _ if !self.has_answered => Event::Nothing,
            true if self.is_idle == Some(false) => Event::Nothing,
            true => Event::Ended(linger),
            false => Event::Waits { work, is_at_rest: !self.background.iter().any(is_subagent) },
        }
    }

    fn system(&mut self, message: &Value) -> Event {
        match message["subtype"].as_str().unwrap_or_default() {
            "init" => self.said.session = message["session_id"].as_str().map(Into::into),
            "api_retry" => self.retried_status = message["error_status"].as_u64(),
            "session_state_changed" => {
                let is_idle = message["state"] == "idle";
                let was_idle = self.is_idle.replace(is_idle) == Some(true);
                if is_idle {
                    return self.standing(Duration::ZERO);
                } else if was_idle {
                    self.has_answered = false;
                    return Event::Resumed;
                }
            }
            "background_tasks_changed" => {
                self.background = message["tasks"].as_array().cloned().unwrap_or_default();
                if self.is_idle == Some(true) {
                    return self.standing(TO_RESUME);
                }
            }
            _ => {}
        }
        Event::Nothing
    }
}

fn call_in(message: &Value, tool: &str, input: &str) -> ToolCall {
    ToolCall::named(message[tool].as_str().unwrap_or_default(), &message[input])
}

fn replies(asked: &Value) -> Replies {
    let reply = |decision: Value| {
        let response = json!({"subtype": "success", "request_id": asked["request_id"], "response": decision});
        json!({"type": "control_response", "response": response})
    };
    let allow = reply(json!({"behavior": "allow", "updatedInput": asked["request"]["input"]}));
    let deny = reply(json!({"behavior": "deny", "message": "This was not allowed. Do not work around that."}));
    let call_id = asked["request"]["tool_use_id"].to_string();
    Replies { call_id, allow: Some(allow), cancel: deny.clone(), deny, options: Vec::new() }
}

fn control(pipe: &Pipe, subtype: &str) {
    pipe.send(&json!({"type": "control_request", "request_id": subtype, "request": {"subtype": subtype}}));
}

fn random_uuid() -> String {
    let hex = hex::encode(rand::random::<[u8; 15]>());
    format!("{}-{}-4{}-8{}-{}", &hex[..8], &hex[8..12], &hex[12..15], &hex[15..18], &hex[18..])
}

#[async_trait]
impl Protocol for Claude {
    /// A session that it can't find ends it before it answers.
    async fn open(&mut self, pipe: &mut Pipe, known: Option<&str>) -> Result<bool, Failure> {
        self.said.session = known.map(Into::into);
        if known.is_some() {
            control(pipe, "initialize");
            while pipe.receive().await?["type"] != "control_response" {}
        }
        Ok(known.is_some())
    }

    fn said(&mut self) -> &mut Said {
        &mut self.said
    }

    fn stalled_by(&self) -> Option<Failure> {
        let status = self.retried_status?;
        let cause = lockout_by_status(status)?;
        let said = format!("Its model kept answering HTTP {status}");
        Some(Failure::LockedOut { cause, resets_at: self.resets_at, said })
    }

    fn can_steer(&self) -> bool {
        true
    }

    /// It reads a picture from its path.
    fn say(&mut self, pipe: &Pipe, prompt: Prompt) {
        self.has_answered = false;
        let message = json!({"role": "user", "content": [{"type": "text", "text": prompt.text}]});
        pipe.send(&json!({"type": "user", "uuid": self.unread.insert(random_uuid()), "message": message}));
    }

    fn cancel(&mut self, pipe: &Pipe) {
        self.unread = None;
        control(pipe, "interrupt");
    }

    fn read(&mut self, pipe: &Pipe, message: Value) -> Event {
        let (request, blocks) = (&message["request"], message["message"]["content"].as_array().into_iter().flatten());
        match message["type"].as_str().unwrap_or_default() {
            "system" => return self.system(&message),
            "user" if let Some(result) = blocks.clone().find(|block| block["type"] == "tool_result") => {
                let end = CallEnd::read(result["is_error"] != true, None, &text_of(&result["content"]));
                return Event::CallEnded(result["tool_use_id"].to_string(), end);
            }
            "user" if message["uuid"].as_str() == self.unread.as_deref() => self.unread = None,
            "rate_limit_event" => {
                let limit = &message["rate_limit_info"];
                let reset = limit["resetsAt"].as_i64().filter(|_| limit["status"] == "rejected");
                self.resets_at = reset.and_then(|seconds| Time::from_timestamp(seconds, 0));
            }
            "assistant" => {
                self.retried_status = None;
                // A subagent's words are for the agent.
                for words in blocks
                    .clone()
                    .filter(|_| message["parent_tool_use_id"].is_null())
                    .filter_map(|it| it["text"].as_str())
                {
                    self.said.add(words);
                    self.said.end_message();
                }
                let used = { blocks }.rfind(|block| block["type"] == "tool_use");
                return used.map_or(Event::Nothing, |block| Event::Doing(call_in(block, "name", "input").summary()));
            }
            "control_request" if request["subtype"] == "can_use_tool" => {
                self.known_calls.insert(request["tool_use_id"].to_string());
                return Event::Asks(Box::new(call_in(request, "tool_name", "input")), replies(&message));
            }
            "control_request" => {
                let response =
                    json!({"subtype": "error", "request_id": message["request_id"], "error": "Not supported"});
                pipe.send(&json!({"type": "control_response", "response": response}));
            }
            "result" => {
                return self.take_result(&message).map_or_else(Event::Failed, |()| self.standing(Duration::ZERO));
            }
            _ => {}
        }
        Event::Nothing
    }
}
