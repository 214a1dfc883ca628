//! Tells emphasis and code from the same marks in a path, a pattern, a name or a command, where they are the text.

/// After one of these on a line, `*word*` is a pattern, `_word_` a name, and what is in backticks is run.
const COMMANDS: &str = "$ = && cat cd chmod chown cp curl del docker echo eval exec find git grep kill kubectl ln ls \
    mkdir mv rg rm rmdir rsync scp ssh sudo tar touch unlink xargs";

/// How far back on its line a command is looked for.
const LOOK_BACK: usize = 20;

/// Strikes can nest, and looking through each of any length would take quadratic time.
const LONGEST_STRUCK: usize = 1000;

/// Whether `mark` must be shown, where Markdown would make a style of the `inner` text between two of it.
pub(super) fn is_text(mark: &str, before: &str, inner: &str, after: &str) -> bool {
    let joins = |c: char| c.is_ascii_alphanumeric() || c == '/' || c == '\\';
    let (starts_in_word, ends_in_word) =
        (before.ends_with(joins), after.strip_prefix('.').unwrap_or(after).starts_with(joins));
    match mark {
        _ if touches_quote(before, after) => true,
        "~" => true,
        // Code, an address and a name are drawn in a look of their own, with no line through them.
        "~~" => inner.len() > LONGEST_STRUCK || inner.contains(['`', '@']) || inner.contains("://"),
        "`" => before.ends_with(['=', '$']) || follows_command(before),
        "**" => {
            let is_pattern = inner.starts_with('/') && (inner.ends_with('/') || before.ends_with('/'));
            is_pattern || (starts_in_word && ends_in_word)
        }
        _ => {
            let is_name = mark == "__" && !inner.contains(' ');
            let is_pattern = inner.starts_with(['.', '/', '-']) || inner.ends_with(['/', '-']);
            starts_in_word || ends_in_word || before.ends_with('=') || is_name || is_pattern || follows_command(before)
        }
    }
}

/// As in `LIKE '_a_'` or `'%_a_%'`, through any outer marks. An apostrophe that goes on with a letter is no quote.
fn touches_quote(before: &str, after: &str) -> bool {
    let is_unmarked = |c: &char| !"*_~".contains(*c);
    let opens = before.chars().rev().take(4).find(is_unmarked).is_some_and(|c| "'\"%".contains(c));
    opens || after.strip_prefix(['\'', '"']).is_some_and(|rest| !rest.starts_with(char::is_alphabetic))
}

fn follows_command(before: &str) -> bool {
    let is_flag = |word: &str| word.starts_with('-') && word.trim_start_matches('-').starts_with(char::is_alphabetic);
    let start = before.floor_char_boundary(before.len().saturating_sub(20 * LOOK_BACK));
    let mut words = before[start..].rsplit(' ').take(LOOK_BACK);
    words.any(|word| is_flag(word) || COMMANDS.split(' ').any(|command| command == word))
}
