//! Questions about all of a person's teams at once, which cost no more for those where nothing happens.

use std::collections::BTreeSet;

use super::conditions::Conditions;
use super::{Db, Result, Topic, Tx, sql};
use crate::domain::{TeamName, Teams, Time};

/// Narrows `column` to the teams if they are few. Among many, it is faster to read every team's rows and pass over some.
pub(super) fn roughly(column: &'static str, teams: &Teams) -> Conditions {
    let mut all = Conditions::default();
    match teams.names().len() {
        ..=20 => all.one_of(column, teams.names().iter().map(|team| team.key())),
        _ => all.plain(format!("{column} IS NOT NULL")),
    }
    all
}

/// Has open web pages look again.
pub async fn note_change(tx: &mut Tx, team: &TeamName, at: Time) -> Result<()> {
    tx.wake(Topic::Events(team.clone()));
    let put = "INSERT INTO team_versions (team, version)
         VALUES ($1, (SELECT CASE WHEN MAX(version) >= $2 THEN MAX(version) + 1 ELSE $2 END FROM team_versions))
         ON CONFLICT (team) DO UPDATE SET version = excluded.version";
    sql::write(tx, query!(put, team, at.timestamp_micros())).await
}

/// Each with its version, the latest first. No event of a team is later than its version, read as a time.
pub async fn last_changed(db: &mut Db, teams: &Teams<'_>, limit: usize) -> Result<Vec<(TeamName, Time)>> {
    let mut read = limit.max(1);
    loop {
        let mut all = roughly("team", teams);
        let tail = format!("ORDER BY version DESC LIMIT {}", all.bind(read));
        let select = all.query("SELECT team, version FROM team_versions", &tail);
        let mut found: Vec<(TeamName, Time)> = sql::rows(db, select, |row| {
            Ok((sql::parsed(row)?, Time::from_timestamp_micros(row.number(1)?).unwrap_or_default()))
        })
        .await?;
        let is_all = found.len() < read;
        found.retain(|(team, _)| teams.contains(team));
        if is_all || found.len() >= limit {
            found.truncate(limit);
            return Ok(found);
        }
        read *= 8;
    }
}

/// Those with a fact that warns, with items in the outbox that were set aside, or with a callback that is not sent.
pub async fn with_warnings(db: &mut Db, teams: &Teams<'_>) -> Result<BTreeSet<TeamName>> {
    let mut found = BTreeSet::new();
    for (column, table, condition) in [
        ("warns", "facts", "TRUE"),
        ("team", "outbox", "failed = 1 AND team <> ''"),
        ("team", "callbacks", "state <> 'sent'"),
    ] {
        let mut all = roughly(column, teams);
        all.plain(condition);
        let select = all.query(&format!("SELECT DISTINCT {column} FROM {table}"), "");
        found.extend(sql::rows(db, select, sql::parsed).await?.into_iter().filter(|team| teams.contains(team)));
    }
    Ok(found)
}
