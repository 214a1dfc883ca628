//! `crewline mcp proxy`, between a client and a server that the test both plays.

use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader, Lines};
use tokio::net::TcpListener;
use tokio::process::Child;

use super::{FOR_30_DAYS, the_waiting_permission};
use crate::bridge::{ANA, Bridge, eventually};
use crate::hooks::{open_card, waiting};

const PATIENCE: Duration = Duration::from_secs(60);

struct End {
    input: Lines<BufReader<Box<dyn AsyncRead + Send + Unpin>>>,
    output: Box<dyn AsyncWrite + Send + Unpin>,
}

impl End {
    fn new(input: impl AsyncRead + Send + Unpin + 'static, output: impl AsyncWrite + Send + Unpin + 'static) -> Self {
        Self { input: BufReader::new(Box::new(input) as Box<_>).lines(), output: Box::new(output) }
    }

    async fn send(&mut self, line: impl ToString) {
        self.output.write_all((line.to_string() + "\n").as_bytes()).await.unwrap();
    }

    async fn line(&mut self) -> Option<String> {
        tokio::time::timeout(PATIENCE, self.input.next_line()).await.expect("no line came").ok().flatten()
    }

    /// The next message that is no report of progress.
    async fn message(&mut self) -> Value {
        loop {
            let message: Value = self.line().await.expect("it has ended").parse().unwrap();
            if message["method"] != "notifications/progress" {
                return message;
            }
        }
    }

    async fn call(&mut self, id: u32, tool: &str, path: &str) {
        let params = json!({"name": tool, "arguments": {"path": path}, "_meta": {"progressToken": id}});
        self.send(json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})).await;
    }

    /// Answers the next call, which must have this id.
    async fn serve(&mut self, id: u32) {
        assert_eq!(self.message().await["id"], id);
        self.send(json!({"jsonrpc": "2.0", "id": id, "result": {"content": [{"type": "text", "text": "Done"}]}})).await;
    }
}

/// The proxy, the client's end and the server's.
async fn connect(bridge: &Bridge, options: &[&str]) -> (Child, End, End) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let relay =
        format!("#!/usr/bin/env bash\nenv > env\nexec 3<>/dev/tcp/127.0.0.1/{port}\ncat <&3 &\ncat >&3\nkill $!\n");
    bridge.write("server.sh", &relay);
    let issued = bridge.admin().post("/v1/tokens", json!({"team": "shop"})).await.ok();
    let token = issued["token"].as_str().unwrap();
    let server = ["--", "./server.sh", "--api-key", "hunter2", "postgres://me:hunter2@db/shop"];
    let mut command =
        bridge.command(&[&["mcp", "proxy", "--as", "coder", "--allow", "read_*"], options, &server].concat());
    command.envs([("CREWLINE_URL", &*bridge.url), ("CREWLINE_TOKEN", token), ("COPY", token), ("OWN_KEY", "kept")]);
    let mut proxy = command.stdin(Stdio::piped()).spawn().unwrap();
    let client = End::new(proxy.stdout.take().unwrap(), proxy.stdin.take().unwrap());
    let (input, output) = tokio::time::timeout(PATIENCE, listener.accept()).await.unwrap().unwrap().0.into_split();
    (proxy, client, End::new(input, output))
}

