//! Reads the Markdown within one line. The parser only says where the marks are, and all else is copied as typed.

use std::mem::take;
use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};
use regex::{Captures, Regex};

use super::{Line, Look, Style};
use crate::secrets;

/// How [`literal`] writes a character. Any other entity is shown as typed, as a backslash is.
static LITERAL: LazyLock<Regex> = LazyLock::new(|| Regex::new("&#0000([01][0-9]{2});").expect("a valid pattern"));

/// Markdown that shows `text` as it is.
pub fn literal(text: &str) -> String {
    let in_word =
        |at: usize| text[..at].ends_with(char::is_alphanumeric) && text[at + 1..].starts_with(char::is_alphanumeric);
    let is_special = |at: usize, c: char| match c {
        '_' => !in_word(at),
        '*' | '`' | '~' | '[' | '<' | '&' | '\\' | '|' => true,
        // It could be taken for one of the bridge's commands.
        '/' if text[..at].ends_with(' ') => true,
        _ => c.is_ascii_punctuation() && (at == 0 || text[..at].ends_with('\n')),
    };
    let escape = |(at, c)| if is_special(at, c) { format!("&#0000{:03};", u32::from(c)) } else { c.to_string() };
    text.char_indices().map(escape).collect()
}

pub(super) fn has_literal(text: &str) -> bool {
    LITERAL.is_match(text)
}

/// `style` is that of the words without marks.
pub(super) fn read(text: &str, style: Style) -> Line {
    let mut reader = Reader { text, style, done: 0, code_end: 0, run: String::new(), line: Line::new() };
    if text.contains(['*', '_', '~', '`', '[']) {
        // For each span that is open, the marks that will close it, if they are to go.
        let mut open = Vec::new();
        for (event, range) in Parser::new_ext(text, Options::ENABLE_STRIKETHROUGH).into_offset_iter() {
            match event {
                Event::Start(tag @ (Tag::Emphasis | Tag::Strong | Tag::Strikethrough)) => {
                    open.push(reader.emphasis(&tag, range));
                }
                Event::Start(Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. }) => {
                    open.push((link_type == LinkType::Inline).then(|| reader.link(&dest_url, range)).flatten());
                }
                Event::End(
                    TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::Link | TagEnd::Image,
                ) => {
                    open.pop().flatten().into_iter().for_each(|closing| reader.close(closing));
                }
                Event::Code(code) => reader.code(&code, range),
                _ => {}
            }
        }
    }
    reader.replace(text.len()..text.len(), "");
    reader.restyle(style);
    reader.line
}

struct Reader<'a> {
    text: &'a str,
    /// How much of the text is accounted for.
    done: usize,
    /// Where the last code span ended. A command inside that says nothing about what follows.
    code_end: usize,
    style: Style,
    /// Text in the current style, gathered so that a secret is looked for in all of it at once.
    run: String,
    line: Line,
}

struct Closing {
    marks: Range<usize>,
    shown: &'static str,
    style_after: Style,
}

