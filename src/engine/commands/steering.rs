//! The commands that change something for a whole team: `/pause`, `/resume`, `/quiet` and `/checkin`.

use std::sync::Arc;

use super::command::MemberCommand;
use crate::config::{Checkin, Team};
use crate::domain::{
    EventKind, Mail, MailKind, Note, Pause, Priority, Refusal, Span, Timer, Trigger, later, match_key, stamp,
    suggestion,
};
use crate::engine::access::roster;
use crate::engine::attention::quiet;
use crate::engine::delivery::posting;
use crate::engine::{Op, Result, checkins};
use crate::store::{self, values};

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
        crate::engine::conversations::queue::advance_all(op, team).await?;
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
