//! Requests as agents see them, and waiting for their outcome.

use super::{Engine, Result, requests, summons};
use crate::config::Config;
use crate::domain::access::Access;
use crate::domain::ids::RequestId;
use crate::domain::place::Chat;
use crate::domain::post::{Post, Role, Spot};
use crate::domain::request::Request;
use crate::store::{self, Db, Topic, facts};
use crate::wire::{Delivery, DeliveryState, RequestView};

pub fn pending(chat: Chat) -> Delivery {
    Delivery {
        platform: chat.platform,
        chat: chat.room.to_string(),
        state: DeliveryState::Pending,
        uncertain: false,
        error: None,
    }
}

async fn delivery(db: &mut Db, request: &Request) -> store::Result<Vec<Delivery>> {
    let mut chats: Vec<(Chat, Delivery)> = Vec::new();
    let mut note = |chat: Chat, found: Delivery| match chats.iter_mut().find(|(known, _)| *known == chat) {
        Some((_, known)) if known.state < found.state => *known = found,
        Some(_) => {}
        None => chats.push((chat, found)),
    };
    // The outbox is read first: a card that lands between the two reads is then seen twice, not missed.
    for queued in store::outbox::about(db, &request.id).await? {
        let parcel = queued.parcel;
        let state = match (&parcel.post, &parcel.progress.error) {
            _ if parcel.spot == Spot::Direct => continue,
            (_, Some(_)) => DeliveryState::Failed,
            (Post::Card { .. }, None) => DeliveryState::Pending,
            _ => continue,
        };
        note(
            parcel.chat,
            Delivery {
                state,
                uncertain: parcel.progress.uncertain,
                error: parcel.progress.error,
                ..pending(parcel.chat)
            },
        );
    }
    for copy in store::copies::of(db, &request.id).await? {
        if matches!(copy.role, Role::Card { .. }) && !copy.direct {
            note(copy.chat, Delivery { state: DeliveryState::Sent, uncertain: copy.uncertain, ..pending(copy.chat) });
        }
    }
    chats.sort_by_key(|(chat, _)| (chat.platform, chat.room));
    Ok(chats.into_iter().map(|(_, delivery)| delivery).collect())
}

pub async fn of(db: &mut Db, config: &Config, request: Request) -> Result<RequestView> {
    let waiting = request.state.is_waiting();
    let waiting_for = match (request.to.agent(), config.teams.get(&request.team)) {
        (Some(agent), _) if waiting => vec![agent.to_string()],
        (None, Some(team)) if waiting => {
            summons::awaited_people(team, &request).iter().map(ToString::to_string).collect()
        }
        _ => Vec::new(),
    };
    let pause = if waiting { facts::pause(db, &request.team).await? } else { None };
    let (approval, question) = (request.approval(), request.question());
    Ok(RequestView {
        delivery: delivery(db, &request).await?,
        waiting_for,
        paused: pause.map(|pause| pause.to_string()),
        to: request.to.name().into(),
        count: 1 + question.map_or(0, |question| question.repeats),
        votes: approval.map(|approval| approval.votes.clone()).unwrap_or_default(),
        execution: approval.and_then(|approval| approval.execution.clone()),
        options: question.map(|question| question.options.clone()).unwrap_or_default(),
        acknowledged_by: question.and_then(|question| question.acknowledged_by.clone()),
        handoff: request.work().and_then(|work| work.brief.as_deref().cloned()),
        id: request.id,
        kind: request.kind,
        team: request.team,
        from: request.from,
        title: request.title,
        body: request.body,
        priority: request.priority,
        revision: request.revision,
        state: request.state,
        outcome: request.outcome,
        created_at: request.created_at,
        expires_at: request.expires_at,
        thread: request.thread,
    })
}

/// Answers once there is an outcome, else with the state so far when `patience` ends.
pub async fn wait(
    engine: &Engine,
    access: &Access,
    id: &RequestId,
    patience: impl Future<Output = ()>,
) -> Result<RequestView> {
    let read = async || {
        let request =
            store::requests::get(&mut *engine.store.read().await?, id).await?.ok_or_else(|| requests::unknown(id))?;
        access.require_team(&request.team)?;
        Ok(request)
    };
    let request =
        engine.wait_for(Topic::Request(id.clone()), patience, read, |request| !request.state.is_waiting()).await?;
    // Boxed for the same reason as the reads in `wait_for`.
    Box::pin(async { of(&mut *engine.store.read().await?, &engine.config(), request).await }).await
}
