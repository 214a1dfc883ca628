//! Decides which chats get a post, and puts it in the outbox.

use crate::config::Team;
use crate::domain::ring::Timing;
use crate::domain::{
    AgentName, CallList, Chat, Class, Conversation, Destination, Matter, Note, Occasion, OutboxItem, PersonName, Post,
    Priority, Progress, Refusal, Request, RequestId, Ring, Role, Subject, ThreadKey, distinct, headline, limits,
};
use crate::engine::delivery::rings;
use crate::engine::{Config, Op, Result, Time};
use crate::store;

/// A post that has no chat yet.
#[derive(Clone)]
pub struct Draft {
    pub(super) post: Post,
    pub(super) priority: Priority,
    awaited: bool,
    sender: Option<AgentName>,
    pub(super) callees: Callees,
    pub(super) timing: Timing,
    /// As in [`crate::domain::ring::Call`].
    pub(super) attempt: u32,
    pub(super) expires_at: Option<Time>,
    /// What stands for it in a list.
    pub(super) matter: Option<Matter>,
}

#[derive(Clone, PartialEq)]
pub(super) enum Callees {
    Nobody,
    People(Vec<PersonName>),
    Everyone,
}

impl Draft {
    pub fn new(post: Post, priority: Priority) -> Self {
        let (callees, timing) = (Callees::Everyone, Timing::Ordinary);
        Self {
            post,
            priority,
            awaited: false,
            sender: None,
            callees,
            timing,
            attempt: 0,
            expires_at: None,
            matter: None,
        }
    }

    pub fn note(note: Note, priority: Priority) -> Self {
        let head = format!("{} {} {}", note.icon, note.who, note.what);
        let line = [head.trim_end(), &headline(&note.body)].join(": ");
        let callees = if note.calls.is_empty() { Callees::Everyone } else { Callees::People(note.calls.clone()) };
        Self { callees, ..Self::new(Post::Note(note), priority).listed_as(line.trim_end_matches(": ")) }
    }

    /// The current revision's card. It calls nobody unless it is told whom.
    pub fn card(request: &Request) -> Self {
        let post = Post::Card { request: request.id.clone(), revision: request.revision };
        let card = Self { awaited: request.work().is_none(), ..Self::new(post, request.priority).from(&request.from) };
        match request.work() {
            Some(_) => card.listed_as(format!("{} from {}: {}", request.kind, request.from, request.title)),
            None => Self { callees: Callees::Nobody, ..card },
        }
    }

    /// Makes it a call to `people` to answer the request.
    pub fn calling(self, people: &[PersonName], request: &Request) -> Self {
        let matter = Some(Matter::Request(request.id.clone()));
        Self { callees: Callees::People(people.into()), matter, expires_at: request.expires_at, ..self }
    }

    pub fn list(list: CallList, people: Vec<PersonName>, priority: Priority) -> Self {
        Self {
            callees: Callees::People(people),
            ..Self::new(Post::List(list), priority).awaited().timed(Timing::Prompt)
        }
    }

    pub fn listed_as(self, line: impl Into<String>) -> Self {
        Self { matter: Some(Matter::News(line.into())), ..self }
    }

    pub fn timed(self, timing: Timing) -> Self {
        Self { timing, ..self }
    }

    pub fn for_reminder(self, nth: u32) -> Self {
        Self { attempt: nth, ..self.timed(Timing::Prompt) }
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
        Self { sender: Some(sender.clone()), ..self }
    }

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
        OutboxItem {
            id: OutboxItem::new_id(),
            team: team.map(|team| team.name.clone()),
            chat,
            destination: to,
            post: self.post.clone(),
            priority: self.priority,
            class,
            sender: self.sender.clone(),
            audience: None,
            queued_at: op.now,
            is_unlisted: false,
            ring: Ring::ByPriority,
            progress: Progress::default(),
        }
    }
}

