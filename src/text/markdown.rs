//! Reads an agent's text, the same way for every surface.
//!
//! Two texts that mean different things must never look the same. So each line is shown as it was typed, with its
//! indentation and its sign, and a mark is taken away only where a look takes its place: a style, a table or a code
//! block. Whatever is not recognised as one of those stays.

use regex::regex;

pub use super::inline::literal;
use super::{Format, Line, Style, clean, exact, inline, output};
use crate::domain::{KindName, lines};

/// How much of a text is markup.
#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Markdown,
    /// Only its fences. The rest may be run as it stands, where a backtick or a colour code is part of the command.
    Exact,
}

impl Syntax {
    pub fn of(kind: KindName) -> Self {
        if kind == KindName::Permission { Self::Exact } else { Self::Markdown }
    }

    /// The source, with no secret and nothing hidden.
    pub fn clean(self, source: &str) -> String {
        match self {
            Self::Markdown => clean(source),
            Self::Exact => exact(source),
        }
    }
}

pub enum Node {
    Line {
        /// The indentation, and the signs or the number before the words.
        lead: String,
        words: Line,
    },
    Table {
        right_aligned: Vec<bool>,
        /// The first is the head.
        rows: Vec<Vec<Line>>,
    },
    Code {
        /// What follows the opening fence.
        label: String,
        format: Format,
        source: String,
    },
    /// A blank line.
    Gap,
}

/// Hands each node to `render`, in order. None holds a secret or a hidden character.
pub fn read(source: &str, syntax: Syntax, render: impl FnMut(Node)) {
    let source = syntax.clean(source);
    let may_be_output = syntax == Syntax::Exact || !inline::has_literal(&source);
    let mut reader = Reader { syntax, render, may_be_output, in_list: false };
    let all: Vec<&str> = source.lines().collect();
    let mut rest = &all[..];
    while !rest.is_empty() {
        rest = reader.unfenced(rest);
        rest = reader.fenced(rest);
    }
}

struct Reader<Render> {
    syntax: Syntax,
    render: Render,
    /// `false` for a text that the bridge has put together.
    may_be_output: bool,
    /// The last line at the margin was a list's item, so what is indented belongs to that.
    in_list: bool,
}

