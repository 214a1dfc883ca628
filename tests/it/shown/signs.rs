//! Two texts that mean different things never look the same: on every surface, each line is shown as it was typed,
//! but for the marks of a style.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::json;

use super::{body_everywhere, with_dee};
use crate::bridge::MINUTE;
use crate::web::person::Person;

const SIGNS: &[&str] = &[
    "", "", "- ", "- ", "+ ", "* ", "~ ", "-", "+", "-/+ ", "> ", ">", "< ", "! ", "- - ", "-# ", "1. ", "7) ", "-   ",
];

/// Each as it is typed, and as it reads where its marks have become a style.
const WORDS: &[(&str, &str)] = &[
    ("**bold**", "bold"),
    ("*slanted*", "slanted"),
    ("`code`", "code"),
    ("[docs](https://a.example)", "docs (https://a.example)"),
];

const AS_TYPED: &[&str] = &[
    "-",
    "+",
    "=",
    "->",
    ">=",
    "#",
    "||",
    "a|b",
    " wide",
    "a[0](b)",
    "x&amp;y",
    r"a\.b",
    "<b>",
    "a_b_c",
    "~/.ssh",
    "2001:db8:100::1",
    "<!--",
];

/// A line, and each way in which it may read.
fn line() -> impl Strategy<Value = (String, Vec<String>)> {
    let indent = prop_oneof![3 => Just(0), 2 => 1..10_usize];
    let word = prop_oneof![select(WORDS), select(AS_TYPED).prop_map(|word| (word, word))];
    (indent, select(SIGNS), prop::collection::vec(word, 0..4)).prop_map(|(indent, sign, words)| {
        let start = format!("{}{sign}key", " ".repeat(indent));
        let readings = words.iter().fold(vec![start], |starts, (typed, styled)| {
            starts.iter().flat_map(|start| [format!("{start} {typed}"), format!("{start} {styled}")]).collect()
        });
        (readings[0].clone(), readings)
    })
}

#[tokio::test(flavor = "multi_thread")]
async fn no_sign_marker_or_indentation_is_lost_or_changed_on_any_surface() {
    let bridge = with_dee().start().await;
    let (coder, dee) = (bridge.agent("coder"), Person::named(&bridge, "dee").await);
    let text = prop::collection::vec((select(&["\n", "\n", "\n\n"][..]), line()), 1..16);
    let mut runner = TestRunner::deterministic();
    for route in ["plans", "plans", "permissions"].repeat(20) {
        let lines = text.new_tree(&mut runner).unwrap().current();
        let body: String = lines.iter().map(|(line_end, (typed, _))| format!("{line_end}{typed}")).collect();
        let request = coder.post(route, json!({"title": "Change", "body": body, "expires_in": "1m"})).await.ok();
        for (surface, shown) in body_everywhere(&bridge, &dee, &request).await {
            assert_eq!(shown.len(), lines.len(), "on {surface}, {shown:#?} for{body}");
            for (shown, (_, (typed, readings))) in shown.iter().zip(&lines) {
                let is_faithful = shown == typed || (route == "plans" && readings.contains(shown));
                assert!(is_faithful, "on {surface}, {shown:?} for {typed:?} in{body}");
            }
        }
        bridge.pass(MINUTE).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_removal_and_an_addition_keep_their_signs_in_the_body_and_the_title() {
    let bridge = with_dee().start().await;
    let dee = Person::named(&bridge, "dee").await;
    let lines = ["- allow_public = false", "+ allow_public = true"];
    for lines in [&lines[..], &lines[..1]] {
        let ran = bridge.run_with_input("plan submit --as coder --json", &lines.join("\n")).await;
        let plan: serde_json::Value = serde_json::from_str(ran.exits(0)).unwrap();
        assert_eq!(plan["title"], lines[0]);
        for (surface, shown) in body_everywhere(&bridge, &dee, &plan).await {
            assert_eq!(shown, lines, "on {surface}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn outside_its_fences_a_permission_is_shown_exactly() {
    let bridge = with_dee().start().await;
    let dee = Person::named(&bridge, "dee").await;
    let lines = ["rm -rf `cat list`", "## Also `a` **b** [c](https://d.example) &#0000045;", "|a|", "|-|"];
    let body = format!("{}\n```sh\necho \x1b[;mv a b\n```", lines.join("\n"));
    let asked = json!({"title": "Run", "body": body, "expires_in": "1m"});
    let permission = bridge.agent("coder").post("permissions", asked).await.ok();
    for (surface, shown) in body_everywhere(&bridge, &dee, &permission).await {
        assert_eq!(shown, [&lines[..], &["echo ⟨U+001B⟩[;mv a b"]].concat(), "on {surface}");
    }
}
