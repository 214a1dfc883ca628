//! A token that ends takes its open calls with it.

use std::time::Duration;

use futures::StreamExt;
use reqwest::Method;
use serde_json::json;
use tokio::task::JoinHandle;

use crate::bridge::{Bridge, Caller, Ran, Setup, eventually, id};
use crate::mcp::Mcp;

/// A token for the team, and the route that revokes it.
async fn issued(bridge: &Bridge) -> (Caller, String) {
    let issued = bridge.admin().post("/v1/tokens", json!({"team": "shop"})).await.ok();
    (bridge.holding(issued["token"].as_str().unwrap()), format!("/v1/tokens/{}/revoke", id(&issued["grant"])))
}

/// Starts a call, and sees that it is held open.
pub async fn held<T: Send + 'static>(call: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
    let mut call = tokio::spawn(call);
    assert!(tokio::time::timeout(Duration::from_millis(200), &mut call).await.is_err(), "it didn't wait");
    call
}

/// Well before any wait here would end by itself.
pub async fn ended<T>(call: JoinHandle<T>) -> T {
    tokio::time::timeout(Duration::from_secs(20), call).await.expect("it still waits").unwrap()
}

/// A request's body that stops halfway, until the sender is used.
pub fn stalling(body: String) -> (tokio::sync::oneshot::Sender<()>, reqwest::Body) {
    let (go_on, stalled) = tokio::sync::oneshot::channel();
    let (start, rest) = body.split_at(body.len() / 2);
    let (start, rest) = (futures::stream::iter([Ok(start.to_owned())]), rest.to_owned());
    (go_on, reqwest::Body::wrap_stream(start.chain(futures::stream::once(async { stalled.await.map(|()| rest) }))))
}

async fn waits_and_streams_end(waited_on: &Bridge, revoked_on: &Bridge) {
    let (holder, revoke) = issued(waited_on).await;
    let (other, _) = issued(waited_on).await;
    let coder = waited_on.agent("coder");
    let plan = coder.plan("Add checkout", "1. Ship it").await;
    let mut waits = Vec::new();
    let request = format!("/v1/requests/{}?", id(&plan));
    for path in [request, "/v1/teams/shop/events?after=1000&".into(), "/v1/teams/shop/agents/coder/inbox?".into()] {
        let holder = holder.clone();
        waits.push(held(async move { holder.get(&format!("{path}wait=300")).await }).await);
    }
    let follow = |caller: Caller| {
        caller.with_header("accept", "text/event-stream").request(Method::GET, "/v1/teams/shop/events").send()
    };
    let (stream, mut others) = (follow(holder).await.unwrap(), follow(other).await.unwrap());
    let stream = held(stream.text()).await;

    revoked_on.admin().post(&revoke, json!({})).await.ok();
    coder.notify("Said afterwards").await;
    for wait in waits {
        assert!(ended(wait).await.refused(401).contains("revoked"));
    }
    let heard = ended(stream).await.unwrap();
    assert!(heard.contains("submitted") && !heard.contains("Said afterwards"), "{heard}");
    while !String::from_utf8_lossy(&others.chunk().await.unwrap().unwrap()).contains("Said afterwards") {}
}

#[tokio::test(flavor = "multi_thread")]
async fn revoking_ends_a_tokens_waits_and_streams_and_no_others() {
    let bridge = Bridge::start().await;
    waits_and_streams_end(&bridge, &bridge).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn revoking_ends_a_waiting_tool_and_a_waiting_command() {
    let mut bridge = Bridge::start().await;
    let (holder, revoke) = issued(&bridge).await;
    bridge.environment.push(("CREWLINE_TOKEN", holder.token.clone()));
    let command = bridge.spawn("plan --as coder --title 'Add checkout' --body 'Ship it'");
    bridge.telegram.wait_for_text("Add checkout").await;
    let plan = bridge.agent("tester").plan("Test it", "All of it").await;
    let mut mcp = Mcp::Http(holder, "/mcp?as=tester".into());
    let tool = held(async move { mcp.error("wait_for_request", json!({"id": id(&plan)})).await }).await;

    bridge.admin().post(&revoke, json!({})).await.ok();
    assert!(ended(tool).await.contains("revoked"));
    Ran::of(command).await.exits(4);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_body_that_arrives_after_the_revocation_does_nothing() {
    let bridge = Bridge::start().await;
    for route in ["notices", "files?name=late.txt"] {
        let (holder, revoke) = issued(&bridge).await;
        let (go_on, body) = stalling(json!({"from": "coder", "text": "Too late"}).to_string());
        let post =
            held(Caller::send(holder.request(Method::POST, &format!("/v1/teams/shop/{route}")).body(body))).await;
        bridge.admin().post(&revoke, json!({})).await.ok();
        go_on.send(()).unwrap();
        ended(post).await.refused(401);
    }
    assert!(bridge.events("notice").await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_launchs_token_stops_listening_when_the_launch_ends() {
    let script = "echo $CREWLINE_TOKEN > part; mv part token; until [ -e go ]; do sleep 0.02; done; echo done";
    let bridge = Setup::new()
        .team("open = true")
        .toml(&format!("[teams.shop.agents.ops]\ncommand = ['sh', '-c', '{script}']"))
        .start()
        .await;
    bridge.agent("coder").post("calls", json!({"to": "ops", "text": "Any news?"})).await.ok();
    let token = eventually("the launch", async || std::fs::read_to_string(bridge.path("token")).ok()).await;
    let left_behind = bridge.holding(&token);
    let wait = held(async move { left_behind.get("/v1/teams/shop/events?after=1000&wait=300").await }).await;
    bridge.write("go", "");
    ended(wait).await.refused(401);
}

mod replicas {
    use crate::bridge::Setup;

    #[tokio::test(flavor = "multi_thread")]
    #[ignore = "needs PostgreSQL"]
    async fn revoking_on_one_ends_the_waits_on_another() {
        let first = Setup::new().postgres().start().await;
        super::waits_and_streams_end(&first.start_replica().await, &first).await;
    }
}
