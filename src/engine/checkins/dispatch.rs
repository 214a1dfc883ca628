//! Opens a run's calls, and starts the agents that can be launched.

use std::num::NonZeroUsize;
use std::sync::Arc;

use rand::seq::SliceRandom;
use tokio::task::JoinSet;

use super::lineup::{self, Guarded, Lineup, Member};
use super::precheck::{self, Outputs};
use super::{conclusion, instructions};
use crate::config::{Checkin, Team};
use crate::domain::checkins::run::last_report::{MOST_TASKS, recollection};
use crate::domain::checkins::run::{DEFAULT_PROMPT, told_time};
use crate::domain::wall_clock::end_of_day;
use crate::domain::{
    Addressee, AgentName, GuardResult, Instruction, Kind, LaunchRecord, Lockout, Mail, Memory, Part, PartResult,
    Request, Run, RunState, TaskOrder, TaskSelection, TaskSummary, Time, Trigger, Work, distinct, headline, limits,
    match_key, sha256,
};
use crate::engine::access::roster::Speaker;
use crate::engine::active_launches::Entry;
use crate::engine::launches::claimed::ClaimedLaunch;
use crate::engine::launches::settings::LaunchSettings;
use crate::engine::launches::{budget, holds, lockouts};
use crate::engine::teamwork::tasks::lists;
use crate::engine::{Engine, Error, Op, Result, launches, requests, usage};
use crate::runner;
use crate::store::{self, facts};

/// Returns once the agents that it launched have ended.
pub async fn dispatch(engine: &Engine, run: &Run) -> Result<()> {
    let config = engine.config();
    let Some(checkin) = config.checkins.get(&run.checkin).filter(|checkin| checkin.team == run.team) else {
        return cancel(engine, run, None).await;
    };
    let (team, mut lineup) = (config.team(&checkin.team)?, Lineup::read(&config, checkin).await?);
    lineup.narrow(&mut *engine.read().await?, &team, run).await?;
    let outputs = prechecks(engine, (&team, checkin), run, &lineup).await?;
    let records = match engine.operate(async |op| open(op, engine, run, checkin, (lineup, outputs)).await).await {
        Err(Error::Refused(refusal)) => return cancel(engine, run, Some(refusal.to_string())).await,
        other => other?,
    };

    let mut running = JoinSet::new();
    for prepared in records {
        if running.len() >= checkin.concurrency.map_or(usize::MAX, NonZeroUsize::get) {
            running.join_next().await;
        }
        let (own, work) = (engine.clone(), Box::pin(launch(engine.clone(), prepared)));
        running.spawn(async move { own.contain_launch(work).await });
    }
    while running.join_next().await.is_some() {}
    Ok(())
}

async fn pending(op: &mut Op, run: &Run) -> Result<Option<Run>> {
    Ok(store::runs::get(&mut op.tx, &run.id).await?.filter(|run| run.state == RunState::Pending))
}

async fn cancel(engine: &Engine, run: &Run, cause: Option<String>) -> Result<()> {
    let end = async |op: &mut Op| {
        let Some(mut run) = pending(op, run).await? else { return Ok(()) };
        run.problems.extend(cause);
        conclusion::end(op, &mut run, RunState::Cancelled).await
    };
    engine.operate(end).await
}

/// None are run for a run on demand, or for one that a guard is going to stop.
async fn prechecks(engine: &Engine, (team, checkin): (&Team, &Checkin), run: &Run, lineup: &Lineup) -> Result<Outputs> {
    let has_one =
        |name: &&AgentName| run.is_scheduled() && team.agents.get(*name).is_some_and(|it| it.precheck.is_some());
    let mut agents: Vec<_> = lineup.members.iter().map(|member| &member.name).filter(has_one).cloned().collect();
    if !agents.is_empty()
        && let GuardResult::Skip(_) = lineup.check_guards(&mut *engine.read().await?, team, checkin, run).await?.result
    {
        agents.clear();
    }
    Ok(precheck::run(engine, &engine.config(), (team, checkin), agents).await)
}

struct Prepared {
    record: LaunchRecord,
    settings: LaunchSettings,
    is_budgeted: bool,
    _active: Entry,
}

