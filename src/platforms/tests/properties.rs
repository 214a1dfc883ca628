//! What must hold of any text in any markup.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::Config;

use super::{DISCORD, TELEGRAM, screen};
use crate::domain::{UserId, seeded};
use crate::text::{ChatMarkup, Line, Text, clip, reveal};

#[rustfmt::skip]
const SYNTAX: &[&str] = &[
    " ", " ", " ", "\n", "\n", "\n\n", "\r\n", "\r", "\t", "    ", "*", "**", "***", "_", "__", "~", "~~", "`", "``",
    "```", "\n```\n", "\n~~~", "\n```rust\n", "\\", "|", "||", "\n|-|\n", "\n|-|-|\n", "# ", "\n# ", "-# ", "\n- ", "- ",
    "\n  - ", "\n+ ", "\n-", "\n ~ ", "\n* ", "\n@@ -1 +1 @@\n", "\n7. ", "\n- [x] ", "\n> ", "> ", ">>> ", "\n---\n", "\n===\n", "[", "]", "](", "](u \"", "\")", "(", ")",
    "![", "\n[r]: ", "]: ", "[r]", "[]", "\"", "<", ">", "<!--", "-->", "<div>", "</blockquote>", "<@&1>", "<t:1>",
    "@everyone", " @ana", "@", "https://", "https://a.example/b_c", "&", "&amp;", "&#10;", "&#x202E;", "\u{202E}",
    "\u{200B}", "\u{2028}", "\0", "é", "e\u{301}", "👩‍👩‍👧", "🇫🇷", "語", "\u{A0}",
];

/// Stands for a word, which is numbered once the whole source is known.
const WORD: char = '\u{E000}';

fn source(most: usize) -> impl Strategy<Value = String> {
    let token = prop_oneof![
        24 => select(SYNTAX).prop_map(str::to_owned),
        8 => Just(WORD.to_string()),
        1 => any::<char>().prop_map(String::from),
    ];
    prop::collection::vec(token, 0..most).prop_map(|tokens| {
        let source = tokens.concat();
        source.split(WORD).enumerate().map(|(number, text)| format!("{text}w{number}w")).collect()
    })
}

fn text() -> impl Strategy<Value = Text> {
    let block = (0..5, source(60), 1..8_usize).prop_map(|(kind, source, times)| match kind {
        0 => Text::verbatim(&source.repeat(times), Some("sh")),
        1 => Line::new().bold(&source).code(&source).italic(&source).plain(source.repeat(times)).into(),
        2 => Text::markdown(&source).quoted(),
        _ => Text::markdown(&source.repeat(times)),
    });
    prop::collection::vec(block, 0..5).prop_map(|blocks| {
        let mut text = Text::new();
        blocks.into_iter().for_each(|block| text.append(block));
        text
    })
}

fn ink(text: &str) -> String {
    text.split_whitespace().collect()
}

fn ink_of(text: &Text) -> String {
    text.rows.iter().map(|row| ink(row.line.text())).collect()
}

/// Checks every limit, on the message itself, and returns what a reader sees of it.
fn sent(part: &Text, platform: &ChatMarkup, reserve: usize) -> String {
    let message = part.render(platform);
    let screen = screen::read(platform, &message);
    let plain = part.to_plain();
    let (plain_length, most) =
        if platform.is_read_back { (plain.chars().count(), 2000) } else { (plain.encode_utf16().count(), 4096) };
    assert!(part.fits(platform));
    assert!(screen.length.max(plain_length) <= part.size(platform));
    assert!(part.size(platform) + reserve <= most);
    assert!(screen.entities <= 88 && message.len() <= 32768);
    ink(&screen.text)
}

fn assert_splits_whole(text: &Text, platform: &ChatMarkup, reserve: usize) {
    let parts: Vec<String> = text.split(platform, reserve).iter().map(|part| sent(part, platform, reserve)).collect();
    assert!(parts.iter().all(|part| !part.is_empty()));
    assert_eq!(parts.concat(), ink_of(text));
}

fn reserve(platform: &ChatMarkup, room: usize) -> usize {
    platform.limit.length.saturating_sub(room)
}

fn room() -> impl Strategy<Value = usize> {
    prop_oneof![64..300_usize, 300..4500_usize]
}

