//! The `facts` table: small single values, such as a team's pause.

use std::collections::BTreeSet;
use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Db, Result, Tx, sql};
use crate::domain::attention::siren::{Siren, UrgentNotice};
use crate::domain::{
    AgentName, Attention, Availability, BoardMessage, BudgetDay, Bundle, Chat, CheckinName, Connection, Instruction,
    Lockout, Memory, Pause, PersonName, Platform, ProcessId, RefusedLink, RequestId, RoomId, TeamAccess, TeamMode,
    TeamName, Time,
};

/// Names one row, whose value is a `T`.
pub struct Fact<T> {
    id: String,
    /// The team whose inboxes may show a warning for it, unless it is an empty list.
    warns: Option<TeamName>,
    value: PhantomData<fn() -> T>,
}

/// Declares each fact's function, with the type of its value and the format of its id.
macro_rules! facts {
    ($($(#[$doc:meta])* $vis:vis fn $name:ident($($part:tt)*) -> $value:ty = $id:literal $(, $key:expr)* $(=> warns $team:ident)?;)+) => {$(
        $(#[$doc])*
        $vis fn $name($($part)*) -> Fact<$value> {
            Fact { id: format!($id $(, $key)*), warns: None$(.or(Some($team.clone())))?, value: PhantomData }
        }
    )+};
}

pub async fn pause(db: &mut Db, team: &TeamName) -> Result<Option<Pause>> {
    Ok(team_mode(team).get(db).await?.and_then(|mode| mode.paused))
}

facts! {
    pub fn team_mode(team: &TeamName) -> TeamMode = "mode/{}", team.key() => warns team;
    pub fn attention(person: &PersonName) -> Attention = "attention/{}", person.key();
    pub fn availability() -> Availability = "availability";
    /// Oldest first.
    pub fn sirens() -> Vec<Siren> = "sirens";
    pub fn urgent_notices(team: &TeamName) -> Vec<UrgentNotice> = "urgent-notices/{}", team.key() => warns team;
    /// Why the latest page failed if it did, or with `is_stop` the latest try to stop one.
    pub fn pager_problem(pager: Chat, is_stop: bool) -> Option<String> = "pager/{}/{}", pager.key(), is_stop;
    /// When any replica was last known to run.
    pub fn last_alive() -> Time = "alive";
    /// When any replica last put off the page that says that the bridge is down, after a hash of the settings.
    pub fn last_beat() -> (String, Time) = "beat";
    pub fn former_members(team: &TeamName) -> BTreeSet<PersonName> = "former-members/{}", team.key();
    /// The person's last sign-in link, if a chat refused it and they have not signed in since.
    pub fn refused_link(person: &PersonName) -> Option<RefusedLink> = "refused-link/{}", person.key();
    /// The teams of the last config.
    pub fn teams() -> Vec<TeamName> = "teams";
    /// What replicas sign callbacks with, unless they are given a secret.
    pub fn callback_secret() -> String = "callback-secret";
    pub fn bundle(team: &TeamName) -> Bundle = "bundle/{}", team.key();
    /// The team's calls that have rung nobody, oldest first.
    pub fn unreached(team: &TeamName) -> Vec<crate::domain::Fallback> = "unreached/{}", team.key() => warns team;
    /// When something urgent last rang one of the team's people.
    pub fn urgent_ring(team: &TeamName) -> Time = "urgent-ring/{}", team.key();
    /// How many routine copies each of the team's chats has lost, since it was too far behind.
    pub fn dropped(team: &TeamName) -> Vec<(Platform, RoomId, usize)> = "dropped/{}", team.key() => warns team;
    /// Where the sweep for old data goes on.
    pub fn sweep() -> Option<(super::sweeps::Table, Time)> = "sweep";
    /// The team's chats and people, as of the last config.
    pub fn team_access(team: &TeamName) -> TeamAccess = "reach/{}", team.key();
    /// The quorum and the approvers that the team's cards were last worded for.
    pub fn team_quorum(team: &TeamName) -> (usize, Vec<PersonName>) = "quorum/{}", team.key();
    /// When `from` wrote to `to`, since the last message the other way.
    pub fn unanswered(team: &TeamName, from: &AgentName, to: &AgentName) -> Vec<Time> =
        "unanswered/{}/{}/{}", team.key(), from.key(), to.key();
    /// `None` once the message is gone.
    pub fn board(team: &TeamName, chat: Chat) -> Option<BoardMessage> = "board/{}/{}", team.key(), chat.key();
    /// The id that the config has for a room that has moved.
    pub fn former_room(room: RoomId) -> RoomId = "former/{room}";
    /// The new id of a room that has moved.
    pub fn moved_to(room: RoomId) -> RoomId = "moved/{room}";
    pub fn checkin_memory(checkin: &CheckinName) -> Memory = "checkin/{}", checkin.key();
    pub fn instructions(team: &TeamName) -> Vec<Instruction> = "instructions/{}", team.key();
    pub fn budget_day(team: &TeamName) -> BudgetDay = "budget/{}", team.key();
    /// At most one for each account.
    pub fn lockouts() -> Vec<Lockout> = "lockouts";
    /// The latest call from one agent to another.
    pub fn last_call(team: &TeamName, from: &AgentName, to: &AgentName) -> RequestId =
        "call/{}/{}/{}", team.key(), from.key(), to.key();
    /// The agent's latest permission that was denied without a reason, until it has been told of one.
    pub fn bare_denial(team: &TeamName, agent: &AgentName) -> Option<RequestId> = "denial/{}/{}", team.key(), agent.key();
    /// The latest diffs, newest first, each with the name of its agent or session.
    pub fn diffs(team: &TeamName) -> Vec<(AgentName, crate::domain::DiffId)> = "diffs/{}", team.key();
    /// A hash of the settings that grants were last checked against.
    pub fn grant_settings() -> String = "grant-settings";
    /// The latest conversation in a person's direct chat.
    pub fn last_conversation(chat: Chat) -> RequestId = "conversation/{}", chat.key();
    /// When a platform was last known to be heard.
    pub fn last_heard(platform: Platform) -> Time = "heard/{platform}";
    /// How a platform's connection is doing, as told by the replica that holds it.
    pub fn connection(platform: Platform) -> Connection = "connection/{platform}";
    /// The process that last asked all replicas to reload, and how many such requests there have been.
    pub fn last_reload() -> (ProcessId, u64) = "reload";
    /// Written only to learn whether writing works.
    pub(super) fn trial() -> String = "trial";
}

impl<T: Serialize + DeserializeOwned + Send> Fact<T> {
    pub async fn get(&self, db: &mut Db) -> Result<Option<T>> {
        sql::first(db, query!("SELECT data FROM facts WHERE id = $1", &self.id)).await
    }

    pub async fn set(&self, tx: &mut Tx, value: &T) -> Result<()> {
        let put = "INSERT INTO facts (id, data, warns) VALUES ($1, $2, $3) ON CONFLICT (id) DO UPDATE SET data = $2, warns = $3";
        let data = sql::json(value)?;
        let warns = self.warns.as_ref().filter(|_| data != "[]");
        sql::write(tx, query!(put, &self.id, data, warns)).await
    }
}
