//! A grant settled the calls that it covers, each once and in its giver's name, and no other.

use super::record::{Granting, Record};
use super::{Findings, require};

pub fn check(record: &Record, findings: &mut Findings) {
    for Granting { scope, giver, covered, uncovered, uses } in &record.grants {
        let is_by_giver =
            covered.iter().all(|it| it.as_ref().is_some_and(|it| it.state == "approved" && it.outcome.by == [*giver]));
        require!(findings, Delivered, is_by_giver, "the grant in {scope} by {giver} gave {covered:?}");
        require!(findings, NoRepeat, *uses == covered.len(), "the grant in {scope} counts {uses} uses for {covered:?}");
        let is_narrow = uncovered.iter().all(Option::is_none);
        require!(findings, Entitled, is_narrow, "the grant in {scope} settled what it doesn't cover: {uncovered:?}");
        let mut messages = record.screens.iter().flat_map(|screen| &screen.messages);
        let has_card = messages.any(|message| message.text.contains(&format!("Covered in {scope}.")));
        require!(findings, OnlyAccepted, !has_card, "a call that the grant in {scope} settled has a card");
    }
}
