//! Keeps the record of what may have been written while nobody was listening, and says so where that can't be read.

use std::collections::HashMap;
use std::time::Duration;

use crate::config::{Config, Team};
use crate::domain::delivery::connection::{Gap, Listening, Problem, WrittenIn};
use crate::domain::time::stamp;
use crate::domain::{Chat, Destination, Note, Platform, Priority, Time, between, distinct, earlier, spoken};
use crate::engine::delivery::posting::Draft;
use crate::engine::delivery::quiet;
use crate::engine::{Op, Result};
use crate::platforms::{Fault, HeldPlatform, Missed};
use crate::store;
use crate::store::messages::{heard, listening};
use crate::text::markdown::literal;

/// So many of people's latest messages are looked at again for edits, and show which chats are in use.
const MESSAGES_REREAD: i64 = 200;
/// Counted from the earliest time that history may yet be read from.
const MESSAGES_KEPT: Duration = Duration::from_secs(30 * 24 * 3600);
/// A first session that opens this soon after the very first start has missed nothing.
const FIRST_SESSION_WITHIN: Duration = Duration::from_secs(5);

const TOO_MUCH: &str = "more was written than the bridge reads after a gap";

async fn change<T>(op: &mut Op, held: HeldPlatform, change: impl FnOnce(&mut Listening) -> T) -> Result<T> {
    let before = listening::get(&mut op.tx, held.adapter.platform()).await?;
    let mut after = before.clone();
    let result = change(&mut after);
    if after != before {
        listening::put(&mut op.tx, held.adapter.platform(), &after).await?;
    }
    Ok(result)
}

/// Marks where the first gap begins, should the platform be out of reach from the very first start.
pub async fn prepare(op: &mut Op, held: HeldPlatform) -> Result<()> {
    change(op, held, |listening| _ = listening.first_started.get_or_insert(held.held_since)).await
}

pub async fn heard_until(op: &mut Op, held: HeldPlatform, time: Time) -> Result<()> {
    change(op, held, |listening| listening.heard_until = Some(time)).await
}

/// Opens a gap for each chat in use, or keeps the one that is still open, and returns them all.
pub async fn open(op: &mut Op, held: HeldPlatform) -> Result<Vec<Missed>> {
    let (platform, now) = (held.adapter.platform(), op.now);
    let open_work = HashMap::<_, _>::from_iter(store::threads::chats_with_open_work(&mut op.tx, platform).await?);
    let latest = heard::latest(&mut op.tx, platform, MESSAGES_REREAD).await?;
    let written = Vec::from_iter(latest.into_iter().filter_map(|it| it.written));
    let rooms_in_use = written.iter().map(|written| written.chat).filter(|chat| matches!(chat, WrittenIn::Room(_)));
    let listed = op.config.teams.values().flat_map(|team| chats_of(&op.config, team, platform));
    let chats = distinct(listed.chain(open_work.keys().copied().map(WrittenIn::Room)).chain(rooms_in_use));
    let missed = |gap: &Gap| Missed {
        chat: gap.chat,
        since: gap.since,
        open_since: if let WrittenIn::Room(room) = gap.chat { open_work.get(&room).copied() } else { None },
        written: written.iter().filter(|written| written.chat == gap.chat).copied().collect(),
    };
    change(op, held, |listening| {
        let just_started =
            |started: &Time| *started == held.held_since && between(*started, now) < FIRST_SESSION_WITHIN;
        let started = listening.first_started.filter(|started| !just_started(started));
        if let Some(since) = listening.heard_until.replace(now).or(started) {
            listening.open_gaps(chats, since.min(now));
        }
        listening.gaps.iter().map(missed).collect()
    })
    .await
}

pub async fn close(op: &mut Op, held: HeldPlatform, chat: WrittenIn, is_whole: bool) -> Result<()> {
    let closed = change(op, held, |listening| listening.gaps.extract_if(.., |gap| gap.chat == chat).next()).await?;
    if let Some(gap) = closed.filter(|_| !is_whole) {
        let loss = Problem { cause: TOO_MUCH.into(), at: op.now };
        change(op, held, |listening| listening.loss = Some(loss)).await?;
        tell(op, held, chat, (gap.since, op.now), TOO_MUCH).await?;
    }
    Ok(())
}

/// Tells the chat, once for each session. Returns whether its history is still wanted.
pub async fn cannot_read(op: &mut Op, held: HeldPlatform, chat: WrittenIn, fault: &Fault) -> Result<bool> {
    let (platform, cause) = (held.adapter.platform(), fault.to_string());
    let mut record = listening::get(&mut op.tx, platform).await?;
    let Some(gap) = record.gaps.iter_mut().find(|gap| gap.chat == chat) else { return Ok(false) };
    let at = gap.problem.as_ref().map_or(op.now, |problem| problem.at);
    if !gap.is_told {
        tracing::warn!(%platform, "what was written in {chat} while the bridge was away can't be read: {cause}");
        gap.is_told = !would_wake(op, held, chat).await?;
        if gap.is_told {
            tell(op, held, chat, (gap.since, op.now), &cause).await?;
        }
    }
    gap.problem = Some(Problem { cause, at });
    // Nobody is going to mend a chat that no team has.
    let is_wanted = fault.is_transient() || teams_in(&op.config, platform, chat).next().is_some();
    record.gaps.retain(|gap| gap.chat != chat || is_wanted);
    listening::put(&mut op.tx, platform, &record).await?;
    Ok(is_wanted)
}

