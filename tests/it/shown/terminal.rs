//! What a program pipes into `crewline plan` reads as it does in a terminal.

use serde_json::Value;

use super::{body_everywhere, with_dee};
use crate::bridge::{Bridge, MINUTE};
use crate::web::person::Person;

fn recorded(name: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/fixtures/output/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

async fn piped(bridge: &Bridge, output: &str) -> Value {
    serde_json::from_str(bridge.run_with_input("plan submit --as coder --json", output).await.exits(0)).unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn real_output_keeps_every_line_with_or_without_its_colours() {
    let bridge = with_dee().start().await;
    let dee = Person::named(&bridge, "dee").await;
    for (name, uncoloured) in [
        ("terraform-plan.txt", "terraform-plan.txt"),
        ("terraform-plan.colour.txt", "terraform-plan.txt"),
        ("git-diff.txt", "git-diff.txt"),
        ("git-diff.colour.txt", "git-diff.txt"),
        ("kubectl-diff.txt", "kubectl-diff.txt"),
        ("deployment.yaml", "deployment.yaml"),
    ] {
        let plan = piped(&bridge, &recorded(name)).await;
        assert_eq!(plan["body"], recorded(name));
        assert!(!plan["title"].as_str().unwrap().contains('\x1b'), "{plan}");
        // Terraform refreshes its resources in any order. Telegram gets spaces for a tab, and Discord an invisible
        // space in what would end its code block.
        let comparable = |lines: Vec<String>| {
            let lines = lines.into_iter().filter(|line| !line.trim().is_empty() && !line.contains("Refreshing state"));
            lines.map(|line| line.replace('\t', "        ").replace('\u{200b}', "")).collect::<Vec<_>>()
        };
        let typed = comparable(recorded(uncoloured).lines().map(Into::into).collect());
        for (surface, shown) in body_everywhere(&bridge, &dee, &plan).await {
            assert_eq!(comparable(shown), typed, "{name} on {surface}");
        }
        assert!(dee.read(&plan).await.omits("U+001B").html.contains(r#"<div class="quoted"><div><pre"#), "{name}");
        bridge.pass(MINUTE).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn colours_go_from_a_title_and_other_control_codes_stay_marked() {
    let bridge = with_dee().start().await;
    let dee = Person::named(&bridge, "dee").await;
    let plan = bridge.agent("coder").plan("\x1b[1mDrop\x1b[0m it", "\x1b[31mDrop all\x1b[0m\x1b[2K\rKeep all").await;
    for (surface, shown) in body_everywhere(&bridge, &dee, &plan).await {
        assert_eq!(shown, ["Drop all⟨U+001B⟩[2K⟨U+000D⟩Keep all"], "on {surface}");
    }
    for side in bridge.sides() {
        assert!(side.card(&plan).await.text.starts_with("📋 coder wants approval: Drop it\n"));
    }
    dee.open("/").await.says("Drop it").omits("[1m");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_web_colours_what_is_added_and_removed() {
    let bridge = with_dee().start().await;
    let dee = Person::named(&bridge, "dee").await;
    for (name, lines) in [
        ("git-diff.txt", ["<del>-- Charges a fee", "<ins>+- Refunds the fee", "<span> - Adds items"]),
        ("terraform-plan.txt", ["<del>  - resource", "<ins>  + resource", "<mark>  ~ resource"]),
        ("deployment.yaml", ["<span>      - name", "<span>        - --read-only", "<span># The shop"]),
    ] {
        let page = dee.read(&piped(&bridge, &recorded(name)).await).await;
        assert!(lines.iter().all(|line| page.html.contains(line)), "{}", page.html);
    }
}
