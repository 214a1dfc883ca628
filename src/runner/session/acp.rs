//! The client's side of the Agent Client Protocol, version 1.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use base64::Engine as _;
use serde_json::{Value, json};

use super::{Event, Prompt, Protocol, Reply, acp_permission};
use crate::domain::FileInfo;
use crate::domain::limits::TEXT_BYTES;
use crate::runner::process::Pipe;
use crate::runner::{Answer, Failure};

/// The modes in which the known agents ask before they act, the strictest first.
const ASKING_MODES: [&str; 4] = ["read-only", "default", "approve", "ask"];
const LARGEST_PICTURE: u64 = 3 * 1024 * 1024;
const MOST_OPEN_CALLS: usize = 64;
const NO_SUCH_METHOD: i64 = -32601;

#[derive(Default)]
pub(super) struct Acp {
    folder: PathBuf,
    /// The result of `initialize`.
    agent: Value,
    session: Option<String>,
    last_id: u64,
    /// The prompt that is being answered.
    running: Option<u64>,
    /// The words that have been offered to the running turn, by request.
    steered: HashMap<u64, Prompt>,
    /// A second prompt would cancel the first in some agents, so these wait.
    held: VecDeque<Prompt>,
    /// A request for permission may name a call without describing it again.
    calls: HashMap<String, Value>,
    /// What it said between its tool calls.
    messages: Vec<String>,
    /// The last message of each prompt.
    answers: Vec<String>,
    said: String,
}

impl Acp {
    pub fn new(folder: &Path) -> Self {
        Self { folder: std::path::absolute(folder).unwrap_or_else(|_| folder.into()), ..Self::default() }
    }

    fn request(&mut self, pipe: &Pipe, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        pipe.send(&json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}));
        self.last_id
    }

    /// What comes before the result is passed over: loading a session replays its old replies.
    async fn call(&mut self, pipe: &mut Pipe, method: &str, params: Value) -> Result<Value, Failure> {
        let id = self.request(pipe, method, params);
        loop {
            let mut message = pipe.receive().await?;
            match message["method"].is_string() {
                true => refuse(pipe, &message),
                false if message["id"] == id => return failure(&message).map_or(Ok(message["result"].take()), Err),
                false => {}
            }
        }
    }

    fn blocks(&self, prompt: &Prompt) -> Value {
        let takes_pictures = self.agent["agentCapabilities"]["promptCapabilities"]["image"] == true;
        let block = |file: &FileInfo| {
            let path = std::path::absolute(file.path.as_ref()?).ok()?;
            if takes_pictures && file.is_picture() && file.size <= LARGEST_PICTURE {
                let data = base64::engine::general_purpose::STANDARD.encode(std::fs::read(path).ok()?);
                return Some(json!({"type": "image", "mimeType": file.media_type, "data": data}));
            }
            Some(json!({"type": "resource_link", "name": file.name, "uri": url::Url::from_file_path(path).ok()?}))
        };
        [json!({"type": "text", "text": prompt.text})]
            .into_iter()
            .chain(prompt.files.iter().filter_map(block))
            .collect()
    }

    /// Sends the next prompt that waits, or ends the turn, once nothing is under way.
    fn go_on(&mut self, pipe: &Pipe) -> Event {
        if self.running.is_some() || !self.steered.is_empty() {
            return Event::Nothing;
        }
        if let Some(prompt) = self.held.pop_front() {
            self.running = Some(self.request(
                pipe,
                "session/prompt",
                json!({"sessionId": self.session, "prompt": self.blocks(&prompt)}),
            ));
            return Event::Nothing;
        }
        self.calls.clear();
        let (text, whole) =
            (std::mem::take(&mut self.answers).join("\n\n"), std::mem::take(&mut self.messages).join("\n\n"));
        let output = (whole != text && whole.len() <= TEXT_BYTES).then(|| crate::secrets::redact(&whole).into_owned());
        Event::Ended(Ok(Answer { output, ..Answer::saying(text) }))
    }

    fn end_message(&mut self) {
        let said = std::mem::take(&mut self.said);
        if !said.trim().is_empty() {
            if self.messages.iter().map(String::len).sum::<usize>() > TEXT_BYTES {
                self.messages = vec!["…".into()];
            }
            self.messages.push(said.trim().into());
        }
    }

    /// The call as it is known so far.
    fn merge_call(&mut self, update: &Value) -> Value {
        let id = update["toolCallId"].as_str().unwrap_or_default();
        let mut call = self.calls.remove(id).unwrap_or_else(|| json!({}));
        update
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| !value.is_null())
            .for_each(|(key, value)| call[key] = value.clone());
        if !matches!(call["status"].as_str(), Some("completed" | "failed")) && self.calls.len() < MOST_OPEN_CALLS {
            self.calls.insert(id.into(), call.clone());
        }
        call
    }

    fn update(&mut self, update: &Value) -> Event {
        match update["sessionUpdate"].as_str().unwrap_or_default() {
            "agent_message_chunk" if self.said.len() <= TEXT_BYTES => {
                self.said += update["content"]["text"].as_str().unwrap_or_default()
            }
            kind @ ("tool_call" | "tool_call_update") => {
                if kind == "tool_call" {
                    self.end_message();
                }
                self.merge_call(update);
                return update["title"].as_str().map_or(Event::Nothing, |title| Event::Doing(title.into()));
            }
            _ => {}
        }
        Event::Nothing
    }

    fn answered(&mut self, pipe: &Pipe, id: u64, message: &Value) -> Event {
        if let Some(prompt) = self.steered.remove(&id) {
            let was_missed = failure(message).is_some()
                || matches!(message["result"]["outcome"].as_str(), Some("promptRequired" | "failed"));
            self.held.extend(was_missed.then_some(prompt));
        } else if self.running.take_if(|running| *running == id).is_some() {
            if let Some(failure) = failure(message) {
                return Event::Ended(Err(failure));
            }
            self.end_message();
            let last = self.messages.last().filter(|last| self.answers.last() != Some(last)).cloned();
            self.answers.extend(last);
            if let Some(reason @ ("max_tokens" | "max_turn_requests" | "refusal")) =
                message["result"]["stopReason"].as_str()
            {
                self.answers.push(format!("(It was cut short: {}.)", reason.replace('_', " ")));
            }
        } else {
            return Event::Nothing;
        }
        self.go_on(pipe)
    }
}

