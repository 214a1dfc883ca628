//! An ACP agent's tool calls, each put together from all the messages that tell of it.

use std::collections::HashMap;

use agent_client_protocol_schema::v1::{
    self as acp, ContentBlock, Diff, ToolCallContent, ToolCallLocation, ToolCallUpdate, ToolKind,
};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::domain::conversations::evidence::CallEnd;
use crate::domain::conversations::tool_call::{FileEdit, Purpose, Replacement, ToolCall};
use crate::domain::distinct;
use crate::runner::session::Event;

const MOST_OPEN: usize = 4096;

/// By session and id.
#[derive(Default)]
pub(super) struct OpenCalls(HashMap<(String, acp::ToolCallId), Known>);

#[derive(Clone)]
pub(super) struct Known {
    call: acp::ToolCall,
    /// The title that the request for permission replaced.
    first_title: Option<String>,
    /// What the protocol lets a client pass over. A person who is to allow the call must see it.
    unread: Vec<Value>,
}

impl OpenCalls {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// The titles of those that have not ended.
    pub fn titles(&self) -> Vec<String> {
        self.0.values().map(|known| known.call.title.clone()).collect()
    }

    /// Takes in a `tool_call` or its update.
    pub fn update(&mut self, session: &str, told: &Value) -> Option<Event> {
        let key = (session.to_owned(), acp::ToolCallId::deserialize(&told["toolCallId"]).ok()?);
        if let Some(status @ ("completed" | "failed")) = told["status"].as_str() {
            self.0.remove(&key);
            return Some(Event::CallEnded(told["toolCallId"].to_string(), ending(status == "completed", told)));
        }
        let update = ToolCallUpdate::deserialize(told).ok()?;
        let title = update.fields.title.clone();
        if self.0.len() < MOST_OPEN || self.0.contains_key(&key) {
            self.0.entry(key).or_insert_with(|| Known::new(&update)).take_in(update, told);
        }
        title.map(Event::Doing)
    }

    /// The call that a request for permission is about. What the request says adds to what was said before.
    pub fn asked_about(&self, session: &str, told: &Value) -> serde_json::Result<ToolCall> {
        let update = ToolCallUpdate::deserialize(told)?;
        let earlier = self.0.get(&(session.to_owned(), update.tool_call_id.clone())).cloned();
        let mut known = earlier.unwrap_or_else(|| Known::new(&update));
        let before = known.call.clone();
        known.take_in(update, told);
        let content = &mut known.call.content;
        let is_superseded = |old: &ToolCallContent| {
            content.iter().any(|new| match (old, new) {
                (ToolCallContent::Diff(old), ToolCallContent::Diff(new)) => old.path == new.path,
                _ => old == new,
            })
        };
        let kept: Vec<_> = before.content.into_iter().filter(|old| !is_superseded(old)).collect();
        content.splice(..0, kept);
        known.call.locations.extend(before.locations);
        known.first_title = Some(before.title).filter(|title| !title.is_empty() && *title != known.call.title);
        Ok(known.into_call())
    }
}

impl Known {
    fn new(update: &ToolCallUpdate) -> Self {
        Self { call: acp::ToolCall::new(update.tool_call_id.clone(), ""), first_title: None, unread: Vec::new() }
    }

    /// An empty field erases nothing.
    fn take_in(&mut self, update: ToolCallUpdate, told: &Value) {
        let mut fields = update.fields;
        fields.raw_output = None;
        fields.title.take_if(|title| title.trim().is_empty());
        fields.content.take_if(|content| content.is_empty());
        fields.locations.take_if(|locations| locations.is_empty());
        fields.raw_input = match (self.call.raw_input.take(), fields.raw_input) {
            (Some(Value::Object(old)), Some(Value::Object(new))) => Some(old.into_iter().chain(new).collect()),
            (old, new) => new.filter(|new| !["{}", "[]", "\"\""].contains(&new.to_string().as_str())).or(old),
        };
        self.call.update(fields);
        let unread =
            unreadable::<ToolCallContent>(&told["content"]).chain(unreadable::<ToolCallLocation>(&told["locations"]));
        self.unread = distinct(std::mem::take(&mut self.unread).into_iter().chain(unread.cloned()));
    }

