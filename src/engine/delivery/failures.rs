//! What can't be delivered is kept, told once, and can be retried.

use super::posting::{self, Draft};
use super::{fallbacks, unreached};
use crate::config::{Team, TeamChat};
use crate::domain::selection::Selection;
use crate::domain::{
    Actor, AgentName, Chat, Destination, Event, EventKind, Mail, MailKind, Note, OutboxItem, Platform, Post, Priority,
    Progress, RoomId, TeamName, Thread, ThreadKey, Via, counted, headline,
};
use crate::engine::{Engine, Op, Result};
use crate::store::outbox::{Failures, Queued};
use crate::store::requests::Cursor;
use crate::store::{self, Db, values};
use crate::wire::{FailingChat, Retried, Undelivered};

const REDIRECTED_AT_ONCE: usize = 100;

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
    for mut request in store::requests::waiting_in_thread(&mut op.tx, root).await? {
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
        let mut waiting = Cursor::over(Selection::of(&team.name));
        while let Some(mut request) = waiting.next_whole(&mut op.tx).await? {
            posting::touch(op, team, &mut request).await?;
        }
    }
    Ok(())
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
    let (Some(team), Destination::Top | Destination::Thread(_), false) =
        (&item.team, &item.destination, item.is_spare())
    else {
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

fn warning_id(team: &TeamName, about: Chat, to: Chat) -> String {
    format!("warning/{}/{}/{}/{}", team.key(), about.platform, about.room, to.key())
}

/// The chats that have refused the team's messages, or have lost some for being too far behind.
pub async fn chats(db: &mut Db, team: &Team) -> store::Result<Vec<FailingChat>> {
    let chat = |platform, room: RoomId| FailingChat {
        team: team.name.clone(),
        platform,
        chat: room.to_string(),
        failed: 0,
        dropped: 0,
        since: None,
        error: None,
        is_listed: team.chats.iter().any(|own| (own.chat.platform, own.chat.room) == (platform, room)),
    };
    let mut chats = Vec::new();
    for Failures { count, since, latest } in store::outbox::failures(db, &team.name).await? {
        chats.push(FailingChat {
            failed: count,
            since: Some(since),
            error: latest.progress.error,
            ..chat(latest.chat.platform, latest.chat.room)
        });
    }
    for (platform, room, dropped) in values::dropped(&team.name).get(db).await?.unwrap_or_default() {
        match chats.iter_mut().find(|known| known.platform == platform && known.chat == room.to_string()) {
            Some(known) => known.dropped = dropped,
            None => chats.push(FailingChat { dropped, ..chat(platform, room) }),
        }
    }
    Ok(chats)
}

pub async fn of_team(engine: &Engine, team: &Team) -> Result<Vec<FailingChat>> {
    Ok(chats(&mut *engine.read().await?, team).await?)
}

/// What is set aside for one of those chats, oldest first, each with its place in that order.
pub async fn messages(db: &mut Db, failing: &FailingChat, after: i64, limit: usize) -> Result<Vec<(i64, Undelivered)>> {
    let Ok(room) = failing.chat.parse().map(RoomId) else { return Ok(Vec::new()) };
    let undelivered = |Queued { position, item }| {
        (
            position,
            Undelivered {
                about: match &item.post {
                    Post::Note(note) => {
                        Some(headline(format!("{} {} {}", note.who, note.what, headline(&note.body)).trim()))
                    }
                    Post::Digest { .. } | Post::Voice { .. } => Some("A check-in's digest".into()),
                    Post::List(_) => Some("A list of what waits".into()),
                    Post::Board => Some("The task board".into()),
                    _ => None,
                },
                request: item.post.request().or(item.thread().and_then(ThreadKey::request)).cloned(),
                team: item.team,
                platform: failing.platform,
                chat: failing.chat.clone(),
                since: item.queued_at,
                error: item.progress.error.unwrap_or_default(),
            },
        )
    };
    let chat = Chat { platform: failing.platform, room, topic: None };
    Ok(store::outbox::failed(db, &failing.team, chat, after, limit).await?.into_iter().map(undelivered).collect())
}

pub async fn page(engine: &Engine, failing: &FailingChat, after: i64, limit: usize) -> Result<Vec<(i64, Undelivered)>> {
    messages(&mut *engine.read().await?, failing, after, limit).await
}

/// Takes back the warnings that have not gone out, and forgets the count of what was lost.
async fn start_afresh(op: &mut Op, team: &Team) -> Result<()> {
    for Failures { latest, .. } in store::outbox::failures(&mut op.tx, &team.name).await? {
        for other in &team.chats {
            store::outbox::discard(&mut op.tx, &warning_id(&team.name, latest.chat, other.chat)).await?;
        }
    }
    op.note_progress(&team.name).await?;
    Ok(values::dropped(&team.name).set(&mut op.tx, &Vec::new()).await?)
}

fn by(event: Event, person: Option<&Actor>) -> Event {
    person.into_iter().fold(event, Event::by_actor)
}

/// Queues again what was set aside, and adds that to the `tally`.
pub async fn retry(op: &mut Op, team: &Team, person: Option<&Actor>, tally: &mut Retried) -> Result<()> {
    start_afresh(op, team).await?;
    tally.unreached += unreached::retry(op, &team.name, None).await?;
    for Failures { count, latest, .. } in store::outbox::failures(&mut op.tx, &team.name).await? {
        let chat = latest.chat;
        let queued = if latest.is_unlisted || team.has_chat(&chat) {
            store::outbox::retry(&mut op.tx, &team.name, chat).await.map(|()| count)?
        } else {
            redirect(op, team, chat).await?
        };
        (tally.count, tally.without_chat) = (tally.count + queued, tally.without_chat + count - queued);
        if queued > 0 {
            let what = format!("{} for {} chat {}", counted(queued, "message"), chat.platform.title(), chat.room);
            op.record(by(Event::new(EventKind::DeliveryRetried, &team.name, op.now).saying(what), person)).await?;
        }
    }
    Ok(())
}

/// Gives the items of a chat that has left the config to the team's chats that never had them, as when an id was
/// corrected. Those that have no such chat go on waiting for one. Returns how many it gave.
async fn redirect(op: &mut Op, team: &Team, gone: Chat) -> Result<usize> {
    let (mut position, mut redirected) = (0, 0);
    while let batch = store::outbox::failed(&mut op.tx, &team.name, gone, position, REDIRECTED_AT_ONCE).await?
        && !batch.is_empty()
    {
        for queued in batch {
            position = queued.position;
            let (subject, had) = queued.item.audience.clone().unzip();
            let mut chats = subject.map(|subject| team.chats_taking(subject)).unwrap_or_default();
            chats.retain(|chat| !had.iter().flatten().any(|had| had == chat));
            for &chat in &chats {
                let moved =
                    OutboxItem { id: OutboxItem::new_id(), chat, progress: Progress::default(), ..queued.item.clone() };
                store::outbox::push(&mut op.tx, &moved).await?;
            }
            // An edit, or the closing of a thread, means nothing in another chat.
            let is_upkeep = matches!(queued.item.post, Post::Refresh { .. } | Post::CloseThread | Post::Board);
            if !chats.is_empty() || is_upkeep {
                store::outbox::remove(&mut op.tx, &queued).await?;
                redirected += 1;
            }
        }
    }
    Ok(redirected)
}

/// Deletes what was set aside, and returns how many messages that is.
pub async fn drop_all(op: &mut Op, team: &Team, person: Option<&Actor>) -> Result<usize> {
    start_afresh(op, team).await?;
    let dropped =
        store::outbox::drop_failed(&mut op.tx, &team.name).await? + unreached::drop_all(op, &team.name).await?;
    if dropped > 0 {
        op.record(by(
            Event::new(EventKind::DeliveryDropped, &team.name, op.now).saying(counted(dropped, "message")),
            person,
        ))
        .await?;
    }
    Ok(dropped)
}