async fn open(
    op: &mut Op,
    engine: &Engine,
    run: &Run,
    checkin: &Checkin,
    (lineup, outputs): (Lineup, Outputs),
) -> Result<Vec<Prepared>> {
    let Some(mut run) = pending(op, run).await? else { return Ok(Vec::new()) };
    let team = op.config.team(&run.team)?;
    lineup::enrol(op, checkin, &lineup.found).await?;
    let Guarded { result, mut memory, urgent } = lineup.check_guards(&mut op.tx, &team, checkin, &run).await?;
    let stored = facts::checkin_memory(&checkin.name);
    (run.problems, run.warnings, run.muted) = (lineup.problems, lineup.warnings, lineup.muted);
    let lifted_by = match result {
        GuardResult::Go(lifted_by) => lifted_by,
        GuardResult::Skip(state) => {
            stored.set(&mut op.tx, &memory).await?;
            for member in lineup.members.iter().filter(|_| matches!(state, RunState::QuietHours | RunState::Recovery)) {
                count_saved(op, &team, &mut run, &member.name).await?;
            }
            return conclusion::end(op, &mut run, state).await.map(|()| Vec::new());
        }
    };
    let is_reached = budget::is_reached(&mut op.tx, &team, op.now).await?;
    let past_budget = memory.pass_budget(is_reached, &urgent);
    stored.set(&mut op.tx, &memory).await?;
    run.lifted_by = distinct(lifted_by.into_iter().chain(past_budget.iter().filter(|_| is_reached).cloned()));
    let owners = Vec::from_iter(past_budget.iter().map(|matter| owner_of(matter, &lineup.members)));

    if lineup.members.is_empty() && !run.is_release() {
        run.problems.push(format!("There is no agent to run. See crewline checkin run {} --dry-run", checkin.name));
    }
    (run.title, run.lines) = (checkin.title.clone(), checkin.lines);
    run.due = if checkin.always { due_today(op, &team).await? } else { Vec::new() };
    let instructions = instructions::all(&mut op.tx, &team).await?;
    let caller = Caller { engine, team: &team, checkin, memory, urgent, instructions, outputs };
    let mut records = Vec::new();
    for member in lineup.members {
        // A flag in one agent's notes is no reason to launch the others.
        let is_urgent = owners.iter().any(|owner| owner.as_ref().is_none_or(|owner| *owner == member.name));
        let is_budgeted = !is_urgent && !matches!(run.trigger, Trigger::Chat { .. });
        records.extend(caller.call(op, &mut run, member, is_budgeted).await?);
    }
    prepare_probes(op, &run, &mut records).await?;
    (run.state, run.dispatched_at) = (RunState::Running, Some(op.now));
    store::runs::put(&mut op.tx, &run).await?;
    // The other replicas must know that this one holds launches, or they would not miss it.
    op.tx.wake(store::Topic::Launches);
    op.note_progress(&team.name).await?;
    Ok(records)
}

/// The agent in whose notes an urgent matter is flagged.
fn owner_of(matter: &str, members: &[Member]) -> Option<AgentName> {
    let folder = match_key(matter.split_once("/working.md")?.0);
    members.iter().map(|member| &member.name).find(|name| name.key() == folder).cloned()
}

async fn count_saved(op: &mut Op, team: &Team, run: &mut Run, agent: &AgentName) -> Result<()> {
    run.saved_launches += 1;
    usage::count_saved(op, team, agent, &run.checkin).await
}

async fn prepare_probes(op: &mut Op, run: &Run, records: &mut [Prepared]) -> Result<()> {
    let locked_out = lockouts::all(&mut op.tx).await?;
    if !locked_out.is_empty() {
        // The first is the probe, and must not always be an agent that is refused for reasons of its own.
        records.shuffle(&mut rand::rng());
    }
    for Lockout { account, .. } in locked_out {
        if !run.is_scheduled() && records.iter().any(|it| it.settings.launch.account().key == account.key) {
            lockouts::probe_now(op, &account, run.force).await?;
        }
    }
    Ok(())
}

/// What all of a run's calls are made from.
struct Caller<'a> {
    engine: &'a Engine,
    team: &'a Arc<Team>,
    checkin: &'a Checkin,
    memory: Memory,
    urgent: Vec<String>,
    instructions: Vec<Instruction>,
    outputs: Outputs,
}

