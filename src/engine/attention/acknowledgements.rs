//! Acknowledgements that come from a pager or are for an urgent notice, and test pages. None answers or approves.

use crate::config::Team;
use crate::domain::attention::ring_list::MOST_ENTRIES;
use crate::domain::attention::siren::{KEPT_FOR, Siren, SirenKey, UrgentNotice};
use crate::domain::requests::lifecycle::NOT_YOURS;
use crate::domain::{
    Act, Chat, Event, EventKind, ListItem, Note, PersonName, Place, Priority, Refusal, Ring, RingId, TeamName, Time,
    Via, between, later, listed, spoken,
};
use crate::engine::access::sessions;
use crate::engine::delivery::pages::{self, Reason};
use crate::engine::delivery::{fallbacks, gathering, posting, unreached};
use crate::engine::requests::decisions::{self, Visitor};
use crate::engine::{Db, Op, Result};
use crate::store::facts;

/// The team's urgent notices of the last day that nobody has acknowledged, oldest first.
pub async fn open_notices(db: &mut Db, team: &TeamName, now: Time) -> Result<Vec<UrgentNotice>> {
    let mut notices = facts::urgent_notices(team).get(db).await?.unwrap_or_default();
    notices.retain(|notice| later(notice.at, KEPT_FOR) > now);
    Ok(notices)
}

pub(super) async fn expect(op: &mut Op, team: &TeamName, id: RingId, line: String) -> Result<()> {
    let mut notices = open_notices(&mut op.tx, team, op.now).await?;
    notices.push(UrgentNotice { id, line, at: op.now });
    // Its button will do nothing, so its sirens must not go on.
    let oldest = (notices.len() > MOST_ENTRIES).then(|| notices.remove(0));
    if let Some(oldest) = oldest.filter(|oldest| notices.iter().all(|notice| notice.line != oldest.line)) {
        pages::silence(op, team, &[ListItem::News(oldest.line)]).await?;
    }
    Ok(facts::urgent_notices(team).set(&mut op.tx, &notices).await?)
}

/// Returns what to tell the visitor.
pub async fn of_notice(op: &mut Op, by: &Visitor, id: &RingId) -> Result<String> {
    let person = by.person.as_ref().ok_or_else(|| Refusal::Forbidden(NOT_YOURS.into()))?;
    for team in sessions::teams_of(&op.config, person) {
        if let Some(notice) = open_notices(&mut op.tx, &team.name, op.now).await?.into_iter().find(|it| it.id == *id) {
            fallbacks::acknowledged(op, &team.name, id).await?;
            tell(op, &team, person, by.via, &notice.line).await?;
            pages::silence(op, &team.name, &[ListItem::News(notice.line)]).await?;
            return Ok("Acknowledged. No pager goes on for it.".into());
        }
    }
    Err(Refusal::Conflict("No team of yours is waiting for this to be acknowledged.".into()).into())
}

/// Says who has seen something that keeps no acknowledgement of its own.
async fn tell(op: &mut Op, team: &Team, person: &PersonName, via: Via, line: &str) -> Result<()> {
    let mut notices = open_notices(&mut op.tx, &team.name, op.now).await?;
    notices.retain(|notice| notice.line != line);
    facts::urgent_notices(&team.name).set(&mut op.tx, &notices).await?;
    let news = ListItem::News(line.into());
    gathering::forget(op, team, &news).await?;
    unreached::forget(op, &team.name, &news).await?;
    op.record(Event::new(EventKind::Acknowledged, &team.name, op.now).by(person, via).saying(line)).await?;
    posting::announce(op, team, Note::new("👀", person, format!("has acknowledged {line}")), Priority::Low).await
}

/// Nothing happens for a code that was used, or that is no siren's.
pub async fn on_pager(op: &mut Op, code: &str) -> Result<()> {
    let Some(siren) = pages::sirens(&mut op.tx).await?.into_iter().find(|siren| siren.code == code) else {
        return Ok(());
    };
    let (team, person, via) = (op.config.team(&siren.team)?, &siren.key.person, Via::Chat(siren.key.pager));
    let visitor = Visitor { person: Some(person.clone()), account: person.to_string(), via };
    for reason in pages::reasons(&mut op.tx, &op.config, &siren).await? {
        match reason {
            _ if siren.tested_from.is_some() => {
                let (pager, took) = (pages::title(&siren.key), spoken(between(siren.queued_at, op.now)));
                let note = Note::new("✅", "Your test page", format!("was acknowledged on {pager} after {took}."));
                pages::tell_tester(op, &siren, note).await?;
            }
            Reason::Request(request) if request.kind.is_escalation() => {
                decisions::decide(op, &visitor, &request.id, request.revision, Act::Acknowledge).await?;
            }
            Reason::Request(request) => {
                let line = format!("{}'s {}, which still waits: {}", request.from, request.kind, request.title);
                tell(op, &team, person, via, &line).await?
            }
            Reason::News(line) => tell(op, &team, person, via, &line).await?,
        }
    }
    pages::silence(op, &team.name, &siren.items).await
}

/// Pages the person on each of their pagers, and has what comes of it told at `asked_in`.
pub async fn test(op: &mut Op, team: &Team, person: &PersonName, asked_in: (Chat, Place)) -> Result<Note> {
    let services = Vec::from_iter(op.config.pagers_of(person).iter().map(|address| address.service()));
    if services.is_empty() {
        let detail = format!("You have no pager. `crewline link ntfy --person {person}` sets one up.");
        return Err(Refusal::Conflict(detail).into());
    }
    for service in &services {
        let key = SirenKey { person: person.clone(), pager: service.platform(), tag: "test".into() };
        let items =
            vec![ListItem::News(format!("A test for {person}, through {}. Nothing is wrong.", service.title()))];
        let siren = Siren { tested_from: Some(asked_in), ..Siren::new(key, team.name.clone(), items, op.now) };
        pages::sound(op, siren, Ring::ByPriority).await?;
    }
    let pagers = listed(services.iter().map(|service| service.title()));
    Ok(Note::new("📟", "A test page", format!("is on its way through {pagers}. Acknowledge it there.")))
}
