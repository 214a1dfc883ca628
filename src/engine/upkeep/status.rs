//! Whether the bridge is ready, and the fuller picture for those with a token.

use crate::domain::{Access, TeamName, ThreadKey};
use crate::engine::delivery::quiet;
use crate::engine::delivery::{connections, failures};
use crate::engine::requests::callbacks;
use crate::engine::{Engine, Op, Result};
use crate::store::{self, values};
use crate::wire::{PlatformStatus, Readiness, Status, TeamStatus, Undelivered};

const UNDELIVERED_LISTED: usize = 100;

async fn database_problem(engine: &Engine) -> Option<String> {
    match engine.store.check().await {
        Ok(()) if engine.health.is_prepared() => None,
        Err(error) if error.is_disk_full() => Some("the disk is full, so nothing is accepted. Free some space".into()),
        _ => Some("the database is unavailable".into()),
    }
}

pub async fn readiness(engine: &Engine) -> Readiness {
    let mut problems = Vec::from_iter(database_problem(engine).await);
    for (platform, connection) in engine.health.connections() {
        problems.extend(
            connection.problem_at(engine.clock.now()).map(|problem| format!("{}: {problem}", platform.title())),
        );
    }
    Readiness { ready: problems.is_empty(), problems }
}

pub async fn status(engine: &Engine, access: &Access) -> Result<Status> {
    let (config, now) = (engine.config(), engine.clock.now());
    let database_problem = database_problem(engine).await;
    let mut db = engine.read().await?;
    let connections = connections::all(engine, &mut db).await?;
    // Read before the outbox, so that a deadline which fires in between shows in one or the other.
    let next_deadline = store::timers::earliest(&mut db).await?.map(|(due, _)| due);

    let mut platforms = Vec::new();
    for (platform, connection) in connections {
        let depth = store::outbox::depth(&mut db, platform).await?;
        let problem = connection.problem_at(now);
        platforms.push(PlatformStatus {
            platform,
            connected: problem.is_none(),
            last_heard: connection.last_heard,
            problem,
            limitation: connection.limitation,
            send_error: connection.send_error,
            pending: depth.pending,
            failed: depth.failed,
            oldest_pending: depth.oldest_pending,
        });
    }

    let mut teams = Vec::new();
    for team in config.teams.values().filter(|team| access.covers(&team.name)) {
        let waiting = store::requests::waiting(&mut db, &team.name).await?;
        let waiting_for_people = waiting.iter().filter(|request| request.waits_for_people()).count();
        teams.push(TeamStatus {
            name: team.name.clone(),
            callbacks: callbacks::status(&mut db, &team.name).await?,
            waiting_for_people,
            waiting_for_agents: waiting.len() - waiting_for_people,
            quiet_until: quiet::until(&mut db, team, now).await?,
            paused: values::pause(&mut db, &team.name).await?.map(|pause| pause.to_string()),
        });
    }

    let failed = store::outbox::failed(&mut db).await?.into_iter().map(|queued| queued.item);
    let undelivered =
        failed.filter(|item| item.team.as_ref().is_some_and(|team| access.covers(team))).map(|item| Undelivered {
            request: item.post.request().or(item.thread().and_then(ThreadKey::request)).cloned(),
            team: item.team,
            platform: item.chat.platform,
            chat: item.chat.room.to_string(),
            since: item.queued_at,
            error: item.progress.error.unwrap_or_default(),
        });
    Ok(Status {
        version: env!("CARGO_PKG_VERSION").into(),
        now,
        ready: database_problem.is_none() && platforms.iter().all(|platform| platform.connected),
        platforms,
        teams,
        undelivered: undelivered.take(UNDELIVERED_LISTED).collect(),
        next_deadline,
        database_problem,
        config_error: engine.health.config_error(),
    })
}

/// Queues again all that could not be delivered for the wanted teams, and returns how much that is.
pub async fn retry(op: &mut Op, wanted: impl Fn(&TeamName) -> bool) -> Result<usize> {
    let mut count = failures::retry(op, &wanted).await?;
    for team in op.config.clone().teams.keys().filter(|team| wanted(team)) {
        count += callbacks::retry(op, team).await?;
    }
    Ok(count)
}
