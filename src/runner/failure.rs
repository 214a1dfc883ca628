//! Why a run gave no answer, in words that fit one line of a digest.

use crate::domain::checkins::run::{EMPTY_OUTPUT, TIMED_OUT};
use crate::domain::{LockoutCause, Span, Time};
use crate::secrets;
use regex::regex;

const CAUSE_CHARS: usize = 200;

/// Why the caller ended a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stop {
    #[error("{TIMED_OUT} {0}")]
    TimedOut(Span),
    #[error("stopped by a shutdown")]
    Shutdown,
    #[error("stopped on request")]
    Asked,
}

/// Any text in it from the agent is redacted and on one line.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    #[error("{program} was not found")]
    NotFound { program: String },
    #[error("could not start {program}: {reason}")]
    NotStarted { program: String, reason: String },
    #[error("exit {code}{}", after_colon(said))]
    Exit { code: i32, said: String },
    #[error("killed by {signal}{}", after_colon(said))]
    Killed { signal: String, said: String },
    #[error("{EMPTY_OUTPUT}")]
    Empty,
    #[error("more than {} KiB of output", limit / 1024)]
    TooLong { limit: usize },
    #[error("output in an unknown form{}", after_colon(start))]
    Unreadable { start: String },
    /// The runtime or the endpoint itself said that the run failed.
    #[error("{reason}")]
    Reported { reason: String },
    /// The runtime said plainly that its account can't be used now.
    #[error("{said}")]
    LockedOut { cause: LockoutCause, resets_at: Option<Time>, said: String },
    #[error("cut short ({reason}) before {call:?} had finished")]
    CutShort { reason: String, call: String },
    #[error("{variable} is not set")]
    NoKey { variable: String },
    #[error("no answer from {host}: {reason}")]
    Unreachable { host: String, reason: String },
    #[error("HTTP {status}{}", after_colon(said))]
    Http { status: u16, said: String },
    #[error("{why}")]
    Stopped { why: Stop },
}

impl Failure {
    pub fn not_started(program: impl ToString, reason: impl Into<String>) -> Self {
        Self::NotStarted { program: program.to_string(), reason: reason.into() }
    }

    pub(super) fn reported(reason: &str) -> Self {
        let reason = Some(opening(reason)).filter(|reason| !reason.is_empty());
        Self::Reported { reason: reason.unwrap_or_else(|| "failed without saying why".into()) }
    }

    /// It was ended from outside, which says nothing about the agent or its account.
    pub fn was_called_off(&self) -> bool {
        matches!(self, Self::Stopped { why: Stop::Asked | Stop::Shutdown })
    }

    /// Whether other launches on the same account would fail alike, and until when.
    pub fn lockout(&self) -> Option<(LockoutCause, Option<Time>)> {
        let plain_limit = regex!(r"(?i)usage limit|hit your (?:\w+ )?limit|credit balance is too low");
        let plain_sign_in = regex!(r"(?i)please run /login|oauth token (?:has )?(?:expired|been revoked)");
        let limit = regex!(r"(?i)rate.?limit|quota|resource.exhausted|too many requests");
        let sign_in = regex!(
            r"(?i)authentication (?:is )?required|not (?:logged|signed) in|(?:log|sign) in again|invalid api key|401 unauthorized"
        );
        let cause = match self {
            Self::LockedOut { cause, resets_at, .. } => return Some((*cause, *resets_at)),
            Self::Http { status, .. } => lockout_by_status((*status).into())?,
            // A script may meet the limits of any service, so only the words of an agent's own runtime count there.
            Self::Exit { said, .. } | Self::Reported { reason: said } if plain_limit.is_match(said) => {
                LockoutCause::UsageLimit
            }
            Self::Exit { said, .. } | Self::Reported { reason: said } if plain_sign_in.is_match(said) => {
                LockoutCause::SignIn
            }
            Self::Reported { reason } if limit.is_match(reason) => LockoutCause::UsageLimit,
            Self::Reported { reason } if sign_in.is_match(reason) => LockoutCause::SignIn,
            _ => return None,
        };
        Some((cause, None))
    }

    pub(super) fn unreadable(output: &str) -> Self {
        match opening(output) {
            start if start.is_empty() => Self::Empty,
            start => Self::Unreadable { start },
        }
    }
}

impl From<Stop> for Failure {
    fn from(why: Stop) -> Self {
        Self::Stopped { why }
    }
}

pub(super) fn lockout_by_status(status: u64) -> Option<LockoutCause> {
    match status {
        401 => Some(LockoutCause::SignIn),
        402 | 429 => Some(LockoutCause::UsageLimit),
        _ => None,
    }
}

fn after_colon(detail: &str) -> String {
    if detail.is_empty() { String::new() } else { format!(": {detail}") }
}

/// A program's output without secrets, terminal codes or surrounding space.
pub(super) fn readable(output: &str) -> String {
    let is_unprintable = |c: char| c == '\u{feff}' || (c.is_control() && !"\n\r\t".contains(c));
    let text = crate::domain::output::without_terminal_codes(output)
        .replace(is_unprintable, "")
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    secrets::redact(text.trim()).into_owned()
}

/// The start of `text`, on one short line.
pub(super) fn opening(text: &str) -> String {
    let line = readable(text).split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(CAUSE_CHARS) {
        Some((cut, _)) => format!("{}…", &line[..cut]),
        None => line,
    }
}

/// As many of the last lines of `text` as fit one short line. Stack frames would crowd out the error above them.
pub(super) fn last_words(text: &str) -> String {
    let text = readable(text);
    let is_frame = |line: &str| line.starts_with([' ', '\t']) && line.trim_start().starts_with("at ");
    let mut lines = text.lines().rev().filter(|line| !is_frame(line) && line.contains(char::is_alphanumeric));
    let mut words = opening(lines.next().unwrap_or_default());
    for line in lines.take(2) {
        let longer = format!("{} · {words}", opening(line));
        if longer.chars().count() > CAUSE_CHARS {
            break;
        }
        words = longer;
    }
    words
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::domain::seeded;

    #[test]
    fn the_error_above_a_stack_trace_is_the_cause() {
        let stderr = "\x1b[31mError: no key\x1b[0m\r\n    at main (a.js:1)\r\n    at run (a.js:2)\r\n}\r\n";
        assert_eq!(last_words(stderr), "Error: no key");
        assert_eq!(last_words("one\ntwo\n\nthree\nfour\n"), "two · three · four");
    }

    #[test]
    fn each_failure_is_put_into_words() {
        let failures = [
            (Stop::TimedOut(Span::minutes(3)).into(), "timed out after 3m"),
            (Stop::Asked.into(), "stopped on request"),
            (Failure::Exit { code: 3, said: String::new() }, "exit 3"),
            (Failure::reported(" \n"), "failed without saying why"),
            (Failure::unreadable("\n"), "empty output"),
        ];
        for (failure, words) in failures {
            assert_eq!(failure.to_string(), words);
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_cause_is_one_short_line_with_no_piece_of_a_secret(before in "(?s).{0,250}", after in "(?s).{0,250}") {
            let text = format!("{before} crew_{} {after}", "5e".repeat(24));
            for cause in [opening(&text), last_words(&text)] {
                prop_assert!(cause.chars().count() <= CAUSE_CHARS + 1);
                prop_assert!(!cause.contains(char::is_control) && !cause.contains("5e5e"), "{cause:?}");
            }
        }
    }
}
