//! What people look for and do in the team's chat, alike on every platform.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::{Side, id};
use crate::fakes::{Author, Composed, Platform, Seen, Spot, Told};

/// For each title, the first card that was looked for.
#[derive(Clone, Default)]
pub struct Titles(Arc<Mutex<HashMap<String, String>>>);

impl Titles {
    /// A chat that lags behind gets an earlier card of the same title with no buttons, since it has been decided.
    fn identifies(&self, title: &str, card: &str) -> bool {
        self.0.lock().unwrap().entry(title.into()).or_insert_with(|| card.into()) == card
    }
}

impl Side {
    /// As the API spells it.
    pub fn name(&self) -> &'static str {
        match self.platform() {
            Platform::Telegram => "telegram",
            Platform::Discord => "discord",
            Platform::Slack => "slack",
        }
    }

    /// Whether people are rung here, when they prefer nothing else.
    pub fn is_first(&self) -> bool {
        self.is_telegram()
    }

    pub fn is_telegram(&self) -> bool {
        self.platform() == Platform::Telegram
    }

    pub fn is_slack(&self) -> bool {
        self.platform() == Platform::Slack
    }

    /// Answers in words. On Slack those are a comment until their writer takes up the offer to make them the answer.
    pub async fn answer(&self, user: i64, card: &Seen, words: &str) -> Seen {
        self.answer_with(user, card, Composed::default().saying(words)).await
    }

    pub async fn answer_with(&self, user: i64, card: &Seen, composed: Composed) -> Seen {
        let said = self.reply_with(user, card, composed);
        self.take_offer(&said).await;
        said
    }

    /// Only Slack makes one.
    pub async fn take_offer(&self, said: &Seen) {
        if let (true, Author::Person(user)) = (self.is_slack(), said.author) {
            let is_offer = |seen: &Seen| seen.id > said.id && seen.only_for == Some(user) && !seen.buttons.is_empty();
            let offer = self.wait_some("an offer", || self.everything().into_iter().find(is_offer)).await;
            self.tap(user, &offer, offer.labels()[0]).await;
        }
    }

    /// The first card for this revision of the request, once it is in the team's chat.
    pub async fn card(&self, request: &Value) -> Seen {
        let on_button = format!(":{}:{}", id(request), request["revision"].as_u64().unwrap_or(1));
        let title: String = request["title"].as_str().unwrap_or_default().chars().take(60).collect();
        let goes_by_title = self.titles.identifies(&title, &on_button);
        let is_it = |message: &Seen| {
            let (first, head) = (message.earlier.first(), message.text.lines().next().unwrap_or_default());
            let (text, buttons) = first.map_or((&message.text, &message.buttons), |it| (&it.text, &it.buttons));
            // A card that nobody here could decide when it came has only its title to go by, and a handoff its id.
            let has_only_title = buttons.iter().flatten().all(|button| button.label == "Show all")
                && !text
                    .lines()
                    .next_back()
                    .is_some_and(|line| line.contains(" · handoff ") || line.contains(" · call "))
                && !head.starts_with('📄');
            let is_handoff = text.starts_with(['🤝', '📞', '🚨']) && text.ends_with(id(request));
            message.has_had_button_for(&on_button)
                || is_handoff
                || goes_by_title && has_only_title && head.contains(&format!(": {title}"))
        };
        self.wait_for(|message| message.room == self.room && is_it(message)).await
    }

    /// The card, once it says `text`.
    pub async fn shows(&self, card: &Seen, text: &str) -> Seen {
        self.wait_for_edit(card, |card| card.text.contains(text)).await
    }

    /// The bot's messages so far that hold `text`, in any chat.
    pub fn saying(&self, text: &str) -> Vec<Seen> {
        self.messages().into_iter().filter(|message| message.text.contains(text)).collect()
    }

    /// The same, with those that held it before an edit.
    pub fn ever_saying(&self, text: &str) -> Vec<Seen> {
        let said = |it: &Seen| it.text.contains(text) || it.earlier.iter().any(|version| version.text.contains(text));
        self.messages().into_iter().filter(said).collect()
    }

    /// The topic or thread that the card opened, once it is there.
    pub async fn thread(&self, card: &Seen) -> Spot {
        Spot::from(&self.wait_some("a thread", || self.thread_of(card)).await)
    }

    /// Slack's threads don't close.
    pub async fn closed(&self, card: &Seen) {
        let is_closed = || self.is_slack() || self.thread_of(card).is_some_and(|thread| thread.closed);
        self.wait_until("the thread to close", is_closed).await;
    }

    /// Taps a button that asks for words, and gives them.
    pub async fn tap_and_type(&self, user: i64, card: &Seen, label: &str, words: &str) {
        let asked = self.ask_to_type(user, card, label).await;
        self.type_in(user, &asked, words).await;
    }

    /// Taps a button that asks for words. On Telegram the answer's one message is then the forced reply.
    pub async fn ask_to_type(&self, user: i64, card: &Seen, label: &str) -> Told {
        let newest = self.messages_in(card.room).last().map(|message| message.id);
        let mut told = self.tap(user, card, label).await;
        // On a loaded machine the bridge may miss the moment for a form.
        while told.text.contains("Please tap again") {
            told = self.tap(user, card, label).await;
        }
        if self.is_telegram() {
            let is_prompt = |it: &Seen| it.force_reply && it.room == card.room && Some(it.id) > newest;
            told.messages = vec![self.wait_for(is_prompt).await];
        }
        told
    }

    pub async fn type_in(&self, user: i64, asked: &Told, words: &str) {
        match self.platform() {
            Platform::Telegram => drop(self.reply(user, &asked.messages[0], words)),
            Platform::Discord | Platform::Slack => drop(self.submit(asked, words).await),
        }
    }

    /// Returns once all that people did before has been handled, since a platform's events are taken in order.
    pub async fn heard_all(&self) {
        self.tap_data(super::ANA, &self.messages()[0], "nothing").await;
    }

    /// This platform's entry in a request's `delivery`, or in the status's `platforms`.
    pub fn entry(&self, list: &Value) -> Value {
        let found = list.as_array().unwrap().iter().find(|entry| entry["platform"] == self.name());
        found.unwrap_or_else(|| panic!("no {} in {list:#}", self.name())).clone()
    }
}
