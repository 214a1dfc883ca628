//! Keeps a gateway session alive across connections, and queues what it brings.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use serenity::all::{self, ApplicationId, GatewayIntents};
use serenity::constants::close_codes::*;
use serenity::http::Route;
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::timeout;
use url::Url;

use super::answers::Responder;
use super::api::Api;
use super::commands::register;
use super::connection::{Connection, End, Event};
use super::errors::WRONG_TOKEN;
use super::ids::Entity;
use super::inbound::{self, Interaction};
use super::throttle::Throttle;
use crate::domain::spoken;
use crate::platforms::network::CALL_TIMEOUT;
use crate::platforms::queue::{self, Feed, Source};
use crate::platforms::reading::text;
use crate::platforms::{ConnectionState, Fault, backoff, tasks};

/// Discord allows one Identify in this long.
const BETWEEN_IDENTIFIES: Duration = Duration::from_secs(5);
const INTENTS: GatewayIntents = GatewayIntents::GUILDS
    .union(GatewayIntents::GUILD_MESSAGES)
    .union(GatewayIntents::DIRECT_MESSAGES)
    .union(GatewayIntents::MESSAGE_CONTENT);

const NO_MESSAGE_CONTENT: &str = "Discord withholds what people type, though buttons, forms and commands work. Turn on \
                                  Message Content Intent on the Bot page of the Developer Portal, and restart";

/// Discord resets the token when a day's logins run out, so this many are left unused.
const SPARE_LOGINS: u64 = 10;
/// After this many failures in a row, the session's own address is given up for the general one.
const RESUME_URL_TRIES: u32 = 4;

type Job = queue::Job<<Api as Source>::Act>;

#[derive(Deserialize)]
struct Gateway {
    url: Url,
    session_start_limit: Option<Logins>,
}

#[derive(Deserialize)]
struct Logins {
    remaining: u64,
    reset_after: u64,
}

#[derive(Deserialize)]
struct Ready {
    session_id: String,
    resume_gateway_url: Url,
    user: Entity<all::UserId>,
    application: Entity<ApplicationId>,
}

struct Session {
    id: String,
    url: Url,
    /// The last dispatch that was queued.
    sequence: u64,
    /// The servers that have an outage of their own, and send no events while it lasts.
    unavailable: HashSet<String>,
}

#[derive(derive_more::From)]
enum SessionError {
    Rest(Fault),
    Gateway(End),
}

struct Listener {
    api: Arc<Api>,
    feed: Feed<<Api as Source>::Act>,
    background: JoinSet<()>,
    intents: GatewayIntents,
    session: Option<Session>,
    failures: u32,
    connections: Throttle,
    logins: Throttle,
}

pub async fn listen(api: Arc<Api>, feed: Feed<<Api as Source>::Act>) {
    let listener = Listener {
        api,
        feed,
        background: JoinSet::new(),
        intents: INTENTS,
        session: None,
        failures: 0,
        connections: Throttle::new(20, Duration::from_secs(5)),
        // At most 730 a day, of the 1,000 allowed.
        logins: Throttle::new(10, Duration::from_secs(120)),
    };
    listener.run().await;
}

