//! Who runs, and how.

use serde_json::{Value, json};

use super::{QUIET, digests, ended, launches, rounds, run, start};
use crate::bridge::{MINUTE, Setup};
use crate::calls::{SLOW, started};

const DISCOVERS: &str = "discover = ['agents/*.agent.md', '.claude/agents/*.md']
command = ['sh', '-c', 'echo \"News from $0\"', '{agent}']
data_dir = 'data'
exclude = ['*-planner']";

fn household() -> Setup {
    let manifest =
        "\u{feff}## Team roster\r\n| Agent | Type |\r\n|---|---|\r\n| Scout | Dedicated |\r\n| cook | shared |\r\n";
    let plain = ["home-team", "scout", "test-reload", "rounds", "meal-planner"];
    let setup = rounds(DISCOVERS, &[("disk", QUIET), ("test-disk", QUIET)]).toml("[teams.shop.agents.manager]");
    (plain.iter().fold(setup, |setup, name| setup.file(&format!("agents/{name}.agent.md"), "Hello")))
        .file("agents/cook.agent.md", "---\r\ndescription: 🍳 Plans the meals\r\n---\r\nYou cook.")
        .file("agents/auditor.agent.md", "---\nrole: Utility\n---\n")
        .file(".claude/agents/café.md", "---\nname: Café\n---\n")
        .file("data/home-team/team-manifest.md", manifest)
}

fn names(run: &Value) -> Vec<&str> {
    run["agents"].as_array().unwrap().iter().map(|agent| agent["name"].as_str().unwrap()).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_dry_run_shows_who_would_run_and_why_each_other_would_not() {
    let bridge = household().file("agents/broken.agent.md", "---\nname: never closed").start().await;
    insta::assert_snapshot!("dry run", bridge.run("checkin run rounds --dry-run").await.exits(0));
    assert_eq!((launches(&bridge), super::history(&bridge).await.len()), (0, 0));

    assert_eq!(names(&run(&bridge).await), ["Café", "cook", "disk"]);
    let text = &digests(&bridge).await[0].text;
    assert!(
        ["🍳 cook:", "News from Café", "agents/broken.agent.md"].iter().all(|words| text.contains(words)),
        "{text}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn agents_are_discovered_afresh_and_can_be_called() {
    let bridge = household().start().await;
    assert_eq!(bridge.run("talk --as manager cook Hello").await.exits(0), "News from cook");

    std::fs::remove_file(bridge.path("agents/cook.agent.md")).unwrap();
    bridge.write("agents/gardener.agent.md", "You garden.");
    assert_eq!(names(&run(&bridge).await), ["Café", "disk", "gardener"]);
    bridge.agent("manager").post("calls", json!({"to": "cook", "text": "Hello"})).await.refused(422);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_check_in_with_nobody_to_run_is_not_all_clear() {
    let bridge = rounds("discover = 'agents/*.agent.md'", &[]).start().await;
    let run = run(&bridge).await;
    assert_eq!(run["warnings"], json!(["agents/*.agent.md: no file matches"]));
    assert!(digests(&bridge).await[0].text.contains("There is no agent to run"));
}

#[tokio::test(flavor = "multi_thread")]
async fn all_start_at_once_unless_there_is_a_cap_and_each_has_its_whole_time() {
    let agents = [("a", SLOW), ("b", SLOW), ("c", SLOW)];
    let bridge = rounds("", &agents).start().await;
    let running = start(&bridge, false).await;
    started(&bridge, 3).await;
    bridge.write("go", "");
    ended(&bridge, &running).await;

    let bridge = rounds("concurrency = 2", &agents).start().await;
    let running = start(&bridge, false).await;
    started(&bridge, 2).await;
    bridge.clock.advance(3 * MINUTE);
    started(&bridge, 3).await;
    bridge.write("go", "");
    let last = &ended(&bridge, &running).await["agents"][2];
    assert_eq!((&last["started_at"], &last["result"]), (&json!("2027-01-05T15:03:00Z"), &json!("news")));
    assert_eq!(bridge.read("a.prompt"), bridge.read("c.prompt"));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_agent_elsewhere_answers_through_a_worker_and_one_that_is_away_fails() {
    let keys = "agents = ['laptop', 'away']\nprompt = 'Report, {agent}.'";
    let bridge = rounds(keys, &[]).start().await;
    let _worker = bridge.spawn("worker --as laptop -- cat");
    let running = start(&bridge, false).await;
    bridge.admin().get(&format!("/v1/runs/{}?wait=60&seen=0", running["id"].as_str().unwrap())).await.ok();
    bridge.clock.advance(3 * MINUTE);

    let run = ended(&bridge, &running).await;
    assert_eq!(run["agents"][0]["cause"], "did not pick up the call within 3m");
    let report = run["agents"][1]["report"].as_str().unwrap();
    assert!(report.starts_with("It is now Tuesday") && report.ends_with("Report, laptop."), "{report}");
    assert_eq!(bridge.agent("away").inbox().await, Vec::<Value>::new());
}

#[tokio::test(flavor = "multi_thread")]
async fn history_shows_what_a_runtime_cost() {
    let claude = "#!/bin/sh\nhead -n 1\necho '{\"type\":\"result\",\"subtype\":\"success\",\"result\":\"All clear.\",\"total_cost_usd\":0.0125}'";
    let section = "[teams.shop.agents.coder]\nruntime = 'claude'\nprogram = './claude'";
    let bridge = rounds("", &[]).toml(section).file("claude", claude).start().await;
    assert!(bridge.run("checkin run").await.stderr.contains("coder: quiet in 0s $0.0125"));
    assert!(
        bridge
            .run("checkin history rounds")
            .await
            .exits(0)
            .ends_with("No activity · $0.0125\n    coder  quiet  0s  $0.0125")
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_token_for_another_team_sees_and_runs_nothing() {
    let bridge = rounds("", &[("a", QUIET)]).toml("[teams.other]").start().await;
    let run = run(&bridge).await;
    let issued = bridge.admin().post("/v1/tokens", json!({"team": "other"})).await.ok();
    let other = bridge.holding(issued["token"].as_str().unwrap());
    assert_eq!(other.get("/v1/checkins").await.items(), Vec::<Value>::new());
    other.post("/v1/checkins/rounds/runs", json!({})).await.refused(403);
    other.get(&format!("/v1/runs/{}", run["id"].as_str().unwrap())).await.refused(403);
    assert!(!other.get("/v1/checkins/round/runs").await.refused(404).contains("rounds"));
    assert!(bridge.admin().get("/v1/checkins/round/lineup").await.refused(404).contains("Did you mean `rounds`?"));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_example_agents_tell_news_from_all_clear() {
    let script = |name| format!("{}/config/agents/{name}.sh", env!("CARGO_MANIFEST_DIR"));
    let (disk, repos) = (script("disk-space"), script("uncommitted-work"));
    let agents = [
        ("full", format!("'{disk}' 0 .")),
        ("roomy", format!("'{disk}' 101 .")),
        ("tidy", format!("git init -q tidy; '{repos}' tidy")),
        ("untidy", format!("git init -q untidy; touch untidy/draft; '{repos}' untidy")),
        ("wrong", format!("'{repos}' nowhere")),
    ];
    let bridge = rounds("", &agents.each_ref().map(|(name, says)| (*name, says.as_str()))).start().await;
    let run = run(&bridge).await;
    let results: Vec<_> = run["agents"].as_array().unwrap().iter().map(|agent| &agent["result"]).collect();
    assert_eq!(results, ["news", "quiet", "quiet", "news", "failed"], "{run:#}");
}
