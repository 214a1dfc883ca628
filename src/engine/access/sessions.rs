//! Signs people in to the web inbox. An agent with a shell can read the admin token, so whoever has a chat account
//! gets a link only there, and every sign-in is announced.

use std::sync::Arc;
use std::time::Duration;

use crate::config::{Config, Team};
use crate::domain::access::credential::{LINK_LASTS, SESSION_LASTS};
use crate::domain::access::token::new_token;
use crate::domain::{
    Channel, Chat, Credential, CredentialKind, Destination, Event, EventKind, Note, PersonName, Platform, Post,
    Priority, Refusal, RefusedLink, Span, Time, UserId, Via, later, sha256, suggestion,
};
use crate::engine::delivery::posting::{self, Draft};
use crate::engine::{Engine, Op, Result};
use crate::store::{self, facts};
use crate::wire::SignIn;

/// How long a used link works again in the browser that used it.
const DOUBLE_TAP: Duration = Duration::from_secs(10);

pub fn teams_of(config: &Config, person: &PersonName) -> Vec<Arc<Team>> {
    config.teams.values().filter(|team| team.members.contains(person)).cloned().collect()
}

/// The person's accounts on the platforms in use.
pub fn accounts(config: &Config, person: &PersonName) -> Vec<(Platform, UserId)> {
    config.platforms().filter_map(|platform| Some((platform, config.account(person, platform)?))).collect()
}

/// Where people reach the inbox, without a closing slash.
pub fn inbox_url(engine: &Engine) -> String {
    engine.config().server.public_url.as_ref().map_or(engine.url.to_string(), |url| url.origin().ascii_serialization())
}

/// Whether a link may be handed over there, as the config stands now.
fn may_get_link_at(config: &Config, person: &PersonName, channel: Channel) -> bool {
    let accounts = accounts(config, person);
    let theirs = match channel {
        Channel::Chat(platform, user) => accounts.contains(&(platform, user)),
        Channel::Terminal => accounts.is_empty(),
    };
    theirs && !teams_of(config, person).is_empty()
}

fn is_valid(credential: &Credential, config: &Config, now: Time) -> bool {
    now < credential.expires_at && may_get_link_at(config, &credential.person, credential.channel)
}

/// The link or session with this secret, if it is still good.
pub async fn find(engine: &Engine, kind: CredentialKind, secret: &str) -> Result<Option<Credential>> {
    let found = store::credentials::find(&mut *engine.read().await?, secret).await?;
    Ok(found.filter(|credential| credential.kind == kind && is_valid(credential, &engine.config(), engine.clock.now())))
}

/// The session with this hash, if it is still good.
pub async fn with_hash(engine: &Engine, hash: &str) -> Result<Option<Credential>> {
    let found = store::credentials::with_hash(&mut *engine.read().await?, hash).await?;
    Ok(found.filter(|it| it.kind == CredentialKind::Session && is_valid(it, &engine.config(), engine.clock.now())))
}

/// The newest first.
pub async fn of(engine: &Engine, person: &PersonName) -> Result<Vec<Credential>> {
    let (config, now) = (&engine.config(), engine.clock.now());
    let mut credentials = store::credentials::of(&mut *engine.read().await?, person).await?;
    credentials.retain(|credential| credential.kind == CredentialKind::Session && is_valid(credential, config, now));
    credentials.sort_by_key(|credential| std::cmp::Reverse(credential.created_at));
    Ok(credentials)
}

/// The person's last link, if it was refused within the past week and they have not signed in since.
pub async fn refused_link(engine: &Engine, person: &PersonName) -> Result<Option<RefusedLink>> {
    let refused = facts::refused_link(person).get(&mut *engine.read().await?).await?.flatten();
    Ok(refused.filter(|link| (engine.clock.now() - link.at).num_weeks() == 0))
}

