//! What a member says to the bot about no request. It goes to the agent whose words it replies to, or else the person
//! is asked whom it is for. It is never taken for an answer by guess.

use super::origins;
use crate::config::Team;
use crate::domain::requests::selection::{Order, Selection};
use crate::domain::requests::summary::Summary;
use crate::domain::{
    About, Actor, Chat, Destination, Incoming, Note, Offer, PersonName, Platform, Posted, Recipient, Refusal, Reply,
    RequestId, Role, SessionState, UserId, Via, ids,
};
use crate::engine::access::{roster, sessions};
use crate::engine::attention::waiting_list;
use crate::engine::conversations::{NOT_THEIRS, desk};
use crate::engine::delivery::posting::Draft;
use crate::engine::{Op, Result};
use crate::platforms::{Adapter, InboundMessage};
use crate::store::{self, facts, receipts};

/// More would bury the list.
const MOST_CARDS: usize = 3;
const MOST_OFFERED: usize = 10;

pub(super) fn is_for_bot(inbound: &InboundMessage) -> bool {
    inbound.direct || inbound.mentions_bot || inbound.replied_to_own.is_some() || inbound.in_own_thread
}

/// `None` for ordinary talk in a group.
pub(super) async fn about(
    op: &mut Op,
    adapter: &Adapter,
    person: &PersonName,
    chat: Chat,
    inbound: &InboundMessage,
) -> Result<Option<About>> {
    let (platform, place, fragment) = (adapter.platform(), inbound.place, &inbound.fragment);
    let teams = sessions::teams_of(&op.config, person);
    let is_post = place.reply_to.is_none() && adapter.has_forums();
    let replied_to = place.reply_to.map(|message| Posted { room: place.room, message });
    let speakers = match replied_to.or(is_post.then(|| Posted::first_in_post(place.room))) {
        Some(posted) => origins::recipients(op, platform, posted, &fragment.text).await?,
        None => None,
    };
    let (is_own, mut speakers) = (speakers.as_ref().is_some_and(Vec::is_empty), speakers.unwrap_or_default());
    speakers.retain(|speaker| teams.iter().any(|team| team.name == speaker.team));
    let in_thread = store::threads::at(&mut op.tx, platform, place).await?.is_some();
    if teams.is_empty() || (speakers.is_empty() && !is_own && !in_thread && !is_for_bot(inbound)) {
        return Ok(None);
    }
    let (mut recipients, mut is_certain) = (Vec::new(), true);
    for speaker in speakers {
        let sessions = desk::meant_by(op, &*op.config.team(&speaker.team)?, &speaker.name).await?;
        // A notice doesn't say which session sent it, and that one may have ended since.
        is_certain &= sessions.iter().all(|session| session.name == speaker.name);
        recipients.extend(sessions.is_empty().then(|| speaker.clone()));
        recipients.extend(sessions.into_iter().map(|session| Recipient { name: session.name, ..speaker.clone() }));
    }
    if let ([only], true) = (recipients.as_slice(), is_certain) {
        return Ok(Some(About::Agent(only.clone())));
    }
    if recipients.is_empty() && inbound.direct {
        for team in &teams {
            recipients.extend(anyone(op, team, person, chat).await?);
        }
    }
    recipients.truncate(MOST_OFFERED);
    Ok(Some(About::Undecided(recipients)))
}

/// For a reply to a message with several cards.
pub(super) async fn among(op: &mut Op, person: &PersonName, requests: &[RequestId]) -> Result<About> {
    let mut recipients = Vec::new();
    for (id, number) in requests.iter().zip(1..) {
        let is_theirs = |it: &Summary| op.config.team(&it.team).is_ok_and(|team| team.members.contains(person));
        let Some(request) = store::requests::summary(&mut op.tx, id).await?.filter(is_theirs) else { continue };
        let label = Some(format!("{number}. {}: {}", request.author(), request.title));
        let (team, name, context) = (request.team, request.from, Some(String::new()));
        recipients.push(Recipient { team, name, context, conversation: Some(request.id), label, is_in_digest: false });
    }
    Ok(About::Undecided(recipients))
}

/// The last conversation in this chat, the sessions that the person can steer, and then the team's agents.
async fn anyone(op: &mut Op, team: &Team, person: &PersonName, chat: Chat) -> Result<Vec<Recipient>> {
    let named = |name| origins::recipient(&team.name, name);
    let last = match facts::last_conversation(Chat { topic: None, ..chat }).get(&mut op.tx).await? {
        Some(id) => store::conversations::get(&mut op.tx, &id)
            .await?
            .filter(|last| last.team == team.name && last.desk.is_none()),
        None => None,
    };
    let mut sessions = desk::listed(&mut op.tx, team, op.now).await?;
    sessions.retain(|session| session.state != SessionState::Offline);
    let mut agents = roster::everyone(&mut op.tx, team).await?;
    agents.retain(|agent| {
        team.agents.get(&agent.name).is_some_and(|it| it.launch.is_some())
            || sessions.iter().all(|it| it.agent != agent.name)
    });
    agents.sort_by_key(|agent| std::cmp::Reverse((team.agents.contains_key(&agent.name), agent.last_seen)));
    sessions.retain(|session| session.listening && session.steerer.as_ref() == Some(person));
    let last = last.map(|last| Recipient { conversation: Some(last.id), ..named(last.agent) });
    let names = sessions.into_iter().map(|session| session.name).chain(agents.into_iter().map(|agent| agent.name));
    Ok(last.into_iter().chain(names.map(named)).collect())
}

