//! The commands that only report: `/pending`, `/status`, `/agents`, `/sessions` and `/grants`.

use super::command::MemberCommand;
use crate::config::Team;
use crate::domain::delivery::errand::Errand;
use crate::domain::requests::selection::Selection;
use crate::domain::requests::summary::Summary;
use crate::domain::{
    KindName, Note, Presence, SessionState, Subject, TaskSelection, TaskState, TaskSummary, between, counted, headline,
    listed, spoken, stamp,
};
use crate::engine::access::{grants, roster};
use crate::engine::attention::waiting_list;
use crate::engine::checkins::mutes;
use crate::engine::conversations::desk;
use crate::engine::delivery::{connections, quiet, unreached, views};
use crate::engine::launches::holds;
use crate::engine::{Engine, Op, Result};
use crate::store::{self, facts};
use crate::text::markdown::literal;
use crate::wire::SessionView;

pub(super) async fn pending(op: &mut Op, team: &Team, command: MemberCommand<'_>) -> Result<Note> {
    let mut groups = store::requests::groups(&mut op.tx, &team.name).await?;
    groups.retain(|group| command.may_show(team, group.oldest.kind.subject()));
    let shown = store::requests::oldest_in(&mut op.tx, &groups, waiting_list::LISTED).await?;
    Ok(match crate::domain::requests::summary::total(&groups) {
        0 => Note::new("✅", command.name_of(team), "has nothing waiting for you."),
        count => Note::new("⏳", command.name_of(team), format!("has {} waiting.", counted(count, "request")))
            .saying(waiting_list::listing(&shown, count, op.now)),
    })
}

pub(super) async fn status(op: &mut Op, engine: &Engine, team: &Team, command: MemberCommand<'_>) -> Result<Note> {
    let (for_people, for_agents) = crate::engine::requests::views::waiting_counts(&mut op.tx, &team.name).await?;
    let mut lines = vec![format!("Waiting for people: {for_people}"), format!("Waiting for agents: {for_agents}")];
    let paused = facts::pause(&mut op.tx, &team.name).await?;
    lines.extend(paused.map(|pause| literal(&pause.to_string())));
    let zone = op.config.zone_of(team, command.person);
    lines.extend(quiet::until(&mut op.tx, team, op.now).await?.map(|end| format!("Quiet until {}", stamp(end, zone))));

    let muted = mutes::current(&mut op.tx, team, op.now).await?;
    lines.extend(
        (!muted.is_empty()).then(|| literal(&format!("Muted: {}", listed(muted.iter().map(|(which, _)| which))))),
    );
    let usual = lines.len();
    lines.extend(holds::standing(&mut op.tx, &op.config, team, op.now).await?.iter().map(|line| literal(line)));
    lines.extend(connections::outages(engine, &mut op.tx, &[team]).await?);
    let unreached = unreached::of_team(&mut op.tx, &team.name).await?;
    lines.extend(unreached.iter().take(1).map(|_| format!("{} reached nobody", counted(unreached.len(), "item"))));
    let failed: usize =
        views::failing_chats(&mut op.tx, team).await?.iter().map(|chat| chat.failed + chat.dropped).sum();
    lines.extend((failed > 0).then(|| format!("{} could not be delivered", counted(failed, "message"))));
    let callbacks = store::callbacks::count(&mut op.tx, &team.name, "failed").await? as usize;
    lines.extend((callbacks > 0).then(|| format!("{} could not be delivered", counted(callbacks, "callback"))));
    let (icon, what) = if lines.len() == usual {
        ("🟢", "is running well.")
    } else {
        ("🟠", "has a problem. See crewline status.")
    };
    Ok(Note::new(icon, command.name_of(team), what).saying(lines.join("\n")))
}