/// For a platform that has no history, and keeps messages only for so long.
pub async fn outlasted(op: &mut Op, held: HeldPlatform, away_since: Time, kept_for: Duration) -> Result<()> {
    let platform = held.adapter.platform();
    let cause = format!("{} keeps messages for only {}", platform.title(), spoken(kept_for));
    let written = heard::latest(&mut op.tx, platform, MESSAGES_REREAD).await?.into_iter().filter_map(|it| it.written);
    // A team's chat speaks for the direct chats that nobody has used lately.
    let listed = op.config.teams.values().flat_map(|team| chats_of(&op.config, team, platform));
    let rooms = listed.filter(|chat| matches!(chat, WrittenIn::Room(_)));
    for chat in distinct(rooms.chain(written.map(|written| written.chat))) {
        tell(op, held, chat, (away_since, earlier(op.now, kept_for)), &cause).await?;
    }
    let loss = Problem { cause, at: op.now };
    change(op, held, |listening| listening.loss = Some(loss)).await
}

/// Stores that the platform was heard at `now`, and returns when it was last heard before.
pub async fn note_heard(op: &mut Op, held: HeldPlatform, now: Time) -> Result<Option<Time>> {
    let stored = store::facts::last_heard(held.adapter.platform());
    let before = stored.get(&mut op.tx).await?;
    tidy(op, held).await?;
    stored.set(&mut op.tx, &now).await?;
    Ok(before)
}

/// Forgets old problems, and the messages that no reading of history can bring again.
async fn tidy(op: &mut Op, held: HeldPlatform) -> Result<()> {
    let (now, has_history) = (op.now, held.adapter.capabilities.keeps_messages_for.is_none());
    let read_from = change(op, held, |listening| {
        listening.forget_old_problems(now);
        listening.gaps.iter().map(|gap| gap.since).chain(listening.heard_until).filter(|_| has_history).min()
    });
    let cutoff = earlier(read_from.await?.unwrap_or(now), MESSAGES_KEPT);
    Ok(heard::prune(&mut op.tx, held.adapter.platform(), cutoff).await?)
}

/// The team's own chats, and its people's direct ones.
fn chats_of<'a>(config: &'a Config, team: &'a Team, platform: Platform) -> impl Iterator<Item = WrittenIn> + 'a {
    let rooms = team.chats.iter().filter(move |own| own.chat.platform == platform).map(|own| own.chat.room);
    let people = team.members.iter().filter_map(move |member| config.account(member, platform));
    rooms.map(WrittenIn::Room).chain(people.map(WrittenIn::Direct))
}

fn teams_in(config: &Config, platform: Platform, chat: WrittenIn) -> impl Iterator<Item = &Team> {
    let teams = config.teams.values().map(|team| &**team);
    teams.filter(move |team| chats_of(config, team, platform).any(|own| own == chat))
}

/// Where every direct message rings, the note waits for the end of quiet time.
async fn would_wake(op: &mut Op, held: HeldPlatform, chat: WrittenIn) -> Result<bool> {
    let (platform, config) = (held.adapter.platform(), op.config.clone());
    if let (WrittenIn::Direct(user), false) = (chat, held.adapter.capabilities.silent_sends)
        && let Some(person) = config.person_with(platform, user)
    {
        for team in teams_in(&config, platform, chat) {
            if quiet::until_for(&mut op.tx, &config, team, person, op.now).await?.is_some() {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

async fn tell(op: &mut Op, held: HeldPlatform, chat: WrittenIn, (from, to): (Time, Time), cause: &str) -> Result<()> {
    let (platform, config) = (held.adapter.platform(), op.config.clone());
    let team = teams_in(&config, platform, chat).next();
    let zone = team.map_or(chrono_tz::UTC, |team| team.zone);
    let [from, to] = [from, to].map(|time| stamp(time, zone));
    let what = format!("If you wrote to me between {from} and {to} ({zone}) and got no 👌, send it again.");
    let why = literal(&format!("I was disconnected and can't catch up: {cause}."));
    let draft = Draft::note(Note::new("⚠️", "I may have missed messages.", what).saying(why), Priority::Low).awaited();
    match chat {
        WrittenIn::Direct(user) => draft.queue(op, None, Chat::direct(platform, user), Destination::Direct).await,
        WrittenIn::Room(room) => {
            let listed = config.teams.values().flat_map(|team| &team.chats).map(|own| own.chat);
            let listed = distinct(listed.filter(|own| (own.platform, own.room) == (platform, room)));
            for chat in if listed.is_empty() { vec![Chat { platform, room, topic: None }] } else { listed } {
                draft.queue(op, None, chat, Destination::Top).await?;
            }
            Ok(())
        }
    }
}
