//! Cards for escalations.

use super::{Card, Readers, agent_text, headline};
use crate::chat::buttons::{Choice, Press};
use crate::domain::{Question, Request, State};
use crate::platforms::{Button, Tone};
use crate::text::{Line, Text};

/// A phone cuts a longer label short, so such options are also written out and numbered.
const LABEL_SHOWN: usize = 32;

/// Labels this short fit side by side.
const HALF_ROW: usize = 14;

/// The labels of the request's options. Any that a phone would cut short are added to `body`.
pub(super) fn option_labels(request: &Request, body: &mut Text) -> Vec<String> {
    let options = request.option_labels();
    if options.iter().all(|option| option.chars().count() <= LABEL_SHOWN) {
        return options;
    }
    let labels: Vec<_> = options.iter().zip(1..).map(|(option, number)| format!("{number}. {option}")).collect();
    let mut listed = Text::new();
    labels.iter().for_each(|label| listed.push(Line::new().plain(label)));
    body.push(Line::new().plain("Options"));
    body.append(listed.quoted());
    labels
}

pub(super) fn card(readers: Readers, request: &Request, question: &Question) -> Card {
    let mut body = agent_text(request.kind, &request.title, &request.body);
    let labels = option_labels(request, &mut body);
    let longest = question.options.iter().map(|option| option.chars().count()).max().unwrap_or_default();

    let mut foot = Text::new();
    if question.repeats > 0 {
        foot.push(Line::new().plain(format!("🔁 Asked {} times", question.repeats + 1)));
    }
    match (&request.outcome, &question.acknowledged_by) {
        (Some(outcome), _) => foot.append(readers.outcome(request, request.state, outcome)),
        (None, Some(person)) => {
            let line = Line::new().plain("👀 ").bold(format!("Acknowledged by {person}")).plain(", not answered yet");
            foot.push(readers.with_expiry(line, request));
        }
        (None, None) => foot.push(readers.waiting(request)),
    }
    let wants = request.to.agent().map_or("asks".into(), |agent| format!("asks {agent}"));
    let per_row = if longest <= HALF_ROW { 2 } else { 1 };
    let buttons = if request.state.is_waiting() { buttons(request, question, &labels, per_row) } else { Vec::new() };
    Card { head: headline(request, &wants, &request.title), body, changes: Text::new(), foot, buttons }
}

fn buttons(request: &Request, question: &Question, labels: &[String], per_row: usize) -> Vec<Vec<Button>> {
    let button = |choice, label: &str, tone| Press::on(request, choice).button(label, tone);
    let option = |(index, label): (usize, &String)| {
        let tick = match (question.multiple, question.ticked.contains(&index)) {
            (false, _) => "",
            (true, false) => "☐ ",
            (true, true) => "☑ ",
        };
        button(Choice::Option(index), &format!("{tick}{label}"), Tone::Choice)
    };
    let options: Vec<_> = labels.iter().enumerate().map(option).collect();
    let calls_people = request.state == State::Open && request.waits_for_people();
    let own = [
        question.multiple.then(|| button(Choice::Done, "Done", Tone::Go)),
        calls_people.then(|| button(Choice::Acknowledge, "Acknowledge", Tone::Neutral)),
        Some(button(Choice::Reply, "Reply", Tone::Neutral)),
    ];
    options.chunks(per_row).map(<[Button]>::to_vec).chain([own.into_iter().flatten().collect()]).collect()
}
