//! Messages that are never edited: notices, updates in a thread, and what the bridge has to say.

use super::Readers;
use super::layout::{HEADING, Layout, MOST_PARTS, document, headed};
use crate::config::Config;
use crate::domain::delivery::errand::Errand;
use crate::domain::teamwork::task::TaskMove;
use crate::domain::{FileId, Note, Offer};
use crate::platforms::{Adapter, Attachment, Message, Tone};
use crate::text::{ChatMarkup, Line, Text, clip};

/// Room for the people whom it rings, and for the label of a thread that was lost.
const LABEL: usize = 500;
/// Enough for a whole title, or for a reason with its advice.
const HEAD_CHARS: usize = 400;

pub(super) const THREAD_LABEL: &str = "In the thread ";

fn head(note: &Note) -> Line {
    let line = Line::new().plain(format!("{} ", note.icon)).bold(&note.who);
    if note.what.is_empty() { line } else { line.plain(format!(" {}", clip(&note.what, HEAD_CHARS))) }
}

fn body(note: &Note) -> Text {
    let mut text = Text::markdown(&note.body).quoted();
    if !note.foot.is_empty() {
        text.push(Line::new().italic(&note.foot));
    }
    text
}

/// Without the name of its one reader, and with that of a zone which is not theirs.
pub fn for_readers(readers: Readers, mut note: Note) -> Note {
    note.calls.retain(|_| !readers.are_one_person());
    note.what.extend(note.zone.iter().map(|zone| readers.zone_label(zone)));
    note
}

/// The chat would not take the `refused` files.
pub fn of_note(config: &Config, adapter: &Adapter, note: &Note, refused: &[FileId]) -> Layout {
    let markup = adapter.markup();
    let calls = Text::from_iter((!note.calls.is_empty()).then(|| super::calling(config, adapter, &note.calls)));
    let own_lines = Text::from(head(note)).followed_by(calls.clone()).size(markup);
    let parts = body(note).split(markup, own_lines + HEADING);
    let mut messages = match parts.len() {
        0 => vec![Text::from(head(note)).into()],
        1 => headed(parts, |_| head(note)),
        count if count <= MOST_PARTS => headed(parts, |part| head(note).plain(format!(" · part {part} of {count}"))),
        _ => {
            let start = body(note).first_lines(8).0.shortened(markup, own_lines + HEADING).0;
            let whole = document(Line::new().plain("📄 The whole text"), "message.md".into(), &note.body);
            vec![Text::from(head(note)).followed_by(start).into(), whole]
        }
    };
    messages[0].text.append(calls);
    add_buttons(&mut messages, note);
    messages.extend(note.document.iter().map(|(name, content)| Message {
        attachment: Some(Attachment::Document { name: name.clone(), content: content.clone().into() }),
        ..Text::from(Line::new().plain("📄 ").code(name)).into()
    }));
    messages.extend(super::files::messages(config, adapter, &note.files, refused));
    messages.iter_mut().for_each(|message| message.only_for = note.only_for);
    Layout { messages, main: 0 }
}

fn add_buttons(messages: &mut [Message], note: &Note) {
    let Some(last) = messages.last_mut() else { return };
    for ((id, moves), number) in note.tasks.iter().zip(1..).filter(|((_, moves), _)| !moves.is_empty()) {
        let button = |&wanted: &TaskMove| {
            let label = if note.numbers_tasks { format!("{wanted} {number}") } else { wanted.to_string() };
            Errand::Task(wanted, id.clone())
                .button(&label, if wanted == TaskMove::Done { Tone::Go } else { Tone::Neutral })
        };
        last.buttons.push(moves.iter().map(button).collect());
    }
    if let Some(Offer { id, labels }) = &note.offer {
        let row = |(label, index): (&String, _)| {
            vec![Errand::SendTo { offer: id.clone(), index }.button(label, Tone::Choice)]
        };
        last.buttons = labels.iter().zip(0..).map(row).collect();
    }
    let acknowledge = |id| vec![Errand::Acknowledge(id).button("Acknowledge", Tone::Neutral)];
    last.buttons.extend(note.to_acknowledge.clone().map(acknowledge));
    let button = |(label, errand): &(String, Errand)| errand.button(label, Tone::Neutral);
    last.buttons.extend(note.buttons.chunks(4).map(|row| row.iter().map(button).collect()));
}

/// The note without any file, however many parts that takes.
pub fn in_parts(markup: &ChatMarkup, note: &Note) -> Vec<Message> {
    let text = Text::from(head(note)).followed_by(body(note));
    let mut messages: Vec<_> = text.split(markup, 0).into_iter().map(Message::from).collect();
    add_buttons(&mut messages, note);
    messages
}

/// As many of the notes as one message holds, and how many that is. Notes in a row with one heading share it.
pub fn merged(markup: &ChatMarkup, notes: &[&Note]) -> (Text, usize) {
    let text_of = |count: usize| {
        let mut text = Text::new();
        for run in notes[..count].chunk_by(|a, b| (&a.icon, &a.who, &a.what) == (&b.icon, &b.who, &b.what)) {
            let bodies = run.iter().map(|note| Text::markdown(&note.body));
            let bodies = bodies.reduce(|all, next| all.followed_by(Line::new()).followed_by(next));
            text.push(head(run[0]));
            text.append(bodies.unwrap_or_default().quoted());
        }
        text
    };
    let counts: Vec<_> = (1..=notes.len()).collect();
    let count = counts.partition_point(|count| text_of(*count).split(markup, LABEL).len() <= 1);
    (text_of(count), count)
}

/// Says which thread a message belongs to, where it can't be posted inside that thread.
pub fn label(markup: &ChatMarkup, message: &mut Message, thread_name: &str) {
    let text = message.text.clone().followed_by(Line::new().italic(format!("{THREAD_LABEL}{}", clip(thread_name, 60))));
    if text.fits(markup) {
        message.text = text;
    }
}
