//! Works out what a person's message is about. Plain words are passed on at once, and the rest waits in `incoming`.

mod answer_offers;
pub mod origins;
mod passing_on;
pub mod tracked;
mod unaddressed;
pub mod waiting;

pub use self::passing_on::Said;
use self::tracked::Recognised;
use crate::config::Config;
use crate::domain::delivery::connection::{HeardMessage, Written};
use crate::domain::{
    About, Chat, Destination, Fragment, Incoming, Note, Place, Platform, Posted, Priority, Purpose, Refusal, Reply,
    Role, SEQUEL_WITHIN, TrackedMessage, UserId, file, ids, later, limits,
};
use crate::engine::conversations::folders;
use crate::engine::delivery::posting::Draft;
use crate::engine::requests::decisions::Visitor;
use crate::engine::{Op, Result, requests};
use crate::platforms::{Adapter, InboundMessage, Sender};
use crate::store;
use crate::store::messages::heard;

/// Of one person in one room, and of one message.
const MOST_WAITING: usize = 64;

const CORRECTION: &str = "Correction. I edited one of my earlier messages, and that one now reads:\n\n";
const NO_TRANSCRIBER: &str = "I can't listen to voice notes, since the config has no [transcription]. Type it instead.";
const UNREADABLE: &str = "I can't read this message. Send text, a file or a voice note, as a reply to the card.";

#[derive(PartialEq)]
pub enum Handled {
    Now,
    Later,
}

/// `recognised` is the message that it replies to, if that is unconfirmed.
pub async fn handle(
    op: &mut Op,
    adapter: &Adapter,
    inbound: InboundMessage,
    recognised: Option<Recognised>,
) -> Result<Handled> {
    let (platform, fragment) = (adapter.platform(), &inbound.fragment);
    let posted = inbound.posted();
    let known = store::messages::find(&mut op.tx, platform, posted).await?;
    let heard = heard::find(&mut op.tx, platform, posted).await?;
    if !is_news(&inbound, heard.as_ref(), known.as_ref()) {
        return Ok(Handled::Now);
    }
    let user = inbound.sender.user();
    let visitor = user.map_or(Visitor::anonymous(platform), |user| Visitor::in_chat(&op.config, platform, user));
    let mut waiting = match user.filter(|_| visitor.person.is_some()) {
        Some(user) => store::incoming::of_sender(&mut op.tx, platform, posted.room, user).await?,
        None => Vec::new(),
    };
    if let Some(joined) = join(op, &mut waiting, &inbound) {
        note_heard(op, platform, &inbound, heard.unwrap_or_default()).await?;
        track(op, &joined.reply, posted, Some(fragment.digest())).await?;
        store::incoming::put(&mut op.tx, joined).await?;
        return Ok(Handled::Later);
    }

    let corrects = known.as_ref().is_some_and(|known| known.said.is_some());
    let target = if known.is_some() { known } else { target(op, adapter, &visitor, &inbound, recognised).await? };
    let (chat, about, member) = match (target, &visitor.person) {
        (Some(target), Some(person)) if !target.shared_by.is_empty() => {
            (target.chat, unaddressed::among(op, person, &target.shared_by).await?, user)
        }
        (Some(target), person) => {
            let (team, _) = requests::load(op, &target.request).await?;
            // An edit may be of something that was never meant as an answer.
            let role = if inbound.edited_at.is_some() || !adapter.capabilities.exact_replies {
                Role::Talk
            } else {
                target.role
            };
            let member = user.filter(|_| person.as_ref().is_some_and(|person| team.members.contains(person)));
            (target.chat, About::Request(target.request, role), member)
        }
        (None, Some(person)) => {
            let chat = tracked::chat_at(op, platform, inbound.place).await?;
            let Some(about) = unaddressed::about(op, adapter, person, chat, &inbound).await? else {
                return Ok(Handled::Now);
            };
            (chat, about, user)
        }
        (None, None) if visitor.is_anonymous() && unaddressed::is_for_bot(&inbound) => {
            return refuse(op, adapter, &inbound, passing_on::ANONYMOUS.into()).await.map(|()| Handled::Now);
        }
        (None, None) => return Ok(Handled::Now),
    };
    note_heard(op, platform, &inbound, heard.unwrap_or_default()).await?;
    let reply = Reply { corrects, ..reply_to(&inbound, chat, about) };
    let is_plain = fragment.files.is_empty() && fragment.sequel.is_none() && reply.request().is_some();
    let obstacle = member.and_then(|_| obstacle(&op.config, fragment, waiting.len()));
    track(op, &reply, posted, obstacle.is_none().then(|| fragment.digest())).await?;
    match (member, obstacle) {
        (_, Some(why)) => tell(op, &reply, Note::new("✋", "Not sent.", why)).await?,
        (Some(user), None) if !is_plain || !waiting.is_empty() => {
            let (replies_to, fragments) = (inbound.place.reply_to, vec![inbound.fragment]);
            let incoming = Incoming { id: ids::random(), user, reply, replies_to, due: due(op, &fragments), fragments };
            store::incoming::put(&mut op.tx, &incoming).await?;
            return Ok(Handled::Later);
        }
        _ => {
            let said = Said { text: inbound.fragment.text, ..Said::default() };
            passing_on::pass_on(op, &visitor, &reply, said).await?;
        }
    }
    Ok(Handled::Now)
}

