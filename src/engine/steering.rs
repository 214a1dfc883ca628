//! People step in: they write to an agent, stop its work, or pause the whole team.

use std::sync::Arc;

use super::orders::Order;
use super::{Op, Result, posting, requests, roster};
use crate::config::Team;
use crate::domain::event::EventKind;
use crate::domain::launch::Ticket;
use crate::domain::lifecycle::Actor;
use crate::domain::mail::{Mail, MailKind};
use crate::domain::names::{AgentName, counted, suggestion};
use crate::domain::post::Note;
use crate::domain::presence::Pause;
use crate::domain::refusal::{self, Refusal};
use crate::domain::request::{Outcome, Priority, State};
use crate::store::{self, facts};

/// The agent that the words begin with, and the rest of them. A name may have spaces, so the longest match wins.
async fn addressed<'a>(op: &mut Op, order: Order<'a>) -> Result<(Arc<Team>, AgentName, &'a str)> {
    let words = order.words.trim_start_matches('@');
    let ends = words.match_indices(char::is_whitespace).map(|(at, _)| at).take(4).chain([words.len()]);
    let mut names: Vec<(AgentName, &str)> = ends
        .filter_map(|end| Some((words[..end].trim_end_matches([':', ',']).parse().ok()?, words[end..].trim())))
        .collect();
    names.reverse();
    let (mut known, mut found) = (Vec::new(), Vec::new());
    for team in order.teams {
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

pub(super) async fn tell(op: &mut Op, order: Order<'_>) -> Result<Note> {
    let (team, agent, text) = addressed(op, order).await?;
    if text.is_empty() {
        return Err(Refusal::invalid(
            "text",
            format!("Add what to say, like `/tell {agent} use the staging database`."),
        )
        .into());
    }
    refusal::bounded("text", text)?;
    op.mail(&team.name, &agent, Mail::new(MailKind::Message, order.person, text, op.now)).await?;
    op.record(order.event(op, EventKind::Message, &team).saying(format!("{} → {agent}: {text}", order.person))).await?;
    Ok(Note::new("✉️", &agent, "has your message in its inbox."))
}

/// Ends the handoffs and calls that an agent holds, which ends whatever was launched for them.
pub(super) async fn stop(op: &mut Op, order: Order<'_>) -> Result<Note> {
    let (teams, only) = match order.words.eq_ignore_ascii_case("all") {
        true => (order.teams.to_vec(), None),
        false => addressed(op, order).await.map(|(team, agent, _)| (vec![team], Some(agent)))?,
    };
    let (actor, mut stopped) = (Actor::Person { name: order.person.clone(), via: order.via }, 0);
    let whom = only.as_ref().map_or("all", AgentName::as_str);
    for team in teams {
        op.record(order.event(op, EventKind::Stopped, &team).saying(whom)).await?;
        for ticket in store::launches::all(&mut op.tx).await? {
            if ticket.team == team.name && only.as_ref().is_none_or(|agent| ticket.agent == *agent) {
                op.tx.wake(store::Topic::Request(ticket.request.clone()));
                store::launches::put(&mut op.tx, &Ticket { stopped: true, ..ticket }).await?;
            }
        }
        for mut request in store::requests::waiting(&mut op.tx, &team.name).await? {
            if request.work().is_some() && only.as_ref().is_none_or(|agent| request.to.agent() == Some(agent)) {
                let outcome = Outcome::by(
                    &actor,
                    Some(format!("{} stopped this work. Don't start it again.", order.person)),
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
pub(super) async fn set_pause(op: &mut Op, team: &Team, order: Order<'_>, pause: Option<Pause>) -> Result<Note> {
    let fact = facts::team_mode(&team.name);
    let mut mode = fact.get(&mut op.tx).await?.unwrap_or_default();
    let (kind, icon, standing, news) = match &pause {
        Some(pause) => (
            EventKind::Paused,
            "⏸",
            "is paused until /resume.",
            format!("{pause}. Finish your current step, and start nothing new."),
        ),
        None => (EventKind::Resumed, "▶️", "is at work.", format!("{} resumed the team. Carry on.", order.person)),
    };
    if mode.paused.is_some() != pause.is_some() {
        mode.paused = pause;
        fact.set(&mut op.tx, &mode).await?;
        op.tx.wake(store::Topic::Launches);
        op.record(order.event(op, kind, team).saying(order.words)).await?;
        for agent in roster::everyone(&mut op.tx, team).await? {
            op.mail(&team.name, &agent.name, Mail::new(MailKind::Notice, order.person, &news, op.now)).await?;
        }
        posting::announce(
            op,
            team,
            Note::new(icon, order.person, format!("{kind} {}", team.name)).saying(order.words),
            Priority::Low,
        )
        .await?;
    }
    Ok(Note::new(icon, &team.name, standing))
}
