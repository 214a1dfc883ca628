//! What can't be delivered is kept, told once, and can be retried.

use super::posting::{self, Draft};
use crate::config::TeamChat;
use crate::domain::{
    AgentName, Destination, Event, EventKind, Mail, MailKind, Note, OutboxItem, Platform, Post, Priority, Progress,
    RoomId, TeamName, Thread, ThreadKey, Via,
};
use crate::engine::{Engine, Op, Result};
use crate::store::outbox::Queued;
use crate::store::{self, values};

fn event(op: &Op, kind: EventKind, item: &OutboxItem, team: &TeamName) -> Event {
    let thread = item.thread().and_then(ThreadKey::request).cloned();
    let request = item.post.request().cloned().or(thread.clone());
    Event { request, thread, via: Via::Chat(item.chat.platform), ..Event::new(kind, team, op.now) }
}

/// Notes in the audit log that a delivery took a detour.
pub async fn repaired(op: &mut Op, item: &OutboxItem, how: &str) -> Result<()> {
    tracing::info!(platform = %item.chat.platform, chat = %item.chat.room, "{how}");
    let Some(team) = &item.team else { return Ok(()) };
    op.record(event(op, EventKind::DeliveryRepaired, item, team).saying(format!("Chat {}: {how}", item.chat.room)))
        .await
}

/// The cards in a lost thread may have gone with it.
pub async fn thread_lost(op: &mut Op, thread: &Thread) -> Result<()> {
    let Some(root) = thread.key.request() else { return Ok(()) };
    for mut request in
        store::requests::in_thread(&mut op.tx, root).await?.into_iter().filter(|request| request.state.is_waiting())
    {
        posting::touch(op, &*op.config.team(&request.team)?, &mut request).await?;
    }
    Ok(())
}

/// Follows a chat that got a new id. Its messages don't move with it, so open cards are posted again.
pub async fn moved(op: &mut Op, platform: Platform, from: RoomId, to: RoomId) -> Result<()> {
    if values::moved_to(from).get(&mut op.tx).await? == Some(to) {
        return Ok(());
    }
    values::moved_to(from).set(&mut op.tx, &to).await?;
    values::former_room(to).set(&mut op.tx, &from).await?;
    store::threads::forget_chat(&mut op.tx, platform, from).await?;
    let is_here = |chat: &TeamChat| (chat.chat.platform, chat.chat.room) == (platform, from);
    for team in op.config.clone().teams.values().filter(|team| team.chats.iter().any(is_here)) {
        for mut request in store::requests::waiting(&mut op.tx, &team.name).await? {
            posting::touch(op, team, &mut request).await?;
        }
    }
    Ok(())
}

pub async fn give_up(op: &mut Op, mut queued: Queued, cause: &str) -> Result<()> {
    let item = queued.item.clone();
    let chat = format!("{} chat {}", item.chat.platform.title(), item.chat.room);
    tracing::warn!(chat, cause, "a message can't be delivered");
    if let Some(team) = &item.team {
        op.record(event(op, EventKind::DeliveryFailed, &item, team).saying(format!("{chat}: {cause}"))).await?;
    }
    super::rings::reroute_now(op, &item).await?;
    // A direct message is an extra, and a prompt or an answer to a command is stale by the time anyone could retry.
    let team = item.team.as_ref().and_then(|team| op.config.team(team).ok());
    let (Some(team), Destination::Top | Destination::Thread(_)) = (team, &item.destination) else {
        return Ok(store::outbox::remove(&mut op.tx, &queued).await?);
    };
    let already_told = store::outbox::has_failed(&mut op.tx, &item).await?;
    queued.item.progress.error = Some(cause.into());
    store::outbox::update(&mut op.tx, &queued).await?;

    let advice = "The messages are kept. Once that is mended, run `crewline retry`.";
    if let Some(sender) = &item.sender
        && (is_news_to(op, &team.name, sender, &item, cause).await? || !already_told)
    {
        let what = match &item.post {
            Post::Note(note) => format!("Your message \"{}\"", crate::domain::limits::headline(&note.body)),
            _ => "Your request".into(),
        };
        let mail =
            Mail::from_bridge(MailKind::Notice, format!("{what} did not reach {chat}: {cause}\n\n{advice}"), op.now);
        op.mail(&team.name, sender, Mail { request_id: item.post.request().cloned(), ..mail }).await?;
    }
    if let Some(request) = item.post.request() {
        op.tx.wake(store::Topic::Request(request.clone()));
    }
    if !already_told {
        let note = Note::new("⚠️", format!("Messages can't reach {chat}"), "").saying(format!("{cause}\n\n{advice}"));
        let draft = Draft::note(note, Priority::Normal).awaited();
        for other in team.chats.iter().map(|chat| chat.chat).filter(|other| *other != item.chat) {
            let warning = draft.item(op, Some(&team), other, Destination::Top);
            if !store::outbox::has_failed(&mut op.tx, &warning).await? {
                store::outbox::push(&mut op.tx, &warning).await?;
            }
        }
    }
    Ok(())
}

