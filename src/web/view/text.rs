//! Words that the bridge didn't write.

use maud::{Markup, html};

use super::markdown;
use crate::domain::file::spoken_size;
use crate::domain::names::capitalised;
use crate::domain::{FileInfo, KindName};
use crate::text::markdown::Node;
use crate::text::{Format, Syntax, clean, clip, exact};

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

/// Pictures are shown, and the others lead to their text. Each opens in a new tab, so that the page keeps its forms.
pub fn files(files: &[FileInfo]) -> Markup {
    html! {
        @if !files.is_empty() {
            ul.files {
                @for file in files {
                    @let (href, name) = (format!("/files/{}", file.id), html! { (plain(&file.name)) " · " (spoken_size(file.size)) });
                    li {
                        @if file.is_picture() {
                            a href=(href) target="_blank" { img src=(href) alt=""; span { (name) } }
                        } @else {
                            a href={ (href) "/text" } target="_blank" { (name) } " · " a href=(href) download { "Download" }
                        }
                    }
                }
            }
        }
    }
}

/// What a text file holds, line by line.
pub fn file(name: &str, content: &str) -> Markup {
    let content = exact(content);
    html! { div.quoted { (markdown::code(Format::of_file(name, &content), &content)) } }
}

/// `changes_requested` as `Changes requested`.
pub fn label(name: impl ToString) -> String {
    capitalised(&name.to_string().replace('_', " "))
}
