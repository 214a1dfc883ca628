//! Uploads can't use up the disk or the memory, and what is deleted gives its room back.

use std::time::Duration;

use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::bridge::{ANA, Bridge, HOUR, MINUTE, PNG, Setup, eventually, id};
use crate::fakes::{Composed, Platform};

const MIB: usize = 1 << 20;

/// Announces `length` bytes, and sends the first `sent`.
async fn begin_upload(bridge: &Bridge, length: usize, sent: usize) -> TcpStream {
    let mut socket = TcpStream::connect(bridge.url.trim_start_matches("http://")).await.unwrap();
    let token = bridge.agent("coder").caller.token;
    let head = format!(
        "POST /v1/teams/shop/files?name=a.bin HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {token}\r\nContent-Length: {length}\r\n\r\n"
    );
    socket.write_all(&[head.into_bytes(), vec![7; sent]].concat()).await.unwrap();
    socket
}

async fn answer_to(mut socket: TcpStream) -> String {
    let mut answer = vec![0; 2000];
    let length = tokio::time::timeout(MINUTE, socket.read(&mut answer)).await.unwrap().unwrap_or_default();
    String::from_utf8_lossy(&answer[..length]).into()
}

fn number(bridge: &Bridge, select: &str) -> i64 {
    let database = rusqlite::Connection::open(bridge.path("state/crewline.db")).unwrap();
    database.query_row(select, [], |row| row.get(0)).unwrap()
}

async fn stored_chunks_reach(bridge: &Bridge, count: i64) {
    eventually("the chunks", async || (number(bridge, "SELECT COUNT(*) FROM file_chunks") == count).then_some(()))
        .await;
}

fn size(bridge: &Bridge, name: &str) -> usize {
    bridge.path(&format!("state/{name}")).metadata().map_or(0, |about| about.len() as usize)
}

#[tokio::test(flavor = "multi_thread")]
async fn unused_files_are_capped_for_agents_until_they_are_sent_and_people_still_have_room() {
    let mut bridge = Setup::new().only(Platform::Telegram).start().await;
    let coder = bridge.agent("coder");
    let first = coder.upload("first.txt", b"First").await.ok();
    bridge.stop().await;
    bridge.change_database("UPDATE unused_files SET bytes = 268435456").await;
    bridge.resume().await;
    assert!(coder.upload("more.txt", b"More").await.refused(429).contains("limit of 256 MiB"));

    let card = bridge.telegram.card(&coder.plan("Add checkout", "Soon").await).await;
    bridge.telegram.reply_with(ANA, &card, Composed::photo(PNG));
    assert_eq!(coder.download(&coder.take_mail().await[0]["files"][0]).await, PNG);
    coder.post("notices", json!({"text": "Look", "files": [id(&first)]})).await.ok();
    coder.upload("more.txt", b"More").await.ok();
}

#[tokio::test(flavor = "multi_thread")]
async fn an_upload_that_breaks_off_is_removed_at_once_and_one_that_lost_its_start_is_refused() {
    let bridge = Setup::new().sqlite().only(Platform::Telegram).server("retention = '1s'").start().await;
    let socket = begin_upload(&bridge, MIB, 500_000).await;
    stored_chunks_reach(&bridge, 2).await;
    drop(socket);
    stored_chunks_reach(&bridge, 0).await;

    let (whole, mut socket) =
        (bridge.agent("coder").upload("a.txt", b"Kept").await.ok(), begin_upload(&bridge, 600_000, 500_000).await);
    stored_chunks_reach(&bridge, 3).await;
    bridge.pass(2 * HOUR).await;
    socket.write_all(&[7; 100_000]).await.unwrap();
    assert!(answer_to(socket).await.contains("took too long"));
    stored_chunks_reach(&bridge, 1).await;
    assert_eq!(bridge.agent("coder").download(&whole).await, b"Kept");
}

#[tokio::test(flavor = "multi_thread")]
async fn stalled_uploads_make_way_for_others_and_hold_up_no_escalation() {
    let bridge = Setup::new().sqlite().only(Platform::Telegram).start().await;
    let mut stalled = Vec::new();
    for _ in 0..8 {
        stalled.push(begin_upload(&bridge, MIB, 200_000).await);
    }
    stored_chunks_reach(&bridge, 8).await;
    let coder = bridge.agent("coder");
    coder.post("escalations", json!({"title": "Down", "priority": "urgent"})).await.ok();
    assert_eq!(number(&bridge, "SELECT COUNT(*) FROM file_chunks"), 8);
    let upload = tokio::time::timeout(Duration::from_secs(25), coder.upload("b.bin", &[8; 500_000])).await;
    assert_eq!(coder.download(&upload.unwrap().ok()).await, [8; 500_000]);
    let answers = futures::future::select_all(stalled.into_iter().map(|socket| Box::pin(answer_to(socket))));
    assert!(answers.await.0.contains("came too slowly"));
}

