//! What people are meant to read of a program's output. Of a text that is decided on, only colours are left out.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// Without the codes that only set a colour or a weight, as `tput` and `grep` also write them. One that moves the
/// cursor or erases stays, since it changes what a terminal shows.
pub fn without_colours(output: &str) -> Cow<'_, str> {
    static COLOUR: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?:\x1b\(B)?\x1b\[[0-9;:]*m(?:\x1b\[K)?").expect("a valid pattern"));
    if output.contains('\x1b') { COLOUR.replace_all(output, "") } else { output.into() }
}

pub fn without_terminal_codes(output: &str) -> Cow<'_, str> {
    static CODE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(\x07|\x1b\\)|\x1b\([0-B]").expect("a valid pattern")
    });
    if output.contains('\x1b') { CODE.replace_all(output, "") } else { output.into() }
}

/// A reasoning model tries out answers before `</think>`. The opening tag is often in its prompt, and not repeated.
pub fn without_reasoning(output: &str) -> &str {
    let Some((before, after)) = output.split_once("</think>") else { return output };
    if before.trim_start().starts_with("<think>") {
        return after.trim_start();
    }
    let in_code = before.matches('`').count() % 2 == 1;
    let goes_on = after.trim_start_matches(' ').starts_with(|c: char| c.is_lowercase() || ".,;:)\"'".contains(c));
    let is_mentioned = in_code || before.contains("<think>") || (before.ends_with([' ', '"', '\'', '(']) && goes_on);
    if is_mentioned || after.trim().is_empty() { output } else { after.trim_start() }
}

pub fn for_people(output: &str) -> String {
    let plain = without_terminal_codes(output);
    Some(without_reasoning(&plain)).filter(|answer| !answer.is_empty()).unwrap_or(&plain).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reasoning_and_colours_go_and_talk_about_them_stays() {
        for (output, read) in [
            ("Tests \x1b[31mfailed\x1b[0m", "Tests failed"),
            ("Maybe 4? No.\n</think>\n\n5", "5"),
            ("<think>Maybe 4?</think>five", "five"),
            ("Maybe 4?</think>five", "five"),
        ] {
            assert_eq!(for_people(output), read);
        }
        for talk in
            ["I fixed the </think> parser", "Strip `</think>` First", "Both <think> and </think> Work", "Hm</think>"]
        {
            assert_eq!(for_people(talk), talk);
        }
    }
}
