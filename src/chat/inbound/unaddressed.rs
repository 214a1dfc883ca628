//! Answers a member who speaks to the bot about no request. Their words are never taken for an answer by guess.

use super::rooms;
use crate::chat::host::Host;
use crate::domain::{Act, Actor, Chat, Destination, Note, Place, Priority, Request, Sequel, ids};
use crate::engine::access::sessions;
use crate::engine::attention::waiting_list;
use crate::engine::delivery::posting::Draft;
use crate::engine::requests::decisions::Visitor;
use crate::engine::{Op, Result};
use crate::platforms::{InboundMessage, Sender};
use crate::store::{self, receipts};

/// More would bury the list.
const MOST_CARDS: usize = 3;
const TELL: &str = "To write to an agent, use /tell with its name.";

pub(super) async fn answer(op: &mut Op, host: Host, by: &Visitor, inbound: &InboundMessage) -> Result<()> {
    let platform = host.adapter.platform();
    let (Some(person), Sender::User(user)) = (&by.person, inbound.sender) else { return Ok(()) };
    let teams = sessions::teams_of(&op.config, person);
    let in_thread = store::threads::at(&mut op.tx, platform, inbound.place).await?.is_some();
    if teams.is_empty() || !(inbound.direct || inbound.mentions_bot || inbound.replied_to_own.is_some() || in_thread) {
        return Ok(());
    }
    // An album is answered once.
    let message = match &inbound.fragment.sequel {
        Some(Sequel::Album(album)) => ids::sha256(album),
        _ => inbound.fragment.message.to_string(),
    };
    if !receipts::add(&mut op.tx, &format!("message/{platform}/{}/{message}", inbound.place.room), op.now, &()).await? {
        return Ok(());
    }

    // A group may not be meant to see all that waits.
    let (actor, mut waiting) = (Actor::Person { name: person.clone(), via: by.via }, Vec::new());
    for team in teams.iter().filter(|_| inbound.direct) {
        let may_answer = |request: &Request| {
            let act = if request.question().is_some() { Act::Confirm } else { Act::Reject(None) };
            request.waits_for_people() && request.permits(&actor, &act, &team.authority()).is_ok()
        };
        waiting.extend(
            store::requests::waiting(&mut op.tx, &team.name)
                .await?
                .into_iter()
                .filter(may_answer)
                .map(|request| (team, request)),
        );
    }
    waiting.sort_by_key(|(_, request)| std::cmp::Reverse(request.revised_at()));
    let what = match (inbound.direct, waiting.len()) {
        (true, 0) => format!("Nothing waits for you. {TELL}"),
        (true, _) => format!("To answer something that waits, reply to its card below. {TELL}"),
        (false, _) => format!("To answer something, reply to its card: /pending lists them. {TELL}"),
    };
    let listing = waiting_list::listing(&waiting.iter().map(|(_, request)| request).collect::<Vec<_>>(), op.now);
    let note = Draft::note(Note::new("✋", "Not sent to any agent.", what).saying(listing), Priority::Low).awaited();
    let own = Chat::direct(platform, user);
    let chat = if inbound.direct { own } else { rooms::chat_at(&mut op.tx, platform, inbound.place).await? };
    note.queue(op, None, chat, Destination::At(Place { reply_to: Some(inbound.fragment.message), ..inbound.place }))
        .await?;
    for (team, request) in waiting.iter().take(MOST_CARDS).rev() {
        Draft::card(request).silent().queue(op, Some(team), own, Destination::Direct).await?;
    }
    Ok(())
}
