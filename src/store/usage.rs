//! The `usage` table: launches and their costs, summed by day, agent and check-in.

use chrono::NaiveDate;

use super::{Db, Result, Tx, sql};
use crate::domain::{AgentName, TeamName, Usage};

/// Dollars are summed as whole millionths.
pub const MICRO: f64 = 1e6;

pub fn micro_usd(usage: Usage) -> i64 {
    (usage.cost_usd.unwrap_or_default() * MICRO).round() as i64
}

/// `checkin` is the key of its name, or empty.
pub async fn add(
    tx: &mut Tx,
    (team, day): (&TeamName, NaiveDate),
    (agent, checkin): (&AgentName, &str),
    usage: Usage,
) -> Result<()> {
    let add = "INSERT INTO usage (team, day, agent, checkin, launches, with_cost, micro_usd, saved)
               VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
               ON CONFLICT (team, day, agent, checkin) DO UPDATE SET launches = usage.launches + $5,
                   with_cost = usage.with_cost + $6, micro_usd = usage.micro_usd + $7, saved = usage.saved + $8";
    let [launches, with_cost, saved] = [usage.launches, usage.with_cost, usage.saved].map(|count| count as i64);
    let (day, agent) = (day.to_string(), agent.as_str());
    sql::write(tx, query!(add, team, day, agent, checkin, launches, with_cost, micro_usd(usage), saved)).await
}

#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum By {
    Day,
    Agent,
    Checkin,
}

/// From the day `since` on, with each value of the column.
pub async fn sums(db: &mut Db, team: &TeamName, since: NaiveDate, by: By) -> Result<Vec<(String, Usage)>> {
    let sums = ["launches", "with_cost", "micro_usd", "saved"].map(|column| format!("CAST(SUM({column}) AS BIGINT)"));
    let select = format!("SELECT {by}, {} FROM usage WHERE team = $1 AND day >= $2 GROUP BY {by}", sums.join(", "));
    sql::rows(db, query!(select, team, since.to_string()), |row| {
        let count = |column| row.number(column).map(i64::unsigned_abs);
        let (launches, with_cost, saved) = (count(1)?, count(2)?, count(4)?);
        let cost_usd = Some(count(3)? as f64 / MICRO).filter(|_| with_cost > 0);
        Ok((row.text(0)?.into(), Usage { launches, with_cost, cost_usd, saved }))
    })
    .await
}
