//! The data behind a button. Buttons outlive releases, so a letter never changes its meaning.

use std::fmt;
use std::str::FromStr;

use strum::IntoEnumIterator;

use crate::domain::teamwork::task::TaskMove;
use crate::domain::{Choice, Note, Offer, Request, RequestId, RingId, RunId, TaskId};
use crate::platforms::{Button, Tone};
use crate::text::clip;

/// A phone shows no more.
const LABEL_CHARS: usize = 48;

/// One choice about one revision of one request.
#[derive(Clone, Debug, PartialEq)]
pub struct Press {
    pub request: RequestId,
    pub revision: u32,
    pub choice: Choice,
}

impl Press {
    pub fn on(request: &Request, choice: Choice) -> Self {
        Self { request: request.id.clone(), revision: request.revision, choice }
    }

    pub fn button(&self, label: &str, tone: Tone) -> Button {
        Button { label: clip(label, LABEL_CHARS), data: self.to_string(), tone }
    }
}

impl fmt::Display for Press {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.choice.letter(), self.request, self.revision)?;
        match &self.choice {
            Choice::Reason(hash) | Choice::PassTo(hash) => write!(f, ":{hash}"),
            Choice::Option(index) => write!(f, ":{index}"),
            _ => Ok(()),
        }
    }
}

#[derive(Debug, PartialEq)]
pub struct UnknownButton;

impl FromStr for Press {
    type Err = UnknownButton;
    fn from_str(data: &str) -> Result<Self, UnknownButton> {
        let parts: Vec<_> = data.split(':').collect();
        let [letter, request, revision, detail @ ..] = parts.as_slice() else { return Err(UnknownButton) };
        let choice = match (Choice::iter().find(|choice| choice.letter() == *letter).ok_or(UnknownButton)?, detail) {
            (Choice::Reason(_), [hash]) => Choice::Reason((*hash).into()),
            (Choice::PassTo(_), [hash]) => Choice::PassTo((*hash).into()),
            (Choice::Option(_), [index]) => Choice::Option(index.parse().map_err(|_| UnknownButton)?),
            (choice, []) if !matches!(choice, Choice::Reason(_) | Choice::PassTo(_) | Choice::Option(_)) => choice,
            _ => return Err(UnknownButton),
        };
        let (request, revision) = request.parse().ok().zip(revision.parse().ok()).ok_or(UnknownButton)?;
        Ok(Self { request, revision, choice })
    }
}

/// Asks for all of the digest that was posted for this run.
pub struct ShowAll(pub RunId);

impl ShowAll {
    pub fn button(&self) -> Button {
        Button { label: "Show all".into(), data: format!("g:{}", self.0), tone: Tone::Neutral }
    }
}

impl FromStr for ShowAll {
    type Err = UnknownButton;
    fn from_str(data: &str) -> Result<Self, UnknownButton> {
        data.strip_prefix("g:").and_then(|run| run.parse().ok()).map(Self).ok_or(UnknownButton)
    }
}

/// Acknowledges the urgent notice with this id.
pub struct AcknowledgeNotice(pub RingId);

impl AcknowledgeNotice {
    pub fn button(&self) -> Button {
        Button { label: "Acknowledge".into(), data: format!("n:{}", self.0), tone: Tone::Neutral }
    }
}

impl FromStr for AcknowledgeNotice {
    type Err = UnknownButton;
    fn from_str(data: &str) -> Result<Self, UnknownButton> {
        data.strip_prefix("n:").and_then(|id| id.parse().ok()).map(Self).ok_or(UnknownButton)
    }
}

pub struct TaskPress(pub TaskMove, pub TaskId);

impl TaskPress {
    pub fn buttons(note: &Note) -> Vec<Vec<Button>> {
        let row = |(index, (id, moves)): (usize, &(TaskId, Vec<TaskMove>))| {
            let button = |wanted: &TaskMove| Button {
                label: if note.numbers_tasks { format!("{wanted} {}", index + 1) } else { wanted.to_string() },
                data: format!("u:{wanted}:{id}"),
                tone: if *wanted == TaskMove::Done { Tone::Go } else { Tone::Neutral },
            };
            moves.iter().map(button).collect::<Vec<_>>()
        };
        note.tasks.iter().enumerate().map(row).filter(|row| !row.is_empty()).collect()
    }
}

