//! The commands that change how a team works or rings: `/pause`, `/resume`, `/quiet` and `/checkin`.

use std::sync::Arc;

use chrono_tz::Tz;

use super::command::MemberCommand;
use crate::config::{Checkin, Team};
use crate::domain::{
    CommandName, Destination, EventKind, Mail, MailKind, Note, Pause, PersonName, Priority, Refusal, Timer, Trigger,
    match_key, stamp, suggestion,
};
use crate::engine::access::{roster, sessions};
use crate::engine::delivery::posting::Draft;
use crate::engine::delivery::{posting, quiet};
use crate::engine::{Op, Result, Time, checkins};
use crate::store::{self, facts};

/// `/pause` and `/resume`.
pub(super) async fn set_pause(op: &mut Op, team: &Team, command: MemberCommand<'_>) -> Result<Note> {
    let reason = Some(command.words.to_owned()).filter(|words| !words.is_empty());
    let pause = (command.name == CommandName::Pause).then(|| Pause { by: command.person.clone(), reason });
    let fact = facts::team_mode(&team.name);
    let mut mode = fact.get(&mut op.tx).await?.unwrap_or_default();
    let (kind, icon, state_now, news) = match &pause {
        Some(pause) => {
            let news = format!("{pause}. Finish your current step, and start nothing new.");
            (EventKind::Paused, "⏸", "is paused until /resume.", news)
        }
        None => (EventKind::Resumed, "▶️", "is at work.", format!("{} resumed the team. Carry on.", command.person)),
    };
    if mode.paused.is_some() != pause.is_some() {
        mode.paused = pause;
        fact.set(&mut op.tx, &mode).await?;
        op.tx.wake(store::Topic::Launches);
        crate::engine::conversations::queue::advance_all(op, team).await?;
        op.record(command.event(op, kind, team).saying(command.words)).await?;
        for agent in roster::everyone(&mut op.tx, team).await? {
            op.mail(&team.name, &agent.name, Mail::new(MailKind::Notice, command.person, &news, op.now)).await?;
        }
        let note = Note::new(icon, command.person, format!("{kind} {}", team.name)).saying(command.words);
        posting::announce(op, team, note, Priority::Low).await?;
    }
    Ok(Note::new(icon, command.name_of(team), state_now))
}

fn quiet_note(who: impl ToString, end: Option<Time>, zone: Tz) -> Note {
    match end {
        Some(end) => Note::new("🔕", who, format!("is quiet until {}. Only urgent things ring.", stamp(end, zone))),
        None => Note::new("🔔", who, "rings as usual."),
    }
}

/// A direct chat is the person's own, unless it is the chat of teams that have nobody else.
pub(super) fn is_own_chat(command: MemberCommand<'_>) -> bool {
    let is_the_teams =
        |team: &Arc<Team>| team.members.len() == 1 && team.chat_around(command.chat, command.around).is_some();
    command.direct && !command.teams.iter().all(is_the_teams)
}

/// Marks the new end of the person's quiet time, or that it has ended early.
async fn move_morning(op: &mut Op, team: &Team, person: &PersonName, was_quiet: bool) -> Result<Option<Time>> {
    let end = quiet::until_for(&mut op.tx, &op.config, team, person, op.now).await?;
    if end.is_some() || was_quiet {
        store::timers::set(&mut op.tx, &Timer::Wakes(team.name.clone(), person.clone()), end.unwrap_or(op.now)).await?;
    }
    Ok(end)
}

pub(super) async fn set_own_quiet(op: &mut Op, command: MemberCommand<'_>) -> Result<Note> {
    let (person, stored) = (command.person, facts::attention(command.person));
    let mut attention = stored.get(&mut op.tx).await?.unwrap_or_default();
    let was_quiet = attention.quiet_until > Some(op.now);
    attention.quiet_until = command.end_of_spell("2h", op.now)?;
    stored.set(&mut op.tx, &attention).await?;
    let mut ends = Vec::new();
    for team in sessions::teams_of(&op.config, person) {
        let event = command.event(op, EventKind::Quieted, &team);
        op.record(event.saying(format!("{}, for {person} alone", command.words))).await?;
        ends.push(move_morning(op, &team, person, was_quiet).await?);
    }
    let note = quiet_note("Your phone", ends.into_iter().min().flatten(), op.config.zone_of(&command.teams[0], person));
    Ok(if attention.quiet_until.is_some() { note.saying("Everyone else is rung as usual.") } else { note })
}

pub(super) async fn set_quiet(op: &mut Op, team: &Team, command: MemberCommand<'_>) -> Result<Note> {
    let fact = facts::team_mode(&team.name);
    let mut mode = fact.get(&mut op.tx).await?.unwrap_or_default();
    let was_quiet = mode.quiet_until > Some(op.now);
    mode.quiet_until = command.end_of_spell("2h", op.now)?;
    fact.set(&mut op.tx, &mode).await?;
    op.record(command.event(op, EventKind::Quieted, team).saying(command.words)).await?;
    let end = quiet::hold(op, team).await?;
    if was_quiet && end.is_none() {
        store::timers::set(&mut op.tx, &Timer::QuietEnds(team.name.clone()), op.now).await?;
    }
    for person in &team.members {
        if quiet::has_own(op, person).await? {
            move_morning(op, team, person, was_quiet).await?;
        }
    }
    let news = quiet_note(&team.name, end, team.zone).in_zone(end.map(|_| team.zone));
    let news = Note { what: format!("{} {} asked for that.", news.what, command.person), ..news };
    let here = team.chat_around(command.chat, command.around);
    for other in team.chats.iter().filter(|other| Some(other.chat) != here && (was_quiet || mode.quiet_until.is_some()))
    {
        Draft::note(news.clone(), Priority::Low).queue(op, Some(team), other.chat, Destination::Top).await?;
    }
    Ok(quiet_note(command.name_of(team), end, op.config.zone_of(team, command.person)))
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
    Ok(super::receipt())
}
