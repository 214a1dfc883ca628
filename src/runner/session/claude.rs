//! Claude Code's headless stream, which takes many turns and sends us its permission prompts.

use std::collections::HashSet;

use async_trait::async_trait;
use serde_json::{Value, json};

use super::{Event, Prompt, Protocol, Replies};
use crate::domain::conversations::tool_call::ToolCall;
use crate::runner::process::Pipe;
use crate::runner::runtimes::claude::read_result;
use crate::runner::{Answer, Failure};

#[derive(Default)]
pub(super) struct Claude {
    session: Option<String>,
    /// The last message that we sent, until it is echoed. A turn that ends before that has not read it.
    unread: Option<String>,
    /// The calls that it has asked about, and those whose denial has been told.
    known_calls: HashSet<String>,
    answers: Vec<Answer>,
}

impl Claude {
    /// The calls that its own rules denied, with no question to us.
    fn unasked_denials(&mut self, result: &Value) -> Vec<String> {
        let denials = result["permission_denials"].as_array().into_iter().flatten();
        let unasked = denials.filter(|denied| self.known_calls.insert(denied["tool_use_id"].to_string()));
        unasked.map(|denied| call_in(denied, "tool_name", "tool_input").summary()).collect()
    }

    fn ended(&mut self, result: &Value) -> Event {
        let answer = match read_result(result).unwrap_or(Err(Failure::Empty)) {
            Ok(answer) => answer,
            failed => return Event::Ended(failed),
        };
        let denied = self.unasked_denials(result);
        self.answers.push(Answer { denied, ..answer });
        match self.unread {
            Some(_) => Event::Nothing,
            None => Event::Ended(Ok(Answer::joined(std::mem::take(&mut self.answers)))),
        }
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
    Replies { allow: Some(allow), cancel: deny.clone(), deny, options: Vec::new() }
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
        self.session = known.map(Into::into);
        if known.is_some() {
            control(pipe, "initialize");
            while pipe.receive().await?["type"] != "control_response" {}
        }
        Ok(known.is_some())
    }

    fn session(&self) -> Option<&str> {
        self.session.as_deref()
    }

    fn can_steer(&self) -> bool {
        true
    }

    /// It reads a picture from its path.
    fn say(&mut self, pipe: &Pipe, prompt: Prompt) {
        let message = json!({"role": "user", "content": [{"type": "text", "text": prompt.text}]});
        pipe.send(&json!({"type": "user", "uuid": self.unread.insert(random_uuid()), "message": message}));
    }

    fn cancel(&mut self, pipe: &Pipe) {
        self.unread = None;
        control(pipe, "interrupt");
    }

    fn read(&mut self, pipe: &Pipe, message: Value) -> Event {
        let request = &message["request"];
        match message["type"].as_str().unwrap_or_default() {
            "system" if message["subtype"] == "init" => self.session = message["session_id"].as_str().map(Into::into),
            "user" if message["uuid"].as_str() == self.unread.as_deref() => self.unread = None,
            "assistant" => {
                let used = message["message"]["content"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .rfind(|block| block["type"] == "tool_use");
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
            "result" => return self.ended(&message),
            _ => {}
        }
        Event::Nothing
    }
}