impl<Render: FnMut(Node)> Reader<Render> {
    /// Reads up to a fence, and returns the lines from there on.
    fn unfenced<'a>(&mut self, all: &'a [&'a str]) -> &'a [&'a str] {
        let (text, rest) = split_before(all, |line| lines::fence(line).is_some());
        // A tool call's fields, one to a line, would pass for YAML.
        let is_meant = |format: &Format| self.syntax == Syntax::Markdown || *format != Format::Yaml;
        if let Some(format) = output::format(text).filter(is_meant).filter(|_| self.may_be_output) {
            // An indented fence is part of the file that the output shows.
            let (text, rest) = split_before(all, |line| lines::indent(line) == 0 && lines::fence(line).is_some());
            self.code("", format, text);
            return rest;
        }
        for paragraph in text.chunk_by(|line, next| is_blank(line) == is_blank(next)) {
            self.paragraph(paragraph);
        }
        rest
    }

    /// Reads the block that the first line opens, and returns the lines after it.
    fn fenced<'a>(&mut self, all: &'a [&'a str]) -> &'a [&'a str] {
        let Some((opening, after)) = all.split_first() else { return all };
        let (fence, depth) = (lines::fence(opening).unwrap_or_default(), lines::indent(opening));
        // One that is set in further may be a line of a diff.
        let (inside, rest) = split_before(after, |line| lines::closes(line, fence) && lines::indent(line) <= depth);
        let (whole, after) = all.split_at(all.len().min(inside.len() + 2));
        if rest.is_empty() || inside.iter().all(|line| is_blank(line)) {
            self.code("", Format::Other, whole);
            return after;
        }
        let (margin, label) = (&opening[..depth], opening.trim_start()[fence.len()..].trim());
        let without_margin = |line: &&'a str| line.strip_prefix(margin).or(is_blank(line).then_some(""));
        let inside = inside.iter().map(without_margin).collect::<Option<Vec<_>>>().unwrap_or(inside.to_vec());
        self.code(label, Format::named(label).or_else(|| output::format(&inside)).unwrap_or(Format::Other), &inside);
        after
    }

    fn paragraph(&mut self, paragraph: &[&str]) {
        if paragraph.iter().all(|line| is_blank(line)) {
            return (self.render)(Node::Gap);
        }
        let is_caption = |line: &str| line.starts_with("**") || line.starts_with("##");
        let indented = (split_before(paragraph, |line| !is_caption(line)).0.len(), Format::Other);
        let typed = output::excerpt(paragraph).or(self.is_indented_code(paragraph).then_some(indented));
        let (start, format) = typed.filter(|_| self.may_be_output).unwrap_or((paragraph.len(), Format::Other));
        let (mut prose, code) = paragraph.split_at(start);
        while let Some((line, rest)) = prose.split_first() {
            prose = self.table(prose).unwrap_or_else(|| {
                self.line(line);
                rest
            });
        }
        self.code("", format, code);
    }

    /// Whether it has indentation that no list explains.
    fn is_indented_code(&mut self, paragraph: &[&str]) -> bool {
        let mut found = false;
        for line in paragraph {
            match (lines::indent(line), lines::is_bullet(line)) {
                (0, is_item) | (1..4, is_item @ true) => self.in_list = is_item,
                _ => found |= !self.in_list && (line.starts_with("  ") || line.starts_with('\t')),
            }
        }
        found
    }

    fn line(&mut self, line: &str) {
        let (lead, words) = match lines::heading(line) {
            _ if self.syntax == Syntax::Exact => (String::new(), Line::new().plain(line)),
            // One `#` may as well begin a comment.
            Some(words) if line.starts_with("##") => (String::new(), inline::read(words, Style::BOLD)),
            Some(_) => (String::new(), inline::read(line, Style::BOLD)),
            None => {
                let (lead, words) = line.split_at(lead_length(line));
                let tick = |(typed, drawn)| Some((drawn, words.strip_prefix(typed)?));
                let ticked = [("[ ] ", "☐ "), ("[x] ", "☑ ")].into_iter().find_map(tick);
                let (tick, words) = ticked.filter(|_| lines::is_bullet(line)).unwrap_or(("", words));
                (format!("{lead}{tick}"), inline::read(words, Style::PLAIN))
            }
        };
        (self.render)(Node::Line { lead, words });
    }

    /// Reads the table that begins here, if one does, and returns the lines after it.
    fn table<'a>(&mut self, all: &'a [&'a str]) -> Option<&'a [&'a str]> {
        let table_rule = regex!(r"^\|? *:?-+:? *(?:\| *:?-+:? *)*\|? *$");
        let [head, rule, body @ ..] = all else { return None };
        if self.syntax == Syntax::Exact || !rule.contains('|') || !table_rule.is_match(rule) {
            return None;
        }
        let right_aligned: Vec<_> =
            cells(rule).iter().map(|cell| cell.starts_with('-') && cell.ends_with(':')).collect();
        // In a row with too many cells, some `|` is no border.
        let is_row =
            |line: &str| line.contains('|') && lead_length(line) == 0 && cells(line).len() <= right_aligned.len();
        if !is_row(head) {
            return None;
        }
        let (body, rest) = split_before(body, |line| !is_row(line));
        let row = |line: &str, style| cells(line).iter().map(|cell| inline::read(cell, style)).collect();
        let rows =
            [row(head, Style::BOLD)].into_iter().chain(body.iter().map(|line| row(line, Style::PLAIN))).collect();
        (self.render)(Node::Table { right_aligned, rows });
        Some(rest)
    }

    fn code(&mut self, label: &str, format: Format, all: &[&str]) {
        let Some(last) = all.iter().rposition(|line| !is_blank(line)) else { return };
        let (before, shown) = split_before(&all[..=last], |line| !is_blank(line));
        if !before.is_empty() {
            (self.render)(Node::Gap);
        }
        (self.render)(Node::Code { label: label.into(), format, source: shown.join("\n") });
        if last + 1 < all.len() {
            (self.render)(Node::Gap);
        }
    }
}

fn split_before<'a>(all: &'a [&'a str], is_it: impl Fn(&str) -> bool) -> (&'a [&'a str], &'a [&'a str]) {
    all.split_at(all.iter().position(|line| is_it(line)).unwrap_or(all.len()))
}

fn is_blank(line: &str) -> bool {
    line.trim().is_empty()
}

fn lead_length(line: &str) -> usize {
    let lead_pattern = regex!(r"^[ \t]*(?:(?:[-+*•]|[0-9]{1,9}[.)])[ \t]+|>[ \t]*)*");
    lead_pattern.find(line).map_or(0, |lead| lead.end())
}

fn cells(row: &str) -> Vec<String> {
    // No line holds a line end, so one can stand in for the pipes that are no borders.
    let row = row.trim().replace("\\|", "\n");
    let inner = row.strip_prefix('|').unwrap_or(&row);
    inner.strip_suffix('|').unwrap_or(inner).split('|').map(|cell| cell.replace('\n', "|").trim().into()).collect()
}
