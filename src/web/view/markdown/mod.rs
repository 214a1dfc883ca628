//! An agent's Markdown as HTML in which nothing hides and nothing acts. What a usual renderer would drop or tuck away
//! is written out, and the only links are web addresses that show themselves.

use std::ops::Range;
use std::sync::LazyLock;

use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{Alignment, CodeBlockKind, Event, LinkType, Options, Parser, Tag};
use regex::Regex;
use url::Url;

use crate::chat::text::clean;

/// Deeper nesting would leave a phone no room for the words.
const DEEPEST: usize = 8;

/// What the parser may pass over as mere markup.
const MARKUP: &str = "#*_~>-+|:=`\\";

pub fn render(source: &str) -> Markup {
    let source = clean(source);
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut writer = Writer { source: &source, ..Writer::default() };
    for (event, range) in Parser::new_ext(&source, options).into_offset_iter() {
        writer.event(event, range);
    }
    writer.catch_up(source.len());
    writer.flush();
    PreEscaped(writer.html)
}

#[derive(Default)]
struct Writer<'a> {
    source: &'a str,
    /// How much of the source is accounted for.
    seen: usize,
    html: String,
    /// Text in one style, gathered so that a secret or an address is looked for in all of it at once.
    run: String,
    /// What is open, each with the element that was written for it, if any was.
    open: Vec<(Tag<'a>, Option<&'static str>)>,
    /// How many of those are links, images or code, where an address stays text.
    literal: usize,
    columns: Vec<Alignment>,
    column: usize,
}

impl<'a> Writer<'a> {
    fn event(&mut self, event: Event<'a>, range: Range<usize>) {
        if !matches!(event, Event::End(_)) {
            self.catch_up(range.start);
        }
        match event {
            Event::Start(tag) => return self.start(tag, range),
            Event::End(_) => self.end(range.end),
            Event::Code(code) => self.write(html! { code { (clean(&code)) } }),
            Event::SoftBreak | Event::HardBreak => self.write(html! { br; }),
            Event::Rule => self.write(html! { hr; }),
            Event::TaskListMarker(done) => self.run += if done { "☑ " } else { "☐ " },
            Event::Text(text)
            | Event::Html(text)
            | Event::InlineHtml(text)
            | Event::InlineMath(text)
            | Event::DisplayMath(text)
            | Event::FootnoteReference(text) => self.run += &text,
        }
        self.seen = self.seen.max(range.end);
    }