/// Refuses more routine work when every chat that would show it is too far behind. While one keeps up, the others
/// lose their oldest routine copies instead.
pub async fn require_room(op: &mut Op, team: &Team, subject: Subject) -> Result<()> {
    let (chats, mut full) = (team.chats_taking(subject), Vec::new());
    for chat in &chats {
        let beyond = store::outbox::routine_beyond(&mut op.tx, &team.name, *chat, limits::ROUTINE_BACKLOG).await?;
        full.extend(beyond.map(|position| (*chat, position)));
    }
    let Some((first, _)) = full.first() else { return Ok(()) };
    if full.len() == chats.len() {
        return Err(Refusal::TooMany(format!(
            "Team `{}` is at the limit of 10,000 undelivered routine items on {}. Send fewer, or see `crewline status` \
             for why they are stuck. Plans, escalations and urgent notices still go through.",
            team.name,
            first.platform.title()
        ))
        .into());
    }
    let stored = store::values::dropped(&team.name);
    let mut dropped = stored.get(&mut op.tx).await?.unwrap_or_default();
    for (chat, position) in full {
        let count = store::outbox::drop_routine(&mut op.tx, &team.name, chat, position).await?;
        match dropped.iter_mut().find(|(platform, room, _)| (*platform, *room) == (chat.platform, chat.room)) {
            Some((.., total)) => *total += count,
            None => dropped.extend((count > 0).then_some((chat.platform, chat.room, count))),
        }
    }
    Ok(stored.set(&mut op.tx, &dropped).await?)
}

/// A chat, and where in it a post goes.
pub struct Target {
    pub chat: Chat,
    pub destination: Destination,
    /// Set for a person's own chat in which they hold a conversation.
    pub(super) owner: Option<PersonName>,
}

impl Target {
    fn new(chat: Chat, destination: Destination) -> Self {
        Self { chat, destination, owner: None }
    }

    /// The top of one of the team's chats, or else of a person's direct chat.
    pub fn top(team: &Team, chat: Chat) -> Self {
        Self::new(chat, if team.has_chat(&chat) { Destination::Top } else { Destination::Direct })
    }

    /// The chat as [`Target::top`] takes it.
    pub(super) fn listed_as(&self, config: &Config) -> Chat {
        self.owner.as_ref().and_then(|owner| config.direct_chat(owner, self.chat.platform)).unwrap_or(self.chat)
    }

    fn item(&self, op: &Op, team: &Team, draft: &Draft) -> OutboxItem {
        OutboxItem {
            is_unlisted: self.owner.is_some(),
            ..draft.item(op, Some(team), self.chat, self.destination.clone())
        }
    }

    /// Queues a copy that is no part of a call.
    pub async fn queue(&self, op: &mut Op, team: &Team, draft: &Draft) -> Result<()> {
        let item = self.item(op, team, draft);
        Ok(store::outbox::push(&mut op.tx, &item).await?)
    }
}

async fn copies(op: &mut Op, team: &Team, targets: &[Target], draft: &Draft) -> Result<Vec<OutboxItem>> {
    let mut items: Vec<_> = targets.iter().map(|target| target.item(op, team, draft)).collect();
    rings::assign(op, team, draft, targets, &mut items).await?;
    Ok(items)
}

async fn push_all(
    op: &mut Op,
    team: &Team,
    subject: Subject,
    targets: Vec<Target>,
    draft: &Draft,
) -> Result<Vec<Chat>> {
    let chats: Vec<_> = targets.iter().map(|target| target.chat).collect();
    for item in copies(op, team, &targets, draft).await? {
        let audience = (!item.is_unlisted).then(|| (subject, chats.clone()));
        store::outbox::push(&mut op.tx, &OutboxItem { audience, ..item }).await?;
    }
    Ok(chats)
}

