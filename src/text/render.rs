//! Turns rows into a message, and counts what they take of one.

use std::ops::Add;

use super::{Look, Row, Style, Text, usernames};

/// How a platform writes text, and how much of it one message holds.
pub struct ChatMarkup {
    pub limit: Size,
    /// Writes one row, given the blocks that open and close at it.
    pub write: fn(&Row, Edge, Edge) -> String,
    /// What a row takes of the limit, given its forms with and without markup.
    pub measure: fn(&str, &str) -> Size,
    /// The platform gives a message back with its markup.
    pub is_read_back: bool,
}

/// The blocks that begin, or that end, at a row.
#[derive(Clone, Copy)]
pub struct Edge {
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
pub struct Size {
    pub length: usize,
    pub bytes: usize,
    pub entities: usize,
}

impl Size {
    /// What `row` adds after `before`. The row that opens a block pays for closing it, so that costs add up.
    /// It covers the forms without markup and without mentions too, which may be the longer ones.
    pub fn of(markup: &ChatMarkup, before: Option<&Row>, row: &Row) -> Self {
        let edge = Edge::opening(before, row);
        let line_end = usize::from(before.is_some());
        let line_end = Self { length: line_end, bytes: line_end, entities: 0 };
        let of_form = |row: &Row| line_end + (markup.measure)(&(markup.write)(row, edge, edge), &plain(row));
        let cost = of_form(row);
        if !row.line.spans().any(|(_, look)| matches!(look, Look::Mention(_))) {
            return cost;
        }
        let other = of_form(&Row { line: row.line.mentioning_only(&[]), ..*row });
        Self {
            length: cost.length.max(other.length),
            bytes: cost.bytes.max(other.bytes),
            entities: cost.entities.max(other.entities),
        }
    }

    pub fn within(self, limit: Size) -> bool {
        self.length <= limit.length && self.bytes <= limit.bytes && self.entities <= limit.entities
    }

    /// The greatest share that this takes of any of the limits.
    pub fn share_of(self, limit: Size) -> f64 {
        let share = |used: usize, most: usize| used as f64 / most.max(1) as f64;
        share(self.length, limit.length).max(share(self.bytes, limit.bytes)).max(share(self.entities, limit.entities))
    }
}

impl Add for Size {
    type Output = Size;

    fn add(self, other: Size) -> Size {
        Self {
            length: self.length + other.length,
            bytes: self.bytes + other.bytes,
            entities: self.entities + other.entities,
        }
    }
}

impl Text {
    pub fn render(&self, markup: &ChatMarkup) -> String {
        let write = markup.write;
        let rows = self.shown();
        let lines = rows.iter().enumerate().map(|(index, row)| {
            write(row, Edge::opening(rows[..index].last(), row), Edge::closing(row, rows.get(index + 1)))
        });
        lines.collect::<Vec<_>>().join("\n")
    }

    /// Runs of rows that are one paragraph, quote or code block, for a platform that takes structure and not markup.
    pub fn blocks(&self) -> impl Iterator<Item = &[Row]> {
        self.shown().chunk_by(|row, next| match (row.code, next.code) {
            (None, None) => row.quoted == next.quoted,
            _ => same_code_block(row, next),
        })
    }

    /// For a message sent without markup. Quotes, code and struck words are marked as in Markdown, and a word joiner
    /// keeps an `@name` inert.
    pub fn to_plain(&self) -> String {
        self.shown().iter().map(plain).collect::<Vec<_>>().join("\n")
    }

    /// How much of a message's length this takes.
    pub fn size(&self, markup: &ChatMarkup) -> usize {
        self.costs(markup).map(|cost| cost.length).sum()
    }

    pub fn fits(&self, markup: &ChatMarkup) -> bool {
        let mut used = Size::default();
        self.costs(markup).all(|cost| {
            used = used + cost;
            used.within(markup.limit)
        })
    }

    fn costs(&self, markup: &ChatMarkup) -> impl Iterator<Item = Size> {
        let rows = self.shown();
        rows.iter().enumerate().map(move |(index, row)| Size::of(markup, rows[..index].last(), row))
    }
}

/// For where a tab would shrink to one space, and so lose its indentation.
pub fn without_tabs(text: &str) -> String {
    text.replace('\t', "        ")
}

fn plain(row: &Row) -> String {
    let mut line = String::from(if row.quoted { "> " } else { "" });
    for (text, look) in row.line.spans() {
        let mark = match look {
            Look::Code => "`",
            Look::Styled(Style { struck: true, .. }) => "~~",
            Look::Styled(_) | Look::Mention(_) => "",
        };
        line.extend([mark, &without_tabs(text), mark]);
    }
    for name in usernames(&line).iter().rev() {
        line.insert(name.start + 1, '\u{2060}');
    }
    line
}
