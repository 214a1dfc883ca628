//! The one message that lists several things, each with a link to its card.

use super::Readers;
use crate::chat::cards::spelling::spelled;
use crate::domain::{Occasion, counted};
use crate::platforms::Message;
use crate::text::{Line, Text};

/// Room for the line that says whom it calls.
const FOR_NAMES: usize = 300;

pub struct Row {
    pub words: String,
    pub link: Option<String>,
    pub kind: RowKind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum RowKind {
    Request,
    Task,
    News,
}

/// `more` counts what has no row.
pub fn message(readers: Readers, occasion: Occasion, rows: &[Row], more: usize) -> Message {
    let count_of = |kind| rows.iter().filter(|row| row.kind == kind).count();
    let (requests, tasks, all) = (count_of(RowKind::Request), count_of(RowKind::Task), rows.len() + more);
    let waiting = match (all - tasks, tasks) {
        (requests, 0) => format!("{} still waiting.", counted(requests, "request")),
        (0, tasks) => format!("{} due.", counted(tasks, "task")),
        (requests, tasks) => {
            format!("{} still waiting, and {} due.", counted(requests, "request"), counted(tasks, "task"))
        }
    };
    let (icon, lead, rest) = match occasion {
        Occasion::Bundle => ("📬", format!("{all} more came in."), String::new()),
        Occasion::Reminder => ("⏰", waiting, String::new()),
        Occasion::Morning => ("🌅", waiting, " Quiet hours are over.".into()),
        Occasion::Gap => ("🔌", waiting, " The bridge was away, and may have missed a tap.".into()),
        Occasion::Gathered => ("🚨", format!("{}.", counted(all, "more urgent item")), String::new()),
        Occasion::Unreached if rows.is_empty() => {
            let line = Line::new().plain("🚨 ").bold("Something urgent has reached nobody.");
            return Text::from(line.plain(" This chat is not shown it. See the web inbox.")).into();
        }
        Occasion::Unreached => ("🚨", "This has reached nobody yet.".into(), String::new()),
        Occasion::Rerouted(platform) => {
            let lead = if requests > 0 { "This waits for you." } else { "This is for you." };
            ("🔔", lead.into(), format!(" It could not be delivered on {}.", platform.title()))
        }
    };
    let text_of = |count: usize| {
        let (mut text, mut body) =
            (Text::from(Line::new().plain(format!("{icon} ")).bold(&lead).plain(&rest)), Text::new());
        for row in &rows[..count] {
            body.push(Line::new().plain("• ").plain(&row.words));
            row.link.iter().for_each(|link| body.push(Line::new().plain(link)));
        }
        text.append(body.quoted());
        if count < all {
            let hint = if requests > 0 { ". /pending lists what waits." } else { "." };
            text.push(Line::new().italic(spelled(readers.adapter, &format!("… and {} more{hint}", all - count))));
        }
        text
    };
    let counts: Vec<_> = (1..=rows.len()).collect();
    let count = counts.partition_point(|count| text_of(*count).split(readers.adapter.markup(), FOR_NAMES).len() <= 1);
    Message { text: text_of(count), ..Message::default() }
}