/// Tells the sender of a message that the engine would not take, unless they are a stranger.
pub async fn refuse(op: &mut Op, adapter: &Adapter, inbound: &InboundMessage, why: String) -> Result<()> {
    let platform = adapter.platform();
    if matches!(inbound.sender, Sender::User(user) if op.config.person_with(platform, user).is_none()) {
        return Ok(());
    }
    note_heard(op, platform, inbound, HeardMessage::default()).await?;
    let reply = reply_to(inbound, tracked::chat_at(op, platform, inbound.place).await?, About::Undecided(Vec::new()));
    tell(op, &reply, Note::new("✋", "Not sent.", why)).await
}

/// A tap on the button of an offer, which sends the words that were kept with it. Returns what to tell the tapper.
pub async fn take_offer(op: &mut Op, platform: Platform, user: UserId, offer: &str, index: usize) -> Result<String> {
    let person = op.config.person_with(platform, user).cloned();
    if let Some(done) = folders::take(op, person.as_ref(), offer, index).await? {
        return Ok(done);
    }
    match answer_offers::take(op, platform, user, offer).await? {
        Some(done) => Ok(done),
        None => unaddressed::choose(op, platform, user, offer, index).await,
    }
}

fn reply_to(inbound: &InboundMessage, chat: Chat, about: About) -> Reply {
    let place = Place { reply_to: Some(inbound.fragment.message), ..inbound.place };
    let writer = inbound.sender.user();
    Reply { chat, place, direct: inbound.direct, about, corrects: false, written_at: inbound.fragment.sent_at, writer }
}

/// Whether it is neither a repeat nor an edit that changes nothing. Either record may outlast the other.
fn is_news(inbound: &InboundMessage, heard: Option<&HeardMessage>, known: Option<&TrackedMessage>) -> bool {
    match (inbound.edited_at, heard) {
        (None, _) => heard.is_none() && known.is_none(),
        (Some(edited_at), Some(heard)) => heard.is_changed_by(edited_at, &inbound.fragment.digest()),
        (Some(_), None) => known.is_none_or(|known| known.said != Some(inbound.fragment.digest())),
    }
}

async fn note_heard(op: &mut Op, platform: Platform, inbound: &InboundMessage, before: HeardMessage) -> Result<()> {
    let posted @ Posted { room, message } = inbound.posted();
    let mut listed = op.config.teams.values().flat_map(|team| &team.chats);
    let chat = inbound.written_in(|room| listed.any(|own| (own.chat.platform, own.chat.room) == (platform, room)));
    let written = Written { chat, room, topic: inbound.place.topic, message };
    let heard = before.now_says(written, inbound.edited_at, inbound.fragment.digest());
    Ok(heard::put(&mut op.tx, platform, posted, op.now, &heard).await?)
}

