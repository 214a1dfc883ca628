//! Reads an agent's Markdown. What a usual renderer would drop or tuck away is written out.

use std::mem::take;
use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag};

use super::line::{Look, Style};
use super::{INNER_QUOTE, Line, Row, Text, visible};

/// Deeper nesting would leave a phone no room for the words.
const DEEPEST: usize = 4;
const INDENT: &str = "   ";
const CELL_BORDER: &str = " │ ";
const RULE: &str = "──────────";

pub fn blocks(source: &str) -> Text {
    read(&visible::clean(source))
}

fn read(source: &str) -> Text {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut reader = Reader { source, ..Reader::default() };
    for (event, range) in Parser::new_ext(source, options).into_offset_iter() {
        reader.event(event, range);
    }
    reader.definitions_before(source.len());
    reader.end_line();
    reader.text
}

#[derive(Default)]
struct Reader<'a> {
    source: &'a str,
    /// How much of the source is accounted for.
    seen: usize,
    text: Text,
    line: Line,
    /// Text in the current style, gathered so that a secret is looked for in all of it at once.
    run: String,
    open: Vec<Tag<'a>>,
    bold: usize,
    italic: usize,
    struck: usize,
    quotes: usize,
    items: usize,
    /// The bullet or number that the next line starts with.
    marker: Option<String>,
    code: String,
    /// The table's cells in this row so far, the borders not yet drawn, and where the last cell ended.
    cells: usize,
    borders: usize,
    cell_end: usize,
}

impl<'a> Reader<'a> {
    fn event(&mut self, event: Event<'a>, range: Range<usize>) {
        self.definitions_before(if matches!(event, Event::End(_)) { range.end } else { range.start });
        if matches!(event, Event::Start(Tag::Link { .. } | Tag::Image { .. } | Tag::CodeBlock(_) | Tag::Table(_)))
            || !matches!(event, Event::Start(_))
        {
            self.seen = self.seen.max(range.end);
        }
        match event {
            Event::Start(tag) => {
                self.start(&tag, range);
                self.open.push(tag);
            }
            Event::End(_) => {
                if let Some(tag) = self.open.pop() {
                    self.end(&tag, range);
                }
            }
            Event::Text(text) if matches!(self.open.last(), Some(Tag::CodeBlock(_))) => self.code += &text,
            Event::Code(code) => {
                self.write("");
                self.end_run();
                self.line = take(&mut self.line).code(&*code);
            }
            Event::Html(html) | Event::InlineHtml(html) => {
                for line in html.split_inclusive('\n') {
                    self.write(line.trim_end_matches('\n'));
                    if line.ends_with('\n') {
                        self.end_line();
                    }
                }
            }
            Event::Text(text) | Event::InlineMath(text) | Event::DisplayMath(text) | Event::FootnoteReference(text) => {
                self.write(&text);
            }
            Event::SoftBreak | Event::HardBreak => self.end_line(),
            Event::Rule => {
                self.start_block(range.start);
                self.write(RULE);
                self.end_line();
            }
            Event::TaskListMarker(done) => {
                let number = self.marker.take().filter(|marker| marker.starts_with(|c: char| c.is_ascii_digit()));
                self.marker = Some(number.unwrap_or_default() + if done { "☑ " } else { "☐ " });
            }
        }
    }

    fn start(&mut self, tag: &Tag<'a>, range: Range<usize>) {
        match tag {
            Tag::Emphasis | Tag::Strong | Tag::Strikethrough => self.emphasis(tag, range, 1),
            Tag::Link { .. } => {}
            Tag::Image { .. } => self.write("🖼 "),
            Tag::TableCell => {
                self.borders += usize::from(self.cells > 0);
                self.cells += 1;
            }
            Tag::TableRow => {}
            Tag::TableHead => self.bold += 1,
            Tag::Heading { .. } => {
                self.start_block(range.start);
                self.bold += 1;
            }
            Tag::BlockQuote(_) => {
                self.start_block(range.start);
                self.quotes += 1;
            }
            Tag::Item => {
                self.end_marker();
                self.start_block(range.start);
                self.marker = Some(self.marker_at(range.start));
                self.items += 1;
            }
            _ => self.start_block(range.start),
        }
    }

