//! The `listening` table: how far each platform's messages have been heard.

use crate::domain::Platform;
use crate::domain::delivery::connection::Listening;
use crate::store::{Db, Result, Tx, sql};

pub async fn get(db: &mut Db, platform: Platform) -> Result<Listening> {
    Ok(sql::first(db, query!("SELECT data FROM listening WHERE platform = $1", platform)).await?.unwrap_or_default())
}

pub async fn put(tx: &mut Tx, platform: Platform, listening: &Listening) -> Result<()> {
    let put = "INSERT INTO listening (platform, data) VALUES ($1, $2) ON CONFLICT (platform) DO UPDATE SET data = $2";
    sql::write(tx, query!(put, platform, sql::json(listening)?)).await
}
