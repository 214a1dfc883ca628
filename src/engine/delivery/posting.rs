//! Decides which chats get a post, and puts it in the outbox.

use crate::config::Team;
use crate::domain::{
    AgentName, Chat, Class, Conversation, Destination, Note, OutboxItem, PersonName, Post, Priority, Progress, Refusal,
    Request, RequestId, Role, Subject, ThreadKey, limits,
};
use crate::engine::{Op, Result};
use crate::store;

/// A post that has no chat yet.
#[derive(Clone)]
pub struct Draft {
    post: Post,
    priority: Priority,
    awaited: bool,
    sender: Option<AgentName>,
}

impl Draft {
    pub fn new(post: Post, priority: Priority) -> Self {
        Self { post, priority, awaited: false, sender: None }
    }

    pub fn note(note: Note, priority: Priority) -> Self {
        Self::new(Post::Note(note), priority)
    }

    /// The current revision's card.
    pub fn card(request: &Request) -> Self {
        let post = Post::Card { request: request.id.clone(), revision: request.revision };
        Self { awaited: request.work().is_none(), ..Self::new(post, request.priority).from(&request.from) }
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
            progress: Progress::default(),
        }
    }
}

/// Refuses more routine work for a chat that is too far behind.
pub async fn require_room(op: &mut Op, team: &Team, subject: Subject) -> Result<()> {
    for chat in team.chats_taking(subject) {
        if store::outbox::has_routine(&mut op.tx, &team.name, chat, limits::ROUTINE_BACKLOG).await? {
            return Err(Refusal::TooMany(format!(
                "Team `{}` is at the limit of 10,000 undelivered routine items on {}. Send fewer, or see `crewline status` \
                 for why they are stuck. Plans, escalations and urgent notices still go through.",
                team.name,
                chat.platform.title()
            ))
            .into());
        }
    }
    Ok(())
}

/// Each chat, and where in it a post goes.
type Targets = Vec<(Chat, Destination)>;

async fn push_all(op: &mut Op, team: &Team, subject: Subject, targets: Targets, draft: &Draft) -> Result<Vec<Chat>> {
    let chats: Vec<_> = targets.iter().map(|(chat, _)| *chat).collect();
    for (chat, to) in targets {
        let is_unlisted = !team.has_chat(&chat);
        let item = OutboxItem {
            is_unlisted,
            audience: (!is_unlisted).then(|| (subject, chats.clone())),
            ..draft.item(op, Some(team), chat, to)
        };
        store::outbox::push(&mut op.tx, &item).await?;
    }
    Ok(chats)
}

/// Posts to every chat that takes `subject`, and returns them.
pub async fn to_team(op: &mut Op, team: &Team, subject: Subject, to: Destination, draft: Draft) -> Result<Vec<Chat>> {
    let targets = team.chats_taking(subject).into_iter().map(|chat| (chat, to.clone())).collect();
    push_all(op, team, subject, targets, &draft).await
}

/// Tells the team's people something from the bridge itself. A chat that takes no notices hears it only if none does.
pub async fn announce(op: &mut Op, team: &Team, note: Note, priority: Priority) -> Result<()> {
    let mut chats = team.chats_taking(Subject::Notice);
    if chats.is_empty() {
        chats = team.chats.iter().map(|chat| chat.chat).collect();
    }
    let targets = chats.into_iter().map(|chat| (chat, Destination::Top)).collect();
    push_all(op, team, Subject::Notice, targets, &Draft::note(note, priority).awaited()).await.map(drop)
}

/// The chats that show a request, each with the thread that it has there.
pub async fn threads_of(op: &mut Op, team: &Team, request: &Request) -> Result<Targets> {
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
        (chat.chat, Destination::Thread(ThreadKey::Request(owner.id.clone())))
    };
    Ok(chats.map(thread_in).collect())
}

/// A turn is shown only where its conversation is. Any other request also gets a thread of its own in the other chats.
fn in_conversation(team: &Team, conversation: &Conversation, request: &Request) -> Targets {
    let thread = |id: &RequestId| Destination::Thread(ThreadKey::Request(id.clone()));
    let listed = team.chats.iter().filter_map(|chat| {
        let is_there =
            conversation.chats.contains(&chat.chat) || (conversation.is_team_wide && chat.takes(Subject::Notice));
        let is_shown = if request.turn().is_some() { is_there } else { chat.takes(request.kind.subject()) };
        is_shown.then(|| (chat.chat, thread(if is_there { &conversation.id } else { &request.id })))
    });
    let direct =
        conversation.direct_chats.iter().filter(|(person, chat)| team.members.contains(person) && !team.has_chat(chat));
    listed.chain(direct.map(|(_, chat)| (*chat, thread(&conversation.id)))).collect()
}

/// Posts wherever the request is shown, and returns those chats.
pub async fn to_thread(op: &mut Op, team: &Team, request: &Request, draft: Draft) -> Result<Vec<Chat>> {
    let targets = threads_of(op, team, request).await?;
    push_all(op, team, request.kind.subject(), targets, &draft).await
}

/// Posts to each person's direct chat, on every platform in use where they have an account.
pub async fn to_people(op: &mut Op, team: Option<&Team>, people: &[PersonName], draft: Draft) -> Result<usize> {
    let config = op.config.clone();
    let mut posted = 0;
    for platform in config.platforms() {
        for user in people.iter().filter_map(|person| config.account(person, platform)) {
            let chat = Chat::direct(platform, user);
            // Where their direct chat is the team's own, they have been called there already.
            if team.is_some_and(|team| team.chats_taking(Subject::Escalation).contains(&chat)) {
                continue;
            }
            draft.queue(op, team, chat, Destination::Direct).await?;
            posted += 1;
        }
    }
    Ok(posted)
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
        for (chat, to) in threads_of(op, team, request).await? {
            Draft::new(Post::CloseThread, Priority::Low).queue(op, Some(team), chat, to).await?;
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
