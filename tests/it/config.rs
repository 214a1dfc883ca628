//! A wrong config stops the start and says how to mend it. A wrong reload changes nothing.

use crate::bridge::{ANA, Bridge, Setup};
use crate::fakes::Platform;

#[tokio::test(flavor = "multi_thread")]
async fn a_typo_stops_the_start_with_its_line_and_the_likely_fix() {
    let typos = [
        ("approvers =", "aprovers =", "`approvers`"),
        ("America/Chicago", "Europe/Lisbn", "Europe/Lisbon"),
        (r#"["ana", "ben"]"#, r#"["ana", "benn"]"#, "`ben`"),
        ("members =", "quorum = 3\nmembers =", "quorum"),
        ("members =", "quiet_hours = \"late\"\nmembers =", "22:00-06:00"),
    ];
    for (right, wrong, fix) in typos {
        let bridge = Setup::new().prepare();
        bridge.edit_config(right, wrong);
        let line =
            1 + bridge.read("crewline.toml").lines().position(|it| it.contains(wrong.lines().next().unwrap())).unwrap();
        for verb in ["serve", "check"] {
            let ran = bridge.run(verb).await;
            ran.exits(2);
            let said = [fix, "crewline.toml", &line.to_string()].iter().all(|part| ran.stderr.contains(part));
            assert!(said, "line {line}: {ran:#?}");
        }
        assert!(!bridge.path("state").exists());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_bad_reload_keeps_the_last_good_config() {
    let bridge = Bridge::start().await;
    bridge.edit_config("approvers =", "aprovers =");
    assert!(bridge.reload().await.refused(422).contains("aprovers"));
    assert!(bridge.status().await["config_error"].is_string());
    let plan = bridge.agent("coder").plan("Deploy", "x").await;
    assert!(bridge.discord.tap(ANA, &bridge.discord.card(&plan).await, "Approve").await.text.starts_with("Approved"));

    bridge.edit_config("aprovers =", "approvers =");
    bridge.reload().await.ok();
    assert!(bridge.status().await["config_error"].is_null());
}

#[tokio::test(flavor = "multi_thread")]
async fn check_prints_the_chats_of_a_file_as_windows_saves_it() {
    let bridge = Setup::new().prepare();
    bridge.write("crewline.toml", &format!("\u{feff}{}", bridge.read("crewline.toml").replace('\n', "\r\n")));
    let ran = bridge.run("check").await;
    assert!(bridge.sides().iter().all(|side| ran.exits(0).contains(&side.room.to_string())), "{ran:#?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn either_platform_works_without_the_other() {
    for (at, platform) in Platform::ALL.into_iter().enumerate() {
        let bridge = Setup::new().only(platform).start().await;
        let (coder, side) = (bridge.agent("coder"), &bridge.sides()[at]);
        let question = coder.ask("Which cache?", &["Redis"]).await;
        side.tap(ANA, &side.card(&question).await, "Redis").await;
        assert_eq!(coder.outcome(&question).await["delivery"].as_array().unwrap().len(), 1);
    }
}
