//! A row as Telegram's HTML.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::Row;
use super::line::{Look, Style};
use super::render::Edge;

/// Addresses are matched only to be passed over: `@name` in a path calls nobody.
static ADDRESS_OR_USERNAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"https?://(?:[a-zA-Z0-9-]+\.)+[a-zA-Z]{2,}/[a-zA-Z0-9/@._~%?=&+#-]*|@[a-zA-Z0-9_]{2,}")
        .expect("a valid pattern")
});

pub fn row(row: &Row, opens: Edge, closes: Edge) -> String {
    let mut html = String::from(if opens.quote { "<blockquote>" } else { "" });
    if let Some(code) = row.code {
        if opens.code {
            html += "<pre>";
            html.extend(code.language.map(|language| format!("<code class=\"language-{language}\">")));
        }
        html += &escape(row.line.text());
        if closes.code {
            html += if code.language.is_some() { "</code></pre>" } else { "</pre>" };
        }
    } else {
        html.extend(row.line.spans().map(|(text, look)| span(text, look)));
    }
    html + if closes.quote { "</blockquote>" } else { "" }
}

/// Where Telegram would find a mention by itself, and notify its owner.
pub fn usernames(text: &str) -> Vec<Range<usize>> {
    let mut names: Vec<Range<usize>> = Vec::new();
    if !text.contains('@') {
        return names;
    }
    for found in ADDRESS_OR_USERNAME.find_iter(text).filter(|found| found.as_str().starts_with('@')) {
        let in_word = text[..found.start()].ends_with(|before: char| before.is_ascii_alphanumeric());
        if !in_word || names.last().is_some_and(|last| last.end == found.start()) {
            names.push(found.range());
        }
    }
    names
}

fn span(text: &str, look: &Look) -> String {
    match look {
        Look::Code => format!("<code>{}</code>", escape(text)),
        Look::Mention(user) => format!("<a href=\"tg://user?id={user}\">{}</a>", escape(text)),
        Look::Styled(style) => {
            let (mut html, mut done) = (String::new(), 0);
            // Nothing is detected inside code.
            for name in usernames(text) {
                html += &styled(&text[done..name.start], *style);
                done = name.end;
                html += &span(&text[name], &Look::Code);
            }
            html + &styled(&text[done..], *style)
        }
    }
}

fn styled(text: &str, style: Style) -> String {
    [(style.italic, "i"), (style.bold, "b"), (style.struck, "s")]
        .into_iter()
        .filter(|(applies, _)| *applies && !text.trim().is_empty())
        .fold(escape(text), |html, (_, tag)| format!("<{tag}>{html}</{tag}>"))
}

fn escape(text: &str) -> String {
    teloxide::utils::html::escape(text)
}
