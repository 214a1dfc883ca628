//! Turns rows into a message, and counts what they take of one.

use std::ops::Add;

use super::line::Look;
use super::{Row, Text, discord, telegram};
use crate::domain::place::Platform;

/// The blocks that begin, or that end, at a row.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub quote: bool,
    pub code: bool,
}

impl Edge {
    fn opening(before: Option<&Row>, row: &Row) -> Self {
        Self {
            quote: row.quoted && !before.is_some_and(|before| before.quoted),
            code: row.code.is_some() && !before.is_some_and(|before| same_code_block(before, row)),
        }
    }

    fn closing(row: &Row, after: Option<&Row>) -> Self {
        Self {
            quote: row.quoted && !after.is_some_and(|after| after.quoted),
            code: row.code.is_some() && !after.is_some_and(|after| same_code_block(row, after)),
        }
    }
}

pub(super) fn same_code_block(row: &Row, after: &Row) -> bool {
    row.code.is_some() && after.code.is_some_and(|code| !code.first) && row.quoted == after.quoted
}

/// An amount of each thing that a platform limits.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cost {
    /// UTF-16 units without markup on Telegram, code points with markup on Discord.
    pub length: usize,
    pub bytes: usize,
    pub entities: usize,
}

impl Cost {
    pub fn limit(platform: Platform) -> Self {
        match platform {
            Platform::Telegram => Self { length: 4096, bytes: 32768, entities: 100 },
            Platform::Discord => Self { length: 2000, bytes: usize::MAX, entities: usize::MAX },
        }
    }

    /// What `row` adds after `before`. The row that opens a block pays for closing it, so that costs add up.
    /// It covers the forms without markup and without mentions too, which may be the longer ones.
    pub fn of(platform: Platform, before: Option<&Row>, row: &Row) -> Self {
        let edge = Edge::opening(before, row);
        let line_end = usize::from(before.is_some());
        let of_form = |row: &Row| match platform {
            Platform::Telegram => {
                let html = telegram::row(row, edge, edge);
                Self {
                    length: line_end + plain(row).encode_utf16().count(),
                    bytes: line_end + html.len(),
                    entities: html.matches("</").count(),
                }
            }
            Platform::Discord => {
                let length = discord::row(row, edge, edge).chars().count().max(plain(row).chars().count());
                Self { length: line_end + length, ..Self::default() }
            }
        };
        let cost = of_form(row);
        if !row.line.spans().any(|(_, look)| matches!(look, Look::Mention(_))) {
            return cost;
        }
        let other = of_form(&Row { line: row.line.without_mentions(), ..*row });
        Self {
            length: cost.length.max(other.length),
            bytes: cost.bytes.max(other.bytes),
            entities: cost.entities.max(other.entities),
        }
    }

    pub fn within(self, limit: Cost) -> bool {
        self.length <= limit.length && self.bytes <= limit.bytes && self.entities <= limit.entities
    }

    /// The greatest share that this takes of any of the limits.
    pub fn share_of(self, limit: Cost) -> f64 {
        let share = |used: usize, most: usize| used as f64 / most.max(1) as f64;
        share(self.length, limit.length).max(share(self.bytes, limit.bytes)).max(share(self.entities, limit.entities))
    }
}

impl Add for Cost {
    type Output = Cost;

    fn add(self, other: Cost) -> Cost {
        Self {
            length: self.length + other.length,
            bytes: self.bytes + other.bytes,
            entities: self.entities + other.entities,
        }
    }
}

impl Text {
    /// Telegram's HTML or Discord's Markdown.
    pub fn render(&self, platform: Platform) -> String {
        let write = match platform {
            Platform::Telegram => telegram::row,
            Platform::Discord => discord::row,
        };
        let rows = self.shown();
        let lines = rows.iter().enumerate().map(|(index, row)| {
            write(row, Edge::opening(rows[..index].last(), row), Edge::closing(row, rows.get(index + 1)))
        });
        lines.collect::<Vec<_>>().join("\n")
    }

    /// For a message sent without markup. Quoted lines start with `> `, and a word joiner keeps an `@name` inert.
    pub fn to_plain(&self) -> String {
        self.shown().iter().map(plain).collect::<Vec<_>>().join("\n")
    }

    /// How much of [`Text::room`] this takes.
    pub fn size(&self, platform: Platform) -> usize {
        self.costs(platform).map(|cost| cost.length).sum()
    }

    /// The length of one message.
    pub fn room(platform: Platform) -> usize {
        Cost::limit(platform).length
    }

    pub fn fits(&self, platform: Platform) -> bool {
        let mut used = Cost::default();
        self.costs(platform).all(|cost| {
            used = used + cost;
            used.within(Cost::limit(platform))
        })
    }

    fn costs(&self, platform: Platform) -> impl Iterator<Item = Cost> {
        let rows = self.shown();
        rows.iter().enumerate().map(move |(index, row)| Cost::of(platform, rows[..index].last(), row))
    }
}

fn plain(row: &Row) -> String {
    let mut line = format!("{}{}", if row.quoted { "> " } else { "" }, row.line.text());
    for name in telegram::usernames(&line).iter().rev() {
        line.insert(name.start + 1, '\u{2060}');
    }
    line
}
