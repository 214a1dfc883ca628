//! Copies a SQLite database into an empty PostgreSQL one, in one transaction.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use futures::TryStreamExt;
use sqlx::{AnyConnection, AssertSqlSafe, Connection, Executor, query, query_scalar};
use tokio::time::timeout;

use super::{Address, BEGIN};
use crate::store::{Result, StoreError, connect};

const CONNECT_PATIENCE: Duration = Duration::from_secs(10);
const BATCH_BYTES: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum CopyError {
    #[error(
        "the PostgreSQL database is not empty: `{0}` has rows. Copy into a new one, before any replica starts on it"
    )]
    NotEmpty(String),
    #[error("the copy failed, and can be run again")]
    Store(#[from] StoreError),
}

impl From<sqlx::Error> for CopyError {
    fn from(error: sqlx::Error) -> Self {
        Self::Store(error.into())
    }
}

/// Returns each table's name and how many rows it has.
pub async fn copy_from_sqlite(file: &Path, address: &Address) -> Result<BTreeMap<String, u64>, CopyError> {
    let mut target = timeout(CONNECT_PATIENCE, address.connect()).await.map_err(StoreError::from)??;
    let mut source = connect::sqlite(file, "rw").await?;
    connect::migrate(&mut source).await?;
    connect::migrate(&mut target).await?;

    let tables = "SELECT name FROM sqlite_master WHERE type = 'table'
                  AND name NOT LIKE 'sqlite_%' AND name <> '_sqlx_migrations' ORDER BY rowid";
    let tables: Vec<String> = query_scalar(tables).fetch_all(&mut source).await?;
    target.execute(BEGIN).await?;
    for table in &tables {
        if target.fetch_optional(AssertSqlSafe(format!("SELECT 1 FROM {} LIMIT 1", quoted(table)))).await?.is_some() {
            return Err(CopyError::NotEmpty(table.clone()));
        }
    }
    let mut copied = BTreeMap::new();
    for table in tables {
        let rows = copy_table(&mut source, &mut target, &table).await?;
        copied.insert(table, rows);
    }
    target.execute("COMMIT").await?;
    drop(tokio::join!(source.close(), target.close()));
    Ok(copied)
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// Rows travel as JSON objects, which both databases can match to columns by name.
async fn copy_table(source: &mut AnyConnection, target: &mut AnyConnection, table: &str) -> Result<u64> {
    let pairs = query_scalar("SELECT group_concat(printf('%Q, \"%w\"', name, name)) FROM pragma_table_info($1)");
    let pairs: String = pairs.bind(table).fetch_one(&mut *source).await?;
    let table = quoted(table);
    let insert = format!("INSERT INTO {table} SELECT * FROM json_populate_recordset(NULL::{table}, $1::json)");
    let mut rows =
        query_scalar::<_, String>(AssertSqlSafe(format!("SELECT json_object({pairs}) FROM {table}"))).fetch(source);
    let mut copied = 0;
    loop {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while bytes < BATCH_BYTES
            && let Some(row) = rows.try_next().await?
        {
            bytes += row.len();
            batch.push(row);
        }
        let insert = query(AssertSqlSafe(insert.as_str())).bind(format!("[{}]", batch.join(",")));
        copied += insert.execute(&mut *target).await?.rows_affected();
        if bytes < BATCH_BYTES {
            return Ok(copied);
        }
    }
}
