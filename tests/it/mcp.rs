//! The MCP tools, spoken to in plain JSON-RPC over both transports.

use std::process::Stdio;

use reqwest::Method;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout};

use crate::bridge::{ANA, Bridge, Caller, HOUR, Setup, id};
use crate::hooks::{open_card, send_back, waiting};

pub enum Mcp {
    Stdio(Box<(Child, Lines<BufReader<ChildStdout>>)>),
    Http(Caller, String),
}

fn rpc(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": rand::random::<u32>(), "method": method, "params": params})
}

fn post(caller: &Caller, path: &str, message: &Value) -> reqwest::RequestBuilder {
    caller.request(Method::POST, path).header("accept", "application/json, text/event-stream").json(message)
}

impl Mcp {
    /// With nothing but a home and the variables that a launched agent has.
    pub async fn stdio(bridge: &Bridge, agent: &str) -> Self {
        let token = bridge.agent(agent).caller.token;
        let env = [("CREWLINE_URL", bridge.url.as_str()), ("CREWLINE_TOKEN", &token), ("CREWLINE_AGENT", agent)];
        let mut child = bridge
            .command(&["mcp"])
            .env_clear()
            .envs(env)
            .env("HOME", bridge.path(""))
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut mcp = Self::Stdio(Box::new((child, lines)));
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
        assert_eq!(mcp.request("initialize", hello).await["serverInfo"]["name"], "crewline");
        mcp.write(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await;
        mcp
    }

    pub fn http(bridge: &Bridge, agent: &str) -> Self {
        Self::Http(bridge.agent(agent).caller, format!("/mcp?as={agent}"))
    }

    async fn write(&mut self, message: &Value) {
        let Self::Stdio(process) = self else { panic!("only stdio takes a message with no answer") };
        process.0.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    async fn request(&mut self, method: &str, params: Value) -> Value {
        let message = rpc(method, params);
        if matches!(self, Self::Stdio(_)) {
            self.write(&message).await;
        }
        let answer = match self {
            Self::Stdio(process) => process.1.next_line().await.unwrap().unwrap(),
            Self::Http(caller, path) => {
                let stream = post(caller, path, &message).send().await.unwrap().text().await.unwrap();
                stream.lines().filter_map(|line| line.strip_prefix("data: ")).next_back().expect(&stream).into()
            }
        };
        let answer: Value = answer.parse().unwrap();
        assert_eq!(answer["id"], message["id"]);
        answer.get("result").unwrap_or(&answer["error"]).clone()
    }

    async fn result(&mut self, tool: &str, arguments: Value, is_error: bool) -> Value {
        let result = self.request("tools/call", json!({"name": tool, "arguments": arguments})).await;
        assert_eq!(result["isError"], is_error, "{result}");
        result["content"][0]["text"].as_str().unwrap().parse().unwrap()
    }

    pub async fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.result(tool, arguments, false).await
    }

    pub async fn error(&mut self, tool: &str, arguments: Value) -> String {
        self.result(tool, arguments, true).await["message"].as_str().unwrap().into()
    }
}

#[track_caller]
pub fn says(result: &Value, words: &str) {
    assert!(result["message"].as_str().unwrap().contains(words), "{result}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_repeat_joins_the_plan_until_its_approval_is_collected_and_never_after() {
    let bridge = Bridge::start().await;
    for (title, mut mcp) in [("By stdio", Mcp::stdio(&bridge, "coder").await), ("By HTTP", Mcp::http(&bridge, "coder"))]
    {
        let plan = json!({"title": title, "body": "Drop the tables", "wait": 0, "thread": "", "priority": null});
        let first = mcp.call("submit_plan", plan.clone()).await;
        says(&first, "not approved yet");
        says(&first, &format!("wait_for_request with id \"{}\"", id(&first)));
        assert_eq!(mcp.call("submit_plan", plan.clone()).await["id"], first["id"]);
        assert!(mcp.error("act_on_request", json!({"id": id(&first), "action": "approve"})).await.contains("own plan"));

        bridge.telegram.tap(ANA, &open_card(&bridge.telegram, title).await, "Approve").await;
        let approved = mcp.call("submit_plan", plan.clone()).await;
        assert_eq!([&approved["id"], &approved["state"]], [id(&first), "approved"]);
        let anew = mcp.call("submit_plan", plan).await;
        assert!(anew["id"] != first["id"] && anew["state"] == "open");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn waiting_brings_feedback_an_answer_or_the_news_that_nobody_decided() {
    let bridge = Bridge::start().await;
    let mut mcp = Mcp::stdio(&bridge, "coder").await;
    let plan = mcp.call("submit_plan", json!({"title": "Ship", "body": "Now", "expires_in": "1h"}));
    let (plan, ()) = tokio::join!(plan, send_back(&bridge, "Ship", "Test it first"));
    says(&plan, "Test it first");
    let revise = json!({"id": id(&plan), "action": "revise", "body": "After the tests"});
    says(&mcp.call("act_on_request", revise).await, "not approved yet");
    bridge.pass(HOUR).await;
    says(&mcp.call("wait_for_request", json!({"id": id(&plan)})).await, "Not approved or answered: it is expired");

    let question = json!({"title": "Which cache?", "options": ["Redis", "None"], "wait": 0});
    let asked = mcp.call("ask_human", question.clone()).await;
    bridge.telegram.tap(ANA, &open_card(&bridge.telegram, "Which cache?").await, "Redis").await;
    assert_eq!(mcp.call("wait_for_request", json!({"id": id(&asked)})).await["outcome"]["option"], "Redis");
    assert_eq!(mcp.call("ask_human", question).await["state"], "open");
}

#[tokio::test(flavor = "multi_thread")]
async fn agents_work_together_through_the_tools() {
    let bridge = Bridge::start().await;
    let (mut coder, mut tester) = (Mcp::stdio(&bridge, "coder").await, Mcp::http(&bridge, "tester"));
    coder.call("notify", json!({"text": "The build is green"})).await;
    bridge.telegram.wait_for_text("The build is green").await;
    coder.call("send_message", json!({"recipient": "tester", "content": "Main has moved"})).await;
    let brief = json!({"to": "tester", "task": "Test", "context": "Friday", "inputs": "cart.rs", "expected_output": "A report"});
    let handoff = coder.call("handoff", brief).await;
    let question = json!({"to": "tester", "text": "Which port?", "wait": 0});
    let call = coder.call("talk_to", question.clone()).await;
    let review = coder.call("request_review", json!({"title": "Cart", "body": "Look", "reviewers": ["tester"]})).await;
    assert_eq!(coder.call("list_agents", json!({})).await["items"][0]["name"], "tester");

    let mail = tester.call("read_inbox", json!({})).await["items"].as_array().unwrap().clone();
    assert_eq!(mail.iter().map(|item| &item["kind"]).collect::<Vec<_>>(), ["message", "handoff", "call", "review"]);
    says(&tester.call("read_inbox", json!({"ack": mail.iter().map(id).collect::<Vec<_>>()})).await, "empty");
    for (request, action, text) in
        [(&handoff, "complete", "All pass"), (&call, "complete", "8080"), (&review, "approve", "Fine")]
    {
        tester.call("act_on_request", json!({"id": id(request), "action": action, "text": text})).await;
    }
    says(&coder.call("talk_to", question).await, "8080");
    says(&coder.call("wait_for_request", json!({"id": id(&handoff)})).await, "All pass");

    let task = coder.call("add_task", json!({"title": "Update the docs"})).await;
    tester.call("act_on_task", json!({"id": id(&task), "action": "claim"})).await;
    assert!(coder.call("list_tasks", json!({})).await["items"][0].to_string().contains("tester"));
    coder.call("claim_resource", json!({"resource": "cart.rs", "ttl": "5m"})).await;
    assert!(tester.error("claim_resource", json!({"resource": "cart.rs"})).await.contains("coder"));
    coder.call("claim_resource", json!({"resource": "cart.rs", "release": true})).await;
    tester.call("claim_resource", json!({"resource": "cart.rs"})).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn mistakes_and_outages_are_results_that_say_what_to_do() {
    let mut bridge = Setup::new().toml("[teams.lab]").start().await;
    let mut mcp = Mcp::stdio(&bridge, "coder").await;
    for (tool, arguments, expected) in [
        ("notify", json!({"txt": "x"}), "`text`"),
        ("submit_plan", json!({"title": "x"}), "`body` is missing"),
        ("notify", json!({"text": "x"}), "Call again with `team`"),
        ("notify", json!({"text": 3, "team": "shop"}), "`text`"),
        ("wait_for_request", json!({"id": "../status"}), "not an id"),
        ("act_on_task", json!({"id": "a", "action": "../../retry"}), "must be one of"),
        ("read_inbox", json!({"wait": "soon"}), "`wait`"),
    ] {
        let error = mcp.error(tool, arguments).await;
        assert!(error.contains(expected), "{error}");
    }
    let unknown = mcp.request("tools/call", json!({"name": "submit_plans", "arguments": {}})).await;
    assert!(unknown["code"] == -32602 && unknown["message"].as_str().unwrap().contains("`submit_plan`"), "{unknown}");
    bridge.stop().await;
    let error = mcp.error("submit_plan", json!({"title": "x", "body": "y", "team": "shop"})).await;
    assert!(error.contains("can't be reached") && error.contains("Nothing is approved"), "{error}");
    let prompt = json!({"tool_name": "Bash", "input": {"command": "ls"}, "team": "shop"});
    assert_eq!(mcp.call("permission_prompt", prompt).await["behavior"], "deny");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_permission_tool_answers_as_claude_code_expects_and_withdraws_when_it_leaves() {
    let bridge = Bridge::start().await;
    let mut mcp = Mcp::stdio(&bridge, "coder").await;
    let prompt = |command: &str| json!({"tool_name": "Bash", "input": {"command": command}, "tool_use_id": "toolu_1"});
    for (command, label, expected) in [
        ("make", "Allow", json!({"behavior": "allow", "updatedInput": {"command": "make"}})),
        ("reboot", "Deny", json!({"behavior": "deny", "message": "Denied by ana."})),
    ] {
        let tap = async { bridge.telegram.tap(ANA, &open_card(&bridge.telegram, command).await, label).await };
        assert_eq!(tokio::join!(mcp.call("permission_prompt", prompt(command)), tap).0, expected);
    }
    mcp.write(&rpc("tools/call", json!({"name": "permission_prompt", "arguments": prompt("deploy")}))).await;
    open_card(&bridge.telegram, "deploy").await;
    let Mcp::Stdio(mut process) = mcp else { unreachable!() };
    assert!(process.0.wait().await.unwrap().success());
    assert!(waiting(&bridge).await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn over_http_the_tools_can_do_only_what_the_callers_token_can() {
    let bridge = Bridge::start().await;
    let mut own = Mcp::Http(bridge.agent_with_own_token("coder").await.caller, "/mcp".into());
    assert_eq!(own.call("notify", json!({"text": "Hello"})).await["from"], "coder");
    assert!(own.error("notify", json!({"text": "Hello", "from": "boss"})).await.contains("only as `coder`"));
    let mut unnamed = Mcp::Http(bridge.agent("coder").caller, "/mcp".into());
    assert!(unnamed.error("notify", json!({"text": "Hello"})).await.contains("`from`"));
    for stranger in [bridge.anyone(), bridge.holding("wrong")] {
        Caller::send(post(&stranger, "/mcp", &rpc("tools/list", json!({})))).await.refused(401);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn other_sites_are_kept_out() {
    let bridge = Setup::new().server("public_url = \"https://crew.example.com\"").start().await;
    for (header, value, status) in [
        ("host", "localhost:7433", 200),
        ("host", "[::1]", 200),
        ("host", "crew.example.com", 200),
        ("host", "rebound.example.net", 403),
        ("origin", "http://localhost:6274", 200),
        ("origin", "https://crew.example.com", 200),
        ("origin", "http://crew.example.com", 403),
        ("origin", "null", 403),
    ] {
        let caller = bridge.agent("coder").caller.with_header(header, value);
        let answer = Caller::send(post(&caller, "/mcp", &rpc("tools/list", json!({})))).await;
        assert_eq!(answer.status, status, "{header}: {value}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_tools_take_little_of_a_sessions_context() {
    let bridge = Bridge::start().await;
    let listed = Mcp::http(&bridge, "coder").request("tools/list", json!({})).await;
    let tools = listed["tools"].as_array().unwrap();
    let arguments: usize = tools.iter().map(|tool| tool["inputSchema"]["properties"].as_object().unwrap().len()).sum();
    assert_eq!((tools.len(), arguments), (16, 126));
    let size = listed["tools"].to_string().len();
    assert!(size <= 8_200, "{size} characters");
}

#[tokio::test(flavor = "multi_thread")]
async fn every_argument_of_a_tool_is_a_field_of_its_route() {
    let bridge = Bridge::start().await;
    let document = bridge.anyone().get("/openapi.json").await.ok();
    let tools = Mcp::http(&bridge, "coder").request("tools/list", json!({})).await;
    for (name, route) in [
        ("submit_plan", "teams/{team}/plans"),
        ("ask_human", "teams/{team}/escalations"),
        ("notify", "teams/{team}/notices"),
        ("handoff", "teams/{team}/handoffs"),
        ("request_review", "teams/{team}/reviews"),
        ("send_message", "teams/{team}/messages"),
        ("talk_to", "teams/{team}/calls"),
        ("add_task", "teams/{team}/tasks"),
        ("claim_resource", "teams/{team}/claims"),
        ("act_on_request", "requests/{id}/{action}"),
        ("act_on_task", "tasks/{id}/{action}"),
    ] {
        let tool = tools["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap();
        let body = &document["paths"][format!("/v1/{route}")]["post"]["requestBody"]["content"]["application/json"];
        for argument in tool["inputSchema"]["properties"].as_object().unwrap().keys() {
            let is_the_tools_own = ["team", "id", "action", "wait", "release"].contains(&argument.as_str());
            assert!(is_the_tools_own || body["schema"]["properties"][argument].is_object(), "{name}: {argument}");
        }
    }
}
