//! Messages that arrived although their send is not on record: it is still under way, got no answer, or was cut off
//! by a crash. People can't tell them from any other, so what they do with one must count.

use crate::chat::buttons::Press;
use crate::chat::cards::Readers;
use crate::chat::cards::wording::{self, Wording};
use crate::chat::host::Host;
use crate::chat::outbox;
use crate::domain::{Chat, Post, Posted, RequestId, Role, TrackedMessage, Wanted};
use crate::engine::delivery::posting;
use crate::engine::requests::decisions::Visitor;
use crate::engine::{Op, Result};
use crate::platforms::OwnMessage;
use crate::store;

/// How many messages after an unconfirmed one its second send is looked for.
const DUPLICATE_WITHIN: i64 = 100;

/// A message that someone tapped or replied to.
pub struct Used<'a> {
    pub host: Host,
    pub by: &'a Visitor,
    pub chat: Chat,
    pub posted: Posted,
}

impl Used<'_> {
    /// What the tapped message is to the bridge.
    pub async fn tapped(&self, op: &mut Op, press: &Press) -> Result<Option<TrackedMessage>> {
        match store::messages::find(&mut op.tx, self.chat.platform, self.posted).await? {
            None => self.by_button(op, press).await,
            known => Ok(known),
        }
    }

    /// What the message that was replied to is to the bridge. `own` is what it shows, if the bot wrote it.
    pub async fn replied_to(&self, op: &mut Op, own: Option<&OwnMessage>) -> Result<Option<TrackedMessage>> {
        let known = store::messages::find(&mut op.tx, self.chat.platform, self.posted).await?;
        let (None, Some(own)) = (&known, own) else { return Ok(known) };
        if let Some(press) = own.button.as_ref().and_then(|data| data.parse().ok()) {
            return self.by_button(op, &press).await;
        }
        let owner = match self.as_named(op, &own.text).await? {
            // What is left takes only comments, which count from nobody else.
            None if self.by.person.is_some() => self.as_repeated(op, &Wording::read(&own.text)).await?,
            named => named,
        };
        let Some((request, role)) = owner else { return Ok(None) };
        self.adopt(op, &request, role, false).await
    }

    async fn by_button(&self, op: &mut Op, press: &Press) -> Result<Option<TrackedMessage>> {
        let role = match press.choice.is_on_card() {
            true => Role::Card { revision: press.revision },
            // There the reasons are offered in private.
            false if self.host.adapter.capabilities().forms => return Ok(None),
            false => Role::Prompt { revision: press.revision, wanted: Wanted::Reason },
        };
        self.adopt(op, &press.request, role, press.choice.approves()).await
    }

    /// Cards and prompts name their request, and so are known however that has moved on since.
    async fn as_named(&self, op: &mut Op, text: &str) -> Result<Option<(RequestId, Role)>> {
        let Some((id, revision)) = wording::named_in(text) else { return Ok(None) };
        let Some(request) = store::requests::get(&mut op.tx, &id).await? else { return Ok(None) };
        let Ok(team) = op.config.team(&request.team) else { return Ok(None) };
        let readers = Readers::new(&op.config, &team, self.host.adapter);
        Ok(wording::role_of(text, readers, &request, revision).map(|role| (id, role)))
    }

    /// Any other message has been sent again since, or else is still in the outbox. Words that fit two requests
    /// are taken for neither.
    async fn as_repeated(&self, op: &mut Op, wording: &Wording) -> Result<Option<(RequestId, Role)>> {
        let later = store::messages::after(&mut op.tx, self.chat.platform, self.posted, DUPLICATE_WITHIN).await?;
        let duplicate = later.into_iter().find(|tracked| tracked.wording.as_deref() == Some(wording.as_str()));
        let unconfirmed = outbox::unconfirmed::owners(op, self.host, self.chat, wording).await?;
        let mut owners = duplicate.map(|duplicate| (duplicate.request, duplicate.role)).into_iter().chain(unconfirmed);
        Ok(owners.next().filter(|(first, _)| owners.all(|(other, _)| other == *first)))
    }

    /// When one of the team's people used it, in a chat that the team's cards go to, it is stored and from then on
    /// kept up to date like any other. A tap's data can be made up, so nobody else gets a message edited.
    /// Only a card that `offers_approval` is known to have come with all its files.
    async fn adopt(
        &self,
        op: &mut Op,
        request: &RequestId,
        role: Role,
        offers_approval: bool,
    ) -> Result<Option<TrackedMessage>> {
        let Some(request) = store::requests::get(&mut op.tx, request).await? else { return Ok(None) };
        if role.revision().is_some_and(|revision| !(1..=request.revision).contains(&revision)) {
            return Ok(None);
        }
        let team = op.config.team(&request.team)?;
        let member = self.by.person.as_ref().filter(|person| team.members.contains(person));
        let account = member.and_then(|member| op.config.account(member, self.chat.platform));
        let opens_post = self.host.adapter.has_forums() && self.posted == Posted::first_in_post(self.posted.room);
        let listed = match team.chat_around(self.chat, self.posted.room) {
            None if opens_post => self.forum(op, &request.id).await?,
            listed => listed,
        };
        // A direct chat is recognised only where it has the id of its person.
        let direct = listed.is_none() && account.is_some_and(|user| user.0 == self.posted.room.0);
        let chat = listed.unwrap_or(self.chat);
        let talk = TrackedMessage::talk(request.id.clone(), chat, self.posted);
        let tracked = TrackedMessage {
            role,
            direct,
            uncertain: true,
            lacks_files: !offers_approval && !request.files.is_empty(),
            ..talk
        };
        if member.is_some() && (listed.is_some() || direct) {
            store::messages::put(&mut op.tx, &tracked).await?;
            posting::refresh(op, &team, &request).await?;
        }
        Ok(Some(tracked))
    }

    /// An unconfirmed post doesn't say which forum it is in. That is the one that has its duplicate, or is yet to get it.
    async fn forum(&self, op: &mut Op, request: &RequestId) -> Result<Option<Chat>> {
        let tracked_messages = store::messages::of(&mut op.tx, request).await?;
        let duplicates =
            tracked_messages.into_iter().filter(|tracked| tracked.posted == Posted::first_in_post(tracked.posted.room));
        let unsent = store::outbox::about(&mut op.tx, request).await?.into_iter().map(|queued| queued.item);
        let unsent = unsent.filter(|item| matches!(item.post, Post::Card { .. }) && item.thread().is_some());
        let mut chats = duplicates.map(|duplicate| duplicate.chat).chain(unsent.map(|item| item.chat));
        Ok(chats.find(|chat| chat.platform == self.chat.platform))
    }
}
