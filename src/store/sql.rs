//! Runs a statement and decodes what it returns.

use std::fmt::Display;
use std::str::FromStr;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::statement::{Row, Statement};
use super::{Db, Result, StoreError};
use crate::domain::limits::PAGE_BYTES;
use crate::domain::{RoomId, Time};

/// Returns how many rows it changed.
pub async fn run(db: &mut Db, sql: Statement) -> Result<usize> {
    db.0.execute(sql).await
}

pub async fn write(db: &mut Db, sql: Statement) -> Result<()> {
    db.0.execute(sql).await.map(drop)
}

/// Hands over one row at a time, for as long as `take` wants more.
pub async fn scan(db: &mut Db, sql: Statement, mut take: impl FnMut(&dyn Row) -> Result<bool> + Send) -> Result<()> {
    db.0.scan(sql, &mut take).await
}

pub async fn rows<T: Send>(db: &mut Db, sql: Statement, read: fn(&dyn Row) -> Result<T>) -> Result<Vec<T>> {
    let mut all = Vec::new();
    scan(db, sql, |row| {
        all.push(read(row)?);
        Ok(true)
    })
    .await?;
    Ok(all)
}

/// The record in the first column of each row.
pub async fn all<T: DeserializeOwned + Send>(db: &mut Db, sql: Statement) -> Result<Vec<T>> {
    rows(db, sql, |row| record(row, 0)).await
}

pub async fn first<T: DeserializeOwned + Send>(db: &mut Db, sql: Statement) -> Result<Option<T>> {
    Ok(all(db, sql).await?.into_iter().next())
}

/// Rows of a number and a record.
pub async fn numbered<T: DeserializeOwned + Send>(db: &mut Db, sql: Statement) -> Result<Vec<(i64, T)>> {
    rows(db, sql, |row| Ok((row.number(0)?, record(row, 1)?))).await
}

pub async fn numbers(db: &mut Db, sql: Statement) -> Result<Vec<i64>> {
    rows(db, sql, |row| row.number(0)).await
}

pub async fn exists(db: &mut Db, sql: Statement) -> Result<bool> {
    Ok(!rows(db, sql, |_| Ok(())).await?.is_empty())
}

/// Zero without a row.
pub async fn number(db: &mut Db, sql: Statement) -> Result<i64> {
    Ok(numbers(db, sql).await?.pop().unwrap_or(0))
}

/// Like [`numbered`], but it ends early once it holds [`PAGE_BYTES`].
pub async fn page<T: DeserializeOwned + Send>(db: &mut Db, sql: Statement) -> Result<Vec<(i64, T)>> {
    let (mut page, mut bytes) = (Vec::new(), 0);
    scan(db, sql, |row| {
        bytes += row.text(1)?.len();
        page.push((row.number(0)?, record(row, 1)?));
        Ok(bytes < PAGE_BYTES)
    })
    .await?;
    Ok(page)
}

pub fn record<T: DeserializeOwned>(row: &dyn Row, column: usize) -> Result<T> {
    Ok(serde_json::from_str(row.text(column)?)?)
}

/// The id or the name in the first column.
pub fn parsed<T: FromStr<Err: Display>>(row: &dyn Row) -> Result<T> {
    row.text(0)?.parse().map_err(StoreError::from_cause)
}

/// The room in the first column.
pub fn room(row: &dyn Row) -> Result<RoomId> {
    parsed(row).map(RoomId)
}

pub fn json(record: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(record)?)
}

pub fn time(millis: i64) -> Time {
    Time::from_timestamp_millis(millis).unwrap_or_default()
}
