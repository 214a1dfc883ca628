//! Reads a rendered message as a chat app would, and panics at markup that is broken or that we never mean to send.

use regex::regex;

use crate::text::ChatMarkup;

#[derive(Default)]
pub struct Screen {
    pub text: String,
    /// What of it stands outside any quote.
    pub unquoted: String,
    /// What the platform counts against its limits.
    pub length: usize,
    pub entities: usize,
}

pub fn read(markup: &ChatMarkup, message: &str) -> Screen {
    if markup.is_read_back { discord(message) } else { telegram(message) }
}

fn telegram(html: &str) -> Screen {
    let username = regex!(r"(^|\s)@[a-zA-Z0-9_]{2}");
    let mut screen = Screen::default();
    let mut open: Vec<&str> = Vec::new();
    for (index, mut text) in html.split('<').enumerate() {
        if index > 0 {
            let (tag, rest) = text.split_once('>').expect("a closed tag");
            text = rest;
            if let Some(name) = tag.strip_prefix('/') {
                assert_eq!(open.pop(), Some(name), "in {html}");
            } else {
                let name = tag.split(' ').next().unwrap();
                assert!(["b", "i", "s", "a", "code", "pre", "blockquote"].contains(&name), "<{name}> in {html}");
                assert!(!open.contains(&name) && !open.contains(&"code"), "<{name}> nests in {html}");
                open.push(name);
                screen.entities += 1;
            }
        }
        let text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
        let inert = open.iter().any(|tag| ["code", "pre", "a"].contains(tag));
        assert!(inert || !username.is_match(&text), "a live @name in {html}");
        screen.text += &text;
        if !open.contains(&"blockquote") {
            screen.unquoted += &text;
        }
    }
    assert!(open.is_empty(), "unclosed tags in {html}");
    screen.length = screen.text.encode_utf16().count();
    screen
}

fn discord(message: &str) -> Screen {
    let mut screen = Screen { length: message.chars().count(), ..Screen::default() };
    let mut fenced = false;
    let mut lines = Vec::new();
    for line in message.trim().split('\n') {
        fenced ^= line.starts_with("```");
        lines.push(line.strip_prefix("> ").filter(|_| !fenced).map_or((false, line), |inner| (true, inner)));
    }
    for block in lines.chunk_by(|one, next| one.0 == next.0) {
        let quoted = block[0].0;
        let inner: Vec<&str> = block.iter().map(|(_, line)| *line).collect();
        let text = discord_spans(&inner.join("\n"), true).replace('\u{200B}', "") + "\n";
        screen.text += &text;
        if !quoted {
            screen.unquoted += &text;
        }
    }
    screen
}

/// As in Discord, the first delimiter wins and takes everything up to the nearest one that can close it.
fn discord_spans(source: &str, mut line_start: bool) -> String {
    let address_pattern = regex!(r"^<(https?://[^ >\n]*)>");
    let block_pattern = regex!(r"^ *(>|#{1,3} |-# |[-*] |[0-9]+\. )");
    let (mut shown, mut rest) = (String::new(), source);
    while let Some(first) = rest.chars().next() {
        assert!(!(line_start && block_pattern.is_match(rest)), "a live block mark in {source:?}");
        let after = &rest[first.len_utf8()..];
        if let Some(escaped) = after.chars().next().filter(|next| first == '\\' && next.is_ascii_punctuation()) {
            shown.push(escaped);
            rest = &after[1..];
        } else if let Some(fenced) = rest.strip_prefix("```") {
            let (code, tail) = fenced.split_once("```").expect("a closed fence");
            shown += code.split_once('\n').expect("a line after the fence").1;
            rest = tail;
        } else if first == '<'
            && let Some(address) = address_pattern.captures(rest)
        {
            shown += &address[1];
            rest = &rest[address[0].len()..];
        } else if let Some(mark) = ["``", "`", "~~", "***", "**", "*"].into_iter().find(|mark| rest.starts_with(mark)) {
            let inner = &rest[mark.len()..];
            let end = closing(inner, mark).unwrap_or_else(|| panic!("{mark} is left open in {source:?}"));
            let is_code = mark.starts_with('`');
            shown += &if is_code { inner[..end].to_owned() } else { discord_spans(&inner[..end], line_start) };
            rest = &inner[end + mark.len()..];
        } else {
            let live = ["_", "[", "||", "@everyone", "@here", "http://", "https://"];
            let is_live = live.iter().any(|mark| rest.starts_with(mark))
                || (first == '<' && after.starts_with(|next| next != ' '));
            assert!(!is_live, "live markup at {rest:?}");
            shown.push(first);
            rest = after;
        }
        line_start = first == '\n';
    }
    shown
}

fn closing(text: &str, mark: &str) -> Option<usize> {
    let mut escaped = false;
    for (at, character) in text.char_indices() {
        let closes = text[at..].strip_prefix(mark).is_some_and(|after| mark == "~~" || !after.starts_with(&mark[..1]));
        if at > 0 && closes && !escaped {
            return Some(at);
        }
        escaped = mark.starts_with('*') && character == '\\' && !escaped;
    }
    None
}
