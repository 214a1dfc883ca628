//! A row as Discord's Markdown.
//!
//! Discord pairs a delimiter with the next like one, even one in code or on a later line. So whatever could open
//! a span is escaped, and code and addresses, which can't be escaped, never stand inside a style.

use regex::regex;

use crate::text::{ChatMarkup, Edge, Look, Row, Size, Style, addresses};

/// Parts delimiters that would run together, where a backslash can't.
const SPACER: char = '\u{200B}';

/// Discord counts code points with the markup, and gives that back.
pub const MARKDOWN: ChatMarkup = ChatMarkup {
    limit: Size { length: 2000, bytes: usize::MAX, entities: usize::MAX },
    write: row,
    measure: |markdown, plain| Size { length: markdown.chars().count().max(plain.chars().count()), ..Size::default() },
    is_read_back: true,
};

fn row(row: &Row, opens: Edge, closes: Edge) -> String {
    let quote = if row.quoted { "> " } else { "" };
    let Some(code) = row.code else { return format!("{quote}{}", prose(row)) };
    let mut out = String::new();
    if opens.code {
        out += &format!("{quote}```{}\n", code.language.unwrap_or_default());
    }
    out += quote;
    out += &part_backticks(row.line.text(), "```");
    if closes.code {
        out += &format!("\n{quote}```");
    }
    out
}

fn prose(row: &Row) -> String {
    // A quote, heading, small print or list, which Discord would draw with bullets or renumber. One group holds the
    // character to escape.
    let block_mark = regex!(r"^[\s*~]*(?:(>)|(#)#*(?:\s|$)|([-+])(?:#|\s|$)|[0-9]+(\.)(?:\s|$))");
    let mut out = String::new();
    for (text, look) in row.line.spans() {
        match look {
            Look::Styled(style) => with_addresses(&mut out, text, *style),
            Look::Code => out += &inline_code(text),
            Look::Mention(user) => out += &format!("<@{user}>"),
        }
    }
    let mark = block_mark.captures(&out).and_then(|groups| groups.iter().skip(1).flatten().next());
    if let Some(at) = mark.map(|mark| mark.start()) {
        out.insert(at, '\\');
    }
    out
}

/// In angle brackets an address needs no escapes, ends where it should, and draws no preview.
fn with_addresses(out: &mut String, text: &str, style: Style) {
    let mut done = 0;
    for address in addresses(text) {
        styled(out, &text[done..address.start], style);
        done = address.end;
        *out += &format!("<{}>", &text[address]);
    }
    styled(out, &text[done..], style);
}

fn styled(out: &mut String, text: &str, style: Style) {
    let core = text.trim();
    if style == Style::PLAIN || core.is_empty() {
        return out.push_str(&escape(text));
    }
    let strike = if style.struck { "~~" } else { "" };
    let stars = "*".repeat(2 * usize::from(style.bold) + usize::from(style.italic));
    *out += &text[..text.len() - text.trim_start().len()];
    if out.ends_with(['*', '~']) {
        out.push(SPACER);
    }
    *out += &format!("{strike}{stars}{}", escape(core));
    // The end of a strike is found without regard to escapes.
    if style.struck && core.ends_with('~') {
        out.push(SPACER);
    }
    *out += &format!("{stars}{strike}{}", &text[text.trim_end().len()..]);
}

fn inline_code(text: &str) -> String {
    if !text.contains('`') {
        return format!("`{text}`");
    }
    let pad = |needed: bool| if needed { " " } else { "" };
    format!("``{}{}{}``", pad(text.starts_with('`')), part_backticks(text, "``"), pad(text.ends_with('`')))
}

/// Keeps code from holding the `fence` that would end it.
fn part_backticks(code: &str, fence: &str) -> String {
    let mut out = String::with_capacity(code.len());
    for character in code.chars() {
        if character == '`' && out.ends_with(&fence[1..]) {
            out.push(SPACER);
        }
        out.push(character);
    }
    out
}

/// Whether the text after a colon could make it an emoji, as in `2001:db8:100::1`.
fn names_emoji(after: &str) -> bool {
    let rest = after.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_+-".contains(c));
    rest.len() < after.len() && rest.starts_with(':')
}

fn escape(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + character.len_utf8()..]);
        let special = match character {
            '\\' | '*' | '_' | '`' | '[' => true,
            '~' | '|' => {
                before.is_empty() || after.is_empty() || before.ends_with(character) || after.starts_with(character)
            }
            '<' => !after.starts_with(' '),
            '@' => before.ends_with('<') || after.starts_with("everyone") || after.starts_with("here"),
            // Taken for an address, what follows would lose its escapes.
            ':' => after.starts_with("//") || names_emoji(after),
            _ => false,
        };
        if special {
            out.push('\\');
        }
        out.push(character);
    }
    out
}
