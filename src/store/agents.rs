//! The `agents` table: what is remembered about each agent.

use super::statement::query;
use super::{Db, Result, Tx, sql};
use crate::domain::{AgentName, Presence, TeamName};

fn cache_key(team: &TeamName, name: &AgentName) -> String {
    format!("agents:{}/{}", team.key(), name.key())
}

pub async fn put(tx: &mut Tx, team: &TeamName, presence: &Presence) -> Result<()> {
    let put = query(
        "INSERT INTO agents (team, name, data) VALUES ($1, $2, $3) ON CONFLICT (team, name) DO UPDATE SET data = $3",
    );
    sql::put_cached(tx, &cache_key(team, &presence.name), put.bind(team.key()).bind(presence.name.key()), presence)
        .await
}

pub async fn get(db: &mut Db, team: &TeamName, name: &AgentName) -> Result<Option<Presence>> {
    let select = query("SELECT data FROM agents WHERE team = $1 AND name = $2").bind(team.key()).bind(name.key());
    sql::cached(db, &cache_key(team, name), select).await
}

pub async fn all(db: &mut Db, team: &TeamName) -> Result<Vec<Presence>> {
    sql::all(db, query("SELECT data FROM agents WHERE team = $1").bind(team.key())).await
}
