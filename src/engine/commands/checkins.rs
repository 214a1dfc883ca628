//! The commands that tune check-ins: `/usage`, `/remember`, `/forget` and `/mute`.

use super::agents::{addressed, beginnings};
use super::command::MemberCommand;
use crate::config::Team;
use crate::domain::delivery::errand::Errand;
use crate::domain::{AgentName, CommandName, Instruction, Muted, Note, Refusal, Subject, match_key, stamp, suggestion};
use crate::engine::checkins::{instructions, mutes};
use crate::engine::{Op, Result, usage};
use crate::text::markdown::literal;

const ROWS_LISTED: usize = 12;
/// No message has room for more buttons.
const INSTRUCTIONS_LISTED: usize = 20;

pub(super) async fn usage(op: &mut Op, team: &Team, command: MemberCommand<'_>) -> Result<Note> {
    let usage = usage::view(&mut op.tx, &op.config, team, op.now).await?;
    let mut lines = vec![format!("**This month:** {}", usage.month.total)];
    lines.extend(usage.budget.map(|budget| format!("**Budget for today:** {budget}")));
    for (heading, rows) in ["Agents", "Check-ins"].into_iter().zip(usage.rows()).filter(|(_, rows)| !rows.is_empty()) {
        lines.push(format!("\n**{heading}**, today · this month"));
        for (name, today, month) in rows.iter().take(ROWS_LISTED) {
            let saved = if month.saved > 0 { format!(", {} saved", month.saved) } else { String::new() };
            let [today, month] = [today, month].map(|it| format!("{}×, {}", it.launches, it.cost()));
            lines.push(format!("{}: {today} · {month}{saved}", literal(name)));
        }
        lines.extend(
            (rows.len() > ROWS_LISTED).then(|| format!("… and {} more, in the web inbox", rows.len() - ROWS_LISTED)),
        );
    }
    Ok(Note::new("💰", command.name_of(team), format!("today: {}", usage.today.total)).saying(lines.join("\n")))
}

/// Each with a button that forgets it.
async fn list(op: &mut Op, team: &Team, command: MemberCommand<'_>, only: Option<&AgentName>) -> Result<Note> {
    if !command.may_show(team, Subject::Digest) {
        return Ok(Note::new("📎", "Not here.", "This chat is not shown digests. Send that to me directly."));
    }
    let mut all = instructions::all(&mut op.tx, team).await?;
    all.retain(|instruction| only.is_none_or(|only| instruction.agent == *only));
    let (mut lines, mut buttons) = (Vec::new(), Vec::new());
    for (index, Instruction { id, agent, text, .. }) in all.iter().enumerate().take(INSTRUCTIONS_LISTED) {
        // Each agent's are counted apart, as `/forget AGENT NUMBER` does.
        let number = all[..=index].iter().filter(|other| other.agent == *agent).count();
        lines.push(format!("**{} {number}**: {}", literal(agent.as_str()), literal(text)));
        let label = if only.is_some() { format!("Forget {number}") } else { format!("Forget {agent} {number}") };
        buttons.push((label, Errand::Forget(id.clone())));
    }
    lines.extend((all.len() > lines.len()).then(|| "… and more, in the web inbox".into()));
    let what = if all.is_empty() { "has no standing instructions." } else { "has these standing instructions:" };
    let note = Note::new("📎", only.map_or(command.name_of(team), AgentName::as_str), what);
    Ok(Note { buttons, ..note.saying(lines.join("\n")) })
}

/// Without words, it lists them.
pub(super) async fn remember(op: &mut Op, command: MemberCommand<'_>) -> Result<Note> {
    if command.words.is_empty() {
        return list(op, command.only_team()?, command, None).await;
    }
    match addressed(op, command).await? {
        (team, agent, "") => list(op, &team, command, Some(&agent)).await,
        (team, agent, text) => {
            let done = instructions::remember(op, &team, command.by(), &agent, text).await?;
            Ok(Note::new("📎", "Kept.", format!("{done} /forget {agent} ends that.")))
        }
    }
}

