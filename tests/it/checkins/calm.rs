//! What must never read as all clear.

use super::*;
use crate::bridge::MINUTE;
use crate::conversations::acp_agent::AcpAgent;

#[tokio::test(flavor = "multi_thread")]
async fn an_agent_that_timed_out_on_its_question_is_waiting() {
    let bridge = rounds("", &[("flat", &format!("'{CREWLINE}' ask 'Renew the lease?'"))]).start().await;
    let running = start(&bridge, false).await;
    bridge.telegram.wait_for_text("Renew the lease?").await;
    bridge.clock.advance(3 * MINUTE);
    assert_eq!(ended(&bridge, &running).await["state"], "waiting");
    assert_eq!(bridge.admin().get("/v1/checkins").await.items()[0]["all_clear_runs"], 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_urgent_alert_outweighs_the_words_all_clear() {
    let says = format!("'{CREWLINE}' notify --priority urgent 'Smoke in the hall' >&2; {QUIET}");
    let bridge = rounds("", &[("house", &says)]).start().await;
    assert_eq!(run(&bridge).await["agents"][0]["result"], "news");
    let [digest] = digests(&bridge).await.try_into().unwrap();
    assert!(digest.text.contains("urgent alert sent") && !digest.sound, "{digest:#?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_acp_turn_that_was_cut_short_in_a_call_has_failed() {
    let agent = AcpAgent::new().await;
    let setup = rounds("", &[]).toml("[teams.shop.agents.gem]\nacp = ['./acp.sh']");
    let bridge = setup.file("acp.sh", &agent.program()).start().await;
    let running = start(&bridge, false).await;
    let (mut process, prompt) = agent.fresh("s", false).await;
    process.say("All clear.").await;
    process
        .update(json!({"sessionUpdate": "tool_call", "toolCallId": "1", "title": "df -h", "status": "in_progress"}))
        .await;
    process.result(&prompt, json!({"stopReason": "max_tokens"})).await;
    while process.receive().await.is_some() {}
    drop(process);
    let cause = ended(&bridge, &running).await["agents"][0]["cause"].to_string();
    assert!(cause.contains("max tokens") && cause.contains("df -h"), "{cause}");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_same_exit_status_for_another_cause_is_told() {
    let bridge = rounds(HOURLY, &[("backup", QUIET)]).start().await;
    for cause in ["the mirror timed out", "", "", "the disk is dead", "the disk is dead"] {
        bridge.write("backup.says", &if cause.is_empty() { QUIET.into() } else { format!("echo {cause} >&2; exit 1") });
        next_hour(&bridge).await;
    }
    assert_eq!(states(&bridge).await, ["reported", "all_clear", "all_clear", "reported", "known_failures"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn agent_files_are_taken_as_claude_code_takes_them_and_a_refused_one_is_told() {
    let files = [
        "---\nname: UI/UX Designer\ndescription: Use when: colours clash\n---\nLook.",
        "---\n  name: C++ Expert\n  description: Indented\n-----\nLook.",
        "---\n{\"name\": \"json\", \"description\": \"As JSON\"}\n---\nLook.",
        "---\nname: ana\ndescription: A person's name\n---\nLook.",
    ];
    let setup = rounds("discover = '.claude/agents/*.md'\ncommand = ['echo', 'All clear.']", &[]);
    let bridge = files
        .iter()
        .zip(1..)
        .fold(setup, |setup, (text, n)| setup.file(&format!(".claude/agents/{n}.md"), text))
        .start()
        .await;
    let run = run(&bridge).await;
    let names = Vec::from_iter(run["agents"].as_array().unwrap().iter().map(|part| part["name"].as_str().unwrap()));
    assert_eq!(names, ["Cpp-Expert", "json", "UI-UX-Designer"]);
    let digest = &digests(&bridge).await[0].text;
    assert!(digest.contains("4.md") && !digest.contains("All agents"), "{digest}");
}
