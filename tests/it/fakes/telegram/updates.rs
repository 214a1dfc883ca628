//! What the bot is told, and `getUpdates`.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::{Value, json};

use super::super::asked::{Asked, list, text};
use super::super::refusal::Refusal;
use super::super::world::{Core, World};
use super::super::{ActId, Author, BOT_NAME, Right, Seen};
use super::objects;

const FIRST_ID: i64 = 500_000;
/// A manual clock announces no jump, so a waiting poll looks at it this often.
const GLANCE: Duration = Duration::from_millis(25);
const WEBHOOK_SET: &str =
    "Conflict: can't use getUpdates method while webhook is active; use deleteWebhook to delete the webhook first";

#[derive(Default)]
pub struct Updates {
    pub webhook: Option<String>,
    /// By chat and message id, so that a reply counts as the answer.
    pub commands: HashMap<(i64, i64), ActId>,
    /// By chat and id, those that the bot created.
    pub own_topics: Vec<(i64, i64)>,
    queue: VecDeque<Update>,
    last: Option<Update>,
    repeat: Option<Value>,
    /// Empty allows every kind.
    allowed: Vec<String>,
    previous_poll: Option<(i64, DateTime<Utc>)>,
    polls: usize,
    /// The number of the poll that is waiting.
    waiting: Option<usize>,
    /// How polls that were cut short end.
    endings: HashMap<usize, Result<Value, Refusal>>,
}

#[derive(Clone)]
struct Update {
    id: i64,
    at: DateTime<Utc>,
    lifetime: TimeDelta,
    body: Value,
}

pub fn second_poller() -> Refusal {
    Refusal::new(
        409,
        0,
        "Conflict: terminated by other getUpdates request; make sure that only one bot instance is running",
    )
}

impl Updates {
    pub fn is_polled(&self) -> bool {
        self.waiting.is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.queue.is_empty() && self.repeat.is_none()
    }

    pub fn end_poll(&mut self) {
        self.cut_poll(Ok(json!([])));
    }

    pub fn displace_poll(&mut self) {
        self.cut_poll(Err(second_poller()));
    }

    pub fn break_poll(&mut self) {
        self.cut_poll(Err(Refusal::dropped()));
    }

    fn cut_poll(&mut self, ending: Result<Value, Refusal>) {
        self.endings.extend(self.waiting.take().map(|number| (number, ending)));
    }

    pub fn repeat_last(&mut self) {
        self.repeat = self.last.as_ref().map(|update| update.body.clone());
    }

    pub fn webhook_info(&self) -> Value {
        let url = self.webhook.as_deref().unwrap_or("");
        json!({"url": url, "has_custom_certificate": false, "pending_update_count": self.queue.len()})
    }

    pub fn delete_webhook(&mut self, drop_pending: bool) -> Value {
        self.webhook = None;
        self.queue.retain(|_| !drop_pending);
        true.into()
    }

    fn push(&mut self, kind: &str, payload: Value, at: DateTime<Utc>) {
        if !self.allowed.is_empty() && !self.allowed.iter().any(|allowed| allowed == kind) {
            return;
        }
        let id = match &self.last {
            // After an idle week the next id is random. A lower one is the hard case.
            Some(last) if at - last.at >= TimeDelta::weeks(1) => last.id / 2,
            Some(last) => last.id + 1,
            None => FIRST_ID,
        };
        let lifetime = if kind == "callback_query" { TimeDelta::seconds(150) } else { TimeDelta::days(1) };
        let update = Update { id, at, lifetime, body: json!({"update_id": id, kind: payload}) };
        self.queue.push_back(update.clone());
        self.last = Some(update);
    }

    fn confirm(&mut self, offset: i64) {
        if offset < 0 {
            self.queue.drain(..self.queue.len().saturating_sub(offset.unsigned_abs() as usize));
        } else if self.last.as_ref().is_some_and(|last| offset <= last.id + 11) {
            self.queue.retain(|update| update.id >= offset);
        }
    }

    /// The answer to a waiting poll, if it has one yet.
    fn take(&mut self, number: usize, limit: usize, now: DateTime<Utc>) -> Option<Result<Value, Refusal>> {
        if let Some(ending) = self.endings.remove(&number) {
            return Some(ending);
        }
        if self.webhook.is_some() {
            return Some(Err(Refusal::new(409, 0, WEBHOOK_SET)));
        }
        self.queue.retain(|update| now - update.at <= update.lifetime);
        let batch: Vec<Value> = match self.queue.is_empty() {
            true => self.repeat.take().into_iter().collect(),
            false => self.queue.iter().take(limit).map(|update| update.body.clone()).collect(),
        };
        (!batch.is_empty()).then(|| Ok(batch.into()))
    }
}

