//! The commands that say who can be called: `/oncall` and `/away`.

use std::sync::Arc;

use super::command::MemberCommand;
use crate::domain::{Availability, Note, PersonName, Refusal, Rota, listed, match_key, stamp, suggestion};
use crate::engine::attention::on_call;
use crate::engine::attention::spells::Spell;
use crate::engine::{Op, Result};
use crate::text::markdown::literal;

pub(super) async fn away(op: &mut Op, command: MemberCommand<'_>) -> Result<Note> {
    let (now, zone) = (op.now, op.config.zone_of(&command.teams[0], command.person));
    let is_off = command.words.eq_ignore_ascii_case("off");
    let spell =
        (!is_off && !command.words.is_empty()).then(|| Spell::read("away", command.words, now, zone)).transpose()?;
    let mut lines = match command.words {
        "" => Vec::new(),
        _ => on_call::set_away(op, &command.actor(), command.person, spell).await?,
    };
    let availability = op.availability().await?;
    let planned = on_call::absences_of(&availability, command.person).into_iter().filter(|other| Some(*other) != spell);
    lines.extend(planned.map(|other| format!("Planned: away {}", other.spoken(now, zone))));
    let (icon, what, hint) =
        match (spell.filter(|spell| spell.from > now), availability.away_until(command.person, now)) {
            (Some(spell), _) => {
                ("🌴", format!("will be away {}.", spell.spoken(now, zone)), "`/away off` drops your plans.")
            }
            (None, Some(end)) => (
                "🌴",
                format!("are away until {}.", stamp(end, zone)),
                "You are not called, and may still answer. `/away off` brings you back.",
            ),
            (None, None) => {
                ("👋", "are here, and are called as usual.".into(), "`/away 3d` keeps calls from you for three days.")
            }
        };
    let lines = Vec::from_iter(lines.iter().map(|line| literal(line)).chain([hint.into()]));
    Ok(Note::new(icon, "You", what).saying(lines.join("\n")))
}

/// `/oncall`, `/oncall ben 2d` or `/oncall off`. Where there are several rotas, the name of one comes first.
pub(super) async fn oncall(op: &mut Op, command: MemberCommand<'_>) -> Result<Vec<Note>> {
    let config = op.config.clone();
    let is_theirs = |rota: &&Arc<Rota>| command.teams.iter().any(|team| team.rota(rota.name.as_str()).is_some());
    let all: Vec<_> = config.rotas.iter().filter(is_theirs).collect();
    let named = splits(command.words)
        .find_map(|(name, rest)| Some((vec![*all.iter().find(|rota| rota.name.key() == match_key(name))?], rest)));
    let (rotas, words) = named.unwrap_or((all, command.words));
    match rotas.as_slice() {
        [] => return Ok(vec![Note::new("📟", "There is no rota.", "A [rotas.NAME] section in the config makes one.")]),
        _ if words.is_empty() => {}
        [rota] if words.eq_ignore_ascii_case("off") => on_call::set_cover(op, &command.actor(), rota, None).await?,
        [rota] => {
            let (person, spell) = cover(op, command, rota, words)?;
            on_call::set_cover(op, &command.actor(), rota, Some((&person, spell))).await?;
        }
        [first, ..] => {
            let names = listed(rotas.iter().map(|rota| &rota.name));
            let detail = format!("There are the rotas {names}. Put one first, like `/oncall {} {words}`.", first.name);
            return Err(Refusal::invalid("rota", detail).into());
        }
    }
    let availability = op.availability().await?;
    Ok(rotas.iter().map(|rota| report(op, command, rota, &availability)).collect())
}

/// Each way to cut the words into a name, which may have spaces, and the rest. The longest name comes first.
fn splits(words: &str) -> impl Iterator<Item = (&str, &str)> {
    let ends = words.rmatch_indices(char::is_whitespace).map(|(at, _)| at);
    [words.len()]
        .into_iter()
        .chain(ends)
        .filter(|end| *end <= 256)
        .map(|end| (words[..end].trim_start_matches('@'), words[end..].trim()))
}

fn cover(op: &Op, command: MemberCommand<'_>, rota: &Rota, words: &str) -> Result<(PersonName, Spell), Refusal> {
    let (config, asker) = (&op.config, command.person);
    let wrong = |detail: String| Refusal::invalid("oncall", detail);
    let all = config.stand_ins_for(rota);
    let candidates = || all.iter();
    let meant = |name: &str| {
        candidates()
            .find(|person| person.key() == match_key(name) || (name.eq_ignore_ascii_case("me") && *person == asker))
    };
    let (person, length) = splits(words).find_map(|(name, rest)| Some((meant(name)?, rest))).ok_or_else(|| {
        let hint = suggestion(words.split_whitespace().next().unwrap_or_default(), candidates());
        wrong(format!("Name someone on the team, and say for how long, like `/oncall {asker} 2d`. {hint}"))
    })?;
    let spell = match rota.next_handover(op.now).filter(|_| length.is_empty()) {
        Some(until) => Spell { from: op.now, until },
        None => Spell::read("oncall", length, op.now, config.zone_of(&command.teams[0], asker))?,
    };
    Ok((person.clone(), spell))
}

fn report(op: &Op, command: MemberCommand<'_>, rota: &Rota, availability: &Availability) -> Note {
    let zone = op.config.zone_of(&command.teams[0], command.person);
    let next =
        availability.next_change(rota, op.now).map(|(time, next)| format!("Next: {next}, from {}", stamp(time, zone)));
    let cover = availability
        .cover(rota, op.now)
        .map(|cover| format!("Standing in until {}, or until /oncall off", stamp(cover.until, zone)));
    let away =
        |person| Some(format!("{person} is away until {}", stamp(availability.away_until(person, op.now)?, zone)));
    let people = crate::domain::distinct(&rota.people);
    let ahead = on_call::outlook(availability, rota, op.now, zone);
    let named = next.into_iter().chain(people.into_iter().filter_map(away)).chain(ahead).map(|line| literal(&line));
    let lines = Vec::from_iter(cover.into_iter().chain(named));
    let who = availability.on_call(rota, op.now).map_or("Nobody", PersonName::as_str);
    Note::new("📟", who, format!("is on call for {}.", rota.name)).saying(lines.join("\n"))
}