/// Returns the secret.
async fn issue(
    op: &mut Op,
    kind: CredentialKind,
    person: &PersonName,
    channel: Channel,
    device: Option<&str>,
) -> Result<String> {
    // It has the shape of a token, which keeps it out of logs, errors and agents' text.
    let secret = new_token();
    let credential = Credential {
        hash: sha256(&secret),
        kind,
        person: person.clone(),
        channel,
        device: device.map(Into::into),
        created_at: op.now,
        used_by: None,
        expires_at: later(op.now, if kind == CredentialKind::Session { SESSION_LASTS } else { LINK_LASTS }),
    };
    store::credentials::add(&mut op.tx, &credential).await?;
    Ok(secret)
}

/// A new link to hand over at `channel`, unless it may not go there.
async fn sign_in_url(op: &mut Op, inbox_url: &str, person: &PersonName, channel: Channel) -> Result<Option<String>> {
    if !may_get_link_at(&op.config, person, channel) {
        return Ok(None);
    }
    Ok(Some(format!("{inbox_url}/login/{}", issue(op, CredentialKind::SignInLink, person, channel, None).await?)))
}

/// The link for a message that was queued at `queued_at`, unless it has waited too long or been cancelled.
pub async fn queued_url(
    op: &mut Op,
    inbox_url: &str,
    person: &PersonName,
    channel: Channel,
    queued_at: Time,
) -> Result<Option<String>> {
    let is_for_it = |right: &Credential| {
        (right.kind, right.channel, right.created_at) == (CredentialKind::QueuedLink, channel, queued_at)
            && op.now < right.expires_at
    };
    if !store::credentials::of(&mut op.tx, person).await?.iter().any(is_for_it) {
        return Ok(None);
    }
    sign_in_url(op, inbox_url, person, channel).await
}

/// Writes to the audit log of each of the person's teams.
async fn record(op: &mut Op, kind: EventKind, person: &PersonName, via: Via, text: &str) -> Result<()> {
    for team in teams_of(&op.config, person) {
        let event = Event { via, ..Event::new(kind, &team.name, op.now).saying(text) };
        // A token says nothing about who holds it.
        op.record(if via == Via::Api { event } else { event.by(person, via) }).await?;
    }
    Ok(())
}

/// The link is made only when the message is sent, so that the outbox holds no secret.
async fn post(op: &mut Op, person: &PersonName, platform: Platform, user: UserId) -> Result<()> {
    issue(op, CredentialKind::QueuedLink, person, Channel::Chat(platform, user), None).await?;
    let chat = Chat::direct(platform, user);
    let draft = Draft::new(Post::SignIn { person: person.clone() }, Priority::Normal).awaited();
    draft.queue(op, None, chat, Destination::Direct).await
}

/// For someone who asked in their direct chat.
pub async fn ask_in_chat(op: &mut Op, person: &PersonName, platform: Platform) -> Result<()> {
    let Some(user) = op.config.account(person, platform) else { return Ok(()) };
    post(op, person, platform, user).await?;
    let text = format!("For {person}, asked for on {}", platform.title());
    record(op, EventKind::SignInOffered, person, Via::Chat(platform), &text).await
}

/// For whoever holds the admin token, or started the bridge.
pub async fn ask_as_admin(op: &mut Op, inbox_url: &str, name: &PersonName) -> Result<SignIn> {
    let config = op.config.clone();
    let person = config.person_named(name.as_str()).ok_or_else(|| {
        let hint = suggestion(name.as_str(), config.people.keys());
        Refusal::invalid("person", format!("There is no person `{name}`. {hint}"))
    })?;
    if teams_of(&config, person).is_empty() {
        let detail = format!("`{person}` is on no team. Add them to a team's `approvers` or `members`.");
        return Err(Refusal::invalid("person", detail).into());
    }
    let url = sign_in_url(op, inbox_url, person, Channel::Terminal).await?;
    let mut sent_to = Vec::new();
    for (platform, user) in accounts(&config, person) {
        post(op, person, platform, user).await?;
        sent_to.push(platform);
    }
    let how = match url {
        Some(_) => "shown on the command line".into(),
        None => format!("queued for {}", crate::domain::names::listed(sent_to.iter().map(|platform| platform.title()))),
    };
    record(op, EventKind::SignInOffered, person, Via::Api, &format!("For {person}, {how}")).await?;
    Ok(SignIn { person: person.clone(), url, sent_to, expires_in: Span(LINK_LASTS) })
}

