//! Adds crewline to an agent's settings, or takes it out. Installing is taking it out and adding it anew.

mod codex_server;
mod edit;
mod entries;
mod mod_files;
mod obstacles;
pub mod program;

use std::path::PathBuf;

pub use self::edit::{Edit, Error};
pub use self::obstacles::{to_cards, to_steering};
use crate::config::Config;
use crate::domain::{AgentName, PersonName, Span, TeamName, listed, suggestion};
use crate::environment::variable;
use crate::hook::desk::Desk;
use crate::runner::{BridgeFiles, claude_denials};

const SKILL: &str = include_str!("../../../config/skill/SKILL.md");
/// The name of the MCP server, of the skill, and of the program in a hook that is ours.
const NAME: &str = "crewline";
/// Beside the skill. Nothing in the settings tells the deny rules that we added from the user's own.
const ADDED_RULES: &str = "deny-rules.txt";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Make {
    Claude,
    Codex,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    User,
    Project,
}

/// How the agent is to start crewline. A token is never part of it.
pub struct Setup {
    pub program: String,
    /// The options that name the config, the team and the agent.
    pub common: Vec<String>,
    pub timeout: Span,
    pub notify_after: Option<Span>,
    pub desk: Desk,
    pub bridge_files: BridgeFiles,
}

impl Setup {
    fn server_args(&self) -> Vec<String> {
        [&["mcp".into()], self.common.as_slice()].concat()
    }

    fn person_args(&self) -> impl Iterator<Item = String> {
        self.desk.person.iter().flat_map(|person| ["--person".into(), person.to_string()])
    }

    fn listen_args(&self) -> Vec<String> {
        ["listen".into()].into_iter().chain(self.person_args()).chain(self.common.iter().cloned()).collect()
    }

    fn hook_args(&self) -> Vec<String> {
        let notify = self.notify_after.into_iter().flat_map(|span| ["--notify-after".into(), span.to_string()]);
        let own = ["hook".into(), "--timeout".into(), self.timeout.to_string()];
        let idle = ["--idle-after".into(), self.desk.idle_after.map_or("off".into(), String::from)];
        own.into_iter().chain(notify).chain(idle).chain(self.person_args()).chain(self.common.iter().cloned()).collect()
    }
}

/// Finds now what would otherwise fail at the first permission request. Returns whether anyone could steer.
pub fn check(
    config: &Config,
    team: Option<&TeamName>,
    agent: &str,
    person: Option<&PersonName>,
) -> anyhow::Result<bool> {
    let team = match (team, config.teams.keys().collect::<Vec<_>>().as_slice()) {
        (Some(team), _) | (None, &[team]) => config.team(team)?,
        (None, teams) => anyhow::bail!("The config has the teams {}. Choose one with --team.", listed(teams)),
    };
    if let Some(why) = team.closed_to(&agent.parse::<AgentName>()?) {
        anyhow::bail!("{why}. Or name one of its agents with --as.");
    }
    if let Some(person) = person.filter(|person| !team.approvers.contains(person)) {
        anyhow::bail!(
            "--person must be one of the approvers of `{}`, and {person} is not. {}",
            team.name,
            suggestion(person.as_str(), &team.approvers)
        );
    }
    Ok(person.is_some() || team.approvers.len() == 1)
}

fn folder(variable_name: &str, in_home: &str) -> Option<PathBuf> {
    variable(variable_name).map(PathBuf::from).or_else(|| Some(dirs::home_dir()?.join(in_home)))
}

pub(super) fn claude_folder() -> Option<PathBuf> {
    folder("CLAUDE_CONFIG_DIR", ".claude")
}

/// The files of the hooks and of the MCP server, and the folder that holds `skills`.
fn places(make: Make, scope: Scope) -> Option<[PathBuf; 3]> {
    Some(match (make, scope) {
        (Make::Claude, Scope::User) => {
            let own = claude_folder()?;
            [own.join("settings.json"), folder("CLAUDE_CONFIG_DIR", "")?.join(".claude.json"), own]
        }
        // The paths in a hook are this machine's, so it goes in the settings that aren't committed.
        (Make::Claude, Scope::Project) => [".claude/settings.local.json", ".mcp.json", ".claude"].map(PathBuf::from),
        (Make::Codex, _) => {
            let own = if scope == Scope::User { folder("CODEX_HOME", ".codex")? } else { ".codex".into() };
            [own.join("hooks.json"), own.join("config.toml"), own]
        }
    })
}

/// What has to change, found without writing: one file that can't be understood leaves them all as they are.
/// Without a `setup`, the changes that uninstall.
pub fn edits(make: Make, scope: Scope, setup: Option<&Setup>) -> Result<Vec<Edit>, Error> {
    let [hooks, server, skills] = places(make, scope).ok_or(Error::NoHome)?;
    let folder = skills.join("skills").join(NAME);
    let wanted = setup.filter(|_| make == Make::Claude).map(|it| claude_denials(&it.bridge_files)).unwrap_or_default();
    let record = std::fs::read_to_string(folder.join(ADDED_RULES)).unwrap_or_default();
    let mut added: Vec<_> = record.lines().map(String::from).collect();
    let edits = [
        Edit::of_json(hooks, |settings| {
            Ok([entries::set_hooks(settings, make, setup)?, entries::set_denials(settings, &mut added, &wanted)?]
                .concat())
        })?,
        match make {
            Make::Claude => Edit::of_json(server, |settings| entries::set_server(settings, setup))?,
            Make::Codex => Edit::of(server, |text| codex_server::set(text, setup))?,
        },
    ];
    let mut edits = Vec::from_iter(edits.into_iter().flatten());
    let record =
        (folder.join(ADDED_RULES), added.iter().map(|rule| format!("{rule}\n")).collect(), "the list of deny rules");
    let skill = (folder.join("SKILL.md"), setup.map_or("", |_| SKILL).to_owned(), "the skill");
    let of_mod = mod_files::files(&folder, setup)
        .into_iter()
        .filter(|_| make == Make::Claude)
        .map(|(path, text)| (path, text, "the mod"));
    for (path, wanted, what) in of_mod.chain([record, skill]) {
        let sign = if setup.is_some() { '+' } else { '-' };
        edits.extend(Edit::of(path, |text| {
            Ok((wanted.clone(), Vec::from_iter((text != wanted).then(|| format!("{sign} {what}")))))
        })?);
    }
    Ok(edits)
}

/// The lines that tell a change: what is no longer there, and what is new.
fn difference(before: &[String], after: &[String]) -> Vec<String> {
    let gone = before.iter().filter(|line| !after.contains(line)).map(|line| format!("- {line}"));
    gone.chain(after.iter().filter(|line| !before.contains(line)).map(|line| format!("+ {line}"))).collect()
}
