//! The commands that change something: `/tell`, `/stop`, `/pause`, `/resume`, `/quiet` and `/checkin`.

use std::sync::Arc;

use super::command::MemberCommand;
use crate::config::{Checkin, Team};
use crate::domain::{
    Actor, AgentName, EventKind, LaunchRecord, Mail, MailKind, Note, Outcome, Pause, Priority, Refusal, Span, State,
    Timer, Trigger, Via, counted, later, match_key, refusal, stamp, suggestion,
};
use crate::engine::access::roster;
use crate::engine::attention::quiet;
use crate::engine::delivery::posting;
use crate::engine::{Op, Result, checkins, requests};
use crate::store::{self, values};

/// The agent that the words begin with, and the rest of them. A name may have spaces, so the longest match wins.
async fn addressed<'a>(op: &mut Op, command: MemberCommand<'a>) -> Result<(Arc<Team>, AgentName, &'a str)> {
    let words = command.words.trim_start_matches('@');
    let ends = words.match_indices(char::is_whitespace).map(|(at, _)| at).take(4).chain([words.len()]);
    let mut names: Vec<(AgentName, &str)> = ends
        .filter_map(|end| Some((words[..end].trim_end_matches([':', ',']).parse().ok()?, words[end..].trim())))
        .collect();
    names.reverse();
    let (mut known, mut found) = (Vec::new(), Vec::new());
    for team in command.teams {
        let agents: Vec<_> = roster::everyone(&mut op.tx, team).await?.into_iter().map(|agent| agent.name).collect();
        let means = |(name, rest): &(AgentName, &'a str)| {
            let agent = agents.iter().find(|agent| *agent == team.declared(name).unwrap_or(name))?;
            Some((team.clone(), agent.clone(), *rest))
        };
        found.extend(names.iter().find_map(means));
        known.extend(agents);
    }
    let first_word = words.split_whitespace().next().unwrap_or_default();
    match (found.pop(), found.is_empty()) {
        (Some(only), true) => Ok(only),
        (Some((team, agent, _)), false) => Err(Refusal::invalid(
            "agent",
            format!("Several teams have `{agent}`. Put the team first, like `{} {agent}`.", team.name),
        )
        .into()),
        (None, _) => {
            Err(Refusal::invalid("agent", format!("Start with an agent's name. {}", suggestion(first_word, known)))
                .into())
        }
    }
}

pub(super) async fn tell(op: &mut Op, command: MemberCommand<'_>) -> Result<Note> {
    let (team, agent, text) = addressed(op, command).await?;
    if text.is_empty() {
        return Err(Refusal::invalid(
            "text",
            format!("Add what to say, like `/tell {agent} use the staging database`."),
        )
        .into());
    }
    refusal::bounded("text", text)?;
    op.mail(&team.name, &agent, Mail::new(MailKind::Message, command.person, text, op.now)).await?;
    op.record(command.event(op, EventKind::Message, &team).saying(format!("{} → {agent}: {text}", command.person)))
        .await?;
    Ok(Note::new("✉️", &agent, "has your message in its inbox."))
}

/// Ends the handoffs and calls that an agent holds, which ends whatever was launched for them.
pub(super) async fn stop(op: &mut Op, command: MemberCommand<'_>) -> Result<Note> {
    let (teams, only) = match command.words.eq_ignore_ascii_case("all") {
        true => (command.teams.to_vec(), None),
        false => addressed(op, command).await.map(|(team, agent, _)| (vec![team], Some(agent)))?,
    };
    let (actor, mut stopped) =
        (Actor::Person { name: command.person.clone(), via: Via::Chat(command.chat.platform) }, 0);
    let whom = only.as_ref().map_or("all", AgentName::as_str);
    for team in teams {
        op.record(command.event(op, EventKind::Stopped, &team).saying(whom)).await?;
        for record in store::launches::all(&mut op.tx).await? {
            if record.team == team.name && only.as_ref().is_none_or(|agent| record.agent == *agent) {
                op.tx.wake(store::Topic::Request(record.request.clone()));
                store::launches::put(&mut op.tx, &LaunchRecord { stopped: true, ..record }).await?;
            }
        }
        for mut request in store::requests::waiting(&mut op.tx, &team.name).await? {
            if request.work().is_some() && only.as_ref().is_none_or(|agent| request.to.agent() == Some(agent)) {
                let outcome = Outcome::by(
                    &actor,
                    Some(format!("{} stopped this work. Don't start it again.", command.person)),
                    op.now,
                );
                requests::end(op, &team, &mut request, State::Withdrawn, outcome).await?;
                stopped += 1;
            }
        }
    }
    Ok(match stopped {
        0 => Note::new("🛑", "Nothing to stop.", "No handoff or call is under way."),
        count => Note::new("🛑", format!("Stopped {}.", counted(count, "job")), "/pause keeps new work from starting."),
    })
}

