use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::query;

use super::{Db, Result, Tx, sql};
use crate::domain::connection::Connection;
use crate::domain::ids::{ProcessId, RequestId};
use crate::domain::names::{AgentName, CheckinName, TeamName};
use crate::domain::place::{Chat, MessageId, Platform, RoomId};
use crate::domain::post::BoardCopy;
use crate::domain::presence::{Pause, TeamMode};
use crate::domain::reach::Reach;
use crate::domain::run::guard::Memory;
use crate::domain::time::Time;

/// Names a single stored value of type `T`.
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

/// The team's chats and people, as of the last config.
pub fn reach(team: &TeamName) -> Fact<Reach> {
    fact(format!("reach/{}", team.key()))
}

/// When `from` wrote to `to`, since the last message the other way.
pub fn unanswered(team: &TeamName, from: &AgentName, to: &AgentName) -> Fact<Vec<Time>> {
    fact(format!("unanswered/{}/{}/{}", team.key(), from.key(), to.key()))
}

/// `None` once the message is gone.
pub fn board(team: &TeamName, chat: Chat) -> Fact<Option<BoardCopy>> {
    fact(format!("board/{}/{}", team.key(), chat.key()))
}

/// The configured group that this Telegram supergroup used to be.
pub fn former_room(supergroup: RoomId) -> Fact<RoomId> {
    fact(format!("former/{supergroup}"))
}

/// The supergroup that this Telegram group became.
pub fn moved_to(group: RoomId) -> Fact<RoomId> {
    fact(format!("moved/{group}"))
}

pub fn checkin_memory(checkin: &CheckinName) -> Fact<Memory> {
    fact(format!("checkin/{}", checkin.key()))
}

/// The latest call from one agent to another.
pub fn last_call(team: &TeamName, from: &AgentName, to: &AgentName) -> Fact<RequestId> {
    fact(format!("call/{}/{}/{}", team.key(), from.key(), to.key()))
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

/// How far a Discord room's history has been read.
pub fn read_up_to(room: RoomId) -> Fact<MessageId> {
    fact(format!("read/{room}"))
}

impl<T: Serialize + DeserializeOwned> Fact<T> {
    pub async fn get(&self, db: &mut Db) -> Result<Option<T>> {
        sql::first(db, query("SELECT data FROM facts WHERE id = $1").bind(self.0.as_str())).await
    }

    pub async fn set(&self, tx: &mut Tx, value: &T) -> Result<()> {
        let put = query("INSERT INTO facts (id, data) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET data = $2");
        sql::run(tx, put.bind(self.0.as_str()).bind(sql::json(value)?)).await.map(drop)
    }
}
