//! A disk that fills up, and is cleared again.

use std::io::Write;
use std::process::Command;

use serde_json::{Value, json};
use sqlx::{Connection, SqliteConnection};

use crate::bridge::{ANA, Agent, Bridge, Setup, eventually};
use crate::fakes::Call;

/// Names a folder on a small file system, which the test may fill. Without it, a limit on file sizes stands in.
const SMALL_DISK: &str = "CREWLINE_TEST_SMALL_DISK";

enum Disk {
    Small(tempfile::TempDir),
    Limited,
}

impl Disk {
    fn under(bridge: &Bridge) -> Self {
        let Some(folder) = std::env::var_os(SMALL_DISK) else { return Self::Limited };
        let folder = tempfile::tempdir_in(folder).unwrap();
        std::os::unix::fs::symlink(&folder, bridge.path("state")).unwrap();
        Self::Small(folder)
    }

    fn set_full(&self, bridge: &Bridge, full: bool) {
        match self {
            Self::Small(folder) if full => {
                let mut ballast = std::fs::File::create(folder.path().join("ballast")).unwrap();
                let is_small = (0..16_384).any(|_| ballast.write_all(&[1; 4096]).is_err());
                assert!(is_small, "{SMALL_DISK} must have less than 64 MiB free");
            }
            Self::Small(folder) => std::fs::remove_file(folder.path().join("ballast")).unwrap(),
            Self::Limited => {
                let (pid, limit) = (bridge.pid().to_string(), if full { "--fsize=0:" } else { "--fsize=unlimited:" });
                assert!(Command::new("prlimit").args(["--pid", &pid, limit]).status().unwrap().success());
            }
        }
    }

    /// SQLite reports a limit on file sizes as an I/O error.
    fn complaint(&self) -> &str {
        if let Self::Small(_) = self { "disk is full" } else { "database is unavailable" }
    }
}

/// The item is accepted before the disk fills, and reaches Telegram while that can't be put on record.
async fn fills_up_with_queued(route: &str, item: Value, first_call: Call) {
    let mut bridge = Setup::new().sqlite().binary().prepare();
    let disk = Disk::under(&bridge);
    bridge.launch().await;
    let (coder, telegram) = (bridge.agent("coder"), bridge.telegram.clone());
    bridge.agent("tester").notify("Here").await;
    let plan = coder.plan("Add checkout", "1. Ship it").await;
    let card = telegram.wait_for_text("Add checkout").await;
    bridge.settle().await;
    let before = telegram.writes().len();
    telegram.down().await;
    coder.post(route, item).await.ok();

    disk.set_full(&bridge, true);
    let keyed = Agent { caller: coder.caller.clone().with_header("Idempotency-Key", "k-31"), ..coder.clone() };
    let late = json!({"title": "Add search", "body": "1. Index it"});
    assert!(keyed.post("plans", late.clone()).await.refused(503).contains(disk.complaint()));
    let readiness = bridge.anyone().get("/readyz").await;
    assert!(readiness.status == 503 && readiness.body.to_string().contains(disk.complaint()), "{readiness:?}");
    assert!(bridge.run("status").await.exits(1).contains(disk.complaint()));

    telegram.up();
    telegram.wait_until("the queued item", || telegram.writes().len() > before).await;
    let (tap, polls) = (telegram.start_tap(ANA, &card, "Approve"), telegram.calls(Call::Listen));
    telegram.wait_until("the tap to be fetched again and again", || telegram.calls(Call::Listen) > polls + 3).await;
    assert!(telegram.answer_to(tap).is_none() && !telegram.all_confirmed());
    assert_eq!(coder.read(&plan).await["state"], "open");
    assert_eq!(Vec::from_iter(telegram.writes()[before..].iter().map(|write| write.call)), [first_call]);

    disk.set_full(&bridge, false);
    assert_eq!(coder.outcome(&plan).await["state"], "approved");
    eventually("/readyz", async || (bridge.anyone().get("/readyz").await.status == 200).then_some(())).await;
    keyed.post("plans", late).await.ok();
    bridge.settle().await;
    for side in bridge.sides() {
        for text in ["Add search", "Queued"] {
            assert_eq!(side.messages().iter().filter(|seen| seen.text.contains(text)).count(), 1, "{text}");
        }
    }

    bridge.kill().await;
    let mut database = SqliteConnection::connect(bridge.path("state/crewline.db").to_str().unwrap()).await.unwrap();
    let verdict: String = sqlx::query_scalar("PRAGMA integrity_check").fetch_one(&mut database).await.unwrap();
    assert_eq!(verdict, "ok");
}

#[tokio::test(flavor = "multi_thread")]
async fn it_refuses_clearly_sends_a_notice_once_and_recovers() {
    fills_up_with_queued("notices", json!({"text": "Queued"}), Call::Send).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn it_posts_one_task_board() {
    fills_up_with_queued("tasks", json!({"title": "Queued"}), Call::Send).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn it_opens_one_topic() {
    let brief = json!({"to": "tester", "task": "Queued", "context": "a", "inputs": "b", "expected_output": "c"});
    fills_up_with_queued("handoffs", brief, Call::OpenThread).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn no_chat_is_shown_a_notice_that_could_not_be_stored() {
    let mut bridge = Setup::new().sqlite().binary().prepare();
    let disk = Disk::under(&bridge);
    bridge.launch().await;
    let coder = bridge.agent("coder");
    for round in 0..10 {
        coder.notify(&format!("Stored {round}")).await;
        bridge.settle().await;
        disk.set_full(&bridge, true);
        // A small disk takes a few more, in the room that the log already has.
        let refused = eventually("a refusal", async || {
            let text = format!("Refused {}", rand::random::<u64>());
            (coder.post("notices", json!({"text": text, "priority": "low"})).await.status == 503).then_some(text)
        })
        .await;
        disk.set_full(&bridge, false);
        eventually("/readyz", async || (bridge.anyone().get("/readyz").await.status == 200).then_some(())).await;
        bridge.settle().await;
        assert!(bridge.sides().iter().flat_map(|side| side.messages()).all(|seen| !seen.text.contains(&refused)));
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "it needs CREWLINE_TEST_SMALL_DISK"]
async fn files_are_refused_while_a_small_disk_still_has_room_for_requests() {
    let mut bridge = Setup::new().sqlite().binary().prepare();
    let disk = Disk::under(&bridge);
    assert!(matches!(disk, Disk::Small(_)), "this test needs {SMALL_DISK}");
    bridge.launch().await;
    let coder = bridge.agent("coder");
    for size in [10 << 20, 1 << 20, 100_000] {
        let mut answer = coder.upload("a.bin", &vec![7; size]).await;
        while answer.status == 201 {
            answer = coder.upload("a.bin", &vec![7; size]).await;
        }
        assert!(answer.refused(413).contains("disk has no room"));
    }
    for nth in 0..100 {
        coder.post("escalations", json!({"title": format!("Down {nth}"), "priority": "urgent"})).await.ok();
    }
    bridge.stop().await;
    bridge
        .change_database("UPDATE unused_files SET expires_at = 1; UPDATE timers SET due_at = 0 WHERE id = 'prune'")
        .await;
    bridge.resume().await;
    let length = || bridge.path("state/crewline.db").metadata().unwrap().len();
    eventually("the sweep", async || (length() < 4 << 20).then_some(())).await;
    coder.upload("a.bin", &vec![7; 10 << 20]).await.ok();
}
