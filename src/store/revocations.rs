//! Keeps a restored backup from giving back access that was taken away after it was made.
//!
//! Neither file is migrated, since a restore may be the way back to an earlier version.

use std::collections::HashSet;
use std::path::Path;

use sqlx::{AnyConnection, AssertSqlSafe, Connection, query, query_as, query_scalar};

use super::{Result, connect};
use crate::domain::Bearer;

/// The tables of sessions, sign-in links and link codes. A row that is used or ended changes or goes.
const PASSING: [&str; 2] = ["passes", "links"];

/// What the database that is being replaced knows. The default knows nothing, and so vouches for nothing.
#[derive(Default)]
pub struct Present {
    tokens: Vec<Token>,
    /// The data of the rows of [`PASSING`].
    passing: HashSet<String>,
}

struct Token {
    hash: String,
    data: String,
    bearer: Bearer,
}

async fn tokens(connection: &mut AnyConnection) -> Result<Vec<Token>> {
    let rows: Vec<(String, String)> = query_as("SELECT hash, data FROM tokens").fetch_all(connection).await?;
    rows.into_iter().map(|(hash, data)| Ok(Token { bearer: serde_json::from_str(&data)?, hash, data })).collect()
}

async fn rows_of(connection: &mut AnyConnection, table: &str) -> Result<Vec<String>> {
    Ok(query_scalar(AssertSqlSafe(format!("SELECT data FROM {table}"))).fetch_all(connection).await?)
}

impl Present {
    pub async fn read(file: &Path) -> Result<Self> {
        let mut connection = connect::sqlite(file, "ro").await?;
        let mut present = Self { tokens: tokens(&mut connection).await?, ..Self::default() };
        for table in PASSING {
            present.passing.extend(rows_of(&mut connection, table).await?);
        }
        connection.close().await?;
        Ok(present)
    }

    /// Ends in `backup` whatever has ended since. Returns the tokens that stay valid although their fate is unknown.
    pub async fn carry_over_to(&self, backup: &Path) -> Result<Vec<Bearer>> {
        let mut connection = connect::sqlite(backup, "rw").await?;
        let mut tx = connection.begin().await?;
        // Also those that are newer than the backup, or the bridge would adopt one that is still in its file.
        for Token { hash, data, bearer } in self.tokens.iter().filter(|token| token.bearer.revoked) {
            let put = query("INSERT OR REPLACE INTO tokens (hash, id, data) VALUES ($1, $2, $3)");
            put.bind(hash).bind(bearer.id.as_str()).bind(data).execute(&mut *tx).await?;
        }
        let mut unknown = Vec::new();
        for Token { hash, bearer, .. } in tokens(&mut tx).await? {
            // The bridge is stopped, so every launch is over.
            if bearer.launch.is_some() {
                query("DELETE FROM tokens WHERE hash = $1").bind(hash).execute(&mut *tx).await?;
            } else if !bearer.revoked && !self.tokens.iter().any(|known| known.bearer.id == bearer.id) {
                unknown.push(bearer);
            }
        }
        for table in PASSING {
            for ended in rows_of(&mut tx, table).await?.iter().filter(|row| !self.passing.contains(*row)) {
                let delete = query(AssertSqlSafe(format!("DELETE FROM {table} WHERE data = $1")));
                delete.bind(ended).execute(&mut *tx).await?;
            }
        }
        tx.commit().await?;
        connection.close().await?;
        unknown.sort_by_key(|bearer| bearer.created_at);
        Ok(unknown)
    }
}
