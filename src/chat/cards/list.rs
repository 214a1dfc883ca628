//! The one message that lists several things. Each request has a link to its card, or a button that brings it.

use super::{Readers, showing};
use crate::chat::cards::spelling::spelled;
use crate::domain::{Occasion, RequestId, counted};
use crate::platforms::Message;
use crate::text::{Line, Text};

/// Room for the line that says whom it calls.
const FOR_NAMES: usize = 300;

const MOST_BUTTONS: usize = 10;
const BUTTONS_IN_ROW: usize = 5;

pub struct Row {
    pub words: String,
    pub card: Option<Way>,
    pub kind: RowKind,
}

/// How to get from a row to its card.
pub enum Way {
    Link(String),
    Button(RequestId),
}

#[derive(Clone, Copy, PartialEq)]
pub enum RowKind {
    Request,
    Task,
    News,
}

/// `more` counts what has no row.
pub fn message(readers: Readers, (occasion, is_urgent): (Occasion, bool), rows: &[Row], more: usize) -> Message {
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
        Occasion::Bundle if is_urgent => ("🚨", "This is urgent.".into(), String::new()),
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
            let (icon, lead) = if is_urgent { ("🚨", "This is urgent.") } else { ("🔔", lead) };
            (icon, lead.into(), format!(" It could not be delivered on {}.", platform.title()))
        }
    };
    let button = |index: usize| match &rows[index].card {
        Some(Way::Button(id)) if index < MOST_BUTTONS => Some(showing::button(id, &format!("Open {}", index + 1))),
        _ => None,
    };
    let text_of = |count: usize| {
        let head = readers.with_team(Line::new().plain(format!("{icon} ")).bold(&lead).plain(&rest));
        let (mut text, mut body) = (Text::from(head), Text::new());
        for (index, row) in rows[..count].iter().enumerate() {
            let bullet = if button(index).is_some() { format!("{}. ", index + 1) } else { "• ".into() };
            body.push(Line::new().plain(bullet).plain(&row.words));
            if let Some(Way::Link(link)) = &row.card {
                body.push(Line::new().plain(link));
            }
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
    let buttons = Vec::from_iter((0..count).filter_map(button));
    Message { buttons: buttons.chunks(BUTTONS_IN_ROW).map(<[_]>::to_vec).collect(), ..text_of(count).into() }
}
