//! A `[teams.NAME]` section and its agents.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use chrono_tz::Tz;
use serde::Deserialize;

use super::folders::Folders;
use super::launch::with_launch_keys;
use super::limits::{Patience, TeamLimits};
use super::{Gate, LadderStep, TeamChat, Zone};
use crate::domain::{
    AgentName, Authority, Body, CallbackUrl, Chat, DailyBudget, Field, ListEntry, ListItem, PersonName, QuietHours,
    Request, RoomId, Rota, Span, Subject, TeamName, Teams,
};
use crate::runner::{Launch, Runtime};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Team {
    #[serde(skip)]
    pub name: TeamName,
    /// The team's own zone, else the file's, else the machine's.
    #[serde(skip)]
    pub zone: Tz,
    pub(super) timezone: Option<Zone>,
    pub chats: Vec<TeamChat>,
    pub approvers: Vec<PersonName>,
    /// Once loaded, this also holds the approvers and everyone on the ladder.
    pub members: Vec<PersonName>,
    quorum: Option<NonZeroUsize>,
    pub quiet_hours: QuietHours,
    /// Once loaded, never empty.
    pub escalation: Vec<LadderStep>,
    /// Those that its `escalation` or `members` name, and any that no team names and whose people are all members.
    #[serde(skip)]
    pub rotas: Vec<Arc<Rota>>,
    /// What a request's `callback_url` must lie under.
    pub callbacks: Vec<CallbackUrl>,
    /// Ready-made feedback for Request changes.
    pub reasons: Vec<String>,
    pub expires_in: Option<Span>,
    /// The optional handoff fields that this team insists on.
    pub handoff_requires: Vec<Field>,
    pub lead: Option<AgentName>,
    pub(super) talk: Option<Talk>,
    /// Once loaded, also set for a team that declares and discovers no agents.
    pub open: bool,
    pub limits: TeamLimits,
    pub budget: DailyBudget,
    pub patience: Patience,
    pub gate: Gate,
    pub alerts: AlertKeys,
    pub agents: BTreeMap<AgentName, Agent>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AlertKeys {
    /// The agent that is started on each new alert.
    pub investigate: Option<AgentName>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Talk {
    Related,
    Anyone,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Approver {
    #[default]
    People,
    Supervisor,
}

with_launch_keys! {
    #[derive(Debug, Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    pub struct Agent {
        pub role: Option<String>,
        pub emoji: Option<String>,
        pub aliases: Vec<AgentName>,
        pub supervisor: Option<AgentName>,
        pub peers: Vec<AgentName>,
        pub plan_approval: Approver,
        pub cwd: Option<PathBuf>,
        #[serde(rename = "folders")]
        pub folder_patterns: Vec<String>,
        #[serde(skip)]
        pub folders: Folders,
        /// A program whose unchanged output saves a scheduled launch.
        pub precheck: Option<Vec<String>>,
        /// For any launch but a check-in's.
        pub timeout: Option<Span>,
        /// How many such launches run at once.
        pub concurrency: Option<NonZeroUsize>,
        #[serde(skip)]
        pub launch: Option<Launch>,
    }
}

impl Team {
    /// One with nobody and nothing, which is what remains of a team that has left the config.
    pub fn empty(name: TeamName) -> Self {
        Self { name, ..Self::default() }
    }

    pub fn quorum(&self) -> usize {
        self.quorum.map_or(1, NonZeroUsize::get)
    }

    pub fn authority(&self) -> Authority<'_> {
        Authority { approvers: &self.approvers, members: &self.members, quorum: self.quorum() }
    }

    pub fn chats_taking(&self, subject: Subject) -> Vec<Chat> {
        self.chats.iter().filter(|chat| chat.takes(subject)).map(|chat| chat.chat).collect()
    }

    /// The chats that are shown a request, outside any conversation.
    pub fn entry_for(&self, request: &Request<impl Body>, people: Vec<PersonName>) -> ListEntry {
        ListEntry {
            listed: ListItem::Request(request.id.clone()),
            people,
            chats: self.chats_taking(request.kind.subject()),
        }
    }

    pub fn has_chat(&self, chat: &Chat) -> bool {
        self.chats.iter().any(|own| own.chat == *chat)
    }

    /// The team's chat that holds `chat`. `room` is another id that its room may be listed under.
    pub fn chat_around(&self, chat: Chat, room: RoomId) -> Option<Chat> {
        let holds = |own: &Chat| own.platform == chat.platform && [chat.room, room].contains(&own.room);
        let candidates = self.chats.iter().map(|own| own.chat).filter(holds);
        candidates.filter(|own| own.topic.is_none() || own.topic == chat.topic).max_by_key(|own| own.topic.is_some())
    }

    /// The declared agent with that name or alias, spelled as in the file.
    pub fn declared(&self, name: &AgentName) -> Option<&AgentName> {
        let by_alias = || self.agents.iter().find(|(_, agent)| agent.aliases.contains(name));
        self.agents.get_key_value(name).or_else(by_alias).map(|(name, _)| name)
    }

    /// Why this team refuses an agent that runs at someone's desk, with the fix. `None` if it doesn't.
    pub fn closed_to(&self, agent: &AgentName) -> Option<String> {
        let team = &self.name;
        (!self.open && self.declared(agent).is_none()).then(|| {
            format!(
                "Team `{team}` declares its agents and has no agent `{agent}`, so that one's sessions get no cards. \
                 Add `open = true` to `[teams.{team}]`, or add `[teams.{team}.agents.{agent}]`"
            )
        })
    }

    pub fn supervisor_of(&self, agent: &AgentName) -> Option<&AgentName> {
        let named = self.agents.get(agent).and_then(|agent| agent.supervisor.as_ref());
        named.or(self.lead.as_ref().filter(|lead| *lead != agent))
    }

    pub fn lists_as_peer(&self, agent: &AgentName, peer: &AgentName) -> bool {
        self.agents.get(agent).is_some_and(|agent| agent.peers.contains(peer))
    }

    pub fn talk(&self) -> Talk {
        let related = self.lead.is_some()
            || self.agents.values().any(|agent| agent.supervisor.is_some() || !agent.peers.is_empty());
        self.talk.unwrap_or(if related { Talk::Related } else { Talk::Anyone })
    }

    pub fn may_reach(&self, from: &AgentName, to: &AgentName) -> bool {
        from != to
            && (self.talk() == Talk::Anyone
                || self.supervisor_of(from) == Some(to)
                || self.supervisor_of(to) == Some(from)
                || (self.lists_as_peer(from, to) && self.lists_as_peer(to, from)))
    }
}

pub fn names(teams: &[std::sync::Arc<Team>]) -> Teams<'_> {
    Teams::in_order(teams.iter().map(|team| &team.name))
}
