//! Speaks to the bridge for an agent, or for a session and its teammates.

use std::str::FromStr;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::client::{Client, Error, Result};
use crate::domain::{AgentName, BadName, Priority, RequestId, TeamName};
use crate::wire::{AgentView, Items, NewNotice, NoticeView};

/// What Claude Code's teammates call the session that started them.
const LEAD: &str = "team-lead";

#[derive(Clone)]
pub struct AgentClient {
    pub client: Client,
    pub team: TeamName,
    /// The agent's own name on the team, which a session's teammates fall back on.
    pub name: AgentName,
}

pub fn named<Name: FromStr<Err = BadName>>(text: &str) -> Result<Name> {
    text.parse().map_err(|bad: BadName| Error::Input(bad.to_string()))
}

impl AgentClient {
    /// The path of one of the team's collections, such as `plans`.
    pub fn path(&self, collection: &str) -> String {
        format!("/v1/teams/{}/{collection}", self.team)
    }

    pub fn name_of(&self, teammate: Option<&str>) -> AgentName {
        teammate.filter(|name| *name != LEAD).and_then(|name| name.parse().ok()).unwrap_or_else(|| self.name.clone())
    }

    /// Posts as the teammate. If the team or the token doesn't admit that name, posts as the session.
    pub async fn post<Body: Serialize, Out: DeserializeOwned>(
        &self,
        collection: &str,
        teammate: Option<&str>,
        body: impl Fn(AgentName) -> Body,
    ) -> Result<Out> {
        let (path, name) = (self.path(collection), self.name_of(teammate));
        match self.client.post(&path, &body(name.clone())).await {
            Err(Error::Refused(_)) if name != self.name => self.client.post(&path, &body(self.name.clone())).await,
            result => result,
        }
    }

    /// Posts a notice, without sound if it is in a thread.
    pub async fn tell(&self, teammate: Option<&str>, text: &str, thread_name: Option<&str>) -> Result<()> {
        let notice = |from: AgentName| NewNotice {
            text: match teammate {
                Some(name) if name != LEAD && from == self.name => format!("{name}: {text}"),
                _ => text.into(),
            },
            from,
            priority: Some(if thread_name.is_some() { Priority::Low } else { Priority::Normal }),
            thread_name: thread_name.map(str::to_owned),
            ..NewNotice::default()
        };
        self.post::<_, NoticeView>("notices", teammate, notice).await.map(drop)
    }

    /// Posts a notice in the thread of `work`, through restarts of the bridge.
    pub async fn tell_about(self, work: RequestId, text: String, priority: Priority) {
        let notice = NewNotice::about(&self.name, text, priority, &work);
        drop(self.client.insist::<NoticeView>(&self.path("notices"), &notice).await);
    }

    /// Whether the bridge itself starts the agent with this name or alias.
    pub async fn is_launched(&self, name: &AgentName) -> Result<bool> {
        let agents: Items<AgentView> = self.client.get(&self.path("agents"), &[]).await?;
        Ok(agents.items.iter().any(|agent| agent.launchable && (agent.name == *name || agent.aliases.contains(name))))
    }

    /// Puts a teammate on the roster of a team that admits it. Any write does, and this one changes nothing else.
    pub async fn enrol(&self, teammate: &str) -> Result<()> {
        unless_refused(self.client.acknowledge(&self.team, &self.name_of(Some(teammate)), Vec::new()).await)
    }
}

/// For a call that the bridge may well turn down, with no harm done.
pub fn unless_refused<T>(result: Result<T>) -> Result<()> {
    match result {
        Ok(_) | Err(Error::Refused(_)) => Ok(()),
        Err(error) => Err(error),
    }
}
