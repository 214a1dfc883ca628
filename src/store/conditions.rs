//! Puts a `WHERE` clause together. Whatever comes from outside is bound, and never written into it.

use super::statement::{Statement, Value, query};

#[derive(Default)]
pub(super) struct Conditions {
    all: Vec<String>,
    /// Conditions on texts, which no index serves. See [`Conditions::sifted`].
    on_text: Vec<String>,
    values: Vec<Value>,
}

impl Conditions {
    pub fn plain(&mut self, condition: impl Into<String>) {
        self.all.push(condition.into());
    }

    /// Returns the value's placeholder.
    pub fn bind(&mut self, value: impl Into<Value>) -> String {
        self.values.push(value.into());
        format!("${}", self.values.len())
    }

    /// Each `?` stands for the value.
    pub fn add(&mut self, condition: &'static str, value: impl Into<Value>) {
        let placeholder = self.bind(value);
        self.plain(condition.replace('?', &placeholder));
    }

    pub fn one_of(&mut self, column: &'static str, values: impl IntoIterator<Item = String>) {
        // PostgreSQL refuses an empty list.
        let list: Vec<_> = values.into_iter().map(|value| self.bind(value)).chain(["NULL".into()]).collect();
        self.plain(format!("{column} IN ({})", list.join(", ")));
    }

    pub fn on_text(&mut self, condition: String) {
        self.on_text.push(condition);
    }

    /// Selects `column`, or an empty text for a row that fails a condition on its text. Such a row still counts
    /// towards the `LIMIT`. In the `WHERE`, these conditions would have PostgreSQL read the whole table for each batch.
    pub fn sifted(&self, column: &str) -> String {
        match self.on_text.is_empty() {
            true => column.into(),
            false => format!("CASE WHEN {} THEN {column} ELSE '' END", self.on_text.join(" AND ")),
        }
    }

    /// Passes at least the rows whose JSON holds `text` in any letter case. SQL knows the case of ASCII alone, so this
    /// asks for the longest stretch without another cased letter, and the caller checks what comes back.
    pub fn may_hold(&mut self, column: &'static str, text: &str) {
        let is_unsure =
            |c: char| !c.is_ascii() && (c.is_lowercase() || c.is_uppercase()) || matches!(c, '"' | '\\' | ..' ');
        if let Some(stretch) = text.split(is_unsure).filter(|part| !part.is_empty()).max_by_key(|part| part.len()) {
            let escaped = stretch.to_ascii_lowercase().replace('!', "!!").replace('%', "!%").replace('_', "!_");
            let pattern = self.bind(format!("%{escaped}%"));
            self.on_text(format!("LOWER({column}) LIKE {pattern} ESCAPE '!'"));
        }
    }

    pub fn query(self, head: &str, tail: &str) -> Statement {
        Statement { values: self.values, ..query(format!("{head} WHERE {} {tail}", self.all.join(" AND "))) }
    }
}
