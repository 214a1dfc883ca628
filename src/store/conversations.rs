//! The `conversations` table.

use super::{Db, Result, Topic, Tx, sql};
use crate::domain::{Body, Conversation, Request, RequestId};

pub async fn put(tx: &mut Tx, conversation: &Conversation) -> Result<()> {
    tx.wake(conversation.desk.clone().map_or(Topic::Conversation(conversation.id.clone()), Topic::Desk));
    let put = "INSERT INTO conversations (id, active_at, data) VALUES ($1, $2, $3)
         ON CONFLICT (id) DO UPDATE SET active_at = $2, data = $3";
    sql::write(tx, query!(put, &conversation.id, conversation.active_at, sql::json(conversation)?)).await
}

pub async fn get(db: &mut Db, id: &RequestId) -> Result<Option<Conversation>> {
    sql::first(db, query!("SELECT data FROM conversations WHERE id = $1", id)).await
}

/// The one whose thread the request is in.
pub async fn around(db: &mut Db, request: &Request<impl Body>) -> Result<Option<Conversation>> {
    if request.thread.is_none() && !request.kind.is_turn() { Ok(None) } else { get(db, request.root()).await }
}