impl Caller<'_> {
    /// Adds the agent's part to the run. Returns its launch, if it gets one.
    async fn call(&self, op: &mut Op, run: &mut Run, member: Member, is_budgeted: bool) -> Result<Option<Prepared>> {
        let Self { engine, team, checkin, .. } = *self;
        let Member { name, emoji, launch, .. } = member;
        let mut part = Part { name: name.clone(), emoji, ..Part::default() };
        let Some((recalled, carried)) = self.recall(op, run, &name).await? else {
            run.agents.push(Part { result: PartResult::Quiet, was_skipped: true, ..part });
            return count_saved(op, team, run, &name).await.map(|()| None);
        };
        // Its worker is out of the bridge's reach once it has the call.
        if launch.is_none()
            && is_budgeted
            && let Some(hold) = budget::check(op, team).await?
        {
            part.hold(&hold);
            run.agents.push(Part { was_skipped: true, ..part });
            run.holds.insert(name, hold);
            return Ok(None);
        }
        if !carried.is_empty() {
            run.carried.insert(name.clone(), carried.iter().map(|mail| mail.id.clone()).collect());
        }
        let (kind, to) = (Kind::CheckinCall(Work::default(), run.id.clone()), Addressee::Agent(name.clone()));
        let call = Request {
            title: format!("Check-in: {}", checkin.name),
            body: prompt(checkin, team, &name, &recalled, op.now),
            files: carried.into_iter().flat_map(|mail| mail.files).collect(),
            // A launch is timed from when it starts, which a cap on concurrency may put off.
            expires_in: launch.is_none().then_some(checkin.timeout),
            ..Request::new(kind, &team.name, &AgentName::bridge(), to, op.now)
        };
        run.agents.push(Part { request: call.id.clone(), ..part });
        let Some(settings) = launch else {
            return requests::open(op, &Speaker::bridge(team.clone()), call).await.map(|_| None);
        };
        // It needs no mail, card or deadline, which leaves only the row.
        let record = LaunchRecord { process: Some(engine.process.clone()), ..LaunchRecord::new(&call, &name) };
        store::requests::put(&mut op.tx, &call).await?;
        store::launches::put(&mut op.tx, &record).await?;
        Ok(Some(Prepared { record, settings, is_budgeted, _active: engine.active_launches.enter(&call.id) }))
    }

    /// What the agent is reminded of, and the mail that this holds whole. `None` if its precheck saves the call.
    async fn recall(&self, op: &mut Op, run: &mut Run, name: &AgentName) -> Result<Option<(String, Vec<Mail>)>> {
        let mail = store::mail::from_people(&mut op.tx, &run.team, name, limits::PROMPT_COMMENTS).await?;
        let tasks = lists::of_agent(&mut op.tx, &run.team, name, MOST_TASKS).await?;
        let own: Vec<_> = self.instructions.iter().filter(|instruction| instruction.agent == *name).collect();
        let last = self.memory.reports.get(name);
        let (recalled, carried) = recollection(&own, last, (&tasks.tasks, tasks.total), mail, self.team.zone);
        let Some(output) = self.outputs.get(name) else { return Ok(Some((recalled, carried))) };
        // Whatever else the agent would have to act on counts as a change too.
        let ids = Vec::from_iter(own.iter().map(|instruction| &instruction.id));
        let seen = output.as_ref().map(|text| sha256(serde_json::json!((text, &self.urgent, ids)).to_string()));
        let is_unchanged = carried.is_empty() && last.is_some_and(|last| seen.as_ref() == Ok(&last.precheck));
        run.warnings.extend(seen.as_ref().err().map(|failure| format!("The precheck of {name} failed: {failure}")));
        run.prechecks.insert(name.clone(), seen.unwrap_or_default());
        let recalled = format!("{recalled}\n\n{}", precheck::for_prompt(output)).trim().into();
        Ok((!is_unchanged).then_some((recalled, carried)))
    }
}

/// The soonest first.
async fn due_today(op: &mut Op, team: &Team) -> Result<Vec<String>> {
    const LISTED: usize = 20;
    let (zone, now) = (team.zone, op.now);
    let due_by = Some(end_of_day(now, zone) - chrono::TimeDelta::milliseconds(1));
    let today = TaskSelection { due_by, ..TaskSelection::of(&team.name).in_order(TaskOrder::Due) };
    let today = lists::head(&mut op.tx, &today, LISTED).await?;
    let line = |task: &TaskSummary| {
        let due = task.due?;
        let owner = task.owner.as_ref().map(|owner| format!(" ({owner})")).unwrap_or_default();
        let when = match due.with_timezone(&zone).format("%H:%M").to_string() {
            _ if due < now => "Overdue: ".into(),
            time if time == "23:59" => String::new(),
            time => time + " ",
        };
        Some(format!("{when}{}{owner}", headline(&task.title)))
    };
    let more = (today.total > LISTED).then(|| format!("and {} more", today.total - LISTED));
    Ok(today.tasks.iter().filter_map(line).chain(more).collect())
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

async fn launch(engine: Engine, Prepared { record, settings, is_budgeted, _active }: Prepared) {
    let account = settings.launch.account();
    let claim = || {
        engine.operate(async |op| match facts::pause(&mut op.tx, &record.team).await?.is_some() {
            true => launches::records::abandon(op, &record, "the team was paused").await.map(|()| None),
            false if holds::apply(op, &record, Some(&account), is_budgeted).await? => Ok(None),
            false => ClaimedLaunch::claim(op, &engine, record.clone()).await,
        })
    };
    if let Some(claimed) = engine.persist(claim).await.flatten() {
        claimed.run_to_end(engine, Some(settings)).await;
    }
}
