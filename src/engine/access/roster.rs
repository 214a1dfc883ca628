//! Who is on a team: the agents that the config declares, that were discovered, or that an open team admitted.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use crate::config::{Config, Team};
use crate::domain::{
    Access, Actor, AgentName, Bearer, LaunchRecord, Pause, Presence, Refusal, RequestId, TeamName, later, listed,
    suggestion,
};
use crate::engine::happened::Happened;
use crate::engine::{Engine, Op, Result};
use crate::store::{self, Db};
use crate::wire::AgentView;

/// How exact `last_seen` is. Any finer would cost a busy agent one more write in every call.
const SEEN_WITHIN: Duration = Duration::from_secs(1);

/// An agent that the caller's token may speak as.
#[derive(Clone)]
pub struct Speaker {
    pub team: Arc<Team>,
    pub name: AgentName,
    own_token: bool,
    pub had_shut_down: bool,
    /// The request that it was launched for, if the bridge launched it.
    pub launch: Option<RequestId>,
}

impl Speaker {
    /// The bridge itself, as the author of a request.
    pub fn bridge(team: Arc<Team>) -> Self {
        Self { team, name: AgentName::bridge(), own_token: false, had_shut_down: false, launch: None }
    }

    /// A program that is on no roster.
    pub fn named(team: Arc<Team>, name: AgentName) -> Self {
        Self { name, ..Self::bridge(team) }
    }

    /// An agent that the bridge has launched, with its own token.
    pub fn launched(team: Arc<Team>, record: &LaunchRecord) -> Self {
        Self { name: record.agent.clone(), own_token: true, launch: Some(record.request.clone()), ..Self::bridge(team) }
    }

    pub fn access(&self) -> Access {
        Access::Agent { team: self.team.name.clone(), agent: self.name.clone() }
    }

    pub fn actor(&self) -> Actor {
        Actor::Agent { name: self.name.clone(), own_token: self.own_token }
    }
}

fn belongs(team: &Team, presence: &Presence) -> bool {
    team.open || presence.discovered.is_some() || team.agents.contains_key(&presence.name)
}

/// Everyone on the team, in order of name.
pub async fn everyone(db: &mut Db, team: &Team) -> Result<Vec<Presence>> {
    let stored = store::agents::all(db, &team.name).await?.into_iter().filter(|presence| belongs(team, presence));
    let mut agents: BTreeMap<_, _> = stored.map(|presence| (presence.name.clone(), presence)).collect();
    for name in team.agents.keys() {
        agents.entry(name.clone()).or_insert_with(|| Presence::new(name.clone())).name = name.clone();
    }
    Ok(agents.into_values().collect())
}

/// The agent that `name` means. `field` is where the caller wrote it.
pub async fn find(db: &mut Db, config: &Config, team: &Team, name: &AgentName, field: &str) -> Result<Presence> {
    let declared = team.declared(name);
    let name = declared.unwrap_or(name);
    if name.is_reserved() || config.person_named(name.as_str()).is_some() {
        let detail = format!("`{name}` is a person's name or a reserved word, so no agent can have it.");
        return Err(Refusal::invalid(field, detail).into());
    }
    let mut presence = store::agents::get(db, &team.name, name).await?.unwrap_or_else(|| Presence::new(name.clone()));
    if let Some(declared) = declared {
        presence.name = declared.clone();
    }
    if belongs(team, &presence) {
        return Ok(presence);
    }
    let names = everyone(db, team).await?.into_iter().map(|agent| agent.name);
    let detail = format!("Team `{}` has no agent `{name}`. {}", team.name, suggestion(name.as_str(), names));
    Err(Refusal::invalid(field, detail).into())
}

/// Checks that the token may speak as `from`, without noting anything.
pub async fn identify(
    db: &mut Db,
    config: &Config,
    bearer: &Bearer,
    team: &TeamName,
    from: &AgentName,
) -> Result<(Speaker, Presence)> {
    let access = &bearer.access;
    access.require_team(team)?;
    let team = config.team(team)?;
    let presence = find(db, config, &team, from, "from").await?;
    if let Some(only) = access.agent().filter(|only| **only != presence.name) {
        return Err(Refusal::Forbidden(format!("This token speaks only as `{only}`.")).into());
    }
    let (name, own_token, launch) = (presence.name.clone(), access.agent().is_some(), bearer.launch.clone());
    Ok((Speaker { team, name, own_token, had_shut_down: presence.shut_down, launch }, presence))
}

