//! Decides which chats get a post, and puts it in the outbox.

use super::{Op, Result};
use crate::config::Team;
use crate::domain::ids::RequestId;
use crate::domain::names::{AgentName, PersonName};
use crate::domain::place::{Chat, Platform, RoomId};
use crate::domain::post::{Class, Note, Parcel, Post, Progress, Role, Spot, Subject, ThreadKey};
use crate::domain::refusal::Refusal;
use crate::domain::request::{Priority, Request};
use crate::domain::{ids, limits};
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

    pub fn parcel(&self, op: &Op, team: Option<&Team>, chat: Chat, spot: Spot) -> Parcel {
        let class = match (self.priority, self.awaited) {
            (Priority::Urgent, _) => Class::Urgent,
            (_, true) => Class::Awaited,
            (_, false) => Class::Routine,
        };
        Parcel {
            id: ids::random() + &ids::random(),
            team: team.map(|team| team.name.clone()),
            chat,
            spot,
            post: self.post.clone(),
            priority: self.priority,
            class,
            sender: self.sender.clone(),
            audience: None,
            queued_at: op.now,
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

async fn push_all(
    op: &mut Op,
    team: &Team,
    subject: Subject,
    spots: Vec<(Chat, Spot)>,
    draft: &Draft,
) -> Result<Vec<Chat>> {
    let chats: Vec<_> = spots.iter().map(|(chat, _)| *chat).collect();
    for (chat, spot) in spots {
        let parcel = Parcel { audience: Some((subject, chats.clone())), ..draft.parcel(op, Some(team), chat, spot) };
        store::outbox::push(&mut op.tx, &parcel).await?;
    }
    Ok(chats)
}

/// Posts to every chat that takes `subject`, and returns them.
pub async fn to_team(op: &mut Op, team: &Team, subject: Subject, spot: Spot, draft: Draft) -> Result<Vec<Chat>> {
    let spots = team.chats_taking(subject).into_iter().map(|chat| (chat, spot.clone())).collect();
    push_all(op, team, subject, spots, &draft).await
}

/// Tells the team's people something from the bridge itself. A chat that takes no notices hears it only if none does.
pub async fn announce(op: &mut Op, team: &Team, note: Note, priority: Priority) -> Result<()> {
    let mut chats = team.chats_taking(Subject::Notice);
    if chats.is_empty() {
        chats = team.chats.iter().map(|chat| chat.chat).collect();
    }
    let spots = chats.into_iter().map(|chat| (chat, Spot::Top)).collect();
    push_all(op, team, Subject::Notice, spots, &Draft::note(note, priority).awaited()).await.map(drop)
}

/// The chats that show a request, each with the thread that it has there.
pub async fn threads_of(op: &mut Op, team: &Team, request: &Request) -> Result<Vec<(Chat, Spot)>> {
    if request.work().is_some_and(|work| work.run.is_some()) {
        return Ok(Vec::new());
    }
    let root = match &request.thread {
        Some(root) => store::requests::get(&mut op.tx, root).await?,
        None => None,
    };
    let chats = team.chats.iter().filter(|chat| chat.takes(request.kind.subject()));
    let thread_in = |chat: &crate::config::TeamChat| {
        // A chat that was never shown the outer request has no thread for it.
        let owner = root.as_ref().filter(|root| chat.takes(root.kind.subject())).unwrap_or(request);
        (chat.chat, Spot::Thread(ThreadKey::Request(owner.id.clone())))
    };
    Ok(chats.map(thread_in).collect())
}

/// Posts wherever the request is shown, and returns those chats.
pub async fn to_thread(op: &mut Op, team: &Team, request: &Request, draft: Draft) -> Result<Vec<Chat>> {
    let spots = threads_of(op, team, request).await?;
    push_all(op, team, request.kind.subject(), spots, &draft).await
}

/// Posts to each person's direct chat, on every platform in use where they have an account.
pub async fn to_people(op: &mut Op, team: Option<&Team>, people: &[PersonName], draft: Draft) -> Result<usize> {
    let config = op.config.clone();
    let mut posted = 0;
    for platform in Platform::ALL.into_iter().filter(|platform| config.bots.contains_key(platform)) {
        for user in people.iter().filter_map(|person| config.account(person, platform)) {
            let chat = Chat { platform, room: RoomId(user.0), topic: None };
            // Where their direct chat is the team's own, they have been called there already.
            if team.is_some_and(|team| team.chats_taking(Subject::Escalation).contains(&chat)) {
                continue;
            }
            let parcel = draft.parcel(op, team, chat, Spot::Direct);
            store::outbox::push(&mut op.tx, &parcel).await?;
            posted += 1;
        }
    }
    Ok(posted)
}

/// Marks every copy of the card as stale. A copy that is still on its way checks for itself when it lands.
pub async fn refresh(op: &mut Op, team: &Team, request: &Request) -> Result<()> {
    let copies = store::copies::of(&mut op.tx, &request.id).await?;
    let post = Post::Refresh { request: request.id.clone() };
    let draft = Draft { post, priority: Priority::Low, sender: None, ..Draft::card(request) };
    for copy in copies.iter().filter(|copy| matches!(copy.role, Role::Card { .. })) {
        let spot = if copy.direct { Spot::Direct } else { Spot::Thread(ThreadKey::Request(request.root().clone())) };
        let id = format!("refresh/{}/{}", request.id, copy.chat.key());
        let parcel = Parcel { id, ..draft.parcel(op, Some(team), copy.chat, spot) };
        store::outbox::push(&mut op.tx, &parcel).await?;
    }
    Ok(())
}

/// Marks the task board as stale. It is shown wherever handoffs are.
pub async fn refresh_board(op: &mut Op, team: &Team) -> Result<()> {
    for chat in team.chats_taking(Subject::Handoff) {
        let parcel = Draft::new(Post::Board, Priority::Low).parcel(op, Some(team), chat, Spot::Top);
        store::outbox::push(&mut op.tx, &Parcel { id: format!("board/{}/{}", team.name.key(), chat.key()), ..parcel })
            .await?;
    }
    Ok(())
}

/// Closes the request's thread, unless work still waits in it.
pub async fn close_thread(op: &mut Op, team: &Team, request: &Request) -> Result<()> {
    if !store::requests::thread_has_waiting(&mut op.tx, request.root()).await? {
        for (chat, spot) in threads_of(op, team, request).await? {
            let parcel = Draft::new(Post::CloseThread, Priority::Low).parcel(op, Some(team), chat, spot);
            store::outbox::push(&mut op.tx, &parcel).await?;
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
