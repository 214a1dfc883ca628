//! Tells whether a message that a platform shows is one that the bridge wrote.

use super::notes::THREAD_LABEL;
use crate::chat::messenger::Message;
use crate::domain::ids::sha256;
use crate::domain::place::Platform;

/// A hash of a message's words, without what differs between two sends of it: spacing, the marks that stand in for
/// refused markup, and a thread's label.
#[derive(Debug, PartialEq)]
pub struct Wording(String);

impl Wording {
    pub fn of(message: &Message, platform: Platform) -> Self {
        Self::read(&match platform {
            Platform::Telegram => message.text.to_plain(),
            Platform::Discord => message.text.render(platform),
        })
    }

    /// From the text that the platform gives back.
    pub fn read(text: &str) -> Self {
        let is_label = |line: &str| line.trim_start_matches(['>', ' ', '*', '_']).starts_with(THREAD_LABEL);
        let characters = text.lines().filter(|line| !is_label(line)).flat_map(str::chars);
        Self(sha256(characters.filter(|c| !c.is_whitespace() && !matches!(c, '>' | '\u{2060}')).collect::<String>()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}
