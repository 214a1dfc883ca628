//! What the phone shows of the work itself: how calls ended, what changed, and all that was said.

use serde_json::json;

use super::acp_agent::{AcpAgent, Process, text_of};
use crate::bridge::{ANA, Bridge, CY, PNG, Ran, Setup};
use crate::fakes::Composed;
use crate::hooks::{changed, decision, open_card, pass, start};
use crate::web::person::Person;

fn git(bridge: &Bridge, line: &str) -> String {
    let mut command = std::process::Command::new("git");
    command.args(["-c", "user.name=Ana", "-c", "user.email=ana@example.com"]).args(line.split(' '));
    let output = command.current_dir(bridge.path("work")).env("HOME", bridge.path("")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// With the agent `gem`, whose folder is a repository that has no commit yet.
async fn in_repository(team: &str) -> (Bridge, AcpAgent) {
    let agent = AcpAgent::new().await;
    let setup =
        Setup::new().team(team).toml("[people.dee]\n[teams.shop.agents.gem]\nacp = ['../acp.sh']\ncwd = 'work'");
    let setup = setup.file("acp.sh", &agent.program()).file("work/cart.rs", "one\ntwo\n");
    let bridge = setup.file("work/.gitignore", ".env\n").start().await;
    git(&bridge, "init --quiet");
    (bridge, agent)
}

async fn end_call(process: &mut Process, id: &str, status: &str, output: serde_json::Value) {
    process
        .update(json!({"sessionUpdate": "tool_call_update", "toolCallId": id, "status": status, "rawOutput": output}))
        .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_hooks_card_says_how_its_call_ended_in_four_lines() {
    let bridge = Bridge::start().await;
    let hook = start(&bridge, &changed("permission-request.bash", json!({}))).await;
    let mut cards = Vec::new();
    for side in bridge.sides() {
        cards.push(open_card(&side, "touch made.txt").await);
    }
    assert!(cards.iter().all(|card| card.text.lines().count() <= 5), "{cards:#?}");
    bridge.telegram.tap(ANA, &cards[0], "Allow").await;
    decision(hook).await;
    let error = "Exit code 1\ncollected 3\n\u{1b}[31mFAILED\u{1b}[0m test_login: *got* 403\n\n1 failed\n===";
    let failure = json!({"hook_event_name": "PostToolUseFailure", "error": error, "duration_ms": 4200});
    pass(&bridge, &changed("post-tool-use.bash", failure)).await;
    for (side, card) in bridge.sides().iter().zip(&cards) {
        let text = side.shows(card, "exit 1 after 4s").await.text;
        assert!(
            text.starts_with("❌ Allowed by ana") && text.contains("FAILED test_login: *got* 403\n1 failed"),
            "{text}"
        );
        assert!(text.lines().count() <= 4 && text.contains("touch made.txt"), "{text}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_last_message_counts_the_work_and_the_diff_has_new_files_and_commits_but_nothing_ignored() {
    let (bridge, agent) = in_repository("members = ['cy', 'dee']").await;
    let side = &bridge.telegram;
    side.command(ANA, side.room, "/ask gem Fix the cart").await;
    let (mut process, prompt) = agent.fresh("s", false).await;
    process.ask_to_run("make test").await;
    let card = open_card(side, "make test").await;
    side.tap(ANA, &card, "Allow").await;
    process.verdict().await;
    end_call(&mut process, "call-0", "failed", json!({"exit_code": 2, "aggregated_output": "a\nb\nboom"})).await;
    end_call(&mut process, "unasked", "completed", json!({})).await;
    bridge.write("work/cart.rs", "one\n2\n");
    git(&bridge, "add cart.rs");
    git(&bridge, "commit --quiet --message Fix");
    bridge.write("work/née.md", "new\n");
    bridge.write("work/.env", "KEY=hunter2\n");
    let (status, index) = (git(&bridge, "status --short"), std::fs::read(bridge.path("work/.git/index")).unwrap());
    process.answer(&prompt, "Fixed").await;

    assert!(side.shows(&card, "exit 2 after").await.text.ends_with("b\nboom"));
    let answer = side.wait_for_text("2 files changed, +2 −1 · 2 calls, 1 failed").await;
    assert_eq!(std::fs::read(bridge.path("work/.git/index")).unwrap(), index);
    assert_eq!(git(&bridge, "status --short"), status);
    side.add_chat(crate::fakes::ChatKind::Direct(ANA));
    assert!(side.tap(CY, &answer, "Diff").await.text.contains("Only an approver"));
    assert!(side.tap(ANA, &answer, "Diff").await.text.contains("direct chat"));
    let diff = side.wait_for_text("-two\n+2").await;
    assert!(diff.room == ANA && diff.text.contains("née.md") && !diff.text.contains("hunter2"), "{diff:#?}");
    let page = answer.button("Diff").unwrap().data.replace("diff:", "/diffs/");
    Person::named(&bridge, "dee").await.open(&page).await.is(403);

    side.reply(ANA, &answer, "Why?");
    let prompt = process.expect("session/prompt").await;
    process.answer(&prompt, "Because").await;
    assert!(side.wait_for_text("Because").await.buttons.is_empty(), "this turn changed nothing");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_long_diff_is_a_summary_with_a_patch_on_every_platform_and_is_coloured_on_the_web() {
    let (bridge, agent) = in_repository("approvers = ['ana', 'dee']\nmembers = []").await;
    assert!(bridge.discord.command(ANA, bridge.discord.room, "/diff").await.text.contains("There is no diff"));
    bridge.telegram.command(ANA, bridge.telegram.room, "/ask gem Write").await;
    let (mut process, prompt) = agent.fresh("s", false).await;
    bridge.write("work/long.txt", &"<line>\n".repeat(900));
    bridge.write("work/huge.lock", &"0123456789\n".repeat(30_000));
    process.answer(&prompt, "Written").await;
    let answer = bridge.telegram.wait_for_text("Written").await;
    for side in bridge.sides() {
        side.command(ANA, side.room, "/diff gem").await;
        assert!(side.wait_for_text("+900 −0 long.txt").await.text.contains("no room for 1 file"));
        let patch = side.wait_for(|it| it.attachment.is_some()).await.attachment.unwrap();
        assert!(patch.name == "gem.patch" && patch.content.ends_with(b"+<line>\n"));
    }
    let page = answer.button("Diff").unwrap().data.replace("diff:", "/diffs/");
    let page = Person::named(&bridge, "dee").await.open(&page).await;
    assert!(page.says("2 files changed").html.contains("<ins>+&lt;line&gt;"));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_explanation_before_a_call_and_a_picture_are_in_the_answer_and_the_rest_is_one_tap_away() {
    let (bridge, agent) = in_repository("").await;
    let side = &bridge.discord;
    side.command(ANA, side.room, "/ask gem Explain").await;
    let (mut process, prompt) = agent.fresh("s", false).await;
    for (words, id) in [("Let me look.", "a"), ("The cache is never cleared, so old prices stay.", "b")] {
        process.say(words).await;
        process.update(json!({"sessionUpdate": "tool_call", "toolCallId": id, "title": "Note it"})).await;
    }
    let data = base64::Engine::encode(&base64::engine::general_purpose::STANDARD, PNG);
    let picture = json!({"type": "image", "mimeType": "image/png", "data": data});
    process.update(json!({"sessionUpdate": "agent_message_chunk", "content": picture})).await;
    process.answer(&prompt, "Noted.").await;
    let answer = side.wait_for_text("old prices stay.\n\nNoted.").await;
    assert!(!answer.text.contains("Let me look"));
    assert_eq!(side.wait_for(|it| it.attachment.is_some()).await.attachment.unwrap().content, PNG);
    side.tap(CY, &answer, "Show all").await;
    side.wait_for_text("Let me look.").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn words_after_the_end_of_a_turn_are_posted_for_that_turn() {
    let (bridge, agent) = in_repository("").await;
    let side = &bridge.telegram;
    side.command(ANA, side.room, "/ask gem First").await;
    let (mut process, prompt) = agent.fresh("s", false).await;
    process.result(&prompt, json!({"stopReason": "end_turn"})).await;
    process.say("Just after").await;
    let answer = side.wait_for_text("Just after").await;
    process.say("Much later").await;
    assert_eq!(side.wait_for_text("Much later").await.thread, answer.thread);
    side.reply(ANA, &answer, "Second");
    let prompt = process.expect("session/prompt").await;
    process.answer(&prompt, "The second answer").await;
    assert!(!side.wait_for_text("The second answer").await.text.contains("later"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reason_that_a_cancelled_turn_took_with_it_is_the_next_prompt() {
    let (bridge, agent) = in_repository("").await;
    let side = &bridge.telegram;
    for is_in_time in [true, false] {
        side.command(ANA, side.room, "/ask gem Edit").await;
        let (mut process, prompt) = agent.fresh("s", true).await;
        process.ask_to_run(&format!("patch {is_in_time}")).await;
        let card = open_card(side, &format!("patch {is_in_time}")).await;
        if is_in_time {
            side.reacted_to(&side.reply(ANA, &card, "Leave the tests alone")).await;
        }
        side.tap(ANA, &card, "Deny").await;
        if is_in_time {
            let steering = process.expect("_session/steering").await;
            process.result(&steering, json!({"outcome": "injected"})).await;
        }
        assert_eq!(process.verdict().await, "reject_once");
        process.result(&prompt, json!({"stopReason": "cancelled"})).await;
        if !is_in_time {
            side.wait_for_text("cut short").await;
            side.reply(ANA, &card, "Leave the tests alone");
        }
        let prompt = process.expect("session/prompt").await;
        assert!(text_of(&prompt).contains("Leave the tests alone"), "{prompt}");
        process.answer(&prompt, &format!("Understood {is_in_time}")).await;
        assert!(!side.wait_for_text(&format!("Understood {is_in_time}")).await.text.contains("cut short"));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn nobody_is_asked_whether_the_file_that_they_sent_may_be_read() {
    let (bridge, agent) = in_repository("").await;
    let side = &bridge.telegram;
    side.command(ANA, side.room, "/ask gem Look").await;
    let (mut process, prompt) = agent.fresh("s", false).await;
    process.answer(&prompt, "At what?").await;
    side.reply_with(ANA, &side.wait_for_text("At what?").await, Composed::file("shot.txt", b"403"));
    let prompt = process.expect("session/prompt").await;
    let path = prompt["params"]["prompt"][1]["uri"].as_str().unwrap().trim_start_matches("file://");
    let read = |path: &str| json!({"kind": "read", "title": "Read", "locations": [{"path": path}]});
    process.ask(read(path)).await;
    assert_eq!(process.verdict().await, "allow_once");
    process.ask(read("/etc/hostname")).await;
    open_card(side, "/etc/hostname").await;

    let saved = bridge.path(".cache/crewline/files/shot.png");
    bridge.write(".cache/crewline/files/shot.png", "a picture");
    let event = changed("permission-request.bash", json!({"tool_name": "Read", "tool_input": {"file_path": saved}}));
    assert!(Ran::of(start(&bridge, &event).await).await.exits(0).contains(r#""behavior":"allow""#));
}

#[tokio::test(flavor = "multi_thread")]
async fn claude_codes_turn_lasts_until_its_background_work_is_over() {
    let state = |state| json!({"type": "system", "subtype": "session_state_changed", "state": state});
    let tasks = |tasks| json!({"type": "system", "subtype": "background_tasks_changed", "tasks": tasks});
    let result = |words| json!({"type": "result", "subtype": "success", "result": words});
    let asks = json!({"subtype": "can_use_tool", "tool_name": "Bash", "input": {"command": "make ship"}});
    let asks = json!({"type": "control_request", "request_id": "r", "request": asks});
    let build = tasks(json!([{"task_type": "local_bash", "description": "The long build"}]));
    let echo = |messages: &[serde_json::Value]| messages.iter().map(|it| format!("echo '{it}'\n")).collect::<String>();
    let first = echo(&[state("running"), build, result("I have started it"), state("idle")]);
    let second = echo(&[tasks(json!([])), state("running"), asks]);
    let last = echo(&[result("It is shipped"), state("idle")]);
    let cli =
        format!("#!/bin/sh\nhead -n 1\n{first}until [ -e go ]; do sleep 0.1; done\n{second}read -r _\n{last}cat\n");
    let setup =
        Setup::new().team("open = true").toml("[teams.shop.agents.coder]\nruntime = 'claude'\nprogram = './cli'");
    let bridge = setup.file("cli", &cli).start().await;
    let side = &bridge.telegram;
    side.command(ANA, side.room, "/ask coder Build").await;
    side.wait_for_text("I have started it").await;
    assert!(side.wait_for_text("In the background: The long build").await.button("Stop").is_some());
    bridge.write("go", "");
    side.tap(ANA, &open_card(side, "make ship").await, "Allow").await;
    assert!(!side.wait_for_text("It is shipped").await.text.contains("started"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_snapshot_runs_none_of_the_repositorys_programs_and_shows_no_file_that_came_to_be_ignored() {
    let (bridge, agent) = in_repository("members = []").await;
    bridge.write("work/.git/hooks/post-index-change", "#!/bin/sh\ntouch ../ran\n");
    bridge.write("work/.gitattributes", "* filter=own\n");
    git(&bridge, "config filter.own.clean ./.git/hooks/post-index-change");
    git(&bridge, "config filter.own.required true");
    bridge.write("work/keys.txt", "hunter2\n");
    let side = &bridge.telegram;
    side.command(ANA, side.room, "/ask gem Tidy").await;
    let (mut process, prompt) = agent.fresh("s", false).await;
    bridge.write("work/.gitignore", "keys.txt\n");
    process.answer(&prompt, "Tidied").await;
    side.tap(ANA, &side.wait_for_text("Tidied").await, "Diff").await;
    assert!(!side.wait_for_text("+keys.txt").await.text.contains("hunter2"));
    assert!(!bridge.path("ran").exists());
}
