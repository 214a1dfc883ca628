//! Whether the bridge is ready, and the fuller picture for those with a token.

use std::sync::Arc;
use std::time::Duration;

use crate::config::{Config, Team};
use crate::domain::PersonName;
use crate::domain::Teams;
use crate::domain::{Access, Actor, TeamName, earlier};
use crate::engine::delivery::{connections, pages, quiet, retry, unreached, views};
use crate::engine::launches::holds;
use crate::engine::requests::callbacks;
use crate::engine::{Engine, Op, Result, Time, requests};
use crate::store::{self, Db, facts};
use crate::wire::{PlatformStatus, Readiness, Retried, Retry, Status, TeamStatus};

const UNDELIVERED_LISTED: usize = 100;
/// Long enough for a probe to see it. Work that panics on every try keeps the bridge unready.
const UNREADY_AFTER_PANIC: Duration = Duration::from_secs(60);

async fn database_problem(engine: &Engine) -> Option<String> {
    match engine.store.check().await {
        Ok(()) if engine.health.is_prepared() => None,
        Err(error) if error.is_disk_full() => Some("the disk is full, so nothing is accepted. Free some space".into()),
        _ => Some("the database is unavailable".into()),
    }
}

/// Each background duty that has panicked since `after`.
fn panics(engine: &Engine, after: Time) -> Vec<String> {
    let recent = engine.health.panics().into_iter().filter(|(_, at)| *at > after);
    let say = |(duty, at): (_, Time)| {
        format!(
            "{duty}: a bug interrupted this at {}. The log has the cause, so please report it",
            at.format("%F %T UTC")
        )
    };
    recent.map(say).collect()
}

fn recent_panics(engine: &Engine) -> Vec<String> {
    panics(engine, earlier(engine.clock.now(), UNREADY_AFTER_PANIC))
}

pub async fn readiness(engine: &Engine) -> Readiness {
    let mut problems = Vec::from_iter(database_problem(engine).await);
    problems.extend(recent_panics(engine));
    for (platform, connection) in engine.health.connections() {
        problems.extend(
            connection.problem_at(engine.clock.now()).map(|problem| format!("{}: {problem}", platform.title())),
        );
    }
    Readiness { ready: problems.is_empty(), problems }
}

pub async fn status(engine: &Engine, access: &Access) -> Result<Status> {
    match access {
        Access::Admin | Access::Agents => of(engine, None, Listed::EveryTeam).await,
        Access::Team { team } | Access::Agent { team, .. } => {
            of(engine, Some(&Teams::in_order([team])), Listed::EveryTeam).await
        }
    }
}

#[derive(PartialEq)]
pub enum Listed {
    EveryTeam,
    /// Leaves out teams that have nothing undelivered, so that those cost nothing.
    Troubled,
}

