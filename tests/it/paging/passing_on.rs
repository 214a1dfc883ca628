//! Whoever is called can pass an escalation on.

use super::{emergency, on_call};
use crate::bridge::{ANA, BEN, CY, MINUTE, STRANGER, Side};
use crate::fakes::{Platform, Seen};

/// The message with the names.
async fn offer(side: &Side, user: i64, card: &Seen) -> Seen {
    side.tap(user, card, "Pass on").await;
    let is_offer = |seen: &Seen| seen.text.to_lowercase().contains("who should take");
    side.wait_some("the names", || side.everything().into_iter().rfind(is_offer)).await
}

#[tokio::test(flavor = "multi_thread")]
async fn it_rings_the_one_chosen_and_climbs_on_if_they_stay_silent() {
    for (at, platform) in Platform::ALL.into_iter().enumerate() {
        let bridge = on_call().only(platform).start().await;
        let (coder, side) = (bridge.agent("coder"), &bridge.sides()[at]);
        let asked = coder.ask("Which cache?", &[]).await;
        let card = side.card(&asked).await;
        assert!(side.tap(STRANGER, &card, "Pass on").await.text.contains("not one of them"));
        let names = offer(side, ANA, &card).await;
        assert_eq!(names.labels(), ["ben", "cy"]);
        assert!(side.tap(ANA, &names, "cy").await.text.starts_with("Passed on to cy."));
        side.wait_for_text("ana passed it on to cy.").await;
        assert_eq!(coder.read(&asked).await["waiting_for"], serde_json::json!(["cy"]));

        bridge.pass(16 * MINUTE).await;
        let rung = side.messages().into_iter().filter(|message| message.sound).map(|it| it.pinged_users());
        assert_eq!(Vec::from_iter(rung), [[ANA], [CY], [ANA], [BEN]], "{}", side.transcript());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn it_moves_the_siren_and_is_never_passed_to_someone_who_is_away() {
    let bridge = on_call().only(Platform::Telegram).start().await;
    let side = &bridge.telegram;
    let card = side.card(&emergency(&bridge.agent("monitor"), "The site is down").await).await;
    bridge.sounding(2).await;
    let names = offer(side, ANA, &card).await;
    side.command(CY, side.room, "/away 1d").await;
    assert!(side.tap(ANA, &names, "cy").await.text.contains("cy is away until"));
    assert_eq!(bridge.pagers.sounding().len(), 2);
    side.reply(ANA, &names, "@Ben");
    let is_moved = async || bridge.pagers.sounding().iter().map(|page| page.user).eq([BEN]).then_some(());
    crate::bridge::eventually("the siren to move", is_moved).await;
}
