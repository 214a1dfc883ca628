//! Shows that the checker can fail: each fault here is planted in a copy of a sound record, and must be found.

use std::time::{Duration, Instant};

use crate::bridge::STRANGER;
use crate::checker::record::{Call, Callback, Ending, Kill, Part, Record, Request, Run, card_of, marks};
use crate::checker::{Rule, check, repeats};
use crate::fakes::{self, Seen, Write};

type Plant = fn(&mut Record);

/// The rule that is broken, words of the finding, and the fault.
const FAULTS: &[(Rule, &str, Plant)] = &[
    (Rule::Delivered, "Telegram lacks §", |record| {
        let mark = call(record, "notices").marks.first().unwrap().clone();
        record.screens[0].messages.retain(|message| marks(&message.text).all(|other| other != mark));
    }),
    (Rule::Delivered, "Discord lacks the card", |record| {
        let title = approved(record).1.title.clone();
        record.screens[1].messages.retain(|message| card_of(message) != Some(&title));
    }),
    (Rule::Delivered, "Slack lacks the card", |record| {
        let title = approved(record).1.title.clone();
        record.screens[2].messages.retain(|message| card_of(message) != Some(&title));
    }),
    (Rule::Delivered, "lacks the digest", |record| add_run(record, "reported", "news")),
    (Rule::Delivered, "lost its agent's report", |record| add_run(record, "all_clear", "quiet")),
    (Rule::Delivered, "author of", |record| record.mail.retain(|mail| mail.reader != "planner")),
    (Rule::Delivered, "target of", |record| record.mail.retain(|mail| mail.reader != "worker")),
    (Rule::Delivered, "was refused", |record| call(record, "accept").status = 404),
    (Rule::Delivered, "was lost", |record| {
        let by_telegram = |id: &String| record.requests[id].last.as_ref().unwrap().outcome.via == "telegram";
        let mut earlier = record.taps.iter().find(|tap| by_telegram(&tap.request)).unwrap().clone();
        let was_approved = record.requests[&earlier.request].last.as_ref().unwrap().state == "approved";
        (earlier.user, earlier.platform) = (crate::bridge::ANA, fakes::Platform::Telegram);
        earlier.label = if was_approved { "Reject" } else { "Approve" };
        record.taps.insert(0, earlier);
    }),
    (Rule::Delivered, "Slack lacks §", |record| record.screens[2].messages.retain(|seen| seen.attachment.is_none())),
    (Rule::Delivered, "never reached its agent", |record| record.mail.retain(|mail| mail.kind != "call")),
    (Rule::Delivered, "overtook", |record| record.mail.reverse()),
    (Rule::Delivered, "had the files", |record| record.turns.iter_mut().for_each(|turn| turn.files.1.clear())),
    (Rule::NoRepeat, "handed over 2 times", |record| record.mail.extend(record.mail.clone())),
    (Rule::Delivered, "the grant in", |record| record.grants[0].covered[0] = None),
    (Rule::NoRepeat, "counts 4 uses", |record| record.grants[0].uses += 1),
    (Rule::Entitled, "doesn't cover", |record| record.grants[0].uncovered = record.grants[0].covered.clone()),
    (Rule::Delivered, "had no callback", |record| record.callbacks.clear()),
    (Rule::OneOutcome, "its callbacks are", |record| record.callbacks[0].ending.state = "expired".into()),
    (Rule::NoRepeat, "under another id", |record| {
        record.callbacks.push(Callback { id: "other".into(), ..record.callbacks[0].clone() });
    }),
    (Rule::OnlyAccepted, "shows §", |record| call(record, "notices").status = 409),
    (Rule::OnlyAccepted, "nobody knows", |record| drop(record.requests.pop_first())),
    (Rule::OneOutcome, "has no outcome", |record| approved(record).1.last = None),
    (Rule::OneOutcome, "was seen as", |record| approved(record).1.endings[0].state = "rejected".into()),
    (Rule::OneOutcome, "were told they won", |record| {
        let late = Call { subject: approved(record).0, action: "withdraw".into(), ..call(record, "plans").clone() };
        record.calls.push(late);
    }),
    (Rule::OneOutcome, "was told", |record| record.mail.extend(record.mail.clone())),
    (Rule::Entitled, "approved", |record| record.taps.iter_mut().for_each(|tap| tap.user = STRANGER)),
    (Rule::Entitled, "\"cy\"", |record| ending(record).outcome.by = vec!["cy".into()]),
    (Rule::Entitled, "expired", |record| {
        approved(record).1.expires_at = None;
        let ending = ending(record);
        (ending.state, ending.outcome.by) = ("expired".into(), Vec::new());
    }),
    (Rule::Entitled, "\"worker\"", |record| record.calls.iter_mut().for_each(|call| call.agent = "rival")),
    (Rule::CardsTrue, "Telegram shows", |record| {
        let card = card(record, 0);
        (card.text, card.earlier) = (card.text.replace("Approved by", "Waiting for"), Vec::new());
    }),
    (Rule::CardsTrue, "Discord shows", |record| {
        card(record, 1).buttons = vec![vec![fakes::Button { label: "Approve".into(), ..Default::default() }]];
    }),
    (Rule::CardsTrue, "1 to do", |record| {
        record.screens[0].messages.iter_mut().for_each(|seen| seen.text = seen.text.replace("all done", "1 to do"));
    }),
    (Rule::OneHolder, "went to", |record| {
        let second = Call { agent: "builder", ..call(record, "claim").clone() };
        record.calls.push(second);
    }),
    (Rule::RanOnce, "the slot", |record| {
        add_run(record, "overlap", "news");
        record.runs.insert("again".into(), record.runs["planted"].clone());
    }),
    (Rule::RanOnce, "never ended", |record| add_run(record, "running", "working")),
    (Rule::RanOnce, "launched 2 times", |record| record.launches.push(record.launches[0].clone())),
    (Rule::RanOnce, "in no run", |record| record.launches.push("unasked".into())),
    (Rule::WellFormed, "400", |record| record.screens[0].violations.push("400 Bad Request".into())),
    (Rule::NoRepeat, "another answer", |record| call(record, "plans").replay_differed = true),
    (Rule::NoRepeat, "came back", |record| record.mail.push(record.mail[0].clone())),
    (Rule::NoRepeat, "came again", |record| post(record, &[(1, "§a"), (3, "§a")], &[])),
    // The write in between shows that the first was on record before the kill.
    (Rule::NoRepeat, "came again", |record| post(record, &[(1, "§a"), (2, "§b"), (5, "§a")], &[(3, 4)])),
    // One kill can't excuse two.
    (Rule::NoRepeat, "came again", |record| post(record, &[(1, "§a"), (3, "§b"), (5, "§a §b")], &[(2, 4)])),
];

