//! The plain values in a file's YAML front matter.
//!
//! Real files are often not valid YAML, with `{{OWNER}}` or `Use when: …` unquoted. So each key is read by itself,
//! and a flaw in one costs no other.

use yaml_rust2::scanner::{Scanner, TokenType};

#[derive(Debug, Default)]
pub struct Document {
    entries: Vec<(String, String)>,
    pub body: String,
}

#[derive(Debug, thiserror::Error)]
#[error("its front matter has no closing --- line")]
pub struct Unclosed;

impl Document {
    pub fn parse(text: &str) -> Result<Self, Unclosed> {
        let lines: Vec<_> = text.trim_start().lines().collect();
        let Some((_, rest)) = lines.split_first().filter(|(first, _)| first.trim_end() == "---") else {
            return Ok(Self { entries: Vec::new(), body: text.trim().into() });
        };
        let end = rest.iter().position(|line| matches!(line.trim_end(), "---" | "...")).ok_or(Unclosed)?;
        let mut entries: Vec<(String, String)> = Vec::new();
        for line in rest[..end].iter().filter(|line| !line.starts_with('#')) {
            let entry = line.split_once(':').filter(|_| !line.starts_with([' ', '\t', '-']));
            match (entry, entries.last_mut()) {
                (Some((key, value)), _) => {
                    entries.push((key.trim_matches([' ', '"', '\'']).to_lowercase(), value.into()));
                }
                (None, Some((_, value))) => value.extend(["\n", line]),
                (None, None) => {}
            }
        }
        Ok(Self { entries, body: rest[end + 1..].join("\n").trim().into() })
    }

    /// The value on one line, unless it is missing or blank.
    pub fn get(&self, key: &str) -> Option<String> {
        let raw = self.entries.iter().find(|(name, _)| name == key)?.1.trim();
        let value = quoted(raw).unwrap_or_else(|| {
            raw.lines()
                .flat_map(|line| line.split_whitespace().take_while(|word| !word.starts_with('#')))
                .collect::<Vec<_>>()
                .join(" ")
        });
        Some(value.split_whitespace().collect::<Vec<_>>().join(" ")).filter(|value| !value.is_empty())
    }
}

/// A quoted or block scalar. Only tokens are read, so no alias is ever expanded.
fn quoted(raw: &str) -> Option<String> {
    let source = raw.starts_with(['"', '\'', '|', '>']).then_some(raw)?;
    let mut tokens = Scanner::new(source.chars()).skip(1).map(|token| token.1);
    match (tokens.next()?, tokens.next()?) {
        (TokenType::Scalar(_, text), TokenType::StreamEnd) => Some(text),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::domain::seeded;

    #[test]
    fn values_are_read_in_each_style_that_people_write() {
        for (written, value) in [
            ("\"Says \\\"hi\\\": often\" # note", "Says \"hi\": often"),
            ("'It''s #1'", "It's #1"),
            (">-\n  Folded\n\n  role: text", "Folded role: text"),
            ("\n  Wrapped\n  words", "Wrapped words"),
            ("{{OWNER}}'s helper. Use when: asked # note", "{{OWNER}}'s helper. Use when: asked"),
            ("\"Never closed", "\"Never closed"),
        ] {
            let document =
                Document::parse(&format!("---\nDescription: {written}\nrole: cook\n---\nBody\n---\n")).unwrap();
            assert_eq!(document.get("description").unwrap(), value);
            assert_eq!((document.get("role").unwrap().as_str(), document.body.as_str()), ("cook", "Body\n---"));
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_flawed_value_never_hides_the_role(flaw in r#"([\[\]{}"'|>&*:#\\é ]|\n  |a){0,20}"#) {
            let document = Document::parse(&format!("---\nname: {flaw}\nrole: utility\nmodel: {flaw}\n---")).unwrap();
            prop_assert_eq!(document.get("role").unwrap(), "utility");
            prop_assert!(!document.get("name").unwrap_or_default().contains('\n'));
        }
    }
}
