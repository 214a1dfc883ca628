//! Rotas, absences, and calls to one person.

use serde_json::{Value, json};

use crate::bridge::{ANA, Agent, BEN, Bridge, CY, HOUR, MINUTE, STRANGER, Setup, Side};
use crate::fakes::{ChatKind, Platform};

/// The tests start on Tuesday the 5th at 09:00.
const ROTA: &str = "[rotas.oncall]\npeople = [\"ana\", \"Ben\"]\nevery = \"7d\"\nfrom = \"2026-12-30 09:00\"";
const LADDER: &str = r#"escalation = [{ notify = ["OnCall"] }, { after = "10m", notify = ["cy"] }]"#;

async fn with_rota() -> Bridge {
    Setup::new().team(LADDER).toml(ROTA).start().await
}

async fn page(agent: &Agent, title: &str) -> Value {
    agent.post("escalations", json!({"title": title, "priority": "urgent"})).await.ok()
}

/// Whom each message about `title` in the team's chat has rung.
fn rung(side: &Side, title: &str) -> Vec<Vec<i64>> {
    let rang = side.saying(title).into_iter().filter(|message| message.room == side.room && message.sound);
    rang.map(|message| message.pinged_users()).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_rota_calls_whoever_is_on_when_the_step_fires_and_tells_who_comes_on() {
    let mut bridge = with_rota().await;
    let coder = bridge.agent("coder");
    assert_eq!(page(&coder, "First").await["waiting_for"], json!(["ana"]));
    bridge.settle().await;
    for side in bridge.sides() {
        let told = side.command(CY, side.room, "/oncall").await.text;
        assert!(
            told.contains("ana is on call for oncall") && told.contains("Next: ben, from Wed 6 Jan 09:00"),
            "{told}"
        );
        assert_eq!(rung(&side, "First"), [[ANA]]);
    }

    bridge.restart().await;
    bridge.pass(24 * HOUR).await;
    assert_eq!(rung(&bridge.telegram, "ben is on call for oncall until Wed 13 Jan 09:00"), [[BEN]]);
    assert_eq!(bridge.events("on_call").await.len(), 1);
    assert_eq!(page(&coder, "Second").await["waiting_for"], json!(["ben"]));
    let checked = bridge.run("check").await;
    assert!(checked.exits(0).contains("Rota oncall has"), "{checked:#?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn someone_stands_in_until_the_time_is_up_or_it_is_called_off() {
    for at in 0..Platform::ALL.len() {
        let bridge = with_rota().await;
        let (coder, side) = (bridge.agent("coder"), &bridge.sides()[at]);
        let on_call = async |title| {
            coder.post("escalations", json!({"title": title, "priority": "low"})).await.ok()["waiting_for"].clone()
        };
        assert!(side.command(STRANGER, side.room, "/oncall cy 2h").await.text.contains("Not done"));
        assert!(side.command(ANA, side.room, "/oncall bne 2h").await.text.contains("ben"));
        assert!(side.command(ANA, side.room, "/oncall ben soon").await.text.contains("Say when"));
        assert_eq!(on_call("A").await, json!(["ana"]));

        assert!(side.command(ANA, side.room, "/oncall Cy 2h").await.text.contains("cy is on call"));
        assert_eq!(on_call("B").await, json!(["cy"]));
        bridge.pass(2 * HOUR).await;
        assert_eq!(on_call("C").await, json!(["ana"]));
        side.command(BEN, side.room, "/oncall me").await;
        assert!(side.command(BEN, side.room, "/oncall off").await.text.contains("ana is on call"));
        let by: Vec<_> = bridge
            .events("on_call")
            .await
            .into_iter()
            .filter_map(|event| event["by"].as_str().map(String::from))
            .collect();
        assert_eq!(by, ["ana", "ben", "ben"]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn those_who_are_away_are_passed_over_but_somebody_is_always_called() {
    let bridge = with_rota().await;
    let (coder, [telegram, discord, _]) = (bridge.agent("coder"), bridge.sides());
    let called_for = async |title| {
        let question = page(&coder, title).await;
        bridge.settle().await;
        assert_eq!(rung(&telegram, title), rung(&discord, title));
        telegram.reply(ANA, &telegram.card(&question).await, "Seen");
        coder.outcome(&question).await;
        rung(&telegram, title)
    };
    assert!(telegram.command(ANA, telegram.room, "/away 3d").await.text.contains("away until Fri 8 Jan 09:00"));
    assert_eq!(called_for("One").await, [[BEN]]);
    let plan = coder.post("plans", json!({"title": "Hotfix", "body": "Now", "priority": "urgent"})).await.ok();
    assert_eq!(discord.card(&plan).await.pinged_users(), [BEN]);

    discord.command(BEN, discord.room, "/away 1d").await;
    assert_eq!(called_for("Two").await, [[CY]], "the empty step is skipped at once");
    discord.command(CY, discord.room, "/away 1d").await;
    assert_eq!(called_for("Three").await, [[ANA, BEN, CY]]);
    discord.command(ANA, discord.room, "/away off").await;
    assert_eq!(called_for("Four").await, [[ANA]]);
    assert_eq!(bridge.events("away").await.len(), 4);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_later_step_with_nobody_left_gives_way_at_once() {
    let ladder = r#"escalation = [{ notify = ["ana"] }, { after = "10m", notify = ["ben"] }, { after = "1h", notify = ["cy"] }]"#;
    let bridge = Setup::new().team(ladder).start().await;
    page(&bridge.agent("coder"), "Down").await;
    bridge.discord.command(BEN, bridge.discord.room, "/away 1d").await;
    bridge.pass(11 * MINUTE).await;
    assert_eq!(rung(&bridge.telegram, "Down"), [[ANA], [CY]]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_page_that_is_acknowledged_and_left_rings_that_person_and_then_climbs_on() {
    let mut bridge = with_rota().await;
    let (coder, side) = (bridge.agent("coder"), bridge.discord.clone());
    let (left, routine) = (page(&coder, "Down").await, coder.ask("Which font?", &[]).await);
    for question in [&left, &routine] {
        side.tap(BEN, &side.card(question).await, "Acknowledge").await;
    }
    bridge.pass(29 * MINUTE).await;
    assert_eq!(rung(&side, "Down"), [[ANA]]);
    bridge.restart().await;
    bridge.pass(12 * MINUTE).await;
    assert_eq!(rung(&side, "Down"), [[ANA], [BEN], [CY]]);
    assert_eq!(coder.read(&routine).await["state"], "acknowledged");

    side.tap(CY, &side.card(&left).await, "Acknowledge").await;
    side.tap_and_type(CY, &side.card(&left).await, "Reply", "Rolled back").await;
    bridge.pass(2 * HOUR).await;
    assert_eq!(rung(&side, "Down").len(), 3);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_notice_or_question_to_one_person_or_a_rota_rings_only_them() {
    let bridge = Setup::new().team("patience = { bundle = \"off\" }").toml(ROTA).toml("[people.dee]").start().await;
    let (coder, side) = (bridge.agent("coder"), &bridge.telegram);
    side.add_chat(ChatKind::Direct(CY));
    let asked = coder.post("escalations", json!({"title": "Which logo?", "to": "CY"})).await.ok();
    assert_eq!((&asked["to"], &asked["waiting_for"]), (&json!("cy"), &json!(["cy"])));
    bridge.run("notify --as coder --to oncall 'Disk at 80%'").await.exits(0);
    bridge.pass(31 * MINUTE).await;
    assert_eq!(rung(side, "Disk at"), [[ANA]]);
    let pinged = bridge
        .sides()
        .into_iter()
        .flat_map(|side| side.saying("Which logo?"))
        .flat_map(|message| message.pinged_users());
    assert_eq!(Vec::from_iter(pinged), [CY, CY]);

    for route in ["escalations", "notices"] {
        let words = if route == "notices" { "text" } else { "title" };
        assert!(coder.post(route, json!({words: "Hi", "to": "dee"})).await.refused(422).contains("not on this team"));
    }
    assert!(coder.post("notices", json!({"text": "Hi", "to": "oncal"})).await.refused(422).contains("`oncall`"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_mistake_in_a_rota_names_its_cause() {
    let bridge = with_rota().await;
    for (old, new, cause) in [
        ("\"Ben\"]", "\"bne\"]", "[people.bne]"),
        ("2026-12-30 09:00", "30/12/2026", "first handover"),
        ("[rotas.oncall]", "[rotas.Ana]", "a person's name"),
        ("[\"ana\", \"Ben\"]", "[]", "at least one person"),
    ] {
        bridge.edit_config(old, new);
        assert!(bridge.reload().await.refused(422).contains(cause), "{cause}");
        bridge.edit_config(new, old);
    }
    bridge.edit_config("\"2026-12-30 09:00\"", "2026-12-30 09:00:00");
    bridge.reload().await.ok();
}

#[tokio::test(flavor = "multi_thread")]
async fn an_urgent_call_to_one_person_climbs_on_to_the_teams_ladder() {
    let bridge = with_rota().await;
    let page = json!({"title": "Down", "priority": "urgent", "to": "ben"});
    bridge.agent("coder").post("escalations", page).await.ok();
    bridge.pass(16 * MINUTE).await;
    assert_eq!(rung(&bridge.telegram, "Down"), [[BEN], [ANA], [CY]]);
}

#[tokio::test(flavor = "multi_thread")]
async fn going_away_passes_an_open_page_on_and_ends_the_wait_for_a_bundle() {
    let bridge = with_rota().await;
    let (coder, side) = (bridge.agent("coder"), &bridge.telegram);
    let down = page(&coder, "Down").await;
    for title in ["First", "Second"] {
        coder.post("plans", json!({"title": title, "body": "Now", "approvers": ["ana"]})).await.ok();
    }
    side.command(ANA, side.room, "/away 1d").await;
    bridge.pass(3 * MINUTE).await;
    assert_eq!(rung(side, "Down"), [[ANA], [BEN]]);
    assert_eq!(rung(side, "Second"), [[ANA]], "nobody else may approve it");
    assert!(side.tap(BEN, &side.card(&down).await, "Acknowledge").await.text.contains("in 30m, you are rung again"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_bare_number_is_asked_for_its_unit() {
    let bridge = with_rota().await;
    for side in bridge.sides() {
        for command in ["/away 3", "/quiet 3", "/oncall ben 3"] {
            let told = side.command(ANA, side.room, command).await.text;
            assert!(told.contains("3 of what?") && told.contains("3d for days"), "{command}: {told}");
        }
    }
    assert!(bridge.events("away").await.is_empty() && bridge.events("quieted").await.is_empty());
}
