//! People start and continue conversations with agents. Only an approver's words become a turn.

pub mod desk;
pub mod desk_listener;
pub mod desk_reports;
pub mod desk_stops;
pub mod endings;
pub mod evidence;
pub mod folders;
pub mod investigation;
pub mod progress;
pub mod queue;
pub mod unprompted;

use serde::{Deserialize, Serialize};

use super::access::roster;
use super::delivery::posting::{self, Draft};
use super::requests::comments;
use super::{Happened, Op, Result};
use crate::config::Team;
use crate::domain::conversations::turn_prompt;
use crate::domain::{
    Actor, Addressee, AgentName, Chat, Conversation, Event, EventKind, FileInfo, Kind, Mail, MailKind, PersonName,
    Refusal, Request, SessionState, Time, Turn, TurnStatus, Via, Work, counted, headline, limits, listed,
};
use crate::store::{self, facts};

pub const NOT_THEIRS: &str = "Only the one who wrote that can send it.";

/// What a person says to an agent.
#[derive(Clone, Serialize, Deserialize)]
pub struct Words {
    pub person: PersonName,
    pub via: Via,
    pub spoken_in: SpokenIn,
    pub text: String,
    pub files: Vec<FileInfo>,
    /// The agent's own words that they reply to.
    pub context: Option<String>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum SpokenIn {
    TeamChat(Chat),
    DirectChat(Chat),
    /// The web, or a chat that is not the team's.
    Elsewhere,
}

impl SpokenIn {
    pub fn chat(team: &Team, chat: Chat, around: crate::domain::RoomId, is_direct: bool) -> Self {
        match team.chat_around(chat, around) {
            Some(listed) => Self::TeamChat(listed),
            None if is_direct => Self::DirectChat(Chat { topic: None, ..chat }),
            None => Self::Elsewhere,
        }
    }
}

impl Words {
    pub fn new(person: PersonName, via: Via, spoken_in: SpokenIn, text: String) -> Self {
        Self { person, via, spoken_in, text, files: Vec::new(), context: None }
    }

    /// The conversation that they would open.
    fn opening(&self, team: &Team, agent: &AgentName, now: Time) -> Conversation {
        let is_team_wide = matches!(self.spoken_in, SpokenIn::Elsewhere);
        Conversation { is_team_wide, ..Conversation::new(&team.name, agent, now) }
    }

    pub fn actor(&self) -> Actor {
        Actor::Person { name: self.person.clone(), via: self.via }
    }

