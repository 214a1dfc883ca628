//! Finds what a reader's app would make a link or a mention of.

use std::ops::Range;

use regex::regex;

/// Web addresses, without the closing parentheses that belong to the sentence around them.
pub fn addresses(text: &str) -> impl Iterator<Item = Range<usize>> {
    let address_pattern = regex!(r#"https?://[^\s<>"`|\\⟨]*[^\s<>"`|\\⟨.,:;!?'\]]"#);
    address_pattern.find_iter(text).map(|found| {
        let address = found.as_str();
        let unopened = address.matches(')').count().saturating_sub(address.matches('(').count());
        let trailing = address.len() - address.trim_end_matches(')').len();
        found.start()..found.end() - unopened.min(trailing)
    })
}

/// Each `@name` whose owner a chat app would notify.
pub fn usernames(text: &str) -> Vec<Range<usize>> {
    // Addresses are matched only to be passed over: `@name` in a path calls nobody.
    let address_or_username =
        regex!(r"https?://(?:[a-zA-Z0-9-]+\.)+[a-zA-Z]{2,}/[a-zA-Z0-9/@._~%?=&+#-]*|@[a-zA-Z0-9_]{2,}");
    let mut names: Vec<Range<usize>> = Vec::new();
    if !text.contains('@') {
        return names;
    }
    for found in address_or_username.find_iter(text).filter(|found| found.as_str().starts_with('@')) {
        let in_word = text[..found.start()].ends_with(|before: char| before.is_ascii_alphanumeric());
        if !in_word || names.last().is_some_and(|last| last.end == found.start()) {
            names.push(found.range());
        }
    }
    names
}
