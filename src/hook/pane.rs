//! A teammate that runs in a terminal pane of its own. Its events look like a lead's: only the arguments of its
//! process say who it is.

use std::process::Command;

use crate::environment::variable;

pub(super) struct Pane {
    pub teammate: String,
    pub team: String,
    /// The lead's.
    pub session: String,
}

/// Claude Code has a screen, and says that nobody is at it.
pub(super) fn is_unattended() -> bool {
    variable("CLAUDE_CODE_SESSION_ATTENDED").as_deref() == Some("0")
        && variable("CLAUDE_CODE_ENTRYPOINT").as_deref() == Some("cli")
}

pub(super) fn is_headless() -> bool {
    variable("CLAUDE_CODE_ENTRYPOINT").is_some_and(|entry| entry.starts_with("sdk"))
}

pub(super) fn teams_are_on() -> bool {
    variable("CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS").is_some_and(|on| !["0", "false"].contains(&on.as_str()))
}

pub(super) fn find() -> Option<Pane> {
    if !teams_are_on() || variable("CLAUDE_CODE_SESSION_ATTENDED").as_deref() == Some("1") {
        return None;
    }
    let claude = variable("CLAUDE_PID").and_then(|id| id.parse().ok());
    let arguments = arguments_of(claude.unwrap_or_else(std::os::unix::process::parent_id))?;
    let after = |flag: &str| arguments.iter().skip_while(|word| *word != flag).nth(1).cloned();
    Some(Pane { teammate: after("--agent-name")?, team: after("--team-name")?, session: after("--parent-session-id")? })
}

fn arguments_of(process: u32) -> Option<Vec<String>> {
    let (line, separator) = match cfg!(target_os = "linux") {
        true => (std::fs::read(format!("/proc/{process}/cmdline")).ok()?, '\0'),
        false => (
            Command::new("/bin/ps").args(["-ww", "-o", "args=", "-p", &process.to_string()]).output().ok()?.stdout,
            ' ',
        ),
    };
    Some(String::from_utf8_lossy(&line).trim_end().split(separator).map(String::from).collect())
}
