//! Draws Markdown's structure in characters, since a chat has no lists, headings or tables.

use std::mem::take;

use super::markdown::{self, Block, Node};
use super::{INNER_QUOTE, Line, Row, Text};

/// Deeper nesting would leave a phone no room for the words.
const DEEPEST: usize = 4;
const INDENT: &str = "   ";
const CELL_BORDER: &str = " │ ";
const RULE: &str = "──────────";

impl Text {
    pub fn markdown(source: &str) -> Self {
        let mut drawing = Drawing::default();
        markdown::read(source, |node| drawing.add(node));
        drawing.text
    }
}

#[derive(Default)]
struct Drawing {
    text: Text,
    quotes: usize,
    items: usize,
    /// The bullet or number that the next line starts with.
    marker: Option<String>,
}

impl Drawing {
    fn add(&mut self, node: Node) {
        match node {
            Node::Open(Block::Quote) => self.quotes += 1,
            Node::Close(Block::Quote) => self.quotes -= 1,
            Node::Open(Block::Item(number)) => {
                self.end_marker();
                let bullet = if self.items == 0 { "• " } else { "◦ " };
                self.marker = Some(number.map_or(bullet.into(), |number| number + ". "));
                self.items += 1;
            }
            Node::Close(Block::Item(_)) => {
                self.end_marker();
                self.items -= 1;
            }
            Node::Checkbox(mark) => {
                let number = self.marker.take().filter(|marker| marker.starts_with(|c: char| c.is_ascii_digit()));
                self.marker = Some(number.unwrap_or_default() + mark);
            }
            Node::Gap if self.text.rows.last().is_some_and(|row| !row.line.is_blank()) => self.push(Line::new()),
            Node::Line(line) => self.push_indented(&line),
            Node::Rule => self.push_indented(&Line::new().plain(RULE)),
            Node::Cells(cells) => {
                // The cells which pad a short row draw no border.
                let filled = cells.iter().rposition(|cell| !cell.text().is_empty()).map_or(0, |last| last + 1);
                let row = cells.into_iter().take(filled).reduce(|row, cell| row.plain(CELL_BORDER).join(&cell));
                row.inspect(|row| self.push_indented(row));
            }
            Node::Code { language, source } => {
                self.end_marker();
                let block = Text::verbatim(&source, Some(&language));
                self.text.append(if self.quotes > 0 { block.quoted() } else { block });
            }
            Node::Open(_) | Node::Close(_) | Node::Gap => {}
        }
    }

    /// Gives a marker a line of its own when no text follows it.
    fn end_marker(&mut self) {
        if self.marker.is_some() {
            self.push_indented(&Line::new());
        }
    }

    fn push_indented(&mut self, line: &Line) {
        let marker = take(&mut self.marker);
        let bars = INNER_QUOTE.repeat(self.quotes.saturating_sub(1).min(DEEPEST));
        let indent = INDENT.repeat((self.items - usize::from(marker.is_some())).min(DEEPEST));
        self.push(Line::new().plain(bars + &indent + &marker.unwrap_or_default()).join(line));
    }

    fn push(&mut self, line: Line) {
        self.text.rows.push(Row { line, quoted: self.quotes > 0, code: None });
    }
}
