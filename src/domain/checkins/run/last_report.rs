//! What a check-in remembers of each agent, and what it tells the agent of that.

use super::items::{self, Item};
use std::collections::BTreeMap;
use std::time::Duration;

use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

use crate::domain::conversations::tool_call::opening;
use crate::domain::conversations::turn_prompt::quoted;
use crate::domain::{Instruction, Mail, Part, PartResult, TaskSummary, Time, between, headline, sha256, stamp};

const REPORT_CHARS: usize = 2000;
pub const MOST_TASKS: usize = 20;
const MOST_LABELS: usize = 50;
const MAIL_CHARS: usize = 12_000;

/// An agent's latest news.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LastReport {
    text: String,
    at: Time,
    /// Of the whole report, whatever its spacing and bullets.
    fingerprint: String,
    tasks: Vec<String>,
    /// When people were last told of it. Cleared when the agent is all clear, since news that returns is news.
    told_at: Option<Time>,
    /// By their labels, which stay until the agent is all clear or has long left them out.
    items: BTreeMap<String, Told>,
    /// Of the lines that have no label, in a report where some have one.
    unlabelled: String,
    /// What its precheck came to before its last successful run.
    pub precheck: String,
}

/// An item that people know of.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Told {
    /// How many items had the label.
    count: usize,
    numbers: Vec<String>,
    /// When it was last in a digest.
    at: Time,
    /// Since when the agent's reports have been without it.
    gone_since: Option<Time>,
}

fn fingerprint(report: &str) -> String {
    let words =
        report.lines().flat_map(|line| line.split_whitespace().skip_while(|word| ["-", "*", "•"].contains(word)));
    sha256(words.collect::<Vec<_>>().join(" "))
}

impl LastReport {
    /// Takes out of the part what people were told less than `within` ago, and remembers the rest.
    pub fn sift(&mut self, part: &mut Part, now: Time, within: Duration, is_alarming: impl Fn(&str) -> bool) {
        if part.result == PartResult::Quiet && !part.was_skipped {
            (self.told_at, self.items) = Default::default();
        }
        if part.result != PartResult::News {
            return;
        }
        let (whole, items) = (fingerprint(&part.report), items::of(&part.report));
        let has_acted = part.urgent_sent || part.tasks.iter().any(|task| !self.tasks.contains(task));
        let may_repeat = !within.is_zero() && !has_acted;
        let is_same = may_repeat && whole == self.fingerprint && !is_alarming(&part.report);
        let is_recent = |told: &Time| between(*told, now) < within;
        let text = opening(&part.report, REPORT_CHARS);
        if items.iter().any(|item| item.label.is_some()) {
            let (new, due) = self.sift_items(&items, now, within, |item| {
                has_acted || is_alarming(&item.shown) || item.is_marked && !is_same
            });
            part.is_reminder = new.is_empty() && !due.is_empty();
            part.unchanged_since = self.told_at.filter(|_| new.is_empty() && due.is_empty());
            let is_told = |item: &Item| part.unchanged_since.is_some() || new.contains(&item) || due.contains(&item);
            let is_shown = |(at, item): &(usize, &Item)| {
                is_told(item) || item.leads_in() && items[at + 1..].iter().take_while(|it| !it.leads_in()).any(is_told)
            };
            let shown = items.iter().enumerate().filter(is_shown).map(|(_, item)| item);
            part.report = Vec::from_iter(shown.map(|item| item.shown.as_str())).join("\n").trim().into();
        } else {
            part.unchanged_since = self.told_at.filter(|told| is_same && is_recent(told));
        }
        (self.text, self.at, self.fingerprint) = (text, now, whole);
        if part.unchanged_since.is_some() {
            (part.result, part.tasks) = (PartResult::Quiet, Vec::new());
        } else {
            (self.told_at, self.tasks) = (Some(now), part.tasks.iter().take(MOST_TASKS).cloned().collect());
        }
    }

