//! A team's budget for the day, and the one card that reaching it raises.

use super::holds;
use crate::config::Team;
use crate::domain::{Addressee, BudgetDay, Cause, Hold, Request, Time, Usage};
use crate::engine::teamwork::auto_escalations::{self, RAISE_FOR_TODAY};
use crate::engine::{Op, Result, usage};
use crate::store::{Db, facts};

/// What has been used today, if that has reached the budget.
async fn reached(db: &mut Db, team: &Team, now: Time) -> Result<Option<(Usage, BudgetDay)>> {
    if !team.budget.is_set() {
        return Ok(None);
    }
    let (used, day) = usage::today(db, team, now).await?;
    Ok(team.budget.after(day.raised_at).is_reached_by(used).then_some((used, day)))
}

pub async fn is_reached(db: &mut Db, team: &Team, now: Time) -> Result<bool> {
    Ok(reached(db, team, now).await?.is_some())
}

/// For a launch that no person started. The first that is held raises the card.
pub async fn check(op: &mut Op, team: &Team) -> Result<Option<Hold>> {
    let Some((used, day)) = reached(&mut op.tx, team, op.now).await? else { return Ok(None) };
    if !day.is_asked {
        facts::budget_day(&team.name).set(&mut op.tx, &BudgetDay { is_asked: true, ..day }).await?;
        let title = format!("Today's budget is used up. Allow another {}?", team.budget);
        let body = format!(
            "So far: {used}. Check-ins and agents' handoffs are held until midnight. What people ask for still runs."
        );
        auto_escalations::raise(op, team, Addressee::People, Cause::Budget, title, body).await?;
    }
    Ok(Some(Hold::Budget(day.day)))
}

pub async fn answered(op: &mut Op, team: &Team, request: &Request) -> Result<()> {
    let option = request.outcome.as_ref().and_then(|outcome| outcome.option.as_deref());
    if !request.is_about_budget() || option != Some(RAISE_FOR_TODAY) {
        return Ok(());
    }
    let (raised_at, day) = usage::today(&mut op.tx, team, op.now).await?;
    facts::budget_day(&team.name).set(&mut op.tx, &BudgetDay { raised_at, is_asked: false, ..day }).await?;
    holds::look_again(op, op.now).await
}

/// Takes the card back if the config now allows more.
pub(super) async fn review(op: &mut Op, team: &Team) -> Result<()> {
    let stored = facts::budget_day(&team.name);
    if let Some(day) = stored.get(&mut op.tx).await?.filter(|day| day.is_asked)
        && !is_reached(&mut op.tx, team, op.now).await?
    {
        stored.set(&mut op.tx, &BudgetDay { is_asked: false, ..day }).await?;
        auto_escalations::resolve(op, team, Cause::Budget, "The budget has room again.".into()).await?;
    }
    Ok(())
}
