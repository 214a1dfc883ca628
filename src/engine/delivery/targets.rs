//! Which chats show a post, and where in each it goes.

use super::draft::Draft;
use crate::config::{Config, Team};
use crate::domain::{
    Body, Chat, Conversation, Destination, OutboxItem, PersonName, Request, RequestId, Subject, ThreadKey,
};
use crate::engine::{Op, Result};
use crate::store;

#[derive(Clone)]
pub struct Target {
    pub chat: Chat,
    pub destination: Destination,
    /// Set for a person's own chat in which they hold a conversation.
    pub(super) owner: Option<PersonName>,
}

impl Target {
    pub(super) fn new(chat: Chat, destination: Destination) -> Self {
        Self { chat, destination, owner: None }
    }

    /// The top of one of the team's chats, or else of a person's direct chat.
    pub(super) fn top(team: &Team, chat: Chat) -> Self {
        Self::new(chat, if team.has_chat(&chat) { Destination::Top } else { Destination::Direct })
    }

    /// The chat as [`Target::top`] takes it.
    pub(super) fn listed_as(&self, config: &Config) -> Chat {
        self.owner.as_ref().and_then(|owner| config.direct_chat(owner, self.chat.platform)).unwrap_or(self.chat)
    }

    pub fn item(&self, op: &Op, team: &Team, draft: &Draft) -> OutboxItem {
        OutboxItem {
            is_unlisted: self.owner.is_some(),
            ..draft.item(op, Some(team), self.chat, self.destination.clone())
        }
    }
}

/// Whether the chat is still the team's, or one of its people's. The config may have changed since it was chosen.
pub(super) fn is_known(config: &Config, team: &Team, chat: Chat) -> bool {
    team.has_chat(&chat) || config.owner_of(chat).is_some_and(|owner| team.members.contains(owner))
}

/// The chats that show a request, each with the thread that it has there.
pub async fn threads_of(op: &mut Op, team: &Team, request: &Request<impl Body>) -> Result<Vec<Target>> {
    if request.kind.is_checkin_call() {
        return Ok(Vec::new());
    }
    if let Some(conversation) = store::conversations::around(&mut op.tx, request).await? {
        return Ok(in_conversation(team, &conversation, request));
    }
    let root = match &request.thread {
        Some(root) => store::requests::get(&mut op.tx, root).await?,
        None => None,
    };
    let chats = team.chats.iter().filter(|chat| chat.takes(request.kind.subject()));
    let thread_in = |chat: &crate::config::TeamChat| {
        // A chat that was never shown the outer request has no thread for it.
        let owner = root.as_ref().filter(|root| chat.takes(root.kind.subject())).map_or(&request.id, |root| &root.id);
        Target::new(chat.chat, Destination::Thread(ThreadKey::Request(owner.clone())))
    };
    Ok(chats.map(thread_in).collect())
}

/// A turn is shown only where its conversation is. Any other request also gets a thread of its own in the other chats.
fn in_conversation(team: &Team, conversation: &Conversation, request: &Request<impl Body>) -> Vec<Target> {
    let thread = |id: &RequestId| Destination::Thread(ThreadKey::Request(id.clone()));
    let listed = team.chats.iter().filter_map(|chat| {
        let is_there =
            conversation.chats.contains(&chat.chat) || (conversation.is_team_wide && chat.takes(Subject::Notice));
        let is_shown = if request.kind.is_turn() { is_there } else { chat.takes(request.kind.subject()) };
        is_shown.then(|| Target::new(chat.chat, thread(if is_there { &conversation.id } else { &request.id })))
    });
    let direct =
        conversation.direct_chats.iter().filter(|(person, chat)| team.members.contains(person) && !team.has_chat(chat));
    let own = |(person, chat): &(PersonName, Chat)| Target {
        chat: *chat,
        destination: thread(&conversation.id),
        owner: Some(person.clone()),
    };
    listed.chain(direct.map(own)).collect()
}

/// On every platform in use where they have an account.
pub fn direct_chats(config: &Config, people: &[PersonName]) -> Vec<Chat> {
    let chats_on = |platform| people.iter().filter_map(move |person| config.direct_chat(person, platform));
    config.platforms().flat_map(chats_on).collect()
}
