//! The fixed limits on input.

pub const BODY_BYTES: usize = 1024 * 1024;
pub const TEXT_BYTES: usize = 256 * 1024;
pub const FILE_BYTES: u64 = 20 * 1024 * 1024;
/// With one request or message.
pub const FILES: usize = 10;
/// Of a team's files that nothing has been sent with yet. People have room for one more message beyond it.
pub const UNUSED_FILE_BYTES: u64 = 256 * 1024 * 1024;
/// What files must leave free on the disk, for requests and for the sweep.
pub const SPARE_DISK_BYTES: u64 = 16 * 1024 * 1024;
pub const TITLE_CHARS: usize = 300;
/// Of a rule that a card offers to allow for a session.
pub const RULE_CHARS: usize = 500;
/// For each conversation.
pub const QUEUED_TURNS: usize = 20;
/// People's comments that go into one prompt.
pub const PROMPT_COMMENTS: usize = 20;
/// As JSON without spaces.
pub const METADATA_BYTES: usize = 4096;
/// Of one agent's session. Further calls wait until one of these is decided.
pub const OPEN_PERMISSIONS: usize = 16;
pub const OPTIONS: usize = 10;
pub const REVIEWERS: usize = 10;
pub const DEPENDENCIES: usize = 100;
/// For each team.
pub const UNFINISHED_TASKS: usize = 2000;
pub const REVISIONS: u32 = 50;
/// Undelivered routine items, for each team.
pub const ROUTINE_BACKLOG: i64 = 10_000;
pub const LONGEST_WAIT_SECONDS: u64 = 300;

/// The first line of `text` that says something, cut to serve as a title. It keeps its sign, unless it is a heading.
pub fn headline(text: &str) -> String {
    const CHARS: usize = 120;
    let text = super::output::without_colours(text);
    let says_something = |line: &&str| !line.trim_matches(['#', '-', '>', ' ']).is_empty();
    let line = text.lines().map(str::trim).find(says_something).unwrap_or_default();
    let line = super::lines::heading(line).unwrap_or(line);
    match line.char_indices().nth(CHARS) {
        Some((cut, _)) => format!("{}…", line[..cut].trim_end()),
        None => line.to_owned(),
    }
}

/// A page of mail or events ends with the item that takes it past this.
pub const PAGE_BYTES: usize = 2 << 20;

/// One page of a search looks at no more than this many requests, or this many of a team's events.
pub const REQUESTS_SEARCHED: usize = 3000;
pub const EVENTS_SEARCHED: i64 = 25_000;
