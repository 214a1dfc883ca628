//! `/link CODE`, and the `/start CODE` that a deep link sends.

use crate::domain::{Chat, LinkState, Note};
use crate::engine::access::links;
use crate::engine::{Op, Result};
use crate::platforms::{Command, Sender};

pub(super) async fn answer(op: &mut Op, chat: Chat, command: &Command) -> Result<Note> {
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
    let link = links::redeem(op, code, chat, sender).await?;
    Ok(match &link.state {
        LinkState::Refused { reason } => Note::new("✋", "Not linked.", "").saying(reason),
        _ => Note::new("🔗", "Code accepted.", "The terminal that made it finishes the link."),
    })
}
