//! Carries wake-ups to every replica, the sender included.

use std::time::Duration;

use sqlx::Executor;
use sqlx::postgres::PgListener;
use tokio::time::{interval, timeout};

use super::session::TRUSTED_FOR;
use crate::store::{Address, Db, Result, StoreError, Topic, Wakeups, sql};

const CHANNEL: &str = "crewline";

/// A listener that has gone silent looks like one with no news.
const CHECK_EVERY: Duration = Duration::from_secs(5);

/// PostgreSQL delivers them if and when the transaction commits.
///
/// This runs even with nothing to say, since it fails in an aborted transaction, where `COMMIT` reports success.
pub async fn announce(db: &mut Db, topics: &[Topic]) -> Result<()> {
    let notify = "SELECT COUNT(pg_notify($1, topic::text)) FROM json_array_elements($2::json) AS topic";
    sql::run(db, query!(notify, CHANNEL, sql::json(&topics)?)).await.map(drop)
}

pub(super) async fn subscribe(address: &Address) -> Result<PgListener> {
    let mut listener = address.listener().await?;
    listener.listen(CHANNEL).await?;
    Ok(listener)
}

/// Runs until the connection fails.
pub(super) async fn relay(mut listener: PgListener, wakeups: &Wakeups) -> Result<()> {
    let mut checks = interval(CHECK_EVERY);
    loop {
        tokio::select! {
            received = listener.try_recv() => {
                // A newer replica may know topics that this one doesn't.
                if let Ok(topic) = serde_json::from_str(received?.ok_or_else(StoreError::hung_up)?.payload()) {
                    wakeups.wake(&topic);
                }
            }
            _ = checks.tick() => {
                timeout(TRUSTED_FOR, listener.execute("SELECT 1")).await??;
            }
        }
    }
}
