//! Words that the bridge didn't write.

use maud::{Markup, html};

use super::markdown;
use crate::domain::FileInfo;
use crate::domain::file::spoken_size;
use crate::domain::names::capitalised;
use crate::text::markdown::Node;
use crate::text::{clean, clip};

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
    crate::text::markdown::read(&source[..source.floor_char_boundary(2000)], |node| match node {
        Node::Line(line) => words.push(line.text().to_owned()),
        Node::Cells(cells) => words.extend(cells.iter().map(|cell| cell.text().to_owned())),
        Node::Code { source, .. } => words.push(source),
        _ => {}
    });
    brief(&words.join(" "))
}

/// Markdown, in a frame that sets it apart from the page and that nothing can be drawn outside of.
pub fn quoted(source: &str) -> Markup {
    html! { @if !source.trim().is_empty() { div.quoted { (markdown::render(source)) } } }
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