    /// The items that are news, and those that still hold and have not been shown for `within`.
    fn sift_items<'a>(
        &mut self,
        items: &'a [Item],
        now: Time,
        within: Duration,
        must_be_told: impl Fn(&Item) -> bool,
    ) -> (Vec<&'a Item>, Vec<&'a Item>) {
        let mut earlier = std::mem::take(&mut self.items);
        earlier.retain(|_, told| between(told.gone_since.unwrap_or(now), now) < within);
        let is_plain = |item: &&Item| item.label.is_none() && !item.leads_in();
        let plain = fingerprint(&Vec::from_iter(items.iter().filter(is_plain).map(|item| &*item.shown)).join("\n"));
        let has_new_lines = std::mem::replace(&mut self.unlabelled, plain) != self.unlabelled || earlier.is_empty();
        let (mut new, mut due) = (Vec::new(), Vec::new());
        for item in items {
            let Some(label) = &item.label else {
                new.extend((must_be_told(item) || has_new_lines && is_plain(&item)).then_some(item));
                continue;
            };
            let alike = items.iter().filter(|other| other.label == item.label);
            let count = alike.clone().count();
            let mut numbers: Vec<_> = alike.flat_map(|other| other.numbers.clone()).collect();
            numbers.sort();
            let mut at = now;
            match earlier
                .get(label)
                .filter(|told| told.numbers == numbers && count <= told.count && !must_be_told(item))
            {
                None => new.push(item),
                Some(told) if between(told.at, now) >= within => due.push(item),
                Some(told) => at = told.at,
            }
            if self.items.len() < MOST_LABELS {
                self.items.insert(label.clone(), Told { count, numbers, at, gone_since: None });
            }
        }
        for (label, told) in earlier.into_iter().take(MOST_LABELS - self.items.len()) {
            self.items.entry(label).or_insert(Told { gone_since: told.gone_since.or(Some(now)), ..told });
        }
        (new, due)
    }
}

/// What stands for `{memory}`, and the mail that it holds whole. It is empty if there is nothing to remember.
pub fn recollection(
    instructions: &[&Instruction],
    last: Option<&LastReport>,
    (tasks, total_tasks): (&[TaskSummary], usize),
    mail: Vec<Mail>,
    zone: Tz,
) -> (String, Vec<Mail>) {
    let (mut text, mut whole, mut room) = (String::new(), Vec::new(), MAIL_CHARS);
    let mut add = |heading: &str, words: &str| text += &format!("{heading}:\n{}\n", quoted(words));
    for Instruction { by, text: words, .. } in instructions {
        add(&format!("A standing instruction from {by}, which you must follow"), words);
    }
    if let Some(last) = last.filter(|last| !last.text.is_empty()) {
        let since = if last.told_at.is_none() { ", since when you have been all clear" } else { "" };
        let heading = format!("Your last report, of {}{since}", stamp(last.at, zone));
        add(&format!("{heading}. Keep its labels, and its words for what hasn't changed"), &last.text);
    }
    if !tasks.is_empty() {
        let mut lines: Vec<_> = tasks.iter().map(|task| format!("{}: {}", task.id, headline(&task.title))).collect();
        lines.extend((total_tasks > tasks.len()).then(|| format!("and {} more", total_tasks - tasks.len())));
        add("Your open tasks, which need no second copy", &lines.join("\n"));
    }
    for one in mail {
        let about = one.summary.as_ref().map(|title| format!(" on {:?}", headline(title))).unwrap_or_default();
        let (length, heading) =
            (one.text.chars().count(), format!("Mail from {}{about}, of {}", one.from, stamp(one.at, zone)));
        if length <= room {
            add(&heading, &one.text);
            whole.push(one);
            room -= length;
        } else if length > MAIL_CHARS && room >= REPORT_CHARS {
            add(&format!("{heading}. Read all of it with `crewline inbox`"), &opening(&one.text, REPORT_CHARS));
            room -= REPORT_CHARS;
        }
    }
    (text.trim_end().into(), whole)
}
