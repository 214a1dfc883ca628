//! Taps, forms and the slash command, and their answers.

use chrono::TimeDelta;
use serde_json::{Value, json};

use super::{blocks, channel_id, error, history, messages, read_id, ts, user_id, wrong};
use crate::fakes::asked::{Asked, length, list, text};
use crate::fakes::refusal::{Refusal, require};
use crate::fakes::seen::overlay;
use crate::fakes::world::{ActKind, Progress, World};
use crate::fakes::{ActId, Form, Seen, Spot};

const ANSWER_TIME: TimeDelta = TimeDelta::seconds(3);

pub fn announce_tap(world: &mut World, act: ActId, data: &str) {
    let position = world.acts[act.0].on.expect("a tap is on a message");
    let on = &world.messages[position];
    let mut payload = json!({
        "type": "block_actions", "channel": {"id": channel_id(on.room)},
        "container": {"type": "message", "channel_id": channel_id(on.room), "message_ts": ts(on.id), "is_ephemeral": on.only_for.is_some()},
        "actions": [{"type": "button", "block_id": "b", "action_id": "0", "value": data}],
    });
    if let Some(root) = on.thread {
        payload["container"]["thread_ts"] = ts(root).into();
    }
    if on.only_for.is_none() {
        payload["message"] = history::object(world, position);
    }
    interact(world, act, payload);
}

/// It names no channel and no message.
pub fn announce_submission(world: &mut World, act: ActId, form: &Form, typed: &str) {
    let (block, action) = form.field.split_once(' ').unwrap();
    let values = json!({block: {action: {"type": "plain_text_input", "value": typed}}});
    let view = json!({"id": "V1", "type": "modal", "callback_id": "", "private_metadata": form.data, "state": {"values": values}});
    interact(world, act, json!({"type": "view_submission", "view": view}));
}

fn interact(world: &mut World, act: ActId, mut payload: Value) {
    payload["user"] = json!({"id": user_id(world.acts[act.0].user), "team_id": "T1", "username": "someone"});
    overlay(&mut payload["user"], &world.user_fields);
    (payload["trigger_id"], payload["team"]) = (format!("trigger.{}", act.0).into(), json!({"id": "T1"}));
    world.slack.sockets.deliver_act("interactive", payload, act.0);
}

/// It names its channel, even if it was typed beside a thread. The manifest asks for its text as it was typed.
pub fn announce_command(world: &mut World, act: ActId, line: &str) {
    let (user, room) = (world.acts[act.0].user, world.acts[act.0].spot.room);
    world.acts[act.0].spot = room.into();
    let payload = json!({
        "command": "/crewline", "text": line,
        "team_id": "T1", "user_id": user_id(user), "channel_id": channel_id(room),
        "trigger_id": format!("trigger.{}", act.0), "response_url": format!("http://{}/respond/{}", world.address, act.0),
    });
    world.slack.sockets.deliver_act("slash_commands", payload, act.0);
}

fn is_in_time(world: &World, act: usize) -> bool {
    world.patient || world.now() - world.acts[act].at <= ANSWER_TIME
}

pub fn acknowledged(world: &mut World, index: usize, answer: &Value) -> Result<(), Refusal> {
    if !is_in_time(world, index) {
        return Ok(());
    }
    let act = &mut world.acts[index];
    match (act.kind, answer["errors"].as_object().and_then(|errors| errors.values().next())) {
        (ActKind::Command, _) if !answer.is_null() => return respond(world, index, answer),
        (ActKind::Submission, Some(why)) if answer["response_action"] == "errors" => {
            (act.progress, act.toast, act.alert) = (Progress::Answered, text(why).into(), true);
        }
        _ if !answer.is_null() => return Err(wrong("invalid_payload", "this acknowledgement takes none")),
        _ if act.progress == Progress::Unanswered => act.progress = Progress::Acknowledged,
        _ => {}
    }
    Ok(())
}

