//! What every adapter needs to put a person's message into words. Events are read field by field, so that a field
//! which is new or malformed never costs the rest.

use serde_json::Value;

/// Empty unless it is text.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Empty unless it is a list.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Those that say something, with `gap` between them.
pub fn joined(parts: impl IntoIterator<Item = impl AsRef<str>>, gap: &str) -> String {
    let parts: Vec<_> = parts.into_iter().filter(|part| !part.as_ref().trim().is_empty()).collect();
    parts.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(gap)
}

pub fn quoted(text: &str) -> String {
    text.lines().map(|line| format!("> {line}").trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

pub fn poll<'a>(question: &str, options: impl Iterator<Item = &'a str>) -> String {
    format!("Poll: {question}{}", options.map(|option| format!("\n- {option}")).collect::<String>())
}
