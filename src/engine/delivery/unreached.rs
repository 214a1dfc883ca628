//! Calls that have rung nobody on any route. Their senders are told, and the status lists them until one rings.

use crate::config::Team;
use crate::domain::attention::ring_list::MOST_ENTRIES;
use crate::domain::{
    Event, EventKind, Fallback, ListItem, Mail, MailKind, OutboxItem, Priority, Request, RequestId, Ring, RingList,
    State, TeamName, headline,
};
use crate::engine::{Engine, Op, Result};
use crate::store::{self, Db, Topic, facts};
use crate::wire::Unreached;

pub(super) async fn stored(db: &mut Db, team: &TeamName) -> store::Result<Vec<Fallback>> {
    Ok(facts::unreached(team).get(db).await?.unwrap_or_default())
}

async fn save(op: &mut Op, team: &TeamName, calls: Vec<Fallback>) -> Result<()> {
    facts::unreached(team).set(&mut op.tx, &calls).await?;
    op.note_progress(team).await
}

fn names(list: &RingList, request: &RequestId) -> bool {
    list.entries.iter().any(|entry| entry.request() == Some(request))
}

/// Whether `list` has every request of the call, which is about nothing else.
fn covers(list: &RingList, call: &Fallback) -> bool {
    call.list.more == 0 && call.list.entries.iter().all(|entry| entry.request().is_some_and(|id| names(list, id)))
}

/// What it is about, leaving out the requests that someone has seen to.
async fn views(db: &mut Db, call: &Fallback) -> store::Result<Vec<Unreached>> {
    let mut views = Vec::new();
    for entry in &call.list.entries {
        let about = match &entry.listed {
            ListItem::News(words) => words.clone(),
            ListItem::Request(id) => match store::requests::summary(db, id).await?.filter(|it| it.state == State::Open)
            {
                Some(request) => format!("{} from {}: {}", request.kind, request.from, headline(&request.title)),
                None => continue,
            },
            ListItem::Task(_) => continue,
        };
        views.push(Unreached { team: call.team.clone(), about, request: entry.request().cloned(), since: call.since });
    }
    Ok(views)
}

async fn tell(op: &mut Op, call: &Fallback, kind: EventKind, news: &str, advice: &str) -> Result<()> {
    let views = views(&mut op.tx, call).await?;
    for Unreached { about, request, .. } in &views {
        let event = Event { request: request.clone(), ..Event::new(kind, &call.team, op.now) };
        op.record(event.saying(format!("{news}: {about}"))).await?;
        request.iter().for_each(|id| op.tx.wake(Topic::Request(id.clone())));
    }
    let lines: String = views.iter().map(|view| format!("\n- {}", view.about)).collect();
    let request_id = if let [only] = &views[..] { only.request.clone() } else { None };
    for sender in call.senders.iter().filter(|_| !views.is_empty()) {
        let mail = Mail::from_bridge(MailKind::Notice, format!("{news}:{lines}{advice}"), op.now);
        op.mail(&call.team, sender, Mail { request_id: request_id.clone(), ..mail }).await?;
    }
    Ok(())
}

pub(super) async fn report(op: &mut Op, team: &Team, call: Fallback) -> Result<()> {
    let mut calls = stored(&mut op.tx, &team.name).await?;
    // An escalation's every repeat is a call, and the first has said it all.
    if calls.iter().any(|earlier| earlier.call == call.call || covers(&earlier.list, &call)) {
        return Ok(());
    }
    tracing::warn!(team = %team.name, call = %call.call, "a call has reached nobody");
    let advice = "\n\nNo chat or direct message got through to a person. What is queued rings once a chat is back, and \
                  `crewline status` says what is wrong. If it can't wait, reach someone in another way.";
    tell(op, &call, EventKind::DeliveryFailed, "This has reached nobody", advice).await?;
    calls.drain(..calls.len().saturating_sub(MOST_ENTRIES - 1));
    calls.push(Fallback { routes: Vec::new(), attempts: Vec::new(), direct: None, ..call });
    save(op, &team.name, calls).await
}

/// Takes back the report of the item's call, and of earlier calls about the requests in `list`.
pub(super) async fn has_rung(op: &mut Op, team: &Team, item: &OutboxItem, list: Option<&RingList>) -> Result<()> {
    if item.priority == Priority::Urgent {
        facts::urgent_ring(&team.name).set(&mut op.tx, &op.now).await?;
        op.tx.wake(Topic::Events(team.name.clone()));
    }
    let is_same = |earlier: &mut Fallback| {
        let about = item.post.request().or(item.post.while_waiting());
        matches!(&item.ring, Ring::For { call, .. } if *call == earlier.call)
            || list.is_some_and(|list| covers(list, earlier))
            || matches!(&earlier.list.entries[..], [only] if about.is_some() && only.request() == about)
    };
    let mut calls = stored(&mut op.tx, &team.name).await?;
    let rung: Vec<_> = calls.extract_if(.., is_same).collect();
    for call in &rung {
        tell(op, call, EventKind::DeliveryRepaired, "This has now rung someone", "").await?;
    }
    if rung.is_empty() { Ok(()) } else { save(op, &team.name, calls).await }
}

/// Someone has seen it after all.
pub async fn forget(op: &mut Op, team: &TeamName, seen: &ListItem) -> Result<()> {
    let mut calls = stored(&mut op.tx, team).await?;
    calls.iter_mut().for_each(|call| call.list.entries.retain(|entry| entry.listed != *seen));
    calls.retain(|call| !call.list.entries.is_empty());
    save(op, team, calls).await
}

/// Returns how many there were.
pub async fn drop_all(op: &mut Op, team: &TeamName) -> Result<usize> {
    let count = of_team(&mut op.tx, team).await?.len();
    save(op, team, Vec::new()).await.map(|()| count)
}

/// Oldest first.
pub async fn of_team(db: &mut Db, team: &TeamName) -> store::Result<Vec<Unreached>> {
    let mut all = Vec::new();
    for call in stored(db, team).await? {
        all.extend(views(db, &call).await?);
    }
    Ok(all)
}

pub async fn count(engine: &Engine, team: &TeamName) -> store::Result<usize> {
    Ok(of_team(&mut *engine.read().await?, team).await?.len())
}

pub async fn includes(db: &mut Db, request: &Request) -> store::Result<bool> {
    Ok(request.state == State::Open
        && stored(db, &request.team).await?.iter().any(|call| names(&call.list, &request.id)))
}
