//! The poll loop. Asking for an offset confirms everything below it, so the offset moves only past what is stored.

use std::time::Duration;

use serde::de::IgnoredAny;
use serde_json::Value;
use teloxide::payloads::{AnswerCallbackQuery, GetMe, GetUpdates, SetMyCommands};
use teloxide::types::{AllowedUpdate, BotCommand};
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::api::Api;
use super::errors::ApiError;
use super::inbound::{Identity, Update, translate};
use crate::domain::{CommandName, Sequel};
use crate::platforms::network::LEAST_PATIENCE;
use crate::platforms::{ConnectionState, EventHandler, Fault, InboundMessage, NotStored, TapAnswer, backoff, tasks};
use crate::text::clip;

const WANTED: [AllowedUpdate; 4] =
    [AllowedUpdate::Message, AllowedUpdate::EditedMessage, AllowedUpdate::ChannelPost, AllowedUpdate::CallbackQuery];
const POLL_SECONDS: u32 = 25;
const STALLED_AFTER: Duration = Duration::from_secs(POLL_SECONDS as u64 + 10);
/// Keeps a server that ignores the poll period from being asked in a tight loop.
const SHORTEST_EMPTY_POLL: Duration = Duration::from_millis(100);
/// A batch is confirmed only as a whole. A bridge that keeps being restarted could go over a long one again and
/// again, while the taps behind it expire.
const LARGEST_BATCH: u8 = 5;
const LONGEST_TAP_ANSWER: usize = 200;
/// The app sends the comment on a forward just before the forward. Telegram answers a repeated poll with one update
/// only, if it comes within half a second.
const FORWARD_WITHIN: Duration = Duration::from_millis(600);

enum PollError {
    Stalled,
    Failed(ApiError),
    NotStored,
}

struct Poller<'a> {
    api: &'a Api,
    handler: &'a dyn EventHandler,
    identity: Option<Identity>,
    /// Set only until Telegram has heard it. After an idle week ids start afresh, and an old offset could swallow them.
    offset: Option<i32>,
    /// The last update that a forward was waited for behind.
    waited_behind: Option<i32>,
    /// Calls that no update should wait for.
    background: JoinSet<()>,
}

pub async fn listen(api: &Api, handler: &dyn EventHandler) {
    let clock = &api.clock;
    let mut poller =
        Poller { api, handler, identity: None, offset: None, waited_behind: None, background: JoinSet::new() };
    // At the start and after an error the poll doesn't wait for updates, so that health is known at once.
    let mut healthy = false;
    let mut rival = false;
    let mut failures = 0;
    loop {
        let started = clock.uptime();
        let result = poller.round(healthy).await;
        let was_healthy = std::mem::replace(&mut healthy, result.is_ok());
        let fault = match result {
            Ok(()) => {
                // A short poll succeeds even beside a second poller, so it is no reason to stop backing off.
                if was_healthy || !rival {
                    (failures, rival) = (0, false);
                }
                continue;
            }
            // One lost poll is what a laptop waking up looks like.
            Err(PollError::Stalled) if was_healthy => continue,
            Err(PollError::Stalled) => {
                Fault::Transient("Telegram takes polls and never answers. Check the network".into())
            }
            Err(PollError::NotStored) => {
                Fault::Transient(format!("{NotStored}, so taps and replies are left with Telegram"))
            }
            Err(PollError::Failed(failure)) if failure.has_code(401) => {
                let next_try = clock.uptime() + backoff::AFTER_REFUSED_TOKEN;
                handler.report(ConnectionState::Down(Fault::from(failure).to_string())).await;
                clock.sleep_until(next_try).await;
                continue;
            }
            Err(PollError::Failed(failure)) => {
                rival = failure.has_code(409);
                failure.into()
            }
        };
        // A single dropped connection is routine, and the retry follows at once.
        if failures > 0 || rival || matches!(fault, Fault::Limited { .. }) {
            handler.report(ConnectionState::Down(fault.to_string())).await;
        }
        match fault {
            Fault::Limited { wait, .. } => clock.sleep(wait).await,
            _ if failures == 0 => {}
            _ => clock.sleep_until(started + backoff::after(failures)).await,
        }
        failures = failures.saturating_add(1);
    }
}

