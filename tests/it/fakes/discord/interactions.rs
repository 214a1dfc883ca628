//! Taps, forms and slash commands, and their answers.

use chrono::TimeDelta;
use serde_json::{Value, json};

use super::super::asked::{Asked, length, list, text};
use super::super::refusal::{Refusal, require};
use super::super::world::{ActKind, Progress, World};
use super::super::{ActId, BOT_ID, Form};
use super::gateway::Event;
use super::objects::EPHEMERAL;
use super::{content, invalid_form, objects, unknown_message};

const FIRST_ANSWER_TIME: TimeDelta = TimeDelta::seconds(3);
const TOKEN_LIFETIME: TimeDelta = TimeDelta::minutes(15);
const TOKEN_PREFIX: &str = "CANARY-interaction-";

pub fn announce_tap(world: &mut World, act: ActId, data: &str) {
    announce(world, act, 3, json!({"custom_id": data, "component_type": 2}));
}

pub fn announce_submission(world: &mut World, act: ActId, form: &Form, typed: &str) {
    let row = json!({"type": 1, "components": [{"type": 4, "custom_id": form.field, "value": typed}]});
    announce(world, act, 5, json!({"custom_id": form.data, "components": [row]}));
}

pub fn announce_command(world: &mut World, act: ActId, name: &str, arguments: &str) {
    let command = world.commands.iter().find(|command| command["name"] == name);
    let command = command.unwrap_or_else(|| panic!("Discord offers no /{name}: it isn't registered"));
    let option = list(&command["options"]).first().filter(|_| !arguments.is_empty());
    let options = Vec::from_iter(option.map(|option| json!({"name": option["name"], "type": 3, "value": arguments})));
    announce(world, act, 2, json!({"id": command["id"], "name": name, "type": 1, "options": options}));
}

fn announce(world: &mut World, act: ActId, kind: u8, data: Value) {
    let id = world.ledger.snowflake(world.clock.now());
    world.ledger.acts.insert(id, act.0);
    let act = &world.acts[act.0];
    let mut interaction = json!({
        "id": id.to_string(), "application_id": BOT_ID.to_string(), "type": kind, "data": data, "version": 1,
        "token": format!("{TOKEN_PREFIX}{id}"), "locale": "en-US", "entitlements": [],
        "attachment_size_limit": 10 << 20,
        "channel_id": objects::channel_id(act.spot), "channel": objects::channel(world, act.spot),
    });
    match objects::guild_id(world, act.spot.room) {
        Some(guild) => {
            (interaction["guild_id"], interaction["member"]) = (guild.into(), objects::member(world, act.user))
        }
        None => interaction["user"] = objects::user(act.user.into()),
    }
    if let Some(position) = act.on {
        interaction["message"] = objects::message(world, &world.messages[position], true);
    }
    let event = Event { name: "INTERACTION_CREATE", intent: 0, data: interaction.to_string(), without_content: None };
    world.gateway.dispatch(event, true);
}

fn act_of(world: &World, token: &str) -> Option<usize> {
    world.ledger.acts.get(&token.strip_prefix(TOKEN_PREFIX)?.parse().ok()?).copied()
}

pub fn answer(world: &mut World, asked: &Asked, id: i64, token: &str) -> Result<Value, Refusal> {
    let unknown = || Refusal::new(404, 10062, "Unknown interaction");
    let index = act_of(world, token).filter(|index| world.ledger.acts.get(&id) == Some(index));
    let index = index.ok_or_else(|| unknown().blamed())?;
    let (act, data) = (&world.acts[index], &asked.fields["data"]);
    let repeated = Refusal::new(400, 40060, "Interaction has already been acknowledged.");
    require(act.progress == Progress::Unanswered, || Refusal {
        violation: !world.faults.repeats_possible,
        ..repeated
    })?;
    require(world.patient || world.now() - act.at <= FIRST_ANSWER_TIME, unknown)?;
    let ephemeral = content::has_flag(data, EPHEMERAL);
    match (asked.number("type"), act.on) {
        (Some(4), _) => drop(add_message(world, asked, index, data, ephemeral)?),
        (Some(5), _) => world.acts[index].progress = Progress::Thinking { ephemeral },
        (Some(6), Some(_)) => world.acts[index].progress = Progress::Acknowledged,
        (Some(7), Some(tapped)) => {
            content::revise(world, tapped, data)?;
            world.acts[index].progress = Progress::Answered;
        }
        (Some(9), _) if act.kind != ActKind::Submission => {
            world.acts[index].form = Some(form(data)?);
            world.acts[index].progress = Progress::Answered;
        }
        _ => return Err(invalid_form("this interaction can't take that type of response")),
    }
    Ok(Value::Null)
}

