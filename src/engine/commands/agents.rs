//! The commands that are aimed at an agent: `/ask`, `/new`, `/diff`, `/tell` and `/stop`.

use std::sync::Arc;

use super::command::MemberCommand;
use crate::config::Team;
use crate::domain::requests::selection::{Selection, Target};
use crate::domain::requests::summary::Summary;
use crate::domain::{
    Act, AgentName, DeskSession, EventKind, KindName, LaunchRecord, Mail, MailKind, Note, Place, Refusal, State,
    counted, refusal, suggestion,
};
use crate::engine::access::roster;
use crate::engine::conversations::{self, desk, desk_stops, evidence, folders};
use crate::engine::{Op, Result, requests};
use crate::store;
use crate::store::requests::Cursor;
use crate::text::markdown::literal;

/// Each name that the words may begin with, and the rest of them. A name may have spaces, so the longest comes first.
pub(super) fn beginnings(words: &str) -> Vec<(&str, &str)> {
    let ends: Vec<_> =
        words.match_indices(char::is_whitespace).map(|(at, _)| at).chain([words.len()]).take(5).collect();
    ends.into_iter().rev().map(|end| (words[..end].trim_end_matches([':', ',']), words[end..].trim())).collect()
}

/// The agent or session that the words begin with, and the rest of them.
pub(super) async fn addressed<'a>(op: &mut Op, command: MemberCommand<'a>) -> Result<(Arc<Team>, AgentName, &'a str)> {
    let words = command.words.trim_start_matches('@');
    let names: Vec<(AgentName, &str)> =
        beginnings(words).into_iter().filter_map(|(name, rest)| Some((name.parse().ok()?, rest))).collect();
    let (mut known, mut found) = (Vec::new(), Vec::new());
    for team in command.teams {
        let mut agents: Vec<_> =
            roster::everyone(&mut op.tx, team).await?.into_iter().map(|agent| agent.name).collect();
        for (name, _) in &names {
            agents.extend(store::desk_sessions::named(&mut op.tx, &team.name, name).await?.map(|session| session.name));
        }
        let means = |(name, rest): &(AgentName, &'a str)| {
            let agent = agents.iter().find(|agent| *agent == team.declared(name).unwrap_or(name))?;
            Some((team.clone(), agent.clone(), *rest))
        };
        found.extend(names.iter().find_map(means));
        known.extend(agents);
    }
    for team in command.teams.iter().filter(|_| found.is_empty()) {
        known.extend(desk::listed(&mut op.tx, team, op.now).await?.into_iter().map(|session| session.name));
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
    conversations::start(op, &team, &agent, command.saying(&team, text)).await?;
    Ok(super::receipt())
}

/// `/new FOLDER TEXT`. Where the folder or the agent is in doubt, the answer has buttons.
pub(super) async fn begin_in_folder(op: &mut Op, command: MemberCommand<'_>) -> Result<Note> {
    let teams: Vec<_> = command.teams.iter().filter(|team| team.approvers.contains(command.person)).cloned().collect();
    conversations::require_approver(teams.first().unwrap_or(&command.teams[0]), command.person)?;
    let mut readings =
        beginnings(command.words).into_iter().map(|(name, text)| (name, folders::starts(&teams, Some(name)), text));
    let first = readings.next_back().unwrap_or_default();
    let (name, named, text) = readings.find(|(_, named, _)| !named.is_empty()).unwrap_or(first);
    let all = folders::starts(&teams, None);
    let hint = || suggestion(name, all.iter().filter_map(|start| start.folder.file_name()?.to_str()));
    let refused = |detail: String| Err(Refusal::invalid("folder", detail).into());
    let words =
        |start: &folders::Start| teams.iter().find(|it| it.name == start.team).map(|it| command.saying(it, text));
    let (question, choices) = match named.as_slice() {
        _ if all.is_empty() => return refused("No agent has a folder. Give one `folders = [\"~/code/*\"]`.".into()),
        _ if text.is_empty() => return refused(format!("Name a folder, and then what to do there. {}", hint())),
        [] if name.contains('/') || name.starts_with(['.', '~']) => {
            return refused(format!("No agent may be started there. {}", hint()));
        }
        [] => ("Which folder?", folders::nearest(all, name)),
        [only] if let Some(words) = words(only) => {
            only.clone().begin(op, words).await?;
            return Ok(super::receipt());
        }
        _ => ("Which one?", named),
    };
    let offer = folders::offer(op, choices.into_iter().filter_map(|start| words(&start).map(|it| (start, it)))).await?;
    Ok(Note { offer: Some(offer), ..Note::new("📁", question, "") })
}

pub(super) async fn diff(op: &mut Op, command: MemberCommand<'_>, place: Place) -> Result<Note> {
    let (team, name) = match command.words {
        "" => (op.config.team(&command.only_team()?.name)?, None),
        _ => addressed(op, command).await.map(|(team, name, _)| (team, Some(name)))?,
    };
    let id = evidence::meant(op, &team, (command.chat, place), name.as_ref()).await?.ok_or_else(evidence::no_diff)?;
    let elsewhere = evidence::send(op, &id, command.person, (command.chat, place)).await?;
    Ok(elsewhere.map_or_else(super::receipt, |words| Note::new("📝", "Sent.", words)))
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

/// The sessions, handoffs and calls of one agent or session, or of all.
async fn work_of(op: &mut Op, team: &Team, only: Option<&AgentName>) -> Result<(Vec<DeskSession>, Vec<Summary>)> {
    let work = Selection::of(&team.name).of_kinds(&[KindName::Handoff, KindName::Call]);
    let (sessions, to) = match only {
        None => (store::desk_sessions::latest(&mut op.tx, &team.name).await?, Target::AnyAgent),
        Some(name) => {
            let mut sessions = store::desk_sessions::of_agent(&mut op.tx, &team.name, name).await?;
            let named = store::desk_sessions::named(&mut op.tx, &team.name, name).await?;
            sessions.extend(named.filter(|it| it.agent != *name));
            (sessions, Target::Agent(name.clone()))
        }
    };
    let mut selections = vec![Selection { to: Some(to), ..work.clone() }];
    let threads = sessions.iter().filter(|_| only.is_some()).filter_map(|session| session.conversation.clone());
    selections.extend(threads.map(|root| Selection { thread: Some(root), ..work.clone() }));
    let mut held = Vec::new();
    for mut cursor in selections.into_iter().map(Cursor::over) {
        while let Some(request) = cursor.next(&mut op.tx).await? {
            held.push(request);
        }
    }
    Ok((sessions, held))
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
        let (sessions, held) = work_of(op, &team, only.as_ref()).await?;
        for Summary { id, .. } in &held {
            // Ending one turn changes the next.
            if let Some(mut request) = store::requests::get(&mut op.tx, id).await?.filter(|it| it.state.is_waiting()) {
                requests::act(op, &team, &mut request, &actor, Act::Stop).await?;
                stopped += 1;
            }
        }
        for session in sessions {
            let had_turn = held
                .iter()
                .any(|turn| turn.state == State::Accepted && session.conversation.as_ref() == Some(turn.root()));
            if !had_turn && session.is_busy(op.now) {
                if session.has_listener {
                    stopped += 1
                } else {
                    out_of_reach.push(session.name.clone())
                }
                desk_stops::stop(op, session).await?;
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
