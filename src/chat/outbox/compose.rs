//! Turns an item into messages, from the state as it is at the moment of sending.

use super::StepResult;
use super::lane::Lane;
use crate::chat::cards::spelling::spelled_note;
use crate::chat::cards::wording::Wording;
use crate::chat::cards::{self, Layout, Readers, View, notes, prompts};
use crate::config::Config;
use crate::domain::{
    Class, Destination, Heading, Note, OutboxItem, Post, Posted, Priority, Queued, Request, RequestId, Role, State,
    Time, Wanted,
};
use crate::engine;
use crate::engine::Db;
use crate::engine::delivery::queue;
use crate::engine::delivery::sounds::{self, Sound};
use crate::engine::requests::views::find;
use crate::platforms::{Adapter, Attachment, Links, Message};
use crate::text::ChatMarkup;

/// The most notes that one message merges.
const MOST_MERGED: usize = 100;

pub(super) struct Composed {
    pub layout: Layout,
    /// The request that the messages belong to, or all those that share the one message.
    pub requests: Vec<Request>,
    /// What the main message is to them.
    pub role: Role,
    /// These two are as in [`crate::domain::TrackedMessage`].
    pub heading: Option<Heading>,
    pub lacks_files: bool,
    /// The earlier copy that this one makes needless.
    pub supersedes: Option<Posted>,
    /// The items after this one that went into it.
    pub merged: Vec<Queued>,
}

impl Composed {
    pub fn of(layout: Layout) -> Self {
        let (requests, heading, lacks_files, supersedes, merged) = Default::default();
        Self { layout, requests, role: Role::Talk, heading, lacks_files, supersedes, merged }
    }

    pub fn single(message: Message) -> Self {
        Self::of(Layout::single(message))
    }

    pub fn about(self, request: Request, role: Role) -> Self {
        Self { requests: vec![request], role, ..self }
    }

    /// The request that the item's next message belongs to, and what it is to it.
    pub fn owner(&self, item: &OutboxItem) -> Option<(RequestId, Role)> {
        match self.requests.first() {
            Some(request) if item.progress.sent == self.layout.main => Some((request.id.clone(), self.role.clone())),
            Some(request) => Some((request.id.clone(), Role::Talk)),
            None => Some((item.thread()?.request()?.clone(), Role::Talk)),
        }
    }

    /// Of the item's next message.
    pub fn wording(&self, item: &OutboxItem, markup: &ChatMarkup) -> Option<Wording> {
        self.layout.messages.get(item.progress.sent).map(|message| Wording::of(&message.text, markup))
    }
}

impl Lane {
    /// `None` when it is no longer worth sending.
    pub(super) async fn compose(&mut self, queued: &Queued) -> StepResult<Option<Composed>> {
        let links = if matches!(queued.item.post, Post::List(_)) { self.links(&queued.item).await? } else { None };
        let (engine, item) = (self.engine(), &queued.item);
        if let Post::SignIn { person } = &item.post {
            return Ok(self.sign_in_message(item, person).await?.map(Composed::single));
        }
        let (db, config) = (&mut *engine.read().await?, &engine.config());
        let composer = Composer { db, config, adapter: self.outbox.adapter, links, queued, now: engine.clock.now() };
        Ok(composer.compose().await?)
    }
}

pub(super) struct Composer<'a> {
    pub db: &'a mut Db,
    pub config: &'a Config,
    pub adapter: &'static Adapter,
    pub links: Option<Links>,
    pub queued: &'a Queued,
    pub now: Time,
}

