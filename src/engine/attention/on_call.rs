//! Keeps track of who is away and who is on call, and tells the person who comes on.

use std::collections::BTreeSet;

use chrono_tz::Tz;

use super::spells::Spell;
use crate::config::Team;
use crate::domain::Teams;
use crate::domain::attention::rota::Planned;
use crate::domain::{
    Actor, Availability, Cover, Event, EventKind, Note, PersonName, Priority, Refusal, Rota, RotaName, Time, Timer,
    distinct, stamp,
};
use crate::engine::access::sessions;
use crate::engine::delivery::posting;
use crate::engine::{Engine, Op, Result};
use crate::store::{self, facts};
use crate::text::markdown::literal;

/// For each person.
const MOST_PLANNED: usize = 20;

pub async fn current(engine: &Engine) -> Result<Availability> {
    Ok(facts::availability().get(&mut *engine.read().await?).await?.unwrap_or_default())
}

/// `None` brings the person back, or if they are here drops the absences that they have planned. Returns a sentence for
/// each gap in cover that this makes.
pub async fn set_away(op: &mut Op, actor: &Actor, person: &PersonName, spell: Option<Spell>) -> Result<Vec<String>> {
    let (before, now) = (op.availability().await?, op.now);
    let (mut availability, is_away) = (before.clone(), before.away_until(person, now).is_some());
    let is_own = |it: &Planned| it.rota.is_none() && it.spell.person == *person;
    match spell {
        Some(spell) if spell.from > now => plan(&mut availability, None, person, spell)?,
        Some(spell) => drop(availability.away.insert(person.clone(), spell.until)),
        None => availability.planned.retain(|it| !is_own(it) || is_away && it.from > now),
    }
    availability.away.retain(|other, _| other != person || spell.is_some());
    if availability == before && spell.is_none() {
        return Ok(Vec::new());
    }
    let mut all_gaps = Vec::new();
    for team in sessions::teams_of(&op.config, person) {
        let (icon, what) = match spell {
            Some(spell) if spell.from > now => ("🌴", format!("will be away {}", spell.spoken(now, team.zone))),
            Some(spell) => ("🌴", format!("is away {}", spell.spoken(now, team.zone))),
            None => ("👋", if is_away { "is back" } else { "no longer plans to be away" }.into()),
        };
        let event = Event::new(EventKind::Away, &team.name, now).by_actor(actor).saying(format!("{person} {what}"));
        op.record(Event { times: spell.map(|spell| spell.times(now)).unwrap_or_default(), ..event }).await?;
        let mut gaps = Vec::from_iter(team.rotas.iter().flat_map(|rota| new_gaps(rota, &before, &availability, now)));
        let overlaps = |it: &&Planned| spell.is_some_and(|away| it.from < away.until && away.from < it.spell.until);
        let covers = availability.planned.iter().filter(overlaps).filter(|it| it.spell.person == *person);
        let rotas = covers.filter_map(|it| it.rota.as_ref()).filter(|rota| team.rota(rota.as_str()).is_some());
        gaps.extend(
            rotas.map(|rota| format!("⚠️ {person} was to stand in on {rota} then, which falls back to its schedule.")),
        );
        let note = Note::new(icon, person, what).saying(literal(&gaps.join("\n"))).in_zone(spell.map(|_| team.zone));
        posting::announce(op, &team, note, Priority::Low).await?;
        all_gaps.extend(gaps);
    }
    update(op, availability, spell.filter(|spell| spell.from <= now).map(|_| person)).await?;
    Ok(distinct(all_gaps))
}

