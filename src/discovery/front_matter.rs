//! The plain values in a file's YAML front matter.
//!
//! Real files are often not valid YAML, with `{{OWNER}}` or `Use when: …` unquoted. So each key is read by itself,
//! and a flaw in one costs no other.

use regex::regex;
use yaml_rust2::scanner::{Scanner, TokenType};

#[derive(Debug, Default)]
pub struct Document {
    entries: Vec<(String, String)>,
    pub body: String,
}

const UNCLOSED: &str = "its front matter has no closing --- line";

impl Document {
    pub fn parse(text: &str) -> Result<Self, String> {
        let Some((_, rest)) = text.trim_start().split_once('\n').filter(|(first, _)| first.trim_end() == "---") else {
            return match text.trim() {
                "---" => Err(UNCLOSED.into()),
                body => Ok(Self { entries: Vec::new(), body: body.into() }),
            };
        };
        // Claude Code takes any three dashes for the end.
        let end_line = regex!(r"(?m)^(?:-{3,}|\.\.\.)[ \t]*$").find(rest);
        let end = end_line.or_else(|| regex!("-{3,}").find(rest)).ok_or(UNCLOSED)?;
        let (head, body) = (&rest[..end.start()], rest[end.end()..].trim().into());
        if let Ok(fields) = serde_json::from_str::<serde_json::Map<_, _>>(head) {
            let entries = fields.into_iter().map(|(key, value)| (key.to_lowercase(), value.to_string()));
            return Ok(Self { entries: entries.collect(), body });
        }
        let margin = head
            .lines()
            .find(|line| !line.trim().is_empty())
            .map_or("", |line| &line[..line.len() - line.trim_start().len()]);
        let mut entries: Vec<(String, String)> = Vec::new();
        for line in
            head.lines().map(|line| line.strip_prefix(margin).unwrap_or(line)).filter(|line| !line.starts_with('#'))
        {
            let entry = line.split_once(':').filter(|_| !line.starts_with([' ', '\t', '-']));
            match (entry, entries.last_mut()) {
                (Some((key, value)), _) => {
                    entries.push((key.trim_matches([' ', '"', '\'']).to_lowercase(), value.into()));
                }
                (None, Some((_, value))) => value.extend(["\n", line]),
                (None, None) => {}
            }
        }
        Ok(Self { entries, body })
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
