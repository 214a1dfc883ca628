//! A row as Telegram's HTML.

use crate::text::{ChatMarkup, Edge, Look, Row, Size, Style, usernames, without_tabs};

/// Telegram counts UTF-16 units without the markup, and gives a message back as plain text.
pub const HTML: ChatMarkup = ChatMarkup {
    limit: Size { length: 4096, bytes: 32768, entities: 100 },
    write: row,
    measure: |html, plain| Size {
        length: plain.encode_utf16().count(),
        bytes: html.len(),
        entities: html.matches("</").count(),
    },
    is_read_back: false,
};

fn row(row: &Row, opens: Edge, closes: Edge) -> String {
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

/// Telegram turns a tab into one space.
fn escape(text: &str) -> String {
    teloxide::utils::html::escape(&without_tabs(text))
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
