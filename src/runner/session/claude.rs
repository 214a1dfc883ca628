//! Claude Code's headless stream, which takes many turns and sends us its permission prompts.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use serde_json::{Value, json};

use super::{Event, Permission, Prompt, Protocol, Reply, rules};
use crate::domain::tool_call::{self, Call, Origin};
use crate::runner::process::Pipe;
use crate::runner::runtimes::claude::read_result;
use crate::runner::{Answer, Failure};

#[derive(Default)]
pub(super) struct Claude {
    folder: PathBuf,
    session: Option<String>,
    /// The last message that we sent, until it is echoed. A turn that ends before that has not read it.
    unread: Option<String>,
    answers: Vec<String>,
}

impl Claude {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.into(), ..Self::default() }
    }

    fn permission(&self, call: &Call) -> Permission {
        let (title, body) = tool_call::call(call, &Origin::default());
        let rule = match (call.tool, call.edited_file()) {
            ("Bash", _) => rules::exact_command(call.input["command"].as_str().unwrap_or_default(), call.input),
            (_, file) => rules::edits(&self.folder, file.as_slice()),
        };
        Permission { title, body, rule }
    }

    fn ended(&mut self, result: &Value) -> Event {
        let answer = match read_result(result).unwrap_or(Err(Failure::Empty)) {
            Ok(answer) => answer,
            failed => return Event::Ended(failed),
        };
        self.answers.push(answer.text);
        match self.unread {
            Some(_) => Event::Nothing,
            None => Event::Ended(Ok(Answer::saying(std::mem::take(&mut self.answers).join("\n\n")))),
        }
    }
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

    fn reply(&self, pipe: &Pipe, asked: &Value, reply: Reply) {
        let decision = match reply {
            Reply::Allow => json!({"behavior": "allow", "updatedInput": asked["request"]["input"]}),
            Reply::Deny | Reply::Cancel => {
                json!({"behavior": "deny", "message": "This was not allowed. Do not work around that."})
            }
        };
        let response = json!({"subtype": "success", "request_id": asked["request_id"], "response": decision});
        pipe.send(&json!({"type": "control_response", "response": response}));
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
                let summary = used.map(|block| {
                    Call { tool: block["name"].as_str().unwrap_or_default(), input: &block["input"] }.summary()
                });
                return summary.map_or(Event::Nothing, Event::Doing);
            }
            "control_request" if request["subtype"] == "can_use_tool" => {
                let permission = self.permission(&Call {
                    tool: request["tool_name"].as_str().unwrap_or_default(),
                    input: &request["input"],
                });
                return Event::Asks(message, permission);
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
