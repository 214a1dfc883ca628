//! Absences and stand-ins are planned ahead.

use crate::bridge::{ANA, BEN, CY, HOUR, Setup};
use crate::fakes::Platform;

const DAY: std::time::Duration = std::time::Duration::from_secs(24 * 3600);

fn with_rota() -> Setup {
    let rota = "[rotas.oncall]\npeople = ['ana', 'ben']\nevery = '30d'\nfrom = '2027-01-04 09:00'";
    Setup::new().team("escalation = [{ notify = ['oncall'] }]").toml(rota)
}

#[tokio::test(flavor = "multi_thread")]
async fn what_is_planned_is_shown_and_takes_effect_on_its_day_across_a_restart() {
    let mut bridge = with_rota().only(Platform::Telegram).start().await;
    let side = bridge.telegram.clone();
    let told = side.command(ANA, side.room, "/away 2027-01-07 to 2027-01-09").await.text;
    assert!(told.contains("will be away from Thu 7 Jan 00:00 until Sat 9 Jan 23:59"), "{told}");
    let report = side.command(BEN, side.room, "/oncall cy 2027-01-08 to 2027-01-08").await.text;
    for line in
        ["ana is on call", "Next: ben, from Thu 7 Jan 00:00", "ana is away from Thu 7", "cy stands in from Fri 8"]
    {
        assert!(report.contains(line), "{line} in {report}");
    }
    bridge.restart().await;

    let mut called = Vec::new();
    for day in 6..=10 {
        bridge.pass(DAY).await;
        let coder = bridge.agent("coder");
        let asked = coder.ask(&format!("On day {day}?"), &[]).await;
        called.push(asked["waiting_for"][0].as_str().unwrap().to_owned());
        coder.act(&asked, "withdraw", serde_json::json!({})).await.ok();
    }
    assert_eq!(called, ["ana", "ben", "cy", "ben", "ana"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_gap_in_cover_is_told_when_it_is_made_and_not_again() {
    let bridge = with_rota().start().await;
    let gap = "Nobody is on call for oncall from Wed 20 Jan 00:00 until Mon 25 Jan 23:59";
    for side in bridge.sides() {
        let say = async |user, line: &str| side.command(user, side.room, line).await.text;
        assert!(!say(ANA, "/away 2027-01-18 to 2027-01-25").await.contains("Nobody"));
        assert!(say(BEN, "/away 2027-01-20 to 2027-01-30").await.contains(gap));
        assert!(say(CY, "/oncall").await.contains(gap));
        assert!(!say(CY, "/away until Friday").await.contains("Nobody"));
        assert!(!say(CY, "/oncall me 2027-01-20 to 2027-01-25").await.contains("Nobody"));
        assert!(say(CY, "/oncall ana 2027-01-24 to 2027-01-26").await.contains("ana is away until Mon 25 Jan"));
        assert!(say(CY, "/away 2027-01-25 to 2027-01-26").await.contains("cy was to stand in on oncall then"));
        assert!(say(CY, "/oncall off").await.contains(gap));
        say(CY, "/away off").await;
        for user in [ANA, BEN, CY] {
            assert!(say(user, "/away off").await.contains("are here"));
        }
        bridge.settle().await;
    }
    assert!(!bridge.telegram.saying(gap).is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn what_waits_for_someone_whose_absence_begins_rings_the_next_person() {
    let ladder = "escalation = [{ notify = ['ana'] }, { after = '1d', notify = ['ben'] }]";
    let bridge = Setup::new().only(Platform::Telegram).team(ladder).start().await;
    let side = &bridge.telegram;
    side.command(ANA, side.room, "/away today 11:00 to tomorrow").await;
    let card = side.card(&bridge.agent("coder").ask("Which cache?", &[]).await).await;
    side.tap(ANA, &card, "Acknowledge").await;
    bridge.pass(2 * HOUR).await;
    assert!(side.saying("Which cache?").iter().any(|message| message.sound && message.pings(BEN)));
}
