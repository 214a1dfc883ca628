//! Whether the sessions at this desk get cards, and can be steered.

use crate::cli::Context;
use crate::config::Config;
use crate::domain::{Finding, Findings, SessionState};
use crate::hook::install;
use crate::wire::{Items, SessionView};

pub async fn examine(context: &Context, config: &Config, is_running: bool) -> Vec<Finding> {
    let mut found = Findings::about("Sessions at the desk");
    let obstacles = install::to_steering(config.teams.values().any(|team| team.approvers.len() == 1));
    obstacles.iter().flatten().for_each(|obstacle| found.warn(obstacle));
    let refusals = install::to_cards(config);
    refusals.iter().for_each(|refusal| found.fail(refusal));
    let mut is_in_use = obstacles.is_some() || !refusals.is_empty();
    if let Some(client) = context.admin_client().ok().filter(|_| is_running) {
        for team in config.teams.keys() {
            let sessions = client.get::<Items<SessionView>>(&format!("/v1/teams/{team}/sessions"), &[]).await;
            let sessions = sessions.into_iter().flat_map(|sessions| sessions.items);
            for session in sessions.filter(|it| it.state != SessionState::Offline && !it.listening) {
                is_in_use = true;
                found.warn(format!(
                    "{} has no listener, so it can't be steered. Codex has none. Claude Code has one from version 2.1.287, \
                     unless mods are blocked or it started before the mod was installed",
                    session.name
                ));
            }
        }
    }
    if is_in_use { found.or("can be steered") } else { Vec::new() }
}