    fn title(&self) -> String {
        let own = self.text.lines().filter(|line| !line.starts_with('>')).collect::<Vec<_>>().join("\n");
        let title = [headline(&own), headline(&self.text)].into_iter().find(|title| !title.is_empty());
        title.unwrap_or_else(|| counted(self.files.len(), "file"))
    }
}

pub fn require_approver(team: &Team, person: &PersonName) -> Result<(), Refusal> {
    let detail = || format!("Only an approver can start or steer an agent: {}.", listed(&team.approvers));
    team.approvers.contains(person).then_some(()).ok_or_else(|| Refusal::Forbidden(detail()))
}

/// Opens a conversation with an agent, or continues that of a session at a desk. A refusal has written nothing.
pub async fn start(op: &mut Op, team: &Team, name: &AgentName, words: Words) -> Result<Request> {
    require_approver(team, &words.person)?;
    comments::require_content(&words.text, &words.files)?;
    match desk::meant_by(op, team, name).await?.as_slice() {
        [] => {}
        [session] => {
            desk::require_steerable(team, session, &words.person)?;
            let resumed = match session.conversation.as_ref().filter(|_| session.reported == SessionState::Offline) {
                Some(id) => store::conversations::get(&mut op.tx, id).await?,
                None => None,
            };
            let conversation = match resumed {
                Some(conversation) => conversation,
                None => desk::conversation(op, team, &mut session.clone()).await?,
            };
            return add_turn(op, team, conversation, words).await;
        }
        several => {
            let names = listed(several.iter().map(|session| &session.name));
            return Err(Refusal::invalid("agent", format!("{name} has the sessions {names}. Name one of them.")).into());
        }
    }
    let agent = roster::find(&mut op.tx, &op.config, team, name, "agent").await?.name;
    add_turn(op, team, words.opening(team, &agent, op.now), words).await
}

/// Whether this person's words would become a turn.
pub async fn require_steerer(
    db: &mut store::Db,
    team: &Team,
    conversation: &Conversation,
    person: &PersonName,
) -> Result<()> {
    require_approver(team, person)?;
    let Some(id) = &conversation.desk else { return Ok(()) };
    let session = store::desk_sessions::get(db, &team.name, id).await?;
    Ok(desk::require_steerable(team, &session.ok_or_else(|| desk::has_ended("This session"))?, person)?)
}

/// Adds a turn. A refusal has written nothing.
pub async fn go_on(op: &mut Op, team: &Team, conversation: Conversation, words: Words) -> Result<Request> {
    require_steerer(&mut op.tx, team, &conversation, &words.person).await?;
    comments::require_content(&words.text, &words.files)?;
    add_turn(op, team, conversation, words).await
}

async fn add_turn(op: &mut Op, team: &Team, mut conversation: Conversation, words: Words) -> Result<Request> {
    if conversation.queue.len() >= limits::QUEUED_TURNS {
        let messages = counted(limits::QUEUED_TURNS, "message");
        let detail = format!("{messages} already wait for {}. Let it answer, or stop them.", conversation.agent);
        return Err(Refusal::TooMany(detail).into());
    }
    let mut session = desk::of(&mut op.tx, &conversation).await?;
    let is_first = conversation.last_turn.is_none() && session.is_none();
    if let Some(ended) = session.take_if(|session| session.reported == SessionState::Offline) {
        conversation = folders::resume(op, team, ended, conversation).await?;
    }
    match words.spoken_in {
        SpokenIn::TeamChat(chat) if !conversation.chats.contains(&chat) => conversation.chats.push(chat),
        SpokenIn::DirectChat(chat) => {
            conversation.direct_chats.retain(|(_, known)| *known != chat);
            conversation.direct_chats.push((words.person.clone(), chat));
            facts::last_conversation(chat).set(&mut op.tx, &conversation.id).await?;
        }
        SpokenIn::TeamChat(_) | SpokenIn::Elsewhere => {}
    }
    let folder = conversation.folder.as_ref().and_then(|folder| folder.file_name()).filter(|_| is_first);
    let title = folder.map(|name| format!("{}: ", name.display())).unwrap_or_default() + &words.title();
    let (actor, comments) = (words.actor(), std::mem::take(&mut conversation.comments));
    for comment in &comments {
        store::mail::acknowledge(&mut op.tx, &team.name, &conversation.agent, &comment.id).await?;
    }
    let turn = Turn { context: words.context, comments, ..Turn::new(words.via, TurnStatus::Behind, op.now) };
    let work = Work { follows: conversation.last_turn.clone(), ..Work::default() };
    let author = words.person.as_str().parse().map_err(|bad| Refusal::invalid("from", format!("{bad}")))?;
    let to = Addressee::Agent(conversation.agent.clone());
    let base = Request::new(Kind::Turn(work, Box::new(turn)), &team.name, &author, to, op.now);
    let mut request = Request { title, body: words.text, files: words.files, ..base };
    request.session = session.map(|session| session.name);
    match is_first {
        true => request.id = conversation.id.clone(),
        false => request.thread = Some(conversation.id.clone()),
    }
    conversation.queue.push(request.id.clone());
    (conversation.last_turn, conversation.active_at) = (Some(request.id.clone()), op.now);
    op.save(&mut request).await?;
    let event = Event::about(EventKind::Asked, &request, op.now).by_actor(&actor);
    op.record(event.saying(&request.body).with(&request.files)).await?;
    op.react(Happened::TurnWritten(team, &request)).await?;
    queue::advance(op, team, &conversation).await?;
    posting::to_thread(op, team, &request, Draft::card(&request).awaited()).await?;
    Ok(store::requests::get(&mut op.tx, &request.id).await?.unwrap_or(request))
}

/// Mails words that could not become a turn, to the agent or to that of the session.
pub async fn leave_comment(op: &mut Op, team: &Team, name: &AgentName, words: &Words) -> Result<()> {
    comments::require_content(&words.text, &words.files)?;
    let agent = match desk::meant_by(op, team, name).await?.pop() {
        Some(session) => session.agent,
        None => roster::find(&mut op.tx, &op.config, team, name, "agent").await?.name,
    };
    let text =
        words.context.iter().map(|context| turn_prompt::quoted(context) + "\n").collect::<String>() + &words.text;
    op.mail(&team.name, &agent, Mail::by(&words.actor(), MailKind::Comment, text, op.now).with(&words.files)).await?;
    let event = Event::new(EventKind::Message, &team.name, op.now).by_actor(&words.actor()).with(&words.files);
    op.record(event.saying(format!("{} → {agent}: {}", words.person, words.text))).await
}

/// The conversation whose thread the request is in, and why this person can't add a turn to it, if they can't.
pub async fn open_to(
    engine: &super::Engine,
    team: &Team,
    request: &Request,
    person: &PersonName,
) -> Result<Option<(Conversation, Option<Refusal>)>> {
    let db = &mut *engine.read().await?;
    let Some(conversation) = store::conversations::around(db, request).await? else { return Ok(None) };
    match require_steerer(db, team, &conversation, person).await {
        Err(super::Error::Refused(refusal)) => Ok(Some((conversation, Some(refusal)))),
        checked => checked.map(|()| Some((conversation, None))),
    }
}

/// Adds a turn to the conversation whose thread the request is in.
pub async fn reply_in(op: &mut Op, team: &Team, request: &Request, words: Words) -> Result<Request> {
    let conversation = store::conversations::around(&mut op.tx, request).await?;
    go_on(op, team, conversation.ok_or_else(|| Refusal::Conflict("This thread is no conversation.".into()))?, words)
        .await
}