/// Posts a list wherever something in it was shown. A bundle says nothing new, so it goes only where it rings.
pub async fn to_chats_of_list(op: &mut Op, team: &Team, draft: Draft) -> Result<()> {
    let Post::List(list) = &draft.post else { return Ok(()) };
    let is_known = |chat: &Chat| {
        team.has_chat(chat) || op.config.owner_of(*chat).is_some_and(|owner| team.members.contains(owner))
    };
    let targets: Vec<_> = list.chats().into_iter().filter(is_known).map(|chat| Target::top(team, chat)).collect();
    for item in copies(op, team, &targets, &draft).await? {
        if item.ring != Ring::Silent || list.occasion != Occasion::Bundle {
            store::outbox::push(&mut op.tx, &item).await?;
        }
    }
    Ok(())
}

/// Posts to every chat that takes `subject`, and returns them.
pub async fn to_team(op: &mut Op, team: &Team, subject: Subject, to: Destination, draft: Draft) -> Result<Vec<Chat>> {
    let targets = team.chats_taking(subject).into_iter().map(|chat| Target::new(chat, to.clone())).collect();
    push_all(op, team, subject, targets, &draft).await
}

/// Tells the team's people something from the bridge itself. A chat that takes no notices hears it only if none does.
pub async fn announce(op: &mut Op, team: &Team, note: Note, priority: Priority) -> Result<()> {
    announce_in(op, team, note, priority, Vec::new()).await
}

/// Like [`announce`], but it rings one person, who also gets it in their direct chats.
pub async fn announce_to(op: &mut Op, team: &Team, note: Note, person: &PersonName) -> Result<()> {
    let calls = vec![person.clone()];
    let direct = direct_chats(&op.config, &calls);
    announce_in(op, team, Note { calls, ..note }, Priority::Normal, direct).await
}

async fn announce_in(op: &mut Op, team: &Team, note: Note, priority: Priority, direct: Vec<Chat>) -> Result<()> {
    let mut chats = team.chats_taking(Subject::Notice);
    if chats.is_empty() {
        chats = team.chats.iter().map(|chat| chat.chat).collect();
    }
    let targets = distinct(chats.into_iter().chain(direct)).into_iter().map(|chat| Target::top(team, chat)).collect();
    let draft = Draft::note(note, priority).awaited().timed(Timing::Prompt);
    push_all(op, team, Subject::Notice, targets, &draft).await.map(drop)
}

/// The chats that show a request, each with the thread that it has there.
pub async fn threads_of(op: &mut Op, team: &Team, request: &Request) -> Result<Vec<Target>> {
    if request.work().is_some_and(|work| work.run.is_some()) {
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
        let owner = root.as_ref().filter(|root| chat.takes(root.kind.subject())).unwrap_or(request);
        Target::new(chat.chat, Destination::Thread(ThreadKey::Request(owner.id.clone())))
    };
    Ok(chats.map(thread_in).collect())
}

/// A turn is shown only where its conversation is. Any other request also gets a thread of its own in the other chats.
fn in_conversation(team: &Team, conversation: &Conversation, request: &Request) -> Vec<Target> {
    let thread = |id: &RequestId| Destination::Thread(ThreadKey::Request(id.clone()));
    let listed = team.chats.iter().filter_map(|chat| {
        let is_there =
            conversation.chats.contains(&chat.chat) || (conversation.is_team_wide && chat.takes(Subject::Notice));
        let is_shown = if request.turn().is_some() { is_there } else { chat.takes(request.kind.subject()) };
        is_shown.then(|| Target::new(chat.chat, thread(if is_there { &conversation.id } else { &request.id })))
    });
    let direct =
        conversation.direct_chats.iter().filter(|(person, chat)| team.members.contains(person) && !team.has_chat(chat));
    listed
        .chain(direct.map(|(person, chat)| Target {
            owner: Some(person.clone()),
            ..Target::new(*chat, thread(&conversation.id))
        }))
        .collect()
}

/// Posts wherever the request is shown, and returns those chats.
pub async fn to_thread(op: &mut Op, team: &Team, request: &Request, draft: Draft) -> Result<Vec<Chat>> {
    let targets = threads_of(op, team, request).await?;
    push_all(op, team, request.kind.subject(), targets, &draft).await
}

