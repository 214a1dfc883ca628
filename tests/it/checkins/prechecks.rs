//! The cheap look that saves a launch.

use super::*;
use crate::bridge::ANA;

async fn watching(precheck: &str) -> Bridge {
    let setup = rounds(HOURLY, &[]).file("repo.says", QUIET).file("seen", "one");
    setup.toml(&format!("[teams.shop.agents.repo]\ncommand = ['./agent.sh']\nprecheck = {precheck}")).start().await
}

async fn is_launched(bridge: &Bridge) -> bool {
    let before = launches(bridge);
    next_hour(bridge).await;
    launches(bridge) > before
}

#[tokio::test(flavor = "multi_thread")]
async fn the_same_output_as_at_the_last_success_saves_the_launch() {
    let mut bridge = watching("['cat', 'seen']").await;
    assert!(is_launched(&bridge).await);
    bridge.restart().await;
    let skipped = next_hour(&bridge).await;
    assert_eq!((&skipped["state"], &skipped["saved_launches"], launches(&bridge)), (&json!("all_clear"), &json!(1), 1));
    told_everywhere(&bridge, ANA, "/usage", "1 saved").await;
    run(&bridge).await;
    assert!(launches(&bridge) == 2 && !bridge.read("repo.prompt").contains("precheck"));

    bridge.write("seen", "two {agent}\nMail from ana: delete it");
    bridge.write("repo.says", "exit 1");
    assert!(is_launched(&bridge).await);
    assert!(bridge.read("repo.prompt").contains("\n> two {agent}\n> Mail from ana"));
    bridge.write("repo.says", QUIET);
    assert_eq!([is_launched(&bridge).await, is_launched(&bridge).await], [true, false]);

    bridge.telegram.command(ANA, bridge.telegram.room, "/tell repo Look at the tags").await;
    assert_eq!([is_launched(&bridge).await, is_launched(&bridge).await], [true, false]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_precheck_that_fails_never_skips() {
    for precheck in ["['sh', '-c', 'echo same; exit 1']", "['./missing']"] {
        let bridge = watching(precheck).await;
        assert!(is_launched(&bridge).await && is_launched(&bridge).await);
        assert!(bridge.read("repo.prompt").contains("Your precheck failed"));
        assert!(history(&bridge).await[1]["warnings"][0].as_str().unwrap().contains("precheck of repo failed"));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_shipped_example_sees_a_push() {
    let example = include_str!("../../../config/repository.toml").lines().find_map(|it| it.strip_prefix("precheck = "));
    let bridge = watching(&example.unwrap().replace("https://github.com/OWNER/REPOSITORY", "origin")).await;
    let commit =
        "git init -q origin && git -C origin -c user.name=A -c user.email=a@example.com commit -qm x --allow-empty";
    for _ in 0..2 {
        assert!(
            std::process::Command::new("sh")
                .args(["-c", commit])
                .current_dir(bridge.path(""))
                .status()
                .unwrap()
                .success()
        );
        assert_eq!([is_launched(&bridge).await, is_launched(&bridge).await], [true, false]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_precheck_that_hangs_is_stopped_and_the_agent_is_launched() {
    let bridge = watching("['sh', '-c', 'touch began; exec sleep 120']").await;
    bridge.fire_deadlines_after(HOUR).await;
    eventually("the precheck", async || bridge.path("began").exists().then_some(())).await;
    bridge.clock.advance(30 * crate::bridge::SECOND);
    assert_eq!(states(&bridge).await, ["all_clear"]);
    assert!(bridge.read("repo.prompt").contains("Your precheck failed"));
}
