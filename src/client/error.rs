//! Why a call to the bridge failed.

use std::path::PathBuf;

use reqwest::StatusCode;

use crate::config::ConfigError;
use crate::wire::Problem;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// Found wrong before anything was sent.
    #[error("{0}")]
    Input(String),
    /// The bridge understood, and said no.
    #[error("{}", .0.detail)]
    Refused(Problem),
    #[error(
        "CREWLINE_URL ({0}) is not the address of the bridge in the config, so that bridge's token is not sent there. \
         Set CREWLINE_TOKEN too."
    )]
    ForeignAddress(String),
    #[error(
        "The token {} can't be read: {cause}. `crewline serve` writes it when it first starts. For a bridge that runs \
         elsewhere, give --config, or set CREWLINE_URL and CREWLINE_TOKEN.",
        path.display()
    )]
    NoToken { path: PathBuf, cause: std::io::Error },
    #[error("The bridge refused the token from {origin}. {detail}")]
    TokenRefused { origin: String, detail: String },
    /// No connection was made, so nothing was sent.
    #[error("The bridge at {address} can't be reached: {cause}. Is `crewline serve` running?")]
    Unreachable { address: String, cause: String },
    /// It may or may not have done what was asked.
    #[error("The bridge at {address} is not answering: {cause}")]
    Unavailable { address: String, cause: String },
    #[error("{0}\nIt may have stored this all the same. Look in `crewline log` before you repeat it.")]
    InDoubt(Box<Error>),
    #[error("What answers at {address} is not a bridge that this program understands: {cause}")]
    NotABridge { address: String, cause: String },
}

impl Error {
    /// The fault is in what the caller gave, not in reaching the bridge.
    pub fn is_callers(&self) -> bool {
        matches!(self, Self::Config(_) | Self::Input(_) | Self::Refused(_))
    }

    /// The request was in the wrong state for the action.
    pub fn is_conflict(&self) -> bool {
        matches!(self, Self::Refused(problem) if problem.status == StatusCode::CONFLICT)
    }

    /// A bridge that is starting or restarting fails in these ways.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::NoToken { cause, .. } => cause.kind() == std::io::ErrorKind::NotFound,
            other => matches!(other, Self::Unreachable { .. } | Self::Unavailable { .. }),
        }
    }

    pub(super) fn from_transport(address: String, error: reqwest::Error) -> Self {
        let connecting = error.is_connect();
        let cause = anyhow::Error::new(error.without_url()).root_cause().to_string();
        if connecting { Self::Unreachable { address, cause } } else { Self::Unavailable { address, cause } }
    }
}
