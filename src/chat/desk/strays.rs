//! Messages that arrived although their send is not on record: it is still under way, got no answer, or was cut off
//! by a crash. People can't tell them from any other, so what they do with one must count.

use crate::chat::buttons::Press;
use crate::chat::cards::Readers;
use crate::chat::cards::wording::{self, Wording};
use crate::chat::hearing::OwnMessage;
use crate::chat::outbox;
use crate::domain::ids::RequestId;
use crate::domain::place::{Chat, Platform, Posted};
use crate::domain::post::{Copy, Post, Role, Wanted};
use crate::domain::time::Time;
use crate::engine::decisions::Visitor;
use crate::engine::{Op, Result, posting};
use crate::store;

/// How many messages after a stray its second send is looked for.
const TWIN_WITHIN: i64 = 100;

/// A message that someone tapped or replied to.
pub struct Used<'a> {
    pub by: &'a Visitor,
    pub chat: Chat,
    pub posted: Posted,
}

impl Used<'_> {
    /// What the tapped message is to the bridge.
    pub async fn tapped(&self, op: &mut Op, press: &Press) -> Result<Option<Copy>> {
        match store::copies::find(&mut op.tx, self.chat.platform, self.posted).await? {
            None => self.by_button(op, press).await,
            known => Ok(known),
        }
    }

    /// What the message that was replied to is to the bridge. `own` is what it shows, if the bot wrote it.
    pub async fn replied_to(&self, op: &mut Op, own: Option<&OwnMessage>, held_since: Time) -> Result<Option<Copy>> {
        let known = store::copies::find(&mut op.tx, self.chat.platform, self.posted).await?;
        let (None, Some(own)) = (&known, own) else { return Ok(known) };
        if let Some(press) = own.button.as_ref().and_then(|data| data.parse().ok()) {
            return self.by_button(op, &press).await;
        }
        let owner = match self.as_named(op, &own.text).await? {
            // What is left takes only comments, which count from nobody else.
            None if self.by.person.is_some() => self.as_repeated(op, &Wording::read(&own.text), held_since).await?,
            named => named,
        };
        let Some((request, role)) = owner else { return Ok(None) };
        self.adopt(op, &request, role).await
    }

    async fn by_button(&self, op: &mut Op, press: &Press) -> Result<Option<Copy>> {
        let role = match self.chat.platform {
            _ if press.choice.is_on_card() => Role::Card { revision: press.revision },
            Platform::Telegram => Role::Prompt { revision: press.revision, wanted: Wanted::Reason },
            Platform::Discord => return Ok(None),
        };
        self.adopt(op, &press.request, role).await
    }

    /// Cards and prompts name their request, and so are known however that has moved on since.
    async fn as_named(&self, op: &mut Op, text: &str) -> Result<Option<(RequestId, Role)>> {
        let Some((id, revision)) = wording::named_in(text) else { return Ok(None) };
        let Some(request) = store::requests::get(&mut op.tx, &id).await? else { return Ok(None) };
        let Ok(team) = op.config.team(&request.team) else { return Ok(None) };
        let readers = Readers { config: &op.config, team: &team, platform: self.chat.platform };
        Ok(wording::role_of(text, readers, &request, revision).map(|role| (id, role)))
    }

    /// Any other message has been sent again since, or else is still in the outbox. Words that fit two requests
    /// are taken for neither.
    async fn as_repeated(&self, op: &mut Op, wording: &Wording, held_since: Time) -> Result<Option<(RequestId, Role)>> {
        let later = store::copies::after(&mut op.tx, self.chat.platform, self.posted, TWIN_WITHIN).await?;
        let twin = later.into_iter().find(|copy| copy.wording.as_deref() == Some(wording.as_str()));
        let unconfirmed = outbox::owners_of_unconfirmed(op, self.chat, wording, held_since).await?;
        let mut owners = twin.map(|twin| (twin.request, twin.role)).into_iter().chain(unconfirmed);
        Ok(owners.next().filter(|(first, _)| owners.all(|(other, _)| other == *first)))
    }

    /// When one of the team's people used it, in a chat that the team's cards go to, it is stored and from then on
    /// kept up to date like any other. A tap's data can be made up, so nobody else gets a message edited.
    async fn adopt(&self, op: &mut Op, request: &RequestId, role: Role) -> Result<Option<Copy>> {
        let Some(request) = store::requests::get(&mut op.tx, request).await? else { return Ok(None) };
        if role.revision().is_some_and(|revision| !(1..=request.revision).contains(&revision)) {
            return Ok(None);
        }
        let team = op.config.team(&request.team)?;
        let member = self.by.person.as_ref().filter(|person| team.members.contains(person));
        let account = member.and_then(|member| op.config.account(member, self.chat.platform));
        let opens_post =
            self.chat.platform.has_forum_channels() && self.posted == Posted::first_in_post(self.posted.room);
        let listed = match team.chat_around(self.chat, self.posted.room) {
            None if opens_post => self.forum(op, &request.id).await?,
            listed => listed,
        };
        // Telegram gives a direct chat the id of its person.
        let direct = listed.is_none() && account.is_some_and(|user| user.0 == self.posted.room.0);
        let chat = listed.unwrap_or(self.chat);
        let copy = Copy { role, direct, uncertain: true, ..Copy::talk(request.id.clone(), chat, self.posted) };
        if member.is_some() && (listed.is_some() || direct) {
            store::copies::put(&mut op.tx, &copy).await?;
            posting::refresh(op, &team, &request).await?;
        }
        Ok(Some(copy))
    }

    /// A stray post doesn't say which forum it is in. That is the one that has its twin, or is yet to get it.
    async fn forum(&self, op: &mut Op, request: &RequestId) -> Result<Option<Chat>> {
        let copies = store::copies::of(&mut op.tx, request).await?;
        let twins = copies.into_iter().filter(|copy| copy.posted == Posted::first_in_post(copy.posted.room));
        let unsent = store::outbox::about(&mut op.tx, request).await?.into_iter().map(|queued| queued.parcel);
        let unsent = unsent.filter(|parcel| matches!(parcel.post, Post::Card { .. }) && parcel.thread().is_some());
        let mut chats = twins.map(|twin| twin.chat).chain(unsent.map(|parcel| parcel.chat));
        Ok(chats.find(|chat| chat.platform == self.chat.platform))
    }
}
