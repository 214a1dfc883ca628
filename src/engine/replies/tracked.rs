//! Which chat, thread and request a message in a chat belongs to, also if its send is not on record.

use crate::domain::{Chat, Place, Platform, Post, Posted, RequestId, Role, TrackedMessage};
use crate::engine::delivery::posting;
use crate::engine::requests::decisions::Visitor;
use crate::engine::{Engine, Op, Result};
use crate::platforms::Adapter;
pub use crate::store::messages::find;
use crate::store::{self, facts};

/// How many messages after an unconfirmed one its second send is looked for.
const DUPLICATE_WITHIN: i64 = 100;

/// What an unconfirmed message is, going by what it shows.
pub struct Recognised {
    pub request: RequestId,
    pub role: Role,
    /// Only such a card is known to have come with all its files.
    pub offers_approval: bool,
}

/// The chat that holds `place`, under the id that the config has for it. Its topic is the one written in.
pub async fn chat_at(op: &mut Op, platform: Platform, place: Place) -> Result<Chat> {
    if let Some(thread) = store::threads::at(&mut op.tx, platform, place).await? {
        return Ok(thread.chat);
    }
    let room = facts::former_room(place.room).get(&mut op.tx).await?.unwrap_or(place.room);
    Ok(Chat { platform, room, topic: place.topic })
}

pub async fn on_record(engine: &Engine, platform: Platform, posted: Posted) -> Result<Option<TrackedMessage>> {
    Ok(store::messages::find(&mut *engine.read().await?, platform, posted).await?)
}

/// The second send of the unconfirmed message at `posted`, known by its wording.
pub async fn duplicate(
    op: &mut Op,
    platform: Platform,
    posted: Posted,
    wording: &str,
) -> Result<Option<TrackedMessage>> {
    let later = store::messages::after(&mut op.tx, platform, posted, DUPLICATE_WITHIN).await?;
    Ok(later.into_iter().find(|tracked| tracked.wording.as_deref() == Some(wording)))
}

/// What the message that someone tapped or replied to is to the bridge.
///
/// When one of the team's people used an unconfirmed one, in a chat that the team's cards go to, it is stored and from
/// then on kept up to date like any other. A tap's data can be made up, so nobody else gets a message edited.
pub async fn used(
    op: &mut Op,
    adapter: &Adapter,
    by: &Visitor,
    (chat, posted): (Chat, Posted),
    recognised: Option<Recognised>,
) -> Result<Option<TrackedMessage>> {
    let known = find(&mut op.tx, chat.platform, posted).await?;
    let (None, Some(Recognised { request, role, offers_approval })) = (&known, recognised) else { return Ok(known) };
    let Some(request) = store::requests::get(&mut op.tx, &request).await? else { return Ok(None) };
    if role.revision().is_some_and(|revision| !(1..=request.revision).contains(&revision)) {
        return Ok(None);
    }
    let team = op.config.team(&request.team)?;
    let member = by.person.as_ref().filter(|person| team.members.contains(person));
    let account = member.and_then(|member| op.config.account(member, chat.platform));
    let opens_post = adapter.has_forums() && posted == Posted::first_in_post(posted.room);
    let listed = match team.chat_around(chat, posted.room) {
        None if opens_post => forum(op, chat.platform, &request.id).await?,
        listed => listed,
    };
    // A direct chat is recognised only where it has the id of its person.
    let direct = listed.is_none() && account.is_some_and(|user| user.0 == posted.room.0);
    let talk = TrackedMessage::talk(request.id.clone(), listed.unwrap_or(chat), posted);
    let lacks_files = !offers_approval && !request.files.is_empty();
    let tracked = TrackedMessage { role, direct, uncertain: true, lacks_files, ..talk };
    if member.is_some() && (listed.is_some() || direct) {
        store::messages::put(&mut op.tx, &tracked).await?;
        posting::refresh(op, &team, &request).await?;
    }
    Ok(Some(tracked))
}

/// An unconfirmed post doesn't say which forum it is in. That is the one that has its duplicate, or is yet to get it.
async fn forum(op: &mut Op, platform: Platform, request: &RequestId) -> Result<Option<Chat>> {
    let tracked_messages = store::messages::of(&mut op.tx, request).await?;
    let duplicates =
        tracked_messages.into_iter().filter(|tracked| tracked.posted == Posted::first_in_post(tracked.posted.room));
    let unsent = store::outbox::about(&mut op.tx, request).await?.into_iter().map(|queued| queued.item);
    let unsent = unsent.filter(|item| matches!(item.post, Post::Card { .. }) && item.thread().is_some());
    let mut chats = duplicates.map(|duplicate| duplicate.chat).chain(unsent.map(|item| item.chat));
    Ok(chats.find(|chat| chat.platform == platform))
}