proptest! {
    #![proptest_config(Config { cases: 96, ..seeded() })]

    #[test]
    fn parts_are_valid_fit_and_lose_nothing(text in text(), room in room()) {
        for platform in [TELEGRAM, DISCORD] {
            assert_splits_whole(&text, platform, reserve(platform, room));
        }
    }

    #[test]
    fn any_unicode_survives_splitting(source in prop::collection::vec(any::<char>(), 0..400), room in 64..200_usize) {
        let source: String = source.into_iter().filter(|character| !matches!(character, '\r' | '\n')).collect();
        let text = Text::from(Line::new().plain(&source));
        prop_assert_eq!(ink_of(&text), ink(&reveal(&source)));
        for platform in [TELEGRAM, DISCORD] {
            assert_splits_whole(&text, platform, reserve(platform, room));
        }
    }

    #[test]
    fn a_shortened_text_is_a_beginning_that_fits(text in text(), room in 2..1500_usize) {
        for platform in [TELEGRAM, DISCORD] {
            let (short, cut) = text.shortened(platform, reserve(platform, room));
            let (shown, whole) = (sent(&short, platform, reserve(platform, room)), ink_of(&text));
            if cut {
                prop_assert!(whole.starts_with(shown.strip_suffix('…').unwrap()));
            } else {
                prop_assert_eq!(shown, whole);
            }
        }
    }
}

proptest! {
    #![proptest_config(Config { cases: 1000, ..seeded() })]

    #[test]
    fn markdown_hides_no_word(source in source(40)) {
        for text in [Text::markdown(&source), Text::markdown(&source).quoted()] {
            let shown = text.to_plain();
            for word in (0..).map(|number| format!("w{number}w")).take_while(|word| source.contains(word)) {
                prop_assert!(shown.contains(&word), "{word} is not in {shown:?}");
            }
            assert!(!shown.contains(['\u{202E}', '\u{200B}', '\u{2028}', '\0', '\r']));
        }
    }

    #[test]
    fn a_line_keeps_its_indentation_and_its_sign(
        before in source(20),
        lead in r" {0,9}(([-+*~>!<]|-/\+|7[.)]) {1,3}){0,3}",
        after in source(20),
    ) {
        let source = format!("Start\n{before}\n{lead}WORD\n{after}");
        // A fence's own indentation is taken from all of its lines alike.
        prop_assume!(!source.lines().any(|line| line.starts_with([' ', '\t']) && crate::domain::lines::fence(line).is_some()));
        for platform in [TELEGRAM, DISCORD] {
            let shown = screen::read(platform, &Text::markdown(&source).quoted().render(platform)).text;
            prop_assert!(shown.lines().any(|line| line == format!("{lead}WORD")), "{shown}");
        }
    }

    #[test]
    fn nothing_leaves_a_quote(source in source(40)) {
        let mut card = Text::from(Line::new().bold("Above"));
        card.append(Text::markdown(&source).quoted());
        card.append(Text::verbatim(&source, None).quoted());
        card.push(Line::new().plain("Below"));
        for platform in [TELEGRAM, DISCORD] {
            let screen = screen::read(platform, &card.render(platform));
            prop_assert_eq!(ink(&screen.unquoted), "AboveBelow");
            prop_assert_eq!(ink(&screen.text), ink_of(&card));
        }
        prop_assert_eq!(card.to_plain().lines().filter(|line| !line.starts_with("> ")).count(), 2);
    }

    #[test]
    fn dropping_mentions_takes_no_more_room(name in source(8), rest in source(8)) {
        let text = Text::from(Line::new().plain(&rest).mention(name, UserId(7.into())).plain(&rest));
        for platform in [TELEGRAM, DISCORD] {
            prop_assert!(text.clone().without_mentions().size(platform) <= text.size(platform));
        }
    }

    #[test]
    fn revealing_twice_changes_nothing(source in source(20)) {
        let once = reveal(&source);
        prop_assert_eq!(&reveal(&once), &once);
    }

    #[test]
    fn a_clip_is_one_short_line(source in source(20), most in 0..40_usize) {
        let clipped = clip(&source, most);
        assert!(clipped.chars().count() <= most && !clipped.contains(['\n', '\r', '\u{2028}']));
    }
}

#[test]
fn texts_of_one_repeated_thing_split_whole() {
    for unit in
        ["x", "😀", "\u{301}", "&", "*a* ", "`", ">", "- ", "[", "a\n", "@ab ", "\u{200B}", "[a]: b\n", "|a\n|-\n"]
    {
        let text = Text::markdown(&unit.repeat(12_000 / unit.len())).quoted();
        for platform in [TELEGRAM, DISCORD] {
            assert_splits_whole(&text, platform, 20);
        }
    }
}
