//! The commands that are aimed at an agent: `/ask`, `/tell` and `/stop`.

use std::sync::Arc;

use super::command::MemberCommand;
use crate::config::Team;
use crate::domain::requests::selection::Selection;
use crate::domain::requests::summary::Summary;
use crate::domain::{
    Act, AgentName, EventKind, KindName, LaunchRecord, Mail, MailKind, Note, Refusal, SessionState, State, Via,
    counted, refusal, suggestion,
};
use crate::engine::access::roster;
use crate::engine::conversations::{self, SpokenIn, Words, desk};
use crate::engine::{Op, Result, requests};
use crate::store;
use crate::store::requests::Cursor;
use crate::text::markdown::literal;

/// The agent or session that the words begin with, and the rest of them. A name may have spaces, so the longest match wins.
async fn addressed<'a>(op: &mut Op, command: MemberCommand<'a>) -> Result<(Arc<Team>, AgentName, &'a str)> {
    let words = command.words.trim_start_matches('@');
    let ends = words.match_indices(char::is_whitespace).map(|(at, _)| at).take(4).chain([words.len()]);
    let mut names: Vec<(AgentName, &str)> = ends
        .filter_map(|end| Some((words[..end].trim_end_matches([':', ',']).parse().ok()?, words[end..].trim())))
        .collect();
    names.reverse();
    let (mut known, mut found) = (Vec::new(), Vec::new());
    for team in command.teams {
        let mut agents: Vec<_> =
            roster::everyone(&mut op.tx, team).await?.into_iter().map(|agent| agent.name).collect();
        agents.extend(desk::listed(&mut op.tx, team, op.now).await?.into_iter().map(|session| session.name));
        let means = |(name, rest): &(AgentName, &'a str)| {
            let agent = agents.iter().find(|agent| *agent == team.declared(name).unwrap_or(name))?;
            Some((team.clone(), agent.clone(), *rest))
        };
        found.extend(names.iter().find_map(means));
        known.extend(agents);
    }
    let first_word = words.split_whitespace().next().unwrap_or_default();
    let detail = match (found.pop(), found.is_empty()) {
        (Some(only), true) => return Ok(only),
        (Some((team, agent, _)), false) => {
            format!("Several teams have `{agent}`. Put the team first, like `{} {agent}`.", team.name)
        }
        (None, _) => format!("Start with an agent's name. {}", suggestion(first_word, known)),
    };
    Err(Refusal::invalid("agent", detail).into())
}

pub(super) async fn ask(op: &mut Op, command: MemberCommand<'_>) -> Result<Note> {
    let (team, agent, text) = addressed(op, command).await?;
    if text.is_empty() {
        let detail = format!("Add what to ask, like `/ask {agent} why did the build fail?`.");
        return Err(Refusal::invalid("text", detail).into());
    }
    let words = Words {
        person: command.person.clone(),
        via: Via::Chat(command.chat.platform),
        spoken_in: SpokenIn::chat(&team, command.chat, command.around, command.direct),
        text: text.into(),
        files: Vec::new(),
        context: None,
    };
    conversations::start(op, &team, &agent, words).await?;
    Ok(Note::new("💬", &agent, "is asked. Its thread shows how that goes."))
}

pub(super) async fn tell(op: &mut Op, command: MemberCommand<'_>) -> Result<Note> {
    let (team, agent, text) = addressed(op, command).await?;
    if text.is_empty() {
        let detail = format!("Add what to say, like `/tell {agent} use the staging database`.");
        return Err(Refusal::invalid("text", detail).into());
    }
    refusal::bounded("text", text)?;
    let agent = desk::meant_by(op, &team, &agent).await?.pop().map_or(agent, |session| session.agent);
    op.mail(&team.name, &agent, Mail::by(&command.actor(), MailKind::Message, text, op.now)).await?;
    op.record(command.event(op, EventKind::Message, &team).saying(format!("{} → {agent}: {text}", command.person)))
        .await?;
    let hint = format!("That wakes nobody. For an answer, use /ask {}.", literal(agent.as_str()));
    Ok(Note::new("✉️", &agent, "has your message in its inbox.").saying(hint))
}