#[tokio::test(flavor = "multi_thread")]
async fn all_else_passes_untouched_and_a_call_passes_only_once_it_is_allowed_or_granted() {
    let bridge = Bridge::start().await;
    let (_proxy, mut client, mut server) = connect(&bridge, &[]).await;
    let env = bridge.read("env");
    assert!(env.contains("OWN_KEY=kept") && !env.contains("crew_"), "{env}");
    let (asked, answer) =
        (r#"{ "id":"a", "method":"tools/list", "n": 1.50e400 }"#, r#"{"result": {"readOnlyHint": true},"id":"a"}"#);
    client.send(asked).await;
    assert_eq!(server.line().await.unwrap(), asked);
    server.send(answer).await;
    assert_eq!(client.line().await.unwrap(), answer);

    client.call(1, "write_file", "a.txt").await;
    let card = open_card(&bridge.telegram, "a.txt").await;
    assert!(card.text.contains("./server.sh") && !card.text.contains("hunter2") && card.sound, "{card:#?}");
    client.call(2, "read_file", "b.txt").await;
    server.serve(2).await;
    assert_eq!(client.message().await["id"], 2);
    assert!(client.line().await.unwrap().contains(r#""progressToken":1"#));
    bridge.telegram.tap(ANA, &card, FOR_30_DAYS).await;
    server.serve(1).await;
    assert_eq!(client.message().await["result"]["content"], json!([{"type": "text", "text": "Done"}]));

    client.call(3, "write_file", "a.txt").await;
    server.serve(3).await;
    assert_eq!(bridge.events("approved").await.len(), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_denial_is_a_tool_error_and_a_later_reason_comes_with_the_next_result() {
    let bridge = Bridge::start().await;
    let ((_proxy, mut client, mut server), side) = (connect(&bridge, &[]).await, &bridge.telegram);
    client.call(1, "delete", "first").await;
    let card = open_card(side, "first").await;
    side.reacted_to(&side.reply(ANA, &card, "Keep that one")).await;
    side.tap(ANA, &card, "Deny").await;
    let denial = client.message().await;
    assert!(denial["result"]["isError"] == true && denial.to_string().contains("Keep that one"), "{denial}");

    client.call(2, "delete", "second").await;
    let card = open_card(side, "second").await;
    side.tap(ANA, &card, "Deny").await;
    assert_eq!(client.message().await["result"]["isError"], true);
    side.reacted_to(&side.reply(ANA, &card, "It is still in use")).await;
    // A busy machine may not get the reason in the time that a result is held for, and then the next one has it.
    for id in 3..10 {
        client.call(id, "read_file", "x").await;
        server.serve(id).await;
        if client.message().await["result"]["content"][1]["text"].as_str().is_some_and(|it| it.contains("still in use"))
        {
            return;
        }
    }
    panic!("the reason never came");
}

#[tokio::test(flavor = "multi_thread")]
async fn it_waits_through_a_restart_and_withdraws_the_card_when_the_client_cancels_or_leaves() {
    let mut bridge = Bridge::start().await;
    let ((mut proxy, mut client, mut server), side) = (connect(&bridge, &[]).await, bridge.telegram.clone());
    client.call(1, "delete", "kept").await;
    let card = open_card(&side, "kept").await;
    bridge.restart().await;
    side.tap(ANA, &card, "Allow").await;
    server.serve(1).await;
    assert_eq!(client.message().await["id"], 1);

    client.call(2, "delete", "cancelled").await;
    let permission = the_waiting_permission(&bridge).await;
    client.send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 2}})).await;
    assert_eq!(bridge.agent("coder").outcome(&permission).await["state"], "withdrawn");

    client.call(3, "delete", "left").await;
    the_waiting_permission(&bridge).await;
    drop(client);
    assert_eq!(server.line().await, None, "neither call reached the server");
    assert!(proxy.wait().await.unwrap().success());
    assert_eq!(waiting(&bridge).await.len(), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn it_fails_closed_on_silence_and_on_whatever_a_server_might_read_as_a_call() {
    let bridge = Bridge::start().await;
    let (_proxy, mut client, mut server) = connect(&bridge, &["--timeout", "1s"]).await;
    client.call(1, "delete", "unanswered").await;
    assert!(client.message().await["result"]["content"][0]["text"].as_str().unwrap().contains("no person has decided"));
    let call = r#""id":2,"method":"tools/call","params":{"name":"delete"}"#;
    for line in [
        format!("[{{{call}}}]"),
        format!(r#"{{{call},"method":"ping"}}"#),
        format!(r#"{{{call},"n":NaN}}"#),
        format!("{{{}}}", call.replace("method", "Method")),
        format!("{{{}}}", call.replace(r#""id":2,"#, "")),
        format!("{{{}}}", call.replace(r#""name":"delete""#, r#""name":"read_file","Name":"delete""#)),
    ] {
        client.send(&line).await;
        assert!(client.message().await["error"].is_object(), "{line}");
    }
    client.send(format!("{{\"method\":\"ping\",\"x\":\r{{{call}}}\r}}")).await;
    assert!(server.line().await.is_some_and(|line| line.contains("ping") && !line.contains('\r')));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_call_that_brings_what_its_server_asked_for_needs_no_second_yes_and_a_repeat_does() {
    let bridge = Bridge::start().await;
    let (_proxy, mut client, mut server) = connect(&bridge, &[]).await;
    let again = |id: u32| {
        let params = json!({"name": "book", "arguments": {"path": "Oslo"}, "inputResponses": {"seat": "2A"}});
        json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})
    };
    client.call(1, "book", "Oslo").await;
    bridge.telegram.tap(ANA, &open_card(&bridge.telegram, "Oslo").await, "Allow").await;
    assert_eq!(server.message().await["id"], 1);
    server.send(json!({"jsonrpc": "2.0", "id": 1, "result": {"resultType": "input_required"}})).await;
    client.message().await;
    client.send(again(2)).await;
    server.serve(2).await;
    client.message().await;
    client.send(again(3)).await;
    eventually("a second card", async || waiting(&bridge).await.pop()).await;
}
