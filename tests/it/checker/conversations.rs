//! Each turn reached its agent once, in order, and with its files whole.

use super::record::{Record, Turn, marks};
use super::{Findings, group, grouped, require};

pub fn check(record: &Record, findings: &mut Findings) {
    let calls = record.mail.iter().enumerate().filter(|(_, mail)| mail.kind == "call");
    // Earlier turns may be quoted before the new words.
    let reads = grouped(calls.filter_map(|(position, mail)| Some((marks(&mail.text).last()?, position))));
    for Turn { mark, after, files: (sent, fetched) } in &record.turns {
        let own = group(&reads, mark.as_str());
        require!(findings, Delivered, !own.is_empty(), "the turn {mark} never reached its agent");
        require!(findings, NoRepeat, own.len() <= 1, "the turn {mark} was handed over {} times", own.len());
        require!(findings, Delivered, sent == fetched, "the turn {mark} had the files {sent:?}, not {fetched:?}");
        let earlier = after.as_deref().and_then(|mark| group(&reads, mark).first());
        require!(findings, Delivered, earlier <= own.first(), "the turn {mark} overtook {after:?}");
    }
}
