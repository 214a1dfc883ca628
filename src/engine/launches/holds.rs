//! Sets launches aside while a budget or a lockout stands, and puts them back in line afterwards.

use super::{budget, lockouts, records};
use crate::config::{Config, Team};
use crate::domain::conversations::launch::CUT_OFF_PROMPT;
use crate::domain::wall_clock::end_of_day;
use crate::domain::{Account, Hold, LaunchRecord, Lockout, Note, Outcome, Priority, State, Time, Timer};
use crate::engine::conversations::progress;
use crate::engine::delivery::posting::{self, Draft};
use crate::engine::{Op, Result, requests, usage};
use crate::store;
use crate::store::Db;

/// Holds the launch back if it may not start now, and returns whether it has.
pub async fn apply(op: &mut Op, record: &LaunchRecord, account: Option<&Account>, is_budgeted: bool) -> Result<bool> {
    let Some(team) = op.config.teams.get(&record.team).cloned() else { return Ok(false) };
    if !store::requests::summary(&mut op.tx, &record.request).await?.is_some_and(|it| it.state.is_waiting()) {
        return Ok(false);
    }
    let mut hold = if is_budgeted { budget::check(op, &team).await? } else { None };
    if let (None, Some(account)) = (&hold, account) {
        hold = lockouts::check(op, &team, account).await?;
    }
    let Some(hold) = hold else { return Ok(false) };
    set_aside(op, record, hold).await.map(|()| true)
}

/// A check-in waits for nobody, so its call ends. Other work keeps its record.
pub(super) async fn set_aside(op: &mut Op, record: &LaunchRecord, hold: Hold) -> Result<()> {
    let waiting = records::request_of(op, record).await?.filter(|(_, request)| records::is_awaited(record, request));
    let Some((team, mut request)) = waiting else { return records::abandon(op, record, &hold.to_string()).await };
    if record.run.is_some() {
        let outcome = Outcome::of_bridge(Some(format!("Held back, since {hold}.")), op.now);
        request.kind.work_mut().into_iter().for_each(|work| work.hold = Some(hold.clone()));
        requests::end(op, &team, &mut request, State::Withdrawn, outcome).await?;
        return records::discard(op, record).await;
    }
    if request.kind.is_turn() {
        progress::set_hold(op, &team, &mut request, Some(hold.to_string())).await?;
    } else if record.hold.as_ref() != Some(&hold) {
        let note = Note::new("⏸", &record.agent, format!("is held back, since {hold}. It goes on by itself."));
        posting::to_thread(op, &team, &request, Draft::note(note, Priority::Low)).await?;
    }
    let mut resume_prompt = record.resume_prompt.clone();
    if record.token.is_some() {
        records::discard(op, record).await?;
        resume_prompt = resume_prompt.or(Some(CUT_OFF_PROMPT.into()));
    }
    stands(op, &team, &hold).await?;
    let held =
        LaunchRecord { hold: Some(hold), is_held: true, resume_prompt, ..LaunchRecord::new(&request, &record.agent) };
    Ok(store::launches::put(&mut op.tx, &held).await?)
}

/// Has what is held looked at again, by that time at the latest.
pub async fn look_again(op: &mut Op, time: Time) -> Result<()> {
    if store::timers::find(&mut op.tx, &Timer::Release).await?.is_none_or(|(due, _)| due > time) {
        store::timers::set(&mut op.tx, &Timer::Release, time).await?;
    }
    Ok(())
}

/// Whether it still holds launches back. If so, they are looked at again when it may lapse.
pub async fn stands(op: &mut Op, team: &Team, hold: &Hold) -> Result<bool> {
    let end = match hold {
        Hold::Budget(_) => budget::is_reached(&mut op.tx, team, op.now).await?.then(|| end_of_day(op.now, team.zone)),
        Hold::Lockout(account, _) => lockouts::of(&mut op.tx, account).await?.map(|lockout| lockout.until),
    };
    let Some(end) = end.filter(|end| *end > op.now) else { return Ok(false) };
    look_again(op, end).await.map(|()| true)
}

/// Puts back in line what is no longer held. Each is checked again as it is about to start.
pub async fn release(op: &mut Op) -> Result<()> {
    let config = op.config.clone();
    for team in config.teams.values() {
        budget::review(op, team).await?;
    }
    for record in store::launches::set_aside(&mut op.tx).await?.into_iter().filter(|record| record.is_held) {
        let (Some(team), Some(hold)) = (config.teams.get(&record.team), &record.hold) else { continue };
        if !stands(op, team, hold).await? {
            store::launches::put(&mut op.tx, &LaunchRecord { is_held: false, ..record }).await?;
        }
    }
    Ok(())
}

/// A sentence for each thing that holds the team's launches back now.
pub async fn standing(db: &mut Db, config: &Config, team: &Team, now: Time) -> Result<Vec<String>> {
    let budget = budget::is_reached(db, team, now).await?.then(|| Hold::Budget(usage::day_of(team, now)));
    let lockouts = lockouts::of_team(db, config, team, now).await?;
    let holds = budget.into_iter().chain(lockouts.iter().map(Lockout::hold));
    Ok(holds.map(|hold| format!("Launches are held back, since {hold}")).collect())
}
