//! Hands a person's reply to the agent, and shows them that it arrived or why it didn't. A reply to a prompt, or to an
//! escalation's card, is an answer. All else is a comment, so words never approve.

use super::{CORRECTION, tell};
use crate::config::Team;
use crate::domain::checkins::instruction::INSTRUCTION_CHARS;
use crate::domain::requests::lifecycle::NOT_YOURS;
use crate::domain::{
    About, Act, AgentName, Chat, Conversation, Destination, FileInfo, Mail, MailKind, Note, PersonName, Post, Priority,
    Recipient, Refusal, Reply, Request, RequestId, Role, TurnStatus, Via, Wanted, between,
};
use crate::engine::delivery::posting;
use crate::engine::delivery::posting::Draft;
use crate::engine::requests::decisions::{self, Visitor};
use crate::engine::requests::{self, ActWithFiles, comments};
use crate::engine::{Error, Op, Result};
use crate::store;
use crate::text::markdown::literal;

use crate::engine::conversations::{self, SpokenIn, Words};

pub(super) const ANONYMOUS: &str = "That was posted anonymously, so no agent gets it. Send it under your own name.";
/// Words that took longer to arrive were held up, whatever the platform's clock is off by.
const HELD_UP_AFTER: std::time::Duration = std::time::Duration::from_secs(60);

#[derive(Clone, Default)]
pub struct Said {
    pub text: String,
    pub files: Vec<FileInfo>,
    /// The part of `text` that was spoken.
    pub heard: Option<String>,
}

/// Returns the thread that the words have opened, if they have.
pub(super) async fn pass_on(op: &mut Op, by: &Visitor, reply: &Reply, said: Said) -> Result<Option<RequestId>> {
    if let Some(heard) = &said.heard {
        tell(op, reply, Note::new("🎙", "I heard:", "").saying(literal(heard))).await?;
    }
    let delivered = op.attempt(async |op| match (&reply.about, &by.person) {
        (About::Request(id, role), _) => deliver(op, by, reply, (id, role), said).await.map(|()| None),
        (About::Agent(recipient), Some(person)) => start(op, person, reply, recipient, said).await,
        _ => Ok(None),
    });
    match delivered.await {
        Err(Error::Refused(refusal)) => {
            tell(op, reply, Note::new("✋", "Not sent.", refusal.to_string())).await.map(|()| None)
        }
        other => other,
    }
}

fn words(team: &Team, person: &PersonName, reply: &Reply, text: String, files: Vec<FileInfo>) -> Words {
    // A card's copy in a direct chat goes by its person's id, which need not be the room's.
    let is_listed = team.chat_around(reply.chat, reply.place.room).is_some();
    let chat = if reply.direct && !is_listed { Chat { room: reply.place.room, ..reply.chat } } else { reply.chat };
    let spoken_in = SpokenIn::chat(team, chat, reply.place.room, reply.direct);
    Words { files, ..Words::new(person.clone(), Via::Chat(reply.chat.platform), spoken_in, text) }
}

async fn start(
    op: &mut Op,
    person: &PersonName,
    reply: &Reply,
    to: &Recipient,
    said: Said,
) -> Result<Option<RequestId>> {
    let team = op.config.team(&to.team)?;
    if !team.members.contains(person) {
        return Err(Refusal::Forbidden(NOT_YOURS.into()).into());
    }
    let words = Words { context: to.context.clone(), ..words(&team, person, reply, said.text, said.files) };
    match op.attempt(async |op| conversations::start(op, &team, &to.name, words.clone()).await).await {
        Ok(mut turn) => {
            if to.is_in_digest {
                carry_to_checkin(op, &team, &mut turn, &words).await?;
            }
            show_turn(op, reply, &turn).await.map(|()| Some(turn.root().clone()))
        }
        Err(Error::Refused(why @ (Refusal::Forbidden(_) | Refusal::Conflict(_)))) => {
            conversations::leave_comment(op, &team, &to.name, &words).await?;
            tell_of_comment(op, reply, &why).await.map(|()| None)
        }
        Err(error) => Err(error),
    }
}

/// A conversation is no part of a check-in's prompt, so a reply to a digest is mailed too, and may be kept for good.
async fn carry_to_checkin(op: &mut Op, team: &Team, turn: &mut Request, words: &Words) -> Result<()> {
    let Some(agent) = turn.to.agent().filter(|_| !words.text.trim().is_empty()) else { return Ok(()) };
    let summary = Some("Your report in a digest".into());
    op.mail(&team.name, agent, Mail { summary, ..Mail::by(&words.actor(), MailKind::Message, &words.text, op.now) })
        .await?;
    turn.turn_mut().into_iter().for_each(|it| it.can_be_kept = words.text.chars().count() <= INSTRUCTION_CHARS);
    posting::touch(op, team, turn).await
}

/// The reaction says that the words have reached the agent. Where they haven't yet, the turn's card says why.
async fn show_turn(op: &mut Op, reply: &Reply, turn: &Request) -> Result<()> {
    if turn.turn().is_some_and(|turn| matches!(turn.status, TurnStatus::Starting | TurnStatus::Offered)) {
        show_receipt(op, reply).await?;
    }
    Ok(())
}