    fn into_call(self) -> ToolCall {
        let acp::ToolCall { title, name, kind, content, locations, raw_input, .. } = self.call;
        let purpose = match kind {
            ToolKind::Execute => Purpose::Command,
            ToolKind::Edit => Purpose::Edit,
            _ => Purpose::Other,
        };
        let mut call = ToolCall::new(&name.unwrap_or_default(), purpose, &raw_input.unwrap_or_default());
        call.title = Some(title).filter(|title| !title.is_empty());
        (call.first_title, call.only_reads) = (self.first_title, kind == ToolKind::Read);
        if call.command.is_none() && purpose != Purpose::Edit {
            call.details.extend(call.first_title.clone());
        }
        if matches!(kind, ToolKind::Delete | ToolKind::Move) {
            call.details.push(format!("Kind of call: {kind:?}"));
        }
        let from_input = call.edits.len();
        for part in content {
            match part {
                ToolCallContent::Diff(diff) => add_diff(&mut call, from_input, diff),
                // We offer no terminal, so this is only a number.
                ToolCallContent::Terminal(_) => {}
                ToolCallContent::Content(acp::Content { content: ContentBlock::Text(text), .. }) => {
                    let is_news = |text: &String| !text.trim().is_empty() && call.input["description"] != *text;
                    call.details.extend(Some(text.text).filter(is_news));
                }
                other => call.details.push(format!("{:#}", serde_json::json!(other))),
            }
        }
        call.details.extend(self.unread.iter().map(|part| format!("{part:#}")));
        let located = locations.iter().map(|location| location.path.to_string_lossy().into_owned());
        call.paths = distinct(call.paths.into_iter().chain(located));
        call
    }
}

/// The protocol has no place for an exit status, so each agent has its own.
fn ending(ok: bool, told: &Value) -> CallEnd {
    let places =
        ["/rawOutput/exit_code", "/rawOutput/exitCode", "/rawOutput/metadata/exit", "/_meta/terminal_exit/exit_code"];
    let status = places.iter().find_map(|place| told.pointer(place)?.as_i64()?.try_into().ok());
    let raw =
        ["", "/aggregated_output", "/formatted_output", "/output", "/stderr"].map(|key| told["rawOutput"].pointer(key));
    let shown = told["content"].as_array().into_iter().flatten().map(|part| part.pointer("/content/text"));
    CallEnd::read(ok, status, raw.into_iter().chain(shown).find_map(|text| text?.as_str()).unwrap_or_default())
}

fn unreadable<Item: DeserializeOwned>(list: &Value) -> impl Iterator<Item = &Value> {
    let items = list.as_array().map_or(std::slice::from_ref(list), Vec::as_slice);
    items.iter().filter(|item| !item.is_null() && (!list.is_array() || Item::deserialize(*item).is_err()))
}

/// The first `from_input` of the call's edits were read from its input, and a diff may repeat them.
fn add_diff(call: &mut ToolCall, from_input: usize, diff: Diff) {
    let (path, replacement) =
        (diff.path.to_string_lossy().into_owned(), Replacement::new(diff.old_text, diff.new_text));
    // Agents note here that the file is deleted, or moved.
    let is_usual =
        |(key, value): (&String, &Value)| key == "kind" && ["add", "update", "modify"].iter().any(|it| value == it);
    if let Some(meta) = diff.meta.filter(|meta| !meta.iter().all(is_usual)) {
        call.details.push(format!("{path}: {}", Value::Object(meta)));
    }
    let (told, added) = call.edits.split_at_mut(from_input);
    let mut told = told.iter().filter(|edit| edit.path == path).flat_map(|edit| &edit.replacements);
    if told.any(|it| (&it.old, &it.new) == (&replacement.old, &replacement.new)) {
        return;
    }
    match added.last_mut().filter(|last| last.path == path) {
        Some(last) => last.replacements.push(replacement),
        None => call.edits.push(FileEdit { path, replacements: vec![replacement], before: None }),
    }
}
