//! Whether each agent could be started. None is.

use std::path::Path;
use std::sync::Arc;

use crate::config::{Checkin, Config};
use crate::domain::{AgentName, Finding, Findings, counted};
use crate::engine::launches;
use crate::engine::launches::settings::LaunchSettings;
use crate::runner::{Failure, Transcriber, fill, process};

pub async fn examine(config: &Arc<Config>) -> Vec<Finding> {
    let mut all = Vec::new();
    for team in config.teams.values() {
        for (name, agent) in &team.agents {
            let Some(settings) = LaunchSettings::of(config, team, name, None) else { continue };
            let found = Findings::about(format!("Agent {name} of {}", team.name));
            all.extend(match startable(&settings, name) {
                Ok(_) if !agent.folder_patterns.is_empty() && agent.folders.all().is_empty() => {
                    found.failed("`folders` matches no folder. Make one, or mend the pattern")
                }
                Ok(how) => found.or(how),
                Err(problem) => found.failed(problem),
            });
        }
    }
    for checkin in config.checkins.values() {
        all.extend(examine_checkin(config, checkin).await);
    }
    all.extend(config.transcriber.iter().flat_map(|transcriber| examine_transcriber(config, transcriber)));
    all
}

fn examine_transcriber(config: &Config, transcriber: &Transcriber) -> Vec<Finding> {
    let how = match (transcriber, transcriber.key()) {
        (_, Err(failure)) => Err(format!("{failure}. Set it for the bridge, or change `key_env`")),
        (Transcriber::Command { argv }, _) => located(argv.first().map_or("", String::as_str), &config.base),
        (Transcriber::Url { .. }, _) => Ok("an HTTP endpoint, which was not called".into()),
    };
    let found = Findings::about("Transcription");
    match how {
        Ok(how) => found.or(how),
        Err(problem) => found.failed(problem),
    }
}

async fn examine_checkin(config: &Arc<Config>, checkin: &Arc<Checkin>) -> Vec<Finding> {
    let Some(team) = config.teams.get(&checkin.team) else { return Vec::new() };
    let mut found = Findings::about(format!("Check-in {}", checkin.name));
    let discovery = launches::settings::discover(config, checkin).await;
    discovery.problems.iter().for_each(|problem| found.warn(format!("{problem}. Mend it, or `exclude` it")));
    if !checkin.discover.is_empty() && discovery.agents.is_empty() {
        found.fail(format!("`discover` finds no agent. Its patterns start in {}", config.base.display()));
    }
    let mut problems = Vec::new();
    for agent in &discovery.agents {
        let settings = LaunchSettings::of(config, team, &agent.name, Some((checkin, agent)));
        problems.extend(settings.and_then(|settings| startable(&settings, &agent.name).err()));
    }
    if let Some(program) = checkin.speak.iter().flatten().next() {
        problems.extend(located(program, &config.base).err().map(|problem| format!("for `speak`, {problem}")));
    }
    // Discovered agents share a program, and so its problem.
    problems.dedup();
    problems.iter().for_each(|problem| found.fail(problem));
    found.or(match discovery.agents.len() {
        0 => "uses the team's agents".into(),
        count => format!("discovers {}", counted(count, "agent")),
    })
}

/// What would be started, or what is in the way and its fix.
fn startable(settings: &LaunchSettings, agent: &AgentName) -> Result<String, String> {
    settings.launch.key().map_err(|failure| format!("{failure}. Set it for the bridge, or change `key_env`"))?;
    let Some(program) = settings.launch.program() else {
        return Ok("an HTTP endpoint, which was not called".into());
    };
    if !settings.cwd.is_dir() {
        return Err(format!("the folder {} doesn't exist. Make it, or change `cwd`", settings.cwd.display()));
    }
    let id = settings.persona.as_ref().map_or(agent.as_str(), |persona| &persona.id);
    located(&fill(&[program.into()], &[("agent", id)]).concat(), &settings.cwd)
}

fn located(program: &str, cwd: &Path) -> Result<String, String> {
    process::locate(program, cwd).map(|file| file.display().to_string()).map_err(|failure| match failure {
        Failure::NotFound { .. } if program.contains('/') => {
            format!("{failure}. Mend its path, which starts in {}", cwd.display())
        }
        Failure::NotFound { .. } => format!("{failure}. Install it, or give its full path in the config"),
        other => other.to_string(),
    })
}