    fn end(&mut self, tag: &Tag<'a>, range: Range<usize>) {
        match tag {
            Tag::Emphasis | Tag::Strong | Tag::Strikethrough => self.emphasis(tag, range, -1),
            Tag::Link { link_type: LinkType::Autolink | LinkType::Email, .. } => {}
            Tag::Link { dest_url, title, .. } | Tag::Image { dest_url, title, .. } => {
                let label_is_target = self.source[range].starts_with(&format!("[{dest_url}]"));
                if !title.is_empty() {
                    self.write(&format!(" ({dest_url} \"{title}\")"));
                } else if !label_is_target {
                    self.write(&format!(" ({dest_url})"));
                }
            }
            Tag::TableCell => self.cell_end = range.end,
            Tag::TableRow | Tag::TableHead => {
                let overflow = self.source.get(self.cell_end..range.end).unwrap_or_default();
                let overflow = overflow.trim_matches(|c: char| c == '|' || c.is_whitespace());
                if !overflow.is_empty() {
                    self.borders += 1;
                    self.write(overflow);
                }
                self.end_line();
                (self.cells, self.borders) = (0, 0);
                self.bold -= usize::from(*tag == Tag::TableHead);
            }
            Tag::Heading { .. } => {
                self.end_line();
                self.bold -= 1;
            }
            Tag::BlockQuote(_) => {
                self.end_line();
                self.quotes -= 1;
            }
            Tag::Item => {
                self.end_marker();
                self.items -= 1;
            }
            Tag::CodeBlock(kind) => {
                self.end_marker();
                let info = if let CodeBlockKind::Fenced(info) = kind { Some(&**info) } else { None };
                let block = Text::verbatim(&take(&mut self.code), info);
                self.text.append(if self.quotes > 0 { block.quoted() } else { block });
            }
            _ => self.end_line(),
        }
    }

    /// Enters or leaves a style. In `logs/*/old/*`, `2*3*4` or `__init__.py` the marks are the text, and stay.
    fn emphasis(&mut self, tag: &Tag<'a>, range: Range<usize>, step: isize) {
        let (before, span, after) =
            (&self.source[..range.start], &self.source[range.clone()], &self.source[range.end..]);
        let width = if *tag == Tag::Strong || span.starts_with("~~") { 2 } else { 1 };
        let mark = span.get(..width).unwrap_or_default();
        let joins = |c: char| c.is_ascii_alphanumeric() || c == '/';
        let in_word = before.ends_with(joins) || after.strip_prefix('.').unwrap_or(after).starts_with(joins);
        if mark == "~" || (in_word && !matches!(mark, "**" | "~~")) {
            return self.write(mark);
        }
        self.end_run();
        let depth = match tag {
            Tag::Strong => &mut self.bold,
            Tag::Emphasis => &mut self.italic,
            _ => &mut self.struck,
        };
        *depth = depth.saturating_add_signed(step);
    }

    /// An item keeps the number that it was given, since the text may refer to it.
    fn marker_at(&self, start: usize) -> String {
        if !matches!(self.open.last(), Some(Tag::List(Some(_)))) {
            return if self.items == 0 { "• " } else { "◦ " }.to_owned();
        }
        let digits = self.source.bytes().skip(start).skip_while(|byte| !byte.is_ascii_digit());
        digits.take_while(u8::is_ascii_digit).map(char::from).collect::<String>() + ". "
    }

    /// The parser reports no reference definition, so they are found in what it passed over.
    fn definitions_before(&mut self, end: usize) {
        let passed = self.source.get(self.seen..end).unwrap_or_default();
        let Some(first) = passed.find('[').filter(|_| passed.contains("]:")) else {
            return self.seen = self.seen.max(end);
        };
        self.start_block(self.seen + first);
        self.seen = end;
        for line in passed[first..].lines() {
            self.write(line.trim_start_matches(['>', ' ']));
            self.end_line();
        }
    }

    /// Keeps a blank line where the source has one.
    fn start_block(&mut self, start: usize) {
        self.end_line();
        let space = self.source.as_bytes()[..start].iter().rev().take(80).take_while(|byte| b" \t\n>".contains(byte));
        let after_blank = space.filter(|byte| **byte == b'\n').count() > 1;
        if after_blank && self.text.rows.last().is_some_and(|row| !row.line.is_blank()) {
            self.text.rows.push(Row { line: Line::new(), quoted: self.quotes > 0, code: None });
        }
    }

    fn write(&mut self, text: &str) {
        // Borders wait for text, so that the cells which pad a short row draw none.
        if self.borders > 0 {
            self.end_run();
            self.line = take(&mut self.line).plain(CELL_BORDER.repeat(take(&mut self.borders)));
        }
        self.run += text;
    }

    fn end_run(&mut self) {
        if !self.run.is_empty() {
            let style = Style { bold: self.bold > 0, italic: self.italic > 0, struck: self.struck > 0 };
            self.line = take(&mut self.line).with(&take(&mut self.run), Look::Styled(style));
        }
    }

    fn end_line(&mut self) {
        self.end_run();
        if !self.line.text().is_empty() {
            self.push_line();
        }
    }

    /// Gives a marker a line of its own when no text follows it.
    fn end_marker(&mut self) {
        self.end_line();
        if self.marker.is_some() {
            self.push_line();
        }
    }

    fn push_line(&mut self) {
        let marker = self.marker.take();
        let bars = INNER_QUOTE.repeat(self.quotes.saturating_sub(1).min(DEEPEST));
        let indent = INDENT.repeat((self.items - usize::from(marker.is_some())).min(DEEPEST));
        let line = Line::new().plain(bars + &indent + &marker.unwrap_or_default()).join(&take(&mut self.line));
        self.text.rows.push(Row { line, quoted: self.quotes > 0, code: None });
    }
}
