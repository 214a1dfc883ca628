//! Reads Markdown, the same way for every surface. What a usual reader would drop or tuck away is written out.

use std::mem::take;
use std::ops::Range;

use pulldown_cmark::{Alignment, CodeBlockKind, Event, LinkType, Options, Parser, Tag};

use super::line::{Line, Look, Style};
use super::{emphasis, visible};
use crate::secrets;

pub enum Node {
    Open(Block),
    Close(Block),
    Line(Line),
    /// A table's row. The first is its head.
    Cells(Vec<Line>),
    Code {
        language: String,
        source: String,
    },
    /// The mark of a task list's item.
    Checkbox(&'static str),
    Rule,
    /// A blank line in the source.
    Gap,
}

#[derive(Clone)]
pub enum Block {
    Paragraph,
    Heading,
    Quote,
    List {
        numbered: bool,
    },
    /// An item keeps the number that it was given, since the text may refer to it.
    Item(Option<String>),
    Table {
        right_aligned: Vec<bool>,
    },
}

/// Hands each node to `render`, in order. No line holds a secret or a hidden character.
pub fn read(source: &str, mut render: impl FnMut(Node)) {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let source = &visible::clean(source);
    if source.lines().any(|line| nesting(line) > DEEPEST) {
        return render(Node::Code { language: String::new(), source: source.to_string() });
    }
    let mut reader = Reader { source, ..Reader::default() };
    for (event, range) in Parser::new_ext(source, options).into_offset_iter() {
        reader.event(event, range);
        reader.nodes.drain(..).for_each(&mut render);
    }
    reader.definitions_before(source.len());
    reader.end_line();
    reader.nodes.into_iter().for_each(render);
}

/// Text that nests deeper is shown as it was typed. Nobody writes that, and each level costs memory.
const DEEPEST: usize = 64;

/// At least as many as the lists and quotes that a line opens.
fn nesting(line: &str) -> usize {
    let marks = line.split(|c: char| !c.is_ascii_digit() && !" \t>-*+.)".contains(c)).next().unwrap_or_default();
    marks.matches('>').count()
        + marks.split([' ', '\t', '>']).filter(|mark| mark.ends_with(['-', '*', '+', '.', ')'])).count()
}

/// How [`literal`] starts a character's number. Any other entity is shown as typed, as a backslash is.
const LITERAL: &str = "&#0000";

/// Markdown that shows `text` as it is.
pub fn literal(text: &str) -> String {
    let in_word =
        |at: usize| text[..at].ends_with(char::is_alphanumeric) && text[at + 1..].starts_with(char::is_alphanumeric);
    let escape = |(at, c): (usize, char)| match c {
        '_' if in_word(at) => c.to_string(),
        '*' | '_' | '`' | '~' | '[' | '<' | '&' | '\\' | '|' => format!("{LITERAL}{:03};", u32::from(c)),
        // It could be taken for one of the bridge's commands.
        '/' if text[..at].ends_with([' ', '\n']) => format!("{LITERAL}{:03};", u32::from(c)),
        _ if at == 0 && c.is_ascii_punctuation() => format!("{LITERAL}{:03};", u32::from(c)),
        _ => c.to_string(),
    };
    text.char_indices().map(escape).collect()
}

#[derive(Default)]
struct Reader<'a> {
    source: &'a str,
    /// How much of the source is accounted for.
    seen: usize,
    /// Where the last piece of text ended.
    text_end: usize,
    nodes: Vec<Node>,
    line: Line,
    /// Text in the current style, gathered so that a secret is looked for in all of it at once.
    run: String,
    open: Vec<(Tag<'a>, Option<Block>)>,
    bold: usize,
    italic: usize,
    struck: usize,
    code: String,
    /// The table's cells in this row so far, and where the last one ended.
    cells: Vec<Line>,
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
                let block = self.start(&tag, range);
                self.nodes.extend(block.clone().map(Node::Open));
                self.open.push((tag, block));
            }
            Event::End(_) => {
                if let Some((tag, block)) = self.open.pop() {
                    self.end(&tag, range);
                    self.nodes.extend(block.map(Node::Close));
                }
            }
            Event::Text(text) if matches!(self.open.last(), Some((Tag::CodeBlock(_), _))) => self.code += &text,
            Event::Code(code) => {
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
            Event::Text(text) => self.text(&text, range),
            Event::InlineMath(text) | Event::DisplayMath(text) | Event::FootnoteReference(text) => self.write(&text),
            Event::SoftBreak | Event::HardBreak => {
                self.write(if self.source[range].starts_with('\\') { "\\" } else { "" });
                self.end_line();
            }
            Event::Rule => {
                self.start_block(range.start);
                self.nodes.push(Node::Rule);
            }
            Event::TaskListMarker(done) => self.nodes.push(Node::Checkbox(if done { "☑ " } else { "☐ " })),
        }
    }

    /// Keeps what the parser would take out of `\\server\share`, `a\.b` or `x&amp;y`.
    fn text(&mut self, parsed: &str, range: Range<usize>) {
        let (source, is_cell_border) =
            (self.source, parsed.starts_with('|') && self.open.iter().any(|(tag, _)| *tag == Tag::TableCell));
        if range.start > self.text_end && source[..range.start].ends_with('\\') && !is_cell_border {
            self.write("\\");
        }
        self.text_end = range.end;
        let typed = &source[range];
        // One for a hidden character is marked as that.
        let is_entity = typed.starts_with('&')
            && typed.ends_with(';')
            && !parsed.contains('\n')
            && visible::reveal(parsed) == parsed;
        self.write(if is_entity && !typed.starts_with(LITERAL) { typed } else { parsed });
    }

    fn start(&mut self, tag: &Tag<'a>, range: Range<usize>) -> Option<Block> {
        match tag {
            Tag::Emphasis | Tag::Strong | Tag::Strikethrough => self.emphasis(tag, range.clone(), 1),
            Tag::Image { .. } => self.write("🖼 "),
            Tag::Link { .. } | Tag::TableCell | Tag::TableRow | Tag::TableHead => {}
            _ => self.start_block(range.start),
        }
        self.bold += usize::from(matches!(tag, Tag::TableHead | Tag::Heading { .. }));
        Some(match tag {
            Tag::Paragraph | Tag::HtmlBlock => Block::Paragraph,
            Tag::Heading { .. } => Block::Heading,
            Tag::BlockQuote(_) => Block::Quote,
            Tag::List(first) => Block::List { numbered: first.is_some() },
            Tag::Item => Block::Item(self.number_at(range.start)),
            Tag::Table(columns) => {
                Block::Table { right_aligned: columns.iter().map(|column| *column == Alignment::Right).collect() }
            }
            _ => return None,
        })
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
            Tag::TableCell => {
                self.end_cell();
                self.cell_end = range.end;
            }
            Tag::TableRow | Tag::TableHead => {
                let overflow = self.source.get(self.cell_end..range.end).unwrap_or_default();
                let overflow = overflow.trim_matches(|c: char| c == '|' || c.is_whitespace());
                if !overflow.is_empty() {
                    self.write(overflow);
                    self.end_cell();
                }
                self.nodes.push(Node::Cells(take(&mut self.cells)));
                self.bold -= usize::from(*tag == Tag::TableHead);
            }
            Tag::Heading { .. } => {
                self.end_line();
                self.bold -= 1;
            }
            Tag::CodeBlock(kind) => {
                let language = if let CodeBlockKind::Fenced(info) = kind { info.trim() } else { "" };
                self.nodes.push(Node::Code { language: language.into(), source: take(&mut self.code) });
            }
            _ => self.end_line(),
        }
    }

    /// Enters or leaves a style, unless its marks are the text.
    fn emphasis(&mut self, tag: &Tag<'a>, range: Range<usize>, step: isize) {
        let (before, span, after) =
            (&self.source[..range.start], &self.source[range.clone()], &self.source[range.end..]);
        let width = if *tag == Tag::Strong || span.starts_with("~~") { 2 } else { 1 };
        let mark = span.get(..width).unwrap_or_default();
        if emphasis::is_text(mark, before, span.get(width..span.len().saturating_sub(width)).unwrap_or_default(), after)
        {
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

    fn number_at(&self, start: usize) -> Option<String> {
        let digits = self.source.bytes().skip(start).skip_while(|byte| !byte.is_ascii_digit());
        matches!(self.open.last(), Some((Tag::List(Some(_)), _)))
            .then(|| digits.take_while(u8::is_ascii_digit).map(char::from).collect())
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
        if space.filter(|byte| **byte == b'\n').count() > 1 {
            self.nodes.push(Node::Gap);
        }
    }

    fn write(&mut self, text: &str) {
        self.run += text;
    }

    fn end_run(&mut self) {
        // A backslash must not keep a secret from being found.
        if self.run.contains('\\') && secrets::appears_in(&self.run.replace('\\', "")) {
            self.run = self.run.replace('\\', "");
        }
        if !self.run.is_empty() {
            let style = Style { bold: self.bold > 0, italic: self.italic > 0, struck: self.struck > 0 };
            self.line = take(&mut self.line).with(&take(&mut self.run), Look::Styled(style));
        }
    }

    fn end_line(&mut self) {
        self.end_run();
        if !self.line.text().is_empty() {
            self.nodes.push(Node::Line(take(&mut self.line)));
        }
    }

    fn end_cell(&mut self) {
        self.end_run();
        self.cells.push(take(&mut self.line));
    }
}