/// Pauses the team, or with `None` lets it go on.
pub async fn set_pause(op: &mut Op, team: &Team, command: MemberCommand<'_>, pause: Option<Pause>) -> Result<Note> {
    let stored_value = values::team_mode(&team.name);
    let mut mode = stored_value.get(&mut op.tx).await?.unwrap_or_default();
    let (kind, icon, state_now, news) = match &pause {
        Some(pause) => (
            EventKind::Paused,
            "⏸",
            "is paused until /resume.",
            format!("{pause}. Finish your current step, and start nothing new."),
        ),
        None => (EventKind::Resumed, "▶️", "is at work.", format!("{} resumed the team. Carry on.", command.person)),
    };
    if mode.paused.is_some() != pause.is_some() {
        mode.paused = pause;
        stored_value.set(&mut op.tx, &mode).await?;
        op.tx.wake(store::Topic::Launches);
        op.record(command.event(op, kind, team).saying(command.words)).await?;
        for agent in roster::everyone(&mut op.tx, team).await? {
            op.mail(&team.name, &agent.name, Mail::new(MailKind::Notice, command.person, &news, op.now)).await?;
        }
        posting::announce(
            op,
            team,
            Note::new(icon, command.person, format!("{kind} {}", team.name)).saying(command.words),
            Priority::Low,
        )
        .await?;
    }
    Ok(Note::new(icon, &team.name, state_now))
}

pub(super) async fn set_quiet(op: &mut Op, team: &Team, command: MemberCommand<'_>) -> Result<Note> {
    let span = match command.words.to_lowercase().as_str() {
        "off" => None,
        words => Some(
            words
                .parse::<Span>()
                .map_err(|_| Refusal::invalid("quiet", "Say how long, like `/quiet 2h`, or `/quiet off`."))?,
        ),
    };
    let stored_value = values::team_mode(&team.name);
    let mut mode = stored_value.get(&mut op.tx).await?.unwrap_or_default();
    let was_quiet = mode.quiet_until.is_some_and(|end| end > op.now);
    mode.quiet_until = span.map(|span| later(op.now, span.0));
    stored_value.set(&mut op.tx, &mode).await?;
    op.record(command.event(op, EventKind::Quieted, team).saying(command.words)).await?;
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

/// `/checkin NAME`, with `force` after it to pass the guards. The only check-in needs no name.
pub(super) async fn run_checkin(op: &mut Op, command: MemberCommand<'_>) -> Result<Note> {
    let config = op.config.clone();
    let is_theirs = |checkin: &&Arc<Checkin>| command.teams.iter().any(|team| team.name == checkin.team);
    let known: Vec<_> = config.checkins.values().filter(is_theirs).collect();
    let mut words: Vec<_> = command.words.split_whitespace().collect();
    let force = words.pop_if(|word| word.trim_start_matches(['-', '—']).eq_ignore_ascii_case("force")).is_some();
    let name = words.join(" ");
    let is_meant =
        |checkin: &&&Arc<Checkin>| checkin.name.key() == match_key(&name) || (name.is_empty() && known.len() == 1);
    let Some(checkin) = known.iter().find(is_meant) else {
        let hint = suggestion(&name, known.iter().map(|checkin| &checkin.name));
        return Err(Refusal::invalid("checkin", format!("Name one of your team's check-ins. {hint}")).into());
    };
    checkins::request(op, checkin, Trigger::Chat { person: command.person.clone(), chat: command.chat }, force).await?;
    Ok(Note::new("🤖", &checkin.name, "is checking in. What comes of it follows here."))
}