fn form(data: &Value) -> Result<Form, Refusal> {
    let sized = |value: &Value, most: usize, what: &str| {
        let fits = (1..=most).contains(&length(text(value)));
        require(fits, || invalid_form(&format!("{what} must be 1 to {most} characters"))).map(|()| text(value).into())
    };
    let input = &data["components"][0]["components"][0];
    require(list(&data["components"]).len() == 1 && input["type"] == 4, || invalid_form("this fake shows one input"))?;
    let within = length(text(&input["placeholder"])) <= 100 && input["max_length"].as_u64().unwrap_or(0) <= 4000;
    require(within, || invalid_form("an input's placeholder or max_length"))?;
    Ok(Form {
        title: sized(&data["title"], 45, "title")?,
        label: sized(&input["label"], 45, "label")?,
        data: sized(&data["custom_id"], 100, "custom_id")?,
        field: sized(&input["custom_id"], 100, "custom_id")?,
    })
}

fn add_message(
    world: &mut World,
    asked: &Asked,
    index: usize,
    body: &Value,
    ephemeral: bool,
) -> Result<Value, Refusal> {
    let mut message = content::compose(world, asked, body, world.acts[index].spot)?;
    message.only_for = ephemeral.then_some(world.acts[index].user);
    if matches!(world.acts[index].progress, Progress::Thinking { .. }) {
        // Filling in a placeholder is an edit.
        message.pinged.clear();
    }
    let object = objects::message(world, &message, true);
    let position = world.post(message);
    world.acts[index].messages.push(position);
    world.acts[index].progress = Progress::Answered;
    Ok(object)
}

/// The act behind a token that can still be used.
fn answered_act(world: &World, token: &str) -> Result<usize, Refusal> {
    let index = act_of(world, token).filter(|&index| world.acts[index].progress != Progress::Unanswered);
    let violation = !world.faults.repeats_possible;
    let index = index.ok_or_else(|| Refusal { violation, ..Refusal::new(404, 10015, "Unknown Webhook") })?;
    require(world.now() - world.acts[index].at <= TOKEN_LIFETIME, || {
        Refusal::new(401, 50027, "Invalid Webhook Token")
    })?;
    Ok(index)
}

pub fn follow_up(world: &mut World, asked: &Asked, token: &str) -> Result<Value, Refusal> {
    let index = answered_act(world, token)?;
    let ephemeral = match world.acts[index].progress {
        Progress::Thinking { ephemeral } => ephemeral,
        _ => content::has_flag(&asked.fields, EPHEMERAL),
    };
    add_message(world, asked, index, &asked.fields, ephemeral)
}

pub fn edit_original(world: &mut World, asked: &Asked, token: &str) -> Result<Value, Refusal> {
    let index = answered_act(world, token)?;
    let act = &world.acts[index];
    if let Progress::Thinking { ephemeral } = act.progress {
        return add_message(world, asked, index, &asked.fields, ephemeral);
    }
    let position = act.messages.first().copied().or(act.on).ok_or_else(unknown_message)?;
    content::revise(world, position, &asked.fields)?;
    Ok(objects::message(world, &world.messages[position], true))
}

pub fn set_commands(world: &mut World, asked: &Asked) -> Result<Value, Refusal> {
    let well_formed = |item: &Value| {
        let name = text(&item["name"]);
        (1..=32).contains(&length(name))
            && name.chars().all(|c| c.is_lowercase() || c.is_numeric() || "-_".contains(c))
            && (1..=100).contains(&length(text(&item["description"])))
    };
    let mut commands = asked.fields.as_array().cloned().ok_or_else(|| invalid_form("expected a list"))?;
    require(commands.len() <= 100, || invalid_form("at most 100 commands"))?;
    for (command, id) in commands.iter_mut().zip(1..) {
        let options = list(&command["options"]);
        let valid = well_formed(command) && options.len() <= 25 && options.iter().all(well_formed);
        require(valid, || invalid_form("a command's name, description or options"))?;
        (command["id"], command["application_id"]) = (id.to_string().into(), BOT_ID.to_string().into());
        (command["type"], command["version"]) = (1.into(), "1".into());
    }
    world.commands = commands.clone();
    Ok(commands.into())
}
