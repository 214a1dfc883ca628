//! People who find a card and tap it, and tap again when nothing happens.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::{Duration, Instant};

use rand::Rng;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

use super::stage::{PATIENCE, Stage, watch};
use crate::bridge::ANA;
use crate::checker::record::{Tap, card_of};
use crate::fakes::{ActId, Fake, Platform, Seen};

const FIRST_WAIT: Duration = Duration::from_secs(2);

/// The cards that have arrived, as they first looked.
#[derive(Default)]
pub struct Cards {
    read: RefCell<[usize; 3]>,
    by_title: RefCell<HashMap<String, Vec<(Platform, Seen)>>>,
}

impl Cards {
    /// How many of the platform's messages have been looked through.
    pub fn read_on(&self, platform: Platform) -> usize {
        self.read.borrow()[platform as usize]
    }
}

impl Stage {
    pub fn fake(&self, platform: Platform) -> &Fake {
        &self.fakes[platform as usize]
    }

    fn copies(&self, request: &str) -> Vec<(Platform, Seen)> {
        let mut by_title = self.cards.by_title.borrow_mut();
        for (fake, read) in self.fakes.iter().zip(self.cards.read.borrow_mut().iter_mut()) {
            for message in fake.everything_after(*read) {
                *read += 1;
                if let Some(title) = card_of(&message) {
                    by_title.entry(title.into()).or_default().push((fake.platform(), message));
                }
            }
        }
        by_title.get(&self.record.borrow().requests[request].title).cloned().unwrap_or_default()
    }

    fn tap(&self, request: &str, user: i64, label: &'static str, (platform, card): &(Platform, Seen)) -> ActId {
        let (act, on) = (self.fake(*platform).start_tap(user, card, label), (card.room, card.id));
        let tap = Tap {
            request: request.into(),
            user,
            label,
            platform: *platform,
            on,
            act: Some(act),
            answer: None,
            may_be_dropped: false,
        };
        self.record.borrow_mut().taps.push(tap);
        act
    }

    /// Taps any copy, even one that a phone shows out of date. A card that arrived decided is left alone.
    pub async fn tap_until_answered(&self, request: &str, user: i64, label: &'static str, mut random: StdRng) {
        let end = Instant::now() + PATIENCE;
        watch(PATIENCE, || self.copies(request).pop()).await;
        let mut acts = Vec::new();
        while let Some(copy) = self.copies(request).choose(&mut random).filter(|(_, card)| card.button(label).is_some())
        {
            self.record.borrow_mut().operations += u64::from(acts.is_empty());
            acts.push((self.fake(copy.0), self.tap(request, user, label, copy)));
            if random.random_ratio(1, 20) {
                self.fake(copy.0).repeat_last_event();
            }
            // The waits grow, or the taps alone would swamp a slow machine. They stop growing, since Discord and Slack
            // drop a tap while the bridge is away, and in a long run that is most of the time.
            let answer = || {
                acts.iter().filter_map(|(fake, act)| fake.answer_to(*act)).find(|told| !told.text.contains("try again"))
            };
            if watch(FIRST_WAIT * (1 << (acts.len() - 1).min(3)), answer).await.is_some() || Instant::now() > end {
                return;
            }
        }
    }

    /// Telegram keeps a tap until the bot confirms it, so there one must be enough.
    pub async fn tap_once_on_telegram(&self, request: &str, user: i64, label: &'static str) {
        let on_telegram = || self.copies(request).into_iter().find(|(platform, _)| *platform == Platform::Telegram);
        if let Some(copy) = watch(PATIENCE, on_telegram).await {
            self.tap(request, user, label, &copy);
            self.record.borrow_mut().operations += 1;
        }
    }

    /// When everything is decided, an approver taps every other card that still has buttons.
    pub async fn tap_leftovers(&self) {
        let telegram = self.fake(Platform::Telegram);
        let leftovers = telegram.messages().into_iter().filter(|message| message.button("Approve").is_some());
        for card in leftovers.step_by(2) {
            let request = self.record.borrow().behind(&card).unwrap().0.clone();
            let act = self.tap(&request, ANA, "Approve", &(Platform::Telegram, card));
            watch(PATIENCE, || telegram.answer_to(act)).await;
        }
    }
}
