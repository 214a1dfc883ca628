//! Gives a post its sound. In a group that is a mention too, since people set their apps to hear of nothing else.

use super::compose::Composer;
use crate::chat::cards::{self, Layout};
use crate::domain::{Destination, PersonName, Post, Priority, UserId};
use crate::engine::delivery::sounds::Sound;
use crate::platforms::Message;

impl Composer<'_> {
    /// The main message rings. So does the first of something urgent, which can't wait for all its parts.
    pub(super) fn give_sound(&self, layout: &mut Layout, sound: &Sound) {
        let item = &self.queued.item;
        let mut overflow = None;
        for (index, message) in layout.messages.iter_mut().enumerate() {
            let rings = index == layout.main || index == 0 && item.priority == Priority::Urgent;
            match if rings { sound } else { &Sound::None } {
                Sound::None => silence(message),
                Sound::Everyone => message.sound = true,
                Sound::For(people) if self.mention(message, people, index == layout.main) => {}
                Sound::For(people) => {
                    silence(message);
                    overflow = overflow.or((index == layout.main).then_some(people));
                }
            }
        }
        if let Some(people) = overflow {
            let mut message = Message::default();
            self.mention(&mut message, people, false);
            layout.messages.push(message);
        }
    }

    /// Returns `false` if the message has no room for their names.
    fn mention(&self, message: &mut Message, people: &[PersonName], is_main: bool) -> bool {
        let (item, platform) = (&self.queued.item, self.adapter.platform());
        let account = |person: &PersonName| self.config.account(person, platform);
        let users: Vec<UserId> = people.iter().filter_map(account).collect();
        let (mut text, mentioned) = (message.text.clone(), message.text.mentions());
        let is_group =
            item.destination != Destination::Direct && !item.is_unlisted && self.config.owner_of(item.chat).is_none();
        let is_missing =
            |person: &&PersonName| is_group && account(person).is_some_and(|user| !mentioned.contains(&user));
        let missing: Vec<_> = people.iter().filter(is_missing).cloned().collect();
        // A card without buttons is known by its last line, and one with them has a line that the names can join.
        let is_card = is_main && matches!(item.post, Post::Card { .. }) || !message.buttons.is_empty();
        let has_foot = is_card && text.rows.len() > 1;
        let mut foot = text.rows.pop_if(|row| has_foot && !row.quoted && row.code.is_none());
        for names in missing.chunks(cards::MOST_NAMED) {
            let line = cards::calling(self.config, self.adapter, names);
            match foot.take_if(|_| !message.buttons.is_empty()) {
                Some(foot) => text.push(foot.line.plain(" · ").join(&line)),
                None => text.push(line),
            }
        }
        text.rows.extend(foot);
        let fits = missing.is_empty() || message.text.is_empty() || text.fits(self.adapter.markup());
        if fits {
            (message.text, message.sound) = (text.mentioning_only(&users), true);
        }
        fits
    }
}

/// A mention gets through a muted chat, so only a forced reply keeps its own, to open the right person's keyboard.
fn silence(message: &mut Message) {
    message.sound = false;
    if message.force_reply.is_none() {
        message.text = std::mem::take(&mut message.text).without_mentions();
    }
}
