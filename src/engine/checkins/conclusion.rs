//! Reads what a run's agents said, and decides whether people hear of it now, in the morning or not at all.

use std::collections::HashMap;
use std::time::Duration;

use crate::config::{Checkin, Config, Team};
use crate::domain::attention::ring::Timing;
use crate::domain::checkins::recovery::Recovery;
use crate::domain::checkins::run::summary;
use crate::domain::requests::selection::Selection;
use crate::domain::requests::summary::Reference;
use crate::domain::{
    AgentName, Chat, Destination, Digest, Event, EventKind, Hold, Memory, Note, Part, PartResult, Place, Post,
    Priority, RequestId, Run, RunId, RunState, State, Subject, Trigger, Via, headline,
};
use crate::engine::checkins::urgency;
use crate::engine::delivery::posting::{self, Draft};
use crate::engine::delivery::quiet;
use crate::engine::happened::Happened;
use crate::engine::launches::{holds, lockouts};
use crate::engine::{Op, Result, requests};
use crate::store::{self, Db, facts};

/// Brings each agent's part up to date with its call, while the run is running.
pub async fn observe(db: &mut Db, config: &Config, run: &mut Run) -> Result<()> {
    if run.state != RunState::Running {
        return Ok(());
    }
    let routine = config.checkins.get(&run.checkin).map_or(&[][..], |checkin| &checkin.routine);
    let calls = store::requests::calls_of_bridge(db, &run.team, run.created_at).await?;
    let mut calls: HashMap<_, _> = calls.into_iter().map(|call| (call.id.clone(), call)).collect();
    for part in run.agents.iter_mut().filter(|part| !part.was_skipped) {
        let call = match calls.remove(&part.request) {
            // A clock that was set back can end a call before its run began.
            None => store::requests::get(db, &part.request).await?,
            found => found,
        };
        run.holds.extend(call.as_ref().and_then(|call| Some((part.name.clone(), call.work()?.hold.clone()?))));
        match call {
            Some(call) => part.observe(&call, routine),
            None => part.fail("its call is no longer stored"),
        }
    }
    Ok(())
}

/// Ends a running run if all its calls have ended. Otherwise returns one that hasn't.
pub async fn conclude(op: &mut Op, id: &RunId) -> Result<Option<RequestId>> {
    let Some(mut run) = store::runs::get(&mut op.tx, id).await?.filter(|run| run.state == RunState::Running) else {
        return Ok(None);
    };
    let Ok(team) = op.config.team(&run.team) else {
        return end(op, &mut run, RunState::Cancelled).await.map(|()| None);
    };
    let calls = Selection::referring_to(&team.name, Reference::Run(id.clone()));
    while let Some(call) = store::requests::first(&mut op.tx, &calls).await? {
        // One whose time is up expires as it is loaded.
        if requests::load(op, &call.id).await?.1.state.is_waiting() {
            return Ok(Some(call.id.clone()));
        }
    }
    let state = sum_up(op, &team, &mut run).await?;
    end(op, &mut run, state).await.map(|()| None)
}

/// Takes in all that the agents said and did, and sends the digest if that earns one.
async fn sum_up(op: &mut Op, team: &Team, run: &mut Run) -> Result<RunState> {
    observe(&mut op.tx, &op.config, run).await?;
    let with_new_tasks = add_tasks(op, run).await?;
    let has_rung = add_alerts(op, run).await?;
    if was_only_stopped(run) {
        run.was_stopped = true;
        return Ok(RunState::Cancelled);
    }
    reword_lifted_holds(op, run).await?;
    add_questions(op, run).await?;
    add_permissions(op, run).await?;
    add_denials(op, run).await?;
    acknowledge_mail(op, run).await?;

    let stored = facts::checkin_memory(&run.checkin);
    let mut memory = stored.get(&mut op.tx).await?.unwrap_or_default();
    let checkin = op.config.checkins.get(&run.checkin).map(AsRef::as_ref);
    remember(run, &mut memory, checkin, &with_new_tasks);
    let state = judge(run, &mut memory.recovery, checkin, &has_rung);
    memory.held.retain(|name, _| run.agents.iter().all(|part| part.name != *name));
    memory.held.extend(run.holds.clone());
    if !memory.held.is_empty() {
        holds::look_again(op, op.now).await?;
    }
    stored.set(&mut op.tx, &memory).await?;
    if state == RunState::Reported {
        send_or_hold(op, team, run, !has_rung.is_empty()).await?;
    }
    Ok(state)
}

