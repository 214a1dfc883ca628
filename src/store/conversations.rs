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
    let may_open_one = request.kind.is_turn()
        || request.call().is_some_and(|call| call.outlives_launch)
        || request.question().is_some_and(|question| question.alerts.is_some());
    if request.thread.is_some() || may_open_one { get(db, request.root()).await } else { Ok(None) }
}