/// A sender hears of each request and urgent note that fails, but of its other notes once a day for each cause.
async fn is_news_to(op: &mut Op, team: &TeamName, sender: &AgentName, item: &OutboxItem, cause: &str) -> Result<bool> {
    if !matches!(item.post, Post::Note(_)) || item.priority == Priority::Urgent {
        return Ok(true);
    }
    let (chat, day, cause) = (item.chat.key(), op.now.date_naive(), crate::domain::ids::sha256(cause));
    let receipt = format!("undelivered/{}/{}/{chat}/{day}/{cause}", team.key(), sender.key());
    Ok(store::receipts::add(&mut op.tx, &receipt, op.now, &()).await?)
}

/// How many messages of the wanted teams are set aside.
pub async fn count(engine: &Engine, wanted: impl Fn(&TeamName) -> bool) -> Result<usize> {
    let failed = store::outbox::failed(&mut *engine.read().await?).await?;
    Ok(failed.iter().filter(|queued| queued.item.team.as_ref().is_some_and(&wanted)).count())
}

/// Queues again what was set aside, and returns how many messages that is.
pub async fn retry(op: &mut Op, wanted: impl Fn(&TeamName) -> bool) -> Result<usize> {
    let mut retried = 0;
    for mut queued in store::outbox::failed(&mut op.tx).await? {
        let Some(team) =
            queued.item.team.as_ref().filter(|team| wanted(team)).and_then(|team| op.config.team(team).ok())
        else {
            continue;
        };
        let item = &mut queued.item;
        op.record(event(op, EventKind::DeliveryRetried, item, &team.name)).await?;
        if team.has_chat(&item.chat) {
            let Progress { sent, thread_start, uncertain, refused_files, .. } = item.progress.clone();
            item.progress = Progress { sent, thread_start, uncertain, refused_files, ..Progress::default() };
            op.tx.wake(store::Topic::Outbox(item.chat.platform, item.chat.room));
            store::outbox::update(&mut op.tx, &queued).await?;
            retried += 1;
            continue;
        }
        // The chat's id was wrong and has been corrected: it goes to the team's chats that never had it.
        let (subject, audience) = item.audience.clone().unzip();
        let chats = subject.map(|subject| team.chats_taking(subject)).unwrap_or_default();
        for chat in chats.into_iter().filter(|chat| !audience.iter().flatten().any(|had| had == chat)) {
            let moved = OutboxItem { id: OutboxItem::new_id(), chat, progress: Progress::default(), ..item.clone() };
            store::outbox::push(&mut op.tx, &moved).await?;
            retried += 1;
        }
        store::outbox::remove(&mut op.tx, &queued).await?;
    }
    Ok(retried)
}