    /// What the parser passed over before `offset`, if that says anything: a link's definition, or a surplus cell.
    fn passed_over(&mut self, offset: usize) -> Option<&'a str> {
        let gap = self.source.get(self.seen..offset)?;
        self.seen = offset;
        Some(gap.trim()).filter(|gap| gap.chars().any(|c| !c.is_whitespace() && !MARKUP.contains(c)))
    }

    fn catch_up(&mut self, offset: usize) {
        if let Some(gap) = self.passed_over(offset) {
            self.write(html! { span.aside { (gap) } });
        }
    }

    fn start(&mut self, tag: Tag<'a>, range: Range<usize>) {
        self.flush();
        let source = self.source.get(range.clone()).unwrap_or_default();
        let mut attributes = String::new();
        let element = match &tag {
            Tag::Link { .. } | Tag::Image { .. } => {
                let is_image = matches!(tag, Tag::Image { .. });
                self.run += if is_image { "Image: " } else { "" };
                self.seen = range.start + 1 + usize::from(is_image);
                None
            }
            Tag::CodeBlock(CodeBlockKind::Fenced(_)) => {
                let fence = source.lines().next().unwrap_or_default();
                self.seen = range.start + fence.len();
                let language = fence.trim_matches(['`', '~', ' ']);
                self.write(html! { @if !language.is_empty() { span.language { (language) } } });
                Some("pre")
            }
            Tag::CodeBlock(_) | Tag::HtmlBlock => Some("pre"),
            Tag::Item => {
                // A list keeps the numbers that it was written with, since other steps may refer to them.
                let marker = source.trim_start_matches([' ', '\t', '\n', '>']);
                let number = marker.split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default();
                if !number.is_empty() {
                    self.seen = range.end - marker.len() + number.len() + 1;
                    attributes = format!(" value=\"{number}\"");
                }
                Some("li")
            }
            Tag::List(_) | Tag::BlockQuote(_) if self.open.len() >= DEEPEST => None,
            Tag::List(first) => Some(if first.is_some() { "ol" } else { "ul" }),
            Tag::BlockQuote(_) => Some("blockquote"),
            // The page keeps the larger headings to itself.
            Tag::Heading { .. } => Some("h4"),
            Tag::Table(columns) => {
                self.columns = columns.clone();
                Some("table")
            }
            Tag::TableHead | Tag::TableRow => {
                self.column = 0;
                Some("tr")
            }
            Tag::TableCell => {
                if self.columns.get(self.column) == Some(&Alignment::Right) {
                    attributes = " class=\"right\"".into();
                }
                self.column += 1;
                Some(if matches!(self.open.last(), Some((Tag::TableHead, _))) { "th" } else { "td" })
            }
            Tag::Emphasis => Some("em"),
            Tag::Strong => Some("strong"),
            Tag::Strikethrough => Some("s"),
            _ => Some("p"),
        };
        if let Some(element) = element {
            self.html += &format!("<{element}{attributes}>");
        }
        self.literal += usize::from(is_literal(&tag));
        self.open.push((tag, element));
    }

    fn end(&mut self, offset: usize) {
        let Some((tag, element)) = self.open.pop() else { return };
        match &tag {
            Tag::Link { link_type: LinkType::Email, .. } => {}
            Tag::Link { dest_url, title, .. } | Tag::Image { dest_url, title, .. } => {
                let is_own_label = self.run == **dest_url;
                if is_own_label {
                    self.run.clear();
                }
                let target = address(&clean(dest_url));
                self.write(html! {
                    @if is_own_label { (target) } @else { " (" (target) ")" }
                    @if !title.is_empty() { " “" (clean(title)) "”" }
                });
            }
            Tag::TableRow => {
                if let Some(surplus) = self.passed_over(offset) {
                    self.write(html! { td { (surplus.trim_matches(['|', ' '])) } });
                }
            }
            _ => self.catch_up(offset),
        }
        self.flush();
        self.literal -= usize::from(is_literal(&tag));
        if let Some(element) = element {
            self.html += &format!("</{element}>");
        }
    }

    fn write(&mut self, markup: Markup) {
        self.flush();
        self.html += &markup.0;
    }

    fn flush(&mut self) {
        static ADDRESS: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"https?://[^\s<>"⟨\[]*[^\s<>"⟨\[.,:;!?')\]]"#).expect("a valid pattern"));
        // Cleaned again, since an entity can spell what the source doesn't hold.
        let text = clean(&std::mem::take(&mut self.run));
        let mut done = 0;
        for found in ADDRESS.find_iter(&text).take_while(|_| self.literal == 0) {
            self.html += &html! { (text[done..found.start()]) (address(found.as_str())) }.0;
            done = found.end();
        }
        self.html += &html! { (text[done..]) }.0;
    }
}

fn is_literal(tag: &Tag) -> bool {
    matches!(tag, Tag::Link { .. } | Tag::Image { .. } | Tag::CodeBlock(_) | Tag::HtmlBlock)
}

/// A link only if it leads where it seems to: to the web, and to the very host that is written first.
fn address(written: &str) -> Markup {
    let is_plain = |url: &Url| {
        let start = format!("{}://{}", url.scheme(), url.host_str().unwrap_or_default());
        let as_written = written.get(..start.len()).is_some_and(|written| written.eq_ignore_ascii_case(&start));
        matches!(url.scheme(), "http" | "https") && as_written && url.username().is_empty() && url.password().is_none()
    };
    match Url::parse(written).ok().filter(is_plain) {
        Some(url) => html! { a href=(url) target="_blank" rel="noopener noreferrer nofollow" { (written) } },
        None => html! { (written) },
    }
}

#[cfg(test)]
mod tests;