fn respond(world: &mut World, act: usize, body: &Value) -> Result<(), Refusal> {
    require(body["response_type"] != "in_channel", || wrong("invalid_payload", "a command was answered in public"))?;
    let (user, spot) = (world.acts[act].user, world.acts[act].spot);
    show(world, Some(act), user, spot, &body["blocks"], text(&body["text"])).map(drop)
}

pub fn follow_up(world: &mut World, asked: &Asked, act: Option<usize>) -> Result<Value, Refusal> {
    let act =
        act.filter(|act| *act < world.acts.len()).ok_or_else(|| Refusal::new(404, 0, "invalid_token").blamed())?;
    // The acknowledgement's message, and five more.
    let is_left = world.acts[act].messages.len() <= 5 && world.now() - world.acts[act].at <= TimeDelta::minutes(30);
    require(is_left, || Refusal { violation: !world.faults.repeats_possible, ..Refusal::new(404, 0, "used_url") })?;
    respond(world, act, &asked.fields).map(|()| json!({}))
}

/// Nothing ties it to a tap, so it counts as the answer to the oldest that still awaits one, or else to the latest.
pub fn post_ephemeral(world: &mut World, asked: &Asked) -> Result<Value, Refusal> {
    let spot = messages::spot(world, asked.text("channel"), asked)?;
    let user = read_id(asked.text("user")).ok_or_else(|| wrong("user_not_in_channel", ""))?;
    let is_theirs = |index: &usize| {
        let act = &world.acts[*index];
        act.user == user && act.spot.room == spot.room && act.kind != ActKind::Command && !act.alert
    };
    let awaits = |index: &usize| match world.acts[*index].progress {
        Progress::Unanswered => world.slack.sockets.awaits(*index),
        progress => progress == Progress::Acknowledged,
    };
    let recent = (world.acts.len().saturating_sub(50)..world.acts.len()).filter(is_theirs);
    let act = recent.clone().find(awaits).or(recent.max());
    let id = show(world, act, user, spot, &asked.nested("blocks"), asked.text("text"))?;
    Ok(json!({"message_ts": ts(id)}))
}

fn show(
    world: &mut World,
    act: Option<usize>,
    user: i64,
    spot: Spot,
    blocks: &Value,
    preview: &str,
) -> Result<i64, Refusal> {
    let message = messages::compose(world, spot, blocks, preview)?;
    let position = world.post(Seen { only_for: Some(user), sound: false, pinged: Vec::new(), ..message });
    if let Some(act) = act.map(|act| &mut world.acts[act]) {
        act.progress = Progress::Answered;
        act.messages.push(position);
    }
    Ok(world.messages[position].id)
}

pub fn open_form(world: &mut World, asked: &Asked) -> Result<Value, Refusal> {
    let act = asked.text("trigger_id").strip_prefix("trigger.").and_then(|act| act.parse().ok());
    let act = act.filter(|act| *act < world.acts.len()).ok_or_else(|| wrong("invalid_trigger_id", ""))?;
    require(is_in_time(world, act), || error("expired_trigger_id"))?;
    require(world.acts[act].form.is_none(), || Refusal {
        violation: !world.faults.repeats_possible,
        ..error("exchanged_trigger_id")
    })?;
    let view = asked.nested("view");
    let (input, data) = (&view["blocks"][0], text(&view["private_metadata"]));
    let has_one_input = list(&view["blocks"]).len() == 1 && input["element"]["type"] == "plain_text_input";
    require(view["type"] == "modal" && has_one_input && length(data) <= 3000, || wrong("invalid_arguments", "view"))?;
    blocks::plain_text(&view["submit"], 24)?;
    let (title, label) = (blocks::plain_text(&view["title"], 24)?, blocks::plain_text(&input["label"], 2000)?);
    let field = format!("{} {}", text(&input["block_id"]), text(&input["element"]["action_id"]));
    (world.acts[act].form, world.acts[act].progress) =
        (Some(Form { title, label, data: data.into(), field }), Progress::Answered);
    Ok(json!({"view": {"id": "V1"}}))
}