pub fn are_all_caught(sound: &Record) {
    for (number, (rule, words, plant)) in FAULTS.iter().enumerate() {
        let mut record = sound.clone();
        plant(&mut record);
        let findings = check(&record);
        let is_caught = findings.iter().any(|(broken, detail)| broken == rule && detail.contains(words));
        assert!(is_caught, "fault {number} gave no {rule:?} with {words:?}, but {findings:#?}");
    }
    let mut record = sound.clone();
    post(&mut record, &[(1, "§a"), (4, "§a")], &[(2, 3)]);
    assert_eq!(repeats(&record.screens[0]).len(), repeats(&sound.screens[0]).len() + 1);
    assert_eq!(check(&record), [], "a send right before a kill is in doubt");
}

/// A successful one.
fn call<'a>(record: &'a mut Record, action: &str) -> &'a mut Call {
    record.calls.iter_mut().find(|call| call.action == action && call.succeeded()).unwrap()
}

fn approved(record: &mut Record) -> (String, &mut Request) {
    let mut requests = record.requests.iter_mut().map(|(id, request)| (id.clone(), request));
    requests.find(|(_, request)| request.last.as_ref().unwrap().state == "approved").unwrap()
}

fn ending(record: &mut Record) -> &mut Ending {
    approved(record).1.last.as_mut().unwrap()
}

fn card(record: &mut Record, screen: usize) -> &mut Seen {
    let title = approved(record).1.title.clone();
    record.screens[screen].messages.iter_mut().rfind(|message| card_of(message) == Some(&title)).unwrap()
}

fn add_run(record: &mut Record, state: &str, result: &str) {
    let agents = vec![Part { request: "unheard".into(), result: result.into(), cause: None }];
    let slot = Some(Default::default());
    let run = Run { id: "planted".into(), checkin: "rounds".into(), state: state.into(), slot, agents };
    record.runs.insert(run.id.clone(), run);
}

/// Adds messages to one chat, and kills, each so many seconds from now.
fn post(record: &mut Record, messages: &[(u64, &str)], kills: &[(u64, u64)]) {
    let (now, screen) = (Instant::now(), &mut record.screens[0]);
    let (at, room) = (|second| now + Duration::from_secs(second), screen.rooms[0]);
    for &(second, text) in messages {
        let (arrived, like) = (at(second), screen.messages[0].clone());
        screen.messages.push(Seen { room, id: -(second as i64), text: text.into(), arrived, in_doubt: false, ..like });
        screen.writes.push(Write { call: fakes::Call::Send, room, arrived, in_doubt: false });
    }
    record.kills.extend(kills.iter().map(|&(signalled, over)| Kill { signalled: at(signalled), over: at(over) }));
}
