//! Reads a check-in agent's reply, and decides whether it is news.
//!
//! Swallowing news is worse than passing on a dull line, so whatever is not understood counts as news.

mod labels;
mod part;
mod phrases;
#[cfg(test)]
mod tests;

use regex::Regex;

use self::labels::{ParsedReply, Status};
use crate::domain::lines;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Quiet,
    News,
    /// The agent said nothing at all, which is a failure.
    Empty,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    pub verdict: Verdict,
    pub urgent_sent: bool,
    pub tasks_created: Vec<String>,
    /// The news, as Markdown. Blank when there is none, or when the tasks and the urgent alert are all of it.
    pub text: String,
}

impl Report {
    /// A line that matches one of `routine`, with or without its bullet, is not news by itself.
    pub fn read(reply: &str, routine: &[Regex]) -> Self {
        let reply = labels::read(reply);
        let is_routine = |line: &str| {
            routine.iter().any(|pattern| pattern.is_match(lines::unbulleted(line)) || pattern.is_match(line.trim()))
        };
        let mut text = news(&reply, &is_routine);
        let has_acted = reply.urgent_sent || !reply.tasks.is_empty();
        let is_wordless = !reply.body.iter().any(|line| says_something(line));
        let verdict = match reply.status {
            _ if has_acted || !text.is_empty() => Verdict::News,
            Some(Status::Updates) if is_wordless => {
                text = "Reported updates, but gave no details.".into();
                Verdict::News
            }
            None if is_wordless && !reply.asides.iter().any(|line| says_something(line)) => Verdict::Empty,
            _ => Verdict::Quiet,
        };
        Self { verdict, urgent_sent: reply.urgent_sent, tasks_created: reply.tasks, text }
    }
}

/// All that a reply says, routine or not, without its labels.
pub fn words(reply: &str) -> String {
    let ParsedReply { asides, body, .. } = labels::read(reply);
    lines::joined(&Vec::from_iter(asides.iter().chain(&body).map(String::as_str)))
}

fn says_something(line: &str) -> bool {
    !lines::is_bare_fence(line) && line.chars().any(|c| !c.is_ascii_punctuation() && !c.is_whitespace())
}

fn news(reply: &ParsedReply, is_routine: &dyn Fn(&str) -> bool) -> String {
    let said = |lines: &'_ [String]| lines.iter().any(|line| says_something(line));
    let body: Vec<_> = reply.body.iter().map(String::as_str).collect();
    let asides: Vec<_> = reply.asides.iter().map(String::as_str).collect();
    let says_nothing = reply.status == Some(Status::Nothing);
    let has_report = reply.has_report_label && said(&reply.body);
    if !says_nothing && !has_report {
        // With neither a report nor a plain status to go by, no line can be set aside as chatter.
        let everything = [asides, body].concat();
        return if is_quiet(&everything, false, is_routine) { String::new() } else { lines::joined(&everything) };
    }

    let claims_updates = reply.status == Some(Status::Updates);
    let says_all_clear = says_nothing || (!claims_updates && body.iter().any(|line| phrases::says_all_clear(line)));
    let mut news = if is_quiet(&body, says_all_clear, is_routine) { Vec::new() } else { body };
    while news.len() > 1 && news.last().is_some_and(|line| line.is_empty() || phrases::is_sign_off(line)) {
        news.pop();
    }
    // Updates that the report only calls all clear must be in the text around it.
    let look_around = claims_updates && reply.body.iter().all(|line| !says_something(line) || phrases::is_filler(line));
    let matters = |line: &&str| phrases::is_alarming(line) || (look_around && !phrases::is_filler(line));
    news.extend(asides.into_iter().filter(|line| says_something(line) && !is_routine(line)).filter(matters));
    lines::joined(&news)
}

/// Reassurance such as "the backups are fine" is quiet only from an agent that `has_said_so` under a label.
fn is_quiet(lines: &[&str], has_said_so: bool, is_routine: &dyn Fn(&str) -> bool) -> bool {
    let said = || lines.iter().filter(|line| says_something(line));
    let mut unexplained = said().filter(|line| !is_routine(line)).peekable();
    if has_said_so {
        return unexplained.all(|line| phrases::is_reassuring(line));
    }
    let has_grounds =
        unexplained.peek().is_none() || said().any(|line| phrases::says_all_clear(line) || is_routine(line));
    has_grounds && unexplained.all(|line| phrases::is_filler(line))
}
