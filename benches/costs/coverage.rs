//! Asks the program what it offers, and finds what has no row.

use regex::{Regex, regex};
use serde_json::{Value, json};

use super::rows::{Row, Surface};
use crate::bridge::Bridge;

/// axum can't list its routes, so those of the web inbox are read from where they are declared.
const WEB_ROUTES: &str = include_str!("../../src/web/mod.rs");

/// The result of one call to `/mcp`, as the agent `actor`.
pub async fn ask_mcp(client: &reqwest::Client, bridge: &Bridge, method: &str, params: Value) -> Value {
    let request = client.post(format!("{}/mcp?as=actor&team=shop", bridge.url)).bearer_auth(bridge.admin().token);
    let message = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
    let answer = request.header("accept", "application/json, text/event-stream").json(&message).send().await.unwrap();
    let text = answer.text().await.unwrap();
    let last = text.lines().filter_map(|line| line.strip_prefix("data: ")).next_back().expect(&text);
    last.parse::<Value>().unwrap()["result"].take()
}

async fn offered(bridge: &Bridge) -> Vec<(Surface, String)> {
    let mut all = Vec::new();
    for (path, methods) in bridge.anyone().get("/openapi.json").await.ok()["paths"].as_object().unwrap() {
        let methods = methods.as_object().unwrap().keys();
        all.extend(methods.map(|method| (Surface::Route, format!("{} {path}", method.to_uppercase()))));
    }
    for route in WEB_ROUTES.split(".route(").skip(1) {
        let methods = regex!(r"\b(get|post)\(").captures_iter(route.split("\n}").next().unwrap());
        let path = route.split('"').nth(1).unwrap();
        all.extend(methods.map(|method| (Surface::Page, format!("{} {path}", method[1].to_uppercase()))));
    }
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let tools = ask_mcp(&client, bridge, "tools/list", json!({})).await;
    all.extend(
        tools["tools"].as_array().unwrap().iter().map(|tool| (Surface::Tool, tool["name"].as_str().unwrap().into())),
    );
    let help = bridge.run("--help").await.stdout;
    let commands = regex!(r"(?m)^  ([a-z][a-z-]+)  ").captures_iter(&help);
    all.extend(commands.map(|found| (Surface::Command, found[1].to_owned())));
    bridge.telegram.wait_until("the menu", || !bridge.telegram.commands().is_empty()).await;
    all.extend(bridge.telegram.commands().iter().map(|name| (Surface::Chat, format!("/{name}"))));
    for surface in [Surface::Route, Surface::Page, Surface::Tool, Surface::Command, Surface::Chat] {
        assert!(all.iter().filter(|(it, _)| *it == surface).count() > 10, "too few of {surface:?} were found");
    }
    all
}

pub async fn gaps(bridge: &Bridge, rows: &[Row]) -> Vec<String> {
    let lacks_row = |(surface, name): &(Surface, String)| {
        let pattern = regex!(r"\{\w+\}").replace_all(name, "[^/ ?]+");
        let pattern = Regex::new(&format!("^{pattern}([ ?]|$)")).unwrap();
        !rows.iter().any(|row| row.surface == *surface && pattern.is_match(row.call))
    };
    offered(bridge).await.into_iter().filter(lacks_row).map(|(surface, name)| format!("{surface:?}: {name}")).collect()
}
