//! Cuts a text into messages: between blocks if it can, then lines, then words, then graphemes.

use unicode_segmentation::UnicodeSegmentation;

use super::render::{Size, same_code_block};
use super::{ChatMarkup, Line, Row, Text};

const SPARE_ENTITIES: usize = 12;
/// The most that the tags of one spare entity, and one reserved character, take as HTML.
const ENTITY_BYTES: usize = 50;
const CHARACTER_BYTES: usize = 6;
/// Parts are allowed this length whatever is reserved, or there would be no end of them.
const SHORTEST_PART: usize = 64;
const ELLIPSIS: &str = " …";

impl Text {
    /// Parts that each fit with `reserve` characters and a dozen entities to spare. An empty text has none.
    pub fn split(&self, markup: &ChatMarkup, reserve: usize) -> Vec<Text> {
        let reserve = reserve.min(markup.limit.length - SHORTEST_PART);
        let mut cutter = Cutter::new(self, markup, reserve);
        let mut parts = Vec::new();
        while !cutter.is_done() {
            parts.push(cutter.next_part(Aim::CleanBreak));
        }
        parts.retain(|part| !part.is_empty());
        parts
    }

    /// The beginning that fits with the same to spare, and whether anything was cut. An ellipsis marks the cut.
    pub fn shortened(&self, markup: &ChatMarkup, reserve: usize) -> (Text, bool) {
        let mut cutter = Cutter::new(self, markup, reserve);
        let whole = cutter.next_part(Aim::Fill);
        if cutter.is_done() {
            return (whole, false);
        }
        let reserve = reserve.saturating_add(ELLIPSIS.chars().count());
        let mut start = Cutter::new(self, markup, reserve).next_part(Aim::Fill);
        match start.rows.last_mut() {
            Some(last) => last.line = last.line.slice(0..last.line.text().trim_end().len()).plain(ELLIPSIS),
            None if reserve <= markup.limit.length => start.push(Line::new().plain(ELLIPSIS.trim_start())),
            None => {}
        }
        (start, true)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Aim {
    /// Gives up room for a better place to break, but always moves on.
    CleanBreak,
    /// Takes all that fits, which may be nothing.
    Fill,
}

struct Cutter<'a> {
    markup: &'a ChatMarkup,
    budget: Size,
    rows: &'a [Row],
    /// The bytes of the first row that earlier parts took.
    taken: usize,
}

impl<'a> Cutter<'a> {
    fn new(text: &'a Text, markup: &'a ChatMarkup, reserve: usize) -> Self {
        let limit = markup.limit;
        let reserve = reserve.min(limit.length);
        let budget = Size {
            length: limit.length - reserve,
            bytes: limit.bytes - reserve * CHARACTER_BYTES - SPARE_ENTITIES * ENTITY_BYTES,
            entities: limit.entities - SPARE_ENTITIES,
        };
        Self { markup, budget, rows: text.shown(), taken: 0 }
    }

    fn is_done(&self) -> bool {
        self.rows.is_empty()
    }

    fn next_part(&mut self, aim: Aim) -> Text {
        while self.taken == 0 && self.rows.first().is_some_and(|row| row.line.is_blank()) {
            self.rows = &self.rows[1..];
        }
        let mut part: Vec<Row> = Vec::new();
        let mut used = Size::default();
        let mut block_break = None;
        while let Some(row) = self.rows.first() {
            let half_full = used.share_of(self.budget) >= 0.5;
            if half_full && part.last().is_some_and(|last| starts_block(last, row)) {
                block_break = Some((part.len(), self.rows));
            }
            if let Some((rest, cost)) = self.rest_of_row(part.last(), used) {
                part.push(rest);
                used = used + cost;
                self.advance(row.line.text().len());
                continue;
            }
            if aim == Aim::CleanBreak {
                if let Some((length, rows)) = block_break {
                    part.truncate(length);
                    self.rows = rows;
                    break;
                }
                if half_full || self.rest_of_row(None, Size::default()).is_some() {
                    break;
                }
            }
            let mut end = self.longest_start(part.last(), used);
            if end == self.taken && part.is_empty() && aim == Aim::CleanBreak {
                end = row.line.text().ceil_char_boundary(end + 1);
            }
            if end > self.taken {
                part.push(self.piece(end));
                self.advance(end);
            }
            break;
        }
        Text::of(&part)
    }

    /// All that is left of the first row, if it fits on top of `used`.
    fn rest_of_row(&self, before: Option<&Row>, used: Size) -> Option<(Row, Size)> {
        let end = self.rows[0].line.text().len();
        // Not measuring what is plainly too long keeps one huge line linear.
        if end - self.taken > self.budget.length * char::MAX_LEN_UTF8 {
            return None;
        }
        let rest = self.piece(end);
        let cost = Size::of(self.markup, before, &rest);
        (used + cost).within(self.budget).then_some((rest, cost))
    }

    /// Where a piece of the first row ends that fits on top of `used`.
    fn longest_start(&self, before: Option<&Row>, used: Size) -> usize {
        let rest = &self.rows[0].line.text()[self.taken..];
        let left = Size {
            length: self.budget.length - used.length,
            bytes: self.budget.bytes - used.bytes,
            entities: self.budget.entities - used.entities,
        };
        let mut most = rest.char_indices().nth(left.length).map_or(rest.len(), |(at, _)| at);
        loop {
            let length = break_before(rest, most, before.is_none());
            let cost = Size::of(self.markup, before, &self.piece(self.taken + length));
            if length == 0 || cost.within(left) {
                return self.taken + length;
            }
            most = (length as f64 / cost.share_of(left).max(1.02)) as usize;
        }
    }

    fn piece(&self, end: usize) -> Row {
        let row = &self.rows[0];
        Row { line: row.line.slice(self.taken..end), ..*row }
    }

    fn advance(&mut self, end: usize) {
        self.taken = end;
        if end == self.rows[0].line.text().len() {
            (self.rows, self.taken) = (&self.rows[1..], 0);
        }
    }
}

fn starts_block(before: &Row, row: &Row) -> bool {
    let either_is_code = before.code.is_some() || row.code.is_some();
    if either_is_code { !same_code_block(before, row) } else { row.line.is_blank() }
}

/// The best place to break within `most` bytes. Only a piece that has a part to itself breaks inside a grapheme.
fn break_before(text: &str, most: usize, alone: bool) -> usize {
    let most = text.floor_char_boundary(most);
    // One more character tells whether a grapheme ends at `most`.
    let window = &text[..text.ceil_char_boundary(most + 1)];
    let (mut word, mut grapheme, mut after_space) = (0, 0, false);
    for (at, cluster) in window.grapheme_indices(true) {
        let is_space = cluster.starts_with(char::is_whitespace);
        if after_space || is_space {
            word = at;
        }
        (grapheme, after_space) = (at, is_space);
    }
    // A short word is never broken, and a long one only if keeping it whole would waste much room.
    let next_word_is_short = text[word..].chars().take(SHORTEST_PART).any(char::is_whitespace);
    if word > most / 2 || (next_word_is_short && (word > 0 || !alone)) {
        word
    } else if grapheme > 0 || !alone {
        grapheme
    } else {
        most
    }
}
