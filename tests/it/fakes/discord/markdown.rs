//! What Discord's client shows of a message: an approximation, since its parser is not published.

use std::sync::LazyLock;

use chrono::DateTime;
use regex::Regex;

const PAIRED: [&str; 7] = ["***", "**", "__", "~~", "||", "*", "_"];

static LINE_MARK: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^(>>> |> )?(#{1,3} |-# )?").unwrap());
static BULLET: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^ *[-*] +").unwrap());
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let kinds = [
        r"<@!?(?<user>&?[0-9]+)>",
        r"<t:(?<time>-?[0-9]+)(:[a-zA-Z])?>",
        r"<(?<quiet>https?://[^\s>]+)>",
        r"(?<bare>https?://[^\s<]*[^\s<.,:;)*_~|])",
        r"\[(?<label>(\\.|[^\]\\])+)\]\(<?https?://[^\s)]+\)",
    ];
    Regex::new(&format!("^(?:{})", kinds.join("|"))).unwrap()
});

pub fn visible(markup: &str) -> String {
    read(markup, true).trim().to_owned()
}

fn read(markup: &str, mut line_start: bool) -> String {
    let (mut shown, mut rest) = (String::new(), markup);
    loop {
        if line_start {
            rest = &rest[LINE_MARK.find(rest).map_or(0, |mark| mark.end())..];
            if let Some(bullet) = BULLET.find(rest) {
                (shown, rest) = (shown + "• ", &rest[bullet.end()..]);
            }
        }
        let Some(first) = rest.chars().next() else { return shown };
        let after_word = shown.ends_with(char::is_alphanumeric);
        let span = match first {
            '\\' => escape(rest),
            '`' => code(rest),
            '_' if after_word && !rest.starts_with("__") => None,
            '*' | '_' | '~' | '|' => PAIRED.iter().find_map(|mark| paired(rest, mark)),
            '<' | '[' | 'h' => token(rest),
            _ => None,
        };
        line_start = first == '\n';
        match span {
            Some((text, after)) => (shown, rest) = (shown + &text, after),
            None => {
                shown.push(first);
                rest = &rest[first.len_utf8()..];
            }
        }
    }
}

fn escape(text: &str) -> Option<(String, &str)> {
    let escaped = text[1..].chars().next().filter(|c| !c.is_ascii_alphanumeric() && !c.is_whitespace())?;
    Some((escaped.into(), &text[1 + escaped.len_utf8()..]))
}

fn code(text: &str) -> Option<(String, &str)> {
    let (mark, (inside, after)) =
        ["```", "``", "`"].into_iter().find_map(|mark| Some((mark, text.strip_prefix(mark)?.split_once(mark)?)))?;
    // A quote is taken off its lines before the block inside it is read.
    let inside = &if inside.ends_with("\n> ") { inside.replace("\n> ", "\n") } else { inside.to_owned() };
    let inside = match (mark, inside.split_once('\n')) {
        ("```", Some((language, code))) if !language.contains(' ') => code.trim_end_matches('\n'),
        ("``", _) => inside.trim(),
        _ => inside,
    };
    (!inside.is_empty()).then(|| (inside.to_owned(), after))
}

fn paired<'a>(text: &'a str, mark: &str) -> Option<(String, &'a str)> {
    let inside = text.strip_prefix(mark).filter(|inside| mark != "*" || !inside.starts_with(' '))?;
    let mut escaped = false;
    let (end, _) = inside.char_indices().find(|&(at, c)| {
        let after = inside[at..].strip_prefix(mark).filter(|_| at > 0 && !escaped);
        escaped = c == '\\' && !escaped;
        after.is_some_and(|after| !after.starts_with(c))
    })?;
    Some((read(&inside[..end], false), &inside[end + mark.len()..]))
}

fn token(text: &str) -> Option<(String, &str)> {
    let found = TOKEN.captures(text)?;
    let part = |name| found.name(name).map(|part| part.as_str());
    let shown = if let Some(user) = part("user") {
        format!("@{user}")
    } else if let Some(time) = part("time") {
        DateTime::from_timestamp(time.parse().ok()?, 0)?.format("%Y-%m-%d %H:%M UTC").to_string()
    } else if let Some(label) = part("label") {
        read(label, false)
    } else {
        part("quiet").or(part("bare"))?.to_owned()
    };
    Some((shown, &text[found[0].len()..]))
}
