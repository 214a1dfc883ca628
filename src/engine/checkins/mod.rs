//! Check-ins: many calls and one digest. A run is a row that any bridge process can carry on, and each of its steps
//! checks in its transaction that it is still due. Files are read and programs run between those transactions.

mod conclusion;
mod dispatch;
mod lineup;
pub mod schedule;
pub mod views;
mod voice;

use std::collections::HashMap;
use std::sync::Arc;

use tokio::task::JoinSet;

pub(super) use self::conclusion::release_held;
pub(super) use self::lineup::enrol_discovered;
use super::orders::Order;
use super::{DATABASE_RETRY, Engine, Op, Result, launches};
use crate::config::{Checkin, Config};
use crate::domain::access::Access;
use crate::domain::event::Event;
use crate::domain::ids::RunId;
use crate::domain::lifecycle::Actor;
use crate::domain::names::{CheckinName, match_key, suggestion};
use crate::domain::post::Note;
use crate::domain::refusal::Refusal;
use crate::domain::request::Request;
use crate::domain::run::{Run, RunState, Trigger};
use crate::store::{self, Topic};

/// The check-in of that name, among those that the token covers.
pub fn named(config: &Config, access: &Access, name: &CheckinName) -> Result<Arc<Checkin>> {
    let Some(checkin) = config.checkins.get(name) else {
        let known = config.checkins.values().filter(|checkin| access.covers(&checkin.team));
        let hint = suggestion(name.as_str(), known.map(|checkin| &checkin.name));
        return Err(Refusal::NotFound(format!("There is no check-in `{name}`. {hint}")).into());
    };
    access.require_team(&checkin.team)?;
    Ok(checkin.clone())
}

/// Stores a run on demand. It begins once the operation commits.
pub async fn request(op: &mut Op, checkin: &Checkin, trigger: Trigger, force: bool) -> Result<Run> {
    if let Some(going) = store::runs::going(&mut op.tx, &checkin.name).await? {
        let detail = format!("`{}` is already running, as run {}. Wait for that one to end.", checkin.name, going.id);
        return Err(Refusal::Conflict(detail).into());
    }
    let run = Run { force, ..Run::new(&checkin.name, &checkin.team, trigger, op.now) };
    store::runs::put(&mut op.tx, &run).await?;
    Ok(run)
}

/// `/checkin NAME`, with `force` after it to pass the guards. The only check-in needs no name.
pub(super) async fn obey(op: &mut Op, order: Order<'_>) -> Result<Note> {
    let config = op.config.clone();
    let is_theirs = |checkin: &&Arc<Checkin>| order.teams.iter().any(|team| team.name == checkin.team);
    let known: Vec<_> = config.checkins.values().filter(is_theirs).collect();
    let mut words: Vec<_> = order.words.split_whitespace().collect();
    let force = words.pop_if(|word| word.trim_start_matches(['-', '—']).eq_ignore_ascii_case("force")).is_some();
    let name = words.join(" ");
    let is_meant =
        |checkin: &&&Arc<Checkin>| checkin.name.key() == match_key(&name) || (name.is_empty() && known.len() == 1);
    let Some(checkin) = known.iter().find(is_meant) else {
        let hint = suggestion(&name, known.iter().map(|checkin| &checkin.name));
        return Err(Refusal::invalid("checkin", format!("Name one of your team's check-ins. {hint}")).into());
    };
    request(op, checkin, Trigger::Chat { person: order.person.clone(), chat: order.chat }, force).await?;
    Ok(Note::new("🤖", &checkin.name, "is checking in. What comes of it follows here."))
}

/// All that follows when an agent acts on a check-in's call.
pub(super) async fn call_changed(op: &mut Op, call: &Request, actor: &Actor) -> Result<()> {
    let (Some(outcome), Some(agent)) = (&call.outcome, call.to.agent()) else { return Ok(()) };
    // Only a call that went to an inbox has a deadline.
    if call.expires_at.is_some() {
        store::timers::cancel_all_for(&mut op.tx, &call.id).await?;
        store::mail::recall(&mut op.tx, &call.team, agent, &call.id).await?;
    }
    let event = Event::about(call.state.into(), call, op.now).by_actor(actor);
    op.record(event.saying(outcome.answer().unwrap_or_default())).await
}

/// Ends the runs that a crash or a shutdown cut short, before a slot that is due finds them in its way.
pub(super) async fn recover(op: &mut Op, engine: &Engine) -> Result<()> {
    launches::fail_interrupted(op, engine).await?;
    for run in store::runs::unfinished(&mut op.tx).await? {
        conclusion::conclude(op, &run.id).await?;
    }
    Ok(())
}

/// Carries every run to its end. Returns when the bridge stops, once their agents have ended.
pub async fn run(engine: Engine) {
    let mut changes = engine.store.wakeups.watch(Topic::Runs);
    let (mut tasks, mut in_hand) = (JoinSet::new(), HashMap::new());
    let unfinished = async || Ok(store::runs::unfinished(&mut *engine.store.read().await?).await?);
    while let Some(runs) = engine.persist(unfinished).await.filter(|_| !engine.stopping.is_cancelled()) {
        for run in runs {
            if !in_hand.values().any(|id| *id == run.id) {
                let id = run.id.clone();
                in_hand.insert(tasks.spawn(advance(engine.clone(), run)).id(), id);
            }
        }
        tokio::select! {
            () = changes.changed() => {}
            Some(ended) = tasks.join_next_with_id() => {
                in_hand.remove(&ended.map_or_else(|error| error.id(), |(task, ())| task));
            }
            () = engine.stopping.cancelled() => {}
        }
    }
    while tasks.join_next().await.is_some() {}
}

/// Takes a run as far as it can. What it leaves undone is found again in the database.
async fn advance(engine: Engine, run: Run) {
    let result = match run.state {
        RunState::Pending => match dispatch::dispatch(&engine, &run).await {
            Ok(()) => collect(&engine, &run.id).await,
            error => error,
        },
        RunState::Running => collect(&engine, &run.id).await,
        _ => voice::speak(&engine, &run.id).await,
    };
    if let Err(error) = result {
        tracing::warn!(%error, checkin = %run.checkin, run = %run.id, "a check-in is held up");
        engine.stopping.run_until_cancelled(tokio::time::sleep(DATABASE_RETRY)).await;
    }
}

/// Waits for every call of the run to have an outcome, and concludes it.
async fn collect(engine: &Engine, id: &RunId) -> Result<()> {
    let ended = async || {
        let mut op = engine.begin().await?;
        let awaited = conclusion::conclude(&mut op, id).await?;
        op.commit().await?;
        Result::Ok(awaited)
    };
    while let Some(call) = ended().await?.filter(|_| !engine.stopping.is_cancelled()) {
        let read = async || Ok(store::requests::get(&mut *engine.store.read().await?, &call).await?);
        let has_ended = |call: &Option<Request>| call.as_ref().is_none_or(|call| !call.state.is_waiting());
        engine.wait_for(Topic::Request(call.clone()), engine.stopping.cancelled(), read, has_ended).await?;
    }
    Ok(())
}
