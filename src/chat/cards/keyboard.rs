//! Lays out a request's choices as rows of buttons.

use crate::chat::buttons::Press;
use crate::config::Team;
use crate::domain::delivery::errand::Errand;
use crate::domain::{Choice, Request};
use crate::platforms::{Button, Tone};
use crate::text::{Line, Text};

/// A phone cuts a longer label short, so such options are also written out and numbered.
const LABEL_SHOWN: usize = 32;

/// Labels this short fit side by side.
const HALF_ROW: usize = 14;

fn longest_option(request: &Request) -> usize {
    request.option_labels().iter().map(|option| option.chars().count()).max().unwrap_or_default()
}

/// Adds the request's options to `body`, if a phone would cut any short.
pub(super) fn write_out_options(request: &Request, body: &mut Text) {
    if longest_option(request) > LABEL_SHOWN {
        let numbered = |(option, number)| Line::new().plain(format!("{number}. {option}"));
        body.push(Line::new().plain("Options"));
        body.append(Text::from_iter(request.option_labels().iter().zip(1..).map(numbered)).quoted());
    }
}

/// Nothing approves in a chat that lacks some of the request's files.
pub(super) fn of(request: &Request, team: &Team, has_files: bool) -> Vec<Vec<Button>> {
    let (longest, mut options, mut rows) = (longest_option(request), Vec::new(), [vec![], vec![], vec![]]);
    for (choice, label) in request.choices().iter().filter(|(choice, _)| has_files || !request.is_approved_by(choice)) {
        let button = |label: &str, tone| Press::on(request, choice.clone()).button(label, tone);
        match choice {
            _ if request.also_allowed_by(choice).is_some() => rows[2].push(button(label, Tone::Choice)),
            Choice::Option(index) => {
                let ticked = request.question().filter(|it| it.multiple).map(|it| it.ticked.contains(index));
                let tick = ticked.map_or("", |is_ticked| if is_ticked { "☑ " } else { "☐ " });
                let number = if longest > LABEL_SHOWN { format!("{}. ", index + 1) } else { String::new() };
                let denies = request.kind.is_permission() && !request.is_approved_by(choice);
                options.push(button(&format!("{tick}{number}{label}"), if denies { Tone::Stop } else { Tone::Choice }));
            }
            // A tap carries no reason, so an option that denies leaves nothing for Deny to do.
            Choice::Reject if request.approval().is_some_and(|approval| approval.has_option_that(false)) => {}
            Choice::Reject if request.kind.is_permission() => rows[0].push(button(label, Tone::Stop)),
            // Approve has a row to itself, so that a thumb aimed at Reject can't land on it.
            Choice::Approve => rows[0].push(button(label, Tone::Go)),
            Choice::PassOn if team.members.len() < 2 => {}
            Choice::Grant => rows[1].push(button(label, Tone::Choice)),
            Choice::Done => rows[2].push(button(label, Tone::Go)),
            Choice::Reject | Choice::Stop => rows[2].push(button(label, Tone::Stop)),
            _ => rows[2].push(button(label, Tone::Neutral)),
        }
    }
    rows[0].extend(request.is_blocked().then(|| Errand::AskAgain(request.id.clone()).button("Ask again", Tone::Go)));
    let can_be_kept = request.turn().is_some_and(|turn| turn.can_be_kept);
    rows[1]
        .extend(can_be_kept.then(|| Errand::Keep(request.id.clone()).button("Keep as an instruction", Tone::Choice)));
    let per_row = if request.kind.is_escalation() && longest <= HALF_ROW { 2 } else { 1 };
    options.chunks(per_row).map(<[Button]>::to_vec).chain(rows).filter(|row| !row.is_empty()).collect()
}