impl Poller<'_> {
    async fn round(&mut self, wait: bool) -> Result<(), PollError> {
        tasks::reap(&mut self.background);
        let identity = self.identify().await.map_err(PollError::Failed)?;
        let started = Instant::now();
        let updates = self.poll(wait).await?;
        self.offset = None;
        let idle = wait && updates.is_empty();
        let numbered = |update: Value| {
            (update["update_id"].as_i64().and_then(|id| i32::try_from(id).ok()), translate(update, &identity))
        };
        let mut updates = updates.into_iter().map(numbered).peekable();
        while let Some((id, mut update)) = updates.next() {
            if let Some(Update::Message(comment)) = &mut update
                && may_introduce_forward(comment)
            {
                match updates.peek() {
                    Some((_, Some(Update::Message(next)))) if is_forward_after(comment, next) => {
                        comment.fragment.sequel = Some(Sequel::Forward);
                    }
                    None if std::mem::replace(&mut self.waited_behind, id) != id => {
                        self.offset = id;
                        tokio::time::sleep(FORWARD_WITHIN).await;
                        break;
                    }
                    _ => {}
                }
            }
            if let Some(update) = update {
                self.hand_over(update).await.map_err(|NotStored| PollError::NotStored)?;
            }
            self.offset = id.and_then(|id| id.checked_add(1)).or(self.offset);
        }
        self.handler.report(ConnectionState::Up).await;
        if idle {
            tokio::time::sleep_until(started + SHORTEST_EMPTY_POLL).await;
        }
        Ok(())
    }

    async fn identify(&mut self) -> Result<Identity, ApiError> {
        if let Some(identity) = &self.identity {
            return Ok(identity.clone());
        }
        let identity = self.api.call(&GetMe::new()).await?;
        self.background.spawn(register(self.api.clone()));
        Ok(self.identity.insert(identity).clone())
    }

    async fn poll(&self, wait: bool) -> Result<Vec<Value>, PollError> {
        let payload = GetUpdates {
            offset: self.offset,
            limit: Some(LARGEST_BATCH),
            timeout: Some(if wait { POLL_SECONDS } else { 0 }),
            allowed_updates: Some(WANTED.into()),
        };
        let deadline = self.api.clock.uptime() + STALLED_AFTER;
        let stalled = async {
            if !wait {
                tokio::time::sleep(LEAST_PATIENCE).await;
            }
            self.api.clock.sleep_until(deadline).await;
        };
        tokio::select! {
            biased;
            result = self.api.call(&payload) => result.map_err(PollError::Failed),
            () = stalled => Err(PollError::Stalled),
        }
    }

    async fn hand_over(&mut self, inbound: Update) -> Result<(), NotStored> {
        match inbound {
            Update::Message(inbound) => self.handler.message(inbound).await,
            Update::Command(command) => self.handler.command(command).await.map(drop),
            Update::Moved { from, to } => self.handler.moved(from, to).await,
            Update::Tap(tap) => {
                let id = tap.id.clone();
                let answer = self.handler.tap(tap).await?;
                self.background.spawn(answer_tap(self.api.clone(), id, answer));
                Ok(())
            }
        }
    }
}

/// Such a comment is plain text that replies to nothing.
fn may_introduce_forward(message: &InboundMessage) -> bool {
    let InboundMessage { fragment, place, .. } = message;
    let may_be_for_bot = message.direct || message.mentions_bot || message.in_own_thread;
    let is_plain = fragment.files.is_empty() && fragment.sequel.is_none() && message.edited_at.is_none();
    may_be_for_bot && is_plain && place.reply_to.is_none()
}

fn is_forward_after(comment: &InboundMessage, next: &InboundMessage) -> bool {
    next.fragment.sequel == Some(Sequel::Forward) && (next.sender, next.place) == (comment.sender, comment.place)
}

/// The tap's effect is stored by now, and the card will show it even if this fails.
async fn answer_tap(api: Api, id: String, answer: TapAnswer) {
    let (text, alert) = match answer {
        TapAnswer::Done(text) => (Some(text), false),
        TapAnswer::Refused(text) => (Some(text), true),
        TapAnswer::Form { .. } | TapAnswer::Private(_) => (None, false),
    };
    let text = text.map(|text| clip(&text, LONGEST_TAP_ANSWER));
    let payload = AnswerCallbackQuery { text, show_alert: Some(alert), ..AnswerCallbackQuery::new(id.into()) };
    if let Err(failure) = api.call::<IgnoredAny>(&payload).await {
        tracing::debug!("a Telegram tap was stored but not answered: {}", Fault::from(failure));
    }
}

async fn register(api: Api) {
    let payload =
        SetMyCommands::new(CommandName::menu().map(|name| BotCommand::new(name.to_string(), name.description().0)));
    let call = || async { api.call::<IgnoredAny>(&payload).await.map_err(Fault::from) };
    if let Err(fault) = backoff::try_up_to(u32::MAX, &api.clock, call).await {
        tracing::warn!("Telegram's command menu was not set, though typed commands work: {fault}");
    }
}
