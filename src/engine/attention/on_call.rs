//! Keeps track of who is away and who is on call, and tells the person who comes on.

use crate::config::Team;
use crate::domain::{
    Actor, Availability, Cover, Event, EventKind, Note, PersonName, Priority, Rota, Time, Timer, stamp,
};
use crate::engine::access::sessions;
use crate::engine::delivery::posting;
use crate::engine::{Engine, Op, Result};
use crate::store::{self, facts};

pub async fn current(engine: &Engine) -> Result<Availability> {
    Ok(facts::availability().get(&mut *engine.read().await?).await?.unwrap_or_default())
}

/// `None` brings the person back.
pub async fn set_away(op: &mut Op, actor: &Actor, person: &PersonName, until: Option<Time>) -> Result<()> {
    let mut availability = op.availability().await?;
    if until.is_none() && availability.away_until(person, op.now).is_none() {
        return Ok(());
    }
    availability.away.insert(person.clone(), until.unwrap_or(op.now));
    for team in sessions::teams_of(&op.config, person) {
        let what = until.map_or("is back".into(), |end| format!("is away until {}", stamp(end, team.zone)));
        op.record(Event::new(EventKind::Away, &team.name, op.now).by_actor(actor).saying(format!("{person} {what}")))
            .await?;
        posting::announce(op, &team, Note::new(if until.is_some() { "🌴" } else { "👋" }, person, what), Priority::Low)
            .await?;
    }
    update(op, availability, until.map(|_| person)).await
}

/// `None` gives the rota back to its schedule.
pub async fn set_cover(op: &mut Op, actor: &Actor, rota: &Rota, cover: Option<Cover>) -> Result<()> {
    let mut availability = op.availability().await?;
    let what = match &cover {
        Some(Cover { person, until }) => format!("{person} covers {} until {}", rota.name, stamp(*until, rota.zone)),
        None => format!("{} follows its schedule again", rota.name),
    };
    for team in op.config.clone().teams.values().filter(|team| team.rota(rota.name.as_str()).is_some()) {
        op.record(Event::new(EventKind::OnCall, &team.name, op.now).by_actor(actor).saying(&what)).await?;
    }
    availability.covers.remove(&rota.name);
    availability.covers.extend(cover.map(|cover| (rota.name.clone(), cover)));
    update(op, availability, None).await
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
    availability.away.retain(|_, end| *end > now);
    availability.covers.retain(|rota, cover| {
        cover.until > now && users(rota.as_str()).iter().all(|team| team.members.contains(&cover.person))
    });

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
    match config.rotas.iter().filter_map(|rota| availability.next_turn(rota, now)).min() {
        Some(next) => store::timers::set(&mut op.tx, &Timer::Handover, next).await?,
        None => store::timers::cancel(&mut op.tx, &Timer::Handover).await?,
    }
    facts::availability().set(&mut op.tx, &availability).await?;
    for team in config.teams.values() {
        super::absences::follow(op, team, leaving).await?;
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
        let until = until.map(|end| format!(" until {}", stamp(end, zone))).unwrap_or_default();
        let note = Note::new(
            "📟",
            person.map_or("Nobody", PersonName::as_str),
            format!("is on call for {}{until}", rota.name),
        );
        op.record(Event::new(EventKind::OnCall, &team.name, op.now).saying(format!("{} {}", note.who, note.what)))
            .await?;
        match person.filter(|_| index == 0) {
            Some(person) => posting::announce_to(op, team, note, person).await?,
            None => posting::announce(op, team, note, Priority::Low).await?,
        }
    }
    Ok(())
}
