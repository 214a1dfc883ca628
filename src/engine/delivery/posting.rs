//! The ways to post: to a team, to a request's thread or as a list, and to bring what was posted up to date.

use super::draft::Callees;
pub use super::draft::Draft;
use super::targets::{self, Target};
pub use super::targets::{direct_chats, threads_of};
use super::{fallbacks, rings};
use crate::config::Team;
use crate::domain::attention::ring::Timing;
use crate::domain::{
    Body, Chat, Destination, Note, PersonName, Post, Priority, Refusal, Request, RequestId, RingList, Role, Subject,
    ThreadKey, distinct, limits,
};
use crate::engine::{Op, Result};
use crate::store;

/// Refuses more routine work when every chat that would show it is too far behind. While one keeps up, the others
/// lose their oldest routine copies instead.
pub async fn require_room(op: &mut Op, team: &Team, subject: Subject) -> Result<()> {
    let (chats, mut full) = (team.chats_taking(subject), Vec::new());
    for chat in &chats {
        let beyond = store::outbox::routine_beyond(&mut op.tx, &team.name, *chat, limits::ROUTINE_BACKLOG).await?;
        full.extend(beyond.map(|position| (*chat, position)));
    }
    let Some((first, _)) = full.first() else { return Ok(()) };
    if full.len() == chats.len() {
        return Err(Refusal::TooMany(format!(
            "Team `{}` is at the limit of 10,000 undelivered routine items on {}. Send fewer, or see `crewline status` \
             for why they are stuck. Plans, escalations and urgent notices still go through.",
            team.name,
            first.platform.title()
        ))
        .into());
    }
    let stored = store::facts::dropped(&team.name);
    let mut dropped = stored.get(&mut op.tx).await?.unwrap_or_default();
    for (chat, position) in full {
        let count = store::outbox::drop_routine(&mut op.tx, &team.name, chat, position).await?;
        match dropped.iter_mut().find(|(platform, room, _)| (*platform, *room) == (chat.platform, chat.room)) {
            Some((.., total)) => *total += count,
            None => dropped.extend((count > 0).then_some((chat.platform, chat.room, count))),
        }
    }
    Ok(stored.set(&mut op.tx, &dropped).await?)
}

/// Posts a list wherever something in it was shown. What no chat took is listed in its people's direct chats.
pub async fn to_chats_of_list(op: &mut Op, team: &Team, mut draft: Draft) -> Result<()> {
    let Post::List(list) = &mut draft.post else { return Ok(()) };
    for entry in list.entries.iter_mut().filter(|entry| entry.request().is_some()) {
        if let (Callees::People(called), false) = (&mut draft.callees, entry.people.is_empty()) {
            let (before, alone) = (entry.people.len(), RingList::of(list.occasion, [entry.clone()]));
            fallbacks::add_substitutes(op, team, &mut entry.people, &alone, draft.priority == Priority::Urgent).await?;
            *called = distinct(called.iter().chain(&entry.people[before..]).cloned());
        }
        if entry.chats.is_empty() {
            entry.chats = direct_chats(&op.config, &entry.people);
        }
    }
    let known = list.chats().into_iter().filter(|chat| targets::is_known(&op.config, team, *chat));
    let targets = known.map(|chat| Target::top(team, chat)).collect();
    rings::post(op, team, None, targets, draft).await.map(drop)
}

/// Posts to every chat that takes `subject`, and returns them.
pub async fn to_team(op: &mut Op, team: &Team, subject: Subject, to: Destination, draft: Draft) -> Result<Vec<Chat>> {
    let targets = team.chats_taking(subject).into_iter().map(|chat| Target::new(chat, to.clone())).collect();
    rings::post(op, team, Some(subject), targets, draft).await
}

/// Posts wherever the request is shown, and returns those chats.
pub async fn to_thread(op: &mut Op, team: &Team, request: &Request<impl Body>, draft: Draft) -> Result<Vec<Chat>> {
    let targets = threads_of(op, team, request).await?;
    rings::post(op, team, Some(request.kind.subject()), targets, draft).await
}

