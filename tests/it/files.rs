//! Files that agents attach, and how those from people reach agents.

use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::bridge::{ANA, Bridge, HOUR, PNG, Ran, Setup, id};
use crate::fakes::{Composed, Right};
use crate::hooks::{decision, open_card, recorded, start};
use crate::mcp::Mcp;
use crate::web::person::Person;

/// Several chunks, no two alike.
fn large(size: usize) -> Vec<u8> {
    (0..size).map(|at| (at % 251) as u8).collect()
}

async fn plan_with(bridge: &Bridge, title: &str, name: &str, content: &[u8]) -> Value {
    let coder = bridge.agent("coder");
    let file = coder.upload(name, content).await.ok();
    coder.post("plans", json!({"title": title, "body": "As shown", "files": [id(&file)], "join": true})).await.ok()
}

/// The file whose path follows "Attached file" in what an agent was told.
fn saved(told: &str) -> Vec<u8> {
    let line = told.lines().find(|line| line.contains("Attached file")).expect(told);
    let path = std::path::Path::new(line.split_once("): ").unwrap().1);
    assert_eq!(path.parent().unwrap().metadata().unwrap().permissions().mode() & 0o777, 0o700);
    std::fs::read(path).unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_file_comes_back_as_it_went_in_and_only_within_its_team() {
    let bridge = Setup::new().toml("[teams.lab]\napprovers = ['ana']").start().await;
    let (coder, content) = (bridge.agent("coder"), large(500_000));
    let file = coder.upload("../../etc/data.pdf", &content).await.ok();
    let sha256 = hex::encode(Sha256::digest(&content));
    assert_eq!(
        file,
        json!({"id": file["id"], "name": "data.pdf", "media_type": "application/pdf", "size": 500_000, "sha256": sha256})
    );
    assert_eq!(coder.download(&file).await, content);

    let lab = bridge.admin().post("/v1/tokens", json!({"team": "lab"})).await.ok();
    let (lab, path) = (bridge.holding(lab["token"].as_str().unwrap()), format!("/v1/files/{}", id(&file)));
    lab.get(&path).await.refused(403);
    bridge.anyone().get(&path).await.refused(401);
    let notice = json!({"from": "spy", "text": "Look", "files": [id(&file)]});
    assert!(lab.post("/v1/teams/lab/notices", notice).await.refused(422).contains("has no file"));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_limits_are_refused_by_name_and_a_large_file_before_it_is_sent() {
    let bridge = Bridge::start().await;
    let coder = bridge.agent("coder");
    let mut socket = tokio::net::TcpStream::connect(bridge.url.trim_start_matches("http://")).await.unwrap();
    let head = format!(
        "POST /v1/teams/shop/files?name=big.bin HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {}\r\n",
        coder.caller.token
    );
    socket
        .write_all(format!("{head}Connection: close\r\nContent-Length: {}\r\n\r\n", (20 << 20) + 1).as_bytes())
        .await
        .unwrap();
    let mut answer = String::new();
    socket.read_to_string(&mut answer).await.unwrap();
    assert!(answer.starts_with("HTTP/1.1 413") && answer.contains("big.bin is over the limit of 20 MiB"), "{answer}");

    let file = coder.upload("a.txt", b"a").await.ok();
    let detail = coder.post("notices", json!({"text": "Look", "files": vec![id(&file); 11]})).await.refused(422);
    assert!(detail.contains("11 files are over the limit of 10"), "{detail}");
    assert!(coder.upload("", b"a").await.refused(422).contains("?name="));
    let astride = [&large(192 * 1024 - 20), bridge.telegram.token().as_bytes(), b"\n"].concat();
    assert!(coder.upload("env.txt", &astride).await.refused(422).contains("env.txt holds one of the bridge's tokens"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_plans_picture_is_above_its_buttons_and_belongs_to_its_revision_and_identity() {
    let bridge = Bridge::start().await;
    let coder = bridge.agent("coder");
    let plan = plan_with(&bridge, "New page", "shot.png", PNG).await;
    for side in bridge.sides() {
        let card = side.card(&plan).await;
        let first = side.messages().remove(0);
        assert!(
            first.attachment.as_ref().is_some_and(|file| file.picture && file.content == PNG) && !first.sound,
            "{first:?}"
        );
        assert!(card.button("Approve").is_some() && card.sound == side.is_first());
    }
    assert_eq!(plan_with(&bridge, "New page", "shot.png", PNG).await["id"], plan["id"]);
    assert_ne!(plan_with(&bridge, "New page", "shot.png", b"other").await["id"], plan["id"]);

    let second = coder.upload("second.txt", b"2").await.ok();
    let revised = coder.act(&plan, "revise", json!({"body": "Again", "files": [id(&second)]})).await.ok();
    assert_eq!(revised["files"], json!([second]));
    assert_eq!(coder.act(&plan, "revise", json!({"body": "Bare"})).await.ok()["files"], Value::Null);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_chat_that_did_not_get_the_files_gets_no_approve() {
    let bridge = Setup::new().server("public_url = 'https://crew.example.com'").start().await;
    let (coder, telegram, discord) = (bridge.agent("coder"), &bridge.telegram, &bridge.discord);
    let content = large((10 << 20) + 1);
    let plan = plan_with(&bridge, "Import", "dump.bin", &content).await;
    let card = discord.card(&plan).await;
    assert_eq!(card.labels(), ["Request changes", "Reject"]);
    let link = format!("too large for Discord. Open it at https://crew.example.com/files/{}", id(&plan["files"][0]));
    discord.wait_for_text(&link).await;
    bridge.settle().await;
    discord.tap_data(ANA, &card, &format!("a:{}:1", id(&plan))).await;
    assert_eq!(coder.read(&plan).await["state"], "open");
    telegram.tap(ANA, &telegram.card(&plan).await, "Approve").await;
    assert!(telegram.messages()[0].attachment.as_ref().unwrap().content == content);
    assert_eq!(coder.read(&plan).await["state"], "approved");

    bridge.sides().iter().for_each(|side| side.revoke(side.room, Right::Attach));
    let plan = plan_with(&bridge, "Small", "shot.png", PNG).await;
    bridge.settle().await;
    bridge.edit_config("members = [", "quorum = 2\nmembers = [");
    bridge.reload().await.ok();
    for side in bridge.sides() {
        side.wait_for_text("This chat would not take it").await;
        let card = side.shows(&side.card(&plan).await, "Needs 2 approvals").await;
        assert!(card.button("Approve").is_none() && card.text.contains("Not all of its files are here"), "{card:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_forum_that_takes_no_files_still_gets_the_card_in_one_post() {
    let bridge = Setup::new().chats(crate::fakes::ChatKind::Forum, crate::fakes::ChatKind::Forum).start().await;
    let (coder, side) = (bridge.agent("coder"), &bridge.discord);
    side.revoke(side.room, Right::Attach);
    let files =
        [coder.upload("a.txt", b"a").await.ok(), coder.upload("b.txt", b"b").await.ok()].map(|file| file["id"].clone());
    let plan = coder.post("plans", json!({"title": "Two", "body": "Files", "files": files})).await.ok();
    assert_eq!(side.card(&plan).await.labels(), ["Request changes", "Reject"]);
    assert_eq!((side.threads().len(), side.saying("would not take it").len()), (1, 2));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_picture_that_telegram_cannot_read_goes_as_a_file() {
    let bridge = Bridge::start().await;
    let card = bridge.telegram.card(&plan_with(&bridge, "Odd", "odd.png", &PNG[..8]).await).await;
    assert!(card.button("Approve").is_some() && !bridge.telegram.messages()[0].attachment.as_ref().unwrap().picture);
}

#[tokio::test(flavor = "multi_thread")]
async fn every_command_that_takes_a_file_shows_it() {
    let bridge = Bridge::start().await;
    let handoff = "handoff --as coder --to tester --task t --context c --inputs i --expected-output e";
    let mut ids = Vec::new();
    for (name, command) in [
        ("plan", "plan submit --as coder --body Go"),
        ("ask", "ask submit --as coder Which?"),
        ("review", "review submit --as coder --reviewer people --body Look"),
        ("notice", "notify --as coder Done"),
        ("handoff", handoff),
        ("comment", "request comment ID --as tester"),
        ("result", "request complete ID --as tester Passed"),
    ] {
        bridge.write(&format!("{name}.txt"), name);
        let line = format!("{} --attach {name}.txt", command.replace("ID", ids.get(4).map_or("", String::as_str)));
        ids.push(bridge.run(&line).await.exits(0).to_owned());
        for side in bridge.sides() {
            side.wait_for(|message| message.attachment.as_ref().is_some_and(|file| file.content == name.as_bytes()))
                .await;
        }
    }
    assert_eq!(saved(bridge.run("inbox --as tester").await.exits(0)), b"handoff");
    let mail = bridge.agent("coder").inbox().await;
    assert_eq!(
        mail.iter().map(|mail| mail["files"][0]["name"].clone()).collect::<Vec<_>>(),
        ["comment.txt", "result.txt"]
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_waiting_command_a_hook_and_a_tool_are_told_where_a_persons_file_is() {
    let bridge = Bridge::start().await;
    let side = &bridge.discord;
    let ask = bridge.spawn("ask --as coder 'Which layout?'");
    side.reply_with(ANA, &open_card(side, "Which layout?").await, Composed::photo(PNG).saying("This"));
    let ran = Ran::of(ask).await;
    assert!(ran.exits(0).starts_with("This\n\n") && saved(&ran.stdout) == PNG);

    let hook = start(&bridge, &recorded("permission-request.bash")).await;
    let card = open_card(side, "touch made.txt").await;
    side.reacted_to(&side.reply_with(ANA, &card, Composed::file("rules.md", b"No touching"))).await;
    side.tap(ANA, &card, "Deny").await;
    assert_eq!(saved(decision(hook).await["message"].as_str().unwrap()), b"No touching");

    let mut mcp = Mcp::stdio(&bridge, "coder").await;
    let answer = async { side.reply_with(ANA, &open_card(side, "Which logo?").await, Composed::photo(PNG)) };
    let result = tokio::join!(mcp.call("ask_human", json!({"title": "Which logo?"})), answer).0;
    assert_eq!(saved(result["message"].as_str().unwrap()), PNG);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_launched_agent_reads_its_files_and_attaches_only_from_its_own_folder() {
    let script = "#!/bin/sh\ncat \"$(sed -n 's/^Attached file.*): //p')\"; echo\n\
        for file in own.txt link.txt ../secret.txt; do $1 notify Look --attach $file 2>&1; done\n\
        cd ..; $1 notify Look --attach secret.txt 2>&1; true";
    let agent = format!(
        "open = true\n[teams.shop.agents.tester]\ncommand = ['../try.sh', '{}']\ncwd = 'work'",
        env!("CARGO_BIN_EXE_crewline")
    );
    let setup =
        Setup::new().team(&agent).file("try.sh", script).file("work/own.txt", "own").file("secret.txt", "secret");
    let bridge = setup.start().await;
    symlink(bridge.path("secret.txt"), bridge.path("work/link.txt")).unwrap();
    let coder = bridge.agent("coder");
    let files = [coder.upload("spec.md", b"The spec").await.ok()["id"].clone()];
    let brief =
        json!({"to": "tester", "task": "t", "context": "c", "inputs": "i", "expected_output": "e", "files": files});
    let done = coder.outcome(&coder.post("handoffs", brief).await.ok()).await;
    let said = done["outcome"]["text"].as_str().unwrap();
    assert!(said.starts_with("The spec\n") && said.matches("outside the working folder").count() == 3, "{said}");
    assert_eq!(bridge.events("notice").await.len(), 1);
    assert_eq!(std::fs::read_dir(bridge.path("work")).unwrap().count(), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn tools_take_paths_under_their_folder_and_nobody_attaches_from_the_state_folder() {
    let bridge = Setup::new().file("shots/a.txt", "a").start().await;
    symlink(bridge.path("state/crewline.db"), bridge.path("innocent.txt")).unwrap();
    symlink(bridge.path("state/address"), bridge.path("address.txt")).unwrap();
    let outside = tempfile::NamedTempFile::new().unwrap();
    let mut mcp = Mcp::stdio(&bridge, "coder").await;
    let sent = mcp.call("notify", json!({"text": "Look", "files": ["shots/a.txt"]})).await;
    for (path, why) in [
        (json!(outside.path()), "outside the working folder"),
        (json!("address.txt"), "state folder"),
        (json!("shots"), "not a file"),
    ] {
        assert!(mcp.error("notify", json!({"text": "Look", "files": [path]})).await.contains(why), "{path}");
    }
    let ran = bridge.run("notify --as coder Look --attach state/address").await;
    assert!(ran.exits(2).is_empty() && ran.stderr.contains("state folder"), "{ran:?}");

    let mut remote = Mcp::http(&bridge, "coder");
    assert!(remote.error("notify", json!({"text": "Look", "files": ["shots/a.txt"]})).await.contains("is not an id"));
    assert_eq!(
        remote.call("notify", json!({"text": "Again", "files": [id(&sent["files"][0])]})).await["files"],
        sent["files"]
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn the_web_shows_a_picture_and_never_serves_an_upload_as_a_page() {
    let bridge = Setup::new()
        .team("members = ['dee']")
        .toml("[people.dee]\n[people.gus]\n[teams.lab]\napprovers = ['gus']")
        .start()
        .await;
    let (dee, gus) = (Person::named(&bridge, "dee").await, Person::named(&bridge, "gus").await);
    let path = |plan: &Value| format!("/files/{}", id(&plan["files"][0]));
    let plan = plan_with(&bridge, "Picture", "shot.png", PNG).await;
    assert!(dee.read(&plan).await.html.contains(&format!("<img src=\"{}\"", path(&plan))));
    assert_eq!(dee.open(&path(&plan)).await.header("content-type"), "image/png");
    gus.open(&path(&plan)).await.is(404);
    Person::signed_out(&bridge).open(&path(&plan)).await.is(401);
    for name in ["page.html", "drawing.svg", "fake.png", "code.js"] {
        let page = dee.open(&path(&plan_with(&bridge, name, name, b"<script>alert(1)</script>").await)).await;
        assert_eq!(
            (page.header("content-type"), page.header("x-content-type-options")),
            ("application/octet-stream", "nosniff")
        );
        assert!(page.header("content-disposition").starts_with("attachment"));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn retention_takes_a_file_with_its_request_and_an_unused_one_after_a_day() {
    let bridge = Setup::new().server("retention = '2d'").start().await;
    let coder = bridge.agent("coder");
    let unused = coder.upload("unused.txt", b"u").await.ok();
    let (open, ended) =
        (plan_with(&bridge, "Open", "a.txt", b"a").await, plan_with(&bridge, "Ended", "b.txt", b"b").await);
    coder.act(&ended, "withdraw", json!({})).await.ok();
    let kept = async || {
        let status = async |file: &Value| coder.caller.get(&format!("/v1/files/{}", id(file))).await.status;
        [status(&unused).await, status(&open["files"][0]).await, status(&ended["files"][0]).await]
    };
    bridge.pass(26 * HOUR).await;
    assert_eq!(kept().await, [404, 200, 200]);
    bridge.pass(24 * HOUR).await;
    assert_eq!(kept().await, [404, 200, 404]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_has_the_files() {
    let mut bridge = Setup::new().sqlite().start().await;
    let content = large(400_000);
    let plan = plan_with(&bridge, "Import", "dump.bin", &content).await;
    bridge.run("backup copy.db").await.exits(0);
    bridge.stop().await;
    bridge.run("restore copy.db").await.exits(0);
    bridge.resume().await;
    assert!(bridge.agent("coder").download(&plan["files"][0]).await == content);
}
