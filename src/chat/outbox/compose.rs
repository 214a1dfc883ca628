//! Turns a parcel into messages, from the state as it is at the moment of sending.

use super::Step;
use super::lane::Lane;
use crate::chat::cards::wording::Wording;
use crate::chat::cards::{self, Layout, Readers, notes, prompts};
use crate::chat::messenger::{Attachment, Message};
use crate::config::Config;
use crate::domain::ids::RequestId;
use crate::domain::post::{Class, Note, Parcel, Post, Role, Spot};
use crate::domain::request::{Priority, Request, State};
use crate::domain::time::Time;
use crate::engine::{self, quiet, summons};
use crate::store::outbox::Queued;
use crate::store::{self, Db};

/// The most notes that one message merges.
const MOST_MERGED: usize = 100;

pub(super) struct Composed {
    pub layout: Layout,
    /// The request that the messages belong to, and what the main one is to it.
    pub belongs: Option<(Request, Role)>,
    /// The parcels after this one that went into it.
    pub merged: Vec<Queued>,
    /// It would have rung, but for quiet hours.
    pub hushed: bool,
}

impl Composed {
    /// The request that the parcel's next message belongs to, and what it is to it.
    pub fn owner(&self, parcel: &Parcel) -> Option<(RequestId, Role)> {
        match &self.belongs {
            Some((request, role)) if parcel.progress.sent == self.layout.main => {
                Some((request.id.clone(), role.clone()))
            }
            Some((request, _)) => Some((request.id.clone(), Role::Talk)),
            None => Some((parcel.thread()?.request()?.clone(), Role::Talk)),
        }
    }

    /// Of the parcel's next message.
    pub fn wording(&self, parcel: &Parcel) -> Option<Wording> {
        self.layout.messages.get(parcel.progress.sent).map(|message| Wording::of(&message.text, parcel.chat.platform))
    }
}

impl Lane {
    /// `None` when it is no longer worth sending.
    pub(super) async fn compose(&self, queued: &Queued) -> Step<Option<Composed>> {
        let (engine, parcel) = (self.engine(), &queued.parcel);
        if let Post::SignIn { person } = &parcel.post {
            let layout = self.sign_in_message(parcel, person).await?;
            return Ok(layout.map(|layout| Composed { layout, belongs: None, merged: Vec::new(), hushed: false }));
        }
        Ok(as_of(&mut *engine.store.read().await?, &engine.config(), engine.clock.now(), queued).await?)
    }
}

/// What the parcel would send at `now`.
pub(super) async fn as_of(
    db: &mut Db,
    config: &Config,
    now: Time,
    queued: &Queued,
) -> engine::Result<Option<Composed>> {
    let parcel = &queued.parcel;
    let Some((mut composed, may_ring)) = content(db, config, queued).await? else { return Ok(None) };

    let team = parcel.team.as_ref().and_then(|team| config.teams.get(team));
    if let (true, Priority::Normal, Some(team)) = (may_ring, parcel.priority, team) {
        composed.hushed = quiet::until(db, team, now).await?.is_some();
    }
    let rings = may_ring && parcel.priority != Priority::Low && !composed.hushed;
    for (index, message) in composed.layout.messages.iter_mut().enumerate() {
        message.sound = rings && index == composed.layout.main;
        // A mention gets through a muted chat. A forced reply needs its own, to open the right person's keyboard.
        if !message.sound && message.force_reply.is_none() {
            message.text = std::mem::take(&mut message.text).without_mentions();
        }
    }
    Ok(Some(composed))
}

