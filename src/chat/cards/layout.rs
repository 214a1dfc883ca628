//! Lays a card out as messages. All of a long text arrives before the buttons that decide it.

use super::{Card, Extent, HEADLINE_CHARS};
use crate::domain::Request;
use crate::domain::requests::changes::RevisionText;
use crate::platforms::{Attachment, Message};
use crate::text::{ChatMarkup, Line, Row, Syntax, Text, clean, clip};

/// Room for the card's own lines. They change as the request moves on, and the body must fit beside any of them.
const OWN_LINES: usize = 640;

/// Room for a part's heading, and for the label of a thread that was lost.
pub(super) const HEADING: usize = 360;

/// Anything longer goes as a file.
pub(super) const MOST_PARTS: usize = 5;

/// A settled card shows this much of its text. If there is more, a button takes the last line's place.
const SHORT_LINES: usize = 3;
const SHORT_CHARS: usize = 400;

/// A little less than a [`Message`] allows, to leave room for names and a label.
const CAPTION: usize = 750;

pub struct Layout {
    pub messages: Vec<Message>,
    /// The message that rings, and that is edited as things change.
    pub main: usize,
}

impl Layout {
    pub fn single(message: Message) -> Self {
        Self { messages: vec![message], main: 0 }
    }

    /// `extent` is set for a card that is settled. Also returns whether it leaves out text that one tap would show.
    pub(super) fn of(
        card: Card,
        markup: &ChatMarkup,
        request: &Request,
        shown: &RevisionText,
        extent: Option<Extent>,
    ) -> (Self, bool) {
        let RevisionText { number: revision, title, body: markdown, .. } = shown;
        let own_lines = OWN_LINES + Text::from(Line::new().bold(clip(title, HEADLINE_CHARS))).size(markup);
        let main = |middle: Text| {
            let mut text = Text::from(card.head.clone());
            if extent != Some(Extent::FirstLine) {
                text.append(middle);
                text.append(card.foot.clone());
            }
            Message::from(text.shortened(markup, 0).0)
        };
        let body = card.text();
        if body.split(markup, own_lines).len() <= 1 {
            if extent != Some(Extent::Short) {
                return (Self::single(main(body)), false);
            }
            // A permission is read in passing, so what became of it takes room from its text.
            let taken = if request.kind.is_permission() { card.foot.rows.len().min(SHORT_LINES - 1) } else { 0 };
            let (start, is_cut) = short(&card.body, markup, SHORT_LINES - taken);
            return (Self::single(main(start)), is_cut || *revision > 1);
        }

        let file_name = |extension: &str| format!("{}-{}-r{revision}.{extension}", request.kind, request.id);
        let whole = || format!("# {}\n\n{}", clean(title), Syntax::of(request.kind.name()).clean(markdown));
        let is_diff = |row: &Row| row.code.is_some_and(|code| code.language == Some("diff"));
        // What is to be written to a file is read best as one.
        if request.kind.is_permission() && card.body.rows.iter().any(is_diff) {
            let mut middle =
                short(&card.body, markup, SHORT_LINES).0.shortened(markup, markup.limit.length - CAPTION / 3).0;
            middle.push(Line::new().plain("📄 The whole text is in the file."));
            middle.append(if extent.is_none() { card.changes.clone() } else { Text::new() });
            let text = main(middle).text.shortened(markup, markup.limit.length - CAPTION).0;
            let content = format!("{}\n\n{}", whole(), card.changes.to_plain());
            return (Self::single(document(text, file_name("md"), &content)), false);
        }

        let heading = |which: String| {
            Line::new().plain("📄 ").bold(request.author()).plain(format!(": {} · {which}", clip(title, 24)))
        };
        let parts = body.split(markup, HEADING);
        let (mut messages, form) = match parts.len() {
            count if count > MOST_PARTS => {
                let file =
                    |which: &str, extension, text: &str| document(heading(which.into()), file_name(extension), text);
                let mut messages = vec![file("the whole text", "md", &whole())];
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
        (Self { messages, main: at }, false)
    }
}

/// The beginning of a text without its gaps, and whether there is more.
fn short(body: &Text, markup: &ChatMarkup, lines: usize) -> (Text, bool) {
    let is_long = body.first_lines(lines).1;
    let mut start = body.first_lines((lines - usize::from(is_long)).max(1)).0;
    start.rows.retain(|row| row.code.is_some() || !row.line.text().is_empty());
    let (start, is_wide) = start.shortened(markup, markup.limit.length - SHORT_CHARS);
    (start, is_long || is_wide)
}

/// Gives each part a heading, from its number.
pub(super) fn headed(parts: Vec<Text>, heading: impl Fn(usize) -> Line) -> Vec<Message> {
    parts.into_iter().zip(1..).map(|(part, number)| Text::from(heading(number)).followed_by(part).into()).collect()
}

/// A file hides no more than a message does.
pub(super) fn document(caption: impl Into<Text>, name: String, markdown: &str) -> Message {
    let content = clean(markdown).trim_end_matches('\n').into();
    Message { attachment: Some(Attachment::Document { name, content }), ..Message::from(caption.into()) }
}
