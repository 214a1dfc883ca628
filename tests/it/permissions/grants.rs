//! What a grant covers, who can end it, and when it ends by itself.

use serde_json::{Value, json};

use super::{FOR_30_DAYS, ask};
use crate::bridge::{ANA, Agent, BEN, Bridge, CY, HOUR, STRANGER, Setup, id};
use crate::hooks::open_card;
use crate::web::person::Person;

async fn grant(bridge: &Bridge, agent: &Agent, user: i64, command: &str) {
    let permission = ask(agent, command, json!({})).await;
    bridge.telegram.tap(user, &open_card(&bridge.telegram, command).await, FOR_30_DAYS).await;
    assert_eq!(agent.outcome(&permission).await["outcome"]["granted"], "This exact call");
    bridge.settle().await;
}

/// One that is not is taken back, so that its card is out of the way.
async fn is_granted(agent: &Agent, command: &str, fields: Value) -> bool {
    let permission = ask(agent, command, fields).await;
    if permission["state"] == "open" {
        agent.act(&permission, "withdraw", json!({})).await.ok();
    }
    permission["state"] == "approved"
}

async fn grants(bridge: &Bridge) -> Vec<Value> {
    bridge.admin().get("/v1/teams/shop/grants").await.items()
}

#[tokio::test(flavor = "multi_thread")]
async fn it_settles_the_same_call_without_a_card_in_its_givers_name_and_covers_nothing_else() {
    let mut bridge = Bridge::start().await;
    grant(&bridge, &bridge.agent("coder"), BEN, "rm *.log").await;
    bridge.restart().await;
    let (coder, sent) = (bridge.agent("coder"), bridge.sides().map(|side| side.sent()));
    let again = ask(&coder, "", json!({"input": {"description": "Tidy up", "command": "rm *.log"}})).await;
    let given = grants(&bridge).await.remove(0);
    assert_eq!((&again["state"], &again["outcome"]["by"]), (&json!("approved"), &json!(["ben"])));
    assert_eq!((&again["outcome"]["grant"], &given["uses"]), (&given["id"], &json!(1)));
    let event = bridge.events("approved").await.pop().unwrap();
    assert_eq!((&event["by"], &event["request"]), (&json!("ben"), &again["id"]));
    bridge.settle().await;
    assert_eq!(bridge.sides().map(|side| side.sent()), sent);

    for command in ["rm a.log", "rm *.log x", "rm *.log && ls", "rm  *.log", "RM *.log", "rm"] {
        assert!(!is_granted(&coder, command, json!({})).await, "{command}");
    }
    for fields in [
        json!({"scope": "Nightly"}),
        json!({"scope": null}),
        json!({"tool": "Shell"}),
        json!({"folder": "/"}),
        json!({"input": {"command": "rm *.log", "dangerouslyDisableSandbox": true}}),
        json!({"quorum": 2}),
        json!({"approvers": ["ben"]}),
        json!({"requested_by": "ana"}),
        json!({"options": [{"label": "Staging", "allows": true}]}),
    ] {
        assert!(!is_granted(&coder, "rm *.log", fields.clone()).await, "{fields}");
    }
    assert!(!is_granted(&bridge.agent("tester"), "rm *.log", json!({})).await);
}

#[tokio::test(flavor = "multi_thread")]
async fn only_an_approvers_tap_makes_one_and_it_settles_those_that_already_wait() {
    let bridge = Bridge::start().await;
    let (coder, side) = (bridge.agent("coder"), &bridge.discord);
    let first = ask(&coder, "make", json!({"input": {"command": "make", "description": "First"}})).await;
    let (second, other) = (ask(&coder, "make", json!({})).await, ask(&coder, "make all", json!({})).await);
    let card = open_card(side, "First").await;
    assert_eq!(card.labels(), ["Allow", "Deny", FOR_30_DAYS]);
    side.tap(CY, &card, FOR_30_DAYS).await;
    bridge.agent("tester").act(&first, "approve", json!({})).await.refused(403);
    bridge.admin().post("/v1/teams/shop/grants", json!({})).await.refused(405);
    assert_eq!(grants(&bridge).await.len(), 0);

    side.tap(ANA, &card, FOR_30_DAYS).await;
    assert_eq!(coder.outcome(&second).await["outcome"]["by"], json!(["ana"]));
    assert_eq!(coder.read(&other).await["state"], "open");

    ask(&coder, "deploy", json!({"requested_by": "ana"})).await;
    assert_eq!(open_card(side, "deploy").await.labels(), ["Allow", "Deny"]);
    ask(&coder, "lint", json!({"session_rule": "Bash(lint *)"})).await;
    side.tap(ANA, &open_card(side, "lint *").await, "Allow for this session").await;
    assert!(!is_granted(&coder, "lint", json!({})).await, "a session that the bridge doesn't run keeps its own rules");
    assert!(!is_granted(&coder, "rm -rf /", json!({"session_rule": "Bash(lint *)"})).await);
}

