//! Finding things in the inbox, seeing what is wrong, and seeing only one's own teams.

use reqwest::Method;
use serde_json::json;

use super::person::{Page, Person, captures, link_for, link_path, path_of};
use super::setup;
use crate::bridge::{ANA, HOUR, MINUTE, SECOND, id};
use crate::fakes::{Call, ChatKind, Fault};

const ROUNDS: &str = "[teams.shop.agents.coder]\n[teams.shop.agents.ops]\ncommand = ['sh', './ops.sh']\n[checkins.rounds]\nteam = 'shop'\nrecovery = { after = 0 }";

#[tokio::test(flavor = "multi_thread")]
async fn another_teams_delivery_is_not_shown() {
    let bridge = setup().start().await;
    let (shop, lab) = (&bridge.telegram, bridge.telegram.add_chat(ChatKind::Group));
    bridge.edit_config("[teams.lab]", &format!("[teams.lab]\nchats = [{{ telegram = {lab} }}]"));
    bridge.reload().await.ok();
    let (gus, dee) = (Person::named(&bridge, "gus").await, Person::named(&bridge, "dee").await);
    bridge.settle().await;
    shop.fail_next(Call::Send, 1, Fault::RateLimit(HOUR));
    bridge.agent("coder").notify("Held up").await;
    bridge.send_failed(shop).await;

    dee.open("/delivery").await.says("rate limited").says("1 queued").omits("Nothing is stuck");
    gus.open("/delivery").await.says("Nothing is stuck").omits("rate limited").omits("1 queued");
    let token = bridge.admin().post("/v1/tokens", json!({"team": "lab"})).await.ok();
    let status = bridge.holding(token["token"].as_str().unwrap()).get("/v1/status").await.ok();
    let telegram = shop.entry(&status["platforms"]);
    assert!(
        telegram["pending"] == 0 && telegram["send_error"].is_null() && status["next_deadline"].is_null(),
        "{status:#}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn every_refusing_chat_is_counted_and_the_banner_can_be_cleared_without_bots() {
    let bridge = setup().server("merge_notices = false").start().await;
    let dee = Person::named(&bridge, "dee").await;
    bridge.settle().await;
    bridge.sides_but_slack().iter().for_each(|side| side.kick(side.room));
    for nth in 0..60 {
        bridge.agent("coder").notify(&format!("Notice {nth}")).await;
    }
    bridge.settle().await;
    let page = dee.open("/delivery").await;
    page.says("Telegram chat").says("Discord chat");
    let first = dee.open(&format!("/delivery?chat={}", bridge.discord.room)).await;
    dee.open(&first.link("Later messages")).await.says("Notice 55").omits("Later messages");
    dee.open("/log").await.says("delivery events");

    bridge.telegram.readmit(bridge.telegram.room);
    dee.send(page.form("Retry")).await.says("Queued");
    bridge.settle().await;
    assert_eq!(bridge.events("delivery_retried").await[0]["by"], "dee");
    bridge.write(
        "crewline.toml",
        &bridge
            .read("crewline.toml")
            .split("\n\n")
            .filter(|section| !section.contains("token_file"))
            .collect::<Vec<_>>()
            .join("\n\n")
            .replace("chats = [{", "# [{"),
    );
    bridge.reload().await.ok();
    dee.open("/").await.says("did not reach a chat");
    let asked = dee.send(dee.open("/delivery").await.says("It has left the config").form("Drop them")).await;
    dee.send(asked.form("Yes, do it")).await.says("Dropped");
    dee.open("/").await.omits("did not reach a chat");
}

#[tokio::test(flavor = "multi_thread")]
async fn history_outlasts_many_check_ins_and_each_run_has_a_page() {
    let report = (1..=40).map(|line| format!("echo '- Finding {line}'\n")).collect::<String>();
    let bridge = setup().toml(ROUNDS).file("ops.sh", &report).start().await;
    let (coder, dee) = (bridge.agent("coder"), Person::named(&bridge, "dee").await);
    dee.press(&coder.plan("The first plan", "x").await, "Approve", &[]).await;
    let run = async || {
        bridge.clock.advance(MINUTE);
        let run = bridge.admin().post("/v1/checkins/rounds/runs", json!({})).await.ok();
        bridge.admin().get(&format!("/v1/runs/{}?wait=60", id(&run))).await.ok()
    };
    let first = run().await;
    dee.open("/agents").await.omits("Not heard from yet");
    bridge.write("ops.sh", "exit 3");
    for _ in 0..55 {
        run().await;
    }
    dee.open("/").await.says("The first plan");
    dee.open("/threads").await.says("The first plan").omits("Check-in:");
    dee.open(&format!("/runs/{}", id(&first))).await.says("Finding 40");
    Person::named(&bridge, "gus").await.open(&format!("/runs/{}", id(&first))).await.is(404);
    let page = dee.open("/checkins").await;
    page.says("55 failed").says("1 with news").omits("All clear");
    assert!(dee.open(&page.link("Older runs")).await.html.contains(id(&first)));
}

#[tokio::test(flavor = "multi_thread")]
async fn threads_and_the_log_are_searched_filtered_and_paged_by_their_address() {
    let bridge = setup()
        .team("chats = []")
        .toml("[people.ivy]\ntimezone = 'Asia/Tokyo'\n[teams.far]\napprovers = ['ivy']")
        .start()
        .await;
    let (coder, dee) = (bridge.agent("coder"), Person::named(&bridge, "dee").await);
    dee.press(&coder.plan("Move the Größe column", "In **two** steps").await, "Approve", &[]).await;
    for nth in 0..60 {
        bridge.clock.advance(SECOND);
        coder.ask(&format!("Question {nth:02}"), &[]).await;
    }
    dee.open("/threads?q=GRÖßE+steps").await.says("Move the").omits("Question");
    dee.open("/threads?person=dee&kind=plan&state=approved&agent=coder").await.says("Move the");
    for nobody in ["eve", "no/such:name"] {
        dee.open(&format!("/threads?person={nobody}")).await.says("Nothing matches");
    }
    dee.open("/threads?kind=nonsense").await.is(422);
    let first = dee.open("/threads?kind=escalation").await;
    dee.open(&first.says("Question 10").omits("Question 09").link("Older open"))
        .await
        .says("Question 09")
        .omits("Question 10");
    dee.open("/").await.says("(60) Inbox").says("20 more wait");

    dee.open("/log?kind=approved&by=dee").await.says("Move the Größe column").says("America/Chicago").omits("Question");
    Person::named(&bridge, "ivy").await.open("/log").await.says("Asia/Tokyo");
}

#[tokio::test(flavor = "multi_thread")]
async fn what_is_urgent_expiring_or_stuck_stands_out() {
    let bridge = setup().start().await;
    let (coder, dee) = (bridge.agent("coder"), Person::named(&bridge, "dee").await);
    let fire = coder.post("escalations", json!({"title": "Fire", "priority": "urgent"})).await.ok();
    dee.press(&fire, "Acknowledge", &[]).await;
    coder.post("plans", json!({"title": "Soon", "body": "数据库迁移".repeat(200), "expires_in": "10m"})).await.ok();
    dee.open("/").await.says("Urgent Acknowledged").says("Expires in 10m").says("Read all 1000 words");

    coder.hand_off("tester", "Test the cart").await.ok();
    coder.post("tasks", json!({"title": "Write the help page", "owner": "tester"})).await.ok();
    dee.open("/agents").await.says("Write the help page").omits("Stuck");
    bridge.pass(HOUR).await;
    dee.open("/agents").await.says("Stuck");
}

#[tokio::test(flavor = "multi_thread")]
async fn any_two_revisions_are_compared_with_context() {
    let bridge = setup().start().await;
    let (coder, dee) = (bridge.agent("coder"), Person::named(&bridge, "dee").await);
    let body = |middle: &str| format!("a1\na2\na3\na4\n{middle}\nb1\nb2\nb3");
    let plan = coder.plan("Steps", &body("first")).await;
    for middle in ["second", "third"] {
        coder.act(&plan, "revise", json!({"body": body(middle)})).await.ok();
    }
    dee.read(&plan).await.says("Changes since revision 2 … a3 a4 second third b1 b2 …");
    dee.open(&format!("{}?from=1&to=3", path_of(&plan))).await.says("From revision 1 to 3 … a3 a4 first third b1 b2 …");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_wrong_address_gets_a_page() {
    let bridge = setup().server("public_url = 'https://crew.example.com'").start().await;
    let (dee, nobody) = (Person::named(&bridge, "dee").await, Person::signed_out(&bridge));
    let link = link_path(&link_for(&bridge, "eve").await);
    for (wrong, right) in
        [("/inbox", "/"), ("/login", "/"), ("/log/?by=dee", "/log?by=dee"), (&format!("{link}/"), &link)]
    {
        assert_eq!(dee.open(wrong).await.is(303).header("location"), right);
    }
    nobody.open("/login").await.is(401).says("Sign in to crewline");
    for wrong in ["/nothing", "//example.com/", "/%5Cexample.com/"] {
        dee.open(wrong).await.is(404).says("Nothing here");
    }
    bridge.admin().get("/v1/nothing").await.refused(404);
    Page::of(dee.request(Method::GET, "/").header("host", "crewline_upstream"))
        .await
        .is(403)
        .says("must pass the Host header on");
    bridge.edit_config("https://crew", "crew");
    assert!(bridge.reload().await.refused(422).contains("start it with https://"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_browser_has_one_session_and_a_double_tap_ends_signed_in() {
    let bridge = setup().start().await;
    let (dee, link) = (Person::named(&bridge, "dee").await, link_path(&link_for(&bridge, "eve").await));
    let page = dee.open(&link).await;
    let cookie_of = |page: &Page| page.header("set-cookie").split(';').next().unwrap().to_owned();
    let with = |cookie: String| {
        let mut browser = Person::signed_out(&bridge);
        browser.cookie = cookie;
        browser
    };
    let browser = with(format!("{}; {}", dee.cookie, cookie_of(page.says("You are signed in as dee"))));
    let tap = async |browser: &Person| Page::of(browser.request(Method::POST, &link)).await;
    let (first, second) = (tap(&browser).await, tap(&browser).await);
    with(cookie_of(second.is(303))).open("/account").await.says("eve").says("Sign out everywhere");
    with(cookie_of(&first)).open("/").await.is(401);
    dee.open("/").await.is(401);
    for other in ["", "crewline_browser=guessed"] {
        tap(&with(other.into())).await.is(410);
    }
    assert_eq!(bridge.events("signed_in").await.len(), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sign_in_link_that_a_chat_refuses_shows_under_delivery_and_is_not_on_record_as_sent() {
    let bridge = setup().only(crate::fakes::Platform::Telegram).start().await;
    bridge.run("login ana").await.exits(0);
    bridge.settle().await;
    let (dee, words) = (Person::named(&bridge, "dee").await, "The sign-in link for ana did not reach Telegram");
    dee.open("/log").await.says(words).omits("sent to");
    dee.open("/delivery").await.says(words).omits("Nothing is stuck");
    Person::named(&bridge, "gus").await.open("/delivery").await.omits(words);
    bridge.clock.advance(7 * 24 * HOUR);
    dee.open("/delivery").await.omits(words);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_decision_on_the_web_and_a_tap_in_chat_have_one_winner() {
    let bridge = setup().start().await;
    let (coder, dee) = (bridge.agent("coder"), Person::named(&bridge, "dee").await);
    for side in bridge.sides().iter().cycle().take(9) {
        let plan = coder.plan("Race", &rand::random::<u64>().to_string()).await;
        let (card, form) = (side.card(&plan).await, dee.read(&plan).await.form("Approve"));
        let (page, told) = tokio::join!(dee.send(form), side.tap(ANA, &card, "Reject"));
        let is_approved = coder.outcome(&plan).await["state"] == "approved";
        assert_eq!(
            (page.status == 200, told.text.contains("already approved by dee")),
            (is_approved, is_approved),
            "{told:?}"
        );
        side.shows(&card, if is_approved { "Approved by dee" } else { "Rejected by ana" }).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn threads_are_found_by_their_comments_and_sorted_by_their_latest_activity() {
    let bridge = setup().start().await;
    let (coder, dee) = (bridge.agent("coder"), Person::named(&bridge, "dee").await);
    let mut plans = Vec::new();
    for title in ["Alpha", "Beta", "Gamma"] {
        plans.push(coder.plan(title, "x").await);
        bridge.clock.advance(MINUTE);
    }
    let order = async |path| captures::<1>(r"<strong><bdi>(\w+)", &dee.open(path).await.html).concat();
    assert_eq!(order("/threads").await, ["Gamma", "Beta", "Alpha"]);
    dee.press(&plans[0], "Send comment", &[("text", "Mind the Größe")]).await;
    assert_eq!(order("/threads").await, ["Alpha", "Gamma", "Beta"]);
    assert_eq!(order("/threads?q=mind+GRÖßE").await, ["Alpha"]);
    bridge.clock.advance(MINUTE);
    coder.post("escalations", json!({"title": "Within", "thread": id(&plans[1])})).await.ok();
    assert_eq!(order("/threads?kind=plan").await, ["Beta", "Alpha", "Gamma"]);
    for plan in [&plans[2], &plans[0]] {
        bridge.clock.advance(MINUTE);
        dee.press(plan, "Approve", &[]).await;
    }
    assert_eq!(order("/threads?state=finished").await, ["Alpha", "Gamma"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_check_ins_news_and_failures_reach_the_inbox_and_its_prompt_and_labels_stay_out_of_sight() {
    let report = "printf 'STATUS: updates\\nURGENT_SENT: no\\nTASKS_CREATED: none\\nREPORT: The disk is nearly full'";
    let bridge = setup().toml(ROUNDS).file("ops.sh", "echo All clear.").start().await;
    let dee = Person::named(&bridge, "dee").await;
    let run = async || {
        bridge.clock.advance(MINUTE);
        let run = bridge.admin().post("/v1/checkins/rounds/runs", json!({})).await.ok();
        bridge.admin().get(&format!("/v1/runs/{}?wait=60", id(&run))).await.ok();
        dee.open("/").await
    };
    run().await.omits("rounds");
    bridge.write("ops.sh", report);
    let page = dee.open(&run().await.says("ops : The disk is nearly full").link("All reports")).await;
    page.says("The disk is nearly full").omits("STATUS").omits("URGENT_SENT").omits("REPORT");
    bridge.write("ops.sh", "exit 3");
    run().await.says("ops : check-in failed");

    for query in ["q=upcoming", "agent=ops"] {
        dee.open(&format!("/threads?{query}")).await.says("Nothing matches");
        dee.open(&format!("/threads?{query}&checkins=yes")).await.says("Check-in: rounds");
    }
    dee.open("/threads?q=disk").await.says("Check-in: rounds");
}
