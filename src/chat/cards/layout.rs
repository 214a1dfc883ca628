//! Lays a card out as messages. All of a long text arrives before the buttons that decide it.

use super::{Card, HEADLINE_CHARS};
use crate::domain::Request;
use crate::domain::requests::changes::RevisionText;
use crate::platforms::{Attachment, Message};
use crate::text::{ChatMarkup, Line, Syntax, Text, clean, clip};

/// Room for the card's own lines. They change as the request moves on, and the body must fit beside any of them.
const OWN_LINES: usize = 640;

/// Room for a part's heading, and for the label of a thread that was lost.
pub(super) const HEADING: usize = 360;

/// Anything longer goes as a file.
pub(super) const MOST_PARTS: usize = 5;

pub struct Layout {
    pub messages: Vec<Message>,
    /// The message that rings, and that is edited as things change.
    pub main: usize,
}

impl Layout {
    pub fn single(message: Message) -> Self {
        Self { messages: vec![message], main: 0 }
    }

    pub(super) fn of(card: Card, markup: &ChatMarkup, request: &Request, shown: &RevisionText) -> Self {
        let RevisionText { number: revision, title, body: markdown, .. } = shown;
        let own_lines = OWN_LINES + Text::from(Line::new().bold(clip(title, HEADLINE_CHARS))).size(markup);
        let main = |middle: Text| {
            let mut text = Text::from(card.head.clone());
            text.append(middle);
            text.append(card.foot.clone());
            Message { text: text.shortened(markup, 0).0, ..Message::default() }
        };
        let mut body = card.body.clone();
        body.append(card.changes.clone());
        if body.split(markup, own_lines).len() <= 1 {
            return Self::single(main(body));
        }

        let heading = |which: String| {
            Line::new().plain("📄 ").bold(&request.from).plain(format!(": {} · {which}", clip(title, 24)))
        };
        let parts = body.split(markup, HEADING);
        let (mut messages, form) = match parts.len() {
            count if count > MOST_PARTS => {
                let file = |which: &str, extension, content: &str| {
                    let name = format!("{}-{}-r{revision}.{extension}", request.kind, request.id);
                    let attachment = Some(document(name, content));
                    Message { text: heading(which.into()).into(), attachment, ..Message::default() }
                };
                let whole = format!("# {}\n\n{}", clean(title), Syntax::of(request.kind.name()).clean(markdown));
                let mut messages = vec![file("the whole text", "md", &whole)];
                let changes = card.changes.split(markup, HEADING);
                match changes.len() {
                    0 | 1 => messages.extend(headed(changes, |_| heading("what changed".into()))),
                    _ => messages.push(file("what changed", "diff", &card.changes.to_plain())),
                }
                (messages, "as a file".into())
            }
            1 => (headed(parts, |_| heading("the whole text".into())), "in its own message".into()),
            count => (headed(parts, |part| heading(format!("part {part} of {count}"))), format!("in {count} parts")),
        };
        // Nobody decides a handoff, so its card leads and its thread holds the detail.
        let (at, side) = if request.work().is_some() { (0, "follows") } else { (messages.len(), "is above") };
        messages.insert(at, main(Line::new().plain(format!("📄 The whole text {side}, {form}.")).into()));
        Self { messages, main: at }
    }
}

/// Gives each part a heading, from its number.
pub(super) fn headed(parts: Vec<Text>, heading: impl Fn(usize) -> Line) -> Vec<Message> {
    let message = |(index, part)| {
        let mut text = Text::from(heading(index + 1));
        text.append(part);
        Message { text, ..Message::default() }
    };
    parts.into_iter().enumerate().map(message).collect()
}

/// A file hides no more than a message does.
pub(super) fn document(name: String, markdown: &str) -> Attachment {
    Attachment::Document { name, content: clean(markdown).trim_end_matches('\n').into() }
}
