//! Makes several processes one bridge, with PostgreSQL's advisory locks, session time-outs and `NOTIFY`.

mod address;
mod connection;
mod copy;
mod lease;
mod membership;
mod notifications;
mod parameters;
mod replica;
mod session;

pub use self::address::Address;
pub use self::copy::copy_from_sqlite;
pub use self::lease::Lease;
pub(super) use self::notifications::announce;
pub(super) use self::replica::Replica;
use self::session::Session;

// Advisory locks have two keys. The first says what kind of lock it is: "crew" in ASCII, and the numbers after it.
const LEASE_LOCKS: i32 = 0x6372_6578;
const REPLICA_LOCKS: i32 = 0x6372_6579;

/// Under a stricter isolation level, the transaction would not see what was committed while it waited for the lock.
pub(super) const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(1668441463, 0)";

/// The second keys of the locks of kind `$1` that someone holds.
const HELD_LOCKS: &str = "SELECT objid::bigint FROM pg_locks
     WHERE locktype = 'advisory' AND classid::bigint = $1 AND objsubid = 2 AND granted
     AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";

/// A lock's second key.
fn key(name: &str) -> i32 {
    use sha2::{Digest, Sha256};
    let hash = Sha256::digest(name);
    i32::from_be_bytes([hash[0] & 0x7f, hash[1], hash[2], hash[3]])
}

async fn is_held(db: &mut super::Db, kind: i32, key: i32) -> super::Result<bool> {
    Ok(super::sql::numbers(db, query!(HELD_LOCKS, kind)).await?.contains(&key.into()))
}
