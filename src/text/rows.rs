//! Lays a text out as rows, since a chat has no tables.

use super::markdown::{self, Node, Syntax};
use super::{Format, Line, Text};

const CELL_BORDER: &str = " │ ";

impl Text {
    pub fn markdown(source: &str) -> Self {
        Self::read(source, Syntax::Markdown)
    }

    pub fn read(source: &str, syntax: Syntax) -> Self {
        let mut text = Text::new();
        markdown::read(source, syntax, |node| text.add(node));
        text
    }

    fn add(&mut self, node: Node) {
        match node {
            Node::Line { lead, words } => self.push(Line::new().plain(lead).join(&words)),
            Node::Table { rows, .. } => rows.into_iter().filter_map(table_row).for_each(|row| self.push(row)),
            Node::Code { label, format, source } => {
                let language = if label.is_empty() && format == Format::Diff { "diff" } else { &label };
                self.append(Text::verbatim(&source, Some(language)));
            }
            Node::Gap if self.rows.last().is_some_and(|row| !row.line.is_blank()) => self.push(Line::new()),
            Node::Gap => {}
        }
    }
}

/// Empty cells at the end draw no border.
fn table_row(cells: Vec<Line>) -> Option<Line> {
    let filled = cells.iter().rposition(|cell| !cell.text().is_empty())?;
    cells.into_iter().take(filled + 1).reduce(|row, cell| row.plain(CELL_BORDER).join(&cell))
}
