//! What the pages show.

use serde_json::json;

use super::person::{Person, captures};
use super::setup;
use crate::bridge::{MINUTE, id};

#[tokio::test(flavor = "multi_thread")]
async fn the_inbox_has_the_urgent_first_then_the_oldest_and_the_news() {
    let bridge = setup().start().await;
    let coder = bridge.agent("coder");
    for (title, priority) in [("Older", "normal"), ("Newer", "normal"), ("Burning", "urgent")] {
        coder.post("escalations", json!({"title": title, "priority": priority})).await.ok();
        bridge.clock.advance(MINUTE);
    }
    coder.notify("The build is green").await;
    let inbox = Person::named(&bridge, "dee").await.open("/").await;
    assert_eq!(captures::<1>(r#"class="title"><bdi>(\w+)"#, &inbox.html).concat(), ["Burning", "Older", "Newer"]);
    inbox.says("The build is green");
}

#[tokio::test(flavor = "multi_thread")]
async fn news_is_found_behind_any_amount_of_other_history() {
    let mut bridge = setup().start().await;
    let coder = bridge.agent("coder");
    let dee = Person::named(&bridge, "dee").await;
    coder.notify("The build is green").await;
    coder.plan("Add checkout", "1. Ship it").await;
    bridge.stop().await;
    let copies = "INSERT INTO events (team, seq, at, thread, data)
        WITH RECURSIVE numbers (n) AS (SELECT 100 UNION ALL SELECT n + 1 FROM numbers WHERE n < 3000)
        SELECT team, n, at, thread, data FROM numbers, events WHERE data LIKE '%\"submitted\"%'";
    bridge.change_database(copies).await;
    bridge.resume().await;
    dee.open("/").await.says("The build is green");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_thread_shows_its_history_and_the_requests_in_it() {
    let bridge = setup().start().await;
    let (coder, tester) = (bridge.agent("coder"), bridge.agent("tester"));
    let handoff = coder.hand_off("tester", "Test the cart").await.ok();
    tester.act(&handoff, "accept", json!({})).await.ok();
    tester.post("escalations", json!({"title": "Which browsers?", "thread": id(&handoff)})).await.ok();
    tester.act(&handoff, "complete", json!({"text": "All 12 pass"})).await.ok();

    let dee = Person::named(&bridge, "dee").await;
    dee.open("/threads").await.says("Open T Which browsers?").says("Finished C Test the cart coder → tester");
    let page = dee.read(&handoff).await;
    page.says("The checkout ships on Friday").says("Completed by tester").says("Also in this thread");
    page.says("tester accepted 09:00 T tester asked 09:00 Which browsers? T tester completed it 09:00 All 12 pass");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_board_sorts_tasks_by_state_and_names_what_blocks_them() {
    let bridge = setup().start().await;
    let coder = bridge.agent("coder");
    let add = async |task| coder.post("tasks", task).await.ok();
    let (schema, api) = (add(json!({"title": "Schema"})).await, add(json!({"title": "API"})).await);
    add(json!({"title": "Screens", "depends_on": [id(&schema), id(&api)]})).await;
    for (task, action) in [(&schema, "claim"), (&schema, "complete"), (&api, "claim")] {
        coder.post(&format!("/v1/tasks/{}/{action}", id(task)), json!({})).await.ok();
    }
    let board = Person::named(&bridge, "dee").await.open("/tasks").await;
    board.says("In progress · 1 API C coder").says("Done lately · 1 Schema");
    board.says("To do · 1 Screens Unassigned · just now Blocked Waits for API");
}

#[tokio::test(flavor = "multi_thread")]
async fn agents_are_shown_with_their_relationships_and_last_activity() {
    let agents = "[teams.shop.agents.manager]\n[teams.shop.agents.coder]\npeers = [\"tester\"]\n\
                  [teams.shop.agents.tester]\nsupervisor = \"coder\"\npeers = [\"coder\"]";
    let bridge = setup().team("lead = \"manager\"").toml(agents).start().await;
    bridge.agent("coder").hand_off("tester", "Test the cart").await.ok();
    bridge.clock.advance(5 * MINUTE);
    let page = Person::named(&bridge, "dee").await.open("/agents").await;
    page.says(
        "manager Lead Not heard from yet C coder Active 5m ago · works with tester Waits on Test the cart T tester",
    );
    assert_eq!(page.html.matches("<ul class=\"tree\">").count(), 3);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_check_in_shows_its_runs_its_agents_and_what_quiet_hours_saved() {
    let agents = "[teams.shop.agents.coder]\ncommand = ['echo', 'The disk is **90%** full.']\n\
                  [teams.shop.agents.tester]\ncommand = ['echo', 'All clear.']\n[checkins.rounds]\nteam = 'shop'";
    let bridge = setup().team("quiet_hours = \"08:00-10:00\"").toml(agents).start().await;
    for force in [false, true] {
        bridge.clock.advance(MINUTE);
        let run = bridge.admin().post("/v1/checkins/rounds/runs", json!({"force": force})).await.ok();
        bridge.admin().get(&format!("/v1/runs/{}?wait=60", id(&run))).await.ok();
    }
    let dee = Person::named(&bridge, "dee").await;
    let page = dee.open("/checkins").await;
    page.says("1 with news 0 silent 0 incomplete 1 skipped")
        .says("2 launches saved")
        .says("No activity — quiet hours Skipped");
    let [newest] = captures(r#"href="(/runs/[^"]+)""#, &page.html).remove(0);
    dee.open(&newest).await.says("coder 0s News The disk is 90% full.").says("tester 0s Quiet");
    Person::named(&bridge, "gus").await.open("/checkins").await.says("No check-ins yet").omits("rounds");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_audit_log_pages_back_to_its_first_entry() {
    let bridge = setup().team("chats = []").start().await;
    for number in 1..=120 {
        bridge.agent("coder").notify(&format!("Note {number}.")).await;
    }
    let dee = Person::named(&bridge, "dee").await;
    let newest = dee.open("/log").await;
    let [older] = captures(r#"href="(/log\?before=\d+)""#, &newest.says("Tuesday 5 January 2027").html).remove(0);
    let oldest = dee.open(&older).await;
    let notes = captures::<1>(r"Note (\d+)\.", &format!("{}{}", newest.html, oldest.omits("Older entries").html));
    assert_eq!(notes.concat(), (1..=120).rev().map(|number| number.to_string()).collect::<Vec<_>>());
}

#[tokio::test(flavor = "multi_thread")]
async fn someone_on_two_teams_has_one_inbox_and_chooses_the_team_elsewhere() {
    let bridge = setup().toml("members = [\"dee\"]").start().await;
    let coder = bridge.agent("coder");
    coder.ask("From the shop", &[]).await;
    coder.post("/v1/teams/lab/escalations", json!({"title": "From the lab"})).await.ok();
    let dee = Person::named(&bridge, "dee").await;
    dee.open("/").await.says("From the shop").says("From the lab");
    dee.open("/threads?team=shop").await.says("From the shop").omits("From the lab");
    dee.open("/threads?team=LAB").await.says("From the lab").omits("From the shop");
}

#[tokio::test(flavor = "multi_thread")]
async fn what_a_chat_refused_is_shown_and_retried_by_its_own_team_alone() {
    let bridge = setup().start().await;
    let (dee, gus) = (Person::named(&bridge, "dee").await, Person::named(&bridge, "gus").await);
    bridge.settle().await;
    bridge.telegram.kick(bridge.telegram.room);
    bridge.agent("coder").notify("The build is green").await;
    bridge.settle().await;
    dee.open("/").await.says("1 message did not reach a chat");
    let page = dee.open("/delivery").await;
    page.says(&format!("Telegram chat {}", bridge.telegram.room));
    dee.open(&format!("/delivery?chat={}", bridge.telegram.room)).await.says("The build is green");

    bridge.telegram.readmit(bridge.telegram.room);
    gus.open("/delivery").await.says("Nothing is stuck");
    let mut borrowed = gus.open("/account").await.form("Sign out");
    borrowed.path = "/delivery".into();
    gus.send(borrowed).await.says("No delivery has failed");
    dee.send(page.form("Retry")).await.says("Queued 1 message again");
    bridge.telegram.wait_for_text("The build is green").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_waiting_page_hears_of_a_change_in_its_own_teams() {
    let bridge = setup().start().await;
    let (coder, dee) = (bridge.agent("coder"), Person::named(&bridge, "dee").await);
    let [version] = captures(r#"data-version="([^"]*)""#, &dee.open("/").await.html).remove(0);
    let path = format!("/changes?since={version}");
    let elsewhere_then_here = async {
        coder.post("/v1/teams/lab/notices", json!({"text": "Elsewhere"})).await.ok();
        coder.notify("Here").await;
    };
    let (heard, ()) = tokio::join!(dee.open(&path), elsewhere_then_here);
    assert!(heard.html != version && heard.html == dee.open("/changes").await.html);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_tasks_page_offers_what_its_own_team_allows() {
    let bridge = setup().toml("members = ['dee']").start().await;
    let coder = bridge.agent("coder");
    let task = coder.post("tasks", json!({"title": "Build it", "owner": "coder"})).await.ok();
    let dee = Person::named(&bridge, "dee").await;
    // She approves for shop, and is only a member of lab.
    for team in ["shop", "lab"] {
        dee.open(&format!("/tasks?team={team}&task={}", id(&task))).await.says("Build it").says("Drop");
    }
}
