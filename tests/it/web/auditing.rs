//! An auditor's questions, on the page, in its export and on the command line.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::person::{Person, captures};
use super::setup;
use crate::bridge::{ANA, Bridge, HOUR, Setup, id};

fn hash(body: &str) -> String {
    hex::encode(Sha256::digest(body))
}

/// Ana approves first on 5 January, a text that is then revised on the 6th, and last on the 7th.
async fn three_approvals() -> (Bridge, Person, [Value; 3]) {
    let bridge = setup().team("quorum = 2").start().await;
    let (coder, dee) = (bridge.agent("coder"), Person::named(&bridge, "dee").await);
    let ana_approves =
        async |plan: &Value| bridge.telegram.tap(ANA, &bridge.telegram.card(plan).await, "Approve").await;
    let first = coder.plan("Rotate the keys", "Body 1").await;
    ana_approves(&first).await;
    dee.press(&first, "Approve", &[]).await;
    bridge.pass(24 * HOUR).await;
    let second = coder.plan("=1+1", "Body 2").await;
    ana_approves(&second).await;
    coder.act(&second, "revise", json!({"title": "Renamed", "body": "Never approved"})).await.ok();
    coder.act(&second, "withdraw", json!({})).await.ok();
    bridge.pass(24 * HOUR).await;
    let third = coder.plan("Drop the cache", "Body 3").await;
    dee.press(&third, "Approve", &[]).await;
    ana_approves(&third).await;
    (bridge, dee, [first, second, third])
}

#[tokio::test(flavor = "multi_thread")]
async fn the_page_lists_each_approval_with_what_was_approved_even_after_its_person_has_left() {
    let (bridge, dee, [first, ..]) = three_approvals().await;
    bridge.edit_config("[\"ana\", \"dee\"", "[\"dee\"");
    bridge.reload().await.ok();
    let page = dee.open("/log?kind=approved&by=Ana").await;
    assert!(page.html.contains(r#"<option value="ana">"#));
    let hashes = captures::<1>(r"SHA-256 (\w+)", &page.html).concat();
    assert_eq!(hashes, ["Body 3", "Body 2", "Body 1"].map(hash));
    page.says("Tuesday 5 January 2027 09:00 ana on Telegram Rotate the keys").says("=1+1").omits("Renamed");

    let one_day = dee.open("/log?kind=approved&by=ana&since=2027-01-06&until=2027-01-06").await;
    one_day.says("=1+1").omits("Rotate").omits("Drop the cache");
    dee.open("/log?until=2027-01-04").await.says("No entry matches");
    dee.open("/log?since=soon").await.is(422);

    for words in ["rotate+KEYS", id(&first)] {
        let found = dee.open(&format!("/log?q={words}")).await;
        found.says("coder Rotate the keys Submitted").says("ana on Telegram").says("dee on the web").omits("cache");
    }

    let export = dee.open(&one_day.link("Export all")).await;
    assert!(export.header("content-disposition").starts_with("attachment"));
    let [head, row] = Vec::from_iter(export.html.trim_start_matches('\u{feff}').lines()).try_into().unwrap();
    assert_eq!(head, "time,team,kind,by,via,request,title,sha256,text");
    assert!(row.starts_with(r#""2027-01-06T09:00:00-06:00","shop","voted","ana","telegram","#), "{row}");
    assert!(row.ends_with(&format!(r#","'=1+1","{}","""#, hash("Body 2"))), "{row}");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_command_lists_the_same_approvals() {
    let (bridge, ..) = three_approvals().await;
    let log = async |more: &str| {
        let ran = bridge.run(&format!("log --team shop --kind approved --actor ana {more}")).await;
        Vec::from_iter(ran.exits(0).lines().map(String::from))
    };
    let rows = log("").await;
    assert_eq!(rows.len(), 3);
    assert!(
        rows[0].ends_with(&format!("ana via telegram  \"Rotate the keys\"  sha256 {}", hash("Body 1"))),
        "{rows:?}"
    );
    assert_eq!(log("--until 2027-01-06T18:00:00Z").await, rows[..2]);
    assert_eq!(log("--since 2027-01-06T03:00:00Z --until 2027-01-06T18:00:00Z").await, rows[1..2]);
    // A day counts to its end, in the zone that the rows are in.
    assert_eq!(log(&format!("--until {}", &rows[0][..10])).await, rows[..1]);
    let csv = log("--csv").await;
    assert!(csv.len() == 4 && csv[0].starts_with("time,") && csv[2].contains(r#""'=1+1""#), "{csv:?}");
    assert_eq!(log("--csv --until 2020-01-01").await, csv[..1]);
    bridge.run("log --csv --json").await.exits(2);
    bridge.admin().get("/v1/teams/shop/events?kind=nonsense").await.refused(422);
}

#[tokio::test(flavor = "multi_thread")]
async fn all_of_a_viewers_teams_are_paged_and_exported_as_one_log() {
    let bridge = setup().team("chats = []").toml("members = ['dee']\n[teams.far]\napprovers = ['gus']").start().await;
    let coder = bridge.agent("coder");
    for number in 0..180 {
        bridge.clock.advance(crate::bridge::SECOND);
        let team = ["shop", "lab", "far"][number % 3];
        coder.post(&format!("/v1/teams/{team}/notices"), json!({"text": format!("Note {number}.")})).await.ok();
    }
    let dee = Person::named(&bridge, "dee").await;
    let notes = |text: &str| captures::<1>(r"Note (\d+)\.", text).concat();
    let expected = Vec::from_iter((0..180).rev().filter(|number| number % 3 < 2).map(|number| number.to_string()));
    let newest = dee.open("/log?kind=notice").await;
    let oldest = dee.open(&newest.says("coder · lab").link("Older entries")).await;
    assert_eq!(notes(&format!("{}{}", newest.html, oldest.omits("Older entries").html)), expected);
    assert_eq!(notes(&dee.open(&oldest.link("Export all")).await.html), expected);
    assert_eq!(notes(&dee.open("/log.csv?team=lab").await.html).len(), 60);
    dee.open("/log.csv?team=far").await.is(404);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_times_in_a_row_are_in_the_zone_that_the_page_names() {
    let ivy = "[people.ivy]\ntimezone = 'Asia/Tokyo'\n[rotas.oncall]\npeople = ['ana', 'ivy']\nevery = '7d'\nfrom = '2027-01-04'";
    let team = "approvers = ['ana', 'ivy']\nescalation = [{ notify = ['oncall'] }]";
    let bridge = Setup::new().team(team).toml(ivy).start().await;
    let ivy = Person::named(&bridge, "ivy").await;
    ivy.open("/account").await.says("ana is on call for oncall Next: ivy, from Mon 11 Jan 15:00");
    for command in ["/oncall ivy 2h", "/away 1d", "/away 18 Jan to 19 Jan"] {
        bridge.telegram.command(ANA, bridge.telegram.room, command).await;
    }
    ivy.open("/account").await.says("You are on call for oncall");
    let page = ivy.open("/log").await;
    page.says("Asia/Tokyo").says("ana is away until Thu 7 Jan 00:00").says("ivy covers oncall until Wed 6 Jan 02:00");
    page.says("ana will be away from Mon 18 Jan 15:00 until Wed 20 Jan 14:59");
}
