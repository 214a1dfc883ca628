//! Finds what an agent's `working.md` flags as urgent.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::{Regex, regex};

use crate::domain::lines;

static MARK: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b_*(?:URGENT|CRITICAL)_*\b|🚨|🔴"));
static DENIAL: LazyLock<Regex> = LazyLock::new(|| {
    let denial = r"no longer|not|non|nothing(?: is)?|none|no(?: new| open| other| known)?|zero|0";
    pattern(&format!(r"(?i)\b(?:{denial})[ *_-]+(?:urgent|critical)(?:[ *_]*(?:or|/) ?(?:urgent|critical))?"))
});

/// Words that head a list, and are no item by themselves.
const HEADING_WORDS: &str = "urgent critical item items listed matters task tasks issue issues flag flags alert alerts \
    action actions open active current priority priorities important blocked blockers and or todays needs attention";
/// Words that say a list is empty, and those that go with them.
const EMPTY_WORDS: &str = "none nothing no n na nil empty clear 0";
const FILLER_WORDS: &str = "a all at the moment present this time right now today currently yet for so far here there is \
    are to report pending outstanding week";

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// The flagged lines, each once, without bullets or extra spaces, so that an unchanged flag compares equal.
///
/// A flag is URGENT or CRITICAL in capitals, 🚨 or 🔴, or an item under an "Urgent" heading. With `custom`, it is a line
/// that matches that instead. Items that are ticked off, struck out or commented out are never flags.
pub fn flags(text: &str, custom: Option<&Regex>) -> Vec<String> {
    let withdrawn = regex!(r"(?s)<!--.*?-->|~~[^~\n]+~~");
    let text = withdrawn.replace_all(text, "");
    let lines = open_lines(&text);
    let flagged = match custom {
        Some(custom) => lines.into_iter().filter(|line| !line.is_empty() && custom.is_match(line)).collect(),
        None => flagged_by_default(&lines),
    };
    let mut seen = HashSet::new();
    let tidy = |line: &&str| lines::unbulleted(line).split_whitespace().collect::<Vec<_>>().join(" ");
    flagged.iter().map(tidy).filter(|flag| seen.insert(flag.clone())).collect()
}

/// Drops ticked items, with whatever is indented under them.
fn open_lines(text: &str) -> Vec<&str> {
    let ticked = regex!(r"^(?:\[[xX✓✔]\]|[✅✔✓☑])|\|\s*[✅✔✓☑][^|]*\|$");
    let mut ticked_at = None;
    let mut lines = lines::of(text);
    lines.retain(|line| {
        if !line.is_empty() && ticked_at.is_none_or(|indent| lines::indent(line) <= indent) {
            ticked_at = ticked.is_match(lines::unbulleted(line)).then(|| lines::indent(line));
        }
        ticked_at.is_none() || line.is_empty()
    });
    lines
}

fn flagged_by_default<'a>(lines: &[&'a str]) -> Vec<&'a str> {
    let mut flagged = Vec::new();
    let mut urgent_level = None;
    for (index, (line, is_code)) in lines.iter().zip(lines::in_code(lines)).enumerate() {
        let next = lines.get(index + 1).copied().unwrap_or_default();
        let is_flag = match heading_level(line, next).filter(|_| !is_code) {
            Some(level) => {
                let inherited = urgent_level.filter(|urgent| *urgent < level);
                urgent_level = inherited.or(heads_urgent_items(line).then_some(level));
                // "Urgent: the roof leaks" is a flag by itself.
                is_marked(line) || (lines::words(line).starts_with("urgent ") && line.contains(": ") && is_real(line))
            }
            None if is_table_rule(next) => false,
            None => is_marked(line) || (urgent_level.is_some() && !lines::is_bare_fence(line) && is_real(line)),
        };
        flagged.extend(is_flag.then_some(*line));
        if urgent_level == Some(LABEL_LEVEL) && line.is_empty() && !next.is_empty() && !lines::is_bullet(next) {
            urgent_level = None;
        }
    }
    flagged
}

/// The level of a bold line, or one that ends in a colon. It heads only the list right under it.
const LABEL_LEVEL: usize = 7;

fn heading_level(line: &str, next: &str) -> Option<usize> {
    let text = line.trim();
    let hashes = text.len() - text.trim_start_matches('#').len();
    if hashes > 0 && !text[hashes..].starts_with(char::is_numeric) {
        Some(hashes.min(6))
    } else if text.is_empty() || lines::is_bullet(text) {
        None
    } else if lines::is_rule(next) && only(text, &[HEADING_WORDS]) {
        Some(2)
    } else {
        let is_bold_label = text.starts_with("**") && text.ends_with("**") && only(text, &[HEADING_WORDS]);
        (is_bold_label || text.trim_end_matches('*').ends_with(':')).then_some(LABEL_LEVEL)
    }
}

