//! Each chat shows what was accepted, once unless in doubt, and ends up true.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::doubt::Doubt;
use super::record::{Ending, Record, Screen, answer_mark, card_of, marks};
use super::{Findings, group, grouped, require};
use crate::bridge::STRANGER;
use crate::fakes::{Call, Platform, Seen};

const BOARD: &str = "🗂 Tasks";

/// By chat, the messages that hold each mark, each request's card and the task board, oldest first.
fn copies(screen: &Screen) -> HashMap<(i64, &str), Vec<&Seen>> {
    grouped(screen.messages.iter().flat_map(|message| {
        let board = message.text.contains(BOARD).then_some(BOARD);
        let file = message.attachment.iter().flat_map(|file| marks(str::from_utf8(&file.content).unwrap()));
        // A list of what came in quotes digests that were sent before.
        let own_lines = message.text.lines().filter(|line| !line.starts_with("• 🤖"));
        own_lines
            .flat_map(marks)
            .chain(file)
            .chain(card_of(message))
            .chain(board)
            .map(move |what| ((message.room, what), message))
    }))
}

/// The messages of which something was sent again, oldest first.
pub fn repeats(screen: &Screen) -> Vec<&Seen> {
    // A card that came silently, or for someone else, is posted anew to ring.
    let is_ring = |first: &Seen, next: &Seen| {
        card_of(next).is_some() && next.sound && (!first.sound || next.pinged_users() != first.pinged_users())
    };
    let copies = copies(screen);
    let earlier = copies
        .values()
        .flat_map(|copies| copies.windows(2))
        .filter(|pair| !is_ring(pair[0], pair[1]))
        .map(|pair| pair[0]);
    BTreeMap::from_iter(earlier.map(|message| ((message.arrived, message.id), message))).into_values().collect()
}

pub fn shows_outcome(card: &Seen, Ending { state, outcome }: &Ending) -> bool {
    let link = if state == "failed" { ", says" } else { " by" };
    let by = outcome.by.first().map_or(String::new(), |name| format!("{link} {name}"));
    card.labels().iter().all(|label| *label == "Show all")
        && card.text.to_lowercase().contains(&format!("{state}{by}"))
        && !is_waiting(card)
}

fn is_waiting(card: &Seen) -> bool {
    card.text.contains("Waiting for") || card.text.contains("Accepted by")
}

pub fn check(record: &Record, screen: &Screen, findings: &mut Findings) {
    let copies = copies(screen);
    check_delivery(record, screen, &copies, findings);
    check_repeats(record, screen, findings);
    check_cards(record, screen, &copies, findings);
    check_calls(screen, findings);
}

pub fn check_calls(screen: &Screen, findings: &mut Findings) {
    for violation in &screen.violations {
        // A new process can't know that its forerunner had answered a tap, or had been told to wait.
        let is_forgivable = violation.contains("query is too old") || violation.starts_with("429");
        require!(findings, WellFormed, is_forgivable, "{violation}");
    }
}