/// What a browser brings to its sign-in.
pub struct Browser<'a> {
    pub device: Option<&'a str>,
    /// Random, and its own.
    pub mark: Option<String>,
    /// The hash of the session that it had until now.
    pub session: Option<String>,
}

/// Trades a link for a session, which replaces the browser's last. Returns the session's secret.
pub async fn redeem(op: &mut Op, secret: &str, browser: Browser<'_>) -> Result<Option<String>> {
    let Browser { device, mark, session: before } = browser;
    let is_good = |link: &Credential| {
        matches!(link.kind, CredentialKind::SignInLink | CredentialKind::UsedLink) && is_valid(link, &op.config, op.now)
    };
    let Some(link) = store::credentials::find(&mut op.tx, secret).await?.filter(is_good) else { return Ok(None) };
    let mark = mark.map(sha256);
    if let Some((first_mark, first_session)) = &link.used_by {
        let first = store::credentials::with_hash(&mut op.tx, first_session).await?;
        let Some(first) = first.filter(|_| mark.as_ref() == Some(first_mark)) else { return Ok(None) };
        store::credentials::remove(&mut op.tx, &first).await?;
    }
    let before = store::credentials::with_hash(&mut op.tx, &before.unwrap_or_default()).await?;
    if let Some(before) = before.filter(|it| it.kind == CredentialKind::Session) {
        sign_out(op, &before).await?;
    }
    let Credential { person, channel, .. } = &link;
    let session = issue(op, CredentialKind::Session, person, *channel, device).await?;
    store::credentials::remove(&mut op.tx, &link).await?;
    if let Some(mark) = mark {
        let (used_by, expires_at) = (Some((mark, sha256(&session))), link.expires_at.min(later(op.now, DOUBLE_TAP)));
        let used = Credential { kind: CredentialKind::UsedLink, used_by, expires_at, ..link.clone() };
        store::credentials::add(&mut op.tx, &used).await?;
    }
    if link.used_by.is_some() {
        return Ok(Some(session));
    }

    facts::refused_link(person).set(&mut op.tx, &None).await?;
    let device_after = |words: &str| device.map(|device| format!("{words}{device}")).unwrap_or_default();
    let how = format!("Used a link from {}{}", channel.spoken(), device_after(" · "));
    tracing::info!("{person} signed in to the web inbox. {how}");
    record(op, EventKind::SignedIn, person, Via::Web, &how).await?;
    let note = Note::new("🔑", person, format!("signed in to the web inbox{}", device_after(" on ")));
    let note = note.saying(format!("The link came from {}.", channel.spoken()));
    // Anyone at the bridge's terminal could have had such a link, so that is worth a sound.
    let priority = if *channel == Channel::Terminal { Priority::Normal } else { Priority::Low };
    let teams = teams_of(&op.config, person);
    for team in &teams {
        posting::announce(op, team, note.clone(), priority).await?;
    }
    if teams.iter().all(|team| team.chats.is_empty()) {
        for chat in posting::direct_chats(&op.config, std::slice::from_ref(person)) {
            Draft::note(note.clone(), priority).queue(op, None, chat, Destination::Direct).await?;
        }
    }
    Ok(Some(session))
}

pub async fn sign_out(op: &mut Op, session: &Credential) -> Result<()> {
    store::credentials::remove(&mut op.tx, session).await?;
    record(op, EventKind::SignedOut, &session.person, Via::Web, "").await
}

/// Ends the person's sessions, and the links that they haven't used or are yet to get.
pub async fn sign_out_everywhere(op: &mut Op, person: &PersonName) -> Result<()> {
    for credential in store::credentials::of(&mut op.tx, person).await? {
        store::credentials::remove(&mut op.tx, &credential).await?;
    }
    record(op, EventKind::SignedOut, person, Via::Web, "On every device").await
}

/// Deletes what is no longer good, so that putting a person back in the config revives nothing.
pub async fn sweep(op: &mut Op) -> Result<()> {
    for credential in store::credentials::all(&mut op.tx).await? {
        if !is_valid(&credential, &op.config, op.now) {
            store::credentials::remove(&mut op.tx, &credential).await?;
        }
    }
    Ok(())
}
