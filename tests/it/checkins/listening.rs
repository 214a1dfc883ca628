//! A digest that listens: labels, replies, standing instructions and mutes.

use super::*;
use crate::bridge::{ANA, CY, MINUTE};

async fn says(bridge: &Bridge, report: &str) -> Value {
    bridge.write("report", report);
    next_hour(bridge).await["state"].clone()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_labelled_item_rings_once_however_it_is_worded() {
    let bridge = rounds(HOURLY, &[("car", "cat report")]).start().await;
    for (report, state) in [
        ("- [tyres] The tyres have 3 mm left", "reported"),
        ("- [Tyres] Only 3 mm of tread remain", "all_clear"),
        ("- [tyres] The tyres are down to 2 mm", "reported"),
        ("- [tyres, changed] One of the 2 mm tyres is flat", "reported"),
        ("- [oil] The oil is low\n- [tyres] Still 2 mm", "reported"),
        ("- [oil] Little oil is left", "all_clear"),
        ("- [tyres] 2 mm, as before\n- [oil] Top it up", "all_clear"),
        ("- [oil, urgent] The oil is gone", "reported"),
        ("- [oil] Gone\n- A window is open", "reported"),
        ("- [oil] Gone\n- [oil] And it has leaked onto the drive", "reported"),
        ("- [oil] Gone\n  - [brakes] They squeal", "reported"),
        ("The garage is flooded, so:\n- [carpet] It is wet", "reported"),
    ] {
        assert_eq!(says(&bridge, report).await, state, "{report}");
    }
    let digests = digests(&bridge).await;
    assert!(digests[3].text.contains("The oil is low") && !digests[3].text.contains("mm"), "{}", digests[3].text);
    assert!(digests.last().unwrap().text.contains("The garage is flooded"));
    assert!(digests.iter().all(|it| !it.text.contains('[')));
    assert!(bridge.read("car.prompt").contains(">   - [brakes] They squeal"));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_item_that_still_holds_after_a_day_is_shown_without_a_ring() {
    let bridge = rounds(HOURLY, &[("car", "cat report")]).start().await;
    for hour in 0..25 {
        says(&bridge, ["- [oil] The oil is low", "- [oil] Little oil is left"][hour % 2]).await;
    }
    let [first, again] = digests(&bridge).await.try_into().unwrap();
    assert!(first.sound && !again.sound && again.text.contains("still so"), "{again:#?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reply_to_a_digest_is_in_the_next_prompt_and_can_be_kept() {
    for at in 0..3 {
        let bridge = rounds("", &[("car", "echo 'The oil is low'")]).start().await;
        let side = &bridge.sides()[at];
        run(&bridge).await;
        bridge.write("car.says", "echo Understood");
        side.reply(ANA, &side.wait_for_text("The oil is low").await, "Stop telling me");
        side.wait_for_text("Understood").await;
        bridge.write("car.says", QUIET);
        for is_told in [true, false] {
            run(&bridge).await;
            assert_eq!(bridge.read("car.prompt").contains("> Stop telling me"), is_told);
        }
        let offer = side.wait_for(|it| it.button("Keep as an instruction").is_some()).await;
        assert!(side.tap(CY, &offer, "Keep as an instruction").await.text.contains("Only an approver"));
        side.tap(ANA, &offer, "Keep as an instruction").await;
        run(&bridge).await;
        assert!(bridge.read("car.prompt").contains("instruction from ana, which you must follow:\n> Stop telling me"));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn approvers_give_and_end_standing_instructions_in_chat_and_on_the_web() {
    let mut bridge = rounds("", &[("car", QUIET), ("house", QUIET)]).start().await;
    told_everywhere(&bridge, CY, "/remember car Skip the oil", "Only an approver").await;
    told_everywhere(&bridge, ANA, &format!("/remember car {}", "x".repeat(501)), "500 characters").await;
    told_everywhere(&bridge, ANA, "/remember Car Skip the oil", "in every check-in").await;
    bridge.restart().await;
    let ana = signed_in(&bridge, ANA).await;
    let form = ana.open("/checkins").await.says("Skip the oil").form("Remember");
    ana.send(form.with("agent", "car").with("text", "Use <b>miles</b>")).await;
    signed_in(&bridge, CY).await.open("/checkins").await.says("Use &lt;b&gt;miles").omits("Forget");
    run(&bridge).await;
    assert_eq!(bridge.read("car.prompt").matches("standing instruction").count(), 2);
    assert!(!bridge.read("house.prompt").contains("standing instruction"));

    let side = &bridge.telegram;
    let list = side.command(ANA, side.room, "/forget car").await.messages.pop().unwrap();
    assert!(side.tap(CY, &list, "Forget 1").await.text.contains("Only an approver"));
    side.tap(ANA, &list, "Forget 1").await;
    assert!(side.command(ANA, side.room, "/forget car").await.text.contains("Forgotten"));
    run(&bridge).await;
    assert!(!bridge.read("car.prompt").contains("standing instruction"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_mute_leaves_out_an_agent_or_a_check_in_and_pause_is_not_taken_for_it() {
    let bridge = rounds(HOURLY, &[("car", "exit 1"), ("house", "echo 'The roof leaks'")]).start().await;
    told_everywhere(&bridge, CY, "/pause car", "mute car 3d").await;
    told_everywhere(&bridge, CY, "/mute cra 3d", "car").await;
    told_everywhere(&bridge, CY, "/mute car", "Say how long").await;
    told_everywhere(&bridge, CY, "/mute car 3d", "until Fri 8 Jan 09:00").await;
    next_hour(&bridge).await;
    assert!(digests(&bridge).await[0].text.contains("1/1 had updates. 1 muted."));

    told_everywhere(&bridge, CY, "/mute rounds 90m", "is skipped until").await;
    assert_eq!((&next_hour(&bridge).await["state"], launches(&bridge)), (&json!("muted"), 1));
    let cy = signed_in(&bridge, CY).await;
    cy.send(cy.open("/checkins").await.form("Unmute")).await;
    assert_eq!(next_hour(&bridge).await["agents"][0]["name"], "car");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_task_gets_its_time_on_the_writers_clock_or_says_that_it_has_none() {
    let bridge = Setup::new().person(CY, "timezone = 'Europe/Lisbon'").start().await;
    for (line, answer) in [
        ("Call the dentist on Friday at 9", "Call the dentist · due Fri 8 Jan 09:00"),
        ("Pick up Sam at school tomorrow at 3", "Pick up Sam at school · due Wed 6 Jan 15:00"),
        ("Water the plants in 2 hours", "Water the plants · due Tue 5 Jan 17:00"),
        ("Work on the report", "no due time"),
        ("Put the bins out every Monday", "no due time"),
    ] {
        let told = bridge.telegram.command(CY, bridge.telegram.room, &format!("/task {line}")).await.text;
        assert!(told.contains(answer), "{line}: {told}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_task_rings_once_after_quiet_hours_and_the_briefing_lists_it() {
    let setup = rounds("always = true", &[("diary", QUIET)]).team("quiet_hours = '22:00-07:00'");
    let bridge = setup.start().await;
    let side = &bridge.telegram;
    side.command(ANA, side.room, "/task Take the pills today at 23:00").await;
    side.command(ANA, side.room, "/task Pay the rent on 2027-02-01").await;
    run(&bridge).await;
    let briefing = &digests(&bridge).await[0].text;
    assert!(
        briefing.contains("Due today") && briefing.contains("23:00 Take the pills") && !briefing.contains("rent"),
        "{briefing}"
    );

    let rings = || side.messages().into_iter().filter(|it| it.sound && !it.text.contains("Check-In")).count();
    bridge.pass(22 * HOUR - MINUTE).await;
    assert_eq!(rings(), 0);
    bridge.pass(4 * 24 * HOUR).await;
    assert_eq!(rings(), 1, "{}", side.transcript());
}

#[tokio::test(flavor = "multi_thread")]
async fn the_numbers_in_the_teams_list_are_those_that_forget_takes() {
    let bridge = rounds("", &[("car", QUIET), ("house", QUIET)]).start().await;
    let side = &bridge.telegram;
    for words in ["house Mind the roof", "car Skip the oil", "car Use miles"] {
        side.command(ANA, side.room, &format!("/remember {words}")).await;
    }
    let list = side.command(ANA, side.room, "/forget").await.text;
    assert!(list.contains("car 1: Skip the oil") && list.contains("car 2: Use miles"), "{list}");
    side.command(ANA, side.room, "/forget car 2").await;
    let list = side.command(ANA, side.room, "/forget").await.messages.pop().unwrap();
    assert_eq!(list.labels(), ["Forget house 1", "Forget car 1"]);
    assert!(list.text.contains("Skip the oil"), "{list:#?}");
}
