//! The items of a report, each with the label by which it is known again in other words.

use regex::regex;

use crate::domain::lines;

/// Scripts begin lines with these, which say nothing of what a line is about.
const LEVELS: &str =
    "x ok error err warn warning info debug trace fatal critical fail failed notice note alert todo new";
/// A longer report is a program's output, and is compared as a whole.
const MOST_ITEMS: usize = 100;
const MARKS: [&str; 3] = ["changed", "updated", "urgent"];

#[derive(Debug, Default, PartialEq)]
pub struct Item {
    /// In lower case, without punctuation.
    pub label: Option<String>,
    /// The agent says that people should hear of it again.
    pub is_marked: bool,
    /// In order of their digits, so that moving them around changes nothing.
    pub numbers: Vec<String>,
    /// As people are shown it, with any lines that are indented under it.
    pub shown: String,
}

impl Item {
    /// Such a line says nothing without the item after it.
    pub fn leads_in(&self) -> bool {
        self.label.is_none() && self.shown.trim_end().ends_with(':')
    }
}

pub fn of(report: &str) -> Vec<Item> {
    let (all, mut texts) = (lines::of(report), Vec::<(String, bool)>::new());
    for (line, is_code) in all.iter().zip(lines::in_code(&all)) {
        match texts.last_mut() {
            Some((text, _))
                if is_code
                    || line.is_empty()
                    || lines::indent(line) > lines::indent(text) && labelled(line).is_none() =>
            {
                *text += &format!("\n{line}")
            }
            _ => texts.push((line.to_string(), is_code)),
        }
    }
    let read = |(text, is_code): (String, bool)| {
        labelled(&text).filter(|_| !is_code).unwrap_or(Item { shown: text, ..Item::default() })
    };
    if texts.len() > MOST_ITEMS {
        return vec![Item { shown: report.into(), ..Item::default() }];
    }
    texts.into_iter().map(read).collect()
}

fn labelled(text: &str) -> Option<Item> {
    let opening = regex!(
        r"(?i)\A(?<bullet>\s*(?:[-*+•]|\d+[.)])\s+)[*`]*\[(?<label>\p{L}[^\]\n]{0,60})\][*`]*(?::\s*|\s+)(?<mark>[*]*(?:[\[(](?:changed|updated|urgent)[\])]|(?:changed|updated|urgent)[*]*:)[*:]*\s*)?"
    );
    let found = opening.captures(text)?;
    let rest = &text[found.get_match().end()..];
    let said = lines::words(&format!("{} {}", &found["label"], found.name("mark").map_or("", |mark| mark.as_str())));
    let (marks, label): (Vec<_>, Vec<_>) = said.split(' ').partition(|word| MARKS.contains(word));
    let label =
        Some(label.join(" ")).filter(|label| !label.is_empty() && !LEVELS.split(' ').any(|level| level == label))?;
    let mut numbers: Vec<_> =
        regex!(r"\d+(?:[.,:]\d+)*").find_iter(rest).map(|number| number.as_str().into()).collect();
    numbers.sort();
    // A label is shown only where the words don't say what they are about.
    let words = lines::words(rest);
    let subject = if label.split(' ').any(|word| words.contains(word)) { String::new() } else { format!("{label}: ") };
    let urgent = if marks.contains(&"urgent") { "❗ " } else { "" };
    let shown = format!("{}{urgent}{subject}{rest}", &found["bullet"]);
    Some(Item { label: Some(label), is_marked: !marks.is_empty(), numbers, shown })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_label_and_its_mark_are_read_however_they_are_dressed() {
        for (line, is_marked) in [
            ("- [oil-tank] The tank is at 8%", false),
            ("* **[Oil tank]** The tank is at 8%", false),
            ("1. `[oil_tank]`: The tank is at 8%", false),
            ("- [oil-tank, changed] The tank is at 8%", true),
            ("- [oil-tank] (CHANGED) The tank is at 8%", true),
            ("- [oil-tank] **Updated:** The tank is at 8%", true),
        ] {
            let [item] = of(line).try_into().unwrap();
            assert_eq!((item.label.as_deref(), item.is_marked), (Some("oil tank"), is_marked), "{line}");
            assert_eq!((lines::unbulleted(&item.shown), item.numbers), ("The tank is at 8%", vec!["8".into()]));
        }
    }

    #[test]
    fn brackets_that_mean_something_else_are_no_label() {
        for text in [
            "- [ERROR] No disk",
            "[nginx] is down",
            "- [x] Paid",
            "[12:00] Up",
            "- [docs](https://example.com) moved",
            "- [URGENT] Leak",
            "```\n[main] x\n```",
        ] {
            assert_eq!(of(text), [Item { shown: text.into(), ..Item::default() }]);
        }
    }

    proptest! {
        #![proptest_config(crate::domain::seeded())]

        #[test]
        fn no_words_are_lost(report in "((- |  )?(\\[(a|é b|x)(, urgent)?\\] )?(leak|```|7)\n){0,8}") {
            let shown: String = of(&report).into_iter().map(|item| item.shown).collect();
            prop_assert_eq!(shown.matches("leak").count(), report.matches("leak").count());
        }
    }
}
