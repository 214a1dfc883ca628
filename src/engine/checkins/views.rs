//! Check-ins and runs as they are shown.

use std::iter::successors;
use std::sync::Arc;

use super::conclusion;
use super::lineup::Lineup;
use crate::config::{Checkin, Config};
use crate::domain::{Access, Destination, Digest, GuardResult, Post, Refusal, Run, RunId, RunState, Time, Trigger};
use crate::engine::delivery::views::pending;
use crate::engine::{Engine, Result, TeamName, Wait};
use crate::runner::Launch;
pub use crate::store::runs::voice;
use crate::store::{self, Db, Topic, facts};
use crate::wire::{CheckinView, Delivery, DeliveryState, LineupView, RunView, Runner};

const NEXT_RUNS: usize = 3;

pub async fn of(db: &mut Db, config: &Config, mut run: Run) -> Result<RunView> {
    conclusion::observe(db, config, &mut run).await?;
    let zone = config.teams.get(&run.team).map_or(chrono_tz::UTC, |team| team.zone);
    Ok(RunView {
        delivery: delivery(db, &run).await?,
        held: run.digest == Digest::Held,
        digest: (run.state == RunState::Reported).then(|| run.written_out(zone)),
        reason: run.silence().map(String::from),
        cost_usd: run.agents.iter().filter_map(|part| part.cost_usd).reduce(|sum, cost| sum + cost),
        slot: run.slot(),
        late: run.is_late(),
        started_by: match run.trigger {
            Trigger::Schedule { .. } => "schedule".into(),
            Trigger::Api => "api".into(),
            Trigger::Release(_) => "release".into(),
            Trigger::Chat { person, .. } => person.to_string(),
        },
        id: run.id,
        checkin: run.checkin,
        team: run.team,
        state: run.state,
        force: run.force,
        created_at: run.created_at,
        ended_at: run.ended_at,
        lifted_by: run.lifted_by,
        agents: run.agents,
        problems: run.problems,
        warnings: run.warnings,
        saved_launches: run.saved_launches,
        muted: run.muted,
    })
}

/// A digest has been sent to each of its chats that no longer has it in the outbox.
async fn delivery(db: &mut Db, run: &Run) -> Result<Vec<Delivery>> {
    let carrier = match &run.digest {
        Digest::Within(id) => store::runs::get(db, id).await?,
        _ => None,
    };
    let Run { id, digest: Digest::Posted { chats, .. }, .. } = carrier.as_ref().unwrap_or(run) else {
        return Ok(Vec::new());
    };
    let mut queued = store::outbox::about_run(db, id).await?;
    queued.retain(|queued| {
        queued.item.destination == Destination::Top && matches!(queued.item.post, Post::Digest { .. })
    });
    let delivery =
        |chat| match queued.iter().find(|queued| queued.item.chat == chat).map(|queued| &queued.item.progress) {
            None => Delivery { state: DeliveryState::Sent, ..pending(chat) },
            Some(progress) => Delivery {
                state: if progress.error.is_some() { DeliveryState::Failed } else { DeliveryState::Pending },
                uncertain: progress.doubts > 0,
                error: progress.error.clone(),
                ..pending(chat)
            },
        };
    Ok(chats.iter().copied().map(delivery).collect())
}

/// The runs that this run's digest tells of, oldest first.
pub async fn in_digest(db: &mut Db, id: &RunId) -> store::Result<Vec<Run>> {
    let mut runs = Vec::new();
    if let Some(Digest::Posted { runs: ids, .. }) = store::runs::get(db, id).await?.map(|run| run.digest) {
        for id in ids {
            runs.extend(store::runs::get(db, &id).await?);
        }
    }
    Ok(runs)
}

/// Answers once the run has ended, or more than `seen` of its agents have, else when `patience` ends.
pub async fn wait(
    engine: &Engine,
    access: &Access,
    id: &RunId,
    seen: Option<usize>,
    patience: impl Wait,
) -> Result<RunView> {
    let read = async || {
        let mut db = engine.read().await?;
        let unknown = || Refusal::NotFound(format!("There is no run `{id}`."));
        let mut run = store::runs::get(&mut db, id).await?.ok_or_else(unknown)?;
        access.require_team(&run.team)?;
        if seen.is_some() {
            conclusion::observe(&mut db, &engine.config(), &mut run).await?;
        }
        Ok(run)
    };
    let has_news = |run: &Run| {
        !run.state.is_going()
            || seen.is_some_and(|seen| run.agents.iter().filter(|part| part.has_ended()).count() > seen)
    };
    let topic = if seen.is_some() { Topic::RunCalls(id.clone()) } else { Topic::Run(id.clone()) };
    let run = engine.wait_for(topic, patience, read, has_news).await?;
    of(&mut *engine.read().await?, &engine.config(), run).await
}