pub(super) async fn agent_list(op: &mut Op, team: &Team, command: MemberCommand<'_>) -> Result<Note> {
    let line = |agent: Presence, job: Option<Summary>, claimed: Vec<TaskSummary>| {
        let jobs = job.iter().map(|request| (&request.title, request.kind.subject()));
        let doing = match jobs.chain(claimed.iter().map(|task| (&task.title, Subject::Handoff))).next() {
            Some((title, subject)) if command.may_show(team, subject) => format!("on {}", headline(title)),
            Some(_) => "busy".into(),
            None if agent.shut_down => "shut down".into(),
            None if agent.is_listening(op.now) => "waiting for work".into(),
            None => "idle".into(),
        };
        let seen =
            agent.last_seen.map_or("not seen yet".into(), |seen| format!("seen {} ago", spoken(between(seen, op.now))));
        format!("**{}** · {} · {seen}", literal(agent.name.as_str()), literal(&doing))
    };
    let mut lines = Vec::new();
    for agent in roster::everyone(&mut op.tx, team).await? {
        let work = Selection::for_agent(&team.name, &agent.name).of_kinds(&[KindName::Handoff, KindName::Call]);
        let claimed = TaskSelection::of(&team.name).owned_by(Some(agent.name.clone())).in_state(TaskState::InProgress);
        let claimed = store::tasks::summaries(&mut op.tx, &claimed, 1).await?;
        lines.push(line(agent, store::requests::first(&mut op.tx, &work).await?, claimed));
    }
    Ok(Note::new("🤖", command.name_of(team), format!("has {}.", counted(lines.len(), "agent")))
        .saying(lines.join("\n")))
}

pub(super) async fn session_list(op: &mut Op, team: &Team, command: MemberCommand<'_>) -> Result<Note> {
    const LISTED: usize = 20;
    let (sessions, has_more) = desk::first_listed(&mut op.tx, team, op.now, LISTED).await?;
    let line = |session: &SessionView| {
        let mut parts = vec![session.state.to_string()];
        if command.may_show(team, Subject::Notice) {
            parts.extend([session.folder.clone(), session.doing()]);
        }
        parts.extend((session.state != SessionState::Offline && !session.listening).then(|| "can't be steered".into()));
        parts.retain(|part| !part.is_empty());
        format!("**{}** · {}", literal(session.name.as_str()), literal(&parts.join(" · ")))
    };
    let mut lines: Vec<_> = sessions.iter().map(line).collect();
    lines.extend(has_more.then(|| "… and more, in the web inbox".into()));
    let what = match sessions.len() {
        _ if has_more => format!("has over {LISTED} sessions."),
        0 => "has no sessions. They are listed after crewline hook install.".into(),
        count => format!("has {}.", counted(count, "session")),
    };
    Ok(Note::new("🖥", command.name_of(team), what).saying(lines.join("\n")))
}

pub(super) async fn grant_list(op: &mut Op, team: &Team, command: MemberCommand<'_>) -> Result<Note> {
    /// No message has room for more buttons.
    const LISTED: usize = 20;
    if !command.may_show(team, Subject::Permission) {
        return Ok(Note::new("🔓", "Not here.", "This chat is not shown permissions. Send /grants to me directly."));
    }
    let (all, next) = grants::page(&mut op.tx, &team.name, op.now, None, LISTED).await?;
    let (zone, mut lines, mut buttons) = (op.config.zone_of(team, command.person), Vec::new(), Vec::new());
    for (grant, number) in all.iter().zip(1..) {
        let number = if all.len() > 1 { format!(" {number}") } else { String::new() };
        let about = format!("{} · until {}", grant.spoken(), stamp(grant.expires_at, zone));
        let heading = format!("{number} {}", literal(grant.agent.as_str()));
        lines.push(format!("**{}**: {}\n{}", heading.trim(), literal(&headline(&grant.title)), literal(&about)));
        buttons.push((format!("Revoke{number}"), Errand::Revoke(grant.id.clone())));
    }
    lines.extend(next.map(|_| "… and older ones, in the web inbox".into()));
    let what = if all.is_empty() { "has no grants." } else { "allows without asking:" };
    Ok(Note { buttons, ..Note::new("🔓", command.name_of(team), what).saying(lines.join("\n")) })
}
