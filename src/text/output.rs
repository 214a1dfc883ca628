//! Tells a program's output and a data file from prose, so that they read as in a terminal.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::{Regex, regex};

use crate::domain::lines::indent;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    /// Each line's sign is at the margin.
    Diff,
    /// Each line's sign follows its indentation.
    Terraform,
    Yaml,
    Other,
}

/// What a line says will happen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sign {
    Added,
    Removed,
    Changed,
}

/// Lines that nobody writes in prose.
static TELLTALES: LazyLock<[(Format, Regex); 3]> = LazyLock::new(|| {
    let diff = r"^(?:diff (?:--git|--cc|-[a-zA-Z]+) \S+|@@+ -[0-9]|\+\+\+ \S)";
    let terraform =
        r#"^\s*(?:[-+~]|-/\+|\+/-|<=) (?:resource|data) "|^Changes to Outputs:$|^Plan: [0-9]+ to \w+, [0-9]+ to "#;
    let script_or_plain_diff = r"^#!/|^[0-9]+(?:,[0-9]+)?[acd][0-9]+(?:,[0-9]+)?$";
    [(Format::Terraform, terraform), (Format::Diff, diff), (Format::Other, script_or_plain_diff)]
        .map(|(format, pattern)| (format, Regex::new(pattern).expect("a valid pattern")))
});

/// `None` for prose.
pub(super) fn format(lines: &[&str]) -> Option<Format> {
    let told = |line: &&str| TELLTALES.iter().find(|(_, telltale)| telltale.is_match(line)).map(|(format, _)| *format);
    let is_signed = |line: &str| line.starts_with(['-', '+']) && line.trim_end().len() > 1;
    // A sentence may quote one telltale line. Output has more to it.
    let has_detail =
        lines.iter().any(|line| line.starts_with(['<', '>', '#']) || is_signed(line.trim_start()) || indent(line) > 0);
    lines.iter().find_map(told).filter(|_| has_detail).or_else(|| is_yaml(lines).then_some(Format::Yaml))
}

/// Every line could be YAML, and its keys are not those of a note such as `Risk: low`.
fn is_yaml(lines: &[&str]) -> bool {
    let yaml_key = regex!(r#"^ *["']?[\w./-]+["']?:(?: |$)"#);
    let (mut telling_keys, mut opens_map) = (0, false);
    for line in lines.iter().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#')) {
        let (is_key, is_nested) = (yaml_key.is_match(line), indent(line) > 0);
        if !is_key && !is_nested && !line.starts_with("- ") && !matches!(line.trim_end(), "-" | "---" | "...") {
            return false;
        }
        if is_key && (line.trim_start().starts_with(char::is_lowercase) || (is_nested && opens_map)) {
            telling_keys += if is_nested { 2 } else { 1 };
        }
        // A list under a key, as in `hosts:`, is nested too.
        telling_keys += usize::from(opens_map && telling_keys > 0 && line.trim_start().starts_with("- "));
        opens_map = is_key && line.trim_end().ends_with(':');
    }
    telling_keys >= 2
}

/// Where a piece of a diff begins in a paragraph: one has both `-` and `+` in one column, and a list has not.
pub(super) fn excerpt(paragraph: &[&str]) -> Option<(usize, Format)> {
    let columns =
        |sign| paragraph.iter().filter(move |line| line.trim_start().starts_with(sign)).map(|line| indent(line));
    let removals: HashSet<_> = columns('-').collect();
    let column = columns('+').filter(|column| removals.contains(column)).min()?;
    let start = paragraph.iter().position(|line| line.starts_with([' ', '\t', '-', '+', '~', '@']))?;
    Some((start, if column == 0 { Format::Diff } else { Format::Terraform }))
}

impl Format {
    /// From a fence's label.
    pub(super) fn named(label: &str) -> Option<Self> {
        ["diff", "patch"].iter().any(|name| name.eq_ignore_ascii_case(label)).then_some(Self::Diff)
    }

    pub fn of_file(name: &str, text: &str) -> Self {
        let by_name = name.rsplit('.').next().and_then(Self::named);
        by_name.or_else(|| format(&Vec::from_iter(text.lines()))).unwrap_or(Self::Other)
    }

    /// Each line of `source`, with its sign.
    pub fn signed(self, source: &str) -> impl Iterator<Item = (Option<Sign>, &str)> {
        // In a string of several lines, Terraform keeps one column for signs. Any other `-` belongs to the string.
        let mut string_column = None;
        source.lines().map(move |line| {
            let sign = match (self, line.trim_start().split(' ').next().unwrap_or_default()) {
                (Self::Diff, _) if line.starts_with('+') => Some(Sign::Added),
                (Self::Diff, _) if line.starts_with('-') => Some(Sign::Removed),
                (Self::Terraform, _) if string_column.is_some_and(|column| indent(line) > column) => None,
                (Self::Terraform, "+") => Some(Sign::Added),
                // What is replaced is destroyed too.
                (Self::Terraform, "-" | "-/+" | "+/-") => Some(Sign::Removed),
                (Self::Terraform, "~") => Some(Sign::Changed),
                _ => None,
            };
            if line.contains("<<-EOT") {
                string_column = Some(indent(line) + if sign.is_some() { 4 } else { 2 });
            } else if line.trim_start().starts_with("EOT") {
                string_column = None;
            }
            (sign, line)
        })
    }
}
