//! The client's side of the Agent Client Protocol, version 1.

mod calls;
mod modes;
mod options;

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::{
    CancelNotification, ContentBlock, ContentChunk, ImageContent, Implementation, InitializeRequest,
    InitializeResponse, LoadSessionRequest, LoadSessionResponse, NewSessionRequest, NewSessionResponse,
    PlanEntryStatus, PromptRequest, ResourceLink, SessionUpdate, SetSessionConfigOptionRequest,
    SetSessionConfigOptionResponse, SetSessionModeRequest, TextContent,
};
use async_trait::async_trait;
use base64::Engine as _;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use self::calls::OpenCalls;
use self::modes::Modes;
use super::said::Said;
use super::turn::BETWEEN_WORDS;
use super::{Event, Prompt, Protocol};
use crate::domain::FileInfo;
use crate::domain::conversations::tool_call::fenced;
use crate::runner::Failure;
use crate::runner::failure::opening;
use crate::runner::process::Pipe;

const LARGEST_PICTURE: u64 = 3 * 1024 * 1024;
const NO_SUCH_METHOD: i64 = -32601;
/// For an agent that ends its turn having said nothing since its last call.
const FOR_LAST_WORDS: std::time::Duration = std::time::Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Acp {
    folder: PathBuf,
    /// The launch key.
    wanted_mode: Option<String>,
    modes: Modes,
    takes_pictures: bool,
    can_steer: bool,
    last_id: u64,
    /// The prompt that is being answered.
    running: Option<u64>,
    /// The words that have been offered to the running turn, by request.
    steered: HashMap<u64, Prompt>,
    /// A second prompt would cancel the first in some agents, so these wait.
    held: VecDeque<Prompt>,
    /// A request for permission may name a call without describing it again.
    calls: OpenCalls,
    /// Words that it took into the running turn, and has shown no sign of having read.
    injected: Vec<Prompt>,
    /// Since the last of those.
    has_spoken: bool,
    said: Said,
    /// Of the message that it is writing, where it numbers them.
    message_id: Value,
}

