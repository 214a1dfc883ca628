//! What can't be delivered is set aside, and told once.

use super::fallbacks;
use super::posting::Draft;
use crate::domain::{
    AgentName, Chat, Destination, Event, EventKind, Mail, MailKind, Note, OutboxItem, Post, Priority, Queued,
    RefusedLink, TeamName, ThreadKey, Via,
};
use crate::engine::{Op, Result};
use crate::store;

fn event(op: &Op, kind: EventKind, item: &OutboxItem, team: &TeamName) -> Event {
    let thread = item.thread().and_then(ThreadKey::request).cloned();
    let request = item.post.request().cloned().or(thread.clone());
    Event { request, thread, via: Via::Chat(item.chat.platform), ..Event::new(kind, team, op.now) }
}

/// Notes in the audit log that a delivery took a detour.
pub async fn repaired(op: &mut Op, item: &OutboxItem, how: &str) -> Result<()> {
    tracing::info!("{how}");
    let Some(team) = &item.team else { return Ok(()) };
    op.record(event(op, EventKind::DeliveryRepaired, item, team).saying(format!("Chat {}: {how}", item.chat.room)))
        .await
}

/// For an item that is not worth a try until someone has mended the cause.
pub async fn set_aside(op: &mut Op, item: OutboxItem, cause: &str) -> Result<()> {
    store::outbox::push(&mut op.tx, &item).await?;
    match store::outbox::find(&mut op.tx, &item.id).await? {
        Some(queued) => give_up(op, queued, cause).await,
        None => Ok(()),
    }
}

pub async fn give_up(op: &mut Op, mut queued: Queued, cause: &str) -> Result<()> {
    let item = queued.item.clone();
    let chat = format!("{} chat {}", item.chat.platform.title(), item.chat.room);
    tracing::warn!(chat, cause, "a message can't be delivered");
    if let Some(team) = &item.team {
        op.record(event(op, EventKind::DeliveryFailed, &item, team).saying(format!("{chat}: {cause}"))).await?;
    }
    if let Post::SignIn { person } = &item.post {
        let refused = RefusedLink { platform: item.chat.platform, at: op.now, cause: cause.into() };
        store::facts::refused_link(person).set(&mut op.tx, &Some(refused)).await?;
        for team in op.config.clone().teams.values().filter(|team| team.members.contains(person)) {
            let what = format!("The sign-in link for {person} did not reach {}: {cause}", item.chat.platform.title());
            op.record(event(op, EventKind::DeliveryFailed, &item, &team.name).saying(what)).await?;
        }
    }
    if let Post::Note(note @ Note { answers: Some(writer), .. }) = &item.post {
        let what = format!("{} (This is about your message in a chat where I can't answer.)", note.what);
        let note = Note { what: what.trim_start().into(), answers: None, only_for: None, ..note.clone() };
        let direct = Chat::direct(item.chat.platform, *writer);
        Draft::note(note, Priority::Low).awaited().queue(op, None, direct, Destination::Direct).await?;
    }
    // A direct message or a spare ring is an extra, and a prompt or an answer to a command is stale by the time anyone
    // could retry.
    let is_kept = matches!(item.destination, Destination::Top | Destination::Thread(_)) || item.post.answers_words();
    let Some(team) = item.team.as_ref().filter(|_| is_kept && !item.is_spare()) else {
        store::outbox::remove(&mut op.tx, &queued).await?;
        return fallbacks::refused(op, &item).await;
    };
    let already_told = store::outbox::has_failed(&mut op.tx, &item).await?;
    queued.item.progress.error = Some(cause.into());
    store::outbox::update(&mut op.tx, &queued).await?;
    fallbacks::refused(op, &item).await?;

    let Ok(team) = op.config.team(team) else { return Ok(()) };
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
            let warning = OutboxItem {
                id: warning_id(&team.name, item.chat, other),
                ..draft.item(op, Some(&team), other, Destination::Top)
            };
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

pub(super) fn warning_id(team: &TeamName, about: Chat, to: Chat) -> String {
    format!("warning/{}/{}/{}/{}", team.key(), about.platform, about.room, to.key())
}