/// Holds the words that an offer is for, or nothing once they have been sent.
fn offer_key(id: &str) -> String {
    format!("offer/{id}")
}

/// Keeps the words, and asks whom they are for. An edit changes the words that are kept, or asks anew if they
/// have been sent.
pub(super) async fn offer(
    op: &mut Op,
    person: &PersonName,
    incoming: &Incoming,
    recipients: &[Recipient],
) -> Result<()> {
    let (reply, platform) = (&incoming.reply, incoming.reply.chat.platform);
    let id: String = ids::sha256(format!("{platform}/{:?}", reply.place)).chars().take(24).collect();
    if let Some(mut kept) = receipts::find::<Option<Incoming>>(&mut op.tx, &offer_key(&id)).await?.flatten() {
        kept.fragments.splice(..1.min(kept.fragments.len()), incoming.fragments.clone());
        return Ok(receipts::put(&mut op.tx, &offer_key(&id), op.now, &Some(kept)).await?);
    }
    receipts::put(&mut op.tx, &offer_key(&id), op.now, &Some(incoming)).await?;

    // A group may not be meant to see all that waits.
    let is_reply = recipients.iter().any(|recipient| recipient.context.is_some());
    let (teams, actor) =
        (sessions::teams_of(&op.config, person), Actor::Person { name: person.clone(), via: Via::Chat(platform) });

    let mut groups = Vec::new();
    for team in teams.iter().filter(|_| reply.direct && !is_reply) {
        let all = store::requests::groups(&mut op.tx, &team.name).await?;
        groups.extend(all.into_iter().filter(|group| !group.oldest.choices_for(&actor, &team.authority()).is_empty()));
    }
    let mut waiting = Vec::new();
    for group in &groups {
        let newest =
            Selection { group: Some(group.key), order: Order::Newest, ..Selection::for_people(&group.oldest.team) };
        waiting.extend(store::requests::summaries(&mut op.tx, &newest, waiting_list::LISTED).await?);
    }
    waiting.sort_by_key(|request| std::cmp::Reverse(request.revised_at()));
    let hint = match (reply.direct, waiting.len()) {
        _ if is_reply => "",
        (true, 0) => "Nothing waits for you. ",
        (true, _) => "To answer something that waits, reply to its card below. ",
        (false, _) => "To answer something, reply to its card: /pending lists them. ",
    };
    let how = if recipients.is_empty() {
        "To write to an agent, use /ask or /tell with its name."
    } else {
        "Tap the agent that it is for."
    };
    let label = |recipient: &Recipient| {
        let team = if teams.len() > 1 { format!("{}: ", recipient.team) } else { String::new() };
        let lead = if recipient.conversation.is_some() { "Go on with " } else { "" };
        recipient.label.clone().unwrap_or_else(|| format!("{lead}{team}{}", recipient.name))
    };
    let offer = (!recipients.is_empty()).then(|| Offer { id, labels: recipients.iter().map(label).collect() });
    let listing = waiting_list::listing(&waiting, crate::domain::requests::summary::total(&groups), op.now);
    let note = Note { offer, ..Note::new("✋", "Not sent to any agent.", format!("{hint}{how}")).saying(listing) };
    let own = Chat::direct(platform, incoming.user);
    let chat = if reply.direct { own } else { reply.chat };
    super::tell(op, &Reply { chat, ..reply.clone() }, note).await?;
    for request in waiting.iter().take(MOST_CARDS).rev() {
        let team = op.config.team(&request.team)?;
        Draft::card(request).silent().queue(op, Some(&team), own, Destination::Direct).await?;
    }
    Ok(())
}

/// Sends the words that were kept on their way, once.
pub(super) async fn choose(op: &mut Op, platform: Platform, user: UserId, offer: &str, index: usize) -> Result<String> {
    let refused = |why: &str| Err(Refusal::Conflict(why.into()).into());
    let mut incoming = match receipts::find::<Option<Incoming>>(&mut op.tx, &offer_key(offer)).await? {
        Some(Some(kept)) if (kept.user, kept.reply.chat.platform) == (user, platform) => kept,
        Some(Some(_)) => return refused(NOT_THEIRS),
        Some(None) => return refused("That has been sent already."),
        None => return refused("That message is no longer kept. Send it again."),
    };
    let recipients = if let About::Undecided(recipients) = &incoming.reply.about { recipients.as_slice() } else { &[] };
    let Some(recipient) = recipients.get(index).cloned() else { return refused("This button does nothing here.") };
    let answer = format!("It is on its way to {}.", recipient.name);
    incoming.reply.about =
        recipient.conversation.clone().map_or(About::Agent(recipient), |id| About::Request(id, Role::Talk));
    store::incoming::put(&mut op.tx, &incoming).await?;
    receipts::put(&mut op.tx, &offer_key(offer), op.now, &None::<Incoming>).await?;
    Ok(answer)
}