/// On record, a reply to it belongs to the same thread, and an edit of it is a correction.
async fn track(op: &mut Op, reply: &Reply, posted: Posted, said: Option<String>) -> Result<()> {
    let Some(request) = reply.request() else { return Ok(()) };
    let tracked = TrackedMessage { said, ..TrackedMessage::talk(request.clone(), reply.chat, posted) };
    Ok(store::messages::put(&mut op.tx, &tracked).await?)
}

/// Puts it into the waiting reply that it edits or continues, if there is one.
fn join<'a>(op: &Op, waiting: &'a mut [Incoming], inbound: &InboundMessage) -> Option<&'a Incoming> {
    let new = &inbound.fragment;
    if inbound.edited_at.is_some() {
        let holder = waiting.iter_mut().find(|it| it.fragments.iter().any(|old| old.message == new.message))?;
        holder.fragments.iter_mut().filter(|old| old.message == new.message).for_each(|old| *old = new.clone());
        return Some(holder);
    }
    let last = waiting
        .last_mut()
        .filter(|last| last.fragments.len() < MOST_WAITING && last.is_continued_by(new, inbound.place))?;
    last.fragments.push(new.clone());
    last.due = due(op, &last.fragments);
    Some(last)
}

fn due(op: &Op, fragments: &[Fragment]) -> crate::domain::Time {
    let is_full = fragments.iter().map(|fragment| fragment.files.len()).sum::<usize>() >= limits::FILES;
    if is_full || fragments.last().is_none_or(|last| last.sequel.is_none()) {
        op.now
    } else {
        later(op.now, SEQUEL_WITHIN)
    }
}

/// Why it can't be passed on, where that is known before anything is fetched.
fn obstacle(config: &Config, fragment: &Fragment, waiting: usize) -> Option<String> {
    let sizes =
        fragment.files.iter().try_for_each(|it| file::require_size(&file::name(&it.name), it.size.unwrap_or_default()));
    match file::require_count(fragment.files.len()).and(sizes) {
        _ if fragment.is_empty() => Some(UNREADABLE.into()),
        _ if config.transcriber.is_none() && fragment.files.iter().any(|it| it.purpose == Purpose::Voice) => {
            Some(NO_TRANSCRIBER.into())
        }
        _ if waiting >= MOST_WAITING => {
            Some("I am still fetching what you sent before. Send it again in a moment.".into())
        }
        result => result.err().as_ref().map(Refusal::to_string),
    }
}

/// The bridge's message that it replies to, or else one that stands for the thread that it was written in.
async fn target(
    op: &mut Op,
    adapter: &Adapter,
    by: &Visitor,
    inbound: &InboundMessage,
    recognised: Option<Recognised>,
) -> Result<Option<TrackedMessage>> {
    let platform = adapter.platform();
    let chat = tracked::chat_at(op, platform, inbound.place).await?;
    if let Some(message) = inbound.place.reply_to {
        let posted = Posted { room: inbound.place.room, message };
        if let Some(tracked) = tracked::used(op, adapter, by, (chat, posted), recognised).await? {
            return Ok(Some(tracked));
        }
    }
    let posted = inbound.posted();
    let thread = store::threads::at(&mut op.tx, platform, inbound.place).await?;
    // An unconfirmed forum post is no thread on record, but its first message may have been taken on.
    if thread.is_none() && adapter.has_forums() {
        let first = store::messages::find(&mut op.tx, platform, Posted::first_in_post(posted.room)).await?;
        return Ok(first.map(|first| TrackedMessage::talk(first.request, first.chat, posted)));
    }
    Ok(thread
        .and_then(|thread| thread.key.request().cloned())
        .map(|request| TrackedMessage::talk(request, chat, posted)))
}

/// Answers the person's message, without sound.
async fn tell(op: &mut Op, reply: &Reply, note: Note) -> Result<()> {
    let note = Note { answers: reply.writer.filter(|_| !reply.direct), ..note };
    Draft::note(note, Priority::Low).awaited().queue(op, None, reply.chat, Destination::At(reply.place)).await
}
