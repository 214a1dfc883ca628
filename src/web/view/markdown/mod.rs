//! Renders Markdown as HTML in which nothing hides and nothing acts. The only links are addresses that show themselves.

#[cfg(test)]
mod tests;

use maud::{Markup, PreEscaped, html};
use url::Url;

use crate::text::markdown::{self, Node};
use crate::text::{Format, Line, Look, Sign, Syntax, addresses};

pub fn render(source: &str, syntax: Syntax) -> Markup {
    let (mut html, mut after_gap) = (String::new(), false);
    markdown::read(source, syntax, |node| {
        let is_apart = std::mem::replace(&mut after_gap, matches!(node, Node::Gap)) && !html.is_empty();
        html += &block(node, is_apart.then_some("apart")).0;
    });
    PreEscaped(html)
}

/// Lists and headings are paragraphs too: a browser would draw its own bullets, and an agent's headings stay out of
/// the outline that a screen reader moves by.
fn block(node: Node, class: Option<&str>) -> Markup {
    html! {
        @match node {
            Node::Line { lead, words } => p class=[class] {
                @if lead.is_empty() { (line(&words)) } @else { span.lead { (lead) } span { (line(&words)) } }
            },
            Node::Table { right_aligned, rows } => div class=[class] {
                div.scrolls tabindex="0" { (table(&right_aligned, &rows)) }
            },
            Node::Code { label, format, source } => div class=[class] {
                @if !label.is_empty() { span.language { (label) } }
                (code(format, &source))
            },
            Node::Gap => {},
        }
    }
}

/// Each line is an element, so that it has its own colour and a wrapped one is marked.
pub fn code(format: Format, source: &str) -> Markup {
    html! {
        pre.lines {
            @for (sign, line) in format.signed(source) {
                @match sign {
                    Some(Sign::Added) => ins { (line) "\n" },
                    Some(Sign::Removed) => del { (line) "\n" },
                    Some(Sign::Changed) => mark { (line) "\n" },
                    None => span { (line) "\n" },
                }
            }
        }
    }
}

/// On a phone, each row of a wide table becomes a list, in which every cell is labelled with its column's head.
fn table(right_aligned: &[bool], rows: &[Vec<Line>]) -> Markup {
    const PHONE_CHARS: usize = 40;
    /// A longer cell wraps, and is still easy to read.
    const COLUMN_CHARS: usize = 16;
    let length = |cell: &Line| cell.text().chars().count();
    let width =
        |column| rows.iter().filter_map(|cells| cells.get(column)).map(length).max().unwrap_or(0).min(COLUMN_CHARS) + 2;
    let head = rows.first().map_or(&[][..], Vec::as_slice);
    // The head's own row is then hidden, so all of it must be in the labels.
    let has_labels = rows.iter().skip(1).any(|cells| cells.len() >= head.len())
        && head.iter().all(|cell| length(cell) <= PHONE_CHARS);
    let is_wide = has_labels && (0..right_aligned.len()).map(width).sum::<usize>() > PHONE_CHARS;
    html! {
        table class=[is_wide.then_some("listed")] {
            @for (index, cells) in rows.iter().enumerate() {
                tr {
                    @for (column, (cell, is_right)) in cells.iter().zip(right_aligned).enumerate() {
                        @let (class, words) = (is_right.then_some("right"), html! { span { (line(cell)) } });
                        @let label = head.get(column).filter(|_| is_wide).map(Line::text);
                        @if index == 0 { th class=[class] { (words) } } @else { td class=[class] data-label=[label] { (words) } }
                    }
                }
            }
        }
    }
}

fn line(line: &Line) -> Markup {
    let span = |(text, look): (&str, &Look)| match look {
        Look::Styled(style) => [(style.italic, "em"), (style.bold, "strong"), (style.struck, "s")]
            .into_iter()
            .filter(|(applies, _)| *applies)
            .fold(with_links(text), |html, (_, name)| format!("<{name}>{html}</{name}>")),
        Look::Code | Look::Mention(_) => html! { code { (text) } }.0,
    };
    PreEscaped(line.spans().map(span).collect())
}

fn with_links(text: &str) -> String {
    let (mut html, mut done) = (String::new(), 0);
    for found in addresses(text) {
        html += &html! { (text[done..found.start]) (address(&text[found.clone()])) }.0;
        done = found.end;
    }
    html + &html! { (text[done..]) }.0
}

/// A link only if it leads where it seems to: to the web, and to the very host that is written first.
fn address(written: &str) -> Markup {
    let is_plain = |url: &Url| {
        let start = format!("{}://{}", url.scheme(), url.host_str().unwrap_or_default());
        let as_written = written.get(..start.len()).is_some_and(|written| written.eq_ignore_ascii_case(&start));
        let is_whole = !written.contains(crate::secrets::MASK.trim_end_matches(']'));
        as_written && is_whole && url.username().is_empty() && url.password().is_none()
    };
    match Url::parse(written).ok().filter(is_plain) {
        Some(url) => html! { a href=(url) target="_blank" rel="noopener noreferrer nofollow" { (written) } },
        None => html! { (written) },
    }
}
