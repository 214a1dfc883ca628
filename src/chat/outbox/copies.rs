//! Composes the copies of a card that follow its first to ring, and those that share a message.

use std::time::Duration;

use super::compose::{Composed, Composer};
use crate::chat::cards::shared::{self, Member};
use crate::chat::cards::{self, Layout, Readers, View};
use crate::domain::{Class, Destination, Heading, OutboxItem, Post, Request, RequestId, Role, between};
use crate::engine::delivery::{copies, queue};
use crate::engine::requests::views;
use crate::engine::{Db, Result};

/// A chat in which a card has waited this long has fallen behind.
const BEHIND_AFTER: Duration = Duration::from_secs(3);
/// How far into the queue cards are looked for.
const LOOK_AHEAD: i64 = 64;

pub(super) async fn member(db: &mut Db, id: &RequestId) -> Result<Option<Member>> {
    let Some(request) = views::find(db, id).await? else { return Ok(None) };
    Ok(Some(Member { texts: views::leading_to(db, &request, 1).await?, request }))
}

impl Composer<'_> {
    /// The card again, so that a ring carries the buttons. `None` until the chat has all of the card's text.
    pub(super) async fn ring(
        &mut self,
        readers: Readers<'_>,
        request: Request,
        heading: Option<Heading>,
    ) -> Result<Option<Composed>> {
        let item = &self.queued.item;
        let (revision, copies) = (request.revision, copies::of(self.db, &request.id).await?);
        let Some(last) = copies.into_iter().rfind(|copy| copy.is_card_in(item.chat, revision)) else { return Ok(None) };
        let (texts, refused) =
            (views::leading_to(self.db, &request, revision).await?, copies::lacking(&last, &request));
        let view = View { refused: &refused, heading: heading.as_ref(), ..View::default() };
        let Layout { mut messages, main } = cards::of_request(readers, &request, &texts, view);
        // Nothing hangs on such a copy: no thread, no comment, no file, and no answer that someone is typing.
        let is_needless = request.kind.is_permission()
            && item.thread().and_then(|thread| thread.request()).is_some_and(|root| *root != request.id)
            && (messages.len() == 1 && request.commented.is_none() && last.shared_by.is_empty() && !last.is_caption);
        Ok(Some(Composed {
            heading,
            lacks_files: last.lacks_files,
            supersedes: is_needless.then_some(last.posted),
            ..Composed::single(messages.swap_remove(main)).about(request, Role::Card { revision })
        }))
    }

    /// One message for the short permissions that wait in the queue, if the chat has fallen behind.
    pub(super) async fn catch_up(&mut self, readers: Readers<'_>) -> Result<Option<Composed>> {
        let item = &self.queued.item;
        let most = item.progress.merged.unwrap_or(self.adapter.capabilities.button_rows);
        if between(item.queued_at, self.now) < BEHIND_AFTER || item.progress.sent > 0 {
            return Ok(None);
        }
        let Some(own) = self.sharer(readers, item).await? else { return Ok(None) };
        let (mut members, mut merged) = (vec![own], Vec::new());
        for other in queue::front(self.db, item.chat.platform, item.chat.room, LOOK_AHEAD).await? {
            let is_alike = (&other.item.team, other.item.chat) == (&item.team, item.chat)
                && (other.item.destination == Destination::Direct) == (item.destination == Destination::Direct)
                && other.item.progress.is_untouched();
            if members.len() < most
                && is_alike
                && let Some(member) = self.sharer(readers, &other.item).await?
                && members.iter().all(|known| known.request.id != member.request.id)
            {
                members.push(member);
                merged.push(other);
            }
        }
        members.truncate(shared::room_for(readers, &members));
        merged.truncate(members.len().saturating_sub(1));
        Ok((members.len() > 1).then(|| Composed { merged, ..Composed::shared(readers, members) }))
    }

    async fn sharer(&mut self, readers: Readers<'_>, item: &OutboxItem) -> Result<Option<Member>> {
        match &item.post {
            // One that was asked for by a tap is to stand alone.
            Post::Card { request, .. } if item.class == Class::Awaited && !item.is_reply() => {
                self.short(readers, request).await
            }
            _ => Ok(None),
        }
    }

    /// The request, if it can share a message.
    pub(super) async fn short(&mut self, readers: Readers<'_>, id: &RequestId) -> Result<Option<Member>> {
        if !copies::is_brief_permission(self.db, id).await? {
            return Ok(None);
        }
        Ok(member(self.db, id).await?.filter(|member| member.can_share(readers)))
    }
}

impl Composed {
    pub(super) fn shared(readers: Readers, members: Vec<Member>) -> Self {
        let sharers = members.iter().map(|member| member.request.clone()).collect();
        let message = shared::message(readers, &Vec::from_iter(members.iter().map(Some)));
        Self { requests: sharers, role: Role::Card { revision: 1 }, ..Self::single(message) }
    }
}
