//! Signs people in to the web inbox. An agent with a shell can read the admin token, so whoever has a chat account
//! gets a link only there, and every sign-in is announced.

use std::sync::Arc;

use super::posting::{self, Draft};
use super::{Engine, Op, Result};
use crate::config::{Config, Team};
use crate::domain::access::new_token;
use crate::domain::event::{Event, EventKind};
use crate::domain::ids::sha256;
use crate::domain::names::{PersonName, suggestion};
use crate::domain::pass::{Channel, LINK_LASTS, Pass, PassKind, SESSION_LASTS};
use crate::domain::place::{Chat, Platform, RoomId, UserId};
use crate::domain::post::{Note, Post, Spot};
use crate::domain::refusal::Refusal;
use crate::domain::request::{Priority, Via};
use crate::domain::time::{Span, Time, later};
use crate::store::{self, Db};
use crate::wire::SignIn;

pub fn teams_of(config: &Config, person: &PersonName) -> Vec<Arc<Team>> {
    config.teams.values().filter(|team| team.members.contains(person)).cloned().collect()
}

/// The person's accounts on the platforms in use.
pub fn accounts(config: &Config, person: &PersonName) -> Vec<(Platform, UserId)> {
    config.bots.keys().filter_map(|platform| Some((*platform, config.account(person, *platform)?))).collect()
}

/// Where people reach the inbox, without a closing slash.
pub fn inbox_url(engine: &Engine) -> String {
    engine.config().server.public_url.as_ref().map_or(engine.url.to_string(), |url| url.origin().ascii_serialization())
}

/// Whether a link may be handed over there, as the config stands now.
fn vouches(config: &Config, person: &PersonName, channel: Channel) -> bool {
    let accounts = accounts(config, person);
    let theirs = match channel {
        Channel::Chat(platform, user) => accounts.contains(&(platform, user)),
        Channel::Terminal => accounts.is_empty(),
    };
    theirs && !teams_of(config, person).is_empty()
}

fn is_valid(pass: &Pass, config: &Config, now: Time) -> bool {
    now < pass.expires_at && vouches(config, &pass.person, pass.channel)
}

/// The link or session with this secret, if it is still good.
pub async fn find(db: &mut Db, config: &Config, now: Time, kind: PassKind, secret: &str) -> Result<Option<Pass>> {
    Ok(store::passes::find(db, secret).await?.filter(|pass| pass.kind == kind && is_valid(pass, config, now)))
}

/// The newest first.
pub async fn sessions(db: &mut Db, config: &Config, now: Time, person: &PersonName) -> Result<Vec<Pass>> {
    let mut passes = store::passes::of(db, person).await?;
    passes.retain(|pass| pass.kind == PassKind::Session && is_valid(pass, config, now));
    passes.sort_by_key(|pass| std::cmp::Reverse(pass.created_at));
    Ok(passes)
}

/// Returns the secret.
async fn issue(
    op: &mut Op,
    kind: PassKind,
    person: &PersonName,
    channel: Channel,
    device: Option<&str>,
) -> Result<String> {
    // It has the shape of a token, which keeps it out of logs, errors and agents' text.
    let secret = new_token();
    let pass = Pass {
        hash: sha256(&secret),
        kind,
        person: person.clone(),
        channel,
        device: device.map(Into::into),
        created_at: op.now,
        expires_at: later(op.now, if kind == PassKind::Link { LINK_LASTS } else { SESSION_LASTS }),
    };
    store::passes::add(&mut op.tx, &pass).await?;
    Ok(secret)
}

/// A new link to hand over at `channel`, unless it may not go there.
pub async fn link(op: &mut Op, inbox_url: &str, person: &PersonName, channel: Channel) -> Result<Option<String>> {
    if !vouches(&op.config, person, channel) {
        return Ok(None);
    }
    Ok(Some(format!("{inbox_url}/login/{}", issue(op, PassKind::Link, person, channel, None).await?)))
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
    let chat = Chat { platform, room: RoomId(user.0), topic: None };
    let draft = Draft::new(Post::SignIn { person: person.clone() }, Priority::Normal).awaited();
    let parcel = draft.parcel(op, None, chat, Spot::Direct);
    Ok(store::outbox::push(&mut op.tx, &parcel).await?)
}