/// The messages, and whether they are of a kind that rings.
async fn content(db: &mut Db, config: &Config, queued: &Queued) -> engine::Result<Option<(Composed, bool)>> {
    let parcel = &queued.parcel;
    let platform = parcel.chat.platform;
    let composed = |layout, belongs| Composed { layout, belongs, merged: Vec::new(), hushed: false };
    Ok(match &parcel.post {
        Post::Card { request, revision } => {
            let Some(request) = store::requests::get(db, request).await? else { return Ok(None) };
            let team = config.team(&request.team)?;
            let current = *revision == request.revision && request.state == State::Open;
            let may_ring = match parcel.spot {
                Spot::Direct if !current => return Ok(None),
                Spot::Direct => true,
                _ if request.to.agent().is_some() => {
                    current && (request.work().is_some() || request.priority == Priority::Urgent)
                }
                _ => current && summons::card_calls(&team, &request),
            };
            let layout = cards::of_request(Readers { config, team: &team, platform }, &request, *revision);
            Some((composed(layout, Some((request, Role::Card { revision: *revision }))), may_ring))
        }
        Post::Prompt { request, revision, person, wanted } => {
            let Some(request) = waiting(db, request).await?.filter(|request| request.revision == *revision) else {
                return Ok(None);
            };
            let message = prompts::of_prompt(
                Readers { config, team: &*config.team(&request.team)?, platform },
                &request,
                *revision,
                person,
                *wanted,
            );
            Some((
                composed(
                    Layout::single(message),
                    Some((request, Role::Prompt { revision: *revision, wanted: *wanted })),
                ),
                false,
            ))
        }
        Post::Note(note) => {
            if let Some(id) = &note.while_waiting
                && waiting(db, id).await?.is_none_or(|request| request.state != State::Open)
            {
                return Ok(None);
            }
            let composed = match merge(db, config, queued).await? {
                Some((message, merged)) => Composed { merged, ..composed(Layout::single(message), None) },
                None => composed(notes::of_note(config, platform, note), None),
            };
            Some((composed, true))
        }
        Post::Digest { run, whole } => {
            let runs = engine::checkins::views::in_digest(db, run).await?;
            let Some(last) = runs.last() else { return Ok(None) };
            let readers = Readers { config, team: &*config.team(&last.team)?, platform };
            let layout =
                if *whole { cards::digest::whole(readers, &runs) } else { cards::digest::short(readers, &runs) };
            Some((composed(layout, None), true))
        }
        Post::Voice { run } => store::runs::voice(db, run).await?.map(|audio| {
            let message = Message { attachment: Some(Attachment::Voice(audio)), ..Message::default() };
            (composed(Layout::single(message), None), false)
        }),
        Post::Refresh { .. } | Post::SignIn { .. } | Post::CloseThread | Post::Board => None,
    })
}

async fn waiting(db: &mut Db, id: &RequestId) -> store::Result<Option<Request>> {
    Ok(store::requests::get(db, id).await?.filter(|request| request.state.is_waiting()))
}

fn mergeable(parcel: &Parcel) -> Option<&Note> {
    let routine = parcel.class == Class::Routine && parcel.progress.sent == 0;
    match (&parcel.post, &parcel.spot) {
        (Post::Note(note), Spot::Top | Spot::Thread(_)) if routine && note.calls.is_empty() => Some(note),
        _ => None,
    }
}

/// One message for this note and those right behind it, if there are any.
async fn merge(db: &mut Db, config: &Config, first: &Queued) -> store::Result<Option<(Message, Vec<Queued>)>> {
    let parcel = &first.parcel;
    let Some(note) = mergeable(parcel).filter(|_| config.server.merge_notices) else { return Ok(None) };
    let most = parcel.progress.merged.unwrap_or(MOST_MERGED);
    let mut behind = store::outbox::in_line(db, parcel, first.position, most.saturating_sub(1) as i64).await?;
    let alike =
        |other: &Parcel| (&other.team, other.chat, other.priority) == (&parcel.team, parcel.chat, parcel.priority);
    let others = behind.iter().map_while(|other| mergeable(&other.parcel).filter(|_| alike(&other.parcel)));
    let notes: Vec<_> = std::iter::once(note).chain(others).collect();
    if notes.len() == 1 {
        return Ok(None);
    }
    let (text, count) = notes::merged(parcel.chat.platform, &notes);
    behind.truncate(count.saturating_sub(1));
    Ok((count > 1).then(|| (Message { text, ..Message::default() }, behind)))
}
