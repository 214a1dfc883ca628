//! How a verb ends.

use crate::client;
use crate::config::ConfigError;
use crate::domain::State;

pub type Result<T = Exit> = std::result::Result<T, CommandError>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    Success = 0,
    /// Someone said no, or the work failed.
    Negative = 1,
    Usage = 2,
    Undecided = 3,
    Unreachable = 4,
}

impl From<State> for Exit {
    fn from(state: State) -> Self {
        match state {
            State::Approved | State::Answered | State::Completed => Self::Success,
            State::ChangesRequested | State::Rejected | State::Declined | State::Failed => Self::Negative,
            State::Expired
            | State::Withdrawn
            | State::Resolved
            | State::Open
            | State::Acknowledged
            | State::Accepted => Self::Undecided,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum CommandError {
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Client(#[from] client::Error),
    #[error("The output can't be written: {0}")]
    Output(std::io::Error),
    #[error("{}", with_causes(.0))]
    Other(#[from] anyhow::Error),
}

impl CommandError {
    pub fn exit(&self) -> Exit {
        match self {
            Self::Client(error) if !error.is_callers() => Exit::Unreachable,
            Self::Usage(_) | Self::Config(_) | Self::Client(_) | Self::Output(_) => Exit::Usage,
            Self::Other(_) => Exit::Negative,
        }
    }
}

/// Leaves out a cause that the error before it has quoted.
fn with_causes(error: &anyhow::Error) -> String {
    let add = |said: String, cause: String| if said.contains(&cause) { said } else { format!("{said}: {cause}") };
    error.chain().map(ToString::to_string).reduce(add).unwrap_or_default()
}
