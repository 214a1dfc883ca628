//! What a team's people can ask of the bridge from chat.

use std::sync::Arc;

use super::{Engine, Op, Result, quiet};
use crate::config::Team;
use crate::domain::event::{Event, EventKind};
use crate::domain::names::{PersonName, counted};
use crate::domain::place::Chat;
use crate::domain::post::{Note, Subject};
use crate::domain::refusal::Refusal;
use crate::domain::request::Via;
use crate::domain::time::{Span, later, stamp};
use crate::domain::timer::Timer;
use crate::store::{self, facts};

/// A command from a member.
#[derive(Clone, Copy)]
pub struct Order<'a> {
    pub person: &'a PersonName,
    pub via: Via,
    /// The person's teams that it may be for. Never empty.
    pub teams: &'a [Arc<Team>],
    pub chat: Chat,
    pub direct: bool,
    /// What followed the command's name.
    pub words: &'a str,
}

impl Order<'_> {
    /// Whether the answer may speak of `subject`: others in a group read it too.
    fn may_show(&self, team: &Team, subject: Subject) -> bool {
        let mut here = team
            .chats
            .iter()
            .filter(|own| (own.chat.platform, own.chat.room) == (self.chat.platform, self.chat.room))
            .peekable();
        self.direct || here.peek().is_none() || here.any(|own| own.takes(subject))
    }

    fn event(&self, op: &Op, kind: EventKind, team: &Team) -> Event {
        Event::new(kind, &team.name, op.now).by(self.person, self.via)
    }
}

pub async fn obey(op: &mut Op, engine: &Engine, name: &str, order: Order<'_>) -> Result<Vec<Note>> {
    let mut answers = Vec::new();
    for team in order.teams {
        answers.push(match name {
            "pending" => pending(op, team, order).await?,
            "quiet" => hush(op, team, order).await?,
            _ => status(op, engine, team).await?,
        });
    }
    Ok(answers)
}

async fn pending(op: &mut Op, team: &Team, order: Order<'_>) -> Result<Note> {
    let waiting = store::requests::waiting(&mut op.tx, &team.name).await?;
    let shown = |request: &&_| {
        crate::domain::request::Request::waits_for_people(request) && order.may_show(team, request.kind.subject())
    };
    let shown: Vec<_> = waiting.iter().filter(shown).collect();
    Ok(match shown.len() {
        0 => Note::new("✅", &team.name, "has nothing waiting for you."),
        count => Note::new("⏳", &team.name, format!("has {} waiting.", counted(count, "request")))
            .saying(quiet::listing(&shown, op.now)),
    })
}

async fn status(op: &mut Op, engine: &Engine, team: &Team) -> Result<Note> {
    let waiting = store::requests::waiting(&mut op.tx, &team.name).await?;
    let for_people = waiting.iter().filter(|request| request.waits_for_people()).count();
    let mut lines = vec![
        format!("Waiting for people: {for_people}"),
        format!("Waiting for agents: {}", waiting.len() - for_people),
    ];
    let paused = facts::team_mode(&team.name).get(&mut op.tx).await?.and_then(|mode| mode.paused);
    lines.extend(paused.map(|pause| quiet::literal(&pause.to_string())));
    lines.extend(
        quiet::until(&mut op.tx, team, op.now).await?.map(|end| format!("Quiet until {}", stamp(end, team.zone))),
    );

    let usual = lines.len();
    for (platform, connection) in super::replicas::connections(engine, &mut op.tx).await? {
        lines.extend(connection.trouble(op.now).map(|_| format!("{} is not connected", platform.title())));
    }
    let failed = store::outbox::failed(&mut op.tx)
        .await?
        .iter()
        .filter(|queued| queued.parcel.team.as_ref() == Some(&team.name))
        .count();
    lines.extend((failed > 0).then(|| format!("{} could not be delivered", counted(failed, "message"))));
    let (icon, what) = if lines.len() == usual {
        ("🟢", "is running well.")
    } else {
        ("🟠", "has a problem. See crewline status.")
    };
    Ok(Note::new(icon, &team.name, what).saying(lines.join("\n")))
}

async fn hush(op: &mut Op, team: &Team, order: Order<'_>) -> Result<Note> {
    let span = match order.words.to_lowercase().as_str() {
        "off" => None,
        words => Some(
            words
                .parse::<Span>()
                .map_err(|_| Refusal::invalid("quiet", "Say how long, like `/quiet 2h`, or `/quiet off`."))?,
        ),
    };
    let fact = facts::team_mode(&team.name);
    let mut mode = fact.get(&mut op.tx).await?.unwrap_or_default();
    let was_quiet = mode.quiet_until.is_some_and(|end| end > op.now);
    mode.quiet_until = span.map(|span| later(op.now, span.0));
    fact.set(&mut op.tx, &mode).await?;
    op.record(order.event(op, EventKind::Quieted, team).saying(order.words)).await?;
    Ok(match quiet::hold(op, team).await? {
        Some(end) => {
            Note::new("🔕", &team.name, format!("is quiet until {}. Only urgent things ring.", stamp(end, team.zone)))
        }
        None => {
            if was_quiet {
                store::timers::set(&mut op.tx, &Timer::QuietEnds(team.name.clone()), op.now).await?;
            }
            Note::new("🔔", &team.name, "rings as usual.")
        }
    })
}
