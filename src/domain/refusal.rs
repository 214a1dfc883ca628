//! Why the bridge says no. Each text names the cause and what to do instead.

use super::limits;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    /// The input is wrong in these fields.
    #[error("{detail}")]
    Invalid { fields: Vec<String>, detail: String },
    /// The wrong actor.
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    NotFound(String),
    /// The wrong state.
    #[error("{0}")]
    Conflict(String),
    #[error("{0}")]
    TooMany(String),
    #[error("{0}")]
    TooLarge(String),
}

impl Refusal {
    pub fn invalid(field: &str, detail: impl Into<String>) -> Self {
        Self::Invalid { fields: vec![field.into()], detail: detail.into() }
    }
}

/// A text within the limit. It may be empty.
pub fn bounded(field: &str, text: &str) -> Result<(), Refusal> {
    if text.len() > limits::TEXT_BYTES {
        let detail = format!("`{field}` is over the limit of 256 KiB for a text. Shorten it, or point to a file.");
        return Err(Refusal::invalid(field, detail));
    }
    Ok(())
}

/// A text within the limit that says something.
pub fn filled(field: &str, text: &str) -> Result<(), Refusal> {
    if text.trim().is_empty() {
        return Err(Refusal::invalid(field, format!("`{field}` is empty. Put the text there.")));
    }
    bounded(field, text)
}

/// One line within the limit for titles.
pub fn title(field: &str, text: &str) -> Result<String, Refusal> {
    filled(field, text)?;
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if line.chars().count() > limits::TITLE_CHARS {
        let detail =
            format!("`{field}` is over the limit of {} characters. Move the detail to the body.", limits::TITLE_CHARS);
        return Err(Refusal::invalid(field, detail));
    }
    Ok(line)
}

/// A length of time that a person typed. Programs may give seconds as a bare number, but a person means another unit.
pub fn require_unit(field: &str, text: &str) -> Result<(), Refusal> {
    let Ok(n) = text.trim().parse::<u64>() else { return Ok(()) };
    Err(Refusal::invalid(field, format!("{n} of what? Write {n}m for minutes, {n}h for hours or {n}d for days.")))
}
