//! The `agents` table: what is remembered about each agent.

use super::{Db, Result, Tx, sql};
use crate::domain::{AgentName, Presence, TeamName};

pub async fn put(tx: &mut Tx, team: &TeamName, presence: &Presence) -> Result<()> {
    let put =
        "INSERT INTO agents (team, name, data) VALUES ($1, $2, $3) ON CONFLICT (team, name) DO UPDATE SET data = $3";
    sql::write(tx, query!(put, team, &presence.name, sql::json(presence)?)).await
}

pub async fn get(db: &mut Db, team: &TeamName, name: &AgentName) -> Result<Option<Presence>> {
    sql::first(db, query!("SELECT data FROM agents WHERE team = $1 AND name = $2", team, name)).await
}

pub async fn all(db: &mut Db, team: &TeamName) -> Result<Vec<Presence>> {
    sql::all(db, query!("SELECT data FROM agents WHERE team = $1", team)).await
}
