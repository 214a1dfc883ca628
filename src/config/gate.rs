//! A `[teams.NAME.gate]` section: what a Claude Code teammate must pass before it goes idle.

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::domain::Span;

/// `crewline hook` reads this on the agent's machine. The bridge neither runs it nor hands it out.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Gate {
    #[serde(deserialize_with = "command")]
    pub command: Option<Vec<String>>,
    #[serde(deserialize_with = "timeout")]
    pub timeout: Span,
    /// How many times in a row a teammate is sent back to work.
    pub rounds: usize,
}

impl Gate {
    /// The hook is installed with a little more time than this.
    pub const LONGEST: Span = Span::minutes(60);
}

impl Default for Gate {
    fn default() -> Self {
        Self { command: None, timeout: Span::minutes(5), rounds: 3 }
    }
}

fn command<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Vec<String>>, D::Error> {
    let command = Vec::<String>::deserialize(value)?;
    match command.first() {
        Some(program) if !program.trim().is_empty() => Ok(Some(command)),
        _ => Err(D::Error::custom("the command is empty. Write it like [\"cargo\", \"test\"]")),
    }
}

fn timeout<'de, D: Deserializer<'de>>(value: D) -> Result<Span, D::Error> {
    let span = Some(Span::deserialize(value)?).filter(|span| span.0 <= Gate::LONGEST.0);
    span.ok_or_else(|| D::Error::custom(format!("a gate may take {} at most", Gate::LONGEST)))
}