/// Like [`identify`], and notes that the agent is alive.
pub async fn speaker(op: &mut Op, bearer: &Bearer, team: &TeamName, from: &AgentName) -> Result<Speaker> {
    let (speaker, presence) = identify(&mut op.tx, &op.config, bearer, team, from).await?;
    let was_asked = presence.unanswered_tries > 0;
    let is_on_record = presence.last_seen.is_some_and(|seen| (seen..later(seen, SEEN_WITHIN)).contains(&op.now));
    if !is_on_record || was_asked {
        store::agents::put(&mut op.tx, team, &Presence { last_seen: Some(op.now), unanswered_tries: 0, ..presence })
            .await?;
    }
    if was_asked {
        op.react(Happened::SeenAgain(&speaker.team, &speaker.name)).await?;
    }
    Ok(speaker)
}

/// An agent that had shut down is back once it asks for something.
pub async fn note_return(op: &mut Op, speaker: &Speaker) -> Result<()> {
    if speaker.had_shut_down {
        update(op, &speaker.team.name, &speaker.name, |agent| agent.shut_down = false).await?;
    }
    Ok(())
}

/// Refuses new work for an agent that has shut down.
pub async fn require_present(op: &mut Op, team: &Team, agent: &AgentName) -> Result<()> {
    if store::agents::get(&mut op.tx, &team.name, agent).await?.is_some_and(|presence| presence.shut_down) {
        let detail = format!("{agent} has shut down, and takes no new work until it returns. Choose another agent.");
        return Err(Refusal::Conflict(detail).into());
    }
    Ok(())
}

/// Refuses new work for a team that is paused.
pub async fn require_running(op: &mut Op, team: &Team) -> Result<()> {
    let Some(pause) = store::facts::pause(&mut op.tx, &team.name).await? else { return Ok(()) };
    Err(Refusal::Conflict(format!("{pause}. Start no new work: wait on your inbox to hear when it goes on.")).into())
}

pub async fn pause_of(engine: &Engine, team: &TeamName) -> Result<Option<Pause>> {
    Ok(store::facts::pause(&mut *engine.read().await?, team).await?)
}

/// Changes what is remembered about an agent.
pub async fn update<T>(
    op: &mut Op,
    team: &TeamName,
    agent: &AgentName,
    change: impl FnOnce(&mut Presence) -> T,
) -> Result<T> {
    let mut presence =
        store::agents::get(&mut op.tx, team, agent).await?.unwrap_or_else(|| Presence::new(agent.clone()));
    let result = change(&mut presence);
    store::agents::put(&mut op.tx, team, &presence).await?;
    Ok(result)
}

/// The agent that `to` means, if the speaker may reach it.
pub async fn recipient(op: &mut Op, speaker: &Speaker, to: &AgentName, field: &str) -> Result<Presence> {
    let Speaker { team, name: from, .. } = speaker;
    let recipient = find(&mut op.tx, &op.config, team, to, field).await?;
    if recipient.name == *from {
        return Err(Refusal::invalid(field, format!("`{from}` can't address itself. Name another agent.")).into());
    }
    if !team.may_reach(from, &recipient.name) {
        let others = everyone(&mut op.tx, team).await?.into_iter().map(|agent| agent.name);
        let reachable = listed(others.filter(|other| team.may_reach(from, other)));
        let detail =
            format!("`{from}` may not reach `{}`. It may reach {reachable}: go through one of them.", recipient.name);
        return Err(Refusal::Forbidden(detail).into());
    }
    if recipient.last_seen.is_none() && team.open {
        store::agents::put(&mut op.tx, &team.name, &recipient).await?;
    }
    Ok(recipient)
}

/// Everyone, or those that `reachable_by` may reach.
pub async fn list(engine: &Engine, team: &Team, reachable_by: Option<&AgentName>) -> Result<Vec<AgentView>> {
    let (config, db) = (&engine.config(), &mut *engine.read().await?);
    let mut agents = everyone(db, team).await?;
    if let Some(asker) = reachable_by {
        let asker = find(db, config, team, asker, "for").await?.name;
        agents.retain(|agent| team.may_reach(&asker, &agent.name));
    }
    let view = |presence: Presence| {
        let settings = team.agents.get(&presence.name);
        let started_by_checkin = presence.discovered.as_ref().and_then(|found| config.checkins.get(&found.checkin));
        AgentView {
            role: settings.and_then(|agent| agent.role.clone()),
            aliases: settings.map(|agent| agent.aliases.clone()).unwrap_or_default(),
            supervisor: team.supervisor_of(&presence.name).cloned(),
            peers: settings.map(|agent| agent.peers.clone()).unwrap_or_default(),
            launchable: settings.is_some_and(|agent| agent.launch.is_some())
                || started_by_checkin.is_some_and(|checkin| checkin.launch.is_some()),
            listening: presence.is_listening(engine.clock.now()),
            shut_down: presence.shut_down,
            last_seen: presence.last_seen,
            name: presence.name,
        }
    };
    Ok(agents.into_iter().map(view).collect())
}
