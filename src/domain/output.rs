//! What people are meant to read of a program's output. Of a text that is decided on, only colours are left out.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex, regex};

static COLOUR: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:\x1b\(B)?\x1b\[[0-9;:]*m(?:\x1b\[K)?").expect("a valid pattern"));
/// What Git writes in red, and in green.
static CHANGE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\x1b\[3([12])m([^\x1b\n]+)\x1b\[m").expect("a valid pattern"));

/// Without the codes that only set a colour or a weight, as `tput` and `grep` also write them. One that moves the
/// cursor or erases stays, since it changes what a terminal shows.
pub fn without_colours(output: &str) -> Cow<'_, str> {
    if output.contains('\x1b') {
        COLOUR.replace_all(&with_signs(output), "").into_owned().into()
    } else {
        output.into()
    }
}

/// In a diff by words, colour is the only sign. It is written out as `[-removed-]` and `{+added+}`.
fn with_signs(output: &str) -> String {
    let marked = |run: &Captures| {
        let (open, close) = if &run[1] == "1" { ("[-", "-]") } else { ("{+", "+}") };
        let has_marks = run[2].starts_with(open) && run[2].ends_with(close);
        if has_marks { run[2].to_owned() } else { format!("{open}{}{close}", &run[2]) }
    };
    let mut in_hunk = false;
    let signed = output.split_inclusive('\n').map(|line| {
        // A file's or a commit's heading ends a hunk.
        in_hunk = line.starts_with("\x1b[36m@@")
            || (in_hunk && !line.starts_with("\x1b[1m") && !line.starts_with("\x1b[33m"));
        if in_hunk && !is_signed(line) { CHANGE.replace_all(line, marked) } else { line.into() }
    });
    signed.collect()
}

/// Whether the whole line has one colour, and begins with the sign of that.
fn is_signed(line: &str) -> bool {
    let Some(first) = CHANGE.captures(line) else { return false };
    first[2].trim_start().starts_with(if &first[1] == "1" { '-' } else { '+' })
        && CHANGE.captures_iter(line).all(|run| run[1] == first[1])
        && COLOUR.replace_all(&CHANGE.replace_all(line, ""), "").trim().is_empty()
}

pub fn without_terminal_codes(output: &str) -> Cow<'_, str> {
    let code = regex!(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(\x07|\x1b\\)|\x1b\([0-B]");
    if output.contains('\x1b') { code.replace_all(&with_signs(output), "").into_owned().into() } else { output.into() }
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
    fn a_change_that_only_its_colour_tells_gets_a_sign() {
        for (line, read) in [
            ("<31madmins = root<m", "[-admins = root-]"),
            ("<32madmins = root<m", "{+admins = root+}"),
            ("deny<31mroot<m guest", "deny[-root-] guest"),
            ("<32m- item<m", "{+- item+}"),
            ("<31m-f<m file", "[--f-] file"),
            ("<31m-5<m<32m5<m", "[--5-]{+5+}"),
            ("a <31m[-b-]<m", "a [-b-]"),
            ("<31m-old<m\r\n<32m+<m\t<32mnew<m<41m <m", "-old\r\n+\tnew "),
            ("<33mcommit 1<m\n a | 2 <32m+<m<31m-<m", "commit 1\n a | 2 +-"),
        ] {
            let diff = format!("<36m@@ -1 +1 @@<m\n{line}").replace('<', "\x1b[");
            assert_eq!(without_colours(&diff), format!("@@ -1 +1 @@\n{read}"));
            assert_eq!(for_people(&diff), without_colours(&diff));
        }
        assert_eq!(without_colours("Tests \x1b[31mfailed\x1b[m"), "Tests failed");
    }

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
