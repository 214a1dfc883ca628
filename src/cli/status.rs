//! `crewline status` shows how the bridge is doing.

use super::output::{Format, age, columns, one_line, section, when};
use super::{Context, Exit, Result};
use crate::domain::{Time, counted};
use crate::wire::{CallbackStatus, FailingChat, PagerStatus, PlatformStatus, Status, TeamStatus, Undelivered};

/// Show how the bridge is doing: its connections, what waits, and what could not be delivered
///
/// It shows every team that the token covers. Exits 1 if the bridge is not ready, has dropped messages, has a failing pager or has something that reached nobody, and 4 if it can't be reached.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  crewline status")]
pub struct Args {
    #[command(flatten)]
    format: Format,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let status = context.client()?.status().await?;
    args.format.print(&status, describe)?;
    let can_page = status.pagers.iter().all(|pager| pager.problem.is_none());
    let has_lost_any = !status.unreached.is_empty() || status.failing_chats.iter().any(|chat| chat.dropped > 0);
    Ok(if status.ready && can_page && !has_lost_any { Exit::Success } else { Exit::Negative })
}

fn describe(status: &Status) -> String {
    let mut parts =
        vec![format!("crewline {} is {}.", status.version, if status.ready { "ready" } else { "not ready" })];
    parts.extend(status.database_problem.iter().map(|problem| section("Nothing can be stored.", problem)));
    parts.extend(status.config_error.iter().map(|error| section("The last good config is in use.", error)));
    parts.extend(status.panics.iter().map(|panic| section("Background work was begun again.", panic)));
    if !status.unreached.is_empty() {
        let rows = status.unreached.iter().map(|it| [when(it.since), it.team.to_string(), one_line(&it.about)]);
        let advice = "Mend a chat and run `crewline retry`, or pass it on yourself and run `crewline retry --drop`.";
        parts.push(section(format!("This has reached nobody. {advice}"), &columns(rows)));
    }
    parts.extend(status.platforms.iter().map(|found| platform(found, status.now)));
    if !status.pagers.is_empty() {
        let state = |it: &PagerStatus| it.problem.as_deref().map_or(format!("{} queued", it.pending), one_line);
        let rows = status.pagers.iter().map(|it| [it.person.to_string(), it.service.to_string(), state(it)]);
        parts.push(section("Pagers", &columns(rows)));
    }
    parts.extend(status.heartbeat_problem.iter().map(|problem| section("The heartbeat is not getting out.", problem)));
    parts.extend(status.teams.iter().map(team));
    parts.extend(status.failing_chats.iter().map(failing));
    if !status.undelivered.is_empty() {
        let rows = columns(status.undelivered.iter().map(undelivered));
        parts.push(section("Not delivered. Mend the cause, then run `crewline retry`.", &rows));
    }
    parts.join("\n\n")
}

fn platform(platform: &PlatformStatus, now: Time) -> String {
    let ago = |time| age(time, now);
    let mut lines = Vec::new();
    lines.extend([&platform.problem, &platform.limitation].into_iter().flatten().map(|text| one_line(text)));
    lines.extend(platform.last_heard.map(|time| format!("Last heard {} ago", ago(time))));
    let oldest = platform.oldest_pending.map(|time| format!(" (the oldest for {})", ago(time))).unwrap_or_default();
    lines.push(format!("{} queued{oldest}, {} failed", platform.pending, platform.failed));
    lines.extend(platform.send_error.as_deref().map(|error| format!("The last send failed: {}", one_line(error))));
    let state = if platform.connected { "connected" } else { "not connected" };
    section(format!("{} is {state}", platform.platform.title()), &lines.join("\n"))
}

fn team(team: &TeamStatus) -> String {
    let mut lines =
        vec![format!("{} waiting for people, {} for agents", team.waiting_for_people, team.waiting_for_agents)];
    lines.extend(team.quiet_until.map(|end| format!("Quiet until {}", when(end))));
    lines.extend(team.paused.as_deref().map(|pause| format!("Paused: {}", one_line(pause))));
    lines.extend(team.held.iter().map(|line| one_line(line)));
    if let Some(CallbackStatus { pending, failed, since, origin, error }) = &team.callbacks {
        let advice = if *failed > 0 { ". Mend the cause, then run `crewline retry`" } else { "" };
        lines.push(format!("Callbacks: {pending} being tried, {failed} failed{advice}"));
        lines.extend(
            error.iter().map(|error| format!("The one to {origin} from {}: {}", when(*since), one_line(error))),
        );
    }
    section(format!("Team {}", team.name), &lines.join("\n"))
}

fn failing(chat: &FailingChat) -> String {
    let mut lines = vec![format!("{} kept for a retry", counted(chat.failed, "message"))];
    if chat.dropped > 0 {
        lines.push(format!("{} dropped, since it was too far behind", counted(chat.dropped, "routine message")));
    }
    if !chat.is_listed {
        lines.push("It has left the config. Add a chat and retry, or run `crewline retry --drop`".into());
    }
    section(format!("{} chat {} of team {}", chat.platform.title(), chat.chat, chat.team), &lines.join("\n"))
}

fn undelivered(item: &Undelivered) -> [String; 4] {
    [
        when(item.since),
        format!("{} {}", item.platform.title(), item.chat),
        item.request.as_ref().map_or("-".into(), ToString::to_string),
        item.error.clone(),
    ]
}
