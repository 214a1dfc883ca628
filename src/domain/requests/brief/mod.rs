//! What a handoff asks for.

mod label;
mod parse;
#[cfg(test)]
mod tests;

pub use parse::parse;
use serde::{Deserialize, Serialize};
use strum::IntoEnumIterator;

/// The fields of a handoff. Each is Markdown.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Brief {
    /// What the target is to do.
    pub task: String,
    /// Why it is needed, and what has been done so far.
    pub context: String,
    /// The files and data to work from.
    pub inputs: String,
    /// What should come back.
    pub expected_output: String,
    /// As it was written.
    pub deadline: Option<String>,
    /// The procedure to follow.
    pub protocol: Option<String>,
    pub notes: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, strum::EnumIter, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Field {
    Task,
    Context,
    Inputs,
    ExpectedOutput,
    Protocol,
    Deadline,
    Notes,
}

impl Field {
    /// Its name in the API and the config.
    pub fn key(self) -> &'static str {
        self.into()
    }

    /// Its name on a card.
    pub fn label(self) -> String {
        crate::domain::names::capitalised(&self.key().replace('_', " "))
    }

    fn is_always_required(self) -> bool {
        matches!(self, Field::Task | Field::Context | Field::Inputs | Field::ExpectedOutput)
    }
}

impl Brief {
    /// `None` when the field is absent or blank.
    pub fn get(&self, field: Field) -> Option<&str> {
        let value = match field {
            Field::Task => &self.task,
            Field::Context => &self.context,
            Field::Inputs => &self.inputs,
            Field::ExpectedOutput => &self.expected_output,
            Field::Protocol => self.protocol.as_ref()?,
            Field::Deadline => self.deadline.as_ref()?,
            Field::Notes => self.notes.as_ref()?,
        };
        Some(value.trim()).filter(|value| !value.is_empty())
    }

    /// The blank fields among the four that every handoff needs and those in `also_required`.
    pub fn missing(&self, also_required: &[Field]) -> Vec<Field> {
        let required = Field::iter().filter(|field| field.is_always_required() || also_required.contains(field));
        required.filter(|field| self.get(*field).is_none()).collect()
    }

    pub fn to_markdown(&self) -> String {
        let paragraph = |field: Field| {
            let value = self.get(field)?;
            // A list, table or code block is one only at the start of a line.
            let is_block = value.contains('\n') || value.starts_with("- ") || value.starts_with("* ");
            Some(format!("**{}:**{}{value}", field.label(), if is_block { "\n" } else { " " }))
        };
        Field::iter().filter_map(paragraph).collect::<Vec<_>>().join("\n\n")
    }
}
