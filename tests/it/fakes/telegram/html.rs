//! Telegram's HTML: what it shows, whom it mentions, and the errors it gives.

use std::sync::LazyLock;

use regex::Regex;

use super::super::Ping;

const TAGS: &str = "a b strong i em u ins s strike del code pre blockquote span tg-spoiler tg-emoji tg-time";
/// Later ones are ignored.
const MOST_ENTITIES: usize = 100;

static USERNAME: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?-u)\B@(\w{4,32})\b").unwrap());

#[derive(Default)]
pub struct Parsed {
    pub text: String,
    pub pings: Vec<Ping>,
    pub link_bytes: usize,
}

pub fn plain(text: &str) -> Parsed {
    finish(Parsed { text: text.to_owned(), ..Parsed::default() }, text)
}

pub fn parse(markup: &str) -> Result<Parsed, String> {
    let mut parsed = Parsed::default();
    // The text outside code and links, where Telegram looks for names.
    let mut prose = String::new();
    let mut open: Vec<String> = Vec::new();
    let mut entities = 0;
    let mut rest = markup;
    while !rest.is_empty() {
        let offset = markup.len() - rest.len();
        let literal = open.iter().any(|tag| matches!(tag.as_str(), "a" | "code" | "pre"));
        if let Some(tag) = rest.strip_prefix("</") {
            let expected = open.pop().ok_or_else(|| format!("Unexpected end tag at byte offset {offset}"))?;
            let (name, after) = split_name(tag, |c| c == '>');
            rest = (after.trim_start().strip_prefix('>'))
                .ok_or_else(|| format!("Unclosed end tag at byte offset {offset}"))?;
            if !name.is_empty() && name != expected {
                let tags = format!("expected \"</{expected}>\", found \"</{name}>\"");
                return Err(format!("Unmatched end tag at byte offset {offset}, {tags}"));
            }
        } else if let Some(tag) = rest.strip_prefix('<') {
            let (name, href);
            (name, href, rest) = start_tag(tag).map_err(|why| format!("{why} at byte offset {offset}"))?;
            entities += 1;
            if !literal && entities <= MOST_ENTITIES {
                parsed.link_bytes += href.len();
                parsed.pings.extend(href.strip_prefix("tg://user?id=").and_then(|id| id.parse().ok()).map(Ping::User));
            }
            open.push(name);
        } else {
            let (run, after) = rest.split_at(rest.find('<').unwrap_or(rest.len()));
            let run = decode(run);
            parsed.text += &run;
            prose += if literal { " " } else { &run };
            rest = after;
        }
    }
    match open.pop() {
        Some(tag) => Err(format!("Can't find end tag corresponding to start tag \"{tag}\"")),
        None => Ok(finish(parsed, &prose)),
    }
}

fn finish(mut parsed: Parsed, prose: &str) -> Parsed {
    let cleaned = parsed.text.replace('\r', "").replace(|c: char| c < ' ' && c != '\n', " ");
    parsed.text = cleaned.trim().to_owned();
    if prose.contains('@') {
        parsed.pings.extend(USERNAME.captures_iter(prose).map(|found| Ping::Name(found[1].to_owned())));
    }
    parsed
}

fn split_name(text: &str, ends: impl Fn(char) -> bool) -> (String, &str) {
    let (name, rest) = text.split_at(text.find(|c: char| c.is_ascii_whitespace() || ends(c)).unwrap_or(text.len()));
    (name.to_ascii_lowercase(), rest)
}

/// Reads on from just after a `<`, and returns the tag's name, its link and what follows it.
fn start_tag(tag: &str) -> Result<(String, String, &str), String> {
    let unclosed = || "Unclosed start tag".to_owned();
    let (name, mut rest) = split_name(tag, |c| c == '>');
    if rest.is_empty() {
        return Err(unclosed());
    }
    if !TAGS.split(' ').any(|known| known == name) {
        return Err(format!("Unsupported start tag \"{name}\""));
    }
    let (mut href, mut class) = (String::new(), String::new());
    while !rest.trim_start().starts_with('>') {
        let (attribute, after) = split_name(rest.trim_start(), |c| "=>/\"'".contains(c));
        if attribute.is_empty() {
            return Err(if after.is_empty() {
                unclosed()
            } else {
                format!("Empty attribute name in the tag \"{name}\"")
            });
        }
        rest = after;
        let Some(assigned) = after.trim_start().strip_prefix('=').map(str::trim_start) else { continue };
        let value;
        (value, rest) = match assigned.chars().next().ok_or_else(unclosed)? {
            quote @ ('"' | '\'') => assigned[1..].split_once(quote).ok_or_else(unclosed)?,
            _ => assigned.split_at(assigned.find([' ', '\n', '>']).ok_or_else(unclosed)?),
        };
        match (name.as_str(), attribute.as_str()) {
            ("a", "href") => href = decode(value),
            (_, "class") => class = decode(value),
            _ => {}
        }
    }
    if name == "span" && class != "tg-spoiler" {
        return Err("Tag \"span\" must have class \"tg-spoiler\"".to_owned());
    }
    Ok((name, href, &rest.trim_start()[1..]))
}

fn decode(text: &str) -> String {
    let mut pieces = text.split('&');
    let mut decoded = pieces.next().unwrap_or("").to_owned();
    for piece in pieces {
        let (character, rest) =
            piece.split_once(';').and_then(|(name, rest)| Some((reference(name)?, rest))).unwrap_or(('&', piece));
        decoded.push(character);
        decoded += rest;
    }
    decoded
}

fn reference(name: &str) -> Option<char> {
    match name {
        "lt" => Some('<'),
        "gt" => Some('>'),
        "amp" => Some('&'),
        "quot" => Some('"'),
        _ => char::from_u32(match name.strip_prefix("#x") {
            Some(hex) => u32::from_str_radix(hex, 16).ok()?,
            None => name.strip_prefix('#')?.parse().ok()?,
        }),
    }
}
