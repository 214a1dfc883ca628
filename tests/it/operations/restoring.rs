//! A restore gives back no access that was taken away.

use serde_json::json;

use crate::bridge::{Bridge, STRANGER, Setup, id};
use crate::fakes::ChatKind;
use crate::web::person::{Person, link_for, link_path};

async fn start() -> Bridge {
    Setup::new().sqlite().toml("[people.dee]").team("members = ['dee']").start().await
}

/// The id of the valid token with this label.
async fn labelled(bridge: &Bridge, label: &str) -> String {
    let tokens = bridge.admin().get("/v1/tokens").await.items();
    id(tokens.iter().find(|token| token["label"] == label && token["revoked"] == false).unwrap()).into()
}

async fn revoke(bridge: &Bridge, label: &str) {
    bridge.admin().post(&format!("/v1/tokens/{}/revoke", labelled(bridge, label).await), json!({})).await.ok();
}

async fn token(bridge: &Bridge, label: &str) -> String {
    bridge.run(&format!("token create --label {label}")).await.exits(0).into()
}

#[tokio::test(flavor = "multi_thread")]
async fn what_was_revoked_used_or_signed_out_stays_so_and_the_rest_works() {
    let mut bridge = start().await;
    let (leaked, kept, first_shared) =
        (token(&bridge, "leaked").await, token(&bridge, "kept").await, bridge.read("state/agent.token"));
    let (lost, laptop) = (Person::named(&bridge, "dee").await, Person::named(&bridge, "dee").await);
    let link = link_for(&bridge, "dee").await;
    let issued =
        bridge.admin().post("/v1/links", json!({"team": "shop", "platform": "telegram", "person": "dee"})).await.ok();
    let (direct, use_code) =
        (bridge.telegram.add_chat(ChatKind::Direct(STRANGER)), format!("/link {}", issued["code"].as_str().unwrap()));
    bridge.run("backup monday.db").await.exits(0);

    bridge.telegram.command(STRANGER, direct, &use_code).await;
    revoke(&bridge, "leaked").await;
    revoke(&bridge, "agent.token").await;
    lost.send(lost.open("/account").await.form("Sign out")).await;
    Person::with_link(&bridge, &link).await;
    bridge.restart().await;
    // This one is newer than the backup, and is left in its file.
    let second_shared = bridge.read("state/agent.token");
    revoke(&bridge, "agent.token").await;

    for _ in 0..2 {
        bridge.stop().await;
        let restored = bridge.run("restore monday.db").await;
        assert!(restored.exits(0).is_empty() && restored.stderr.contains("stays so"), "{restored:?}");
        bridge.restart().await;
        for token in [&leaked, &first_shared, &second_shared] {
            bridge.holding(token).get("/v1/status").await.refused(401);
        }
        for token in [&kept, &bridge.read("state/agent.token")] {
            bridge.holding(token).get("/v1/status").await.ok();
        }
        lost.open("/").await.is(401);
        laptop.open("/").await.is(200);
        Person::signed_out(&bridge).open(&link_path(&link)).await.is(410);
        bridge.admin().get(&format!("/v1/links/{}", id(&issued["link"]))).await.refused(404);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn if_the_present_database_cannot_tell_everyone_is_signed_out_and_the_tokens_are_listed() {
    for (mishap, words) in [("damaged", "can't be read"), ("lost", "no database"), ("new", "These tokens")] {
        let mut bridge = start().await;
        let dee = Person::named(&bridge, "dee").await;
        token(&bridge, "old").await;
        revoke(&bridge, "old").await;
        let secret = token(&bridge, "doubtful").await;
        let doubtful = labelled(&bridge, "doubtful").await;
        bridge.run("backup monday.db").await.exits(0);
        bridge.stop().await;
        for file in ["db", "db-wal", "db-shm"] {
            drop(std::fs::remove_file(bridge.path(&format!("state/crewline.{file}"))));
        }
        match mishap {
            "damaged" => bridge.write("state/crewline.db", &"noise".repeat(1000)),
            "new" => {
                bridge.resume().await;
                bridge.stop().await;
            }
            _ => {}
        }

        let restored = bridge.run("restore monday.db").await;
        let listed = restored.exits(0);
        assert!(listed.contains(&doubtful) && listed.contains("admin.token") && !listed.contains("old"), "{listed}");
        assert!(restored.stderr.contains(words) && restored.stderr.contains("token revoke"), "{restored:?}");
        bridge.restart().await;
        dee.open("/").await.is(401);
        bridge.holding(&secret).get("/v1/status").await.ok();
    }
}
