//! The poll loop. Asking for an offset confirms everything below it, so the offset moves only past what is stored.

use std::time::Duration;

use serde::de::IgnoredAny;
use serde_json::Value;
use teloxide::payloads::{AnswerCallbackQuery, GetMe, GetUpdates, SetMyCommands};
use teloxide::types::{AllowedUpdate, BotCommand};
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::api::Api;
use super::errors::Failure;
use super::inbound::{Identity, Inbound, translate};
use crate::chat::backoff;
use crate::chat::hearing::{CommandSpec, Desk, Link, TapAnswer, Unstored};
use crate::chat::messenger::Fault;
use crate::chat::network::LEAST_PATIENCE;
use crate::chat::text::clip;
use crate::clock::Clock;
use crate::domain::time::later;

const POLL_SECONDS: u32 = 25;
const STALLED_AFTER: Duration = Duration::from_secs(POLL_SECONDS as u64 + 10);
/// Keeps a server that ignores the poll period from being asked in a tight loop.
const SHORTEST_EMPTY_POLL: Duration = Duration::from_millis(100);
/// A batch is confirmed only as a whole. A bridge that keeps being restarted could go over a long one again and
/// again, while the taps behind it expire.
const LARGEST_BATCH: u8 = 5;
const LONGEST_TAP_ANSWER: usize = 200;

enum Trouble {
    Stalled,
    Failed(Failure),
    Unstored,
}

struct Poller<'a> {
    api: &'a Api,
    clock: &'a Clock,
    desk: &'a dyn Desk,
    identity: Option<Identity>,
    /// Set only until Telegram has heard it. After an idle week ids start afresh, and an old offset could swallow them.
    offset: Option<i32>,
    /// Calls that no update should wait for.
    errands: JoinSet<()>,
}

pub async fn listen(api: &Api, clock: &Clock, desk: &dyn Desk) {
    let mut poller = Poller { api, clock, desk, identity: None, offset: None, errands: JoinSet::new() };
    // At the start and after trouble the poll doesn't wait for updates, so that health is known at once.
    let mut healthy = false;
    let mut rival = false;
    let mut failures = 0;
    loop {
        let started = clock.now();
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
            Err(Trouble::Stalled) if was_healthy => continue,
            Err(Trouble::Stalled) => Fault::Passing("Telegram takes polls and never answers. Check the network".into()),
            Err(Trouble::Unstored) => Fault::Passing(format!("{Unstored}, so taps and replies are left with Telegram")),
            Err(Trouble::Failed(failure)) if failure.has_code(401) => {
                return desk.report(Link::Down(Fault::from(failure).to_string())).await;
            }
            Err(Trouble::Failed(failure)) => {
                rival = failure.has_code(409);
                failure.into()
            }
        };
        // A single dropped connection is routine, and the retry follows at once.
        if failures > 0 || rival || matches!(fault, Fault::Limited { .. }) {
            desk.report(Link::Down(fault.to_string())).await;
        }
        match fault {
            Fault::Limited { wait, .. } => clock.sleep(wait).await,
            _ if failures == 0 => {}
            _ => clock.sleep_until(later(started, backoff::after(failures))).await,
        }
        failures = failures.saturating_add(1);
    }
}

impl Poller<'_> {
    async fn round(&mut self, wait: bool) -> Result<(), Trouble> {
        while self.errands.try_join_next().is_some() {}
        let identity = self.identify().await.map_err(Trouble::Failed)?;
        let started = Instant::now();
        let updates = self.poll(wait).await?;
        self.offset = None;
        let idle = wait && updates.is_empty();
        for update in updates {
            let id = update["update_id"].as_i64();
            if let Some(inbound) = translate(update, &identity, self.desk.commands()) {
                self.hand_over(inbound).await.map_err(|Unstored| Trouble::Unstored)?;
            }
            self.offset = id.and_then(|id| i32::try_from(id).ok()?.checked_add(1)).or(self.offset);
        }
        self.desk.report(Link::Up).await;
        if idle {
            tokio::time::sleep_until(started + SHORTEST_EMPTY_POLL).await;
        }
        Ok(())
    }

    async fn identify(&mut self) -> Result<Identity, Failure> {
        if let Some(identity) = &self.identity {
            return Ok(identity.clone());
        }
        let identity = self.api.call(&GetMe::new()).await?;
        self.errands.spawn(register(self.api.clone(), self.clock.clone(), self.desk.commands()));
        Ok(self.identity.insert(identity).clone())
    }

    async fn poll(&self, wait: bool) -> Result<Vec<Value>, Trouble> {
        let payload = GetUpdates {
            offset: self.offset,
            limit: Some(LARGEST_BATCH),
            timeout: Some(if wait { POLL_SECONDS } else { 0 }),
            allowed_updates: Some(vec![
                AllowedUpdate::Message,
                AllowedUpdate::ChannelPost,
                AllowedUpdate::CallbackQuery,
            ]),
        };
        let deadline = later(self.clock.now(), STALLED_AFTER);
        let stalled = async {
            if !wait {
                tokio::time::sleep(LEAST_PATIENCE).await;
            }
            self.clock.sleep_until(deadline).await;
        };
        tokio::select! {
            biased;
            result = self.api.call(&payload) => result.map_err(Trouble::Failed),
            () = stalled => Err(Trouble::Stalled),
        }
    }

    async fn hand_over(&mut self, inbound: Inbound) -> Result<(), Unstored> {
        match inbound {
            Inbound::Heard(heard) => self.desk.hear(heard).await,
            Inbound::Command(command) => self.desk.command(command).await.map(drop),
            Inbound::Moved { from, to } => self.desk.moved(from, to).await,
            Inbound::Tap(tap) => {
                let id = tap.id.clone();
                let answer = self.desk.tap(tap).await?;
                self.errands.spawn(answer_tap(self.api.clone(), id, answer));
                Ok(())
            }
        }
    }
}

/// The tap's effect is stored by now, and the card will show it even if this fails.
async fn answer_tap(api: Api, id: String, answer: TapAnswer) {
    let (text, alert) = match answer {
        TapAnswer::Done(text) => (Some(text), false),
        TapAnswer::Refused(text) => (Some(text), true),
        TapAnswer::Form { .. } | TapAnswer::Private { .. } => (None, false),
    };
    let text = text.map(|text| clip(&text, LONGEST_TAP_ANSWER));
    let payload = AnswerCallbackQuery { text, show_alert: Some(alert), ..AnswerCallbackQuery::new(id.into()) };
    if let Err(failure) = api.call::<IgnoredAny>(&payload).await {
        tracing::debug!("a Telegram tap was stored but not answered: {}", Fault::from(failure));
    }
}

async fn register(api: Api, clock: Clock, commands: &'static [CommandSpec]) {
    let payload = SetMyCommands::new(commands.iter().map(|spec| BotCommand::new(spec.name, spec.description)));
    let call = || async { api.call::<IgnoredAny>(&payload).await.map_err(Fault::from) };
    if let Err(fault) = backoff::persist(&clock, call).await {
        tracing::warn!("Telegram's command menu was not set, though typed commands work: {fault}");
    }
}
