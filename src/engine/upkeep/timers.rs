//! Sleeps until the next deadline, and fires it in the transaction that deletes it.

use std::time::Duration;

use super::retention;
use crate::domain::{Priority, Time, Timer, later};
use crate::engine::attention::{on_call, reminders, waiting_list};
use crate::engine::delivery::fallbacks;
use crate::engine::teamwork::{follow_ups, tasks, watchdog};
use crate::engine::{DATABASE_RETRY, Duty, Engine, Error, Op, Result, TeamName, checkins, requests};
use crate::store::{self, Topic};

const POSTPONE_BY: Duration = Duration::from_secs(30);

pub async fn run(engine: Engine) {
    let mut changes = engine.store.wakeups.watch(Topic::Timers);
    loop {
        match fire_due(&engine).await {
            Ok(next) => tokio::select! {
                () = changes.changed() => {}
                () = engine.clock.sleep_until_any(next) => {}
            },
            Err(error) => {
                tracing::warn!(%error, "deadlines are held up");
                tokio::time::sleep(DATABASE_RETRY).await;
            }
        }
    }
}

/// Returns the next deadline.
async fn fire_due(engine: &Engine) -> Result<Option<Time>> {
    loop {
        let next = store::timers::earliest(&mut *engine.read().await?).await?.map(|(due, _)| due);
        if next.is_none_or(|due| due > engine.clock.now()) {
            return Ok(next);
        }
        engine.operate(async |op| fire_earliest(op, engine).await).await?;
    }
}

async fn fire_earliest(op: &mut Op, engine: &Engine) -> Result<()> {
    // Read again, now that no other operation or replica can be firing it.
    let Some((due, timer)) = store::timers::earliest(&mut op.tx).await?.filter(|(due, _)| *due <= op.now) else {
        return Ok(());
    };
    store::timers::cancel(&mut op.tx, &timer).await?;
    let before = op.tx.savepoint().await?;
    let error = match engine.contain(Duty::Deadlines, Box::pin(fire(op, &timer))).await {
        Some(Ok(())) => return Ok(()),
        failed => failed.and_then(Result::err),
    };
    op.tx.undo_since(before).await?;
    match error {
        Some(Error::Refused(refusal)) => match team_of(op, &timer).await? {
            // It may have been renamed by mistake.
            Some(team) if !op.config.teams.contains_key(&team) => {
                store::timers::hold(&mut op.tx, &timer, due, &team).await?
            }
            _ => tracing::debug!(%refusal, "a deadline no longer applies"),
        },
        // One that can't be fired must not hold up those behind it.
        Some(Error::Store(_)) | None => {
            let error = error.map(|error| error.to_string());
            tracing::warn!(error, timer = timer.key(), "a deadline failed, and will be tried again");
            store::timers::set(&mut op.tx, &timer, later(op.now, POSTPONE_BY)).await?;
        }
    }
    Ok(())
}

async fn team_of(op: &mut Op, timer: &Timer) -> store::Result<Option<TeamName>> {
    Ok(match (timer, timer.request()) {
        (_, Some(id)) => store::requests::summary(&mut op.tx, id).await?.map(|request| request.team.clone()),
        (Timer::Stall(id) | Timer::TaskDue(id) | Timer::TaskOverdue(id), _) => {
            store::tasks::get(&mut op.tx, id).await?.map(|task| task.team)
        }
        (
            Timer::Watch(team, _)
            | Timer::QuietEnds(team)
            | Timer::Wakes(team, _)
            | Timer::Bundle(team)
            | Timer::Gathered(team, _)
            | Timer::Unattended(team, _),
            _,
        ) => Some(team.clone()),
        _ => None,
    })
}

#[tracing::instrument(name = "deadline", skip_all, fields(timer = timer.key()))]
async fn fire(op: &mut Op, timer: &Timer) -> Result<()> {
    match timer {
        Timer::Expire(id) => requests::load(op, id).await.map(drop),
        Timer::Remind(id, stage) => reminders::fire(op, id, *stage).await,
        Timer::FollowUp(id, lateness, step) => follow_ups::follow_up(op, id, *lateness, *step).await,
        Timer::Climb(id) => follow_ups::climb(op, id).await,
        Timer::Watch(team, agent) => watchdog::look(op, team, agent).await,
        Timer::Stall(id) => watchdog::ask_about_task(op, id).await,
        Timer::QuietEnds(team) => waiting_list::after_quiet(op, team, None).await,
        Timer::Wakes(team, person) => waiting_list::after_quiet(op, team, Some(person)).await,
        Timer::Bundle(team) => waiting_list::after_bundle(op, team).await,
        Timer::Reroute(_, Some(fallback)) => fallbacks::overdue(op, (**fallback).clone()).await,
        Timer::Gathered(team, gathered) => waiting_list::after_gathering(op, team, (**gathered).clone()).await,
        Timer::Reroute(_, None) => Ok(()),
        Timer::Checkin(name, slot) => checkins::schedule::fire(op, name, *slot).await,
        Timer::Collect(id) => requests::pickup::missed(op, id).await,
        Timer::Progress(id) => crate::engine::conversations::progress::tick(op, id).await,
        Timer::Unattended(team, id) => crate::engine::conversations::desk_reports::unattended(op, team, id).await,
        Timer::Handover => on_call::review(op).await,
        Timer::TaskDue(id) => tasks::people::fell_due(op, id, Priority::Normal).await,
        Timer::TaskOverdue(id) => tasks::people::fell_due(op, id, Priority::Low).await,
        Timer::Release => checkins::held::release(op).await,
        Timer::Prune => retention::prune(op).await,
    }
}
