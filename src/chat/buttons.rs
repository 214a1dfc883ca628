//! The data behind a button. Buttons outlive releases, so a letter never changes its meaning.

use std::fmt;
use std::str::FromStr;

use strum::IntoEnumIterator;

use crate::domain::delivery::errand::Errand;
use crate::domain::{Choice, Request, RequestId};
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

impl Errand {
    pub fn button(&self, label: &str, tone: Tone) -> Button {
        Button { label: clip(label, LABEL_CHARS), data: self.to_string(), tone }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::domain::teamwork::task::TaskMove;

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
        assert!(matches!(Errand::read("g:r1"), Some(Errand::ShowAll(run)) if run.as_str() == "r1"));
        assert_eq!(Errand::read("t:0a:2"), Some(Errand::SendTo { offer: "0a".into(), index: 2 }));
        let moves = [TaskMove::Done, TaskMove::Take, TaskMove::Drop].map(|it| Errand::Task(it, "t1".parse().unwrap()));
        assert_eq!(["u:Done:t1", "u:Take:t1", "u:Drop:t1"].map(Errand::read), moves.map(Some));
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