#[tokio::test(flavor = "multi_thread")]
async fn any_member_can_revoke_one_in_a_chat_or_on_the_web_and_the_admin_on_the_command_line() {
    let bridge = Setup::new().team("members = ['cy', 'dee']").toml("[people.dee]").start().await;
    let coder = bridge.agent("coder");
    for side in bridge.sides() {
        let command = format!("backup {}", side.name());
        grant(&bridge, &coder, ANA, &command).await;
        assert!(is_granted(&coder, &command, json!({})).await);
        let told = side.command(CY, side.room, "/grants").await;
        assert!(told.text.contains(&command) && told.text.contains("by ana · 1 use"), "{}", told.text);
        let list = side
            .wait_some("the list", || side.everything().into_iter().rfind(|it| it.button("Revoke").is_some()))
            .await;
        side.tap(STRANGER, &list, "Revoke").await;
        assert_eq!(grants(&bridge).await.len(), 1);
        assert!(side.tap(CY, &list, "Revoke").await.text.contains("Revoked"));
        assert!(!is_granted(&coder, &command, json!({})).await);
        assert_eq!(bridge.events("revoked").await.pop().unwrap()["by"], "cy");
    }

    grant(&bridge, &coder, ANA, "echo <b>").await;
    let member = Person::named(&bridge, "dee").await;
    let page = member.open("/grants").await;
    member.send(page.says("echo &lt;b&gt;").says("0 uses").form("Revoke")).await.says("No grants");

    grant(&bridge, &coder, ANA, "vacuum").await;
    let given = grants(&bridge).await.remove(0);
    assert!(bridge.run("grant list").await.exits(0).contains(id(&given)));
    coder.caller.post(&format!("/v1/grants/{}/revoke", id(&given)), json!({})).await.refused(403);
    bridge.run(&format!("grant revoke {}", id(&given))).await.exits(0);
    assert_eq!(bridge.run("grant list").await.stderr.trim(), "There are no grants.");
}

#[tokio::test(flavor = "multi_thread")]
async fn it_ends_for_good_with_its_giver_its_agents_launch_keys_or_thirty_days() {
    let setup = Setup::new().team("open = true\napprovers = ['ana', 'ben']");
    let bridge = setup.toml("[teams.shop.agents.coder]\ncommand = ['echo', 'old']").start().await;
    let (coder, tester) = (bridge.agent("coder"), bridge.agent("tester"));
    grant(&bridge, &tester, ANA, "stays").await;
    for (agent, command, old, new, why) in [
        (&tester, "by ben", "['ana', 'ben']", "['ana']", "ben is no longer an approver"),
        (&coder, "by keys", "'old'", "'new'", "launch keys of coder have changed"),
    ] {
        grant(&bridge, agent, BEN, command).await;
        for (from, to) in [(old, new), (new, old)] {
            bridge.edit_config(from, to);
            bridge.reload().await.ok();
        }
        assert!(!is_granted(agent, command, json!({})).await);
        assert!(bridge.events("revoked").await.pop().unwrap()["text"].as_str().unwrap().contains(why));
    }
    bridge.fire_deadlines_after((30 * 24 - 1) * HOUR).await;
    assert!(is_granted(&tester, "stays", json!({})).await);
    bridge.fire_deadlines_after(HOUR).await;
    assert_eq!((is_granted(&tester, "stays", json!({})).await, grants(&bridge).await.len()), (false, 0));
}

#[tokio::test(flavor = "multi_thread")]
async fn only_its_own_button_makes_a_grant_and_no_argument_of_an_unknown_tool_is_left_out() {
    let bridge = Bridge::start().await;
    let (coder, side) = (bridge.agent("coder"), &bridge.telegram);
    for (fields, label) in [
        (json!({"options": [{"label": "Allow once", "allows": true, "also": "Log it"}]}), "Allow once"),
        (json!({"session_rule": "Bash(make *)"}), "Allow for this session"),
    ] {
        side.tap(ANA, &side.card(&ask(&coder, "make", fields).await).await, label).await;
        assert_eq!(grants(&bridge).await.len(), 0, "{label}");
    }
    let run = |instruction| json!({"tool": "db", "input": {"command": "run", "instruction": instruction}});
    side.tap(ANA, &side.card(&ask(&coder, "", run("list")).await).await, FOR_30_DAYS).await;
    assert!(is_granted(&coder, "", run("list")).await && !is_granted(&coder, "", run("drop")).await);
}
