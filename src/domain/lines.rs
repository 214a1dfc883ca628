//! The lines of loosely written Markdown.

/// Lines without their endings or trailing spaces, however the text was saved.
pub fn of(text: &str) -> Vec<&str> {
    text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.trim_end().split('\r')).collect()
}

/// The run of backticks or tildes, if the line opens or closes a code block.
pub fn fence(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let mark = line.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let (run, rest) = line.split_at(line.len() - line.trim_start_matches(mark).len());
    (run.len() >= 3 && !rest.contains(mark)).then_some(run)
}

/// A fence with at most a language after it, which can be dropped without losing words.
pub fn is_bare_fence(line: &str) -> bool {
    let is_language = |rest: &str| rest.trim().chars().all(|c| c.is_ascii_alphanumeric() || "+-#_.".contains(c));
    fence(line).is_some_and(|run| is_language(&line.trim_start()[run.len()..]))
}

pub fn closes(line: &str, opening: &str) -> bool {
    fence(line).is_some_and(|run| run.starts_with(opening) && run == line.trim())
}

/// For each line, whether it belongs to a code block. A fence that is never closed hides nothing.
pub fn in_code(lines: &[&str]) -> Vec<bool> {
    let mut code = vec![false; lines.len()];
    let mut open = None;
    for (index, line) in lines.iter().enumerate() {
        match open {
            None => open = fence(line).map(|run| (index, run)),
            Some((start, run)) if closes(line, run) => {
                code[start..=index].fill(true);
                open = None;
            }
            Some(_) => {}
        }
    }
    code
}

/// The words of a heading. `None` for what reads like a line of code that is commented out.
pub fn heading(line: &str) -> Option<&str> {
    let level = line.len() - line.trim_start_matches('#').len();
    let words = line[level..].strip_prefix(' ').filter(|_| (1..=6).contains(&level))?.trim();
    let is_flag = |word: &str| word.starts_with('-') && word.contains(char::is_alphabetic);
    let is_value = |value: &str| ["yes", "no", "true", "false"].contains(&value);
    let is_code = words.contains(['=', ';', '{', '}', '$', '|'])
        || words.split(' ').any(|word| is_flag(word) || word == "*" || (word.starts_with('/') && word != "/"))
        || words.split_once([' ', '\t']).is_some_and(|(_, rest)| is_value(rest.trim()))
        || words.starts_with(|c: char| c.is_ascii_lowercase() || "-+./".contains(c));
    (!is_code && !words.is_empty()).then_some(words)
}

/// `---` and its like.
pub fn is_rule(line: &str) -> bool {
    let line = line.trim();
    line.len() >= 3 && ['-', '*', '_', '='].iter().any(|mark| line.chars().all(|c| c == *mark))
}

pub fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

/// Joins lines, less the indentation they share and any blank lines or rules around them.
pub fn joined(lines: &[&str]) -> String {
    let says_something = |line: &&str| !line.trim().is_empty() && !is_rule(line);
    let (Some(first), Some(last)) = (lines.iter().position(says_something), lines.iter().rposition(says_something))
    else {
        return String::new();
    };
    let lines = &lines[first..=last];
    let shared = lines.iter().filter(|line| !line.trim().is_empty()).map(|line| indent(line)).min().unwrap_or(0);
    lines.iter().map(|line| &line[shared.min(indent(line))..]).collect::<Vec<_>>().join("\n")
}

/// The line less its indentation and any bullet or number.
pub fn unbulleted(line: &str) -> &str {
    let line = line.trim();
    let numbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = if numbered.len() < line.len() {
        numbered.strip_prefix(['.', ')'])
    } else {
        line.strip_prefix(['-', '*', '+', '•'])
    };
    rest.filter(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace)).map_or(line, str::trim_start)
}

pub fn is_bullet(line: &str) -> bool {
    unbulleted(line) != line.trim()
}

/// Only the words, in lower case, with one space between them.
pub fn words(text: &str) -> String {
    let text = text.to_lowercase().replace(['\'', '’'], "");
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}
