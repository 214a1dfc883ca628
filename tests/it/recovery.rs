//! Work is neither lost nor stuck after a mistake in the config, a dead chat, a wrong clock or a killed bridge.

use std::time::Duration;

use futures::{StreamExt, stream};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;
use sqlx::{Connection, Executor, SqliteConnection};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::bridge::{ANA, Bridge, HOUR, MINUTE, SECOND, Setup, eventually, id};
use crate::fakes::Platform;

#[tokio::test(flavor = "multi_thread")]
async fn a_worker_finds_its_work_although_its_command_empties_the_inbox() {
    let bridge = Bridge::start().await;
    let (coder, mut handoffs) = (bridge.agent("coder"), Vec::new());
    for task in ["One", "Two", "Three"] {
        handoffs.push(coder.hand_off("tester", task).await.ok());
    }
    let _worker = bridge.spawn(&format!("worker --as tester -- '{}' inbox --ack", bridge.program.display()));
    for handoff in &handoffs {
        assert_eq!(coder.outcome(handoff).await["outcome"]["by"], json!(["tester"]));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn only_one_exclusive_acceptance_succeeds() {
    let bridge = Bridge::start().await;
    let (handoff, tester) = (bridge.agent("coder").hand_off("tester", "One").await.ok(), bridge.agent("tester"));
    tester.act(&handoff, "accept", json!({"exclusive": true})).await.ok();
    tester.act(&handoff, "accept", json!({"exclusive": true})).await.refused(409);
}

#[tokio::test(flavor = "multi_thread")]
async fn deadlines_wait_for_a_team_that_was_renamed_by_mistake() {
    let bridge =
        Setup::new().team("escalation = [{ notify = ['ana'] }, { after = '5m', notify = ['ben'] }]").start().await;
    let coder = bridge.agent("coder");
    let plan = coder.post("plans", json!({"title": "P7", "body": "x", "expires_in": "5m"})).await.ok();
    coder.ask("Which cache?", &[]).await;
    bridge.settle().await;
    for (from, to) in [("[teams.shop]", "[teams.shpo]"), ("[teams.shpo]", "[teams.shop]")] {
        bridge.edit_config(from, to);
        bridge.reload().await.ok();
        bridge.pass(10 * MINUTE).await;
    }
    assert_eq!(coder.read(&plan).await["state"], "expired");
    assert!(bridge.events("called").await.iter().any(|event| event["text"] == "ben"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_clock_that_is_set_back_holds_up_no_message() {
    let bridge = Setup::new().only(Platform::Telegram).rate_limited().start().await;
    bridge.telegram.lift_limits();
    let coder = bridge.agent("coder");
    coder.notify("Before").await;
    bridge.drain().await;
    bridge.clock.set(bridge.clock.now() - HOUR);
    coder.post("notices", json!({"text": "Fire", "priority": "urgent"})).await.ok();
    bridge.clock.advance(5 * SECOND);
    bridge.telegram.wait_for_text("Fire").await;
}

async fn pid_in(bridge: &Bridge, file: &str) -> Pid {
    eventually("the agent", async || {
        std::fs::read_to_string(bridge.path(file)).ok()?.trim().parse().ok().map(Pid::from_raw)
    })
    .await
}

fn is_running(pid: Pid) -> bool {
    let state = std::process::Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap().stdout;
    !state.is_empty() && !state.trim_ascii().starts_with(b"Z")
}

#[tokio::test(flavor = "multi_thread")]
async fn an_answer_counts_although_the_bridge_was_suspended_past_the_time_out() {
    let agent = "[teams.shop.agents.coder]\n[teams.shop.agents.slow]\ncommand = ['./slow.sh']\ntimeout = '3s'";
    let script = "#!/bin/sh\necho $$ >pid\nuntil [ -e go ]; do sleep 0.05; done\necho Done in time\n";
    let bridge =
        Setup::new().only(Platform::Telegram).sqlite().binary().file("slow.sh", script).toml(agent).start().await;
    let coder = bridge.agent("coder");
    let handoff = coder.hand_off("slow", "Hurry").await.ok();
    pid_in(&bridge, "pid").await;
    bridge.signal(Signal::SIGSTOP);
    bridge.write("go", "");
    // A stopped process can only be late in real time.
    tokio::time::sleep(4 * SECOND).await;
    bridge.signal(Signal::SIGCONT);
    assert_eq!(coder.outcome(&handoff).await["outcome"]["text"], "Done in time");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_agent_ends_with_a_bridge_that_is_killed() {
    let agent = "[teams.shop.agents.coder]\n[teams.shop.agents.slow]\ncommand = ['./slow.sh']";
    let script = "#!/bin/sh\ntrap '' TERM\nsleep 120 &\necho $! >pid\nwait\n";
    let mut bridge = Setup::new().binary().file("slow.sh", script).toml(agent).start().await;
    bridge.agent("coder").hand_off("slow", "Linger").await.ok();
    let child = pid_in(&bridge, "pid").await;
    assert!(is_running(child) && kill(child, None).is_ok());
    bridge.kill().await;
    eventually("the agent to end", async || (!is_running(child)).then_some(())).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_dead_chat_loses_its_oldest_routine_copies_and_holds_up_no_other() {
    let mut bridge = Setup::new().without(Platform::Slack).start().await;
    let coder = bridge.agent("coder");
    bridge.discord.kick(bridge.discord.room);
    let plan = coder.plan("Keep me", "x").await;
    coder.act(&plan, "comment", json!({"text": "And me"})).await.ok();
    coder.notify("The oldest").await;
    bridge.settle().await;
    bridge.stop().await;
    let copies = "INSERT INTO outbox WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 10000)
        SELECT id || n, platform, room, position + n, class, failed, team, thread, request, queued_at, replace(data, id, id || n), 0
        FROM numbers, outbox WHERE data LIKE '%The oldest%'";
    bridge.change_database(copies).await;
    bridge.resume().await;

    coder.notify("Still heard").await;
    bridge.telegram.wait_for_text("Still heard").await;
    bridge.settle().await;
    let dead = &bridge.status().await["failing_chats"][0];
    assert_eq!((&dead["failed"], &dead["dropped"]), (&json!(10_002), &json!(2)));
    assert!(bridge.run("status").await.exits(1).contains("2 routine messages dropped"));
    assert_eq!(bridge.status().await["undelivered"][1]["request"], plan["id"]);
    assert_eq!(bridge.run("retry --drop").await.exits(0), "Dropped 10002 messages.");
    assert_eq!(bridge.status().await["failing_chats"], json!([]));
}

#[tokio::test(flavor = "multi_thread")]
async fn messages_for_a_chat_that_left_the_config_wait_for_another_and_no_stale_warning_follows() {
    let bridge = Setup::new().without(Platform::Slack).start().await;
    let [telegram, discord] = bridge.sides_but_slack();
    [&telegram, &discord].iter().for_each(|side| side.kick(side.room));
    let plan = bridge.agent("coder").plan("Keep me", "x").await;
    bridge.settle().await;
    telegram.readmit(telegram.room);
    bridge.edit_config(&format!(", {{ discord = {} }}", discord.room), "");
    bridge.reload().await.ok();
    bridge.settle().await;
    assert!(bridge.run("retry").await.exits(0).contains("for a chat that has left the config"));
    telegram.card(&plan).await;

    let other = discord.add_chat(crate::fakes::ChatKind::Group);
    bridge.edit_config(" }]", &format!(" }}, {{ discord = {other} }}]"));
    bridge.reload().await.ok();
    bridge.run("retry").await.exits(0);
    discord.wait_for(|card| card.room == other && card.has_had_button_for(id(&plan))).await;
    bridge.settle().await;
    assert!(telegram.saying("can't reach").is_empty() && discord.saying("can't reach").is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_mistyped_team_pauses_and_resumes_nothing() {
    let lab = "[teams.lab]\napprovers = ['ana']\nchats = [{ telegram = $TELEGRAM }]";
    let bridge = Setup::new().toml(lab).start().await;
    let say = async |line| bridge.telegram.command(ANA, bridge.telegram.room, line).await.text;
    let paused = async || {
        bridge.status().await["teams"].as_array().unwrap().iter().filter(|team| !team["paused"].is_null()).count()
    };
    for (line, count) in
        [("/pause shpo", 0), ("/pause lunch break", 2), ("/resume shpo", 2), ("/resume shop", 1), ("/resume all", 0)]
    {
        assert_eq!(say(line).await.contains("Did you mean shop"), line.ends_with("shpo"), "{line}");
        assert_eq!(paused().await, count, "{line}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn connections_that_say_nothing_give_way_and_waits_are_refused_near_the_limit() {
    let mut bridge = Setup::new().only(Platform::Telegram).binary().prepare();
    bridge.write("limited", &format!("#!/bin/sh\nulimit -n 256\nexec '{}' \"$@\"\n", bridge.program.display()));
    bridge.program = bridge.path("limited");
    bridge.launch().await;
    let connect = async |words: String| {
        let mut connection = TcpStream::connect(bridge.url.trim_start_matches("http://")).await.unwrap();
        connection.write_all(words.as_bytes()).await.unwrap();
        connection
    };
    let half = |nth| connect(if nth % 2 == 0 { "GET /healthz HTTP/1.1\r\nHo".into() } else { String::new() });
    let mut silent: Vec<_> = stream::iter(0..270).then(half).collect().await;
    let health = tokio::time::timeout(Duration::from_secs(20), bridge.anyone().get("/healthz")).await;
    assert_eq!((health.unwrap().status, silent[0].read(&mut [0]).await.unwrap_or(0)), (200, 0));
    drop(silent);

    let (coder, path) = (bridge.agent("coder"), "/v1/teams/shop/agents/coder/inbox?wait=60");
    let wait =
        format!("GET {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {}\r\n\r\n", coder.caller.token);
    let mut waits: Vec<_> = stream::iter(0..270).then(|_| connect(wait.clone())).collect().await;
    let answers = waits.iter_mut().map(async |wait| {
        let mut answer = String::new();
        wait.read_to_string(&mut answer).await.map(|_| answer)
    });
    // Which ones are refused depends on the order in which the bridge gets to them.
    let answer = futures::future::select_ok(answers.map(Box::pin)).await.unwrap().0;
    assert!(answer.starts_with("HTTP/1.1 503") && answer.contains("ulimit"), "{answer}");
    coder.notify("Still heard").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn another_program_that_locks_the_database_delays_writes_and_nothing_else() {
    let bridge = Setup::new().sqlite().start().await;
    let coder = bridge.agent("coder");
    let plan = coder.plan("Add checkout", "1. Ship it").await;
    bridge.settle().await;
    let mut other = SqliteConnection::connect(bridge.path("state/crewline.db").to_str().unwrap()).await.unwrap();
    other.execute("BEGIN IMMEDIATE").await.unwrap();
    let read_and_unlock = async {
        for _ in 0..10 {
            assert_eq!(coder.read(&plan).await["state"], "open");
        }
        other.execute("ROLLBACK").await.unwrap();
    };
    tokio::join!(coder.notify("Held up"), read_and_unlock);
    bridge.telegram.wait_for_text("Held up").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn telegram_is_heard_again_after_it_refused_the_token_for_a_while() {
    let mut bridge = Setup::new().only(Platform::Telegram).start().await;
    bridge.expects_violations = true;
    let (coder, telegram) = (bridge.agent("coder"), &bridge.telegram);
    let plan = coder.plan("Add checkout", "1. Ship it").await;
    let card = telegram.wait_for_text("Add checkout").await;
    bridge.settle().await;

    telegram.revoke_token(true);
    telegram.drop_listener(false);
    let refusal = async || {
        bridge.clock.advance(SECOND);
        bridge.status().await["platforms"][0]["problem"].as_str()?.contains("@BotFather").then_some(())
    };
    eventually("the refusal", refusal).await;
    telegram.revoke_token(false);
    bridge.clock.advance(MINUTE);
    bridge.ready().await;

    telegram.tap(ANA, &card, "Approve").await;
    assert_eq!(coder.outcome(&plan).await["state"], "approved");
}
