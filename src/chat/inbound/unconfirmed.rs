//! Recognises messages that arrived although their send is not on record: it is still under way, got no answer, or was
//! cut off by a crash. People can't tell them from any other, so what they do with one must count.

use crate::chat::buttons::Press;
use crate::chat::cards::Readers;
use crate::chat::cards::showing::SHARED;
use crate::chat::cards::wording::{self, Wording};
use crate::chat::outbox;
use crate::domain::{Chat, Choice, Posted, RequestId, Role, Wanted};
use crate::engine::replies::tracked::{self, Recognised};
use crate::engine::requests::views;
use crate::engine::{Op, Result};
use crate::platforms::{Adapter, HeldPlatform, InboundMessage};

pub fn by_button(adapter: &Adapter, press: &Press) -> Option<Recognised> {
    let role = match press.choice.is_on_card() {
        true => Role::Card { revision: press.revision },
        // There the reasons are offered in private.
        false if adapter.capabilities.forms => return None,
        false if matches!(press.choice, Choice::PassTo(_)) => {
            Role::Prompt { revision: press.revision, wanted: Wanted::Person }
        }
        false => Role::Prompt { revision: press.revision, wanted: Wanted::Reason },
    };
    Some(Recognised { request: press.request.clone(), role, offers_approval: press.choice.approves() })
}

/// What the message that it replies to is, if the bot wrote that and has no record of it.
pub async fn replied_to(op: &mut Op, held: HeldPlatform, inbound: &InboundMessage) -> Result<Option<Recognised>> {
    let (Some(message), Some(own)) = (inbound.place.reply_to, &inbound.replied_to_own) else { return Ok(None) };
    let (platform, posted) = (held.adapter.platform(), Posted { room: inbound.place.room, message });
    let is_shared = own.button.as_ref().is_some_and(|data| data.starts_with(SHARED));
    if is_shared || tracked::find(&mut op.tx, platform, posted).await?.is_some() {
        return Ok(None);
    } else if let Some(press) = own.button.as_ref().and_then(|data| data.parse().ok()) {
        return Ok(by_button(held.adapter, &press));
    }
    let chat = tracked::chat_at(op, platform, inbound.place).await?;
    let mut owner = as_named(op, held.adapter, chat, &own.text).await?;
    // What is left takes only comments, which count from nobody else.
    if owner.is_none() && inbound.sender.user().is_some_and(|user| op.config.person_with(platform, user).is_some()) {
        // It has been sent again since, or else is still in the outbox. Words that fit two requests are taken for neither.
        let wording = Wording::read(&own.text);
        let duplicate = tracked::duplicate(op, platform, posted, wording.as_str()).await?;
        let unconfirmed = outbox::unconfirmed::owners(op, held, chat, &wording).await?;
        let mut owners = duplicate.map(|duplicate| (duplicate.request, duplicate.role)).into_iter().chain(unconfirmed);
        owner = owners.next().filter(|(first, _)| owners.all(|(other, _)| other == *first));
    }
    Ok(owner.map(|(request, role)| Recognised { request, role, offers_approval: false }))
}

/// Handoffs and prompts name their request, and so are known however that has moved on since.
async fn as_named(op: &mut Op, adapter: &'static Adapter, chat: Chat, text: &str) -> Result<Option<(RequestId, Role)>> {
    let Some((id, revision)) = wording::named_in(text) else { return Ok(None) };
    let Some(request) = views::find(&mut op.tx, &id).await? else { return Ok(None) };
    let Ok(team) = op.config.team(&request.team) else { return Ok(None) };
    Ok(wording::role_of(text, Readers::new(&op.config, &team, adapter, chat), &request, revision)
        .map(|role| (id, role)))
}
