//! Composes a list from what still waits at the moment of sending.

use super::StepResult;
use super::compose::{Composed, Composer};
use super::lane::Lane;
use crate::chat::cards::list::{Row, RowKind, Way};
use crate::chat::cards::{self, Readers, shared};
use crate::domain::{
    Destination, Heading, Occasion, OutboxItem, Priority, RequestId, RingList, TrackedMessage, distinct,
};
use crate::engine;
use crate::engine::attention::waiting_list;
use crate::engine::attention::waiting_list::Listed;
use crate::engine::delivery::copies;
use crate::engine::delivery::sounds::Sound;
use crate::engine::requests::views;
use crate::platforms::Links;

impl Lane {
    /// A list is worth sending without links, so a refusal to give them is no fault.
    pub(super) async fn links(&mut self, item: &OutboxItem) -> StepResult<Option<Links>> {
        if self.links.is_none() && item.destination != Destination::Direct {
            let room = self.real_room(item).await?;
            self.links = match self.outbox.messenger.links(room).await {
                Err(fault) if fault.is_transient() => return Err(fault.into()),
                found => found.ok().flatten(),
            };
        }
        Ok(self.links.clone())
    }
}

impl Composer<'_> {
    /// What of the list this chat may hear of and still matters. Its sound is only for those who can act on that.
    pub(super) async fn list(&mut self, list: &RingList, sound: &mut Sound) -> engine::Result<Option<Composed>> {
        let item = &self.queued.item;
        let Some(team) = item.team.as_ref().and_then(|team| self.config.teams.get(team)) else { return Ok(None) };
        let readers = Readers::new(self.config, team, self.adapter, item.chat);
        let (mut rows, mut people, mut more) = (Vec::new(), Vec::new(), list.more);
        let mut carded = Vec::new();
        let reader = self.config.owner_of(item.chat).filter(|_| item.destination == Destination::Direct);
        let is_urgent = item.priority == Priority::Urgent;
        for (entry, listed) in waiting_list::current(self.db, team, list).await? {
            if !entry.chats.contains(&item.chat) && !reader.is_some_and(|it| is_urgent || entry.people.contains(it)) {
                // This may be the only copy that rings them.
                let is_theirs = matches!(sound, Sound::For(rung) if rung.iter().any(|it| entry.people.contains(it)));
                let is_counted = is_urgent || list.occasion == Occasion::Bundle;
                more += usize::from(is_counted || is_theirs && entry.request().is_some());
                continue;
            }
            // A task only goes along, and is no reason to ring.
            people.extend(entry.people.into_iter().filter(|_| !matches!(listed, Listed::Task(_))));
            rows.push(match listed {
                Listed::Request(request) => {
                    let is_card = |copy: &TrackedMessage| copy.is_card_in(item.chat, request.revision);
                    let copy = copies::of(self.db, &request.id).await?.into_iter().rfind(is_card);
                    carded.extend(copy.as_ref().map(|_| request.id.clone()));
                    let card = copy.map(|copy| match &self.links {
                        Some(links) => Way::Link(links(copy.posted)),
                        None => Way::Button(copy.request),
                    });
                    Row { words: waiting_list::line(&request, self.now), card, kind: RowKind::Request }
                }
                Listed::Task(task) => {
                    let words =
                        waiting_list::task_line(&task, readers.zone(), &readers.zone_label(readers.zone().name()));
                    Row { words, card: None, kind: RowKind::Task }
                }
                Listed::News(words) => Row { words, card: None, kind: RowKind::News },
            });
        }
        if let Sound::For(rung) = sound {
            rung.retain(|person| is_urgent || people.contains(person) || list.more > 0);
            people = rung.clone();
            if people.is_empty() {
                *sound = Sound::None;
            }
        }
        let is_only_for_sound = matches!(list.occasion, Occasion::Bundle | Occasion::Rerouted(_) | Occasion::Unreached);
        if rows.len() + if is_urgent { more } else { list.more } == 0 || (is_only_for_sound && *sound == Sound::None) {
            return Ok(None);
        }
        if more == 0
            && carded.len() == rows.len()
            && let Some(cards) = self.as_cards(readers, list.occasion, &carded).await?
        {
            return Ok(Some(cards));
        }
        let mut message = cards::list::message(readers, (list.occasion, is_urgent), &rows, more);
        if !people.is_empty() && !readers.are_one_person() && rows.iter().any(|row| row.kind == RowKind::Request) {
            message.text.push(cards::calling(self.config, self.adapter, &distinct(people)));
        }
        Ok(Some(Composed::single(message)))
    }

    /// The requests with their buttons, if one message holds them. What rings for a fault stays a list, since the fault
    /// may lie in a card's text.
    async fn as_cards(
        &mut self,
        readers: Readers<'_>,
        occasion: Occasion,
        requests: &[RequestId],
    ) -> engine::Result<Option<Composed>> {
        let item = &self.queued.item;
        let heading = match occasion {
            _ if item.priority == Priority::Urgent || item.is_spare() || item.progress.sent > 0 => return Ok(None),
            Occasion::Bundle => None,
            Occasion::Reminder => Some("⏰"),
            Occasion::Morning => Some("🌅"),
            _ => return Ok(None),
        };
        if let [only] = requests
            && let Some(request) = views::find(self.db, only).await?
        {
            let heading = heading.map(|icon| Heading { icon: icon.into(), wants: "is still waiting".into() });
            return self.ring(readers, request, heading).await;
        }
        let mut members = Vec::new();
        for id in requests.iter().take(self.adapter.capabilities.button_rows) {
            members.extend(self.short(readers, id).await?);
        }
        Ok((shared::room_for(readers, &members) == requests.len()).then(|| Composed::shared(readers, members)))
    }
}
