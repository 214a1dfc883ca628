//! What a team's people can ask of the bridge from chat.

use std::sync::Arc;

use super::{Engine, Op, Result, quiet, roster, steering, tasks};
use crate::config::Team;
use crate::domain::event::{Event, EventKind};
use crate::domain::limits::headline;
use crate::domain::names::{PersonName, counted, match_key};
use crate::domain::place::Chat;
use crate::domain::post::{Note, Subject};
use crate::domain::presence::{Pause, Presence};
use crate::domain::refusal::Refusal;
use crate::domain::request::Via;
use crate::domain::task::TaskState;
use crate::domain::time::{Span, between, later, spoken, stamp};
use crate::domain::timer::Timer;
use crate::store::{self, facts};
use crate::wire::TaskView;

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

    /// Where it could be for several teams, its first word may name one.
    fn narrowed(self) -> Self {
        let (first, rest) = self.words.split_once(char::is_whitespace).unwrap_or((self.words, ""));
        match self.teams.iter().find(|team| team.name.key() == match_key(first)).filter(|_| self.teams.len() > 1) {
            Some(team) => Self { teams: std::slice::from_ref(team), words: rest.trim(), ..self },
            None => self,
        }
    }

    pub(super) fn event(&self, op: &Op, kind: EventKind, team: &Team) -> Event {
        Event::new(kind, &team.name, op.now).by(self.person, self.via)
    }
}

pub async fn obey(op: &mut Op, engine: &Engine, name: &str, order: Order<'_>) -> Result<Vec<Note>> {
    let order = order.narrowed();
    match name {
        "tell" => return Ok(vec![steering::tell(op, order).await?]),
        "stop" => return Ok(vec![steering::stop(op, order).await?]),
        _ => {}
    }
    let pause =
        Pause { by: order.person.clone(), reason: Some(order.words.to_owned()).filter(|words| !words.is_empty()) };
    if name == "checkin" {
        return Ok(vec![super::checkins::obey(op, order).await?]);
    }
    let mut answers = Vec::new();
    for team in order.teams {
        answers.push(match name {
            "pending" => pending(op, team, order).await?,
            "tasks" => task_list(op, team, order).await?,
            "agents" => agent_list(op, team, order).await?,
            "pause" => steering::set_pause(op, team, order, Some(pause.clone())).await?,
            "resume" => steering::set_pause(op, team, order, None).await?,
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
    let paused = facts::pause(&mut op.tx, &team.name).await?;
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

async fn task_list(op: &mut Op, team: &Team, order: Order<'_>) -> Result<Note> {
    let mut tasks = tasks::list(&mut op.tx, &team.name).await?;
    tasks.retain(|view| view.task.state != TaskState::Completed);
    let line = |view: &TaskView| {
        let owner = view.task.owner.as_ref().map(|owner| format!(" · {owner}")).unwrap_or_default();
        format!("{} {}", view.icon(), quiet::literal(&format!("{}{owner}", headline(&view.task.title))))
    };
    let lines: Vec<_> = tasks.iter().filter(|_| order.may_show(team, Subject::Handoff)).map(line).collect();
    Ok(Note::new("🗂", &team.name, format!("has {}.", counted(tasks.len(), "open task"))).saying(lines.join("\n")))
}

async fn agent_list(op: &mut Op, team: &Team, order: Order<'_>) -> Result<Note> {
    let waiting = store::requests::waiting(&mut op.tx, &team.name).await?;
    let tasks = store::tasks::unfinished(&mut op.tx, &team.name).await?.0;
    let line = |agent: Presence| {
        let jobs = waiting
            .iter()
            .filter(|request| request.work().is_some() && request.to.agent() == Some(&agent.name))
            .map(|request| (&request.title, request.kind.subject()));
        let claimed =
            tasks.iter().filter(|task| task.state == TaskState::InProgress && task.owner.as_ref() == Some(&agent.name));
        let doing = match jobs.chain(claimed.map(|task| (&task.title, Subject::Handoff))).next() {
            Some((title, subject)) if order.may_show(team, subject) => format!("on {}", headline(title)),
            Some(_) => "busy".into(),
            None if agent.shut_down => "shut down".into(),
            None => "idle".into(),
        };
        let seen =
            agent.last_seen.map_or("not seen yet".into(), |seen| format!("seen {} ago", spoken(between(seen, op.now))));
        format!("**{}** · {} · {seen}", quiet::literal(agent.name.as_str()), quiet::literal(&doing))
    };
    let lines: Vec<_> = roster::everyone(&mut op.tx, team).await?.into_iter().map(line).collect();
    Ok(Note::new("🤖", &team.name, format!("has {}.", counted(lines.len(), "agent"))).saying(lines.join("\n")))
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
