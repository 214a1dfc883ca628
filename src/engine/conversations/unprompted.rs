//! A turn that the bridge itself gives an agent, in the thread of the request that calls for it.

use super::queue;
use crate::config::Team;
use crate::domain::{
    Addressee, AgentName, Conversation, Event, EventKind, Kind, Request, RequestId, Subject, Turn, TurnStatus, Via,
    Work,
};
use crate::engine::{Op, Result};
use crate::store;

pub struct BridgeTurn {
    pub title: String,
    pub body: String,
    /// Goes before `body`, unless the agent has had a turn in this thread.
    pub first_body: String,
    /// As in [`Turn`].
    pub scope: Option<String>,
    /// The thread is shown in the chats that take this.
    pub subject: Subject,
}

pub async fn give(
    op: &mut Op,
    team: &Team,
    agent: &AgentName,
    root: &RequestId,
    given: BridgeTurn,
) -> Result<RequestId> {
    let BridgeTurn { title, body, first_body, scope, subject } = given;
    let begun = store::conversations::get(&mut op.tx, root).await?;
    let body = if begun.is_some() { body } else { format!("{first_body}\n\n{body}") };
    let mut conversation = begun.unwrap_or_else(|| Conversation {
        id: root.clone(),
        chats: team.chats_taking(subject),
        ..Conversation::new(&team.name, agent, op.now)
    });
    let work = Work { follows: conversation.last_turn.clone(), ..Work::default() };
    let kind = Kind::Turn(work, Turn { scope, ..Turn::new(Via::Bridge, TurnStatus::Behind, op.now) }.into());
    let base = Request::new(kind, &team.name, &AgentName::bridge(), Addressee::Agent(agent.clone()), op.now);
    let mut turn = Request { title, body, thread: Some(root.clone()), ..base };
    op.save(&mut turn).await?;
    op.record(Event::about(EventKind::Asked, &turn, op.now).saying(&turn.title)).await?;
    conversation.queue.push(turn.id.clone());
    (conversation.last_turn, conversation.active_at) = (Some(turn.id.clone()), op.now);
    queue::advance(op, team, &conversation).await?;
    Ok(turn.id)
}
