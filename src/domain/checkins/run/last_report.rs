//! What a check-in remembers of each agent, and what it tells the agent of that.

use std::fmt::Write;
use std::time::Duration;

use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

use crate::domain::conversations::tool_call::opening;
use crate::domain::conversations::turn_prompt::quoted;
use crate::domain::{Mail, Part, PartResult, Task, Time, between, headline, sha256, stamp};

const REPORT_CHARS: usize = 2000;
const MOST_TASKS: usize = 20;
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
}

fn fingerprint(report: &str) -> String {
    let words =
        report.lines().flat_map(|line| line.split_whitespace().skip_while(|word| ["-", "*", "•"].contains(word)));
    sha256(words.collect::<Vec<_>>().join(" "))
}

impl LastReport {
    /// When people were told of the part's news, if that is unchanged and was less than `within` before `now`.
    pub fn told_of(&self, part: &Part, now: Time, within: Duration) -> Option<Time> {
        let is_same =
            fingerprint(&part.report) == self.fingerprint && part.tasks.iter().all(|task| self.tasks.contains(task));
        self.told_at.filter(|told| is_same && between(*told, now) < within)
    }

    pub fn take_in(&mut self, part: &Part, now: Time) {
        match part.result {
            PartResult::News => {
                let (text, tasks) =
                    (opening(&part.report, REPORT_CHARS), part.tasks.iter().take(MOST_TASKS).cloned().collect());
                *self = Self { text, at: now, fingerprint: fingerprint(&part.report), tasks, told_at: Some(now) };
            }
            PartResult::Quiet if part.unchanged_since.is_some() => self.at = now,
            PartResult::Quiet => self.told_at = None,
            PartResult::Waiting | PartResult::Working | PartResult::Failed => {}
        }
    }
}

/// What stands for `{memory}`, and the mail that it holds whole. It is empty if there is nothing to remember.
pub fn recollection<'a>(
    last: Option<&LastReport>,
    tasks: &[&Task],
    mail: &'a [Mail],
    zone: Tz,
) -> (String, Vec<&'a Mail>) {
    let (mut text, mut whole, mut room) = (String::new(), Vec::new(), MAIL_CHARS);
    if let Some(last) = last.filter(|last| !last.text.is_empty()) {
        let since = if last.told_at.is_none() { ", since when you have been all clear" } else { "" };
        let _ = writeln!(
            text,
            "Your last report, of {}{since}. Keep its words for what hasn't changed:",
            stamp(last.at, zone)
        );
        let _ = writeln!(text, "{}", quoted(&last.text));
    }
    if !tasks.is_empty() {
        let mut lines: Vec<_> =
            tasks.iter().take(MOST_TASKS).map(|task| format!("{}: {}", task.id, headline(&task.title))).collect();
        lines.extend((tasks.len() > MOST_TASKS).then(|| format!("and {} more", tasks.len() - MOST_TASKS)));
        let _ = writeln!(text, "Your open tasks, which need no second copy:\n{}", quoted(&lines.join("\n")));
    }
    for one in mail {
        let about = one.summary.as_ref().map(|title| format!(" on {:?}", headline(title))).unwrap_or_default();
        let (length, heading) =
            (one.text.chars().count(), format!("Mail from {}{about}, of {}", one.from, stamp(one.at, zone)));
        if length <= room {
            let _ = writeln!(text, "{heading}:\n{}", quoted(&one.text));
            whole.push(one);
            room -= length;
        } else if length > MAIL_CHARS && room >= REPORT_CHARS {
            let _ = writeln!(
                text,
                "{heading}. Read all of it with `crewline inbox`:\n{}",
                quoted(&opening(&one.text, REPORT_CHARS))
            );
            room -= REPORT_CHARS;
        }
    }
    (text.trim_end().into(), whole)
}
