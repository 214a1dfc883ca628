//! Placeholders in a command's arguments.

/// Replaces each `{name}` in one pass, so a value that itself holds a placeholder stays as it is.
pub fn fill(argv: &[String], values: &[(&str, &str)]) -> Vec<String> {
    argv.iter().map(|argument| fill_one(argument, values)).collect()
}

fn fill_one(template: &str, values: &[(&str, &str)]) -> String {
    let mut pieces = template.split('{');
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let known =
            values.iter().find_map(|(name, value)| Some([*value, piece.strip_prefix(name)?.strip_prefix('}')?]));
        filled.extend(known.unwrap_or(["{", piece]));
    }
    // Text that opens with a bullet must not be taken for a flag.
    if filled.starts_with('-') && !template.starts_with('-') {
        filled.insert(0, ' ');
    }
    filled
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::domain::seeded;

    #[test]
    fn a_value_never_becomes_a_flag() {
        assert_eq!(fill_one("{prompt}", &[("prompt", "--help")]), " --help");
        assert_eq!(fill_one("--say={prompt}", &[("prompt", "- milk")]), "--say=- milk");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn values_and_unknown_braces_arrive_unchanged(prompt in r"(\{agent\}|\{prompt\}|[{}$1é ]){0,8}", other in "[{}x\"]{0,6}") {
            let filled = fill_one(&format!("{other}{{prompt}}:{{agent}}{other}"), &[("prompt", &prompt), ("agent", "cook")]);
            prop_assert_eq!(filled, format!("{other}{prompt}:cook{other}"));
        }
    }
}
