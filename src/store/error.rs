//! Why the database did not do something, in words that hold no secret.

use std::panic::AssertUnwindSafe;

use futures::FutureExt;
use sqlx::migrate::MigrateError;

use crate::secrets;

/// The beginnings of PostgreSQL's codes for a lost connection, too many connections, and a server on its way up or
/// down.
const OUTAGE_CODES: [&str; 3] = ["08", "53300", "57P"];

/// What sqlx reports like an outage, although waiting won't mend it: words of the error, and what to do.
const MISTAKES: [(&str, &str); 4] = [
    ("extra_float_digits", "PgBouncer needs `ignore_startup_parameters = extra_float_digits` in pgbouncer.ini"),
    (
        "CaUsedAsEndEntity",
        "the server's certificate is an authority's own. Make a self-signed one with `-addext basicConstraints=critical,CA:FALSE`",
    ),
    ("invalid peer certificate", "the server's certificate was refused. Check `sslrootcert`, and the host name"),
    ("unsupported startup parameter", "a connection pooler refuses a parameter. Take it out of the address"),
];

#[derive(Clone, Debug, thiserror::Error)]
#[error("{cause}")]
pub struct StoreError {
    cause: String,
    outage: bool,
}

impl StoreError {
    pub fn is_disk_full(&self) -> bool {
        self.cause.contains("disk is full") || self.cause.contains("No space left")
    }

    /// The database is away, as opposed to there and refusing.
    pub fn is_outage(&self) -> bool {
        self.outage
    }

    pub fn outage(cause: &str) -> Self {
        Self { outage: true, ..Self::from_cause(cause) }
    }

    pub(super) fn from_cause(cause: impl std::fmt::Display) -> Self {
        Self { cause: secrets::redact(&cause.to_string()).into_owned(), outage: false }
    }

    pub(super) fn closed() -> Self {
        Self::from_cause("the database is closed")
    }

    pub(super) fn hung_up() -> Self {
        Self::outage("the connection to the database was lost")
    }

    pub(super) fn silent() -> Self {
        Self::outage("the database did not answer in time")
    }
}

/// Makes a panic an error like any other, which the store's own tasks outlive.
pub(super) async fn unless_panicked(work: impl Future<Output = Result<(), StoreError>>) -> Result<(), StoreError> {
    let panicked = |_| Err(StoreError::from_cause("the bridge failed while using it. Its log has the cause"));
    AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(panicked)
}

impl From<sqlx::Error> for StoreError {
    fn from(error: sqlx::Error) -> Self {
        let code = error.as_database_error().and_then(|error| error.code()).unwrap_or_default();
        let text = error.to_string();
        if let Some((_, fix)) = MISTAKES.iter().find(|(sign, _)| text.contains(sign)) {
            return Self::from_cause(format_args!("{fix} ({text})"));
        }
        let outage = matches!(error, sqlx::Error::Io(_) | sqlx::Error::PoolTimedOut)
            || OUTAGE_CODES.iter().any(|start| code.starts_with(start));
        let said = error.as_database_error().map_or_else(|| error.to_string(), |error| error.message().to_owned());
        Self { outage, ..Self::from_cause(said) }
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        Self::from_cause(error)
    }
}

impl From<MigrateError> for StoreError {
    fn from(error: MigrateError) -> Self {
        match error {
            MigrateError::Execute(error) => error.into(),
            MigrateError::VersionMissing(_) => Self::from_cause("a newer crewline has used it. Upgrade this one"),
            other => Self::from_cause(other),
        }
    }
}

impl From<tokio::time::error::Elapsed> for StoreError {
    fn from(_: tokio::time::error::Elapsed) -> Self {
        Self::silent()
    }
}

impl From<serde_json::Error> for StoreError {
    fn from(error: serde_json::Error) -> Self {
        Self::from_cause(format_args!("a stored record can't be read: {error}"))
    }
}
