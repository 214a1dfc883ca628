//! Words that the bridge didn't write.

use maud::{Markup, html};

use super::markdown;
use crate::domain::file::spoken_size;
use crate::domain::names::capitalised;
use crate::domain::{FileInfo, KindName};
use crate::text::markdown::Node;
use crate::text::{Syntax, clean, clip};

/// With no secret and nothing hidden, and unable to change the direction of the text around it.
pub fn plain(text: &str) -> Markup {
    html! { bdi { (clean(text)) } }
}

/// The beginning, on one line.
pub fn brief(text: &str) -> Markup {
    html! { bdi { (clip(text, 200)) } }
}

/// The beginning of Markdown, as its words on one line.
pub fn gist(source: &str) -> Markup {
    let mut words = Vec::new();
    crate::text::markdown::read(&source[..source.floor_char_boundary(2000)], Syntax::Markdown, |node| match node {
        Node::Line { lead, words: line } => words.push(lead + line.text()),
        Node::Table { rows, .. } => words.extend(rows.iter().flatten().map(|cell| cell.text().to_owned())),
        Node::Code { source, .. } => words.push(source),
        Node::Gap => {}
    });
    brief(&words.join(" "))
}

/// Markdown, in a frame that sets it apart from the page and that nothing can be drawn outside of.
pub fn quoted(source: &str) -> Markup {
    framed(source, Syntax::Markdown)
}

/// The body of a request, in the same frame.
pub fn body(kind: KindName, source: &str) -> Markup {
    framed(source, Syntax::of(kind))
}

fn framed(source: &str, syntax: Syntax) -> Markup {
    html! {
        @if !source.trim().is_empty() { div.quoted.exact[syntax == Syntax::Exact] { (markdown::render(source, syntax)) } }
    }
}

/// Pictures are shown, and the others are links.
pub fn files(files: &[FileInfo]) -> Markup {
    html! {
        @if !files.is_empty() {
            ul.files {
                @for file in files {
                    @let href = format!("/files/{}", file.id);
                    li { a href=(href) {
                        @if file.is_picture() { img src=(href) alt=""; }
                        span { (plain(&file.name)) " · " (spoken_size(file.size)) }
                    } }
                }
            }
        }
    }
}

/// `changes_requested` as `Changes requested`.
pub fn label(name: impl ToString) -> String {
    capitalised(&name.to_string().replace('_', " "))
}
