use nix::sys::signal::kill;
use nix::unistd::Pid;
use serde_json::json;

use super::tasks::{act, add};
use super::{team, text};
use crate::bridge::{ANA, Bridge, CY, STRANGER, eventually};

/// `builder` notes its process id, runs what its prompt ends with, and then stays.
async fn with_builder() -> Bridge {
    let script = "#!/bin/sh\neval \"$(tail -n 1)\"\necho $$ > builder.pid\nexec sleep 600\n";
    team().toml("[teams.shop.agents.builder]\ncommand = [\"./builder.sh\"]").file("builder.sh", script).start().await
}

async fn running_builder(bridge: &Bridge) -> Pid {
    let path = bridge.path("builder.pid");
    let pid = eventually("the launch", async || std::fs::read_to_string(&path).ok()?.trim().parse().ok()).await;
    std::fs::remove_file(path).unwrap();
    Pid::from_raw(pid)
}

#[tokio::test(flavor = "multi_thread")]
async fn members_see_tasks_and_agents_and_write_to_one() {
    let bridge = team().start().await;
    let coder = bridge.agent("coder");
    let task = add(&coder, "Port the page", json!({})).await;
    act(&coder, &task, "claim", json!({})).await.ok();
    for side in bridge.sides() {
        assert!(side.command(CY, side.room, "/tasks").await.text.contains("🔧 Port the page · coder"));
        let agents = side.command(CY, side.room, "/agents").await.text;
        assert!(
            agents.contains("coder · on Port the page") && agents.contains("tester · idle · not seen yet"),
            "{agents}"
        );

        side.command(CY, side.room, "/tell Technical Lead use *staging* today").await;
        let [mail] = coder.take_mail().await.try_into().unwrap();
        assert_eq!((&mail["from"], text(&mail)), (&json!("cy"), "use *staging* today"));
        assert!(side.command(CY, side.room, "/tell codr hello").await.text.contains("Did you mean coder?"));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stranger_can_do_and_learn_nothing() {
    let bridge = team().start().await;
    let handoff = bridge.agent("coder").hand_off("tester", "Test the cart").await.ok();
    for side in bridge.sides() {
        for line in ["/tasks", "/agents", "/tell coder hello", "/stop all", "/pause", "/resume"] {
            let told = side.command(STRANGER, side.room, line).await.text;
            assert!(
                told.contains("for a team's people") && !told.contains("shop") && !told.contains("coder"),
                "{told}"
            );
        }
    }
    assert_eq!(bridge.agent("coder").read(&handoff).await["state"], "open");
    assert!(bridge.agent("coder").inbox().await.is_empty() && bridge.events("paused").await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn stop_ends_launched_work_at_once_and_leaves_other_agents_alone() {
    let bridge = with_builder().await;
    let manager = bridge.agent("manager");
    let other = manager.hand_off("tester", "Test the cart").await.ok();
    for side in bridge.sides() {
        let call = manager.post("calls", json!({"to": "builder", "text": "true"})).await.ok();
        let pid = running_builder(&bridge).await;
        assert!(side.command(ANA, side.room, "/stop builder").await.text.contains("Stopped 1 job."));
        assert_eq!(manager.outcome(&call).await["outcome"]["by"], json!(["ana"]));
        eventually("the process to end", async || kill(pid, None).err()).await;
    }
    assert_eq!(manager.read(&other).await["state"], "open");
}

#[tokio::test(flavor = "multi_thread")]
async fn stop_also_ends_a_launch_that_lingers_after_its_answer() {
    let bridge = with_builder().await;
    let answer = format!("{} request complete $CREWLINE_REQUEST done", env!("CARGO_BIN_EXE_crewline"));
    let call = bridge.agent("manager").post("calls", json!({"to": "builder", "text": answer})).await.ok();
    let pid = running_builder(&bridge).await;
    assert_eq!(bridge.agent("manager").read(&call).await["state"], "completed");
    bridge.telegram.command(ANA, bridge.telegram.room, "/stop all").await;
    eventually("the process to end", async || kill(pid, None).err()).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_pause_holds_launches_and_new_work_across_a_restart_and_says_why() {
    let mut bridge = with_builder().await;
    let (manager, tester) = (bridge.agent("manager"), bridge.agent("tester"));
    let first = manager.post("calls", json!({"to": "builder", "text": "true"})).await.ok();
    let queued = manager.post("calls", json!({"to": "builder", "text": ": again"})).await.ok();
    running_builder(&bridge).await;
    let task = add(&manager, "Port the page", json!({})).await;

    let (woken, _) = tokio::join!(
        tester.take_mail(),
        bridge.telegram.command(ANA, bridge.telegram.room, "/pause the database is down")
    );
    assert!(text(&woken[0]).starts_with("ana paused the team: the database is down."));
    manager.act(&first, "withdraw", json!({})).await.ok();
    bridge.restart().await;

    assert!(manager.hand_off("tester", "Test it").await.refused(409).contains("the database is down"));
    manager.post("calls", json!({"to": "tester", "text": "Hello"})).await.refused(409);
    act(&tester, &task, "claim", json!({})).await.refused(409);
    tester.ask("Questions still go through?", &[]).await;
    let held = manager.read(&queued).await;
    assert_eq!(
        (&held["state"], &held["paused"]),
        (&json!("open"), &json!("ana paused the team: the database is down"))
    );

    bridge.discord.command(CY, bridge.discord.room, "/resume").await;
    running_builder(&bridge).await;
    assert!(text(&tester.take_mail().await[0]).starts_with("cy resumed the team."));
    act(&tester, &task, "claim", json!({})).await.ok();
    bridge.stop().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn an_agent_that_a_command_started_can_be_approved_from_the_same_chat() {
    let bridge = with_builder().await;
    let manager = bridge.agent("manager");
    for side in bridge.sides() {
        let first = manager.post("calls", json!({"to": "builder", "text": "true"})).await.ok();
        running_builder(&bridge).await;
        let title = format!("Go-on-{}", side.name());
        let ask = format!("echo Now | {} plan --title {title} --file - || exit", env!("CARGO_BIN_EXE_crewline"));
        manager.post("calls", json!({"to": "builder", "text": ask})).await.ok();
        side.command(ANA, side.room, "/pause").await;
        manager.act(&first, "withdraw", json!({})).await.ok();

        side.command(ANA, side.room, "/resume").await;
        let card = side.wait_for(|it| it.text.contains(&title) && it.button("Approve").is_some()).await;
        assert!(side.tap(ANA, &card, "Approve").await.text.starts_with("Approved"));
        let pid = running_builder(&bridge).await;
        side.command(ANA, side.room, "/stop builder").await;
        eventually("the process to end", async || kill(pid, None).err()).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_pause_keeps_waiting_work_from_a_worker() {
    let bridge = team().start().await;
    bridge.agent("manager").hand_off("tester", "Test the cart").await.ok();
    let work =
        async |wait| bridge.admin().get(&format!("/v1/teams/shop/agents/tester/work?wait={wait}")).await.items().len();
    bridge.telegram.command(ANA, bridge.telegram.room, "/pause").await;
    assert_eq!(work(0).await, 0);
    assert_eq!(tokio::join!(work(60), bridge.telegram.command(ANA, bridge.telegram.room, "/resume")).0, 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn stopping_a_check_in_sends_no_digest_of_failures() {
    let bridge =
        team().toml("[teams.shop.agents.builder]\ncommand = ['sleep', '600']\n[checkins.rounds]").start().await;
    let run = bridge.admin().post("/v1/checkins/rounds/runs", json!({})).await.ok();
    eventually("the call", async || bridge.admin().get("/v1/teams/shop/requests").await.items().pop()).await;
    bridge.discord.command(ANA, bridge.discord.room, "/stop all").await;
    assert_eq!(
        bridge.admin().get(&format!("/v1/runs/{}?wait=60", crate::bridge::id(&run))).await.ok()["state"],
        "cancelled"
    );
    bridge.settle().await;
    assert_eq!(bridge.sides().map(|side| side.sent()), [0; 3]);
}