fn heads_urgent_items(heading: &str) -> bool {
    let words = lines::words(&DENIAL.replace_all(heading, ""));
    let has = |wanted: &[&str]| words.split(' ').any(|word| wanted.contains(&word));
    let says_urgent =
        has(&["urgent"]) || (MARK.is_match(heading) && !words.is_empty() && only(&words, &[HEADING_WORDS]));
    says_urgent && !has(&["resolved", "done", "closed", "completed", "archive", "archived", "past", "less"])
}

fn is_table_rule(line: &str) -> bool {
    line.contains('|') && line.contains('-') && line.chars().all(|c| "|-: ".contains(c))
}

fn is_marked(line: &str) -> bool {
    let rest = DENIAL.replace_all(line, "");
    let is_bare_mark = rest == line && !line.contains(['#', ':']) && !lines::words(line).split(' ').any(is_empty_word);
    MARK.is_match(&rest) && (is_bare_mark || !only(&rest, &[HEADING_WORDS, EMPTY_WORDS, FILLER_WORDS]))
}

/// Not a placeholder such as "none" or "no urgent items since Monday".
fn is_real(item: &str) -> bool {
    let words = lines::words(lines::unbulleted(item));
    let is_denial = DENIAL.find(&words).is_some_and(|denial| only(&words[..denial.start()], &[FILLER_WORDS]));
    let has_exception = words.split(' ').any(|word| ["but", "except", "however", "besides", "apart"].contains(&word));
    (!is_denial || has_exception) && !only(&words, &[HEADING_WORDS, EMPTY_WORDS, FILLER_WORDS])
}

fn is_empty_word(word: &str) -> bool {
    EMPTY_WORDS.split(' ').any(|empty| empty == word)
}

/// Whether every word of `text` is in one of the lists.
fn only(text: &str, lists: &[&str]) -> bool {
    let is_listed = |word| lists.iter().flat_map(|list| list.split(' ')).any(|listed| listed == word);
    lines::words(text).split_whitespace().all(is_listed)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::domain::seeded;

    #[test]
    fn capitals_and_red_marks_are_flags() {
        for line in [
            "### Freezer (CRITICAL, thawing)",
            "**URGENT**: call the vet",
            "_URGENT_ call the vet",
            "| May | Pay the fine | 🔴 Late |",
            "[ ] 🚨 No water upstairs",
            "URGENT",
            "No URGENT mail, but the disk is CRITICAL",
            "## Urgent: the roof leaks",
        ] {
            assert_eq!(flags(&format!("# Notes\n{line}\n"), None), [line]);
        }
    }

    #[test]
    fn settled_denied_and_empty_things_are_not() {
        for text in [
            "an urgent, critical listed in lower case; INSURGENTS; URGENT_SENT",
            "- [x] URGENT: call the vet\n  - 🔴 before noon",
            "1. ✅ CRITICAL patch applied",
            "| 🔴 Pay the fine | ✅ Paid |",
            "- ~~URGENT: call the vet~~ sorted",
            "<!-- mark things\nURGENT like this -->",
            "🚨 No urgent items",
            "Repaint the shed (NOT URGENT, NON-CRITICAL)",
            "No URGENT or CRITICAL items this morning",
            "**URGENT:** none\nCRITICAL issues: 0",
            "## 🚨 URGENT\n- None at the moment.\n_N/A_\n-\n\n---\n## Later\n- Repaint the shed",
            "## Urgent\nThere are no urgent items as of Monday.\n- [X] Call the vet",
            "## Urgent\n| What | When |\n|---|---|\n| — | — |",
            "## Not urgent\n- Repaint the shed\n## Urgent (resolved)\n- Call the vet",
        ] {
            assert_eq!(flags(text, None), [""; 0], "{text}");
        }
    }

    #[test]
    fn items_under_an_urgent_heading_are_flags_until_it_ends() {
        for text in [
            "## Urgent\n- No water upstairs\n## Later\n- Repaint the shed",
            "\u{feff}# urgent items\r\n\r\n## House\r\n*  No water   upstairs\r\n# Later\r\n- Repaint the shed\r\n",
            "**Urgent:**\n\n1. No water upstairs\n\nThe shed needs paint.",
            "Urgent\n------\nNo water upstairs",
            "## 🔴 CRITICAL\n- No water upstairs\n- No water upstairs",
        ] {
            assert_eq!(flags(text, None), ["No water upstairs"], "{text}");
        }
    }

    #[test]
    fn a_custom_pattern_replaces_the_rules() {
        let text = "## Urgent\n- URGENT call the vet\n- P0 roof\n- [x] P0 gate";
        assert_eq!(flags(text, Some(&pattern(r"\bP0\b"))), ["P0 roof"]);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_flag_is_found_whatever_surrounds_it_and_however_it_was_saved(
            around in prop::array::uniform2("((## |- |  |- \\[x\\] |\\*\\*)?(Urgent|none|é|🔴|```|---|:){0,2}\n){0,6}"),
        ) {
            let text = format!("{}- URGENT: call the vet\n{}", around[0], around[1]);
            let found = flags(&text, None);
            prop_assert!(found.contains(&"URGENT: call the vet".to_owned()));
            prop_assert_eq!(flags(&format!("\u{feff}{}", text.replace('\n', "\r\n")), None), found);
        }
    }
}