/// With `only`, nothing in it tells of any other team.
pub async fn of(engine: &Engine, only: Option<&Teams<'_>>, listed: Listed) -> Result<Status> {
    let (config, now, database_problem) = (engine.config(), engine.clock.now(), database_problem(engine).await);
    let mut db = engine.read().await?;
    let mut shown = Vec::from_iter(config.teams.values());
    if let Some(only) = only.filter(|only| only.names().len() < shown.len()) {
        shown.retain(|team| only.contains(&team.name));
    }
    let listed = match listed {
        Listed::EveryTeam => shown.clone(),
        Listed::Troubled => {
            let all = only.cloned().unwrap_or_else(|| Teams::in_order(config.teams.keys()));
            store::teams::with_warnings(&mut db, &all).await?.iter().filter_map(|name| config.teams.get(name)).collect()
        }
    };
    let connections = connections::all(engine, &mut db).await?;
    // Read before the outbox, so that a deadline which fires in between shows in one or the other.
    let next_deadline = next_deadline(&mut db, only.map(|_| &listed[..])).await?;

    let mut platforms = Vec::new();
    for (platform, connection) in connections {
        let (depth, problem) = (store::outbox::depth(&mut db, platform, only).await?, connection.problem_at(now));
        let own_error = shown.iter().find_map(|team| connections::send_error(team, platform, &connection)).cloned();
        platforms.push(PlatformStatus {
            platform,
            connected: problem.is_none(),
            last_heard: connection.last_heard,
            problem,
            limitation: connection.limitation,
            send_error: if only.is_some() { own_error } else { connection.send_error },
            pending: depth.pending,
            failed: depth.failed,
            oldest_pending: depth.oldest_pending,
        });
    }

    let is_shown = |person: &&PersonName| shown.iter().any(|team| team.members.contains(person));
    let people =
        Vec::from_iter(config.people.keys().filter(|it| !config.pagers_of(it).is_empty()).filter(is_shown).cloned());
    let pagers = pages::status(&mut db, &config, &people).await?;
    let (mut teams, mut failing_chats, mut undelivered, mut unreached) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for team in listed {
        teams.push(team_status(&mut db, &config, team, now).await?);
        unreached.extend(unreached::of_team(&mut db, &team.name).await?);
        failing_chats.extend(views::failing_chats(&mut db, team).await?);
    }
    for chat in &failing_chats {
        let messages = views::undelivered(&mut db, chat, 0, UNDELIVERED_LISTED - undelivered.len()).await?;
        undelivered.extend(messages.into_iter().map(|(_, message)| message));
    }
    let told =
        |error| if only.is_some() { "The config has a mistake. `crewline check` shows it.".into() } else { error };
    Ok(Status {
        version: env!("CARGO_PKG_VERSION").into(),
        now,
        ready: database_problem.is_none()
            && recent_panics(engine).is_empty()
            && platforms.iter().all(|platform| platform.connected),
        platforms,
        teams,
        pagers,
        heartbeat_problem: engine.health.heartbeat_problem(),
        failing_chats,
        undelivered,
        unreached,
        next_deadline,
        database_problem,
        panics: panics(engine, Time::default()),
        config_error: engine.health.config_error().map(told),
    })
}

async fn next_deadline(db: &mut Db, only: Option<&[&Arc<Team>]>) -> Result<Option<Time>> {
    let Some(teams) = only else { return Ok(store::timers::earliest(db).await?.map(|(due, _)| due)) };
    let mut deadlines = Vec::new();
    for team in teams {
        deadlines.extend(store::timers::earliest_of(db, &team.name).await?.map(|(due, _)| due));
    }
    Ok(deadlines.into_iter().min())
}

async fn team_status(db: &mut Db, config: &Config, team: &Team, now: Time) -> Result<TeamStatus> {
    let (waiting_for_people, waiting_for_agents) = requests::views::waiting_counts(db, &team.name).await?;
    Ok(TeamStatus {
        name: team.name.clone(),
        callbacks: callbacks::status(db, &team.name).await?,
        waiting_for_people,
        waiting_for_agents,
        quiet_until: quiet::until(db, team, now).await?,
        held: holds::standing(db, config, team, now).await?,
        paused: facts::pause(db, &team.name).await?.map(|pause| pause.to_string()),
    })
}

/// Queues again, or drops, all that could not be delivered for the wanted teams.
pub async fn retry(
    op: &mut Op,
    wanted: impl Fn(&TeamName) -> bool,
    input: Retry,
    person: Option<&Actor>,
) -> Result<Retried> {
    let mut tally = Retried::default();
    let config = op.config.clone();
    let troubled = store::teams::with_warnings(&mut op.tx, &Teams::in_order(config.teams.keys())).await?;
    for team in troubled.iter().filter(|name| wanted(name)).filter_map(|name| config.teams.get(name)) {
        if input.drop {
            tally.dropped += retry::drop_all(op, team, person).await?;
        } else {
            retry::all(op, team, person, &mut tally).await?;
            tally.count += callbacks::retry(op, &team.name).await?;
        }
    }
    Ok(tally)
}
