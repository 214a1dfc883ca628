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

/// Names a single stored value of type `T`.
pub struct StoredValue<T>(String, PhantomData<fn() -> T>);

fn stored_value<T>(id: String) -> StoredValue<T> {
    StoredValue(id, PhantomData)
}

pub async fn pause(db: &mut Db, team: &TeamName) -> Result<Option<Pause>> {
    Ok(team_mode(team).get(db).await?.and_then(|mode| mode.paused))
}

pub fn team_mode(team: &TeamName) -> StoredValue<TeamMode> {
    stored_value(format!("mode/{}", team.key()))
}

pub fn attention(person: &PersonName) -> StoredValue<Attention> {
    stored_value(format!("attention/{}", person.key()))
}

pub fn availability() -> StoredValue<Availability> {
    stored_value("availability".into())
}

/// The teams of the last config.
pub fn teams() -> StoredValue<Vec<TeamName>> {
    stored_value("teams".into())
}

/// What replicas sign callbacks with, unless they are given a secret.
pub fn callback_secret() -> StoredValue<String> {
    stored_value("callback-secret".into())
}

pub fn bundle(team: &TeamName) -> StoredValue<Bundle> {
    stored_value(format!("bundle/{}", team.key()))
}

/// The team's calls that have rung nobody, oldest first.
pub fn unreached(team: &TeamName) -> StoredValue<Vec<crate::domain::Fallback>> {
    stored_value(format!("unreached/{}", team.key()))
}

/// When something urgent last rang one of the team's people.
pub fn urgent_ring(team: &TeamName) -> StoredValue<Time> {
    stored_value(format!("urgent-ring/{}", team.key()))
}

/// How many routine copies each of the team's chats has lost, since it was too far behind.
pub fn dropped(team: &TeamName) -> StoredValue<Vec<(Platform, RoomId, usize)>> {
    stored_value(format!("dropped/{}", team.key()))
}

/// Where the sweep for old data goes on.
pub fn sweep() -> StoredValue<Option<(super::sweeps::Table, Time)>> {
    stored_value("sweep".into())
}

/// The team's chats and people, as of the last config.
pub fn team_access(team: &TeamName) -> StoredValue<TeamAccess> {
    stored_value(format!("reach/{}", team.key()))
}

/// The quorum and the approvers that the team's cards were last worded for.
pub fn team_quorum(team: &TeamName) -> StoredValue<(usize, Vec<PersonName>)> {
    stored_value(format!("quorum/{}", team.key()))
}

/// When `from` wrote to `to`, since the last message the other way.
pub fn unanswered(team: &TeamName, from: &AgentName, to: &AgentName) -> StoredValue<Vec<Time>> {
    stored_value(format!("unanswered/{}/{}/{}", team.key(), from.key(), to.key()))
}

/// `None` once the message is gone.
pub fn board(team: &TeamName, chat: Chat) -> StoredValue<Option<BoardMessage>> {
    stored_value(format!("board/{}/{}", team.key(), chat.key()))
}

/// The id that the config has for a room that has moved.
pub fn former_room(room: RoomId) -> StoredValue<RoomId> {
    stored_value(format!("former/{room}"))
}

/// The new id of a room that has moved.
pub fn moved_to(room: RoomId) -> StoredValue<RoomId> {
    stored_value(format!("moved/{room}"))
}

pub fn checkin_memory(checkin: &CheckinName) -> StoredValue<Memory> {
    stored_value(format!("checkin/{}", checkin.key()))
}

/// The latest call from one agent to another.
pub fn last_call(team: &TeamName, from: &AgentName, to: &AgentName) -> StoredValue<RequestId> {
    stored_value(format!("call/{}/{}/{}", team.key(), from.key(), to.key()))
}

/// The latest conversation in a person's direct chat.
pub fn last_conversation(chat: Chat) -> StoredValue<RequestId> {
    stored_value(format!("conversation/{}", chat.key()))
}

/// Goes up when something that open web pages show has changed without an event.
pub fn progress_count(team: &TeamName) -> StoredValue<u64> {
    stored_value(format!("progress/{}", team.key()))
}

/// When a platform was last known to be heard.
pub fn last_heard(platform: Platform) -> StoredValue<Time> {
    stored_value(format!("heard/{platform}"))
}

/// How a platform's connection is doing, as told by the replica that holds it.
pub fn connection(platform: Platform) -> StoredValue<Connection> {
    stored_value(format!("connection/{platform}"))
}

/// The process that last asked all replicas to reload, and how many such requests there have been.
pub fn last_reload() -> StoredValue<(ProcessId, u64)> {
    stored_value("reload".into())
}

/// Written only to learn whether writing works.
pub(super) fn trial() -> StoredValue<String> {
    stored_value("trial".into())
}

impl<T: Serialize + DeserializeOwned + Send> StoredValue<T> {
    pub async fn get(&self, db: &mut Db) -> Result<Option<T>> {
        sql::first(db, query("SELECT data FROM facts WHERE id = $1").bind(self.0.as_str())).await
    }

    pub async fn set(&self, tx: &mut Tx, value: &T) -> Result<()> {
        let put = query("INSERT INTO facts (id, data) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET data = $2");
        sql::write(tx, put.bind(self.0.as_str()).bind(sql::json(value)?)).await
    }
}