#[tokio::test(flavor = "multi_thread")]
async fn deleted_files_give_their_room_back_in_an_earlier_database_too() {
    for is_earlier in [false, true] {
        let mut bridge = Setup::new().sqlite().only(Platform::Telegram).start().await;
        bridge.agent("coder").upload("big.bin", &vec![7; 8 * MIB]).await.ok();
        let kept = bridge.agent("coder").plan("Add checkout", "Soon").await;
        bridge.stop().await;
        if is_earlier {
            bridge.change_database("PRAGMA auto_vacuum = NONE; VACUUM").await;
            assert_eq!(number(&bridge, "PRAGMA auto_vacuum"), 0);
        }
        bridge.resume().await;
        assert!(size(&bridge, "crewline.db") > 10 * MIB);
        bridge.pass(26 * HOUR).await;
        eventually("it to shrink", async || (size(&bridge, "crewline.db") < 3 * MIB).then_some(())).await;
        assert_eq!(bridge.agent("coder").read(&kept).await["body"], "Soon");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_log_shrinks_after_a_long_read() {
    let bridge = Setup::new().sqlite().only(Platform::Telegram).start().await;
    let reader = rusqlite::Connection::open(bridge.path("state/crewline.db")).unwrap();
    reader.execute_batch("BEGIN; SELECT COUNT(*) FROM requests").unwrap();
    bridge.agent("coder").upload("big.bin", &vec![7; 8 * MIB]).await.ok();
    assert!(size(&bridge, "crewline.db-wal") > 10 * MIB);
    drop(reader);
    for text in ["One", "Two", "Three"] {
        bridge.agent("coder").notify(text).await;
    }
    assert!(size(&bridge, "crewline.db-wal") <= 5 * MIB);
}

#[tokio::test(flavor = "multi_thread")]
async fn retention_keeps_the_file_of_a_notice_until_that_is_delivered() {
    let bridge = Setup::new().only(Platform::Telegram).server("retention = '1h'").start().await;
    let (coder, side) = (bridge.agent("coder"), &bridge.telegram);
    side.kick(side.room);
    let file = coder.upload("report.txt", b"The report").await.ok();
    coder.post("notices", json!({"text": "Look", "files": [id(&file)]})).await.ok();
    bridge.pass(5 * HOUR).await;
    side.readmit(side.room);
    bridge.run("retry").await.exits(0);
    assert_eq!(side.wait_for(|message| message.attachment.is_some()).await.attachment.unwrap().content, b"The report");
    bridge.pass(3 * HOUR).await;
    coder.caller.get(&format!("/v1/files/{}", id(&file))).await.refused(404);
}

#[tokio::test(flavor = "multi_thread")]
async fn retention_keeps_the_file_of_mail_until_that_is_read() {
    let bridge = Setup::new().only(Platform::Telegram).server("retention = '1h'").start().await;
    let (coder, side) = (bridge.agent("coder"), &bridge.telegram);
    let question = coder.ask("Which page?", &[]).await;
    side.answer_with(ANA, &side.card(&question).await, Composed::photo(PNG).saying("This one")).await;
    coder.outcome(&question).await;
    bridge.pass(5 * HOUR).await;
    let file = coder.take_mail().await[0]["files"][0].clone();
    assert_eq!(coder.download(&file).await, PNG);
    bridge.pass(3 * HOUR).await;
    coder.caller.get(&format!("/v1/files/{}", id(&file))).await.refused(404);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_attachment_leaves_the_project_when_the_bridge_is_killed() {
    let agent = "[teams.shop.agents.coder]\ncommand = ['sleep', '60']\ncwd = 'work'";
    let mut bridge =
        Setup::new().binary().only(Platform::Telegram).toml(agent).file("work/own.txt", "Own").start().await;
    let side = bridge.telegram.clone();
    let pattern = bridge.path("work/.crewline-*/*photo.jpg");
    let saved = || glob::glob(pattern.to_str().unwrap()).unwrap().next().map(Result::unwrap);
    side.send(ANA, side.add_chat(crate::fakes::ChatKind::Direct(ANA)), Composed::photo(PNG).saying("Fix this"));
    side.tap(ANA, &side.wait_for_text("Tap the agent").await, "coder").await;
    let file = eventually("the file", async || saved()).await;
    assert_eq!(std::fs::read_to_string(file.with_file_name(".gitignore")).unwrap(), "*\n");
    bridge.kill().await;
    eventually("the folder to go", async || (!file.parent().unwrap().exists()).then_some(())).await;

    // After a power cut it is still there.
    std::fs::create_dir(file.parent().unwrap()).unwrap();
    std::fs::write(&file, PNG).unwrap();
    bridge.resume().await;
    eventually("the bridge to remove it", async || saved().is_none().then_some(())).await;
    assert_eq!(bridge.read("work/own.txt"), "Own");
}
