//! Check-ins: many calls and one digest. A run is a row that any bridge process can carry on, and each of its steps
//! checks in its transaction that it is still due. Files are read and programs run between those transactions.

mod conclusion;
mod dispatch;
pub(super) mod held;
pub mod instructions;
mod lineup;
pub mod mutes;
mod precheck;
pub mod report;
pub mod schedule;
pub mod urgency;
pub mod views;
mod voice;

use std::collections::HashMap;
use std::sync::Arc;

use tokio::task::JoinSet;

pub use self::conclusion::post_whole_digest;
pub(super) use self::conclusion::release_held;
pub(super) use self::lineup::enrol_discovered;
use super::{DATABASE_RETRY, Duty, Engine, Op, Result, launches, requests};
use crate::config::{Checkin, Config};
use crate::domain::{Access, CheckinName, Refusal, Request, Run, RunId, RunState, Span, Trigger, suggestion};
use crate::runner::{self, Stop};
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
    op.note_progress(&run.team).await?;
    Ok(run)
}

/// Ends the runs that a crash or a shutdown cut short, before a slot that is due finds them in its way.
pub(super) async fn recover(op: &mut Op, engine: &Engine) -> Result<()> {
    launches::records::fail_interrupted(op, engine).await?;
    for run in store::runs::unfinished(&mut op.tx).await? {
        conclusion::conclude(op, &run.id).await?;
    }
    Ok(())
}

/// Carries every run to its end. Returns when the bridge stops, once their agents have ended.
pub async fn run(engine: Engine) {
    let mut changes = engine.store.wakeups.watch(Topic::Runs);
    let (mut tasks, mut in_hand) = (JoinSet::new(), HashMap::new());
    let unfinished = async || Ok(store::runs::unfinished(&mut *engine.read().await?).await?);
    while let Some(runs) = engine.persist(unfinished).await.filter(|_| !engine.stopping.is_cancelled()) {
        for run in runs {
            if !in_hand.values().any(|id| *id == run.id) {
                let id = run.id.clone();
                let (own, work) = (engine.clone(), Box::pin(advance(engine.clone(), run)));
                let task = tasks.spawn(async move { own.contain_and_pause(Duty::Checkins, work).await });
                in_hand.insert(task.id(), id);
            }
        }
        tokio::select! {
            () = changes.changed() => {}
            Some(ended) = tasks.join_next_with_id() => {
                in_hand.remove(&ended.map_or_else(|error| error.id(), |(task, _)| task));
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
    let ended = || engine.operate(async |op| conclusion::conclude(op, id).await);
    while let Some(call) = ended().await?.filter(|_| !engine.stopping.is_cancelled()) {
        let read = async || requests::views::get(engine, &call).await;
        let has_ended = |call: &Option<Request>| call.as_ref().is_none_or(|call| !call.state.is_waiting());
        engine.wait_for(Topic::Request(call.clone()), engine.stopping.cancelled(), read, has_ended).await?;
    }
    Ok(())
}

/// When to stop a precheck or a `speak` command.
async fn time_limit(engine: &Engine, limit: Span) -> Stop {
    let timed_out = runner::time_out(engine.clock.clone(), engine.clock.uptime(), limit);
    engine.stopping.run_until_cancelled(timed_out).await.unwrap_or(Stop::Shutdown)
}