/// Tells the team's people something from the bridge itself. A chat that takes no notices hears it only if none does.
pub async fn announce(op: &mut Op, team: &Team, note: Note, priority: Priority) -> Result<()> {
    announce_in(op, team, note, priority, Vec::new()).await
}

/// Like [`announce`], but it rings one person, who also gets it in their direct chats.
pub async fn announce_to(op: &mut Op, team: &Team, note: Note, person: &PersonName) -> Result<()> {
    let calls = vec![person.clone()];
    let direct = direct_chats(&op.config, &calls);
    announce_in(op, team, Note { calls, ..note }, Priority::Normal, direct).await
}

async fn announce_in(op: &mut Op, team: &Team, note: Note, priority: Priority, direct: Vec<Chat>) -> Result<()> {
    let mut chats = team.chats_taking(Subject::Notice);
    if chats.is_empty() {
        chats = team.chats.iter().map(|chat| chat.chat).collect();
    }
    chats.retain(|chat| priority != Priority::Low || op.answers_in != Some(*chat));
    let targets = distinct(chats.into_iter().chain(direct)).into_iter().map(|chat| Target::top(team, chat)).collect();
    let draft = Draft::note(note, priority).awaited().timed(Timing::Prompt);
    rings::post(op, team, Some(Subject::Notice), targets, draft).await.map(drop)
}

/// As in [`Draft::replacing`], for the edits of a card.
pub fn refresh_key(request: &RequestId) -> String {
    format!("refresh/{request}")
}

/// Marks every copy of the card as stale. A copy that is still on its way checks for itself when it lands.
pub async fn refresh(op: &mut Op, team: &Team, request: &Request<impl Body>) -> Result<()> {
    if request.priority == Priority::Urgent {
        op.tx.wake(store::Topic::Pages);
    }
    let tracked_messages = store::messages::of(&mut op.tx, &request.id).await?;
    let post = Post::Refresh { request: request.id.clone() };
    let draft = Draft::new(post, Priority::Low).replacing(refresh_key(&request.id));
    let draft = if request.work().is_none() { draft.awaited() } else { draft };
    let thread = Destination::Thread(ThreadKey::Request(request.root().clone()));
    for tracked in tracked_messages.iter().filter(|tracked| matches!(tracked.role, Role::Card { .. })) {
        let to = if tracked.direct { Destination::Direct } else { thread.clone() };
        draft.queue(op, Some(team), tracked.chat, to).await?;
    }
    Ok(())
}

/// Marks the task board as stale. It is shown wherever handoffs are.
pub async fn refresh_board(op: &mut Op, team: &Team) -> Result<()> {
    let draft = Draft::new(Post::Board, Priority::Low).replacing(format!("board/{}", team.name.key()));
    for chat in team.chats_taking(Subject::Handoff) {
        draft.queue(op, Some(team), chat, Destination::Top).await?;
    }
    Ok(())
}

/// Closes the request's thread, unless work still waits in it or people may go on talking there.
pub async fn close_thread(op: &mut Op, team: &Team, request: &Request) -> Result<()> {
    if !store::requests::thread_has_waiting(&mut op.tx, request.root()).await?
        && store::conversations::around(&mut op.tx, request).await?.is_none()
    {
        for target in threads_of(op, team, request).await? {
            let item = target.item(op, team, &Draft::new(Post::CloseThread, Priority::Low));
            store::outbox::push(&mut op.tx, &item).await?;
        }
    }
    Ok(())
}

/// Closes a thread that was reopened for a late post.
pub async fn close_again(op: &mut Op, root: Option<&RequestId>) -> Result<()> {
    let Some(root) = root else { return Ok(()) };
    let Some(request) = store::requests::get(&mut op.tx, root).await? else { return Ok(()) };
    close_thread(op, &*op.config.team(&request.team)?, &request).await
}

/// Has every copy of the card edited, which finds and replaces one that was deleted.
pub async fn touch(op: &mut Op, team: &Team, request: &mut Request) -> Result<()> {
    op.save(request).await?;
    refresh(op, team, request).await
}