impl Listener {
    async fn run(mut self) {
        loop {
            let resuming = self.session.is_some();
            let Err(error) = self.connect().await;
            let cause = match error {
                SessionError::Rest(Fault::Unauthorized(cause)) => {
                    self.pause(cause, backoff::AFTER_REFUSED_TOKEN).await;
                    continue;
                }
                SessionError::Rest(Fault::Limited { wait, .. }) => {
                    self.pause(format!("Discord has rate limited the bot for {}", spoken(wait)), wait).await;
                    continue;
                }
                SessionError::Rest(fault) => fault.to_string(),
                SessionError::Gateway(End::Closed(AUTHENTICATION_FAILED)) => {
                    self.session = None;
                    self.pause(WRONG_TOKEN.into(), backoff::AFTER_REFUSED_TOKEN).await;
                    continue;
                }
                SessionError::Gateway(End::Closed(DISALLOWED_GATEWAY_INTENTS))
                    if self.intents.contains(GatewayIntents::MESSAGE_CONTENT) =>
                {
                    self.intents.remove(GatewayIntents::MESSAGE_CONTENT);
                    self.session = None;
                    self.feed.report(ConnectionState::Limited(NO_MESSAGE_CONTENT.into()));
                    self.api.clock.sleep(BETWEEN_IDENTIFIES).await;
                    continue;
                }
                SessionError::Gateway(End::Closed(code @ 4010..=4014)) => {
                    let cause =
                        format!("Discord's gateway refuses this bot (code {code}). Give crewline a bot of its own");
                    return self.feed.report(ConnectionState::Down(cause));
                }
                SessionError::Gateway(
                    End::Invalidated { resumable: false }
                    | End::Closed(NOT_AUTHENTICATED | INVALID_SEQUENCE | SESSION_TIMEOUT),
                ) => {
                    self.session = None;
                    if resuming {
                        continue;
                    }
                    "Discord's gateway ended the new session".into()
                }
                SessionError::Gateway(End::Invalidated { .. }) => "Discord's gateway interrupted the session".into(),
                SessionError::Gateway(End::Closed(code)) => {
                    format!("Discord's gateway closed the connection (code {code})")
                }
                SessionError::Gateway(End::Lost(cause)) => {
                    format!("there is no connection to Discord's gateway ({cause}). Check the network")
                }
            };
            // A single dropped connection is routine, and the retry follows at once.
            if self.failures > 0 {
                self.pause(cause, backoff::after(self.failures)).await;
            }
            self.failures = self.failures.saturating_add(1);
        }
    }

    async fn connect(&mut self) -> Result<std::convert::Infallible, SessionError> {
        self.await_turn().await;
        let url = match &self.session {
            Some(session) if self.failures < RESUME_URL_TRIES => session.url.clone(),
            _ => self.gateway().await?,
        };
        let mut connection = Connection::open(&self.api.client, &url, &self.api.clock).await?;
        match &self.session {
            Some(session) => connection.resume(&self.api.token, &session.id, session.sequence).await?,
            None => {
                self.logins.spend(&self.api.clock);
                connection.identify(&self.api.token, self.intents).await?;
            }
        }
        let established = timeout(CALL_TIMEOUT, self.establish(&mut connection, &url)).await;
        established.map_err(|_| End::Lost("it never confirmed the session".into()))??;
        self.failures = 0;
        self.feed.report(ConnectionState::Up);
        if !self.intents.contains(GatewayIntents::MESSAGE_CONTENT) {
            self.feed.report(ConnectionState::Limited(NO_MESSAGE_CONTENT.into()));
        }
        loop {
            tasks::reap(&mut self.background);
            match connection.next(self.sequence()).await? {
                Event::Acknowledged => {
                    self.feed.report(ConnectionState::Up);
                    if self.session.as_ref().is_some_and(|session| session.unavailable.is_empty()) {
                        self.enqueue(Job::Alive(self.api.clock.now()))?;
                    }
                }
                Event::Dispatch { sequence, name, data } => self.dispatch(sequence, &name, data)?,
            }
        }
    }

    async fn pause(&self, cause: String, wait: Duration) {
        let end = self.api.clock.uptime() + wait;
        self.feed.report(ConnectionState::Down(cause));
        self.api.clock.sleep_until(end).await;
    }

    async fn await_turn(&mut self) {
        let login = self.session.is_none().then(|| self.logins.wait(&self.api.clock));
        let wait = self.connections.wait(&self.api.clock).max(login.unwrap_or_default());
        if !wait.is_zero() {
            self.feed.report(ConnectionState::Down(
                "Discord's gateway keeps ending the connection, so the next try is put off".into(),
            ));
            self.api.clock.sleep(wait).await;
        }
        self.connections.spend(&self.api.clock);
    }

