//! Whether people can be reached through this bridge, and what it tells them after it was down.

use std::collections::HashMap;
use std::time::Duration;

use super::status;
use crate::config::{Config, Team};
use crate::domain::{
    Chat, Event, EventKind, Note, Platform, Priority, Time, Timer, between, counted, distinct, listed, spoken, stamp,
};
use crate::engine::delivery::posting;
use crate::engine::{Engine, Op, Result};
use crate::store::{self, facts};
use crate::text::markdown::literal;
use crate::wire::{FailingChat, Status};

const NOTE_EVERY: Duration = Duration::from_secs(60);
/// A restart for an upgrade takes less, and is not worth a message.
const SHORTEST_DOWNTIME: Duration = Duration::from_secs(5 * 60);
/// A deadline that is this late is not being fired.
const TIMERS_LATE_AFTER: Duration = Duration::from_secs(60);
/// A platform's oldest message has been the same for this long.
const OUTBOX_STUCK_AFTER: Duration = Duration::from_secs(5 * 60);
const DEADLINES_READ: usize = 500;

/// Remembers each platform's oldest queued message, and when that became the oldest.
#[derive(Default)]
pub struct Vitals(HashMap<Platform, (Option<Time>, Time)>);

impl Vitals {
    /// Why people may be out of reach. A long backlog is no obstacle while it moves.
    pub async fn obstacle(&mut self, engine: &Engine) -> Option<String> {
        let Ok(status) = status::of(engine, None, status::Listed::Troubled).await else {
            return Some("the database is unavailable".into());
        };
        let mut stuck = None;
        for platform in &status.platforms {
            let (oldest, since) = self.0.entry(platform.platform).or_insert((None, status.now));
            if *oldest != platform.oldest_pending || oldest.is_none() {
                (*oldest, *since) = (platform.oldest_pending, status.now);
            }
            stuck = stuck.or((between(*since, status.now) >= OUTBOX_STUCK_AFTER).then_some(platform.platform));
        }
        match stuck {
            _ if !status.ready => Some("the bridge is not ready".into()),
            _ if !status.unreached.is_empty() => Some("something has reached nobody".into()),
            _ if engine.config().teams.values().any(|team| is_cut_off(team, &status)) => {
                Some("all of a team's chats refuse messages".into())
            }
            _ if status.next_deadline.is_some_and(|due| between(due, status.now) >= TIMERS_LATE_AFTER) => {
                Some("deadlines are not being met".into())
            }
            stuck => stuck.map(|platform| format!("messages to {} are stuck", platform.title())),
        }
    }
}

pub fn note_every(config: &Config) -> Duration {
    config.server.heartbeat.as_ref().map_or(NOTE_EVERY, |heartbeat| heartbeat.every.min(NOTE_EVERY))
}

/// If it can't be stored, a downtime only seems a little longer.
pub async fn note_alive(engine: &Engine) {
    if engine.health.is_prepared() {
        drop(engine.operate(async |op| Ok(facts::last_alive().set(&mut op.tx, &op.now).await?)).await);
    }
}

/// `key` stands for the heartbeat's settings.
pub async fn note_beat(engine: &Engine, key: &str, at: Time) {
    drop(engine.operate(async |op| Ok(facts::last_beat().set(&mut op.tx, &(key.into(), at)).await?)).await);
}

pub async fn last_beat(engine: &Engine, key: &str) -> Option<Time> {
    let (of, at) = facts::last_beat().get(&mut *engine.read().await.ok()?).await.ok()??;
    (of == key).then_some(at)
}

/// Every one of its chats refuses messages, and none of its people can be paged.
fn is_cut_off(team: &Team, status: &Status) -> bool {
    let refuses = |chat: Chat| {
        let is_it =
            |it: &FailingChat| (&it.team, it.platform, &it.chat) == (&team.name, chat.platform, &chat.room.to_string());
        status.failing_chats.iter().any(|it| is_it(it) && it.failed > 0)
            && status.platforms.iter().any(|it| it.platform == chat.platform && it.send_error.is_some())
    };
    let can_page = status.pagers.iter().any(|pager| pager.problem.is_none() && team.members.contains(&pager.person));
    !can_page && !team.chats.is_empty() && team.chats.iter().all(|own| refuses(own.chat))
}

/// For the start, before any deadline has fired. A downtime that a watcher may have noticed is always told.
pub async fn tell_of_downtime(op: &mut Op) -> Result<()> {
    let (config, last) = (op.config.clone(), facts::last_alive().get(&mut op.tx).await?);
    facts::last_alive().set(&mut op.tx, &op.now).await?;
    let shortest = config.server.heartbeat.as_ref().map_or(SHORTEST_DOWNTIME, |_| note_every(&config) * 2);
    let Some(since) = last.filter(|since| between(*since, op.now) > shortest) else { return Ok(()) };
    let overdue = store::timers::due_by(&mut op.tx, op.now, DEADLINES_READ).await?;
    let length = spoken(Duration::from_secs(between(since, op.now).as_secs()));
    for team in config.teams.values() {
        let what = format!("was down for {length}, since {}.", stamp(since, team.zone));
        let mut lines = missed(op, team, &overdue).await?;
        lines.push("Agents and monitors that called meanwhile got no answer.".into());
        let event = Event { times: vec![since], ..Event::new(EventKind::Notice, &team.name, op.now) };
        op.record(event.saying(format!("The bridge {what} {}", lines.join(" ")))).await?;
        posting::announce(
            op,
            team,
            Note::new("🔌", "The bridge", what).saying(literal(&lines.join("\n"))).in_zone(team.zone),
            Priority::Low,
        )
        .await?;
    }
    Ok(())
}

/// A sentence for each kind of the team's deadlines that passed unseen.
async fn missed(op: &mut Op, team: &Team, overdue: &[Timer]) -> Result<Vec<String>> {
    let (mut checkins, mut expired, mut calls) = (Vec::new(), 0, 0);
    for timer in overdue {
        match timer {
            Timer::Checkin(name, _) if op.config.checkins.get(name).is_some_and(|it| it.team == team.name) => {
                checkins.push(name)
            }
            Timer::Expire(id) | Timer::Remind(id, _)
                if store::requests::summary(&mut op.tx, id).await?.is_some_and(|it| it.team == team.name) =>
            {
                *if matches!(timer, Timer::Expire(_)) { &mut expired } else { &mut calls } += 1
            }
            _ => {}
        }
    }
    let lines = [
        (!checkins.is_empty()).then(|| format!("Check-ins that did not run on time: {}.", listed(distinct(checkins)))),
        (expired > 0).then(|| format!("{} expired unanswered.", counted(expired, "request"))),
        (calls > 0).then(|| format!("Reminders came late for {}.", counted(calls, "request"))),
    ];
    Ok(lines.into_iter().flatten().collect())
}
