//! How an agent is started: by its own section of the config, or by the check-in that discovered its file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::config::{Checkin, Config, Team};
use crate::discovery::{self, Discovery, Found};
use crate::domain::{Account, AgentName, Span};
use crate::engine::Engine;
use crate::runner::{Failure, Launch, Persona};
use crate::store::{self, Db};

const TIMEOUT: Span = Span::minutes(60);

#[derive(Clone)]
pub struct LaunchSettings {
    pub launch: Launch,
    pub persona: Option<Persona>,
    pub cwd: PathBuf,
    pub timeout: Span,
}

impl LaunchSettings {
    /// An agent's own launch keys come before those of the check-in that `found` it.
    pub fn of(config: &Config, team: &Team, agent: &AgentName, found: Option<(&Checkin, &Found)>) -> Option<Self> {
        let settings = team.agents.get(agent);
        let own = settings.and_then(|agent| agent.launch.as_ref());
        Some(Self {
            launch: own.or(found.and_then(|(checkin, _)| checkin.launch.as_ref()))?.clone(),
            persona: found.map(|(_, found)| found.persona.clone()),
            cwd: config.base.join(settings.and_then(|agent| agent.cwd.clone()).unwrap_or_default()),
            timeout: settings.and_then(|agent| agent.timeout).unwrap_or(TIMEOUT),
        })
    }

    /// Reads the agent's file afresh.
    pub async fn usual(engine: &Engine, team: &Team, agent: &AgentName) -> Option<Self> {
        let config = engine.config();
        let read = async || Ok(finder(&mut *engine.read().await?, &config, team, agent).await?);
        let Some(checkin) = engine.persist(read).await? else { return Self::of(&config, team, agent, None) };
        let found = discover(&config, &checkin).await.agents.into_iter().find(|found| found.name == *agent);
        Self::of(&config, team, agent, found.as_ref().map(|found| (&*checkin, found)))
    }

    /// For a conversation in one of the agent's `folders`. The config or a link may have changed since it began.
    pub fn in_folder(mut self, team: &Team, agent: &AgentName, folder: &Path) -> Result<Self, Failure> {
        let refused = || Failure::not_started(agent, format!("{} is no longer among its `folders`", folder.display()));
        let cwd = team.agents.get(agent).and_then(|agent| agent.folders.admit(folder)).ok_or_else(refused)?;
        let words = match &mut self.launch {
            Launch::Command { argv } | Launch::Acp { argv, .. } => Vec::from_iter(argv),
            Launch::Runtime { program, args, .. } => program.iter_mut().chain(args).collect(),
            Launch::Url { .. } => Vec::new(),
        };
        // A relative path must not come to mean a program or a script in the folder that was chosen.
        for (place, word) in words.into_iter().enumerate().filter(|(_, word)| !word.starts_with("~/")) {
            let path = self.cwd.join(&word);
            if if place == 0 { word.contains('/') } else { path.is_file() } {
                *word = path.display().to_string();
            }
        }
        Ok(Self { cwd, ..self })
    }
}

/// The check-in that discovered the agent's file.
async fn finder(db: &mut Db, config: &Config, team: &Team, agent: &AgentName) -> store::Result<Option<Arc<Checkin>>> {
    let discovered = store::agents::get(db, &team.name, agent).await?.and_then(|presence| presence.discovered);
    Ok(discovered.and_then(|discovered| config.checkins.get(&discovered.checkin)).cloned())
}

/// The account on which it is launched. `None` for an agent that only reads its inbox.
pub async fn account(db: &mut Db, config: &Config, team: &Team, agent: &AgentName) -> store::Result<Option<Account>> {
    if let Some(own) = team.agents.get(agent).and_then(|agent| agent.launch.as_ref()) {
        return Ok(Some(own.account()));
    }
    Ok(finder(db, config, team, agent).await?.and_then(|checkin| checkin.launch.as_ref().map(Launch::account)))
}

pub async fn discover(config: &Arc<Config>, checkin: &Arc<Checkin>) -> Discovery {
    let (config, checkin) = (config.clone(), checkin.clone());
    tokio::task::spawn_blocking(move || discovery::discover(&checkin.search(&config.base))).await.unwrap_or_default()
}