/// How the run ends, whether its digest rings, and what that does to recovery mode.
fn judge(run: &mut Run, recovery: &mut Recovery, checkin: Option<&Checkin>, has_rung: &[AgentName]) -> RunState {
    let bridge = AgentName::bridge();
    let failures = run.failures().map(|part| (&part.name, part.cause.as_deref().unwrap_or_default()));
    let blocked = run.agents.iter().filter_map(|part| Some((&part.name, part.blocked_on.as_deref()?)));
    let problems = run.problems.iter().map(|problem| (&bridge, problem.as_str()));
    let failures: Vec<_> = failures.chain(blocked).chain(problems).collect();
    let is_still_held = run.is_release() && run.agents.iter().all(|part| part.result == PartResult::Held);
    let is_briefing = checkin.is_some_and(|checkin| checkin.always) && !is_still_held;
    let has_only_rung = |part: &Part| has_rung.contains(&part.name) && part.report.is_empty() && part.tasks.is_empty();
    let rings = run.with(PartResult::News).any(|part| !part.is_reminder && !has_only_rung(part));
    let Recovery { all_clear_runs, last_dispatched, .. } = *recovery;
    let must_ring = recovery.record(run.nominal_time(), rings, failures.iter().copied()) || is_briefing;
    let state = match () {
        () if must_ring || run.with(PartResult::News).next().is_some() => RunState::Reported,
        () if !failures.is_empty() => RunState::KnownFailures,
        () if !run.holds.is_empty() => RunState::Held,
        () if run.asking().next().is_some() => RunState::Waiting,
        () => RunState::AllClear,
    };
    run.is_silent = !must_ring;
    // It was for a few agents only, and must not put off the others' next run.
    if run.is_release() {
        recovery.last_dispatched = last_dispatched;
    }
    if run.is_release() || !run.holds.is_empty() || state == RunState::Waiting || !has_rung.is_empty() {
        recovery.all_clear_runs = recovery.all_clear_runs.min(all_clear_runs);
    }
    state
}

/// Whether all that the digest would say is that a person stopped the agents.
fn was_only_stopped(run: &Run) -> bool {
    let mut not_quiet = run.agents.iter().filter(|part| part.result != PartResult::Quiet).peekable();
    not_quiet.peek().is_some() && not_quiet.all(|part| part.was_stopped) && run.problems.is_empty()
}

/// Puts the tasks that the bridge saw agents add in place of those that they name. Returns those agents.
async fn add_tasks(op: &mut Op, run: &mut Run) -> Result<Vec<AgentName>> {
    let (mut tasks, mut agents) =
        (store::tasks::added_by_launches(&mut op.tx, &run.team, run.created_at).await?, Vec::new());
    for part in &mut run.agents {
        let added: Vec<_> = tasks.extract_if(.., |task| task.launch.as_ref() == Some(&part.request)).collect();
        if !added.is_empty() {
            agents.push(part.name.clone());
            part.tasks = added.into_iter().map(|task| task.title).collect();
            if part.result == PartResult::Quiet {
                part.result = PartResult::News;
            }
        }
    }
    Ok(agents)
}

/// A probe in this very run may have found the account working, and people have been told so.
async fn reword_lifted_holds(op: &mut Op, run: &mut Run) -> Result<()> {
    for part in &mut run.agents {
        if let Some(Hold::Lockout(account, _)) = run.holds.get(&part.name)
            && lockouts::of(&mut op.tx, account).await?.is_none()
        {
            part.cause = Some(format!("{} has only just come back", account.name));
        }
    }
    Ok(())
}

/// Marks the agents whose urgent alert really went out, and returns them. Whatever they then say, all is not clear.
async fn add_alerts(op: &mut Op, run: &mut Run) -> Result<Vec<AgentName>> {
    let (mut alerted, mut names) = (store::agents::all(&mut op.tx, &run.team).await?, Vec::new());
    alerted.retain(|agent| agent.urgent.last_tried() >= run.dispatched_at);
    for part in run.agents.iter_mut().filter(|part| !part.was_skipped && alerted.iter().any(|it| it.name == part.name))
    {
        part.urgent_sent = true;
        names.push(part.name.clone());
        if part.result == PartResult::Quiet {
            part.result = PartResult::News;
        }
    }
    Ok(names)
}

