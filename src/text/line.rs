//! One line of styled text.

use std::ops::Range;

use super::visible::{clean_line, clip};
use crate::domain::UserId;

const LONGEST_NAME: usize = 100;

#[derive(Clone, Debug, Default)]
pub struct Line {
    text: String,
    /// Where each span ends. None is empty, and neighbours differ.
    spans: Vec<(usize, Look)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Look {
    Styled(Style),
    Code,
    Mention(UserId),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Style {
    pub bold: bool,
    pub italic: bool,
    pub struck: bool,
}

impl Style {
    pub const PLAIN: Style = Style { bold: false, italic: false, struck: false };
    pub const BOLD: Style = Style { bold: true, ..Style::PLAIN };
}

impl Line {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn plain(self, text: impl AsRef<str>) -> Self {
        self.with(text.as_ref(), Look::Styled(Style::PLAIN))
    }

    pub fn bold(self, text: impl AsRef<str>) -> Self {
        self.with(text.as_ref(), Look::Styled(Style::BOLD))
    }

    pub fn italic(self, text: impl AsRef<str>) -> Self {
        self.with(text.as_ref(), Look::Styled(Style { italic: true, ..Style::PLAIN }))
    }

    pub fn code(self, text: impl AsRef<str>) -> Self {
        self.with(text.as_ref(), Look::Code)
    }

    /// The one secret that is meant for a chat, and so is not redacted.
    pub fn sign_in_link(mut self, url: &str) -> Self {
        self.extend(url, &Look::Styled(Style::PLAIN));
        self
    }

    pub fn mention(self, name: impl AsRef<str>, user: UserId) -> Self {
        let name = clip(name.as_ref(), LONGEST_NAME);
        self.with(&if name.is_empty() { user.to_string() } else { name }, Look::Mention(user))
    }

    pub(super) fn with(mut self, text: &str, look: Look) -> Self {
        self.extend(&clean_line(text), &look);
        self
    }

    pub fn join(mut self, other: &Line) -> Self {
        other.spans().for_each(|(text, look)| self.extend(text, look));
        self
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub(super) fn is_blank(&self) -> bool {
        self.text.trim_start().is_empty()
    }

    pub fn spans(&self) -> impl Iterator<Item = (&str, &Look)> {
        self.spans_in(0..self.text.len())
    }

    pub(super) fn slice(&self, bytes: Range<usize>) -> Line {
        let mut line = Line::new();
        self.spans_in(bytes).for_each(|(text, look)| line.extend(text, look));
        line
    }

    pub(super) fn mentioning_only(&self, users: &[UserId]) -> Line {
        let mut line = Line::new();
        for (text, look) in self.spans() {
            let is_left_out = matches!(look, Look::Mention(user) if !users.contains(user));
            line.extend(text, if is_left_out { &Look::Styled(Style::PLAIN) } else { look });
        }
        line
    }

    fn spans_in(&self, bytes: Range<usize>) -> impl Iterator<Item = (&str, &Look)> {
        let first = self.spans.partition_point(|(end, _)| *end <= bytes.start);
        self.spans[first..].iter().scan(bytes.start, move |next, (end, look)| {
            let start = std::mem::replace(next, *end);
            (start < bytes.end).then(|| (&self.text[start..bytes.end.min(*end)], look))
        })
    }

    fn extend(&mut self, text: &str, look: &Look) {
        if text.is_empty() {
            return;
        }
        self.text += text;
        match self.spans.last_mut() {
            Some((end, last)) if last == look => *end = self.text.len(),
            _ => self.spans.push((self.text.len(), look.clone())),
        }
    }
}
