//! What is wrong stands out, however much else there is.

use serde_json::json;

use super::person::{Person, captures};
use super::setup;
use crate::bridge::{ANA, HOUR, eventually, id};
use crate::fakes::{Call, Fault};

#[tokio::test(flavor = "multi_thread")]
async fn a_request_about_to_expire_gets_a_card_behind_any_backlog() {
    let bridge = setup().team("chats = []").start().await;
    let coder = bridge.agent("coder");
    coder.notify("The cache is rebuilt").await;
    for number in 0..60 {
        coder.plan(&format!("Old plan {number}"), "Wait").await;
    }
    coder.post("plans", json!({"title": "Renew", "body": "The certificate ends today", "expires_in": "5m"})).await.ok();
    let page = Person::named(&bridge, "dee").await.open("/").await;
    page.says("The certificate ends today").says("21 more wait in Threads").says("The cache is rebuilt");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_chat_that_takes_no_messages_shows_in_the_inbox_and_in_status_of_its_own_team() {
    let bridge = setup().start().await;
    let (dee, gus) = (Person::named(&bridge, "dee").await, Person::named(&bridge, "gus").await);
    bridge.settle().await;
    bridge.telegram.fail_next(Call::Send, 100, Fault::ServerError);
    bridge.agent("coder").notify("The build is green").await;
    let words = "The last message to a Telegram chat did not go through";
    eventually("the banner", async || dee.open("/").await.html.contains(words).then_some(())).await;
    assert!(bridge.discord.command(ANA, bridge.discord.room, "/status").await.text.contains(words));
    gus.open("/").await.omits(words);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stopped_agent_has_not_failed_and_a_failed_one_shows_everywhere() {
    let agents = "[teams.shop.agents.slow]\ncommand = ['sleep', '100']\n[teams.shop.agents.quick]\ncommand = ['echo', 'Disk full']\n\
                  [teams.shop.agents.bad]\ncommand = ['false']\n\
                  [checkins.rounds]\nteam = 'shop'\nagents = ['slow', 'quick']\n[checkins.broken]\nteam = 'shop'\nagents = ['bad']";
    let bridge = setup().toml(agents).start().await;
    let (admin, dee) = (bridge.admin(), Person::named(&bridge, "dee").await);
    let stopped = format!("/runs/{}", id(&admin.post("/v1/checkins/rounds/runs", json!({})).await.ok()));
    eventually("the report", async || dee.open(&stopped).await.html.contains("Disk full").then_some(())).await;
    bridge.telegram.command(ANA, bridge.telegram.room, "/stop all").await;
    assert!(bridge.telegram.wait_for_text("1 stopped").await.text.contains("slow: stopped by a person"));
    dee.open(&stopped).await.says("Stopped").omits("Failed");

    let failed = admin.post("/v1/checkins/broken/runs", json!({"force": true})).await.ok();
    admin.get(&format!("/v1/runs/{}?wait=60", id(&failed))).await.ok();
    let log = dee.open("/log").await;
    assert!(log.says("Check-in failed").html.contains(&format!("/runs/{}", id(&failed))));
    dee.open("/agents").await.says("bad Last launch failed").omits("slow Last launch failed");
    dee.open("/threads?state=failed").await.omits("Nothing matches");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_overdue_handoff_marks_its_agent_behind_any_backlog() {
    let bridge = setup().team("chats = []").toml("[teams.shop.agents.coder]\n[teams.shop.agents.tester]").start().await;
    let coder = bridge.agent("coder");
    for number in 0..25 {
        coder.hand_off("tester", &format!("Job {number}")).await.ok();
    }
    let brief = json!({"to": "tester", "task": "Late", "context": "a", "inputs": "b", "expected_output": "c", "deadline": "1h"});
    bridge.clock.advance(crate::bridge::MINUTE);
    coder.post("handoffs", brief).await.ok();
    let dee = Person::named(&bridge, "dee").await;
    dee.open("/agents").await.omits("Overdue");
    coder.post("tasks", json!({"title": "Chore", "owner": "coder", "due": "30m"})).await.ok();
    bridge.clock.advance(HOUR);
    dee.open("/agents").await.says("tester Overdue").says("Due 10:01 : Late").says("Task Due 09:31 : Chore");
}

#[tokio::test(flavor = "multi_thread")]
async fn finished_tasks_page_back_to_the_first() {
    let bridge = setup().team("chats = []").start().await;
    let coder = bridge.agent("coder");
    for number in 1..=25 {
        let task = coder.post("tasks", json!({"title": format!("Chore {number}.")})).await.ok();
        for action in ["claim", "complete"] {
            coder.post(&format!("/v1/tasks/{}/{action}", id(&task)), json!({})).await.ok();
        }
    }
    let dee = Person::named(&bridge, "dee").await;
    let [older] =
        captures(r#"href="(/tasks\?[^"]*after=20)""#, &dee.open("/tasks").await.omits("Chore 1.").html).remove(0);
    dee.open(&older.replace("&amp;", "&")).await.says("Chore 1.").omits("Chore 25.").omits("Tasks done earlier");
}
