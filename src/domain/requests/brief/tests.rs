//! Tests of reading a handoff.

use proptest::prelude::*;

use super::parse::SeveralHandoffs;
use super::*;
use crate::domain::seeded;

const ROUTED: &str = "## Handoff: Editor → Fact Checker
**Task:** Verify the ferry timetable
**Context:** The guide goes to print soon.
**Inputs:** drafts/islands.md
**Expected Output:** A list of corrections
**Protocol:** CHECK_2
**Deadline:** Friday
**Thread:** the one about chapter four";

fn brief(text: &str) -> Brief {
    parse(text).unwrap().brief
}

#[test]
fn the_routed_layout_fills_every_field() {
    let parsed = parse(ROUTED).unwrap();
    assert_eq!((parsed.source.as_deref(), parsed.target.as_deref()), (Some("Editor"), Some("Fact Checker")));
    assert_eq!(parsed.thread.as_deref(), Some("the one about chapter four"));
    let expected = Brief {
        task: "Verify the ferry timetable".into(),
        context: "The guide goes to print soon.".into(),
        inputs: "drafts/islands.md".into(),
        expected_output: "A list of corrections".into(),
        deadline: Some("Friday".into()),
        protocol: Some("CHECK_2".into()),
        notes: None,
    };
    assert_eq!(parsed.brief, expected);
}

#[test]
fn the_way_it_is_dressed_changes_nothing() {
    let header = |line| ROUTED.replace("## Handoff: Editor → Fact Checker", line);
    for text in [
        format!("\u{feff}{}\r\n\r\n", ROUTED.replace('\n', "\r\n")),
        format!("```markdown\n{ROUTED}\n```"),
        ROUTED.replace("**", "").replace("Expected Output", "EXPECTED_OUTPUT").replace("Task", "task"),
        ROUTED.replace(":**", "**:"),
        ROUTED.replace(":**", "** —"),
        ROUTED.replace("**", "__"),
        ROUTED.replace("\n**", "\n- **"),
        ROUTED.replace("\n**", "\n  1. 📌 **"),
        ROUTED.replace("\n**", "\n\n---\n### ").replace(":** ", "\n\n"),
        header("**Handoff: Editor -> Fact Checker**"),
        header("HAND-OFF: [Editor] => @Fact Checker"),
        header("# 🤝 Handoff — **Editor** ➡️ `Fact Checker`"),
        header("## Handoff from Editor to Fact Checker"),
        header("# Handoff\nFrom: Editor\nTo: Fact Checker"),
    ] {
        assert_eq!(parse(&text), parse(ROUTED), "{text}");
    }
}

#[test]
fn the_summary_layout_maps_onto_the_same_fields() {
    let text = "Handoff: move the cache -> disk\n\nFiles changed:\n  - cache.rs\n  - disk.rs\nDone: Writes work.\n\
        Remaining: Add **eviction**.\nAcceptance: It stays under 1 GB.\nNotes: Slow on NFS.";
    let parsed = parse(text).unwrap();
    assert_eq!(parsed.target, None);
    assert_eq!(
        parsed.brief.to_markdown(),
        "**Task:**\nmove the cache -> disk\n\nAdd **eviction**.\n\n**Context:** Writes work.\n\n\
         **Inputs:**\n- cache.rs\n- disk.rs\n\n**Expected output:** It stays under 1 GB.\n\n**Notes:** Slow on NFS."
    );
}

#[test]
fn labels_inside_a_value_stay_in_it() {
    let inputs = "- Task: the old ticket\n- Files: two\nFrom: March\n```yaml\ntask: build\nhandoff: a -> b\n```";
    let text = format!("Task: Port the job\nInputs:\n{inputs}\nContext: none");
    assert_eq!(brief(&text).inputs, inputs);
    assert_eq!(brief(&format!("```\n{text}\n```")), brief(&text));
}

#[test]
fn stray_text_is_kept_in_the_notes() {
    let parsed =
        parse("Here you go.\n## Handoff: a → b (second try)\nTask: Sort it\nDeadline: 5pm\nPriority: high").unwrap();
    assert_eq!(parsed.target.as_deref(), Some("b"));
    assert_eq!(parsed.brief.deadline.as_deref(), Some("5pm"));
    assert_eq!(parsed.brief.notes.as_deref(), Some("Here you go.\n\n(second try)\n\nPriority: high"));
}

#[test]
fn everything_missing_is_listed() {
    let keys = |text, also| brief(text).missing(also).into_iter().map(Field::key).collect::<Vec<_>>();
    assert_eq!(keys("@ops look at that server", &[]), ["task", "context", "inputs", "expected_output"]);
    assert_eq!(keys("Task: a\nContext:\nFiles: b", &[Field::Deadline]), ["context", "expected_output", "deadline"]);
    assert_eq!(parse(""), Ok(Default::default()));
}

#[test]
fn two_handoffs_in_one_text_are_refused() {
    for text in [
        format!("{ROUTED}\n\n{ROUTED}"),
        format!("```md\n{ROUTED}\n```\n```md\n{ROUTED}\n```"),
        format!("{ROUTED}\n**Task:** Also redraw the map"),
        "Handoff: one thing\nHandoff: another".into(),
    ] {
        assert_eq!(parse(&text), Err(SeveralHandoffs), "{text}");
    }
}

#[test]
fn words_on_the_line_of_the_opening_fence_are_kept() {
    assert_eq!(brief("```Ask before you start\nTask: Verify\n```").notes.as_deref(), Some("Ask before you start"));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_word_is_lost(
        starts in prop::collection::vec(
            "( {0,4}|- |## )(\\*\\*)?(Handoff|Handoff: a →|Task|Done|Files|Deadline|Thread|To|From|Notes|é|```\n)(:|:\\*\\*|\n)? ",
            0..10,
        ),
    ) {
        let text: String = starts.iter().enumerate().map(|(index, start)| format!("{start}word{index}\n")).collect();
        if let Ok(parsed) = parse(&text) {
            let kept = format!("{parsed:?}");
            for index in 0..starts.len() {
                prop_assert!(kept.contains(&format!("word{index}")), "word{index} of {text:?} in {kept}");
            }
        }
    }

    #[test]
    fn a_rendered_brief_reads_back_the_same(values in prop::array::uniform4("(- )?[xyzé]{1,6}(\n\n?[xyz*→:]{1,2}z){0,2}")) {
        let [task, context, inputs, expected_output] = values;
        let written = Brief { task, context, inputs, expected_output, ..Brief::default() };
        prop_assert_eq!(brief(&written.to_markdown()), written);
    }
}
