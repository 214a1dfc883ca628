//! Runs a statement and decodes what it returns.

use futures::TryStreamExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::any::{AnyArguments, AnyRow};
use sqlx::{Any, Executor, Row};

use super::{Db, Result, StoreError};
use crate::domain::limits::PAGE_BYTES;
use crate::domain::{RoomId, Time};

pub type Sql<'q> = sqlx::query::Query<'q, Any, AnyArguments>;

/// Statements without parameters.
pub async fn script(db: &mut Db, sql: &'static str) -> Result<()> {
    db.ask(|connection| connection.execute(sql)).await.map(drop)
}

pub async fn rows(db: &mut Db, sql: Sql<'_>) -> Result<Vec<AnyRow>> {
    db.ask(|connection| connection.fetch_all(sql)).await
}

async fn first_row(db: &mut Db, sql: Sql<'_>) -> Result<Option<AnyRow>> {
    db.ask(|connection| connection.fetch_optional(sql)).await
}

/// Returns how many rows it changed.
pub async fn run(db: &mut Db, sql: Sql<'_>) -> Result<u64> {
    Ok(db.ask(|connection| connection.execute(sql)).await?.rows_affected())
}

pub async fn write(db: &mut Db, sql: Sql<'_>) -> Result<()> {
    run(db, sql).await.map(drop)
}

/// The record in the first column of each row.
pub async fn all<T: DeserializeOwned>(db: &mut Db, sql: Sql<'_>) -> Result<Vec<T>> {
    rows(db, sql).await?.iter().map(|row| record(row, 0)).collect()
}

pub async fn first<T: DeserializeOwned>(db: &mut Db, sql: Sql<'_>) -> Result<Option<T>> {
    first_row(db, sql).await?.map(|row| record(&row, 0)).transpose()
}

/// Rows of a number and a record.
pub async fn numbered<T: DeserializeOwned>(db: &mut Db, sql: Sql<'_>) -> Result<Vec<(i64, T)>> {
    rows(db, sql).await?.iter().map(|row| Ok((row.try_get(0)?, record(row, 1)?))).collect()
}

pub async fn numbers(db: &mut Db, sql: Sql<'_>) -> Result<Vec<i64>> {
    rows(db, sql).await?.iter().map(|row| Ok(row.try_get(0)?)).collect()
}

pub async fn exists(db: &mut Db, sql: Sql<'_>) -> Result<bool> {
    Ok(first_row(db, sql).await?.is_some())
}

pub async fn count(db: &mut Db, sql: Sql<'_>) -> Result<usize> {
    Ok(numbers(db, sql).await?.first().map_or(0, |count| *count as usize))
}

/// Hands over one row at a time, for as long as `take` wants more.
pub async fn scan(db: &mut Db, sql: Sql<'_>, mut take: impl FnMut(&AnyRow) -> Result<bool> + Send) -> Result<()> {
    db.ask(|connection| {
        Box::pin(async move {
            let mut rows = connection.fetch(sql);
            while let Some(row) = rows.try_next().await? {
                if let done @ (Ok(false) | Err(_)) = take(&row) {
                    return Ok(done.map(drop));
                }
            }
            Ok(Ok(()))
        })
    })
    .await?
}

/// Like [`numbered`], but it ends early once it holds [`PAGE_BYTES`].
pub async fn page<T: DeserializeOwned + Send>(db: &mut Db, sql: Sql<'_>) -> Result<Vec<(i64, T)>> {
    let (mut page, mut bytes) = (Vec::new(), 0);
    scan(db, sql, |row| {
        bytes += row.try_get::<&str, _>(1)?.len();
        page.push((row.try_get(0)?, record(row, 1)?));
        Ok(bytes < PAGE_BYTES)
    })
    .await?;
    Ok(page)
}

pub fn record<T: DeserializeOwned>(row: &AnyRow, column: usize) -> Result<T> {
    Ok(serde_json::from_str(row.try_get(column)?)?)
}

/// The room in the first column.
pub fn room(row: &AnyRow) -> Result<RoomId> {
    row.try_get::<String, _>(0)?.parse().map(RoomId).map_err(StoreError::from_cause)
}

pub fn json(record: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(record)?)
}

pub fn time(millis: i64) -> Time {
    Time::from_timestamp_millis(millis).unwrap_or_default()
}