/// The latest first, from the one that follows `after`.
pub async fn latest(engine: &Engine, checkin: &Checkin, after: Option<&RunId>, limit: u32) -> Result<Vec<Run>> {
    Ok(store::runs::latest(&mut *engine.read().await?, &checkin.name, &checkin.team, after, limit.into()).await?)
}

/// Hands over each of the team's runs from `since` on.
pub async fn each_since(engine: &Engine, team: &TeamName, since: Time, take: impl FnMut(Run) + Send) -> Result<()> {
    let (mut db, _turn) = engine.store.read_at_length().await?;
    Ok(store::runs::each_since(&mut db, team, since, take).await?)
}

/// With each agent's part as it stands now.
pub async fn get(engine: &Engine, id: &RunId) -> Result<Option<Run>> {
    let mut db = engine.read().await?;
    let Some(mut run) = store::runs::get(&mut db, id).await? else { return Ok(None) };
    conclusion::observe(&mut db, &engine.config(), &mut run).await?;
    Ok(Some(run))
}

/// The latest first.
pub async fn history(engine: &Engine, checkin: &Checkin, limit: u32) -> Result<Vec<RunView>> {
    let mut runs = Vec::new();
    for run in latest(engine, checkin, None, limit).await? {
        runs.push(of(&mut *engine.read().await?, &engine.config(), run).await?);
    }
    Ok(runs)
}

pub async fn list(engine: &Engine, access: &Access) -> Result<Vec<CheckinView>> {
    let (config, now, mut checkins) = (engine.config(), engine.clock.now(), Vec::new());
    for checkin in config.checkins.values().filter(|checkin| access.covers(&checkin.team)) {
        let zone = config.team(&checkin.team)?.zone;
        let next = |time: &Time| checkin.schedule.as_ref()?.next_after(*time, zone);
        let last_run = history(engine, checkin, 1).await?.pop();
        let db = &mut *engine.read().await?;
        let memory = facts::checkin_memory(&checkin.name).get(db).await?.unwrap_or_default();
        checkins.push(CheckinView {
            name: checkin.name.clone(),
            team: checkin.team.clone(),
            schedule: checkin.schedule.as_ref().map(ToString::to_string),
            timezone: zone.to_string(),
            next_runs: successors(next(&now), next).take(NEXT_RUNS).collect(),
            last_run,
            all_clear_runs: memory.recovery.all_clear_runs,
            saved_launches: store::runs::saved_launches(db, &checkin.name).await?,
        });
    }
    Ok(checkins)
}

/// What a run would do now. It changes nothing.
pub async fn lineup(engine: &Engine, checkin: &Arc<Checkin>, force: bool) -> Result<LineupView> {
    let config = engine.config();
    let (team, mut lineup) = (config.team(&checkin.team)?, Lineup::read(&config, checkin).await?);
    let mut db = engine.read().await?;
    let run = Run { force, ..Run::new(&checkin.name, &team.name, Trigger::Api, engine.clock.now()) };
    lineup.narrow(&mut db, &team, &run).await?;
    let (reason, lifted_by) = match lineup.check_guards(&mut db, &team, checkin, &run).await?.result {
        GuardResult::Go(lifted_by) => (None, lifted_by),
        GuardResult::Skip(state) => (state.silence().map(String::from), Vec::new()),
    };
    let runners = lineup.members.into_iter().map(|member| Runner {
        via: match member.launch.map(|settings| settings.launch) {
            None => "inbox".into(),
            Some(Launch::Url { url, .. }) => url.origin().ascii_serialization(),
            Some(launch) => launch.program().unwrap_or_default().into(),
        },
        name: member.name,
        description: member.description,
    });
    let problems = [lineup.problems, lineup.warnings].concat();
    Ok(LineupView { agents: runners.collect(), left_out: lineup.left_out, problems, reason, lifted_by })
}