/// An agent that came to no report because people haven't answered it has not failed.
async fn add_questions(op: &mut Op, run: &mut Run) -> Result<()> {
    for part in &mut run.agents {
        let asked = Selection::referring_to(&run.team, Reference::AskedIn(part.request.clone()));
        part.question = store::requests::first(&mut op.tx, &asked).await?.map(|question| headline(&question.title));
        if part.question.is_some() && (part.stayed_silent() || part.result == PartResult::Quiet) {
            (part.result, part.cause) = (PartResult::Waiting, None);
        }
    }
    Ok(())
}

/// An agent that lacked a call may not have seen all that it reports on, so its silence is no all clear.
async fn add_permissions(op: &mut Op, run: &mut Run) -> Result<()> {
    for part in &mut run.agents {
        let mut waiting = Vec::new();
        for id in &part.permissions {
            let Some(asked) = store::requests::summary(&mut op.tx, id).await? else { continue };
            let what = match asked.state {
                State::Approved => "was allowed too late for this digest, and reports in the thread of",
                state if state.is_waiting() => {
                    waiting.push(asked.title);
                    continue;
                }
                _ => "had to do without",
            };
            run.problems.push(format!("{} {what} {} ({})", part.name, asked.title, asked.verdict()));
        }
        part.blocked_on = (!waiting.is_empty()).then(|| waiting.join("; "));
        if part.blocked_on.is_some() && (part.result == PartResult::Quiet || part.stayed_silent()) {
            (part.result, part.cause) = (PartResult::Waiting, None);
        }
    }
    Ok(())
}

/// The calls that its runtime refused, with nobody asked.
async fn add_denials(op: &mut Op, run: &mut Run) -> Result<()> {
    for part in run.agents.iter().filter(|part| !part.denied.is_empty()) {
        let problem = format!("{} was denied, and no person decided that: {}", part.name, part.denied.join(", "));
        let event = Event { run: Some(run.id.clone()), ..Event::new(EventKind::Checkin, &run.team, op.now) };
        op.record(event.saying(format!("{}: {problem}", run.checkin))).await?;
        run.problems.push(problem);
    }
    Ok(())
}

async fn acknowledge_mail(op: &mut Op, run: &mut Run) -> Result<()> {
    let mut carried = std::mem::take(&mut run.carried);
    for part in run.with(PartResult::News).chain(run.with(PartResult::Quiet)) {
        for id in carried.remove(&part.name).unwrap_or_default() {
            store::mail::acknowledge(&mut op.tx, &run.team, &part.name, &id).await?;
        }
    }
    Ok(())
}

/// Keeps each agent's report, and in a scheduled run takes out what only repeats it.
fn remember(run: &mut Run, memory: &mut Memory, checkin: Option<&Checkin>, with_new_tasks: &[AgentName]) {
    let now = run.nominal_time();
    let within = checkin.filter(|_| run.is_scheduled()).map(|checkin| checkin.repeat_after).unwrap_or_default();
    if !run.is_release() {
        memory.reports.retain(|name, _| run.muted.contains(name) || run.agents.iter().any(|part| part.name == *name));
    }
    for part in &mut run.agents {
        let last = memory.reports.entry(part.name.clone()).or_default();
        let saw_all = part.denied.is_empty() && part.permissions.is_empty();
        let has_succeeded = matches!(part.result, PartResult::Quiet | PartResult::News) && saw_all;
        if let Some(seen) = run.prechecks.remove(&part.name).filter(|_| has_succeeded) {
            last.precheck = seen;
        }
        let within = if with_new_tasks.contains(&part.name) { Duration::ZERO } else { within };
        last.sift(part, now, within, |text| is_flagged(text, checkin));
    }
}

fn is_flagged(text: &str, checkin: Option<&Checkin>) -> bool {
    !urgency::flags(text, checkin.and_then(|checkin| checkin.urgent_pattern.as_ref())).is_empty()
}

async fn send_or_hold(op: &mut Op, team: &Team, run: &mut Run, has_rung: bool) -> Result<()> {
    let checkin = op.config.checkins.get(&run.checkin).map(AsRef::as_ref);
    let is_urgent = !run.lifted_by.is_empty()
        || run.with(PartResult::News).any(|part| part.urgent_sent || is_flagged(&part.report, checkin));
    let priority = match quiet::until(&mut op.tx, team, op.now).await? {
        Some(_) if is_urgent && !has_rung && !run.is_silent => Priority::Urgent,
        Some(_) if !is_urgent && !matches!(run.trigger, Trigger::Chat { .. }) => {
            run.digest = Digest::Held;
            return quiet::hold(op, team).await.map(drop);
        }
        _ if run.is_silent => Priority::Low,
        _ => Priority::Normal,
    };
    post(op, team, run, Vec::new(), priority).await
}