fn failure(message: &Value) -> Option<Failure> {
    let error = message.get("error").filter(|error| !error.is_null())?;
    let parts = [&error["message"], &error["data"]["details"], &error["data"]["message"]];
    Some(Failure::reported(&parts.iter().filter_map(|part| part.as_str()).collect::<Vec<_>>().join(": ")))
}

/// We offer no files and no terminal, and a notification needs no answer.
fn refuse(pipe: &Pipe, message: &Value) {
    if let Some(id) = message.get("id") {
        pipe.send(
            &json!({"jsonrpc": "2.0", "id": id, "error": {"code": NO_SUCH_METHOD, "message": "Method not found"}}),
        );
    }
}

#[async_trait]
impl Protocol for Acp {
    async fn open(&mut self, pipe: &mut Pipe, known: Option<&str>) -> Result<bool, Failure> {
        let client = json!({"name": "crewline", "version": env!("CARGO_PKG_VERSION")});
        self.agent = self
            .call(pipe, "initialize", json!({"protocolVersion": 1, "clientCapabilities": {}, "clientInfo": client}))
            .await?;
        if self.agent["protocolVersion"] != 1 {
            return Err(Failure::reported(&format!(
                "it speaks version {} of ACP, and not 1",
                self.agent["protocolVersion"]
            )));
        }
        let known = known.filter(|_| self.agent["agentCapabilities"]["loadSession"] == true);
        let mut params = json!({"cwd": self.folder.to_string_lossy(), "mcpServers": []});
        known.inspect(|id| params["sessionId"] = json!(id));
        let opened = self.call(pipe, if known.is_some() { "session/load" } else { "session/new" }, params).await?;
        let session = known.or(opened["sessionId"].as_str()).ok_or_else(|| Failure::unreadable(&opened.to_string()))?;
        self.session = Some(session.into());
        let offers = |mode: &&str| {
            opened["modes"]["availableModes"].as_array().into_iter().flatten().any(|it| it["id"] == *mode)
        };
        if let Some(mode) =
            ASKING_MODES.into_iter().find(offers).filter(|mode| opened["modes"]["currentModeId"] != *mode)
        {
            self.call(pipe, "session/set_mode", json!({"sessionId": self.session, "modeId": mode})).await?;
        }
        Ok(known.is_some())
    }

    fn session(&self) -> Option<&str> {
        self.session.as_deref()
    }

    fn can_steer(&self) -> bool {
        self.agent["_meta"]["steering"]["supported"] == true
    }

    fn say(&mut self, pipe: &Pipe, prompt: Prompt) {
        if self.running.is_some() && self.can_steer() && self.held.is_empty() {
            // Otherwise an agent that has just finished would begin a turn whose end we never hear of.
            let only_if_running = json!({"steering": {"idleBehavior": "promptRequired"}});
            let params = json!({"sessionId": self.session, "prompt": self.blocks(&prompt), "_meta": only_if_running});
            let id = self.request(pipe, "_session/steering", params);
            self.steered.insert(id, prompt);
        } else {
            self.held.push_back(prompt);
            self.go_on(pipe);
        }
    }

    /// It never chooses `allow_always`, which some agents save to disk.
    fn reply(&self, pipe: &Pipe, asked: &Value, reply: Reply) {
        let kind = if reply == Reply::Allow { "allow_once" } else { "reject_once" };
        let outcome = match asked["options"].as_array().into_iter().flatten().find(|option| option["kind"] == kind) {
            Some(option) if reply != Reply::Cancel => json!({"outcome": "selected", "optionId": option["optionId"]}),
            _ => json!({"outcome": "cancelled"}),
        };
        pipe.send(&json!({"jsonrpc": "2.0", "id": asked["id"], "result": {"outcome": outcome}}));
    }

    fn cancel(&mut self, pipe: &Pipe) {
        self.held.clear();
        self.steered.clear();
        pipe.send(&json!({"jsonrpc": "2.0", "method": "session/cancel", "params": {"sessionId": self.session}}));
    }

    /// The agent numbers its own requests as we do ours, so only `method` tells them from results.
    fn read(&mut self, pipe: &Pipe, message: Value) -> Event {
        let params = &message["params"];
        match (message["method"].as_str(), message["id"].as_u64()) {
            (Some("session/update"), _) if params["sessionId"].as_str() == self.session() => {
                self.update(&params["update"])
            }
            (Some("session/request_permission"), _) => {
                let call = self.merge_call(&params["toolCall"]);
                Event::Asks(
                    json!({"id": message["id"], "options": params["options"]}),
                    acp_permission::of(&call, &self.folder),
                )
            }
            (Some(_), _) => {
                refuse(pipe, &message);
                Event::Nothing
            }
            (None, Some(id)) => self.answered(pipe, id, &message),
            (None, None) => Event::Nothing,
        }
    }
}