impl FromStr for TaskPress {
    type Err = UnknownButton;

    fn from_str(data: &str) -> Result<Self, UnknownButton> {
        let (wanted, id) = data.strip_prefix("u:").and_then(|rest| rest.split_once(':')).ok_or(UnknownButton)?;
        Ok(Self(wanted.parse().map_err(|_| UnknownButton)?, id.parse().map_err(|_| UnknownButton)?))
    }
}

/// Sends the words of an offer to the recipient at this place in it.
pub struct SendTo {
    pub offer: String,
    pub index: usize,
}

impl SendTo {
    pub fn buttons(offer: &Offer) -> Vec<Vec<Button>> {
        let button = |(index, label): (usize, &String)| Button {
            label: clip(label, LABEL_CHARS),
            data: format!("t:{}:{index}", offer.id),
            tone: Tone::Choice,
        };
        offer.labels.iter().enumerate().map(|labelled| vec![button(labelled)]).collect()
    }
}

impl FromStr for SendTo {
    type Err = UnknownButton;

    fn from_str(data: &str) -> Result<Self, UnknownButton> {
        let (offer, index) = data.strip_prefix("t:").and_then(|rest| rest.split_once(':')).ok_or(UnknownButton)?;
        let offer = Some(offer).filter(|offer| offer.chars().all(|c| c.is_ascii_hexdigit())).ok_or(UnknownButton)?;
        Ok(Self { offer: offer.into(), index: index.parse().map_err(|_| UnknownButton)? })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn choices() -> impl Strategy<Value = Choice> {
        use Choice::*;
        prop_oneof![
            prop::sample::select(vec![Approve, Reject, RequestChanges, Write, Acknowledge, Done, Reply]),
            any::<String>().prop_map(|text| Choice::reason(&text)),
            (0..10usize).prop_map(Option),
        ]
    }

    #[test]
    fn each_choice_keeps_a_letter_of_its_own() {
        let letters: Vec<_> = Choice::iter().map(|choice| format!("{} {choice}", choice.letter())).collect();
        let released = "a approve, f grant, s stop, r reject, c request_changes, w write, p reason, k acknowledge, \
            o choose, d choose_several, y answer";
        assert!(letters.join(", ").starts_with(released));
        assert!(Choice::iter().all(|one| Choice::iter().all(|other| one == other || one.letter() != other.letter())));
    }

    #[test]
    fn the_other_buttons_keep_their_data() {
        assert!(matches!("g:r1".parse(), Ok(ShowAll(run)) if run.as_str() == "r1"));
        assert!(matches!("t:0a:2".parse(), Ok(SendTo { offer, index: 2 }) if offer == "0a"));
        let moves = ["u:Done:t1", "u:Take:t1", "u:Drop:t1"].map(|data| data.parse().map(|TaskPress(wanted, _)| wanted));
        assert_eq!(moves, [TaskMove::Done, TaskMove::Take, TaskMove::Drop].map(Ok));
    }

    proptest! {
        #![proptest_config(crate::domain::seeded())]

        #[test]
        fn a_press_fits_a_button_and_reads_back(request in "[a-z0-9]{1,32}", revision: u32, choice in choices()) {
            let press = Press { request: request.parse().unwrap(), revision, choice };
            prop_assert!(press.to_string().len() <= 64);
            prop_assert_eq!(press.to_string().parse(), Ok(press));
        }

        #[test]
        fn only_the_approve_letter_approves(data in "[a-z:0-9 \\-\u{0}é]{0,24}") {
            if data.parse().is_ok_and(|press: Press| press.choice == Choice::Approve) {
                prop_assert!(data.starts_with("a:") && data.matches(':').count() == 2);
            }
        }
    }
}
