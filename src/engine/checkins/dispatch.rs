//! Opens a run's calls, and starts the agents that can be launched.

use std::num::NonZeroUsize;

use tokio::task::JoinSet;

use super::conclusion;
use super::lineup::{self, Lineup};
use crate::config::{Checkin, Team};
use crate::domain::checkins::run::last_report::recollection;
use crate::domain::checkins::run::{DEFAULT_PROMPT, told_time};
use crate::domain::{
    Addressee, AgentName, GuardResult, Kind, LaunchRecord, Part, Request, Run, RunState, Time, Work, limits,
};
use crate::engine::access::roster::Speaker;
use crate::engine::active_launches::Entry;
use crate::engine::launches::claimed::ClaimedLaunch;
use crate::engine::launches::settings::LaunchSettings;
use crate::engine::{Engine, Error, Op, Result, launches, requests};
use crate::runner;
use crate::store::{self, facts};

/// Returns once the agents that it launched have ended.
pub async fn dispatch(engine: &Engine, run: &Run) -> Result<()> {
    let config = engine.config();
    let Some(checkin) = config.checkins.get(&run.checkin).filter(|checkin| checkin.team == run.team) else {
        return cancel(engine, run, None).await;
    };
    let lineup = Lineup::read(&config, checkin).await?;
    let records = match engine.operate(async |op| open(op, engine, run, checkin, lineup).await).await {
        Err(Error::Refused(refusal)) => return cancel(engine, run, Some(refusal.to_string())).await,
        other => other?,
    };

    let mut running = JoinSet::new();
    for (record, settings, entry) in records {
        if running.len() >= checkin.concurrency.map_or(usize::MAX, NonZeroUsize::get) {
            running.join_next().await;
        }
        let (own, work) = (engine.clone(), Box::pin(launch(engine.clone(), record, settings, entry)));
        running.spawn(async move { own.contain_launch(work).await });
    }
    while running.join_next().await.is_some() {}
    Ok(())
}

async fn pending(op: &mut Op, run: &Run) -> Result<Option<Run>> {
    Ok(store::runs::get(&mut op.tx, &run.id).await?.filter(|run| run.state == RunState::Pending))
}

async fn cancel(engine: &Engine, run: &Run, cause: Option<String>) -> Result<()> {
    engine
        .operate(async |op| {
            if let Some(mut run) = pending(op, run).await? {
                run.problems.extend(cause);
                conclusion::end(op, &mut run, RunState::Cancelled).await?;
            }
            Ok(())
        })
        .await
}

type Prepared = (LaunchRecord, LaunchSettings, Entry);

