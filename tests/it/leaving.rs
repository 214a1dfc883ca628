//! Taking people and chats off a team.

use serde_json::json;

use crate::bridge::{BEN, HOUR, Setup, id};
use crate::fakes::ChatKind;

#[tokio::test(flavor = "multi_thread")]
async fn unlink_says_what_breaks_and_then_removes_the_person_everywhere() {
    let ladder = r#"escalation = [{ notify = ["Ben"] }, { after = "10m", notify = ["oncall", "ben"] }] # who is woken"#;
    let rota = "[rotas.oncall]\npeople = [\n  \"ben\",\n  \"cy\",\n]\nevery = \"7d\"\nfrom = \"2027-01-04 09:00\"";
    let bridge = Setup::new().team(ladder).toml(rota).start().await;
    let (ci, direct) = (bridge.agent("ci"), bridge.sides().map(|side| side.add_chat(ChatKind::Direct(BEN))));
    let plan = ci.post("plans", json!({"title": "Deploy", "body": "v2", "approvers": ["ben"]})).await.ok();
    let task = ci.post("tasks", json!({"title": "Sign", "owner": "ben"})).await.ok();
    let before = bridge.read("crewline.toml").replace('\n', "\r\n");
    bridge.write("crewline.toml", &before);

    let dry = bridge.run("unlink --person BEN --dry-run").await;
    for effect in ["Step 1 of team shop's ladder", "rota oncall", "can no longer be approved: Deploy", "1 more task"] {
        assert!(dry.exits(0).contains(effect), "{dry:#?}");
    }
    assert_eq!(bridge.read("crewline.toml"), before);

    bridge.run("unlink --person ben").await.exits(0);
    let after = bridge.read("crewline.toml");
    assert!(!after.to_lowercase().contains("ben"), "{after}");
    assert!(
        after.contains("escalation = [{ notify = [\"oncall\"] }] # who is woken\r\n")
            && after.contains("[\r\n  \"cy\",\r\n]"),
        "{after}"
    );
    let told = ci.take_mail().await;
    assert!(told.iter().any(|mail| mail["text"].as_str().unwrap().contains("can no longer be approved")), "{told:#?}");
    bridge.pass(2 * HOUR).await;
    assert_eq!(bridge.events("reminded").await.len(), 0);
    let audited: Vec<_> = bridge.events("unlinked").await.into_iter().map(|event| event["text"].clone()).collect();
    assert_eq!(audited, ["ben may no longer approve.", "ben is no longer on the team."]);
    for (side, direct) in bridge.sides().iter().zip(direct) {
        for room in [side.room, direct] {
            side.wait_for(|message| message.room == room && message.text.contains("ben is no longer on the team"))
                .await;
        }
        assert!(side.tap(BEN, &side.card(&plan).await, "Approve").await.text.contains("not one of them"));
    }
    assert!(bridge.admin().get(&format!("/v1/tasks/{}", id(&task))).await.ok()["owner"].is_null());
}

#[tokio::test(flavor = "multi_thread")]
async fn unlink_never_lowers_a_quorum() {
    let bridge = Setup::new().team("quorum = 2").start().await;
    let (before, refused) = (bridge.read("crewline.toml"), bridge.run("unlink --person ben").await);
    refused.exits(2);
    assert!(refused.stderr.contains("quorum of 2") && bridge.read("crewline.toml") == before, "{refused:#?}");
    assert!(bridge.run("unlink --person bne").await.stderr.contains("`ben`"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_chat_or_a_team_that_is_edited_out_is_told_after_a_restart() {
    let mut bridge = Setup::new().start().await;
    bridge.edit_config(&format!(", {{ discord = {} }}", bridge.discord.room), "");
    bridge.restart().await;
    for side in bridge.sides() {
        side.wait_for_text(&format!("Discord chat {} no longer gets", bridge.discord.room)).await;
    }
    assert_eq!(bridge.events("unlinked").await.len(), 1);

    bridge.edit_config("[teams.shop]\nchats = [", "[teams.other]\n# [");
    bridge.restart().await;
    bridge.telegram.wait_for_text("ana is no longer on the team").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn unlink_leaves_other_peoples_comments_where_they_were() {
    let bridge = Setup::new().prepare();
    let team = |people| format!("[people.ana]\n\n[teams.shop]\napprovers = [\n  \"ana\", # leads\n{people}]\n");
    bridge.write(
        "crewline.toml",
        &format!("# Our bridge\n\n# Until May\n[people.ben]\n\n{}", team("  \"ben\", # new\n")),
    );
    bridge.run("unlink --person ben").await.exits(0);
    assert_eq!(bridge.read("crewline.toml"), format!("# Our bridge\n\n{}", team("")));
}
