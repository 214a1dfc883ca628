//! Composes a list from what still waits at the moment of sending.

use super::StepResult;
use super::compose::Composer;
use super::lane::Lane;
use crate::chat::cards::list::{Row, RowKind};
use crate::chat::cards::{self, Layout, Readers};
use crate::domain::{
    Body, Destination, Occasion, OutboxItem, Priority, Request, RingList, Role, Time, TrackedMessage, distinct,
};
use crate::engine;
use crate::engine::attention::waiting_list;
use crate::engine::attention::waiting_list::Listed;
use crate::engine::delivery::copies;
use crate::engine::delivery::sounds::Sound;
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
    pub(super) async fn list(
        &mut self,
        item: &OutboxItem,
        list: &RingList,
        sound: &mut Sound,
        now: Time,
    ) -> engine::Result<Option<Layout>> {
        let Some(team) = item.team.as_ref().and_then(|team| self.config.teams.get(team)) else { return Ok(None) };
        let readers = Readers::new(self.config, team, self.adapter);
        let (mut rows, mut people, mut more) = (Vec::new(), Vec::new(), list.more);
        let reader = self.config.owner_of(item.chat).filter(|_| item.destination == Destination::Direct);
        let is_urgent = item.priority == Priority::Urgent;
        for (entry, listed) in waiting_list::current(self.db, team, list).await? {
            if !entry.chats.contains(&item.chat) && !reader.is_some_and(|it| is_urgent || entry.people.contains(it)) {
                // This may be the only copy that rings them.
                let is_theirs = matches!(sound, Sound::For(rung) if rung.iter().any(|it| entry.people.contains(it)));
                more += usize::from(
                    is_urgent || list.occasion == Occasion::Bundle || is_theirs && entry.request().is_some(),
                );
                continue;
            }
            // A task only goes along, and is no reason to ring.
            people.extend(entry.people.into_iter().filter(|_| !matches!(listed, Listed::Task(_))));
            rows.push(match listed {
                Listed::Request(request) => {
                    let link = self.link_to_card(item, &request).await?;
                    Row { words: waiting_list::line(&request, now), link, kind: RowKind::Request }
                }
                Listed::Task(task) => {
                    Row { words: waiting_list::task_line(&task, team.zone), link: None, kind: RowKind::Task }
                }
                Listed::News(words) => Row { words, link: None, kind: RowKind::News },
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
        let mut message = cards::list::message(readers, list.occasion, &rows, more);
        if !people.is_empty() && rows.iter().any(|row| row.kind == RowKind::Request) {
            message.text.push(cards::calling(self.config, self.adapter.platform(), &distinct(people)));
        }
        Ok(Some(Layout::single(message)))
    }

    async fn link_to_card(
        &mut self,
        item: &OutboxItem,
        request: &Request<impl Body>,
    ) -> engine::Result<Option<String>> {
        let Some(links) = &self.links else { return Ok(None) };
        let is_card = |tracked: &TrackedMessage| {
            tracked.chat == item.chat && tracked.role == Role::Card { revision: request.revision }
        };
        Ok(copies::of(self.db, &request.id).await?.into_iter().rfind(is_card).map(|card| links(card.posted)))
    }
}
