//! What can't be delivered is kept, told once, and can be retried.

use super::posting::Draft;
use super::{Op, Result, requests};
use crate::config::TeamChat;
use crate::domain::event::{Event, EventKind};
use crate::domain::mail::{Mail, MailKind};
use crate::domain::names::{AgentName, TeamName};
use crate::domain::place::{Platform, RoomId};
use crate::domain::post::{Note, Parcel, Post, Progress, Spot, Thread, ThreadKey};
use crate::domain::request::Priority;
use crate::store::outbox::Queued;
use crate::store::{self, facts};

fn event(op: &Op, kind: EventKind, parcel: &Parcel, team: &TeamName) -> Event {
    let thread = parcel.thread().and_then(ThreadKey::request).cloned();
    let request = parcel.post.request().cloned().or(thread.clone());
    Event { request, thread, via: parcel.chat.platform.into(), ..Event::new(kind, team, op.now) }
}

/// Notes in the audit log that a delivery took a detour.
pub async fn repaired(op: &mut Op, parcel: &Parcel, how: &str) -> Result<()> {
    tracing::info!(platform = %parcel.chat.platform, chat = %parcel.chat.room, "{how}");
    let Some(team) = &parcel.team else { return Ok(()) };
    op.record(event(op, EventKind::DeliveryRepaired, parcel, team).saying(format!("Chat {}: {how}", parcel.chat.room)))
        .await
}

/// The cards in a lost thread may have gone with it.
pub async fn thread_lost(op: &mut Op, thread: &Thread) -> Result<()> {
    let Some(root) = thread.key.request() else { return Ok(()) };
    for mut request in
        store::requests::in_thread(&mut op.tx, root).await?.into_iter().filter(|request| request.state.is_waiting())
    {
        requests::touch(op, &*op.config.team(&request.team)?, &mut request).await?;
    }
    Ok(())
}

/// Follows a Telegram group that became a supergroup. Its messages don't move with it, so open cards are posted again.
pub async fn moved(op: &mut Op, from: RoomId, to: RoomId) -> Result<()> {
    if facts::moved_to(from).get(&mut op.tx).await? == Some(to) {
        return Ok(());
    }
    facts::moved_to(from).set(&mut op.tx, &to).await?;
    facts::former_room(to).set(&mut op.tx, &from).await?;
    store::threads::forget_chat(&mut op.tx, Platform::Telegram, from).await?;
    let is_here = |chat: &TeamChat| (chat.chat.platform, chat.chat.room) == (Platform::Telegram, from);
    for team in op.config.clone().teams.values().filter(|team| team.chats.iter().any(is_here)) {
        for mut request in store::requests::waiting(&mut op.tx, &team.name).await? {
            requests::touch(op, team, &mut request).await?;
        }
    }
    Ok(())
}

pub async fn give_up(op: &mut Op, mut queued: Queued, cause: &str) -> Result<()> {
    let parcel = queued.parcel.clone();
    let chat = format!("{} chat {}", parcel.chat.platform.title(), parcel.chat.room);
    tracing::warn!(chat, cause, "a message can't be delivered");
    if let Some(team) = &parcel.team {
        op.record(event(op, EventKind::DeliveryFailed, &parcel, team).saying(format!("{chat}: {cause}"))).await?;
    }
    // A direct message is an extra, and a prompt or an answer to a command is stale by the time anyone could retry.
    let team = parcel.team.as_ref().and_then(|team| op.config.team(team).ok());
    let (Some(team), Spot::Top | Spot::Thread(_)) = (team, &parcel.spot) else {
        return Ok(store::outbox::remove(&mut op.tx, &queued).await?);
    };
    let already_told = store::outbox::has_failed(&mut op.tx, &parcel).await?;
    queued.parcel.progress.error = Some(cause.into());
    store::outbox::update(&mut op.tx, &queued).await?;

    let advice = "The messages are kept. Once that is mended, run `crewline retry`.";
    if let Some(sender) = &parcel.sender
        && (is_news_to(op, &team.name, sender, &parcel, cause).await? || !already_told)
    {
        let what = match &parcel.post {
            Post::Note(note) => format!("Your message \"{}\"", crate::domain::limits::headline(&note.body)),
            _ => "Your request".into(),
        };
        let mail =
            Mail::from_bridge(MailKind::Notice, format!("{what} did not reach {chat}: {cause}\n\n{advice}"), op.now);
        op.mail(&team.name, sender, Mail { request_id: parcel.post.request().cloned(), ..mail }).await?;
    }
    if let Some(request) = parcel.post.request() {
        op.tx.wake(store::Topic::Request(request.clone()));
    }
    if !already_told {
        let note = Note::new("⚠️", format!("Messages can't reach {chat}"), "").saying(format!("{cause}\n\n{advice}"));
        for other in team.chats.iter().map(|chat| chat.chat).filter(|other| *other != parcel.chat) {
            let warning =
                Draft::note(note.clone(), Priority::Normal).awaited().parcel(op, Some(&team), other, Spot::Top);
            if !store::outbox::has_failed(&mut op.tx, &warning).await? {
                store::outbox::push(&mut op.tx, &warning).await?;
            }
        }
    }
    Ok(())
}

/// A sender hears of each request and urgent note that fails, but of its other notes once a day for each cause.
async fn is_news_to(op: &mut Op, team: &TeamName, sender: &AgentName, parcel: &Parcel, cause: &str) -> Result<bool> {
    if !matches!(parcel.post, Post::Note(_)) || parcel.priority == Priority::Urgent {
        return Ok(true);
    }
    let (chat, day, cause) = (parcel.chat.key(), op.now.date_naive(), crate::domain::ids::sha256(cause));
    let receipt = format!("undelivered/{}/{}/{chat}/{day}/{cause}", team.key(), sender.key());
    Ok(store::receipts::add(&mut op.tx, &receipt, op.now, &()).await?)
}

/// Queues again what was set aside, and returns how many messages that is.
pub async fn retry(op: &mut Op, wanted: impl Fn(&TeamName) -> bool) -> Result<usize> {
    let mut retried = 0;
    for mut queued in store::outbox::failed(&mut op.tx).await? {
        let Some(team) =
            queued.parcel.team.as_ref().filter(|team| wanted(team)).and_then(|team| op.config.team(team).ok())
        else {
            continue;
        };
        let parcel = &mut queued.parcel;
        op.record(event(op, EventKind::DeliveryRetried, parcel, &team.name)).await?;
        if team.has_chat(&parcel.chat) {
            let Progress { sent, stem, uncertain, .. } = parcel.progress;
            parcel.progress = Progress { sent, stem, uncertain, ..Progress::default() };
            op.tx.wake(store::Topic::Outbox(parcel.chat.platform, parcel.chat.room));
            store::outbox::update(&mut op.tx, &queued).await?;
            retried += 1;
            continue;
        }
        // The chat's id was wrong and has been corrected: it goes to the team's chats that never had it.
        let (subject, audience) = parcel.audience.clone().unzip();
        let chats = subject.map(|subject| team.chats_taking(subject)).unwrap_or_default();
        for chat in chats.into_iter().filter(|chat| !audience.iter().flatten().any(|had| had == chat)) {
            let id = crate::domain::ids::random() + &crate::domain::ids::random();
            store::outbox::push(&mut op.tx, &Parcel { id, chat, progress: Progress::default(), ..parcel.clone() })
                .await?;
            retried += 1;
        }
        store::outbox::remove(&mut op.tx, &queued).await?;
    }
    Ok(retried)
}
