//! Renders Markdown as HTML in which nothing hides and nothing acts. The only links are addresses that show themselves.

#[cfg(test)]
mod tests;

use maud::{Markup, PreEscaped, html};
use url::Url;

use crate::text::markdown::{self, Block, Node};
use crate::text::{Line, Look, addresses, clean};

/// Deeper nesting would leave a phone no room for the words.
const DEEPEST: usize = 8;

pub fn render(source: &str) -> Markup {
    let mut writer = Writer::default();
    markdown::read(source, |node| writer.add(node));
    PreEscaped(writer.html)
}

#[derive(Default)]
struct Writer {
    html: String,
    /// The element that was written for each open block, if any was.
    open: Vec<Option<&'static str>>,
    after_line: bool,
    right_aligned: Vec<bool>,
    at_table_head: bool,
}

impl Writer {
    fn add(&mut self, node: Node) {
        let after_line = std::mem::replace(&mut self.after_line, matches!(node, Node::Line(_)));
        let markup = match node {
            Node::Open(block) => self.open(block),
            Node::Close(_) => {
                let closed = |name| if name == "table" { "</table></div>".into() } else { format!("</{name}>") };
                PreEscaped(self.open.pop().flatten().map(closed).unwrap_or_default())
            }
            Node::Line(words) => html! { @if after_line { br; } (line(&words)) },
            Node::Cells(cells) => self.row(&cells),
            Node::Code { language, source } => html! {
                @if !language.is_empty() { span.language { (clean(&language)) } }
                pre { (clean(&source)) }
            },
            Node::Checkbox(mark) => html! { (mark) },
            Node::Rule => html! { hr; },
            Node::Gap => return self.after_line = after_line,
        };
        self.html += &markup.0;
    }

    fn open(&mut self, block: Block) -> Markup {
        let value = if let Block::Item(Some(number)) = &block { format!(" value=\"{number}\"") } else { String::new() };
        let element = match block {
            Block::List { .. } | Block::Quote if self.open.len() >= DEEPEST => None,
            Block::List { numbered } => Some(if numbered { "ol" } else { "ul" }),
            Block::Item(_) => Some("li"),
            Block::Quote => Some("blockquote"),
            Block::Paragraph => Some("p"),
            // Its words are bold already. An agent's headings stay out of the outline that a screen reader moves by.
            Block::Heading => Some("p"),
            Block::Table { right_aligned } => {
                (self.right_aligned, self.at_table_head) = (right_aligned, true);
                self.html += r#"<div class="scrolls" tabindex="0">"#;
                Some("table")
            }
        };
        self.open.push(element);
        PreEscaped(element.map(|name| format!("<{name}{value}>")).unwrap_or_default())
    }

    fn row(&mut self, cells: &[Line]) -> Markup {
        let is_head = std::mem::take(&mut self.at_table_head);
        html! {
            tr {
                @for (column, cell) in cells.iter().enumerate() {
                    @let class = (self.right_aligned.get(column) == Some(&true)).then_some("right");
                    @if is_head { th class=[class] { span { (line(cell)) } } } @else { td class=[class] { span { (line(cell)) } } }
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