impl Composer<'_> {
    /// What the item would send at `now`.
    pub async fn compose(mut self) -> engine::Result<Option<Composed>> {
        let (item, now) = (&self.queued.item, self.now);
        let mut sound = sounds::of(self.db, self.config, item, now).await?;
        let mut composed = if let Post::List(list) = &item.post {
            let Some(composed) = self.list(list, &mut sound).await? else { return Ok(None) };
            composed
        } else {
            let Some((composed, may_ring)) = self.content().await? else { return Ok(None) };
            for other in &composed.merged {
                sound = sound.and(sounds::of(self.db, self.config, &other.item, now).await?);
            }
            sound = if may_ring { sound } else { Sound::None };
            composed
        };
        // A direct message is there to ring, so it is left out where it would ring against the rules.
        let would_ring = item.destination == Destination::Direct
            && item.team.is_some()
            && item.priority != Priority::Low
            && !item.progress.has_list
            && !self.adapter.capabilities.silent_sends;
        if sound == Sound::None && item.progress.sent == 0 && (would_ring || item.is_spare()) {
            return Ok(None);
        }
        let is_for_people =
            matches!(composed.role, Role::Card { .. }) && composed.requests.iter().any(Request::waits_for_people);
        composed.layout.messages.iter_mut().for_each(|message| message.prominent = is_for_people);
        self.give_sound(&mut composed.layout, &sound);
        Ok(Some(composed))
    }

    /// The messages, and whether they are of a kind that rings.
    async fn content(&mut self) -> engine::Result<Option<(Composed, bool)>> {
        let (config, adapter, item) = (self.config, self.adapter, &self.queued.item);
        let team = item.team.as_ref().and_then(|team| config.teams.get(team));
        let readers = team.map(|team| Readers::new(config, team, adapter, item.chat));
        if let Some(readers) = readers
            && let Some(shared) = self.catch_up(readers).await?
        {
            return Ok(Some((shared, true)));
        }
        let db = &mut *self.db;
        Ok(match &item.post {
            Post::Card { request, revision } => {
                let Some(request) = find(db, request).await? else { return Ok(None) };
                let texts = engine::requests::views::leading_to(db, &request, *revision).await?;
                let team = config.team(&request.team)?;
                let current = *revision == request.revision && request.state == State::Open;
                let may_ring = match item.destination {
                    // A silent one is there to be answered, and not to call someone who may have acknowledged it.
                    Destination::Direct if item.priority == Priority::Low && request.state == State::Acknowledged => {
                        false
                    }
                    Destination::Direct if !current && item.progress.sent == 0 => return Ok(None),
                    _ => current,
                };
                let view = View { refused: &item.progress.refused_files, ..View::default() };
                let layout = cards::of_request(Readers::new(config, &team, adapter, item.chat), &request, &texts, view);
                let lacks_files = !cards::files::all_arrive(adapter, request.files_of(*revision), view.refused);
                let composed = Composed::of(layout).about(request, Role::Card { revision: *revision });
                Some((Composed { lacks_files, ..composed }, may_ring))
            }
            Post::Prompt { request, revision, person, wanted } => {
                let is_current = |request: &Request| request.state.is_waiting() && request.revision == *revision;
                let Some(request) = find(db, request).await?.filter(is_current) else { return Ok(None) };
                let (team, revision, wanted) = (config.team(&request.team)?, *revision, *wanted);
                let readers = Readers::new(config, &team, adapter, item.chat);
                let mut message = prompts::of_prompt(readers, &request, revision, person, wanted);
                if wanted == Wanted::Person {
                    let others = engine::requests::passing::candidates(db, &team, person, item.queued_at).await?;
                    message.buttons = prompts::people(&request, &others);
                }
                Some((Composed::single(message).about(request, Role::Prompt { revision, wanted }), false))
            }
            Post::Note(note) => {
                if let Some(id) = &note.while_waiting {
                    let Some(request) = find(db, id).await?.filter(|it| it.state == State::Open) else {
                        return Ok(None);
                    };
                    // Its title follows the colon.
                    let wants = note.what.split(": ").next().unwrap_or_default().into();
                    let heading = Some(Heading { icon: note.icon.clone(), wants });
                    if let Some(readers) = readers.filter(|_| item.progress.sent == 0)
                        && let Some(ring) = self.ring(readers, request, heading).await?
                    {
                        return Ok(Some((ring, true)));
                    }
                }
                if let Some(merged) = self.merge().await? {
                    return Ok(Some((merged, true)));
                }
                let note = match readers.filter(|_| !item.post.answers_words()) {
                    Some(readers) => notes::for_readers(readers, note.clone()),
                    None => spelled_note(adapter, note),
                };
                Some((Composed::of(notes::of_note(config, adapter, &note, &item.progress.refused_files)), true))
            }
            Post::Digest { run, whole } => {
                let runs = engine::checkins::views::in_digest(db, run).await?;
                let Some(last) = runs.last() else { return Ok(None) };
                let team = config.team(&last.team)?;
                let readers = Readers::new(config, &team, adapter, item.chat);
                let layout =
                    if *whole { cards::digest::whole(readers, &runs) } else { cards::digest::short(readers, &runs) };
                Some((Composed::of(layout), true))
            }
            Post::Voice { run } => engine::checkins::views::voice(db, run).await?.map(|audio| {
                let message = Message { attachment: Some(Attachment::Voice(audio)), ..Message::default() };
                (Composed::single(message), false)
            }),
            Post::List(_)
            | Post::Refresh { .. }
            | Post::Delete { .. }
            | Post::SignIn { .. }
            | Post::CloseThread
            | Post::Board
            | Post::Page(_)
            | Post::Reaction => None,
        })
    }

    /// One message for this note and those right behind it, if there are any.
    async fn merge(&mut self) -> engine::Result<Option<Composed>> {
        let (db, config, adapter, item) = (&mut *self.db, self.config, self.adapter, &self.queued.item);
        let Some(note) = mergeable(item).filter(|_| config.server.merge_notices) else { return Ok(None) };
        let most = item.progress.merged.unwrap_or(MOST_MERGED);
        let mut behind = queue::in_line(db, item, self.queued.position, most.saturating_sub(1) as i64).await?;
        let alike =
            |other: &OutboxItem| (&other.team, other.chat, other.priority) == (&item.team, item.chat, item.priority);
        let others = behind.iter().map_while(|other| mergeable(&other.item).filter(|_| alike(&other.item)));
        let notes: Vec<_> = std::iter::once(note).chain(others).collect();
        if notes.len() == 1 {
            return Ok(None);
        }
        let (text, count) = notes::merged(adapter.markup(), &notes);
        behind.truncate(count.saturating_sub(1));
        Ok((count > 1).then(|| Composed { merged: behind, ..Composed::single(text.into()) }))
    }
}

fn mergeable(item: &OutboxItem) -> Option<&Note> {
    let (Post::Note(note), Destination::Top | Destination::Thread(_)) = (&item.post, &item.destination) else {
        return None;
    };
    let is_routine = item.class == Class::Routine && item.progress.sent == 0;
    let is_bare = note.calls.is_empty() && note.files.is_empty() && note.tasks.is_empty();
    (is_routine && is_bare && note.to_acknowledge.is_none()).then_some(note)
}
