//! What an agent really did, as whatever runs it has seen: how its calls ended, and what it changed in git.

use std::time::Duration;

use regex::regex;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::{counted, output, spoken};

/// Of a call that failed.
const LAST_LINES: usize = 2;
const LINE_CHARS: usize = 160;

/// How an allowed call, or an approved plan, ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CallEnd {
    pub ok: bool,
    pub text: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_status: Option<i32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub took_ms: Option<u64>,
}

impl CallEnd {
    /// Claude Code and Codex begin a command's output with its status. Of a failure, the last lines are kept.
    pub fn read(ok: bool, exit_status: Option<i32>, printed: &str) -> Self {
        let stated = regex!(r"\A(?:Error: )?Exit code:? (\d{1,3})\n?").captures(printed);
        let exit_status = exit_status.or_else(|| stated.as_ref()?[1].parse().ok());
        let (ok, rest) = (ok && exit_status.unwrap_or(0) == 0, &printed[stated.map_or(0, |it| it[0].len())..]);
        let end = output::without_terminal_codes(&rest[rest.floor_char_boundary(rest.len().saturating_sub(8192))..]);
        let lines = end.lines().rev().filter(|line| line.contains(char::is_alphanumeric)).take(LAST_LINES);
        let lines = lines.map(|line| super::tool_call::opening(line.trim(), LINE_CHARS));
        let text = lines.reduce(|later, line| format!("{line}\n{later}")).filter(|_| !ok);
        Self { ok, text, exit_status, took_ms: None }
    }

    pub fn after(self, took: Duration) -> Self {
        Self { took_ms: took.as_millis().try_into().ok(), ..self }
    }

    /// Like `exit 1 after 4s`. It is empty if nothing is known but that the call was made.
    pub fn spoken(&self) -> String {
        let took = self.took_ms.map(|ms| Duration::from_millis(if ms < 1000 { ms.max(1) } else { ms / 1000 * 1000 }));
        let status = self.exit_status.map(|status| format!("exit {status}")).or((!self.ok).then(|| "failed".into()));
        match (status, took.map(spoken)) {
            (Some(status), Some(took)) => format!("{status} after {took}"),
            (status, took) => status.or(took).unwrap_or_default(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema, derive_more::Display)]
#[serde(default)]
#[display("{} changed, +{added} −{removed}", counted(*files, "file"))]
pub struct Changes {
    pub files: usize,
    pub added: usize,
    pub removed: usize,
}

/// What was done in one turn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Tally {
    pub calls: usize,
    pub failed: usize,
    pub changes: Changes,
}

impl Tally {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Empty for a turn that only talked.
    pub fn spoken(&self) -> String {
        let failed = if self.failed > 0 { format!(", {} failed", self.failed) } else { String::new() };
        let calls = (self.calls > 0).then(|| counted(self.calls, "call") + &failed);
        Vec::from_iter((self.changes.files > 0).then(|| self.changes.to_string()).into_iter().chain(calls)).join(" · ")
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Diff {
    pub changes: Changes,
    /// A line for each of the first files, like `+14 −3 src/cart.rs`.
    pub files: Vec<String>,
    /// At most 256 KiB.
    pub patch: String,
    /// How many files had no room in `patch`.
    pub left_out: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Evidence {
    pub tally: Tally,
    /// The git tree that held the folder when the conversation began.
    pub base_tree: Option<String>,
    /// Since then.
    pub diff: Option<Diff>,
}

/// The answer among what an agent said in one turn. It begins at the longest message, since an explanation is often
/// followed by one more call and a "Noted.", while what comes before it only narrates.
pub fn answer_among(messages: &[String]) -> String {
    let longest = messages.iter().enumerate().max_by_key(|(_, message)| message.len()).map_or(0, |(at, _)| at);
    messages[longest..].join("\n\n")
}