async fn post(op: &mut Op, team: &Team, run: &mut Run, mut runs: Vec<RunId>, priority: Priority) -> Result<()> {
    let draft = Draft::new(Post::Digest { run: run.id.clone(), whole: false }, priority).awaited();
    let timing = if matches!(run.trigger, Trigger::Chat { .. }) { Timing::Answer } else { Timing::Ordinary };
    let gist = headline(&summary(std::slice::from_ref(run)));
    let draft = draft.timed(timing).listed_as(format!("🤖 The digest of {}: {gist}", run.checkin));
    let chats = posting::to_team(op, team, Subject::Digest, Destination::Top, draft).await?;
    let speaks = op.config.checkins.get(&run.checkin).is_some_and(|checkin| checkin.speak.is_some());
    runs.push(run.id.clone());
    (run.wants_voice, run.digest) = (speaks && !chats.is_empty(), Digest::Posted { runs, chats });
    Ok(())
}

/// Sends the team's held digests as one.
pub async fn release_held(op: &mut Op, team: &Team) -> Result<()> {
    let mut held = store::runs::held(&mut op.tx, &team.name).await?;
    let Some(mut last) = held.pop() else { return Ok(()) };
    for run in &mut held {
        run.digest = Digest::Within(last.id.clone());
        store::runs::put(&mut op.tx, run).await?;
    }
    let priority = if held.iter().chain([&last]).all(|run| run.is_silent) { Priority::Low } else { Priority::Normal };
    post(op, team, &mut last, held.into_iter().map(|run| run.id).collect(), priority).await?;
    Ok(store::runs::put(&mut op.tx, &last).await?)
}

/// Stores how the run ended, and tells whoever asked for it in a chat that gets no digest.
pub async fn end(op: &mut Op, run: &mut Run, state: RunState) -> Result<()> {
    (run.state, run.ended_at) = (state, Some(op.now));
    store::runs::put(&mut op.tx, run).await?;
    op.react(Happened::RunEnded(run)).await?;
    let outcome = run.silence().map_or_else(|| run.footer(), String::from);
    tracing::info!(checkin = %run.checkin, run = %run.id, outcome, "a check-in ended");
    let is_news = state == RunState::Reported;
    let event = Event { run: Some(run.id.clone()), is_news, ..Event::new(EventKind::Checkin, &run.team, op.now) }
        .saying(format!("{}: {outcome}", run.checkin));
    let Trigger::Chat { person, chat } = &run.trigger else { return op.record(event).await };
    op.record(event.by(person, Via::Chat(chat.platform))).await?;

    let what = match (&run.digest, state) {
        (Digest::Posted { chats, .. }, _) if chats.contains(chat) => return Ok(()),
        (Digest::Posted { chats, .. }, _) if chats.is_empty() => "has a digest, but no chat takes digests.".into(),
        (Digest::Posted { .. }, _) => "has posted its digest in the team's chat.".into(),
        (_, RunState::AllClear) => format!("is all clear. {outcome}."),
        (_, RunState::QuietHours | RunState::Recovery) => {
            format!("did not run: {}. To run it anyway: /checkin {} force", outcome.trim_end_matches('.'), run.checkin)
        }
        _ => format!("· {outcome}"),
    };
    let place = Destination::At(Place { room: chat.room, topic: chat.topic, reply_to: None });
    Draft::note(Note::new("🤖", &run.checkin, what), Priority::Low).queue(op, None, *chat, place).await
}

/// In reply to a tap. One that is already on its way to the chat is enough.
pub async fn post_whole_digest(op: &mut Op, team: &Team, run: &RunId, chat: Chat, place: Place) -> Result<()> {
    let draft = Draft::new(Post::Digest { run: run.clone(), whole: true }, Priority::Low).awaited();
    let item = draft.item(op, Some(team), chat, Destination::At(place));
    let queued = store::outbox::about_run(&mut op.tx, run).await?;
    if !queued.iter().any(|queued| (&queued.item.post, queued.item.chat) == (&item.post, chat)) {
        store::outbox::push(&mut op.tx, &item).await?;
    }
    Ok(())
}