    /// Also asks how many logins are left, which a restart or another program may have used up.
    async fn gateway(&self) -> Result<Url, SessionError> {
        let gateway: Gateway = self.api.get(Route::GatewayBot).await.map_err(Fault::from)?;
        if let Some(logins) = gateway.session_start_limit
            && logins.remaining <= SPARE_LOGINS
            && self.session.is_none()
        {
            let wait = Duration::from_millis(logins.reset_after);
            self.feed.report(ConnectionState::Down(format!(
                "the bot's Discord logins are used up for the next {}. Look for a program that keeps restarting with \
                 its token",
                spoken(wait)
            )));
            self.api.clock.sleep(wait).await;
        }
        Ok(gateway.url)
    }

    /// Reads up to the event that confirms the session. A resume replays what was missed before that.
    async fn establish(&mut self, connection: &mut Connection, url: &Url) -> Result<(), End> {
        loop {
            let Event::Dispatch { sequence, name, data } = connection.next(self.sequence()).await? else { continue };
            if name == "READY" {
                let ready = inbound::parse(data).ok_or_else(|| End::Lost("its welcome could not be read".into()))?;
                return self.begin(ready, sequence, url);
            }
            self.dispatch(sequence, &name, data)?;
            if name == "RESUMED" {
                return Ok(());
            }
        }
    }

    fn begin(&mut self, ready: Ready, sequence: u64, gateway: &Url) -> Result<(), End> {
        if self.api.me.set(ready.user.id).is_ok() {
            self.background.spawn(register(self.api.clone(), ready.application.id));
        }
        self.enqueue(Job::NewSession)?;
        // With an `api_url`, the only gateway is the one that it named.
        let elsewhere = self.api.api_url.is_some() && ready.resume_gateway_url.origin() != gateway.origin();
        let url = if elsewhere { gateway.clone() } else { ready.resume_gateway_url };
        self.session = Some(Session { id: ready.session_id, url, sequence, unavailable: HashSet::new() });
        Ok(())
    }

    fn dispatch(&mut self, sequence: u64, name: &str, data: Value) -> Result<(), End> {
        let (Some(session), Some(&me)) = (&self.session, self.api.me.get()) else { return Ok(()) };
        let (guild, queued) = (text(&data["id"]).to_owned(), |inbound| Job::Message(Box::new(inbound), None));
        let was_unavailable = session.unavailable.contains(&guild);
        let is_unavailable = data["unavailable"] == true;
        match name {
            "GUILD_CREATE" if was_unavailable && !is_unavailable => self.enqueue(Job::NewSession)?,
            "MESSAGE_CREATE" => inbound::message(&data, me).map_or(Ok(()), |new| self.enqueue(queued(new)))?,
            "MESSAGE_UPDATE" => inbound::edited(&data, me).map_or(Ok(()), |edit| self.enqueue(queued(edit)))?,
            "INTERACTION_CREATE" => inbound::parse(data).map_or(Ok(()), |interaction| self.interact(interaction))?,
            _ => {}
        }
        if let Some(session) = &mut self.session {
            session.sequence = sequence;
            match name {
                "GUILD_DELETE" if is_unavailable => drop(session.unavailable.insert(guild)),
                "GUILD_CREATE" | "GUILD_DELETE" if !is_unavailable => drop(session.unavailable.remove(&guild)),
                _ => {}
            }
        }
        Ok(())
    }

    /// The answer has a task of its own, since its deadline runs while the event waits in the queue.
    fn interact(&mut self, interaction: Interaction) -> Result<(), End> {
        let responder = Responder::new(self.api.clone(), &interaction);
        let Some(act) = inbound::act(interaction) else { return Ok(()) };
        let (answer, pending) = oneshot::channel();
        self.enqueue(Job::Act((act, answer)))?;
        self.background.spawn(responder.run(pending));
        Ok(())
    }

    /// An event that finds no room ends the connection, and the resume brings it again.
    fn enqueue(&self, job: Job) -> Result<(), End> {
        self.feed.jobs.try_send(job).map_err(|_| End::Lost("the database has fallen too far behind it".into()))
    }

    fn sequence(&self) -> Option<u64> {
        self.session.as_ref().map(|session| session.sequence)
    }
}