impl Reader<'_> {
    fn emphasis(&mut self, tag: &Tag, range: Range<usize>) -> Option<Closing> {
        let width = if *tag == Tag::Strong || self.text[range.clone()].starts_with("~~") { 2 } else { 1 };
        if self.is_text(width, &range) {
            return None;
        }
        let closing = Closing { marks: range.end - width..range.end, shown: "", style_after: self.style };
        self.replace(range.start..range.start + width, "");
        self.restyle(match tag {
            Tag::Strong => Style { bold: true, ..self.style },
            Tag::Emphasis => Style { italic: true, ..self.style },
            _ => Style { struck: true, ..self.style },
        });
        Some(closing)
    }

    /// `[label](address)` becomes `label (address)`. Anything else of that shape may be code, as `handlers[0](x)` is.
    fn link(&mut self, address: &str, range: Range<usize>) -> Option<Closing> {
        let typed = &self.text[range.clone()];
        let (opening, shown) = if typed.starts_with('!') { ("![", "🖼 ") } else { ("[", "") };
        let label = typed.strip_prefix(opening)?.strip_suffix(&format!("]({address})"))?;
        if !address.starts_with("https://") && !address.starts_with("http://") {
            return None;
        }
        let label_end = range.start + opening.len() + label.len();
        let (end, after_label) = if label == address { (range.end, "") } else { (label_end + 1, " ") };
        self.replace(range.start..range.start + opening.len(), shown);
        Some(Closing { marks: label_end..end, shown: after_label, style_after: self.style })
    }

    fn code(&mut self, code: &str, range: Range<usize>) {
        if code.trim().is_empty() || self.is_text(1, &range) {
            return;
        }
        self.code_end = range.end;
        self.replace(range, "");
        self.restyle(self.style);
        self.line = take(&mut self.line).code(code);
    }

    fn close(&mut self, closing: Closing) {
        self.replace(closing.marks, closing.shown);
        self.restyle(closing.style_after);
    }

    /// Whether the marks at both ends of `span`, each `width` long, must be shown.
    fn is_text(&self, width: usize, span: &Range<usize>) -> bool {
        let part = |range: Range<usize>| self.text.get(range).unwrap_or_default();
        let (mark, inner) = (part(span.start..span.start + width), part(span.start + width..span.end - width));
        is_text(mark, part(self.code_end..span.start), inner, part(span.end..self.text.len()))
    }

    /// Copies the text before `marks`, and writes `shown` in their place.
    fn replace(&mut self, marks: Range<usize>, shown: &str) {
        self.run += self.text.get(self.done..marks.start).unwrap_or_default();
        self.run += shown;
        self.done = self.done.max(marks.end);
    }

    fn restyle(&mut self, style: Style) {
        let character = |found: &Captures| found[1].parse::<u8>().map(char::from).into_iter().collect::<String>();
        let mut run = LITERAL.replace_all(&take(&mut self.run), character).into_owned();
        // A backslash must not keep a secret from being found.
        if run.contains('\\') && secrets::appears_in(&run.replace('\\', "")) {
            run = run.replace('\\', "");
        }
        self.line = take(&mut self.line).with(&run, Look::Styled(self.style));
        self.style = style;
    }
}

/// After one of these on a line, `*word*` is a pattern, `_word_` a name, and what is in backticks is run.
const COMMANDS: &str = "$ = && cat cd chmod chown cp curl del docker echo eval exec find git grep kill kubectl ln ls \
    mkdir mv rg rm rmdir rsync scp ssh sudo tar touch unlink xargs";

/// How far back on its line a command is looked for.
const LOOK_BACK: usize = 20;

/// Strikes can nest, and looking through each of any length would take quadratic time.
const LONGEST_STRUCK: usize = 1000;

/// Tells emphasis and code from the same marks in a path, a pattern, a name or a command, where they are the text.
/// Returns whether `mark` must be shown, where Markdown would make a style of the `inner` text between two of it.
fn is_text(mark: &str, before: &str, inner: &str, after: &str) -> bool {
    let joins = |c: char| c.is_ascii_alphanumeric() || c == '/' || c == '\\';
    let (starts_in_word, ends_in_word) =
        (before.ends_with(joins), after.strip_prefix('.').unwrap_or(after).starts_with(joins));
    match mark {
        _ if touches_quote(before, after) => true,
        "~" => true,
        // Code, an address and a name are drawn in a look of their own, with no line through them.
        "~~" => inner.len() > LONGEST_STRUCK || inner.contains(['`', '@']) || inner.contains("://"),
        "`" => before.ends_with(['=', '$']) || follows_command(before),
        "**" => {
            let is_pattern = inner.starts_with('/') && (inner.ends_with('/') || before.ends_with('/'));
            is_pattern || (starts_in_word && ends_in_word)
        }
        _ => {
            let is_name = mark == "__" && !inner.contains(' ');
            let is_pattern = inner.starts_with(['.', '/', '-']) || inner.ends_with(['/', '-']);
            starts_in_word || ends_in_word || before.ends_with('=') || is_name || is_pattern || follows_command(before)
        }
    }
}

/// As in `LIKE '_a_'` or `'%_a_%'`, through any outer marks. An apostrophe that goes on with a letter is no quote.
fn touches_quote(before: &str, after: &str) -> bool {
    let is_unmarked = |c: &char| !"*_~".contains(*c);
    let opens = before.chars().rev().take(4).find(is_unmarked).is_some_and(|c| "'\"%".contains(c));
    opens || after.strip_prefix(['\'', '"']).is_some_and(|rest| !rest.starts_with(char::is_alphabetic))
}

fn follows_command(before: &str) -> bool {
    let is_flag = |word: &str| word.starts_with('-') && word.trim_start_matches('-').starts_with(char::is_alphabetic);
    let start = before.floor_char_boundary(before.len().saturating_sub(20 * LOOK_BACK));
    let mut words = before[start..].rsplit(' ').take(LOOK_BACK);
    words.any(|word| is_flag(word) || COMMANDS.split(' ').any(|command| command == word))
}