/// For someone who asked in their direct chat.
pub async fn ask_in_chat(op: &mut Op, person: &PersonName, platform: Platform) -> Result<()> {
    let Some(user) = op.config.account(person, platform) else { return Ok(()) };
    post(op, person, platform, user).await?;
    let text = format!("For {person}, sent to {}", platform.title());
    record(op, EventKind::SignInOffered, person, platform.into(), &text).await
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
    let url = link(op, inbox_url, person, Channel::Terminal).await?;
    let mut sent_to = Vec::new();
    for (platform, user) in accounts(&config, person) {
        post(op, person, platform, user).await?;
        sent_to.push(platform);
    }
    let how = match url {
        Some(_) => "shown on the command line".into(),
        None => format!("sent to {}", crate::domain::names::listed(sent_to.iter().map(|platform| platform.title()))),
    };
    record(op, EventKind::SignInOffered, person, Via::Api, &format!("For {person}, {how}")).await?;
    Ok(SignIn { person: person.clone(), url, sent_to, expires_in: Span(LINK_LASTS) })
}

/// Trades a link for a session, once. Returns the session's secret.
pub async fn redeem(op: &mut Op, secret: &str, device: Option<&str>) -> Result<Option<String>> {
    let Some(link) = find(&mut op.tx, &op.config, op.now, PassKind::Link, secret).await? else { return Ok(None) };
    if !store::passes::remove(&mut op.tx, &link).await? {
        return Ok(None);
    }
    let Pass { person, channel, .. } = &link;
    let session = issue(op, PassKind::Session, person, *channel, device).await?;

    let on_device = device.map(|device| format!(" on {device}")).unwrap_or_default();
    let how = format!(
        "Used a link from {}{}",
        channel.spoken(),
        device.map(|device| format!(" · {device}")).unwrap_or_default()
    );
    tracing::info!("{person} signed in to the web inbox. {how}");
    record(op, EventKind::SignedIn, person, Via::Web, &how).await?;
    let note = Note::new("🔑", person, format!("signed in to the web inbox{on_device}"));
    let note = note.saying(format!("The link came from {}.", channel.spoken()));
    // Anyone at the bridge's terminal could have had such a link, so that is worth a sound.
    let priority = if *channel == Channel::Terminal { Priority::Normal } else { Priority::Low };
    let teams = teams_of(&op.config, person);
    for team in &teams {
        posting::announce(op, team, note.clone(), priority).await?;
    }
    if teams.iter().all(|team| team.chats.is_empty()) {
        posting::to_people(op, None, std::slice::from_ref(person), Draft::note(note, priority)).await?;
    }
    Ok(Some(session))
}

pub async fn sign_out(op: &mut Op, session: &Pass) -> Result<()> {
    store::passes::remove(&mut op.tx, session).await?;
    record(op, EventKind::SignedOut, &session.person, Via::Web, "").await
}

/// Ends the person's sessions, and the links that they haven't used.
pub async fn sign_out_everywhere(op: &mut Op, person: &PersonName) -> Result<()> {
    for pass in store::passes::of(&mut op.tx, person).await? {
        store::passes::remove(&mut op.tx, &pass).await?;
    }
    record(op, EventKind::SignedOut, person, Via::Web, "On every device").await
}

/// Deletes what is no longer good, so that putting a person back in the config revives nothing.
pub(super) async fn sweep(op: &mut Op) -> Result<()> {
    for pass in store::passes::all(&mut op.tx).await? {
        if !is_valid(&pass, &op.config, op.now) {
            store::passes::remove(&mut op.tx, &pass).await?;
        }
    }
    Ok(())
}
