//! The one message that shows what has become of a person's turn.

use super::{Card, Readers, excerpt, work};
use crate::chat::cards::spelling::spelled;
use crate::domain::{Request, State, Turn, TurnStatus, Via, counted};
use crate::text::{Line, Text, clip};

/// The words of a turn that were written elsewhere are shown up to this length.
const WORDS_CHARS: usize = 1000;

pub(super) fn card(readers: Readers, request: &Request, turn: &Turn) -> Card {
    let mut body = Text::new();
    if turn.via != Via::Chat(readers.adapter.platform()) && !request.body.is_empty() && request.body != request.title {
        body = Text::from(Line::new().plain(clip(&request.body, WORDS_CHARS))).quoted();
    }
    let mut foot = Text::new();
    if !request.files.is_empty() {
        foot.push(Line::new().plain(format!("📎 With {}", counted(request.files.len(), "file"))));
    }
    if let Some((icon, status)) = request.turn_status() {
        foot.push(Line::new().plain(spelled(readers.adapter, &format!("{icon} {status}"))));
    }
    let is_at_work = request.state == State::Accepted && turn.status != TurnStatus::Held;
    foot.append(excerpt(turn.activity.as_deref().filter(|_| is_at_work)));
    Card { head: work::head(request), body, changes: Text::new(), foot }
}
