//! Counts launches and their costs, and sums them up for people.

use std::collections::BTreeMap;

use chrono::{Datelike, NaiveDate};

use super::{Op, Result};
use crate::config::{Config, Team};
use crate::domain::{AgentName, BudgetDay, CheckinName, Request, Time, Usage};
use crate::store::usage::{By, micro_usd};
use crate::store::{self, Db, counters, facts};
use crate::wire::{Period, UsageView};

/// The name of the running totals, whose labels are the fields of a [`Usage`].
pub const TOTALS: &str = "usage";

pub fn day_of(team: &Team, time: Time) -> NaiveDate {
    time.with_timezone(&team.zone).date_naive()
}

async fn add(op: &mut Op, team: &Team, at: Time, by: (&AgentName, &str), usage: Usage) -> Result<()> {
    store::usage::add(&mut op.tx, (&team.name, day_of(team, at)), by, usage).await?;
    let counts = [("launches", usage.launches), ("with_cost", usage.with_cost), ("saved", usage.saved)];
    let amounts =
        counts.map(|(label, count)| (label, count as i64)).into_iter().chain([("micro_usd", micro_usd(usage))]);
    for (label, amount) in amounts.filter(|(_, amount)| *amount > 0) {
        counters::add(&mut op.tx, TOTALS, label, amount).await?;
    }
    Ok(())
}

async fn checkin_of(op: &mut Op, request: &Request) -> Result<String> {
    let Some(run) = request.run() else { return Ok(String::new()) };
    Ok(store::runs::checkin_of(&mut op.tx, run).await?.unwrap_or_default())
}

/// For the agent that the request is addressed to.
pub async fn count_launch(op: &mut Op, team: &Team, request: &Request) -> Result<()> {
    let (Some(agent), checkin) = (request.to.agent(), checkin_of(op, request).await?) else { return Ok(()) };
    add(op, team, op.now, (agent, &checkin), Usage { launches: 1, ..Usage::default() }).await
}

pub async fn count_saved(op: &mut Op, team: &Team, agent: &AgentName, checkin: &CheckinName) -> Result<()> {
    add(op, team, op.now, (agent, &checkin.key()), Usage { saved: 1, ..Usage::default() }).await
}

/// Counts it for the day on which the launch began, and notes it on the request, which the caller stores.
pub async fn add_cost(
    op: &mut Op,
    team: &Team,
    (agent, began): (&AgentName, Time),
    request: &mut Request,
    mut cost: f64,
) -> Result<()> {
    // A session gives a running total, which some start again from nothing when they are loaded.
    if request.kind.is_turn()
        && let Some(mut conversation) = store::conversations::around(&mut op.tx, request).await?
        && conversation.session.id.is_some()
    {
        let before = conversation.session.cost_usd.replace(cost);
        store::conversations::put(&mut op.tx, &conversation).await?;
        let Some(before) = before else { return Ok(()) };
        cost -= if before <= cost { before } else { 0.0 };
    }
    if let Some(work) = request.kind.work_mut() {
        work.cost_usd = Some(work.cost_usd.unwrap_or_default() + cost);
    }
    let checkin = checkin_of(op, request).await?;
    add(op, team, began, (agent, &checkin), Usage { with_cost: 1, cost_usd: Some(cost), ..Usage::default() }).await
}

/// What the team has used today, and what has become of its budget.
pub async fn today(db: &mut Db, team: &Team, now: Time) -> Result<(Usage, BudgetDay)> {
    let day = day_of(team, now);
    let used = store::usage::sums(db, &team.name, day, By::Day).await?.pop().unwrap_or_default().1;
    Ok((used, budget_day(db, team, day).await?))
}

async fn budget_day(db: &mut Db, team: &Team, day: NaiveDate) -> Result<BudgetDay> {
    let stored = facts::budget_day(&team.name).get(db).await?.filter(|stored| stored.day == day);
    Ok(stored.unwrap_or(BudgetDay { day, ..BudgetDay::default() }))
}

async fn period(db: &mut Db, config: &Config, team: &Team, since: NaiveDate) -> Result<Period> {
    let mut period = Period::default();
    for (agent, usage) in store::usage::sums(db, &team.name, since, By::Agent).await? {
        period.total += usage;
        *period.agents.entry(agent.parse().unwrap_or_default()).or_default() += usage;
    }
    for (key, usage) in store::usage::sums(db, &team.name, since, By::Checkin).await? {
        let Ok(name) = key.parse::<CheckinName>() else { continue };
        period.checkins.insert(config.checkins.get(&name).map_or(name, |checkin| checkin.name.clone()), usage);
    }
    Ok(period)
}

pub async fn view(db: &mut Db, config: &Config, team: &Team, now: Time) -> Result<UsageView> {
    let BudgetDay { day, raised_at, .. } = budget_day(db, team, day_of(team, now)).await?;
    let first = day.with_day(1).unwrap_or(day);
    let days = store::usage::sums(db, &team.name, first, By::Day).await?.into_iter();
    Ok(UsageView {
        day,
        today: period(db, config, team, day).await?,
        month: period(db, config, team, first).await?,
        days: BTreeMap::from_iter(days.filter_map(|(day, usage)| Some((day.parse().ok()?, usage)))),
        budget: team.budget.is_set().then(|| team.budget.after(raised_at)),
    })
}

pub async fn read(engine: &super::Engine, team: &Team) -> Result<UsageView> {
    view(&mut *engine.read().await?, &engine.config(), team, engine.clock.now()).await
}
