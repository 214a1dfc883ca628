//! The `conversations` table.

use super::statement::query;
use super::{Db, Result, Topic, Tx, sql};
use crate::domain::{Body, Conversation, Request, RequestId};

pub async fn put(tx: &mut Tx, conversation: &Conversation) -> Result<()> {
    tx.wake(conversation.desk.clone().map_or(Topic::Conversation(conversation.id.clone()), Topic::Desk));
    let put = query(
        "INSERT INTO conversations (id, active_at, data) VALUES ($1, $2, $3)
         ON CONFLICT (id) DO UPDATE SET active_at = $2, data = $3",
    );
    let put = put.bind(conversation.id.as_str()).bind(conversation.active_at.timestamp_millis());
    sql::write(tx, put.bind(sql::json(conversation)?)).await
}

pub async fn get(db: &mut Db, id: &RequestId) -> Result<Option<Conversation>> {
    sql::first(db, query("SELECT data FROM conversations WHERE id = $1").bind(id.as_str())).await
}

/// The one whose thread the request is in.
pub async fn around(db: &mut Db, request: &Request<impl Body>) -> Result<Option<Conversation>> {
    if request.thread.is_none() && !request.kind.is_turn() { Ok(None) } else { get(db, request.root()).await }
}
