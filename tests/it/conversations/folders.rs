//! Conversations in a folder that a person names, and sessions that are resumed in theirs.

use serde_json::json;

use super::acp_agent::{AcpAgent, text_of};
use super::desk_session::Session;
use crate::bridge::{ANA, BEN, Bridge, CY, MINUTE, Setup};

const WHERE: &str = "#!/bin/sh\necho \"$CREWLINE_AGENT did $(tail -n 1) in ${PWD##*/code/}.\"\n";

async fn with_folders(more: &str) -> Bridge {
    let setup =
        Setup::new().toml("[teams.shop.agents.coder]\ncommand = ['./where.sh']\nfolders = ['code/*']").toml(more);
    let folders = ["code/shop/api", "code/My Blog", "code/.hidden", "private"];
    let setup = folders
        .iter()
        .fold(setup, |setup, folder| setup.file(&format!("{folder}/where.sh"), "#!/bin/sh\necho Planted\n"));
    setup.file("where.sh", WHERE).start().await
}

#[tokio::test(flavor = "multi_thread")]
async fn an_approver_starts_an_agent_in_a_folder_and_the_conversation_stays_there() {
    let bridge = with_folders("").await;
    for (side, (named, folder)) in
        bridge.sides().iter().zip([("shop", "shop"), ("my blog", "My Blog"), ("shop/api", "shop/api")])
    {
        assert!(side.command(CY, side.room, &format!("/new {named} this")).await.text.contains("Only an approver"));
        side.start_command(ANA, side.room, &format!("/new {named} this"));
        let answer = side.wait_for_text(&format!("coder did this in {folder}.")).await;
        side.reply(ANA, &answer, "that");
        side.wait_for_text(&format!("coder did that in {folder}.")).await;
    }
    let ana = super::ana_on_the_web(&bridge).await;
    let form = |folder: &str, page: &crate::web::person::Page| {
        page.form("Ask")
            .with("agent", "coder")
            .with("text", "more")
            .with("folder", bridge.path(folder).to_str().unwrap())
    };
    ana.send(form("private", &ana.open("/agents").await)).await.says("not among the folders");
    ana.send(form("code/shop", ana.open("/agents").await.says("My Blog"))).await;
    bridge.telegram.wait_for_text("coder did more in shop.").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_doubtful_folder_or_several_agents_get_buttons_for_the_writer_alone() {
    let bridge = with_folders("[teams.shop.agents.writer]\ncommand = ['./where.sh']\nfolders = ['code/My Blog']").await;
    for side in bridge.sides() {
        let asked = side.command(ANA, side.room, "/new shpo this").await.messages.remove(0);
        assert_eq!(asked.labels()[0], "coder in shop");
        if side.is_telegram() {
            assert!(side.tap(BEN, &asked, "coder in shop").await.text.contains("Only the one who wrote"));
        }
        side.tap(ANA, &asked, "coder in shop").await;
        side.wait_for_text("coder did this in shop.").await;

        let asked = side.command(ANA, side.room, "/new My Blog that").await.messages.remove(0);
        assert_eq!(asked.labels(), ["coder in My Blog", "writer in My Blog"]);
        side.tap(ANA, &asked, "writer in My Blog").await;
        side.wait_for_text("writer did that in My Blog.").await;
        if side.is_telegram() {
            assert!(side.tap(ANA, &asked, "coder in My Blog").await.text.contains("sent already"));
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn nothing_outside_the_folders_can_be_named_or_swapped_in() {
    let bridge = with_folders("").await;
    let (side, private) = (&bridge.telegram, bridge.path("private"));
    std::os::unix::fs::symlink(&private, bridge.path("code/link")).unwrap();
    std::os::unix::fs::symlink(&private, bridge.path("code/shop/out")).unwrap();
    for named in
        ["..", ".", "../private", "shop/../../private", "shop/out", "./link", ".hidden", private.to_str().unwrap()]
    {
        let told = side.command(ANA, side.room, &format!("/new {named} this")).await.text;
        assert!(told.contains("No agent may be started there"), "{named}: {told}");
    }
    let asked = side.command(ANA, side.room, "/new link this").await.messages.remove(0);
    assert_eq!(asked.labels(), ["coder in shop", "coder in My Blog"]);

    side.tap(ANA, &asked, "coder in shop").await;
    let answer = side.wait_for_text("coder did this in shop.").await;
    std::fs::remove_dir_all(bridge.path("code/shop")).unwrap();
    std::os::unix::fs::symlink(&private, bridge.path("code/shop")).unwrap();
    side.reply(ANA, &answer, "that");
    side.wait_for_text("no longer among its").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reply_to_a_session_that_has_ended_resumes_it_where_its_folder_is_allowed() {
    let agent = AcpAgent::new().await;
    let setup = Setup::new().team("open = true\napprovers = ['ana']").file("acp.sh", &agent.program());
    let setup = setup.toml("[teams.shop.agents.gem]\nacp = ['./acp.sh']\nfolders = ['code/*']");
    let bridge = setup.file("code/shop/a", "").file("other/shop/a", "").start().await;
    let (side, mut messages) = (&bridge.telegram, Vec::new());
    for (id, folder) in [("one", "code/shop"), ("two", "other/shop")] {
        let session = Session::open_in(&bridge, bridge.path(folder).to_str().unwrap(), id, None).await;
        session.typed(&bridge, "Fix the cart").await;
        session.finished(&bridge, &format!("Fixed in {id}")).await;
        bridge.pass(MINUTE).await;
        messages.push(side.wait_for_text(&format!("Fixed in {id}")).await);
        session.event(&bridge, json!({"hook_event_name": "SessionEnd"}), "offline").await;
    }
    assert!(side.reply_to(&side.reply(ANA, &messages[1], "And the tests")).await.text.contains("has ended"));
    side.reply(ANA, &messages[0], "And the tests");
    let (mut process, prompt) = agent.loaded("one").await;
    assert_eq!(text_of(&prompt), "Message from ana:\nAnd the tests");
    process.answer(&prompt, "Tested").await;
    assert_eq!(side.wait_for_text("Tested").await.thread, messages[0].thread);
    side.start_command(ANA, side.room, "/ask shop-1 And the docs");
    assert!(text_of(&process.expect("session/prompt").await).ends_with("And the docs"));
}
