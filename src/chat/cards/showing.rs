//! The data of the buttons that only show a card, and of those on a message with several cards.

use crate::domain::RequestId;
use crate::platforms::{Button, Tone};

/// Goes before the data of each button on a message with several cards.
pub const SHARED: char = '+';
const SHOW: &str = "show:";

pub(super) fn button(request: &RequestId, label: &str) -> Button {
    Button { label: label.into(), data: format!("{SHOW}{request}"), tone: Tone::Neutral }
}

pub fn wanted_by(data: &str) -> Option<RequestId> {
    data.strip_prefix(SHOW)?.parse().ok()
}
