//! One page of a search looks at a part of a long history, and its pages together miss nothing.

use serde_json::{Value, json};

use crate::bridge::{Bridge, MINUTE, Setup, id};
use crate::web::person::{Page, Person, captures};

fn setup() -> Setup {
    Setup::new()
        .team("chats = []\napprovers = ['dee']\nmembers = []")
        .toml("[people.dee]\n[teams.lab]\napprovers = ['dee']")
}

fn numbers(count: usize) -> String {
    format!(
        "WITH RECURSIVE numbers (n) AS (SELECT CAST(1 AS BIGINT) UNION ALL SELECT n + 1 FROM numbers WHERE n < {count})"
    )
}

async fn change_database(bridge: &mut Bridge, statement: String) {
    bridge.stop().await;
    bridge.change_database(&statement).await;
    bridge.resume().await;
    bridge.clock.advance(MINUTE);
}

async fn withdrawn(bridge: &Bridge, title: &str) -> Value {
    let coder = bridge.agent("coder");
    let plan = coder.act(&coder.plan(title, "Ship it").await, "withdraw", json!({})).await.ok();
    bridge.clock.advance(MINUTE);
    plan
}

/// Adds so many finished plans, which match no search.
async fn add_plans(bridge: &mut Bridge, count: usize) {
    let plan = withdrawn(bridge, "Routine").await;
    let copies = format!(
        "INSERT INTO requests (id, team, kind, author, target, root, created_at, closed_at, active_at, state, summary, data) {}
         SELECT id || n, team, kind, author, target, id || n, created_at, closed_at, active_at, state,
             REPLACE(summary, id, id || n), REPLACE(data, id, id || n)
         FROM numbers, requests WHERE id = '{}'",
        numbers(count),
        id(&plan)
    );
    change_database(bridge, copies).await;
}

/// Adds so many events to the log of `shop`, which match no search.
async fn add_events(bridge: &mut Bridge, count: usize) {
    bridge.agent("coder").notify("Routine").await;
    let copies = format!(
        "INSERT INTO events (team, seq, at, data) {} SELECT team, seq + n, at, data FROM numbers, events
         WHERE team = 'shop' AND seq = (SELECT MAX(seq) FROM events WHERE team = 'shop')",
        numbers(count)
    );
    change_database(bridge, copies).await;
}

/// What each page has found, from the first to the one with no `link`.
async fn found_on_pages(person: &Person, path: &str, link: &str) -> Vec<Vec<String>> {
    let found = |page: &Page| captures::<1>(r"Needle (\w+)", &page.text()).concat();
    let (mut page, mut all) = (person.open(path).await, Vec::new());
    while page.text().contains(link) {
        all.push(found(page.says("This page has searched back to").omits("Nothing")));
        page = person.open(&page.link(link)).await;
    }
    all.push(found(&page));
    all
}

#[tokio::test(flavor = "multi_thread")]
async fn requests_far_apart_are_found_by_the_api_the_command_and_the_web() {
    let mut bridge = setup().start().await;
    let dee = Person::named(&bridge, "dee").await;
    let oldest = withdrawn(&bridge, "Needle old").await;
    dee.press(&oldest, "Send comment", &[("text", "Mind the haystack")]).await;
    bridge.clock.advance(MINUTE);
    add_plans(&mut bridge, 6100).await;
    withdrawn(&bridge, "Needle new one").await;

    let (mut pages, mut after) = (Vec::new(), Some(String::new()));
    while let Some(place) = after {
        let page = bridge.admin().get(&format!("/v1/teams/shop/requests?state=all&q=needle&limit=5{place}")).await.ok();
        pages.push(page["items"].as_array().unwrap().len());
        after = page["next"].as_str().map(|next| format!("&after={next}"));
    }
    assert_eq!(pages, [1, 0, 1]);
    assert_eq!(bridge.admin().get("/v1/teams/shop/requests?state=all&q=needle").await.items().len(), 2);
    let listed = bridge.run("--team shop request list needle --limit 2").await;
    assert_eq!(captures::<1>(r"Needle (\w+)", listed.exits(0)).concat(), ["old", "new"]);

    let link = "Older matching threads";
    assert_eq!(found_on_pages(&dee, "/threads?team=shop&q=needle", link).await, [&["new"][..], &[], &["old"]]);
    assert_eq!(found_on_pages(&dee, "/threads?team=shop&q=haystack", link).await, [&[][..], &[], &["old"]]);
    let second = dee.open(&dee.open("/threads?team=shop&q=needle+one").await.link(link)).await;
    dee.open(&second.link(link)).await.says("No older matches").omits("Nothing matches");
}

#[tokio::test(flavor = "multi_thread")]
async fn events_far_apart_come_in_order_of_time_although_one_log_is_much_longer() {
    let mut bridge = setup().start().await;
    let dee = Person::named(&bridge, "dee").await;
    let note = async |bridge: &Bridge, team: &str, text: &str| {
        bridge.agent("coder").post(&format!("/v1/teams/{team}/notices"), json!({"text": text})).await.ok();
        bridge.clock.advance(MINUTE);
    };
    note(&bridge, "lab", "Needle first").await;
    // The withdrawal is found by its request's title.
    withdrawn(&bridge, "Needle second").await;
    // As migration 17 leaves some events.
    change_database(&mut bridge, "UPDATE events SET thread = '' WHERE thread IS NOT NULL".into()).await;
    note(&bridge, "lab", "Needle third").await;
    add_events(&mut bridge, 26_000).await;
    note(&bridge, "lab", "Needle fourth").await;
    note(&bridge, "shop", "Needle fifth").await;

    let expected = [&["fifth", "fourth"][..], &["third", "second", "second", "first"]];
    assert_eq!(found_on_pages(&dee, "/log?q=needle", "Older entries").await, expected);
    let export = dee.open("/log.csv?q=needle").await.html;
    let rows = export.lines().filter_map(|row| captures::<1>(r"Needle (\w+)", row).concat().pop());
    assert_eq!(Vec::from_iter(rows), expected.concat());
    dee.open(&dee.open("/log?q=fifth").await.link("Older entries")).await.says("No older matches").says("Export all");
    let latest = bridge.run("--team shop log --last 1 --kind withdrawn").await;
    assert!(latest.exits(0).contains("Needle second"), "{latest:?}");
}
