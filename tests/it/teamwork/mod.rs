//! The team protocol: what agents may do with each other, and how people step in.

mod claims;
mod follow_ups;
mod messages;
mod people_tasks;
mod recipes;
mod reviews;
mod steering;
mod tasks;
mod watchdog;

use serde_json::Value;

use crate::bridge::{Bridge, Setup};

/// `manager` leads. `coder` and `tester` are peers, and `junior` is under `coder`, which decides its plans.
fn team() -> Setup {
    Setup::new().team("lead = \"manager\"").toml(
        r#"
        [teams.shop.agents.manager]
        [teams.shop.agents.coder]
        peers = ["tester"]
        aliases = ["Technical Lead"]
        [teams.shop.agents.tester]
        peers = ["coder"]
        [teams.shop.agents.junior]
        supervisor = "coder"
        plan_approval = "supervisor"
        "#,
    )
}

#[track_caller]
fn text(mail: &Value) -> &str {
    mail["text"].as_str().unwrap()
}

fn kinds(mail: &[Value]) -> Vec<&str> {
    mail.iter().map(|mail| mail["kind"].as_str().unwrap()).collect()
}

async fn waiting_for_people(bridge: &Bridge) -> Vec<Value> {
    let mut waiting = bridge.admin().get("/v1/teams/shop/requests").await.items();
    waiting.retain(|request| request["to"] == "people");
    waiting
}
