//! The `waiting_counts` table, which follows every change to a request so that counting visits none.

use crate::domain::requests::selection::Target;
use crate::domain::requests::summary::GroupKey;
use crate::domain::{AgentName, Request, TeamName};
use crate::store::conditions::Conditions;
use crate::store::{Db, Result, Tx, sql};

/// Call it before the request is stored.
pub(super) async fn follow(tx: &mut Tx, request: &Request, group: GroupKey) -> Result<()> {
    let select = "SELECT target, audience FROM requests WHERE id = $1 AND closed_at IS NULL";
    let before =
        sql::rows(tx, query!(select, &request.id), |row| Ok((row.text(0)?.to_owned(), row.number(1)?))).await?.pop();
    let target = request.to.agent().map(AgentName::key).unwrap_or_default();
    let after = request.outcome.is_none().then_some((target, group.0));
    if before == after {
        return Ok(());
    }
    let row = |text, (target, group): &(String, i64)| {
        query!(text, &request.team, target, *group, &request.from, request.kind.name())
    };
    let add = "INSERT INTO waiting_counts (team, target, audience, author, kind, total) VALUES ($1, $2, $3, $4, $5, $6)
         ON CONFLICT (team, target, audience, author, kind) DO UPDATE SET total = waiting_counts.total + $6";
    if let Some(before) = &before {
        sql::write(tx, row(add, before).bind(-1)).await?;
        let delete = "DELETE FROM waiting_counts
             WHERE team = $1 AND target = $2 AND audience = $3 AND author = $4 AND kind = $5 AND total = 0";
        sql::write(tx, row(delete, before)).await?;
    }
    if let Some(after) = &after {
        sql::write(tx, row(add, after).bind(1)).await?;
    }
    Ok(())
}

/// This table and `requests` have the same `target` column.
pub(super) fn addressed_to(all: &mut Conditions, target: &Target) {
    match target {
        Target::People => all.plain("target = ''"),
        Target::AnyAgent => all.plain("target <> ''"),
        Target::Agent(agent) => all.add("target = ? AND target <> ''", agent),
    }
}

pub async fn waiting_for(db: &mut Db, team: &TeamName, target: &Target) -> Result<usize> {
    let mut all = Conditions::default();
    addressed_to(&mut all, target);
    total(db, team, all).await
}

pub async fn waiting_from(db: &mut Db, team: &TeamName, author: &AgentName) -> Result<usize> {
    let mut all = Conditions::default();
    all.add("author = ?", author);
    total(db, team, all).await
}

async fn total(db: &mut Db, team: &TeamName, mut all: Conditions) -> Result<usize> {
    all.add("team = ?", team);
    let select = all.query("SELECT CAST(COALESCE(SUM(total), 0) AS BIGINT) FROM waiting_counts", "");
    Ok(sql::number(db, select).await? as usize)
}
