//! Words that reply to a notice or a digest, or to nothing.

use serde_json::json;

use super::{ECHO, coder};
use crate::bridge::{ANA, BEN, CY, PNG, Setup};
use crate::fakes::{ChatKind, Composed};

#[tokio::test(flavor = "multi_thread")]
async fn a_reply_to_a_notice_goes_to_its_agent_with_the_notice() {
    let bridge = coder().start().await;
    bridge.agent("coder").notify("The tests pass. Shall I open the PR?").await;
    for side in bridge.sides() {
        let notice = side.wait_for_text("Shall I open").await;
        assert!(side.reply_to(&side.reply(CY, &notice, "Fine by me")).await.text.contains("Kept as a comment"));
        side.reacted_to(&side.reply(ANA, &notice, "Yes, open the PR")).await;
        side.wait_for(|answer| answer.text.contains("Did: ")).await;
        let prompt = bridge.read("prompt");
        let expected = "ana replies to this, which you wrote:\n> The tests pass. Shall I open the PR?\n\nMessage from ana:\nYes, open the PR";
        assert!(prompt.starts_with(expected) && prompt.contains("A comment by cy"), "{prompt}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reply_to_a_digest_goes_to_the_quoted_agent_or_the_only_one_with_news_or_else_asks() {
    let script = "#!/bin/sh\ncat > prompt\nif grep -q '^Message from' prompt; then echo \"$CREWLINE_AGENT got it\"; else cat \"$CREWLINE_AGENT.news\"; fi\n";
    let agents = "[teams.shop.agents.bills]\ncommand = ['./agent.sh']\n[teams.shop.agents.garden]\ncommand = ['./agent.sh']\n[checkins.rounds]\nteam = 'shop'";
    let setup = Setup::new().toml(agents).file("agent.sh", script).file("bills.news", "The **water bill** is due.");
    let bridge = setup.file("garden.news", "The roses need cutting.").start().await;
    bridge.run("checkin run rounds").await.exits(0);
    let (telegram, discord) = (&bridge.telegram, &bridge.discord);

    let quote = json!({"quote": {"text": "The water bill is due", "position": 40, "is_manual": true}});
    telegram.reply_with(
        ANA,
        &telegram.wait_for_text("water bill").await,
        Composed::default().saying("Pay it").with(quote),
    );
    telegram.wait_for_text("bills got it").await;
    assert!(bridge.read("prompt").contains("> The **water bill** is due."));

    let offer =
        discord.reply_to(&discord.reply(ANA, &discord.wait_for_text("water bill").await, "Do it tomorrow")).await;
    assert_eq!(offer.labels(), ["bills", "garden"]);
    assert!(discord.tap(BEN, &offer, "garden").await.text.contains("Only the one who wrote"));
    discord.tap(ANA, &offer, "garden").await;
    discord.wait_for_text("garden got it").await;
    assert!(bridge.read("prompt").contains("> The roses need cutting.\n\nMessage from ana:\nDo it tomorrow"));
    assert!(discord.tap(ANA, &offer, "bills").await.text.contains("sent already"));

    bridge.write("bills.news", "All clear.");
    bridge.write("garden.news", "The lawn is dry.");
    bridge.run("checkin run rounds").await.exits(0);
    telegram.reply(ANA, &telegram.wait_for_text("lawn is dry").await, "Water it");
    telegram.wait_for_text("garden got it").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn words_in_the_direct_chat_are_offered_to_the_agents_as_last_edited_and_with_their_files() {
    let bridge = coder().toml("[teams.shop.agents.other]").file("echo.sh", ECHO).start().await;
    for side in bridge.sides() {
        let direct = side.add_chat(ChatKind::Direct(ANA));
        let said = side.say(ANA, direct, "Ship at 1300");
        let offer = side.reply_to(&said).await;
        assert_eq!(offer.labels(), ["coder", "other"]);
        side.correct(&said, "Ship at 1030");
        let second = side.reply_to(&side.send(ANA, direct, Composed::photo(PNG))).await;
        side.tap(ANA, &offer, "coder").await;
        assert_eq!(side.wait_for_text("Did: Ship at 1030").await.room, direct);
        side.tap(ANA, &second, "coder").await;
        side.wait_for_text("Did: Attached file (image/png)").await;

        side.tap(ANA, &side.reply_to(&side.say(ANA, direct, "And then?")).await, "Go on with coder").await;
        side.wait_for_text("Did: And then?").await;
        assert!(bridge.read("prompt").contains("this continues your conversation"));
    }
}
