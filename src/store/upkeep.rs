//! Checks and copies a database from outside, without migrating it, whether or not a bridge is using it.

use std::path::Path;
use std::time::Duration;

use sqlx::migrate::MigrateError;
use sqlx::{AnyConnection, Connection, query, query_scalar};
use tokio::time::timeout;

use super::{Address, Result, StoreError, connect};

const CONNECT_PATIENCE: Duration = Duration::from_secs(10);

/// Reads every page. It fails for a file that is damaged, is not crewline's, or is from a newer version.
pub async fn check_sqlite(file: &Path) -> Result<()> {
    let mut connection = connect::sqlite(file, "ro").await?;
    let verdict: String = query_scalar("PRAGMA quick_check(1)").fetch_one(&mut connection).await?;
    if verdict != "ok" {
        return Err(StoreError::from_cause(format_args!("it is damaged ({})", verdict.replace('\n', " "))));
    }
    let ours = "SELECT COUNT(*) FROM sqlite_master WHERE name IN ('_sqlx_migrations', 'requests', 'outbox')";
    if query_scalar::<_, i64>(ours).fetch_one(&mut connection).await? < 3 {
        return Err(StoreError::from_cause("it is not a crewline database"));
    }
    require_known_schema(connection).await
}

/// An empty database passes, since the bridge fills it.
pub async fn check_postgres(address: &Address) -> Result<()> {
    let check = async {
        let mut connection = address.connect().await?;
        let migrated = "SELECT 1 WHERE to_regclass('_sqlx_migrations') IS NOT NULL";
        if query(migrated).fetch_optional(&mut connection).await?.is_some() {
            return require_known_schema(connection).await;
        }
        let may_create = "SELECT 1 WHERE has_schema_privilege(current_schema(), 'CREATE')";
        let allowed = query(may_create).fetch_optional(&mut connection).await?;
        allowed.map(drop).ok_or_else(|| StoreError::from_cause("this user may not create tables. Make it the owner"))
    };
    timeout(CONNECT_PATIENCE, check).await?
}

async fn require_known_schema(mut connection: AnyConnection) -> Result<()> {
    let applied: Vec<i64> = query_scalar("SELECT version FROM _sqlx_migrations").fetch_all(&mut connection).await?;
    connection.close().await?;
    let known = sqlx::migrate!();
    match applied.into_iter().find(|version| !known.version_exists(*version)) {
        Some(version) => Err(MigrateError::VersionMissing(version).into()),
        None => Ok(()),
    }
}

/// Writes one consistent snapshot into the empty file `to`. Writers go on meanwhile.
pub async fn snapshot(file: &Path, to: &Path) -> Result<()> {
    let mut connection = connect::sqlite(file, "ro").await?;
    let to = to.to_str().ok_or_else(|| StoreError::from_cause("the path is not UTF-8"))?;
    query("VACUUM INTO $1").bind(to).execute(&mut connection).await?;
    Ok(connection.close().await?)
}
