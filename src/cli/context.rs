//! The options that every verb takes: which bridge, which team, and who is speaking.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use super::{CommandError, Result};
use crate::client::{Client, Role};
use crate::config::{self, Config, Search};
use crate::consent::AgentClient;
use crate::domain::{AgentName, TeamName};
use crate::environment::variable;
use crate::runner::BridgeFiles;

#[derive(clap::Args)]
#[command(next_help_heading = "Common options")]
pub struct Context {
    /// The config file [default: $CREWLINE_CONFIG, ./crewline.toml, or the one in your config directory]
    #[arg(long, global = true, value_name = "PATH")]
    config: Option<PathBuf>,
    /// The team [default: $CREWLINE_TEAM, or the only team]
    #[arg(long, global = true)]
    pub team: Option<TeamName>,
    /// The agent that speaks [default: $CREWLINE_AGENT. In an open team, plan, ask and notify fall back on `script`]
    #[arg(long = "as", global = true, value_name = "AGENT")]
    pub speaker: Option<AgentName>,
}

impl Context {
    /// The file that was asked for, if any was.
    pub fn named_config(&self) -> Option<PathBuf> {
        let from_variable = || variable("CREWLINE_CONFIG").map(PathBuf::from);
        self.config.clone().or_else(from_variable)
    }

    /// The file in force. `None` stands for the built-in defaults.
    pub fn config_path(&self) -> Option<PathBuf> {
        config::locate(self.named_config().as_deref(), Search::Everywhere)
    }

    pub fn load_config(&self) -> Result<Config> {
        Ok(Config::load(self.config_path().as_deref())?)
    }

    pub fn bridge_files(&self, folder: &Path) -> BridgeFiles {
        config::bridge_files(self.config_path().as_deref(), folder)
    }

    pub fn client(&self) -> Result<Client> {
        Ok(Client::find(self.named_config().as_deref(), Search::Everywhere, Role::Agent)?)
    }

    pub fn admin_client(&self) -> Result<Client> {
        Ok(Client::find(self.named_config().as_deref(), Search::Everywhere, Role::Admin)?)
    }

    pub fn named_team(&self) -> Result<Option<TeamName>> {
        flag_or_variable(&self.team, "CREWLINE_TEAM")
    }

    pub async fn team(&self, client: &Client) -> Result<TeamName> {
        Ok(client.team(self.named_team()?).await?)
    }

    pub fn named_agent(&self) -> Result<Option<AgentName>> {
        flag_or_variable(&self.speaker, "CREWLINE_AGENT")
    }

    pub fn agent(&self) -> Result<AgentName> {
        let missing = || CommandError::Usage("Say which agent speaks, with --as AGENT or CREWLINE_AGENT.".into());
        self.named_agent()?.ok_or_else(missing)
    }

    /// Like [`Context::speaker`], but in an open team a script needs no name.
    pub async fn speaker_or_script(&self) -> Result<AgentClient> {
        let Err(unnamed) = self.agent() else { return self.speaker().await };
        let (None, Ok(name)) = (self.named_agent()?, "script".parse::<AgentName>()) else { return Err(unnamed) };
        let client = self.client()?;
        let speaker = AgentClient { team: self.team(&client).await?, client, name };
        // Only a team that would admit it can say whom it may reach.
        let (path, query) = (speaker.path("agents"), [("for", speaker.name.to_string())]);
        match speaker.client.get::<serde_json::Value>(&path, &query).await {
            Ok(_) => Ok(speaker),
            Err(error) if error.is_callers() => Err(unnamed),
            Err(error) => Err(error.into()),
        }
    }

    pub async fn speaker(&self) -> Result<AgentClient> {
        let (name, client) = (self.agent()?, self.client()?);
        Ok(AgentClient { team: self.team(&client).await?, client, name })
    }
}

fn flag_or_variable<T: Clone + FromStr<Err: Display>>(flag: &Option<T>, name: &str) -> Result<Option<T>> {
    let parse = |text: String| text.parse().map_err(|error| CommandError::Usage(format!("{name}: {error}")));
    flag.clone().map(Ok).or_else(|| variable(name).map(parse)).transpose()
}
