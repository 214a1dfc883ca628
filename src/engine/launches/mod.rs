//! Starts the agents that requests are for. A record is claimed in a transaction, so a launch happens once.

pub(super) mod blocked;
mod bridge_access;
pub(super) mod budget;
pub(super) mod claimed;
pub(super) mod holds;
pub(super) mod lockouts;
pub(super) mod records;
pub mod settings;

use std::num::NonZeroUsize;

use tokio_util::task::TaskTracker;

use self::claimed::ClaimedLaunch;
use super::{DATABASE_RETRY, Engine, Op, Result};
use crate::config::Team;
use crate::domain::{Kind, LaunchRecord, Request};
use crate::store::{self, Topic, facts};

/// Gives new work a record, if its target can be launched. A check-in sees to its own calls.
pub(super) async fn queue(op: &mut Op, team: &Team, request: &Request) -> Result<()> {
    let launches =
        matches!(request.kind, Kind::Plan(_) | Kind::Review(_) | Kind::Handoff(_) | Kind::Call(_) | Kind::Turn(..));
    let Some(agent) = request.to.agent().filter(|_| launches) else { return Ok(()) };
    // A request has one record, so its next reviewer or revision is queued when the running launch ends.
    let is_running =
        store::launches::get(&mut op.tx, &request.id).await?.is_some_and(|record| record.process.is_some());
    if !is_running && settings::account(&mut op.tx, &op.config, team, agent).await?.is_some() {
        store::launches::put(&mut op.tx, &LaunchRecord::new(request, agent)).await?;
    }
    Ok(())
}

/// A person who writes to an agent that is locked out may just have mended the cause.
pub(super) async fn probe_for(op: &mut Op, team: &Team, request: &Request) -> Result<()> {
    if let Some(agent) = request.to.agent().filter(|_| request.turn().is_some_and(|turn| turn.via.is_personal()))
        && let Some(account) = settings::account(&mut op.tx, &op.config, team, agent).await?
    {
        lockouts::probe_now(op, &account, false).await?;
    }
    Ok(())
}

/// Runs until the bridge stops, and until every agent that it started has ended.
pub async fn run(engine: Engine) {
    let (mut changes, mut configs) = (engine.store.wakeups.watch(Topic::Launches), engine.configs.subscribe());
    let running = TaskTracker::new();
    while !engine.stopping.is_cancelled() {
        match engine.operate(async |op| claim_due(op, &engine).await).await {
            Ok(claimed) => {
                for launch in claimed {
                    let own = engine.clone();
                    running
                        .spawn(async move { own.contain_launch(Box::pin(launch.run_to_end(own.clone(), None))).await });
                }
                tokio::select! {
                    () = changes.changed() => {}
                    _ = configs.changed() => {}
                    () = engine.stopping.cancelled() => {}
                }
            }
            Err(error) => {
                tracing::warn!(%error, "launches are held up");
                tokio::time::sleep(DATABASE_RETRY).await;
            }
        }
    }
    running.close();
    running.wait().await;
    engine.idle_agents.close().await;
}

async fn claim_due(op: &mut Op, engine: &Engine) -> Result<Vec<ClaimedLaunch>> {
    records::fail_interrupted(op, engine).await?;
    let running = store::launches::running(&mut op.tx).await?;
    let mut claimed = Vec::new();
    for (team, agent) in store::launches::queues(&mut op.tx).await? {
        // The launches of a team that has left the config wait for it.
        let Ok(team) = op.config.team(&team) else { continue };
        let most = team.agents.get(&agent).and_then(|agent| agent.concurrency).map_or(1, NonZeroUsize::get);
        let is_own = |record: &&LaunchRecord| record.run.is_none() && record.team == team.name && record.agent == agent;
        let (mut busy, mut position) = (running.iter().filter(is_own).count(), 0);
        while busy < most
            && facts::pause(&mut op.tx, &team.name).await?.is_none()
            && let Some((place, record)) = store::launches::next(&mut op.tx, &team.name, &agent, position).await?
        {
            position = place;
            let is_behind =
                record.conversation.is_some() && running.iter().any(|other| other.conversation == record.conversation);

            // A turn is a person's or an alert's, and work that is started again has been counted as started.
            let is_budgeted = record.conversation.is_none() && record.resume_prompt.is_none();
            if !is_behind
                && let account = settings::account(&mut op.tx, &op.config, &team, &agent).await?
                && !holds::apply(op, &record, account.as_ref(), is_budgeted).await?
                && let Some(launch) = ClaimedLaunch::claim(op, engine, record).await?
            {
                busy += 1;
                claimed.push(launch);
            }
        }
    }
    Ok(claimed)
}
