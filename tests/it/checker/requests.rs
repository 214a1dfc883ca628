//! Each request ended once, by the hand of someone entitled, and its author heard of it.

use super::record::{Call, Ending, Record, Request, Tap};
use super::{Findings, group, grouped, require};
use crate::bridge::{ANA, BEN, CY, DEE};
use crate::fakes::Platform;

/// The tapper's name, if they may make that tap. Any member may answer a question.
fn entitled(tap: &Tap) -> Option<&'static str> {
    let people = [(ANA, "ana"), (BEN, "ben"), (CY, "cy"), (DEE, "dee")];
    let count = if wish(tap) == "answered" { people.len() } else { 2 };
    people.into_iter().take(count).find_map(|(id, name)| (id == tap.user).then_some(name))
}

/// The state that a tap asks for. Words in reply to a question's card count as one.
fn wish(tap: &Tap) -> &'static str {
    match tap.label {
        "Approve" | "Allow" => "approved",
        "Reject" | "Deny" => "rejected",
        _ => "answered",
    }
}

/// The state that a call asks for, if it ends a request.
fn aim(call: &Call) -> Option<&'static str> {
    Some(match call.action.as_str() {
        "withdraw" => "withdrawn",
        "approve" => "approved",
        "complete" => "completed",
        "fail" => "failed",
        _ => return None,
    })
}

fn explains(tap: &Tap, Ending { state, outcome }: &Ending) -> bool {
    entitled(tap).is_some_and(|name| outcome.by == [name])
        && wish(tap) == state
        && format!("{:?}", tap.platform).eq_ignore_ascii_case(&outcome.via)
}

fn is_entitled(record: &Record, id: &str, request: &Request, ending: &Ending, taps: &[&Tap], won: &[&Call]) -> bool {
    let Ending { state, outcome } = ending;
    let did = |agent: &str| outcome.by == [agent] && won.iter().any(|call| call.agent == agent);
    match (request.to.as_str(), state.as_str()) {
        (_, "withdrawn") => did(request.from),
        (_, "expired") => outcome.by.is_empty() && request.expires_at.is_some_and(|deadline| deadline <= outcome.at),
        ("people", _) => taps.iter().any(|tap| explains(tap, ending)),
        ("builder", "completed") => outcome.by == ["builder"] && record.launches.iter().any(|launch| launch == id),
        ("builder", "failed") => {
            outcome.text.as_ref().is_some_and(|text| text.contains("interrupted"))
                && record.kills.last().is_some_and(|kill| kill.over > request.submitted)
        }
        (target, _) => did(target),
    }
}

pub fn check(record: &Record, findings: &mut Findings) {
    let taps = grouped(record.taps.iter().map(|tap| (&tap.request, tap)));
    let won = record.calls.iter().filter(|call| call.succeeded() && aim(call).is_some());
    let won = grouped(won.map(|call| (&call.subject, call)));
    let mail = grouped(record.mail.iter().filter_map(|mail| Some((mail.request_id.as_ref()?, mail))));

    for (id, request) in &record.requests {
        let (taps, won, mail) = (group(&taps, id), group(&won, id), group(&mail, id));
        let Some(ending) = &request.last else {
            require!(findings, OneOutcome, false, "{id} has no outcome after {taps:?}");
            continue;
        };
        let Ending { state, outcome } = ending;
        let endings = &request.endings;
        require!(findings, OneOutcome, endings.iter().all(|seen| seen == ending), "{id} was seen as {endings:?}");
        let was_entitled = is_entitled(record, id, request, ending, taps, won);
        require!(findings, Entitled, was_entitled, "{id} is {ending:?} after {taps:?} and {won:?}");

        let says_decided = |text: &String| text.ends_with("can go ahead.") || text.ends_with("has been told.");
        let thanked: Vec<_> = taps.iter().filter(|tap| tap.answer.as_ref().is_some_and(says_decided)).collect();
        let agree = thanked.iter().all(|tap| explains(tap, ending)) && won.iter().all(|call| aim(call) == Some(state));
        let once = thanked.len() + won.len() <= 1;
        require!(
            findings,
            OneOutcome,
            agree && once,
            "{id} is {state}, but {thanked:?} and {won:?} were told they won"
        );
        let mut arrived = taps.iter().filter(|tap| !tap.may_be_dropped || explains(tap, ending));
        let first = arrived.find(|tap| tap.platform == Platform::Telegram && entitled(tap).is_some());
        let in_order = outcome.via != "telegram" || first.is_none_or(|tap| explains(tap, ending));
        require!(findings, Delivered, in_order, "{id} is {ending:?}, so Telegram's {first:?} was lost");

        let news = mail.iter().filter(|mail| mail.reader == request.from && mail.kind == "update");
        let news: Vec<_> = news.filter_map(|mail| mail.state.as_ref()).filter(|state| *state != "accepted").collect();
        require!(
            findings,
            Delivered,
            !news.is_empty() || state == "withdrawn" || !request.is_mailed,
            "the author of {id} got no mail"
        );
        require!(findings, OneOutcome, news.is_empty() || news == [state], "the author of {id} was told {news:?}");
        let briefs = mail.iter().filter(|mail| mail.kind == "handoff").count();
        require!(findings, Delivered, briefs > 0 || request.to != "worker", "the target of {id} got no mail");
        require!(findings, NoRepeat, briefs <= 1, "the target of {id} got it {briefs} times");
    }
    for (id, reads) in grouped(record.mail.iter().map(|mail| (&mail.id, ()))) {
        require!(findings, NoRepeat, reads.len() == 1, "the mail {id} came back after its acknowledgement");
    }
    for call in &record.calls {
        require!(findings, NoRepeat, !call.replay_differed, "the same key got another answer: {call:?}");
        // These lose a race or overstep. Anything else that is refused has been forgotten, or has broken the bridge.
        let may_fail = aim(call).is_some() || ["claim", "runs"].contains(&call.action.as_str());
        let is_sound = call.succeeded() || may_fail && matches!(call.status, 403 | 409);
        require!(findings, Delivered, is_sound, "a sound call was refused: {call:?}");
    }
}
