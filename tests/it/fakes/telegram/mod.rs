//! Telegram's Bot API: its envelope, and the list of methods.

mod chats;
mod html;
mod messages;
mod objects;
mod updates;

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use chrono::TimeDelta;
use serde_json::{Value, json};

use super::Call;
use super::asked::{Asked, length, list, text};
use super::refusal::{Refusal, require};
use super::world::{Progress, World};
pub use updates::{Updates, announce_edit, announce_message, announce_migration, announce_tap, poll, second_poller};

pub const TOKEN: &str = "4242:CANARY-telegram-token-0123456789abc";
const TAP_ANSWER_TIME: TimeDelta = TimeDelta::seconds(15);

/// A 400 that can happen to anyone.
pub fn bad(text: &str) -> Refusal {
    Refusal::new(400, 0, format!("Bad Request: {text}"))
}

/// A 400 that is the caller's fault.
fn wrong(text: &str) -> Refusal {
    bad(text).blamed()
}

fn method(asked: &Asked) -> String {
    asked.path.splitn(3, '/').nth(2).unwrap_or("").to_ascii_lowercase()
}

pub fn has_token(asked: &Asked) -> bool {
    asked.path.split('/').nth(1).and_then(|part| part.strip_prefix("bot")) == Some(TOKEN)
}

pub fn classify(asked: &Asked) -> (Call, i64) {
    let call = match method(asked).as_str() {
        "sendmessage" | "senddocument" | "sendvoice" | "sendaudio" | "sendphoto" => Call::Send,
        "setmessagereaction" => Call::React,
        "editmessagetext" | "editmessagecaption" | "editmessagereplymarkup" => Call::Edit,
        "deletemessage" => Call::Delete,
        "createforumtopic" => Call::OpenThread,
        "closeforumtopic" | "reopenforumtopic" => Call::ChangeThread,
        "answercallbackquery" => Call::Answer,
        "getupdates" => Call::Listen,
        _ => Call::Other,
    };
    (call, asked.number("chat_id").unwrap_or(0))
}

pub fn perform(world: &mut World, asked: &Asked) -> Result<Value, Refusal> {
    match method(asked).as_str() {
        "getme" => Ok(objects::me(world)),
        "getchat" => chats::describe(world, asked),
        "getchatmember" => chats::member(world, asked),
        "createforumtopic" => chats::create_topic(world, asked),
        "closeforumtopic" => chats::set_topic_closed(world, asked, true),
        "reopenforumtopic" => chats::set_topic_closed(world, asked, false),
        "sendmessage" => messages::send(world, asked, messages::Kind::Text),
        "senddocument" | "sendaudio" => messages::send(world, asked, messages::Kind::File),
        "sendphoto" => messages::send(world, asked, messages::Kind::Photo),
        "setmessagereaction" => messages::react(world, asked),
        "getfile" => messages::prepare_file(world, asked),
        "sendvoice" => messages::send(world, asked, messages::Kind::Voice),
        "editmessagetext" => messages::edit(world, asked, Some(messages::Kind::Text)),
        "editmessagecaption" => messages::edit(world, asked, Some(messages::Kind::File)),
        "editmessagereplymarkup" => messages::edit(world, asked, None),
        "deletemessage" => messages::delete(world, asked),
        "answercallbackquery" => answer_tap(world, asked),
        "setmycommands" => set_commands(world, asked),
        "getwebhookinfo" => Ok(world.updates.webhook_info()),
        "deletewebhook" => Ok(world.updates.delete_webhook(asked.flag("drop_pending_updates"))),
        _ => Err(Refusal::new(404, 0, "Not Found: method not found").blamed()),
    }
}

pub fn respond(result: Result<Value, Refusal>) -> Response {
    let refusal = match result {
        Ok(result) => return Json(json!({"ok": true, "result": result})).into_response(),
        Err(refusal) => refusal,
    };
    let mut body = json!({"ok": false, "error_code": refusal.status, "description": refusal.text});
    if let Some(seconds) = refusal.retry_after() {
        body["description"] = format!("Too Many Requests: retry after {seconds}").into();
        body["parameters"] = json!({"retry_after": seconds});
    }
    if let Some(room) = refusal.moved_to {
        body["parameters"] = json!({"migrate_to_chat_id": room});
    }
    let retry_after = refusal.retry_after().map(|seconds| [(header::RETRY_AFTER, seconds)]);
    (StatusCode::from_u16(refusal.status).unwrap(), retry_after, Json(body)).into_response()
}

fn answer_tap(world: &mut World, asked: &Asked) -> Result<Value, Refusal> {
    let invalid = || bad("query is too old and response timeout expired or query ID is invalid");
    let (now, excused, patient) = (world.now(), world.faults.repeats_possible, world.patient);
    let act = asked.number("callback_query_id").and_then(|id| world.acts.get_mut(objects::act_of_query(id)?));
    let act = act.ok_or_else(|| invalid().blamed())?;
    require(length(asked.text("text")) <= 200, || wrong("MESSAGE_TOO_LONG"))?;
    require(act.progress == Progress::Unanswered, || Refusal { violation: !excused, ..invalid() })?;
    require(patient || now - act.at <= TAP_ANSWER_TIME, invalid)?;
    (act.progress, act.toast, act.alert) = (Progress::Answered, asked.text("text").into(), asked.flag("show_alert"));
    Ok(true.into())
}

fn set_commands(world: &mut World, asked: &Asked) -> Result<Value, Refusal> {
    let commands = asked.nested("commands");
    for command in list(&commands) {
        let name = text(&command["command"]);
        let plain = name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
        require(plain && (1..=32).contains(&name.len()), || wrong("BOT_COMMAND_INVALID"))?;
        let described = (1..=256).contains(&length(text(&command["description"])));
        require(described, || wrong("BOT_COMMAND_DESCRIPTION_INVALID"))?;
    }
    world.commands = list(&commands).to_vec();
    Ok(true.into())
}