async fn open(op: &mut Op, engine: &Engine, run: &Run, checkin: &Checkin, mut lineup: Lineup) -> Result<Vec<Prepared>> {
    let Some(mut run) = pending(op, run).await? else { return Ok(Vec::new()) };
    let team = op.config.team(&run.team)?;
    lineup::enrol(op, checkin, &lineup.found).await?;
    lineup.drop_shut_down(&mut op.tx, &team).await?;

    let stored = facts::checkin_memory(&checkin.name);
    let mut memory = stored.get(&mut op.tx).await?.unwrap_or_default();
    let guarded = lineup.check_guards(&mut op.tx, (&team, checkin), &mut memory, run.nominal_time(), run.force).await?;
    stored.set(&mut op.tx, &memory).await?;
    (run.problems, run.warnings) = (lineup.problems, lineup.warnings);
    match guarded {
        GuardResult::Go(lifted_by) => run.lifted_by = lifted_by,
        GuardResult::Skip(state) => {
            run.saved_launches = if state == RunState::Paused { 0 } else { lineup.members.len() };
            return conclusion::end(op, &mut run, state).await.map(|()| Vec::new());
        }
    }
    if lineup.members.is_empty() {
        run.problems.push(format!("There is no agent to run. See crewline checkin run {} --dry-run", checkin.name));
    }

    let (speaker, mut records) = (Speaker::bridge(team.clone()), Vec::new());
    (run.title, run.lines) = (checkin.title.clone(), checkin.lines);
    let unfinished = store::tasks::unfinished(&mut op.tx, &team.name).await?;
    for member in lineup.members {
        let mail = store::mail::from_people(&mut op.tx, &team.name, &member.name, limits::PROMPT_COMMENTS).await?;
        let tasks: Vec<_> = unfinished.0.iter().filter(|task| task.is_of(&member.name)).collect();
        let (recalled, carried) = recollection(memory.reports.get(&member.name), &tasks, &mail, team.zone);
        if !carried.is_empty() {
            run.carried.insert(member.name.clone(), carried.iter().map(|mail| mail.id.clone()).collect());
        }
        let to = Addressee::Agent(member.name.clone());
        let call = Request {
            title: format!("Check-in: {}", checkin.name),
            body: prompt(checkin, &team, &member.name, &recalled, op.now),
            files: carried.iter().flat_map(|mail| &mail.files).cloned().collect(),
            // A launch is timed from when it starts, which a cap on concurrency may put off.
            expires_in: member.launch.is_none().then_some(checkin.timeout),
            ..Request::new(
                Kind::CheckinCall(Work::default(), run.id.clone()),
                &team.name,
                &AgentName::bridge(),
                to,
                op.now,
            )
        };
        let call = match member.launch {
            None => requests::open(op, &speaker, call).await?,
            Some(settings) => {
                // It needs no mail, card or deadline, which leaves only the row.
                let record =
                    LaunchRecord { process: Some(engine.process.clone()), ..LaunchRecord::new(&call, &member.name) };
                store::requests::put(&mut op.tx, &call).await?;
                store::launches::put(&mut op.tx, &record).await?;
                records.push((record, settings, engine.active_launches.enter(&call.id)));
                call
            }
        };
        run.agents.push(Part { name: member.name, emoji: member.emoji, request: call.id, ..Part::default() });
    }
    (run.state, run.dispatched_at) = (RunState::Running, Some(op.now));
    store::runs::put(&mut op.tx, &run).await?;
    // The other replicas must know that this one holds launches, or they would not miss it.
    op.tx.wake(store::Topic::Launches);
    op.note_progress(&team.name).await?;
    Ok(records)
}

fn prompt(checkin: &Checkin, team: &Team, agent: &AgentName, memory: &str, now: Time) -> String {
    let template = match checkin.prompt.as_deref().unwrap_or(DEFAULT_PROMPT) {
        timed if timed.contains("{time}") => timed.to_owned(),
        untimed => format!("It is now {{time}}.\n\n{untimed}"),
    };
    let template = match (template.contains("{memory}"), memory.is_empty()) {
        (true, true) => template.replace("{memory}\n\n", ""),
        (false, false) => format!("{}\n\n{{memory}}", template.trim_end()),
        _ => template,
    };
    let (time, lines) = (told_time(now, team.zone), checkin.lines.map_or("four".into(), |lines| lines.to_string()));
    let values = [
        ("time", &*time),
        ("agent", agent.as_str()),
        ("team", team.name.as_str()),
        ("checkin", checkin.name.as_str()),
        ("lines", &lines),
        ("memory", memory),
    ];
    runner::fill(&[template], &values).concat()
}

async fn launch(engine: Engine, record: LaunchRecord, settings: LaunchSettings, _active: Entry) {
    let claim = || {
        engine.operate(async |op| match facts::pause(&mut op.tx, &record.team).await?.is_some() {
            true => launches::records::abandon(op, &record, "the team was paused").await.map(|()| None),
            false => ClaimedLaunch::claim(op, &engine, record.clone()).await,
        })
    };
    if let Some(claimed) = engine.persist(claim).await.flatten() {
        claimed.run_to_end(engine, Some(settings)).await;
    }
}