/// Like [`to_thread`], and as part of the same call sends the card to the direct chats of `people`.
pub async fn to_thread_and_people(
    op: &mut Op,
    team: &Team,
    request: &Request,
    draft: Draft,
    people: &[PersonName],
) -> Result<()> {
    let mut targets = threads_of(op, team, request).await?;
    let in_threads: Vec<_> = targets.iter().map(|target| target.chat).collect();
    // Where their direct chat shows it anyway, they have been called there already.
    let shown: Vec<_> = targets.iter().map(|target| target.listed_as(&op.config)).collect();
    let direct = direct_chats(&op.config, people).into_iter().filter(|chat| !shown.contains(chat));
    targets.extend(direct.map(|chat| Target::new(chat, Destination::Direct)));
    for mut item in copies(op, team, &targets, &draft).await? {
        if item.destination == Destination::Direct {
            (item.post, item.sender) = (Draft::card(request).post, Some(request.from.clone()));
        } else if !item.is_unlisted {
            item.audience = Some((request.kind.subject(), in_threads.clone()));
        }
        store::outbox::push(&mut op.tx, &item).await?;
    }
    Ok(())
}

/// On every platform in use where they have an account.
pub fn direct_chats(config: &Config, people: &[PersonName]) -> Vec<Chat> {
    config
        .platforms()
        .flat_map(|platform| people.iter().filter_map(move |person| config.direct_chat(person, platform)))
        .collect()
}

/// Marks every copy of the card as stale. A copy that is still on its way checks for itself when it lands.
pub async fn refresh(op: &mut Op, team: &Team, request: &Request) -> Result<()> {
    let tracked_messages = store::messages::of(&mut op.tx, &request.id).await?;
    let post = Post::Refresh { request: request.id.clone() };
    let draft = Draft { post, priority: Priority::Low, sender: None, ..Draft::card(request) };
    for tracked in tracked_messages.iter().filter(|tracked| matches!(tracked.role, Role::Card { .. })) {
        let to = if tracked.direct {
            Destination::Direct
        } else {
            Destination::Thread(ThreadKey::Request(request.root().clone()))
        };
        let id = format!("refresh/{}/{}", request.id, tracked.chat.key());
        let item = OutboxItem { id, ..draft.item(op, Some(team), tracked.chat, to) };
        store::outbox::push(&mut op.tx, &item).await?;
    }
    Ok(())
}

/// Marks the task board as stale. It is shown wherever handoffs are.
pub async fn refresh_board(op: &mut Op, team: &Team) -> Result<()> {
    for chat in team.chats_taking(Subject::Handoff) {
        let item = Draft::new(Post::Board, Priority::Low).item(op, Some(team), chat, Destination::Top);
        let id = format!("board/{}/{}", team.name.key(), chat.key());
        store::outbox::push(&mut op.tx, &OutboxItem { id, ..item }).await?;
    }
    Ok(())
}

/// Closes the request's thread, unless work still waits in it or people may go on talking there.
pub async fn close_thread(op: &mut Op, team: &Team, request: &Request) -> Result<()> {
    if !store::requests::thread_has_waiting(&mut op.tx, request.root()).await?
        && store::conversations::around(&mut op.tx, request).await?.is_none()
    {
        for target in threads_of(op, team, request).await? {
            target.queue(op, team, &Draft::new(Post::CloseThread, Priority::Low)).await?;
        }
    }
    Ok(())
}

/// Closes a thread that was reopened for a late post.
pub async fn close_again(op: &mut Op, root: Option<&RequestId>) -> Result<()> {
    let Some(root) = root else { return Ok(()) };
    let Some(request) = store::requests::get(&mut op.tx, root).await? else { return Ok(()) };
    close_thread(op, &*op.config.team(&request.team)?, &request).await
}

/// Has every copy of the card edited, which finds and replaces one that was deleted.
pub async fn touch(op: &mut Op, team: &Team, request: &mut Request) -> Result<()> {
    op.save(request).await?;
    refresh(op, team, request).await
}
