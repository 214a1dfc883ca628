//! A post that has no chat yet, with whom it calls and how loudly.

use crate::config::Team;
use crate::domain::attention::ring::Timing;
use crate::domain::{
    AgentName, Body, Chat, Class, Destination, ListItem, Note, OutboxItem, PersonName, Post, Priority, Progress,
    Request, Ring, RingId, RingList, headline,
};
use crate::engine::{Op, Result, Time};
use crate::store;

#[derive(Clone)]
pub struct Draft {
    pub(super) post: Post,
    pub(super) priority: Priority,
    awaited: bool,
    pub(super) senders: Vec<AgentName>,
    pub call: RingId,
    pub(super) callees: Callees,
    pub(super) timing: Timing,
    /// As in [`crate::domain::attention::ring::RingRule`].
    pub(super) attempt: u32,
    pub(super) expires_at: Option<Time>,
    /// What stands for it in a list.
    pub(super) listed: Option<ListItem>,
    /// The card of the request that it calls people to, which is what their direct chats get.
    pub(super) card: Option<Post>,
    /// Those it calls get the card in their direct chats too, although only one copy rings.
    pub(super) is_personal: bool,
    /// Its sender is past the hourly limit, so it shares a ring with other urgent items.
    pub(super) is_gathered: bool,
    /// It takes the place of an earlier one with this key that has not gone out.
    replaces: Option<String>,
}

#[derive(Clone, PartialEq)]
pub(super) enum Callees {
    Nobody,
    People(Vec<PersonName>),
    /// The whole team, or for something urgent whoever is first on its ladder.
    Everyone,
}

impl Draft {
    pub fn new(post: Post, priority: Priority) -> Self {
        Self {
            post,
            priority,
            awaited: false,
            senders: Vec::new(),
            call: RingId::new(),
            callees: Callees::Everyone,
            timing: Timing::Ordinary,
            attempt: 0,
            expires_at: None,
            listed: None,
            card: None,
            is_personal: false,
            is_gathered: false,
            replaces: None,
        }
    }

    pub fn note(note: Note, priority: Priority) -> Self {
        let head = format!("{} {} {}", note.icon, note.who, note.what);
        let line = [head.trim_end().trim_end_matches('.'), &headline(&note.body)].join(": ");
        let callees = if note.calls.is_empty() { Callees::Everyone } else { Callees::People(note.calls.clone()) };
        Self { callees, ..Self::new(Post::Note(note), priority).listed_as(line.trim_end_matches(": ")) }
    }

    /// The current revision's card. One that is for people calls nobody unless it is told whom.
    pub fn card(request: &Request<impl Body>) -> Self {
        let post = Post::Card { request: request.id.clone(), revision: request.revision };
        let card = Self { awaited: request.work().is_none(), ..Self::new(post, request.priority).from(&request.from) };
        let is_urgent_for_agent = request.to.agent().is_some() && request.priority == Priority::Urgent;
        match request.work().is_some() || is_urgent_for_agent {
            true => card.listed_as(format!("{} from {}: {}", request.kind, request.from, request.title)),
            false => Self { callees: Callees::Nobody, ..card },
        }
        .gathered(request.is_gathered)
    }

    /// Makes it a call to `people` to answer the request.
    pub fn calling(self, people: &[PersonName], request: &Request<impl Body>) -> Self {
        Self {
            callees: Callees::People(people.into()),
            listed: Some(ListItem::Request(request.id.clone())),
            card: Some(Self::card(request).post),
            expires_at: request.expires_at,
            ..self.from(&request.from).gathered(request.is_gathered)
        }
    }

    pub fn list(list: RingList, people: Vec<PersonName>, priority: Priority) -> Self {
        Self {
            callees: Callees::People(people),
            ..Self::new(Post::List(list), priority).awaited().timed(Timing::Prompt)
        }
    }

    pub fn listed_as(self, line: impl Into<String>) -> Self {
        Self { listed: Some(ListItem::News(line.into())), ..self }
    }

    pub fn timed(self, timing: Timing) -> Self {
        Self { timing, ..self }
    }

    pub fn for_reminder(self, nth: u32) -> Self {
        Self { attempt: nth, ..self.timed(Timing::Prompt) }
    }

    pub fn personal(self, is_personal: bool) -> Self {
        Self { is_personal, ..self }
    }

    pub fn gathered(self, is_gathered: bool) -> Self {
        Self { is_gathered, ..self }
    }

    pub fn replacing(self, key: String) -> Self {
        Self { replaces: Some(key), ..self }
    }

    /// Puts it ahead of routine posts.
    pub fn awaited(self) -> Self {
        Self { awaited: true, ..self }
    }

    pub fn silent(self) -> Self {
        Self { priority: Priority::Low, ..self }
    }

    /// Names the agent to tell if it can't be delivered.
    pub fn from(self, sender: &AgentName) -> Self {
        self.sent_by(vec![sender.clone()])
    }

    pub fn sent_by(self, senders: Vec<AgentName>) -> Self {
        Self { senders, ..self }
    }

    /// Queues one copy that is no part of a call.
    pub async fn queue(&self, op: &mut Op, team: Option<&Team>, chat: Chat, to: Destination) -> Result<()> {
        let item = self.item(op, team, chat, to);
        Ok(store::outbox::push(&mut op.tx, &item).await?)
    }

    pub fn item(&self, op: &Op, team: Option<&Team>, chat: Chat, to: Destination) -> OutboxItem {
        let class = match (self.priority, self.awaited) {
            (Priority::Urgent, _) => Class::Urgent,
            (_, true) => Class::Awaited,
            (_, false) => Class::Routine,
        };
        // What only points at a request, or lists several, is not its sender's own message.
        let is_own = self.post.list().is_none() && self.post.while_waiting().is_none();
        // Its writer may have no direct chat, so it belongs to a team, for whom it is kept if it fails.
        let of_chat = || op.config.teams.values().find(|team| team.has_chat(&chat)).map(|team| &**team);
        let team = team.or_else(|| self.post.answers_words().then(of_chat).flatten());
        OutboxItem {
            id: self.replaces.as_ref().map_or_else(OutboxItem::new_id, |key| OutboxItem::id_for(key, chat)),
            team: team.map(|team| team.name.clone()),
            chat,
            destination: to,
            post: self.post.clone(),
            priority: self.priority,
            class,
            sender: self.senders.first().filter(|_| is_own).cloned(),
            chosen_by: None,
            queued_at: op.now,
            is_unlisted: false,
            ring: Ring::ByPriority,
            reposts: 0,
            progress: Progress::default(),
        }
    }
}