/// `/forget AGENT` ends its only instruction, or lists several. A number or `all` after it says which.
pub(super) async fn forget(op: &mut Op, command: MemberCommand<'_>) -> Result<Note> {
    if command.words.is_empty() {
        return list(op, command.only_team()?, command, None).await;
    }
    let (team, agent, which) = addressed(op, command).await?;
    let mut own = instructions::all(&mut op.tx, &team).await?;
    own.retain(|instruction| instruction.agent == agent);
    let meant = match which.parse::<usize>() {
        Ok(number) => Vec::from_iter(number.checked_sub(1).and_then(|index| own.get(index))),
        Err(_) if which.eq_ignore_ascii_case("all") || which.is_empty() && own.len() == 1 => own.iter().collect(),
        Err(_) => own.iter().filter(|instruction| instruction.text == which).collect(),
    };
    let mut done = None;
    for instruction in meant {
        done = Some(instructions::forget(op, command.by(), &instruction.id).await?);
    }
    match done {
        Some(done) => Ok(Note::new("📎", "Forgotten.", done)),
        None => list(op, &team, command, Some(&agent)).await,
    }
}

/// The agent or check-in that the words begin with, and the rest of them.
async fn named<'a>(op: &mut Op, command: MemberCommand<'a>) -> Result<Vec<(&'a Team, Muted, &'a str)>> {
    let mut found = Vec::new();
    for team in command.teams {
        let known = mutes::candidates(&mut op.tx, &op.config, team).await?;
        found.extend(beginnings(command.words.trim_start_matches('@')).into_iter().find_map(|(name, rest)| {
            let declared = name.parse().ok().and_then(|name| team.declared(&name));
            let key = declared.map_or(match_key(name), AgentName::key);
            Some((&**team, known.iter().find(|known| match_key(&known.to_string()) == key)?.clone(), rest))
        }));
    }
    Ok(found)
}

/// `/mute NAME 3d` or `/mute NAME off`. Alone, it lists what is muted.
pub(super) async fn mute(op: &mut Op, command: MemberCommand<'_>) -> Result<Note> {
    let wrong = |detail: String| Err(Refusal::invalid("mute", detail).into());
    let (team, which, length) = match named(op, command).await?.as_slice() {
        [only] => only.clone(),
        [(team, which, _), ..] => {
            return wrong(format!(
                "Several teams have `{which}`. Put the team first, like `/mute {} {which} 3d`.",
                team.name
            ));
        }
        [] if command.words.is_empty() => {
            let team = command.only_team()?;
            let (muted, zone) =
                (mutes::current(&mut op.tx, team, op.now).await?, op.config.zone_of(team, command.person));
            let lines = muted.iter().map(|(which, end)| literal(&format!("{which} until {}", stamp(*end, zone))));
            let what = if muted.is_empty() { "has nothing muted." } else { "has muted:" };
            return Ok(Note::new("🔇", command.name_of(team), what).saying(Vec::from_iter(lines).join("\n")));
        }
        [] => {
            let known = mutes::candidates(&mut op.tx, &op.config, &command.teams[0]).await?;
            let hint =
                suggestion(command.words.split(' ').next().unwrap_or_default(), known.iter().map(Muted::to_string));
            return wrong(format!("Start with an agent or a check-in. {hint}"));
        }
    };
    let what = mutes::set(op, team, command.by(), &which, length).await?;
    Ok(Note::new("🔇", which, what))
}

/// `/pause car` would pause the whole team, for the reason "car".
pub(super) async fn refuse_if_about_one(op: &mut Op, command: MemberCommand<'_>) -> Result<()> {
    let is_length = |rest: &str| {
        rest.is_empty()
            || rest.starts_with(char::is_numeric)
            || ["for ", "until "].iter().any(|word| rest.starts_with(word))
    };
    let is_team = |which: &Muted| command.teams.iter().any(|team| team.name.key() == match_key(&which.to_string()));
    let found = named(op, command).await?.into_iter().find(|(_, which, rest)| is_length(rest) && !is_team(which));
    let Some((_, which, _)) = found else { return Ok(()) };
    let (name, length) = (command.name, if command.name == CommandName::Pause { "3d" } else { "off" });
    let detail = format!("/{name} is for the whole team. For {which} alone, send `/mute {which} {length}`.");
    Err(Refusal::invalid("agent", detail).into())
}
