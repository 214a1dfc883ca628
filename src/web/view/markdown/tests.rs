//! Tests of Markdown as HTML.

use proptest::prelude::*;
use regex::Regex;

fn html(source: &str) -> String {
    super::render(source).into_string().replace(r#" target="_blank" rel="noopener noreferrer nofollow""#, "")
}

#[test]
fn ordinary_markdown_keeps_its_shape() {
    assert_eq!(
        html("# Plan\n**Do** `it`\r\n*now*"),
        "<p><strong>Plan</strong></p><p><strong>Do</strong> <code>it</code><br><em>now</em></p>"
    );
    assert_eq!(html("1. a\n7. b"), r#"<ol><li value="1">a</li><li value="7">b</li></ol>"#);
    assert_eq!(html("- [x] a\n- [ ] b"), "<ul><li>☑ a</li><li>☐ b</li></ul>");
    assert_eq!(html("```sh\nls *\n```"), "<span class=\"language\">sh</span><pre>ls *\n</pre>");
    assert_eq!(html("> a\n> b"), "<blockquote><p>a<br>b</p></blockquote>");
}

#[test]
fn raw_html_is_text() {
    assert_eq!(html("a <b onclick=x>b</b>"), "<p>a &lt;b onclick=x&gt;b&lt;/b&gt;</p>");
    assert_eq!(html("<!-- also drop prod -->"), "<p>&lt;!-- also drop prod --&gt;</p>");
}

#[test]
fn a_link_shows_its_target_and_leads_nowhere_else() {
    let target = r#"<a href="https://a.example/x">https://a.example/x</a>"#;
    assert_eq!(html("[Approve](https://a.example/x 'tip')"), format!("<p>Approve ({target} &quot;tip&quot;)</p>"));
    let label = r#"<a href="https://b.example/">https://b.example</a>"#;
    assert_eq!(html("[https://b.example](https://a.example/x)"), format!("<p>{label} ({target})</p>"));
    assert_eq!(html("![chart](https://a.example/x)"), format!("<p>🖼 chart ({target})</p>"));
    assert_eq!(html("<https://a.example/x>"), format!("<p>{target}</p>"));
    assert_eq!(html("See https://a.example/x."), format!("<p>See {target}.</p>"));
}

#[test]
fn only_a_plain_web_address_becomes_a_link() {
    let others = ["javascript:alert(1)", "/account", "data:,a", "https://a.example@b.example", "https://аpple.example"];
    for target in others {
        assert_eq!(html(&format!("[x]({target})")), format!("<p>x ({target})</p>"));
    }
}

#[test]
fn what_markdown_would_drop_is_written_out() {
    assert_eq!(html("a\n\n[//]: # (drop prod)"), "<p>a</p>[//]: # (drop prod)");
    assert_eq!(
        html("|a|\n|-|\n|b|hidden|"),
        concat!(
            r#"<div class="scrolls" tabindex="0"><table><tr><th><span><strong>a</strong></span></th></tr>"#,
            "<tr><td><span>b</span></td><td><span>hidden</span></td></tr></table></div>"
        )
    );
    assert_eq!(html("rm /srv/*/tmp/* 2*3*4 __init__.py"), "<p>rm /srv/*/tmp/* 2*3*4 __init__.py</p>");
    assert_eq!(html("a\u{202e}b &#x200B;"), "<p>a⟨U+202E⟩b ⟨U+200B⟩</p>");
}

#[test]
fn a_token_is_redacted_even_when_an_escape_breaks_it_up() {
    assert_eq!(html(&format!("crew\\_{}", "a".repeat(48))), "<p>[redacted]</p>");
}

#[test]
fn nesting_stops_before_the_words_are_pushed_off_the_screen() {
    assert_eq!(html(&format!("{}deep", ">".repeat(60))).matches("<blockquote>").count(), super::DEEPEST);
    assert_eq!(html(&format!("{}deep", ">".repeat(5000))), format!("<pre>{}deep</pre>", "&gt;".repeat(5000)));
}

const PIECES: &[&str] = &[
    "W",
    "W",
    "W",
    " ",
    "\n",
    "\n\n",
    "    ",
    "# ",
    "> ",
    "- ",
    "1. ",
    "*",
    "**",
    "~~",
    "`",
    "```",
    "|",
    "\n|-|\n",
    "[",
    "]",
    "](",
    ")",
    "![",
    "]: ",
    "\"",
    "<",
    ">",
    "<!--",
    "-->",
    "<form>",
    "\\",
    "https://a.example/",
    "[ ] ",
    "\t",
    "---",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 4000, ..crate::domain::seeded() })]

    #[test]
    fn every_word_is_shown_and_only_known_elements_are_written(
        pieces in prop::collection::vec(prop::sample::select(PIECES), 0..24),
    ) {
        thread_local! {
            static KNOWN: Regex = Regex::new(concat!(
                "</?(p|br|hr|em|strong|s|code|pre|ul|ol|li|blockquote|table|tr|th|td|span|a|div)",
                r#"( class="(language|right)"| class="scrolls" tabindex="0"| value="\d+"| href="https://[^"<>]*")?>"#,
            )).unwrap();
        }
        let word = |(index, piece): (usize, &&str)| if *piece == "W" { format!("w{index}w") } else { (*piece).into() };
        let words: Vec<String> = pieces.iter().enumerate().map(word).collect();
        let source = words.concat();
        let shown = KNOWN.with(|known| known.replace_all(&html(&source), "").into_owned());
        prop_assert!(!shown.contains('<'), "{source:?} gave {shown:?}");
        for word in words.iter().filter(|word| word.starts_with('w')) {
            prop_assert!(shown.contains(word), "{source:?} lost {word}: {shown:?}");
        }
    }
}
