//! What people are told.

use serde_json::json;

use super::{QUIET, digests, ended, history, launches, rounds, run, start};
use crate::bridge::{ANA, CY, HOUR, MINUTE, STRANGER, eventually, id};
use crate::calls::{SLOW, gone, started};
use crate::fakes::Platform;

const CREWLINE: &str = env!("CARGO_BIN_EXE_crewline");

#[tokio::test(flavor = "multi_thread")]
async fn news_and_failures_make_one_digest() {
    let billing = format!(
        "'{CREWLINE}' task add 'Renew the card' >&2
         printf 'STATUS: updates\\nURGENT_SENT: yes\\nTASKS_CREATED: none\\nREPORT:\\n- The card expires on **Friday**\\n'"
    );
    let agents = [
        ("billing", billing.as_str()),
        ("calm", QUIET),
        ("crash", "echo 'no route to host' >&2; exit 3"),
        ("disk", "echo '/var is 93% full <b>now</b> @everyone'"),
        (
            "json",
            r#"echo '{"status": "updates", "tasks_created": ["Call Bo", "Pay Al"], "report": "Two are overdue"}'"#,
        ),
        ("mute", "true"),
        ("slow", SLOW),
    ];
    let bridge = rounds("", &agents).start().await;
    bridge.edit_config("[teams.shop.agents.disk]", "[teams.shop.agents.disk]\nemoji = '💾'");
    bridge.reload().await.ok();
    let running = start(&bridge, false).await;
    let child = started(&bridge, 1).await[0];
    let progress = bridge.admin().get(&format!("/v1/runs/{}?wait=60&seen=5", id(&running))).await.ok();
    assert_eq!((&progress["state"], &progress["agents"][6]["result"]), (&json!("running"), &json!("working")));

    bridge.clock.advance(3 * MINUTE);
    let run = ended(&bridge, &running).await;
    gone(child).await;
    let [digest] = &digests(&bridge).await[..] else { panic!("not one digest") };
    assert!(digest.sound && digest.buttons.is_empty());
    assert_eq!(run["agents"][6]["ended_at"], "2027-01-05T15:03:00Z");
    for side in bridge.sides() {
        let digest = side.wait_for_text("Agent Check-In").await;
        assert_eq!(digest.pinged.len(), if side.is_first() { 3 } else { 0 });
        insta::assert_snapshot!(format!("digest on {:?}", side.platform()), digest.text);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn quiet_agents_and_routine_lines_send_nothing_and_the_run_is_recorded() {
    let agents = [
        ("a", "echo '**STATUS: Nothing**'"),
        ("b", "echo 'status: nothing.'"),
        ("c", "printf 'All clear\\n\\n\\n'"),
        ("d", "echo '- Repos stable'"),
    ];
    let bridge = rounds("routine = ['^repos stable']", &agents).start().await;
    assert_eq!(bridge.run("checkin run rounds").await.exits(0), "No activity");
    bridge.settle().await;
    assert_eq!(bridge.sides().map(|side| side.sent()), [0; 3]);
    assert_eq!(history(&bridge).await[0]["state"], "all_clear");

    let prompt = bridge.read("a.prompt");
    assert!(
        prompt.contains("Tuesday 5 January 2027, 09:00 in America/Chicago (2027-01-05T09:00:00-06:00)"),
        "{prompt}"
    );
    assert_eq!(prompt, bridge.read("d.prompt"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_task_or_an_alert_that_the_agent_does_not_mention_is_still_shown() {
    let says =
        format!("'{CREWLINE}' task add 'Fix the roof' >&2; '{CREWLINE}' notify --priority urgent Leak >&2; {QUIET}");
    let bridge = rounds("", &[("house", &says)]).start().await;
    run(&bridge).await;
    let text = &digests(&bridge).await[0].text;
    assert!(text.contains("Task created: Fix the roof") && text.contains("⚡ urgent alert sent"), "{text}");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_same_failure_is_told_once_a_day() {
    let bridge =
        rounds("recovery = { after = 0 }", &[("a", "echo \"in /tmp/$(mktemp -u)\" >&2; exit 3")]).start().await;
    assert!(bridge.run("checkin run").await.exits(1).contains("a: check-in failed (exit 3"));
    assert!(bridge.run("checkin run").await.exits(1).contains("already reported"));
    assert_eq!(bridge.admin().get("/v1/checkins").await.items()[0]["all_clear_runs"], 1);
    bridge.write("a.says", "exit 4");
    assert_eq!(run(&bridge).await["state"], "reported");
    bridge.pass(24 * HOUR).await;
    assert_eq!(run(&bridge).await["state"], "reported");
    assert_eq!(digests(&bridge).await.len(), 3);
}

#[tokio::test(flavor = "multi_thread")]
async fn what_was_cut_is_one_tap_away_for_members_only() {
    let bridge = rounds("", &[("a", "printf -- '- item %s\\n' 1 2 3 4 5 6")]).start().await;
    run(&bridge).await;
    for side in bridge.sides() {
        let digest = side.wait_for_text("Agent Check-In").await;
        assert!(digest.text.contains("item 4") && !digest.text.contains("item 5"), "{}", digest.text);
        assert_eq!(side.tap(STRANGER, &digest, "Show all").await.text, "Only this team's people can read the rest.");
        bridge.settle().await;
        assert_eq!(side.sent(), 1);

        let told = side.tap(CY, &digest, "Show all").await;
        match side.platform() {
            Platform::Discord | Platform::Slack => assert!(told.text.contains("item 6")),
            Platform::Telegram => assert!(!side.wait_for_text("item 6").await.sound),
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_digest_of_many_agents_is_one_message_with_true_counts() {
    let names: Vec<_> = (0..60).map(|number| format!("agent{number:02}")).collect();
    let long = "for n in 1 2 3 4 5; do echo \"- $CREWLINE_AGENT found $n: $(seq -s ' ' 40)\"; done";
    let agents: Vec<_> =
        names.iter().enumerate().map(|(at, name)| (&**name, if at < 56 { long } else { "exit 1" })).collect();
    let bridge = rounds("", &agents).start().await;
    run(&bridge).await;
    bridge.settle().await;
    for side in bridge.sides() {
        let [digest] = &side.messages()[..] else { panic!("not one message") };
        let wanted =
            ["more with updates", "agent59: check-in failed", "4 agents failed, all with", "56/60 had updates"];
        assert!(wanted.iter().all(|words| digest.text.contains(words)), "{}", digest.text);

        side.tap(ANA, digest, "Show all").await;
        let file = side.wait_for(|message| message.attachment.is_some()).await;
        assert!(!file.sound && String::from_utf8_lossy(&file.attachment.unwrap().content).contains("agent55 found 5"));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_digest_outlasts_an_outage_and_a_restart_without_a_second_launch() {
    for at in 0..Platform::ALL.len() {
        let mut bridge = rounds("", &[("a", "echo 'The build is red'")]).start().await;
        let (down, up) = (bridge.sides()[at].clone(), bridge.sides()[usize::from(at == 0)].clone());
        down.down().await;
        let run = run(&bridge).await;
        assert_eq!((&run["state"], &down.entry(&run["delivery"])["state"]), (&json!("reported"), &json!("pending")));
        up.wait_for_text("The build is red").await;
        bridge.stop().await;
        bridge.resume().await;
        down.up();
        bridge.drain().await;

        assert_eq!((digests(&bridge).await.len(), launches(&bridge)), (1, 1));
        assert!(
            bridge.run("checkin history").await.exits(0).contains("1/1 had updates · Telegram sent · Discord sent")
        );
        assert!(bridge.run("checkin list").await.exits(0).contains("on demand"));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_voice_note_follows_the_digest_without_a_sound() {
    for speak in
        ["['sh', '-c', 'printf ID3; cat']", "['sh', '-c', 'printf \"ID3$1\" > \"$2\"', '-', '{text}', '{file}.mp3']"]
    {
        let agents = [("a", "echo '- The **build** is red'"), ("b", "exit 1")];
        let bridge = rounds(&format!("speak = {speak}"), &agents).start().await;
        run(&bridge).await;
        for side in bridge.sides() {
            let voice = side.wait_for(|message| message.attachment.is_some()).await;
            let spoken = String::from_utf8(voice.attachment.unwrap().content).unwrap();
            assert_eq!(spoken, "ID31 agent has updates, and 1 failed. From a: The build is red.");
            // On Slack a file's caption is a message of its own, which may be yet to come.
            let sounds: Vec<_> = side.messages().iter().map(|message| message.sound).collect();
            let captions = usize::from(side.is_slack());
            assert!(sounds.len() <= 2 + captions && !sounds[1..].contains(&true), "{sounds:?}");
            assert_eq!(sounds[0], side.is_first());
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_speak_command_that_hangs_does_not_hold_the_digest() {
    let bridge = rounds("speak = ['./speak.sh']", &[("a", "echo News")]).file("speak.sh", SLOW).start().await;
    run(&bridge).await;
    let child = started(&bridge, 1).await[0];
    assert_eq!(digests(&bridge).await.len(), 1);
    bridge.clock.advance(MINUTE);
    gone(child).await;
    let warning = eventually("a warning", async || history(&bridge).await[0]["warnings"].get(0).cloned()).await;
    assert_eq!(warning, "`speak` gave no voice note: timed out after 1m");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_member_runs_a_check_in_from_chat_and_hears_even_of_silence() {
    for index in 0..Platform::ALL.len() {
        let bridge = rounds("", &[("a", QUIET)]).start().await;
        let side = &bridge.sides()[index];
        assert!(side.command(STRANGER, side.room, "/checkin rounds").await.text.contains("for a team's people"));
        assert!(side.command(CY, side.room, "/checkin round").await.text.contains("Did you mean rounds?"));
        assert_eq!(launches(&bridge), 0);

        side.command(CY, side.room, "/checkin Rounds").await;
        assert!(!side.wait_for_text("rounds is all clear").await.sound);
        bridge.write("a.says", "echo News");
        side.command(CY, side.room, "/checkin").await;
        side.wait_for_text("Agent Check-In").await;
        assert_eq!(history(&bridge).await[1]["started_by"], "cy");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn old_runs_are_pruned() {
    let bridge = rounds("", &[("a", "echo News")]).server("retention = '2h'").start().await;
    let old = run(&bridge).await;
    bridge.pass(2 * HOUR).await;
    let recent = run(&bridge).await;
    bridge.pass(HOUR).await;
    assert_eq!(history(&bridge).await.iter().map(id).collect::<Vec<_>>(), [id(&recent)]);
    bridge.admin().get(&format!("/v1/runs/{}", id(&old))).await.refused(404);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_agent_behind_a_chat_endpoint_gets_the_prompt_and_reports() {
    let answer = async |axum::Json(asked): axum::Json<serde_json::Value>| {
        let prompt = asked["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap();
        let report = format!(
            "STATUS: updates\nREPORT: {} was asked for {}",
            asked["model"].as_str().unwrap(),
            prompt.contains("REPORT")
        );
        axum::Json(serde_json::json!({"choices": [{"message": {"content": report}, "finish_reason": "stop"}]}))
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/v1/chat/completions", listener.local_addr().unwrap());
    tokio::spawn(
        axum::serve(listener, axum::Router::new().route("/v1/chat/completions", axum::routing::post(answer)))
            .into_future(),
    );

    let bridge =
        rounds("", &[]).toml(&format!("[teams.shop.agents.oracle]\nurl = '{url}'\nmodel = 'tiny'")).start().await;
    run(&bridge).await;
    let [digest] = digests(&bridge).await.try_into().unwrap();
    assert!(digest.text.contains("oracle") && digest.text.contains("tiny was asked for true"), "{}", digest.text);
}
