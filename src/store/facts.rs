//! The `facts` table: small single values, such as a team's pause.

use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::statement::query;
use super::{Db, Result, Tx, sql};
use crate::domain::{
    AgentName, Attention, Availability, BoardMessage, Bundle, Chat, CheckinName, Connection, Memory, Pause, PersonName,
    Platform, ProcessId, RequestId, RoomId, TeamAccess, TeamMode, TeamName, Time,
};

/// Names one row, whose value is a `T`.
pub struct Fact<T>(String, PhantomData<fn() -> T>);

fn fact<T>(id: String) -> Fact<T> {
    Fact(id, PhantomData)
}

pub async fn pause(db: &mut Db, team: &TeamName) -> Result<Option<Pause>> {
    Ok(team_mode(team).get(db).await?.and_then(|mode| mode.paused))
}

pub fn team_mode(team: &TeamName) -> Fact<TeamMode> {
    fact(format!("mode/{}", team.key()))
}

pub fn attention(person: &PersonName) -> Fact<Attention> {
    fact(format!("attention/{}", person.key()))
}

pub fn availability() -> Fact<Availability> {
    fact("availability".into())
}

/// The teams of the last config.
pub fn teams() -> Fact<Vec<TeamName>> {
    fact("teams".into())
}

/// What replicas sign callbacks with, unless they are given a secret.
pub fn callback_secret() -> Fact<String> {
    fact("callback-secret".into())
}

pub fn bundle(team: &TeamName) -> Fact<Bundle> {
    fact(format!("bundle/{}", team.key()))
}

/// The team's calls that have rung nobody, oldest first.
pub fn unreached(team: &TeamName) -> Fact<Vec<crate::domain::Fallback>> {
    fact(format!("unreached/{}", team.key()))
}

/// When something urgent last rang one of the team's people.
pub fn urgent_ring(team: &TeamName) -> Fact<Time> {
    fact(format!("urgent-ring/{}", team.key()))
}

/// How many routine copies each of the team's chats has lost, since it was too far behind.
pub fn dropped(team: &TeamName) -> Fact<Vec<(Platform, RoomId, usize)>> {
    fact(format!("dropped/{}", team.key()))
}

/// Where the sweep for old data goes on.
pub fn sweep() -> Fact<Option<(super::sweeps::Table, Time)>> {
    fact("sweep".into())
}

/// The team's chats and people, as of the last config.
pub fn team_access(team: &TeamName) -> Fact<TeamAccess> {
    fact(format!("reach/{}", team.key()))
}

/// The quorum and the approvers that the team's cards were last worded for.
pub fn team_quorum(team: &TeamName) -> Fact<(usize, Vec<PersonName>)> {
    fact(format!("quorum/{}", team.key()))
}

/// When `from` wrote to `to`, since the last message the other way.
pub fn unanswered(team: &TeamName, from: &AgentName, to: &AgentName) -> Fact<Vec<Time>> {
    fact(format!("unanswered/{}/{}/{}", team.key(), from.key(), to.key()))
}

/// `None` once the message is gone.
pub fn board(team: &TeamName, chat: Chat) -> Fact<Option<BoardMessage>> {
    fact(format!("board/{}/{}", team.key(), chat.key()))
}

/// The id that the config has for a room that has moved.
pub fn former_room(room: RoomId) -> Fact<RoomId> {
    fact(format!("former/{room}"))
}

/// The new id of a room that has moved.
pub fn moved_to(room: RoomId) -> Fact<RoomId> {
    fact(format!("moved/{room}"))
}

pub fn checkin_memory(checkin: &CheckinName) -> Fact<Memory> {
    fact(format!("checkin/{}", checkin.key()))
}

/// The latest call from one agent to another.
pub fn last_call(team: &TeamName, from: &AgentName, to: &AgentName) -> Fact<RequestId> {
    fact(format!("call/{}/{}/{}", team.key(), from.key(), to.key()))
}

/// The latest conversation in a person's direct chat.
pub fn last_conversation(chat: Chat) -> Fact<RequestId> {
    fact(format!("conversation/{}", chat.key()))
}

/// Goes up when something that open web pages show has changed without an event.
pub fn progress_count(team: &TeamName) -> Fact<u64> {
    fact(format!("progress/{}", team.key()))
}

/// When a platform was last known to be heard.
pub fn last_heard(platform: Platform) -> Fact<Time> {
    fact(format!("heard/{platform}"))
}

/// How a platform's connection is doing, as told by the replica that holds it.
pub fn connection(platform: Platform) -> Fact<Connection> {
    fact(format!("connection/{platform}"))
}

/// The process that last asked all replicas to reload, and how many such requests there have been.
pub fn last_reload() -> Fact<(ProcessId, u64)> {
    fact("reload".into())
}

/// Written only to learn whether writing works.
pub(super) fn trial() -> Fact<String> {
    fact("trial".into())
}

impl<T: Serialize + DeserializeOwned + Send> Fact<T> {
    pub async fn get(&self, db: &mut Db) -> Result<Option<T>> {
        sql::first(db, query("SELECT data FROM facts WHERE id = $1").bind(self.0.as_str())).await
    }

    pub async fn set(&self, tx: &mut Tx, value: &T) -> Result<()> {
        let put = query("INSERT INTO facts (id, data) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET data = $2");
        sql::write(tx, put.bind(self.0.as_str()).bind(sql::json(value)?)).await
    }
}