/// `None` gives the rota back to its schedule, or if nobody stands in now drops the stand-ins that are planned.
pub async fn set_cover(op: &mut Op, actor: &Actor, rota: &Rota, cover: Option<(&PersonName, Spell)>) -> Result<()> {
    let (before, now) = (op.availability().await?, op.now);
    let (mut availability, is_covered) = (before.clone(), before.cover(rota, now).is_some());
    if let Some((person, spell)) = cover {
        let mut during = before.changes(spell.from).filter(|time| *time < spell.until).chain([spell.from]);
        if let Some(end) = during.find_map(|time| before.away_until(person, time)) {
            let detail =
                format!("{person} is away until {}. They can undo that with `/away off`.", stamp(end, rota.zone));
            return Err(Refusal::invalid("oncall", detail).into());
        }
    }
    match cover {
        Some((person, spell)) if spell.from > now => plan(&mut availability, Some(rota), person, spell)?,
        _ => {
            let keeps_plans = is_covered || cover.is_some();
            availability.planned.retain(|it| it.rota.as_ref() != Some(&rota.name) || keeps_plans && it.from > now);
            availability.covers.remove(&rota.name);
            let cover = cover.map(|(person, spell)| Cover { person: person.clone(), until: spell.until });
            availability.covers.extend(cover.map(|cover| (rota.name.clone(), cover)));
        }
    }
    let what = match cover {
        Some((person, spell)) => format!("{person} covers {} {}", rota.name, spell.spoken(now, rota.zone)),
        None => format!("{} follows its schedule again", rota.name),
    };
    let gaps = literal(&new_gaps(rota, &before, &availability, now).join("\n"));
    for team in op.config.clone().teams.values().filter(|team| team.rota(rota.name.as_str()).is_some()) {
        let event = Event::new(EventKind::OnCall, &team.name, now).by_actor(actor).saying(&what);
        op.record(Event { times: cover.map(|(_, spell)| spell.times(now)).unwrap_or_default(), ..event }).await?;
        // A change that takes effect now is told by its handover.
        if !gaps.is_empty() || availability.planned != before.planned {
            posting::announce(op, team, Note::new("📟", &what, "").saying(&gaps).in_zone(rota.zone), Priority::Low)
                .await?;
        }
    }
    update(op, availability, None).await
}

fn plan(availability: &mut Availability, rota: Option<&Rota>, person: &PersonName, spell: Spell) -> Result<()> {
    let (rota, own) = (rota.map(|rota| rota.name.clone()), Cover { person: person.clone(), until: spell.until });
    let new = Planned { rota, from: spell.from, spell: own };
    availability.planned.retain(|other| *other != new);
    if availability.planned.iter().filter(|other| other.spell.person == *person).count() >= MOST_PLANNED {
        return Err(Refusal::TooMany(format!("{person} has {MOST_PLANNED} plans already, which is the limit.")).into());
    }
    availability.planned.push(new);
    Ok(())
}

fn gap(rota: &Rota, (from, until): (Time, Time), now: Time, zone: Tz) -> String {
    format!("⚠️ Nobody is on call for {} {}.", rota.name, Spell { from, until }.spoken(now, zone))
}

fn new_gaps(rota: &Rota, before: &Availability, after: &Availability, now: Time) -> Vec<String> {
    let known = before.gaps(rota, now);
    let is_new = |(from, until): &(Time, Time)| known.iter().all(|(start, end)| from < start || until > end);
    after.gaps(rota, now).into_iter().filter(is_new).map(|new| gap(rota, new, now, rota.zone)).collect()
}

/// A sentence for each absence and stand-in that is planned for the rota, and for each gap, the soonest first.
pub fn outlook(availability: &Availability, rota: &Rota, now: Time, zone: Tz) -> Vec<String> {
    let mut lines = Vec::from_iter(availability.gaps(rota, now).into_iter().map(|it| (it.0, gap(rota, it, now, zone))));
    for Planned { rota: covered, from, spell: Cover { person, until } } in &availability.planned {
        let what = match covered {
            Some(name) if *name == rota.name && *from > now => "stands in",
            None if rota.people.contains(person) => "is away",
            _ => continue,
        };
        lines.push((*from, format!("{person} {what} {}", Spell { from: *from, until: *until }.spoken(now, zone))));
    }
    lines.sort();
    lines.into_iter().map(|(_, line)| line).collect()
}

