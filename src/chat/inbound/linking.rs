//! `/link CODE`, and the `/start CODE` that a deep link sends.

use crate::domain::{Chat, LinkState, Note, Verdict};
use crate::engine::access::links;
use crate::engine::{Engine, Op, Result};
use crate::platforms::{Adapter, Command, Messenger, Sender};
use crate::store;

/// Why cards would fail in the chat that the command links. It is asked before the operation, since it takes calls.
pub(super) async fn obstacle(
    engine: &Engine,
    bot: &dyn Messenger,
    adapter: &dyn Adapter,
    command: &Command,
) -> Option<String> {
    let code = Some(command.arguments.trim())
        .filter(|_| matches!(command.name.as_str(), "link" | "start") && !command.direct)?;
    let link = store::links::with_code(&mut *engine.store.read().await.ok()?, code).await.ok()??;
    let chat = Chat {
        platform: adapter.platform(),
        room: command.parent.unwrap_or(command.place.room),
        topic: command.place.topic,
    };
    let findings =
        if link.takes_chat && link.state == LinkState::Waiting { bot.findings_in(chat).await } else { Vec::new() };
    findings.into_iter().find(|finding| finding.verdict == Verdict::Failure).map(|finding| finding.detail)
}

pub(super) async fn answer(op: &mut Op, chat: Chat, command: &Command, obstacle: Option<String>) -> Result<Note> {
    let code = command.arguments.trim();
    if code.is_empty() {
        return Ok(Note::new("🔗", "Add the code.", "Whoever runs the bridge gets one from crewline link."));
    }
    let sender = match command.sender {
        Sender::User(user) => Some(user),
        Sender::Anonymous => None,
    };
    // A forum takes commands only inside its posts, so a thread stands for its channel.
    let chat = Chat { room: command.parent.unwrap_or(chat.room), ..chat };
    let link = links::redeem(op, code, chat, sender, obstacle).await?;
    Ok(match &link.state {
        LinkState::Refused { reason } => Note::new("✋", "Not linked.", "").saying(reason),
        _ => Note::new("🔗", "Code accepted.", "The terminal that made it finishes the link."),
    })
}
