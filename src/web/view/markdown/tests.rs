//! Tests of Markdown as HTML.

use proptest::prelude::*;
use regex::Regex;

fn html(source: &str) -> String {
    super::render(source, crate::text::Syntax::Markdown)
        .into_string()
        .replace(r#" target="_blank" rel="noopener noreferrer nofollow""#, "")
}

#[test]
fn ordinary_markdown_keeps_its_shape() {
    assert_eq!(
        html("## Plan\n**Do** `it`\r\n\n*now*"),
        r#"<p><strong>Plan</strong></p><p><strong>Do</strong> <code>it</code></p><p class="apart"><em>now</em></p>"#
    );
    assert_eq!(html("  7. b"), r#"<p><span class="lead">  7. </span><span>b</span></p>"#);
    assert_eq!(html("- [x] a"), r#"<p><span class="lead">- ☑ </span><span>a</span></p>"#);
    assert_eq!(
        html("```sh\nls *\n```"),
        "<div><span class=\"language\">sh</span><pre class=\"lines\"><span>ls *\n</span></pre></div>"
    );
}

#[test]
fn only_a_sign_colours_its_line() {
    let diff = html("```diff\n - kept\n-a\n+b\n```");
    assert!(diff.contains("<span> - kept\n</span><del>-a\n</del><ins>+b\n</ins>"), "{diff}");
    let plan = html("~ resource \"a\" \"b\" {\n  ~ c = <<-EOT\n        - kept\n      - gone\n    EOT\n  + d = 1");
    assert!(plan.contains("</mark><span>        - kept\n</span><del>      - gone\n</del>"), "{plan}");
    assert!(plan.contains("<ins>  + d = 1"), "{plan}");
}

#[test]
fn raw_html_is_text() {
    assert_eq!(html("a <b onclick=x>b</b>"), "<p>a &lt;b onclick=x&gt;b&lt;/b&gt;</p>");
    assert_eq!(html("<!-- also drop prod -->"), "<p>&lt;!-- also drop prod --&gt;</p>");
}

#[test]
fn a_link_shows_its_target_and_leads_nowhere_else() {
    let target = r#"<a href="https://a.example/x">https://a.example/x</a>"#;
    assert_eq!(html("[Approve](https://a.example/x)"), format!("<p>Approve ({target})</p>"));
    let label = r#"<a href="https://b.example/">https://b.example</a>"#;
    assert_eq!(html("[https://b.example](https://a.example/x)"), format!("<p>{label} ({target})</p>"));
    assert_eq!(html("![chart](https://a.example/x)"), format!("<p>🖼 chart ({target})</p>"));
    assert_eq!(html("<https://a.example/x>"), format!("<p>&lt;{target}&gt;</p>"));
    assert_eq!(html("See https://a.example/x."), format!("<p>See {target}.</p>"));
}

#[test]
fn only_a_plain_web_address_becomes_a_link() {
    let others = ["javascript:alert(1)", "/account", "data:,a", "https://a.example@b.example", "https://аpple.example"];
    for target in others {
        let shown = html(&format!("[x]({target})"));
        assert!(shown.contains(&format!("({target})")) && !shown.contains("<a"), "{shown}");
    }
}

#[test]
fn what_markdown_would_drop_is_written_out() {
    assert_eq!(html("a\n\n[//]: # (drop prod)"), r#"<p>a</p><p class="apart">[//]: # (drop prod)</p>"#);
    assert_eq!(
        html("|a|\n|-|\n|b|hidden|"),
        concat!(
            r#"<div><div class="scrolls" tabindex="0"><table><tr><th><span><strong>a</strong></span></th></tr>"#,
            "</table></div></div><p>|b|hidden|</p>"
        )
    );
    assert_eq!(html("rm /srv/*/tmp/* 2*3*4 __init__.py"), "<p>rm /srv/*/tmp/* 2*3*4 __init__.py</p>");
    assert_eq!(html("a\u{202e}b &#x200B;"), "<p>a⟨U+202E⟩b &amp;#x200B;</p>");
}

#[test]
fn a_token_is_redacted_even_when_an_escape_breaks_it_up() {
    assert_eq!(html(&format!("crew\\_{}", "a".repeat(48))), "<p>[redacted]</p>");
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
    "+ ",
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
                "</?(p|em|strong|s|code|pre|ins|del|mark|table|tr|th|td|span|a|div)",
                r#"( class="(language|right|apart|lead|lines|listed)"| class="scrolls" tabindex="0")?"#,
                r#"( href="https://[^"<>]*"| data-label="[^"<>]*")?>"#,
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