/// The absences that the person has planned.
pub fn absences_of(availability: &Availability, person: &PersonName) -> Vec<Spell> {
    let own = availability.planned.iter().filter(|it| it.rota.is_none() && it.spell.person == *person);
    own.map(|it| Spell { from: it.from, until: it.spell.until }).collect()
}

/// For a new config, and for the moment of a handover.
pub async fn review(op: &mut Op) -> Result<()> {
    let availability = op.availability().await?;
    update(op, availability, None).await
}

async fn update(op: &mut Op, mut availability: Availability, leaving: Option<&PersonName>) -> Result<()> {
    let (config, now) = (op.config.clone(), op.now);
    let users = |rota: &str| {
        config.teams.values().filter(|team| team.rota(rota).is_some()).map(|team| &**team).collect::<Vec<_>>()
    };
    let stands = |rota: Option<&RotaName>, cover: &Cover| {
        let teams = rota.map(|rota| users(rota.as_str())).unwrap_or_default();
        cover.until > now && teams.iter().all(|team| team.members.contains(&cover.person))
    };
    availability.planned.retain(|planned| stands(planned.rota.as_ref(), &planned.spell));
    let mut leaving = Vec::from_iter(leaving.cloned());
    for Planned { spell, .. } in availability.planned.extract_if(.., |it| it.rota.is_none() && it.from <= now) {
        let end = availability.away.entry(spell.person.clone()).or_insert(now);
        *end = spell.until.max(*end);
        leaving.push(spell.person);
    }
    availability.away.retain(|_, end| *end > now);
    availability.covers.retain(|rota, cover| stands(Some(rota), cover));

    let before = std::mem::take(&mut availability.announced);
    for rota in &config.rotas {
        let person = availability.on_call(rota, now).cloned();
        // Whoever has just written a rota knows who is on it.
        if before.get(&rota.name).is_some_and(|before| *before != person) {
            let until = availability.next_change(rota, now).map(|(time, _)| time);
            hand_over(op, &users(rota.name.as_str()), rota, person.as_ref(), until).await?;
        }
        availability.announced.insert(rota.name.clone(), person);
    }
    let starts = availability.planned.iter().map(|planned| planned.from).filter(|from| *from > now);
    match config.rotas.iter().filter_map(|rota| availability.next_turn(rota, now)).chain(starts).min() {
        Some(next) => store::timers::set(&mut op.tx, &Timer::Handover, next).await?,
        None => store::timers::cancel(&mut op.tx, &Timer::Handover).await?,
    }
    facts::availability().set(&mut op.tx, &availability).await?;
    for person in &leaving {
        for team in sessions::teams_of(&config, person) {
            super::absences::follow(op, &team, Some(person)).await?;
        }
    }
    if leaving.is_empty() {
        let waiting = store::requests::groups_in(&mut op.tx, &Teams::in_order(config.teams.keys())).await?;
        let teams = BTreeSet::from_iter(waiting.iter().map(|group| &group.oldest.team));
        for team in teams.into_iter().filter_map(|name| config.teams.get(name)) {
            super::absences::follow(op, team, None).await?;
        }
    }
    Ok(())
}

async fn hand_over(
    op: &mut Op,
    teams: &[&Team],
    rota: &Rota,
    person: Option<&PersonName>,
    until: Option<Time>,
) -> Result<()> {
    for (index, team) in teams.iter().enumerate() {
        let zone = person.map_or(team.zone, |person| op.config.zone_of(team, person));
        let (end, until) = (until, until.map(|end| format!(" until {}", stamp(end, zone))).unwrap_or_default());
        let note = Note::new(
            "📟",
            person.map_or("Nobody", PersonName::as_str),
            format!("is on call for {}{until}", rota.name),
        )
        .in_zone(end.map(|_| zone));
        let event = Event { times: Vec::from_iter(end), ..Event::new(EventKind::OnCall, &team.name, op.now) };
        op.record(event.saying(format!("{} {}", note.who, note.what))).await?;
        match person.filter(|_| index == 0) {
            Some(person) => posting::announce_to(op, team, note, person).await?,
            None => posting::announce(op, team, note, Priority::Low).await?,
        }
    }
    Ok(())
}
