//! What already waits is passed on, when those who were called go away or off call.

use serde_json::json;

use crate::bridge::{ANA, BEN, Bridge, CY, MINUTE, Setup};
use crate::fakes::Platform;

/// The tests start at 09:00, and ben takes over from ana at 09:20.
const ROTA: &str = "[rotas.oncall]\npeople = ['ana', 'ben']\nevery = '1d'\nfrom = '2027-01-04 09:20'";

async fn with_rota() -> Bridge {
    let keys = "escalation = [{ notify = ['oncall'] }]\npatience = { reminder = '1d' }";
    Setup::new().only(Platform::Telegram).team(keys).toml(ROTA).start().await
}

/// Whom each message that names `title` has rung.
fn rung(bridge: &Bridge, title: &str) -> Vec<Vec<i64>> {
    bridge.telegram.saying(title).iter().filter(|message| message.sound).map(|ring| ring.pinged_users()).collect()
}

async fn says(bridge: &Bridge, user: i64, line: &str) {
    bridge.telegram.command(user, bridge.telegram.room, line).await;
    bridge.pass(5 * MINUTE).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn what_waits_in_the_bundle_of_someone_who_goes_away_rings_someone_else_once() {
    let bridge = with_rota().await;
    let coder = bridge.agent("coder");
    coder.post("notices", json!({"text": "Disk at 70%", "to": "oncall"})).await.ok();
    coder.ask("Which cache?", &[]).await;
    coder.post("notices", json!({"text": "Disk at 80%", "to": "oncall"})).await.ok();
    says(&bridge, ANA, "/away 3d").await;
    assert_eq!([rung(&bridge, "Which cache?"), rung(&bridge, "Disk at 80%")], [[[BEN]], [[BEN]]]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_plan_in_the_bundle_of_its_last_approver_rings_them_although_they_are_away() {
    let bridge = with_rota().await;
    says(&bridge, BEN, "/away 3d").await;
    for title in ["Add an index", "Drop a table"] {
        bridge.agent("coder").plan(title, "Do it").await;
    }
    says(&bridge, ANA, "/away 3d").await;
    assert_eq!(rung(&bridge, "Drop a table"), [[ANA, BEN]]);
}

#[tokio::test(flavor = "multi_thread")]
async fn ordinary_questions_pass_to_a_stand_in_or_the_next_shift_in_one_ring() {
    let bridge = with_rota().await;
    for title in ["Which cache?", "Which font?"] {
        bridge.agent("coder").ask(title, &[]).await;
    }
    bridge.pass(5 * MINUTE).await;
    says(&bridge, CY, "/oncall me 10m").await;
    bridge.pass(20 * MINUTE).await;
    assert_eq!(rung(&bridge, "Which font?"), [[ANA], [CY], [ANA], [BEN]]);
    assert_eq!(rung(&bridge, "2 more came in"), [[CY], [ANA], [BEN]]);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_acknowledgement_that_lapses_after_a_handover_rings_whoever_is_on_call_too() {
    let bridge = with_rota().await;
    let page = bridge.agent("coder").post("escalations", json!({"title": "Down", "priority": "urgent"})).await.ok();
    bridge.telegram.tap(ANA, &bridge.telegram.card(&page).await, "Acknowledge").await;
    bridge.pass(31 * MINUTE).await;
    assert_eq!(rung(&bridge, "Down"), [vec![ANA], vec![BEN, ANA]]);
    assert_eq!(bridge.agent("coder").read(&page).await["waiting_for"], json!(["ben"]));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_acknowledgement_ends_when_its_giver_goes_away_but_not_if_they_were_away_already() {
    for priority in ["urgent", "normal"] {
        let bridge = with_rota().await;
        let (coder, side) = (bridge.agent("coder"), &bridge.telegram);
        let question = coder.post("escalations", json!({"title": "Down", "priority": priority})).await.ok();
        side.tap(ANA, &side.card(&question).await, "Acknowledge").await;
        side.command(ANA, side.room, "/away 3d").await;
        bridge.pass(3 * MINUTE).await;
        assert_eq!(rung(&bridge, "Down"), [[ANA], [BEN]]);

        side.tap(ANA, &side.card(&question).await, "Acknowledge").await;
        says(&bridge, CY, "/away 3d").await;
        assert_eq!(coder.read(&question).await["state"], "acknowledged");
    }
}
