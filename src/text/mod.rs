//! Rich text, for every surface. `markdown` reads it once. The web renders that reading as HTML, and a chat gets it as
//! rows, which are cut to size before any markup is added, so every part is valid alone.

pub mod csv;
mod detect;
mod editable;
mod inline;
mod line;
pub mod markdown;
mod output;
mod render;
mod rows;
mod split;
mod visible;

pub use self::detect::{addresses, usernames};
pub use self::editable::Editable;
pub use self::line::{Line, Look, Style};
pub use self::markdown::Syntax;
pub use self::output::{Format, Sign};
pub use self::render::{ChatMarkup, Edge, Size, without_tabs};
pub use self::visible::{clean, clip, exact, reveal};
use crate::domain::{UserId, distinct};

/// A fence that names one of these is highlighted. Any other name could carry a message, so it is written out.
const LANGUAGES: &str = "bash c cpp cs csharp css diff dockerfile go html ini java javascript js json jsx kotlin \
    markdown md php powershell py python rb ruby rs rust sh shell sql swift text toml ts tsx typescript xml yaml \
    yml zsh";

#[derive(Clone, Debug, Default)]
pub struct Text {
    pub rows: Vec<Row>,
}

/// A line, and the blocks that it lies in. Any run of rows is a whole text.
#[derive(Clone, Debug)]
pub struct Row {
    pub line: Line,
    pub quoted: bool,
    pub code: Option<Code>,
}

#[derive(Clone, Copy, Debug)]
pub struct Code {
    pub language: Option<&'static str>,
    /// Keeps two blocks in a row apart.
    first: bool,
}

impl From<Line> for Text {
    fn from(line: Line) -> Self {
        Self::from_iter([line])
    }
}

impl FromIterator<Line> for Text {
    fn from_iter<I: IntoIterator<Item = Line>>(lines: I) -> Self {
        Self { rows: lines.into_iter().map(|line| Row { line, quoted: false, code: None }).collect() }
    }
}

impl Text {
    pub fn new() -> Self {
        Self::default()
    }

    /// A code block, in which a colour code is marked like any hidden character.
    pub fn verbatim(source: &str, language: Option<&str>) -> Self {
        let mut text = Self::new();
        let label = language.unwrap_or_default().trim();
        let language = LANGUAGES.split(' ').find(|known| known.eq_ignore_ascii_case(label));
        if language.is_none() && !label.is_empty() {
            text.push(Line::new().italic(label));
        }
        let source = visible::exact(source);
        let lines: Vec<&str> = source.trim_end().lines().skip_while(|line| line.trim().is_empty()).collect();
        text.rows.extend(lines.iter().enumerate().map(|(index, line)| Row {
            line: Line::new().plain(line),
            quoted: false,
            code: Some(Code { language, first: index == 0 }),
        }));
        text
    }

    /// An empty line is a blank one.
    pub fn push(&mut self, line: Line) {
        self.rows.push(Row { line, quoted: false, code: None });
    }

    pub fn append(&mut self, other: Text) {
        self.rows.extend(other.rows);
    }

    pub fn followed_by(mut self, other: impl Into<Text>) -> Text {
        self.append(other.into());
        self
    }

    /// A block quote that nothing inside can break out of.
    pub fn quoted(mut self) -> Text {
        for row in &mut self.rows {
            row.quoted = true;
        }
        self
    }

    pub fn is_empty(&self) -> bool {
        self.shown().is_empty()
    }

    /// The first `count` lines, blank ones not counted, and whether any were left out.
    pub fn first_lines(&self, count: usize) -> (Text, bool) {
        let left_out = self.rows.iter().enumerate().filter(|(_, row)| !row.line.is_blank()).nth(count);
        let end = left_out.map_or(self.rows.len(), |(index, _)| index);
        (Self::of(&self.rows[..end]), left_out.is_some())
    }

    /// Each person once, in order.
    pub fn mentions(&self) -> Vec<UserId> {
        let looks = self.rows.iter().flat_map(|row| row.line.spans()).map(|(_, look)| look);
        distinct(looks.filter_map(|look| if let Look::Mention(user) = look { Some(*user) } else { None }))
    }

    /// The names stay, and a text that fitted still fits.
    pub fn without_mentions(self) -> Text {
        self.mentioning_only(&[])
    }

    pub fn mentioning_only(mut self, users: &[UserId]) -> Text {
        for row in &mut self.rows {
            row.line = row.line.mentioning_only(users);
        }
        self
    }

    fn of(rows: &[Row]) -> Self {
        Self { rows: trimmed(rows).to_vec() }
    }

    fn shown(&self) -> &[Row] {
        trimmed(&self.rows)
    }
}

/// Platforms trim a message, which would damage the markup of a blank row at either end.
fn trimmed(rows: &[Row]) -> &[Row] {
    let start = rows.iter().position(|row| !row.line.is_blank()).unwrap_or(0);
    let end = rows.iter().rposition(|row| !row.line.is_blank()).map_or(0, |last| last + 1);
    &rows[start..end]
}