fn check_delivery(
    record: &Record,
    screen: &Screen,
    copies: &HashMap<(i64, &str), Vec<&Seen>>,
    findings: &mut Findings,
) {
    let platform = screen.platform;
    let is_shown = |team: usize, what: &str| copies.contains_key(&(screen.rooms[team], what));
    // A conversation is shown only where it is held.
    let turns: HashSet<_> =
        record.mail.iter().filter(|mail| mail.kind == "call").flat_map(|mail| &mail.request_id).collect();
    for call in record.calls.iter().filter(|call| platform == Platform::Telegram || !turns.contains(&call.subject)) {
        for mark in &call.marks {
            match is_shown(call.team, mark) {
                true => require!(findings, OnlyAccepted, call.succeeded(), "{platform:?} shows {mark} of {call:?}"),
                false => require!(findings, Delivered, !call.succeeded(), "{platform:?} lacks {mark} of {call:?}"),
            }
        }
    }
    for (id, request) in &record.requests {
        require!(findings, Delivered, is_shown(request.team, &request.title), "{platform:?} lacks the card of {id}");
        if request.to == "builder" && request.last.as_ref().is_some_and(|ending| ending.state == "completed") {
            require!(
                findings,
                Delivered,
                is_shown(request.team, &answer_mark(id)),
                "{platform:?} lacks the result of {id}"
            );
        }
    }
    let mut failures = 0;
    for run in record.runs.values() {
        for part in &run.agents {
            let is_news = part.result == "news";
            let is_told = is_shown(0, &answer_mark(&part.request));
            require!(findings, Delivered, is_told || !is_news, "{platform:?} lacks the digest of {run:?}");
            failures += usize::from(!is_news && run.state == "reported");
        }
    }
    // The digest of an interrupted run has no mark, so these are counted.
    let told =
        screen.messages.iter().filter(|seen| seen.text.contains("Check-In") && seen.text.contains("interrupted"));
    require!(findings, Delivered, told.count() >= failures, "{platform:?} lacks digests of the {failures} failed runs");
}

fn check_repeats(record: &Record, screen: &Screen, findings: &mut Findings) {
    let (platform, mut doubt) = (screen.platform, Doubt::new(screen, &record.kills));
    for Seen { room, id, arrived, text, .. } in repeats(screen) {
        require!(findings, NoRepeat, doubt.excuses(*room, *arrived), "{platform:?} {room}/{id} came again: {text:?}");
    }
    // A Discord thread grows from its message, and can't be opened twice.
    for room in screen.rooms.iter().filter(|_| platform == Platform::Telegram) {
        let openings = screen.writes.iter().filter(|write| write.room == *room && write.call == Call::OpenThread);
        let topics = screen.threads.iter().filter(|thread| thread.room == *room).map(|thread| &thread.name);
        for (name, openings) in grouped(topics.zip(openings)) {
            let excused = openings.iter().rev().skip(1).all(|write| doubt.excuses(*room, write.arrived));
            require!(findings, NoRepeat, excused, "the topic {name:?} was opened again");
        }
    }
}

fn check_cards(record: &Record, screen: &Screen, copies: &HashMap<(i64, &str), Vec<&Seen>>, findings: &mut Findings) {
    let platform = screen.platform;
    let taps = record.taps.iter().filter(|tap| tap.platform == platform && tap.user != STRANGER);
    let touched: HashSet<_> = taps.map(|tap| tap.on).collect();
    for card in &screen.messages {
        let Some(id) = card_of(card) else { continue };
        let request =
            record.behind(card).map(|(_, request)| request).filter(|request| screen.rooms[request.team] == card.room);
        require!(
            findings,
            OnlyAccepted,
            request.is_some(),
            "{platform:?} shows a card that nobody knows: {:?}",
            card.text
        );
        let Some(ending) = request.and_then(|request| request.last.as_ref()) else { continue };
        // The bridge never learnt where this twin is, so it stays as it was sent until one of the team taps it.
        let is_unknown_twin = platform == Platform::Telegram
            && group(copies, (card.room, id)).last().is_some_and(|last| last.id != card.id)
            && !touched.contains(&(card.room, card.id));
        let is_true = shows_outcome(card, ending) || is_unknown_twin && card.edits() == 0 && is_waiting(card);
        require!(findings, CardsTrue, is_true, "{id} is {ending:?}, but {platform:?} shows {:?}", card.text);
    }
    let with_tasks: HashSet<_> =
        record.calls.iter().filter(|call| call.action == "tasks").map(|call| call.team).collect();
    for team in with_tasks {
        let board = group(copies, (screen.rooms[team], BOARD)).last().map(|board| &board.text);
        require!(
            findings,
            CardsTrue,
            board.is_some_and(|text| text.contains("all done")),
            "{platform:?} shows {board:?}"
        );
    }
}