impl Acp {
    pub fn new(folder: &Path, wanted_mode: Option<String>) -> Self {
        // JSON can't hold a path that isn't UTF-8.
        let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.into()).to_string_lossy().as_ref().into();
        Self { folder, wanted_mode, ..Self::default() }
    }

    fn session_id(&self) -> String {
        self.said.session.clone().unwrap_or_default()
    }

    fn request(&mut self, pipe: &Pipe, method: &str, params: impl Serialize) -> u64 {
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

    fn blocks(&self, prompt: &Prompt) -> Vec<ContentBlock> {
        let block = |file: &FileInfo| {
            let path = std::path::absolute(file.path.as_ref()?).ok()?;
            if self.takes_pictures && file.is_picture() && file.size <= LARGEST_PICTURE {
                let data = base64::engine::general_purpose::STANDARD.encode(std::fs::read(path).ok()?);
                return Some(ContentBlock::Image(ImageContent::new(data, &file.media_type)));
            }
            Some(ContentBlock::ResourceLink(ResourceLink::new(&file.name, url::Url::from_file_path(path).ok()?)))
        };
        let text = ContentBlock::Text(TextContent::new(&prompt.text));
        [text].into_iter().chain(prompt.files.iter().filter_map(block)).collect()
    }

    async fn set_mode(&mut self, pipe: &mut Pipe) -> Result<(), Failure> {
        let Some(mode) = self.modes.to_set(self.wanted_mode.as_deref())? else { return Ok(()) };
        self.modes.current = Some(mode.clone());
        let Some(option) = self.modes.option.clone() else {
            let request = SetSessionModeRequest::new(self.session_id(), mode);
            return self.call(pipe, "session/set_mode", json!(request)).await.map(drop);
        };
        let request = SetSessionConfigOptionRequest::new(self.session_id(), option, mode.as_str());
        let result = self.call(pipe, "session/set_config_option", json!(request)).await?;
        // It answers with the mode that it is really in.
        if let Ok(SetSessionConfigOptionResponse { config_options, .. }) = read_as(result) {
            self.modes.follow(&config_options);
        }
        Ok(())
    }

    /// Sends the next prompt that waits, or ends the turn, once nothing is under way.
    fn go_on(&mut self, pipe: &Pipe) -> Event {
        if self.running.is_some() || !self.steered.is_empty() {
            return Event::Nothing;
        }
        if let Some(prompt) = self.held.pop_front() {
            self.said.end_prompt();
            let prompt = PromptRequest::new(self.session_id(), self.blocks(&prompt));
            self.running = Some(self.request(pipe, "session/prompt", prompt));
            return Event::Nothing;
        }
        self.calls.clear();
        // Some agents end a turn before their words have all gone out.
        Event::Ended(if self.said.is_speaking() { BETWEEN_WORDS } else { FOR_LAST_WORDS })
    }

    fn hear(&mut self, content: ContentBlock) {
        let decoded = |data| base64::engine::general_purpose::STANDARD.decode::<&str>(data).unwrap_or_default();
        match content {
            ContentBlock::Text(chunk) => self.said.add(&chunk.text),
            ContentBlock::Image(picture) => self.said.add_file(&picture.mime_type, decoded(&picture.data)),
            ContentBlock::Audio(sound) => self.said.add_file(&sound.mime_type, decoded(&sound.data)),
            ContentBlock::ResourceLink(link) => self.said.add(&format!("\n{}: {}\n", link.name, link.uri)),
            other => match &json!(other)["resource"] {
                file if let Some(text) = file["text"].as_str() => self.said.add(&format!("\n{}\n", fenced("", text))),
                file => {
                    let media_type = file["mimeType"].as_str().unwrap_or_default();
                    self.said.add_file(media_type, decoded(file["blob"].as_str().unwrap_or_default()));
                }
            },
        }
    }

    fn update(&mut self, params: &Value) -> Event {
        let (session, update) = (params["sessionId"].as_str().unwrap_or_default(), &params["update"]);
        let is_own = Some(session) == self.said.session.as_deref();
        // A subagent's session asks for permission too. Its calls are read as updates, which need no title.
        if let Some(kind @ ("tool_call" | "tool_call_update")) = update["sessionUpdate"].as_str() {
            if is_own && kind == "tool_call" {
                self.said.end_message();
                self.injected.clear();
            }
            return self.calls.update(session, update).unwrap_or(Event::Nothing);
        }
        let warned = self.modes.warning();
        match read_as(update.clone()).ok().filter(|_| is_own) {
            Some(SessionUpdate::AgentMessageChunk(ContentChunk { content, .. })) => {
                if std::mem::replace(&mut self.message_id, update["messageId"].clone()) != self.message_id {
                    self.said.end_message();
                }
                self.hear(content);
                self.has_spoken = true;
            }
            Some(SessionUpdate::Plan(plan)) => {
                let current = plan.entries.into_iter().find(|entry| entry.status == PlanEntryStatus::InProgress);
                return current.map_or(Event::Nothing, |entry| Event::Doing(entry.content));
            }
            _ if is_own && update["cost"]["currency"] == "USD" => {
                self.said.cost_usd = update["cost"]["amount"].as_f64()
            }
            Some(SessionUpdate::CurrentModeUpdate(now)) => self.modes.current = Some(now.current_mode_id.to_string()),
            Some(SessionUpdate::ConfigOptionUpdate(now)) => self.modes.follow(&now.config_options),
            _ => {}
        }
        self.modes.warning().filter(|warning| Some(warning) != warned.as_ref()).map_or(Event::Nothing, Event::Tells)
    }

    fn asks(&mut self, pipe: &Pipe, mut message: Value) -> Event {
        if let Some(options) = message.pointer_mut("/params/options") {
            name_by_id(options);
        }
        let params = &message["params"];
        let (replies, note) = options::replies(&message["id"], &params["toolCall"], &params["options"]);
        match self.calls.asked_about(params["sessionId"].as_str().unwrap_or_default(), &params["toolCall"]) {
            Ok(mut call) => {
                call.details.extend(note);
                Event::Asks(Box::new(call), replies)
            }
            Err(error) => {
                pipe.send(&replies.deny);
                Event::Unreadable(error)
            }
        }
    }

    fn answered(&mut self, pipe: &Pipe, id: u64, message: &Value) -> Event {
        if let Some(prompt) = self.steered.remove(&id) {
            let was_missed = failure(message).is_some()
                || matches!(message["result"]["outcome"].as_str(), Some("promptRequired" | "failed"));
            match self.running {
                _ if was_missed => self.held.push_back(prompt),
                Some(_) => self.injected.push(prompt),
                None => self.held.extend((!self.has_spoken).then_some(prompt)),
            }
        } else if self.running.take_if(|running| *running == id).is_some() {
            if let Some(failure) = failure(message) {
                return Event::Failed(failure);
            }
            let reason = message["result"]["stopReason"].as_str().unwrap_or("end_turn").replace('_', " ");
            // Denying an edit cancels a turn of Codex, and the reason that was steered in goes with it.
            self.has_spoken &= reason != "cancelled";
            let unread = std::mem::take(&mut self.injected).into_iter().filter(|_| !self.has_spoken);
            unread.rev().for_each(|prompt| self.held.push_front(prompt));
            let goes_on = reason == "cancelled" && !(self.held.is_empty() && self.steered.is_empty());
            if reason != "end turn" && !goes_on {
                let unfinished = self.calls.titles().pop();
                // A program would take what it has said so far for its answer.
                if let Some(call) = unfinished.as_deref().filter(|_| !self.said.is_for_person) {
                    return Event::Failed(Failure::CutShort { reason: opening(&reason), call: opening(call) });
                }
                let unfinished = unfinished.map(|call| format!(", before {call:?} had finished"));
                self.said.remark(format!("⚠️ It was cut short: {reason}{}.", unfinished.unwrap_or_default()));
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

fn read_as<T: DeserializeOwned>(mut result: Value) -> Result<T, Failure> {
    name_by_id(&mut result);
    T::deserialize(&result).map_err(|_| Failure::unreadable(&result.to_string()))
}

/// The protocol has a client skip a mode or an option that lacks its name, and that may be the one which asks.
fn name_by_id(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(name_by_id),
        Value::Object(fields) => {
            fields.values_mut().for_each(name_by_id);
            if let Some(id) = ["id", "optionId", "value", "group"].iter().find_map(|key| fields.get(*key)).cloned() {
                fields.entry("name").or_insert(id);
            }
        }
        _ => {}
    }
}

/// We offer no files and no terminal, and a notification needs no answer.
fn refuse(pipe: &Pipe, message: &Value) {
    if let Some(id) = message.get("id") {
        let error = json!({"code": NO_SUCH_METHOD, "message": "Method not found"});
        pipe.send(&json!({"jsonrpc": "2.0", "id": id, "error": error}));
    }
}

#[async_trait]
impl Protocol for Acp {
    async fn open(&mut self, pipe: &mut Pipe, known: Option<&str>) -> Result<bool, Failure> {
        let client = Implementation::new("crewline", env!("CARGO_PKG_VERSION"));
        let request = InitializeRequest::new(ProtocolVersion::V1).client_info(client);
        let agent: InitializeResponse = read_as(self.call(pipe, "initialize", json!(request)).await?)?;
        if agent.protocol_version != ProtocolVersion::V1 {
            return Err(Failure::reported(&format!("it speaks version {} of ACP, and not 1", agent.protocol_version)));
        }
        self.takes_pictures = agent.agent_capabilities.prompt_capabilities.image;
        self.can_steer = json!(agent.meta)["steering"]["supported"] == true;
        let known = known.filter(|_| agent.agent_capabilities.load_session);
        let (session, modes, options) = match known {
            Some(id) => {
                let request = LoadSessionRequest::new(id.to_owned(), &self.folder);
                let loaded = self.call(pipe, "session/load", json!(request)).await?;
                let loaded: LoadSessionResponse = read_as(loaded).unwrap_or_default();
                (id.to_owned(), loaded.modes, loaded.config_options)
            }
            None => {
                let request = NewSessionRequest::new(&self.folder);
                let new: NewSessionResponse = read_as(self.call(pipe, "session/new", json!(request)).await?)?;
                (new.session_id.to_string(), new.modes, new.config_options)
            }
        };
        (self.said.session, self.modes) = (Some(session), Modes::of(modes, &options.unwrap_or_default()));
        self.set_mode(pipe).await?;
        Ok(known.is_some())
    }

    fn said(&mut self) -> &mut Said {
        &mut self.said
    }

    fn can_steer(&self) -> bool {
        self.can_steer
    }

    fn warning(&self) -> Option<String> {
        self.modes.warning()
    }

    fn say(&mut self, pipe: &Pipe, prompt: Prompt) {
        if self.running.is_some() && self.can_steer() && self.held.is_empty() {
            // Otherwise an agent that has just finished would begin a turn whose end we never hear of.
            let only_if_running = json!({"steering": {"idleBehavior": "promptRequired"}});
            let params =
                json!({"sessionId": self.said.session, "prompt": self.blocks(&prompt), "_meta": only_if_running});
            let id = self.request(pipe, "_session/steering", params);
            self.steered.insert(id, prompt);
            self.has_spoken = false;
        } else {
            self.held.push_back(prompt);
            self.go_on(pipe);
        }
    }

    fn cancel(&mut self, pipe: &Pipe) {
        self.held.clear();
        self.steered.clear();
        self.injected.clear();
        let params = CancelNotification::new(self.session_id());
        pipe.send(&json!({"jsonrpc": "2.0", "method": "session/cancel", "params": params}));
    }

    /// The agent numbers its own requests as we do ours, so only `method` tells them from results.
    fn read(&mut self, pipe: &Pipe, message: Value) -> Event {
        match (message["method"].as_str(), message["id"].as_u64()) {
            (Some("session/update"), _) => self.update(&message["params"]),
            (Some("session/request_permission"), _) => self.asks(pipe, message),
            (Some(_), _) => {
                refuse(pipe, &message);
                Event::Nothing
            }
            (None, Some(id)) => self.answered(pipe, id, &message),
            (None, None) => Event::Nothing,
        }
    }
}
