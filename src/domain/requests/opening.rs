//! Recognises a message that is really a request, by its first words.

use regex::regex;

use crate::domain::KindName;

#[derive(Debug, PartialEq)]
pub struct Opening<'a> {
    pub kind: KindName,
    /// What follows the label. Its first line serves as a title.
    pub rest: &'a str,
}

pub fn of(content: &str) -> Option<Opening<'_>> {
    let label = regex!(r"(?i)^[\s\u{feff}#*_]*(?:(hand-?off)|(escalation)|review[ -]request)[*_]*\s*:[*_]*");
    let found = label.captures(content)?;
    let kind = match (found.get(1), found.get(2)) {
        (Some(_), _) => KindName::Handoff,
        (_, Some(_)) => KindName::Escalation,
        _ => KindName::Review,
    };
    Some(Opening { kind, rest: content.get(found.get(0)?.end()..)?.trim() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_counts_only_at_the_very_start() {
        assert_eq!(
            of("\r\n**ESCALATION:** Which cache?\r\n"),
            Some(Opening { kind: KindName::Escalation, rest: "Which cache?" })
        );
        assert_eq!(of("## Handoff: a → b").map(|opening| opening.kind), Some(KindName::Handoff));
        assert_eq!(of("Review request: the index").map(|opening| opening.kind), Some(KindName::Review));
        assert_eq!(of("About your Handoff: thanks"), None);
        assert_eq!(of("Escalations: none today"), None);
    }
}
