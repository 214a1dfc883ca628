//! The numbers in `metadata` come back as they were written. These tests read text, since a `Value` would round them.

use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use crate::bridge::{ANA, Bridge, Ran, Setup, id};
use crate::callbacks::Receiver;
use crate::hooks::{changed, open_card};
use crate::mcp::Mcp;

const METADATA: &str = r#"{"run":123456789012345678901234567890,"at":[-9223372036854775809,0.1234567890123456789012,1.50,1e3],"as":"1.50"}"#;

#[track_caller]
fn is_exact(text: &str) {
    assert!(text.contains(&format!(r#""metadata":{METADATA}"#)), "{text}");
}

async fn text_of(request: RequestBuilder) -> String {
    request.send().await.unwrap().text().await.unwrap()
}

fn plan(bridge: &Bridge, metadata: &str, more: &str) -> RequestBuilder {
    let body = format!(r#"{{"from": "ci", "title": "Deploy", "body": "v2", {more} "metadata": {metadata}}}"#);
    bridge.agent("ci").caller.request(Method::POST, "/v1/teams/shop/plans").body(body)
}

#[tokio::test(flavor = "multi_thread")]
async fn they_are_exact_in_answers_lists_mail_callbacks_and_commands() {
    let receiver = Receiver::answering(Some(204)).await;
    let mut bridge = Setup::new().team(&receiver.allowed()).start().await;
    let callback = format!(r#""callback_url": "{}/hooks/1","#, receiver.url);
    let submit =
        async || text_of(plan(&bridge, &METADATA.replace(',', ",\n "), &callback).header("idempotency-key", "1")).await;
    let (first, repeated) = (submit().await, submit().await);
    is_exact(&first);
    assert_eq!(first, repeated);

    bridge.restart().await;
    let (ci, plan) = (bridge.agent("ci"), first.parse::<Value>().unwrap());
    is_exact(&text_of(ci.caller.request(Method::GET, "/v1/teams/shop/requests")).await);
    bridge.telegram.tap(ANA, &bridge.telegram.card(&plan).await, "Approve").await;
    is_exact(&receiver.post(0).await.body);
    for path in [&format!("/v1/requests/{}", id(&plan)), "/v1/teams/shop/agents/ci/inbox"] {
        is_exact(&text_of(ci.caller.request(Method::GET, path)).await);
    }
    assert!(bridge.run(&format!("request show {}", id(&plan))).await.stdout.contains(METADATA));
    is_exact(bridge.run("inbox --as ci --json").await.exits(0));
    is_exact(&bridge.run(&format!("ask submit Which --as ci --json --metadata '{METADATA}'")).await.stdout);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_difference_in_the_last_digit_makes_another_request() {
    let mut bridge = Setup::new().binary().start().await;
    let submit = async |bridge: &Bridge, metadata: &str, key: &str| {
        text_of(plan(bridge, metadata, r#""join": true,"#).header("idempotency-key", key))
            .await
            .parse::<Value>()
            .unwrap()
    };
    let first = submit(&bridge, METADATA, "1").await;
    bridge.restart().await;
    for key in ["1", "2"] {
        assert_eq!(id(&submit(&bridge, METADATA, key).await), id(&first));
    }
    let other = METADATA.replace("567890,", "567891,");
    assert_eq!(submit(&bridge, &other, "1").await["fields"], json!(["Idempotency-Key"]));
    assert_ne!(id(&submit(&bridge, &other, "3").await), id(&first));
}

#[tokio::test(flavor = "multi_thread")]
async fn what_is_no_object_is_refused_and_a_number_too_large_for_a_float_is_kept() {
    let bridge = Bridge::start().await;
    for (metadata, answer) in [("1.50", "must be a JSON object"), (r#"{"run": 1e999}"#, r#"{"run":1e999}"#)] {
        let text = text_of(plan(&bridge, metadata, "")).await;
        assert!(text.contains(answer), "{text}");
    }
}

/// A tool's answer as it was sent.
async fn tool(mcp: &mut Mcp, name: &str, arguments: &str) -> String {
    let params = format!(r#"{{"name": "{name}", "arguments": {arguments}}}"#);
    let call = format!(r#"{{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {params}}}"#) + "\n";
    match mcp {
        Mcp::Stdio(process) => {
            process.0.stdin.as_mut().unwrap().write_all(call.as_bytes()).await.unwrap();
            process.1.next_line().await.unwrap().unwrap()
        }
        Mcp::Http(caller, path) => {
            let post = caller.request(Method::POST, path).header("accept", "application/json, text/event-stream");
            text_of(post.header("content-type", "application/json").body(call)).await
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn they_are_exact_in_both_forms_of_a_tools_result_and_on_a_permissions_card() {
    let bridge = Bridge::start().await;
    for (name, mut mcp) in [("stdio", Mcp::stdio(&bridge, "coder").await), ("http", Mcp::http(&bridge, "coder"))] {
        let calls = [
            ("submit_plan", format!(r#"{{"title": "{name}", "body": "B", "wait": 0.00, "metadata": {METADATA}}}"#)),
            ("read_inbox", r#"{"from": "tester"}"#.into()),
        ];
        bridge.agent("tester").notify("Here").await;
        let call = format!(r#"{{"from": "coder", "to": "tester", "text": "{name}?", "metadata": {METADATA}}}"#);
        is_exact(&text_of(bridge.admin().request(Method::POST, "/v1/teams/shop/calls").body(call)).await);
        for (name, arguments) in calls {
            let result = tool(&mut mcp, name, &arguments).await;
            is_exact(&result);
            assert!(result.contains(&METADATA.replace('"', "\\\"")), "{result}");
        }

        let prompt = format!(r#"{{"tool_name": "refund_{name}", "input": {METADATA}}}"#);
        let allow = async {
            let card = open_card(&bridge.telegram, &format!("refund_{name}")).await;
            assert!(card.text.contains("123456789012345678901234567890") && !card.text.contains("number"), "{card:?}");
            bridge.telegram.tap(ANA, &card, "Allow").await
        };
        let result = tokio::join!(tool(&mut mcp, "permission_prompt", &prompt), allow).0;
        assert!(result.contains(&METADATA.replace('"', "\\\"")), "{result}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_hooks_card_shows_the_number_that_the_call_has() {
    let bridge = Bridge::start().await;
    let event = changed("permission-request.bash", json!({"tool_name": "refund", "tool_input": "INPUT"}));
    let mut hook = bridge.command(&["hook"]);
    hook.env("CREWLINE_CONFIG", bridge.path("crewline.toml")).stdin(std::process::Stdio::piped());
    let mut hook = hook.spawn().unwrap();
    hook.stdin.take().unwrap().write_all(event.to_string().replace("\"INPUT\"", METADATA).as_bytes()).await.unwrap();
    let card = open_card(&bridge.telegram, "123456789012345678901234567890").await;
    assert!(card.text.contains("0.1234567890123456789012") && !card.text.contains("number"), "{card:?}");
    bridge.telegram.tap(ANA, &card, "Allow").await;
    assert!(Ran::of(hook).await.exits(0).contains("allow"));
}