/// Ends the handoffs and calls that an agent holds, which ends whatever was launched for them, and its sessions' turns.
pub(super) async fn stop(op: &mut Op, command: MemberCommand<'_>) -> Result<Note> {
    let (teams, only) = match command.words.eq_ignore_ascii_case("all") {
        true => (command.teams.to_vec(), None),
        false => addressed(op, command).await.map(|(team, agent, _)| (vec![team], Some(agent)))?,
    };
    let (actor, mut stopped, mut out_of_reach) = (command.actor(), 0, Vec::new());
    let whom = only.as_ref().map_or("all", AgentName::as_str);
    let is_meant = |name: &AgentName| only.as_ref().is_none_or(|only| only == name);
    for team in teams {
        op.record(command.event(op, EventKind::Stopped, &team).saying(whom)).await?;
        let mut records = store::launches::running(&mut op.tx).await?;
        records.retain(|record| record.team == team.name && is_meant(&record.agent));
        let mut queues = store::launches::queues(&mut op.tx).await?;
        queues.retain(|(of, agent)| *of == team.name && is_meant(agent));
        for (_, agent) in &queues {
            let mut position = 0;
            while let Some((place, record)) = store::launches::next(&mut op.tx, &team.name, agent, position).await? {
                position = place;
                records.push(record);
            }
        }
        for record in records {
            op.tx.wake(store::Topic::Stop(record.request.clone()));
            let request = store::requests::summary(&mut op.tx, &record.request).await?;
            stopped += usize::from(request.is_some_and(|it| it.approval().is_some()));
            store::launches::put(&mut op.tx, &LaunchRecord { stopped: true, ..record }).await?;
        }
        let mut sessions = store::desk_sessions::latest(&mut op.tx, &team.name).await?;
        sessions.retain(|session| is_meant(&session.agent) || is_meant(&session.name));
        let in_session =
            |request: &Summary| sessions.iter().any(|session| session.conversation.as_ref() == Some(request.root()));
        let mut work = Cursor::over(Selection::of(&team.name).of_kinds(&[KindName::Handoff, KindName::Call]));
        let mut held = Vec::new();
        while let Some(request) = work.next(&mut op.tx).await? {
            if request.to.agent().is_some_and(is_meant) || in_session(&request) {
                held.push((request.id.clone(), request.state, request.root().clone()));
            }
        }
        for (id, ..) in &held {
            // Ending one turn changes the next.
            if let Some(mut request) = store::requests::get(&mut op.tx, id).await?.filter(|it| it.state.is_waiting()) {
                requests::act(op, &team, &mut request, &actor, Act::Stop).await?;
                stopped += 1;
            }
        }
        for session in sessions {
            let had_turn = held
                .iter()
                .any(|(_, state, root)| *state == State::Accepted && session.conversation.as_ref() == Some(root));
            if !had_turn && matches!(session.state(op.now), SessionState::Working | SessionState::Blocked) {
                let name = session.name.clone();
                if desk::stop(op, session).await? { stopped += 1 } else { out_of_reach.push(name) }
            }
        }
    }
    let note = match stopped {
        0 if !out_of_reach.is_empty() => Note::new("🛑", "Nothing was stopped.", ""),
        0 => Note::new("🛑", "Nothing to stop.", "No handoff or call is under way."),
        count => Note::new("🛑", format!("Stopped {}.", counted(count, "job")), "/pause keeps new work from starting."),
    };
    let unreached = |name| format!("Nobody is listening in {name}, so only its terminal can stop it.");
    Ok(note.saying(out_of_reach.iter().map(unreached).collect::<Vec<_>>().join("\n")))
}