async fn tell_of_comment(op: &mut Op, reply: &Reply, why: &Refusal) -> Result<()> {
    tell(op, reply, Note::new("💬", "Kept as a comment, which starts nothing.", why.to_string())).await
}

/// Whoever waits for a card's answer reads what is said of it there, and a hook also comes back for the reason of a no.
fn is_about_card(request: &Request, conversation: &Conversation) -> bool {
    // An alert that opens a conversation has nobody to read that.
    !request.kind.is_turn()
        && request.id != conversation.id
        && (request.state.is_waiting() || (request.lacks_reason() && conversation.desk.is_some()))
}

async fn deliver(
    op: &mut Op,
    by: &Visitor,
    reply: &Reply,
    (id, role): (&RequestId, &Role),
    Said { text, files, .. }: Said,
) -> Result<()> {
    let (team, request) = requests::load(op, id).await?;
    let answer = as_answer(role, &request, &text);
    let is_told = answer.is_some();
    if let Some((revision, act)) = answer {
        let step = ActWithFiles { files: files.clone(), ..act.into() };
        let refusal = match op.attempt(async |op| decisions::decide(op, by, &request.id, revision, step).await).await {
            Ok(_) => return show_receipt(op, reply).await,
            Err(Error::Refused(_)) if by.is_anonymous() => ANONYMOUS.into(),
            Err(Error::Refused(refusal)) => refusal.to_string(),
            Err(error) => return Err(error),
        };
        tell(op, reply, Note::new("✋", "Not counted.", refusal)).await?;
    }
    // Words that came too late to be the answer still reach the agent.
    let name = match by.person.clone() {
        Some(name) if team.members.contains(&name) => name,
        _ if is_told => return Ok(()),
        Some(_) => return Err(Refusal::Forbidden(NOT_YOURS.into()).into()),
        None if by.is_anonymous() => return Err(Refusal::Forbidden(ANONYMOUS.into()).into()),
        None => return Ok(()),
    };
    let text = if reply.corrects { format!("{CORRECTION}{text}") } else { text };
    let words = words(&team, &name, reply, text, files);
    let conversation = store::conversations::around(&mut op.tx, &request).await?;
    if let Some(conversation) = conversation.filter(|conversation| !is_about_card(&request, conversation)) {
        let (_, first) = requests::load(op, &conversation.id).await?;
        return match op.attempt(async |op| conversations::go_on(op, &team, conversation, words.clone()).await).await {
            Ok(turn) => show_turn(op, reply, &turn).await,
            Err(Error::Refused(why @ (Refusal::Forbidden(_) | Refusal::Conflict(_)))) => {
                comments::add(op, &team, &first, &words.actor(), &words.text, &words.files).await?;
                tell_of_comment(op, reply, &why).await
            }
            Err(error) => Err(error),
        };
    }
    let readers = comments::add(op, &team, &request, &words.actor(), &words.text, &words.files).await?;
    let is_offered = super::answer_offers::make(op, &team, &request, reply, &words).await?;
    if !reply.corrects {
        // An author that waits for its answer gets comments with that.
        let is_launched = |agent: &&AgentName| {
            team.agents.get(*agent).is_some_and(|it| it.launch.is_some())
                && !(request.state.is_waiting() && **agent == request.from)
        };
        if let Some(agent) = readers.iter().find(is_launched).filter(|_| !is_offered) {
            let what = format!("{agent} has it in its inbox and its next prompt. To start it now, use /ask.");
            tell(op, reply, Note::new("📥", "Queued as a comment.", what)).await?;
        }
        if !is_told && was_overtaken(op, &request, reply) {
            let (kind, state) = (&request.kind, request.state.label(request.kind.name()).to_lowercase());
            let what = format!(
                "It reached me after this {kind} had ended ({state}), so {} has it as a comment.",
                request.from
            );
            tell(op, reply, Note::new("⌛", "Too late to count.", what)).await?;
        }
        return show_receipt(op, reply).await;
    }
    let what = format!("Your first version was already delivered, so {} gets this as a correction.", request.from);
    tell(op, reply, Note::new("✏️", "Edit passed on.", what)).await
}

/// Whether the request was settled while the words, which were written before that, could not reach the bridge.
fn was_overtaken(op: &Op, request: &Request, reply: &Reply) -> bool {
    let (Some(outcome), Some(written)) = (&request.outcome, reply.written_at) else { return false };
    request.work().is_none()
        && written.timestamp() <= outcome.at.timestamp()
        && between(written, op.now) >= HELD_UP_AFTER
}

fn as_answer(role: &Role, request: &Request, text: &str) -> Option<(u32, Act)> {
    match *role {
        Role::Prompt { revision, wanted: Wanted::Answer } => Some((revision, Act::Answer(text.into()))),
        Role::Prompt { revision, wanted: Wanted::Person } => Some((revision, Act::PassOn(text.into()))),
        Role::Prompt { revision, .. } => Some((revision, Act::RequestChanges(text.into()))),
        Role::Card { revision } if request.kind.is_escalation() && request.state.is_waiting() => {
            Some((revision, Act::Answer(text.into())))
        }
        Role::Card { .. } | Role::Talk => None,
    }
}

async fn show_receipt(op: &mut Op, reply: &Reply) -> Result<()> {
    Draft::new(Post::Reaction, Priority::Low).awaited().queue(op, None, reply.chat, Destination::At(reply.place)).await
}