/// Notes the end of a poll, even when its caller hangs up.
struct Waiting<'a>(&'a Core, usize);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.change(|world| world.updates.waiting.take_if(|number| *number == self.1));
    }
}

/// An empty poll ends when its timeout has passed, on the fake's clock or in real time.
pub async fn poll(core: &Core, asked: &Asked) -> Result<Value, Refusal> {
    let offset = asked.number("offset").unwrap_or(0);
    let mut limit = asked.number("limit").unwrap_or(100).clamp(1, 100) as usize;
    let mut timeout = Duration::from_secs(asked.number("timeout").unwrap_or(0).clamp(0, 50) as u64);
    let (waiting, began) = core.change(|world| {
        let (now, updates) = (world.clock.now(), &mut world.updates);
        if let allowed @ Value::Array(_) = asked.nested("allowed_updates") {
            updates.allowed = list(&allowed).iter().map(|kind| text(kind).to_owned()).collect();
        }
        let repeated = updates.previous_poll.replace((offset, now)).filter(|(previous, _)| *previous == offset);
        if let Some((_, at)) = repeated.filter(|(_, at)| !world.limits.lifted && now - *at < TimeDelta::seconds(3)) {
            timeout = timeout.max(Duration::from_secs(3));
            limit = if now - at < TimeDelta::milliseconds(500) { 1 } else { limit };
        }
        updates.confirm(offset);
        updates.displace_poll();
        updates.polls += 1;
        updates.waiting = Some(updates.polls);
        (Waiting(core, updates.polls), now)
    });
    let mut changes = core.changed.subscribe();
    let real_deadline = Instant::now() + timeout;
    loop {
        {
            let mut world = core.world();
            let now = world.now();
            if let Some(answer) = world.updates.take(waiting.1, limit, now) {
                return answer;
            }
            if now >= began + timeout || Instant::now() >= real_deadline {
                return Ok(json!([]));
            }
        }
        tokio::time::timeout(GLANCE, changes.changed()).await.ok();
    }
}

pub fn announce_message(world: &mut World, message: &Seen) {
    if bot_hears(world, message) {
        world.updates.push("message", objects::message(world, message), message.at);
    }
}

pub fn announce_edit(world: &mut World, position: usize) {
    let mut message = objects::message(world, &world.messages[position]);
    message["edit_date"] = world.now().timestamp().into();
    if bot_hears(world, &world.messages[position]) {
        world.updates.push("edited_message", message, world.clock.now());
    }
}

/// Telegram keeps bots from each other, but this passes them on, so that a guard against them can be tested.
fn bot_hears(world: &World, message: &Seen) -> bool {
    let chat = &world.chats[&message.room];
    if chat.shut_out || chat.is_direct() || chat.allows(Right::Moderate) || world.reads_everything {
        return !chat.shut_out;
    }
    let replied = message.reply_to.and_then(|id| world.find(message.room, id));
    let command = message.text.strip_prefix('/').and_then(|line| line.split_whitespace().next());
    let last_bot = || {
        let authors = world.messages.iter().rev().filter(|other| other.room == message.room).map(|other| other.author);
        authors.into_iter().find(|author| matches!(author, Author::Bot | Author::OtherBot))
    };
    replied.is_some_and(|position| world.messages[position].author == Author::Bot)
        || command.is_some_and(|command| match command.split_once('@') {
            Some((_, bot)) => bot.eq_ignore_ascii_case(BOT_NAME),
            None => last_bot() == Some(Author::Bot),
        })
}

pub fn announce_tap(world: &mut World, id: ActId, data: &str) {
    let act = &world.acts[id.0];
    let tapped = &world.messages[act.on.expect("a tap is on a message")];
    let message = match tapped.deleted {
        true => json!({"chat": objects::chat(world, tapped.room), "message_id": tapped.id, "date": 0}),
        false => objects::message(world, tapped),
    };
    let query = json!({
        "id": objects::query_id(id), "from": objects::user(act.user.into()), "message": message,
        "chat_instance": tapped.room.to_string(), "data": data,
    });
    world.updates.push("callback_query", query, act.at);
}

pub fn announce_migration(world: &mut World, group: i64, supergroup: i64) {
    for (room, key, other) in [(group, "migrate_to_chat_id", supergroup), (supergroup, "migrate_from_chat_id", group)] {
        let id = world.next_id(room);
        let mut message = objects::envelope(world, room, id, Author::Person(1));
        message[key] = other.into();
        world.updates.push("message", message, world.clock.now());
    }
}
