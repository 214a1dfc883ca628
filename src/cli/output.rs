//! Results go to standard output, and everything else to standard error.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use chrono::Local;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use super::{CommandError, Exit, Result};
use crate::domain::output::without_colours;
use crate::domain::{Time, between, spoken};
use crate::{client, secrets};

#[derive(Clone, Copy, clap::Args)]
pub struct Format {
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

impl Format {
    /// Prints `data` as JSON, or as `describe` words it. That is how most verbs succeed.
    pub fn print<T: Serialize>(self, data: &T, describe: impl FnOnce(&T) -> String) -> Result {
        self.offer(data, describe).map(|_| Exit::Success)
    }

    /// Like [`Format::print`], and tells whether anyone is still reading.
    pub fn offer<T: Serialize>(self, data: &T, describe: impl FnOnce(&T) -> String) -> Result<bool> {
        match self.json {
            true => offer(&serde_json::to_string(data).map_err(anyhow::Error::new)?),
            false => offer(&describe(data)),
        }
    }
}

/// A reader that has gone away is no failure, and leaves the exit status to tell the outcome.
pub fn print(text: &str) -> Result {
    offer(text).map(|_| Exit::Success)
}

fn offer(text: &str) -> Result<bool> {
    if text.is_empty() {
        return Ok(true);
    }
    let (text, mut stdout) = (text.strip_suffix('\n').unwrap_or(text), io::stdout().lock());
    let written =
        if stdout.is_terminal() { writeln!(stdout, "{}", harmless(text)) } else { writeln!(stdout, "{text}") };
    match written {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        Err(error) => Err(CommandError::Output(error)),
    }
}

/// Progress, warnings and errors.
pub fn note(text: impl AsRef<str>) {
    // With standard error closed, there is nowhere left to complain.
    let _ = writeln!(io::stderr(), "{}", harmless(&secrets::redact(text.as_ref())));
}

/// Spells out whatever would steer a terminal or reorder or hide text. The escapes are JSON's, so JSON stays valid.
pub fn harmless(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        let reorders =
            matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        let hides = matches!(c, '\u{200b}' | '\u{2060}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}');
        if reorders || hides || (c.is_control() && !matches!(c, '\n' | '\t')) {
            safe.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            safe.push(c);
        }
    }
    safe
}

pub fn one_line(text: &str) -> String {
    without_colours(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Sets someone's text in from the margin, where it can't pass for this program's own lines.
pub fn indented(text: &str) -> String {
    text.trim_end().lines().map(|line| format!("    {line}").trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

/// A heading, and a text that is set in below it.
pub fn section(heading: impl Display, text: &str) -> String {
    format!("{heading}\n{}", indented(text))
}

/// On a terminal, a last line that counts the time. It is cleared when it is dropped.
pub fn spinner() -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {elapsed_precise} {wide_msg}").expect("a valid template");
    let spinner = ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear);
    if !spinner.is_hidden() {
        spinner.enable_steady_tick(Duration::from_millis(120));
    }
    spinner
}

/// In the reader's time zone.
pub fn when(time: Time) -> String {
    time.with_timezone(&Local).format("%a %-d %b %H:%M").to_string()
}

/// The time since `then`, to the second.
pub fn age(then: Time, now: Time) -> String {
    spoken(Duration::from_secs(between(then, now).as_secs()))
}

/// Rows in aligned columns, one line each.
pub fn columns<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = rows.into_iter().map(|row| row.map(|cell| one_line(&cell))).collect();
    let widths: [usize; N] =
        std::array::from_fn(|at| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0));
    let pad = |cell: &str, width: usize| format!("{cell}{}  ", " ".repeat(width - cell.chars().count()));
    let line = |row: &[String; N]| {
        let cells: String = row.iter().zip(widths).map(|(cell, width)| pad(cell, width)).collect();
        cells.trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// Columns under headings. With no rows it is empty, and `when_empty` goes to standard error.
pub fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    when_empty: &str,
) -> String {
    let mut rows = rows.into_iter().peekable();
    if rows.peek().is_none() {
        note(when_empty);
        return String::new();
    }
    columns(std::iter::once(headings.map(String::from)).chain(rows))
}

/// Losing a race for something is an outcome, not bad usage. It is noted, and gives `None`.
pub fn unless_taken<T>(result: client::Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.is_conflict() => {
            note(error.to_string());
            Ok(None)
        }
        other => Ok(Some(other?)),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn escape_sequences_and_direction_changes_are_spelled_out() {
        assert_eq!(harmless("ok\x1b[2J\rno\u{202e}\u{9b}\r\n\t👩‍💻"), "ok\\u001b[2J\\u000dno\\u202e\\u009b\n\t👩‍💻");
    }

    #[test]
    fn a_cell_can_not_start_a_row_of_its_own() {
        let rows = [["é".into(), "one\ntwo".into()], ["long".into(), String::new()]];
        assert_eq!(columns(rows), "é     one two\nlong");
    }

    proptest! {
        #![proptest_config(crate::domain::seeded())]

        #[test]
        fn json_means_the_same_on_a_terminal(text in "[\\x00-\\xa0\u{2000}-\u{206f}\u{e0041}]*") {
            let shown = harmless(&serde_json::to_string(&text).unwrap());
            prop_assert!(!shown.contains(char::is_control));
            prop_assert_eq!(serde_json::from_str::<String>(&shown).unwrap(), text);
        }
    }
}
