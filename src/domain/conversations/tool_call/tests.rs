//! Tests of what a tool call's card shows.

use proptest::prelude::*;
use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use serde_json::json;

use super::*;
use crate::domain::seeded;

fn body(tool: &str, input: Value, file: Option<&str>) -> String {
    let mut call = ToolCall::named(tool, &input);
    call.edits.iter_mut().for_each(|edit| edit.before = file.map(Into::into));
    call.body(&Origin::default())
}

fn edit(old: &str, new: &str, all: bool) -> Value {
    json!({"file_path": "a.rs", "old_string": old, "new_string": new, "replace_all": all})
}

#[test]
fn an_edit_is_shown_in_its_place_in_the_file() {
    let file = "1\n2\n3\n4\nfee = 5;\n6\n7\n8\n9\n";
    let placed = "Edits a.rs\n```diff\n@@ line 2 @@\n 2\n 3\n 4\n-fee = 5;\n+fee = 0;\n 6\n 7\n 8\n```";
    assert_eq!(body("Edit", edit("= 5", "= 0", false), Some(file)), placed);
    assert_eq!(body("Edit", edit("4\nfee = 5", "4\nfee = 0", false), Some(&file.replace('\n', "\r\n"))), placed);
    let written = body("Write", json!({"file_path": "a.rs", "content": file.replace('5', "0")}), Some(file));
    assert_eq!(written, placed.replace("Edits", "Writes all of"));

    let edits = [json!({"old_string": "1", "new_string": "one"}), json!({"old_string": "9\n", "new_string": "9"})];
    assert_eq!(
        body("MultiEdit", json!({"file_path": "a.rs", "edits": edits}), Some(file)),
        "Edits a.rs\n```diff\n@@ line 1 @@\n-1\n+one\n 2\n 3\n 4\n@@ line 6 @@\n 6\n 7\n 8\n-9\n+9\n\\ No line end\n```"
    );
}

#[test]
fn an_edit_whose_place_is_not_certain_is_shown_alone() {
    for file in [None, Some("x\nx\n"), Some("z\n")] {
        assert_eq!(body("Edit", edit("x", "y", false), file), "Edits a.rs\n```diff\n-x\n+y\n```");
    }
    assert_eq!(body("Edit", edit("x", "y", true), None), "Edits a.rs\n```diff\n@@ at every match @@\n-x\n+y\n```");
    assert!(body("Edit", edit("x", "y", true), Some("x\n2\nx\n")).contains("-x\n+y\n 2\n-x\n+y"));
}

#[test]
fn no_word_or_field_is_left_out() {
    assert_eq!(body("Bash", json!({"command": ["kill", -9, 4242, "a b"]}), None), "```sh\nkill -9 4242 'a b'\n```");
    assert!(body("Bash", json!({"command": ["kill", {"pid": 1}]}), None).contains("\"pid\": 1"));
    assert_eq!(body("mcp__db__drop", json!(7), None), "Calls mcp__db__drop\n\ninput: 7");
    assert_eq!(
        body("x", json!({"a": "7", "b": "/ ", "```": ""}), None),
        "Calls x\n\na: \"7\"\n\nb: \"/ \"\n\n\"```\": \"\""
    );
    let odd = json!({"path": "a", "edits": [{"oldText": "x", "newText": "y", "force": true}]});
    assert!(body("mcp__fs__edit_file", odd, None).contains("\"force\": true"));
}

#[test]
fn only_words_beside_a_command_or_an_edit_count_as_describing_it() {
    let is_same = |tool, [a, b]: [Value; 2]| ToolCall::named(tool, &a).sha256() == ToolCall::named(tool, &b).sha256();
    assert!(is_same("Bash", [json!({"command": "make"}), json!({"description": "Build", "command": "make"})]));
    assert!(!is_same("Bash", [json!({"command": "make"}), json!({"command": "make", "cwd": "/"})]));
    assert!(!is_same("create_issue", [json!({"description": "a"}), json!({"description": "b"})]));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn calls_that_differ_in_any_part_are_not_the_same_before_or_after_sending(
        parts in prop::array::uniform5("[ab]"),
        (changed, other) in (0..5usize, r#"(a|b|\nwith |input |"|\{\}){1,4}"#),
        key in "command|cmd",
    ) {
        let sha256 = |[subject, cwd, title, detail, path]: [String; 5]| {
            let call = ToolCall::new("", Purpose::Command, &json!({key.clone(): subject, "cwd": cwd}));
            let (title, details) = (Some(format!("title {title}")), vec![format!("run {detail}")]);
            let call = ToolCall { title, details, paths: vec![path], ..call };
            assert_eq!(ToolCall::noted("", &call.input, call.notes()).sha256(), call.sha256());
            call.sha256()
        };
        let mut second = parts.clone();
        second[changed] = other;
        prop_assert_eq!(sha256(parts.clone()) == sha256(second.clone()), parts == second);
    }

    #[test]
    fn no_input_opens_or_closes_a_block(command in "x[`~ \n\ra<>#*-]{0,40}x", said in "[`~ \ra#*-]{0,20}") {
        let body = body("Bash", json!({"command": command, said.clone() + "~": said}), None);
        let events: Vec<_> = Parser::new(&body).collect();
        let end = events.iter().position(|event| *event == Event::End(TagEnd::CodeBlock)).unwrap();
        let text = |event: &Event| if let Event::Text(text) = event { text.to_string() } else { String::new() };
        prop_assert_eq!(events[..end].iter().map(text).collect::<String>(), command.replace('\r', "␍") + "\n");
        prop_assert!(!events[end..].iter().any(|event| matches!(event, Event::Start(Tag::CodeBlock(_)))));
    }

    #[test]
    fn the_diff_turns_the_file_into_what_is_written(old in "([a-d]\n){0,30}", new in "([a-d]\n){0,30}") {
        let shown = body("Write", json!({"file_path": "f", "content": new}), Some(&old));
        let (lines, mut next, mut made) = (old.lines().collect::<Vec<_>>(), 0, Vec::new());
        for line in shown.lines() {
            if let Some(number) = line.strip_prefix("@@ line ") {
                let start = number.trim_end_matches(" @@").parse::<usize>().unwrap() - 1;
                made.extend(&lines[std::mem::replace(&mut next, start)..start]);
            } else if let Some(had) = line.strip_prefix([' ', '-']) {
                prop_assert_eq!(lines[next], had);
                next += 1;
            }
            made.extend(line.strip_prefix([' ', '+']));
        }
        made.extend(&lines[next..]);
        prop_assert_eq!(made, new.lines().collect::<Vec<_>>());
    }
}
