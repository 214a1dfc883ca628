//! Why the sessions on this machine would get no cards or could not be steered, as far as their settings show.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Make, NAME, Scope, entries, mod_files, places};
use crate::config::Config;

const BLOCKING: [&str; 3] = ["disableAllHooks", "allowManagedHooksOnly", "allowManagedModsOnly"];
const MANAGED: [&str; 2] =
    ["/etc/claude-code/managed-settings.json", "/Library/Application Support/ClaudeCode/managed-settings.json"];

fn settings(path: &Path) -> Value {
    let text = std::fs::read_to_string(path).unwrap_or_default();
    serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default()
}

/// Each with its fix, for the hooks that speak to the bridge of this config.
pub fn to_cards(config: &Config) -> Vec<String> {
    let obstacle = |make: Make, scope| {
        let words = entries::installed_command(&settings(&places(make, scope)?[0]))?;
        let after = |flag: &str| words.iter().skip_while(|word| *word != flag).nth(1).cloned();
        let is_ours = after("--config").map(PathBuf::from).or_else(crate::config::user_file) == config.path;
        let team = after("--team").map_or(config.teams.keys().next().cloned(), |name| name.parse().ok())?;
        config.teams.get(&team).filter(|_| is_ours)?.closed_to(&after("--as").unwrap_or(make.to_string()).parse().ok()?)
    };
    let of_make = |make| [Scope::Project, Scope::User].into_iter().find_map(|scope| obstacle(make, scope));
    [Make::Claude, Make::Codex].into_iter().filter_map(of_make).collect()
}

/// Each with its fix. `None` where the hooks aren't installed.
pub fn to_steering(has_one_approver: bool) -> Option<Vec<String>> {
    let scopes: Vec<_> =
        [Scope::Project, Scope::User].into_iter().filter_map(|scope| places(Make::Claude, scope)).collect();
    let (words, skills) =
        scopes.iter().find_map(|[hooks, _, skills]| Some((entries::installed_command(&settings(hooks))?, skills)))?;
    let mut obstacles = Vec::new();
    if !skills.join("skills").join(NAME).join(mod_files::SCRIPT).exists() {
        obstacles
            .push("the mod that steers sessions is not installed. Run `crewline hook install claude` again".into());
    }
    if !has_one_approver && !words.iter().any(|word| word == "--person") {
        obstacles.push(
            "steering is off, since the team has no single approver. Run `crewline hook install claude --person NAME`"
                .into(),
        );
    }
    let others = [".claude/settings.json"].into_iter().chain(MANAGED).map(PathBuf::from);
    for path in scopes.iter().map(|[hooks, ..]| hooks.clone()).chain(others) {
        let found = settings(&path);
        for key in BLOCKING.into_iter().filter(|key| found[key] == true) {
            obstacles.push(format!(
                "`{key}` in {} blocks mods, so sessions can't be steered. Have it taken out",
                path.display()
            ));
        }
    }
    Some(obstacles)
}
