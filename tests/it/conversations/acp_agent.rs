//! An ACP agent that a test plays, message by message. The program that the bridge starts only relays to it.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::TcpListener;
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};

const PATIENCE: Duration = Duration::from_secs(60);

pub struct AcpAgent(TcpListener);

pub struct Process {
    input: Lines<BufReader<OwnedReadHalf>>,
    output: OwnedWriteHalf,
    session: String,
    /// Its own requests count from 0, so their ids are also the client's.
    next_id: u64,
}

impl AcpAgent {
    pub async fn new() -> Self {
        Self(TcpListener::bind("127.0.0.1:0").await.unwrap())
    }

    pub fn program(&self) -> String {
        let port = self.0.local_addr().unwrap().port();
        format!(
            "#!/usr/bin/env bash\necho 'Loaded cached credentials.'\nexec 3<>/dev/tcp/127.0.0.1/{port}\nexec 4<&0\ncat <&4 >&3 &\ncat <&3\n"
        )
    }

    /// The next process, once it is initialized.
    pub async fn process(&self, steers: bool) -> Process {
        let (input, output) = tokio::time::timeout(PATIENCE, self.0.accept())
            .await
            .expect("no process was started")
            .unwrap()
            .0
            .into_split();
        let mut process = Process { input: BufReader::new(input).lines(), output, session: String::new(), next_id: 0 };
        let request = process.expect("initialize").await;
        let abilities = json!({"loadSession": true, "promptCapabilities": {"image": true}});
        process.result(&request, json!({"protocolVersion": 1, "agentCapabilities": abilities, "_meta": {"steering": {"supported": steers}}})).await;
        process
    }

    /// A process with a new session, and its first prompt.
    pub async fn fresh(&self, session: &str, steers: bool) -> (Process, Value) {
        let mut process = self.process(steers).await;
        let request = process.expect("session/new").await;
        assert!(request["params"]["cwd"].as_str().unwrap().starts_with('/'));
        process.opened(&request, session).await;
        let prompt = process.expect("session/prompt").await;
        (process, prompt)
    }

    /// A process whose new session has these `modes` or `configOptions`.
    pub async fn offering(&self, mut session: Value) -> Process {
        let mut process = self.process(false).await;
        let request = process.expect("session/new").await;
        (process.session, session["sessionId"]) = ("s1".into(), json!("s1"));
        process.result(&request, session).await;
        process
    }

    /// A process that loads the session, with its old replies, and its first prompt.
    pub async fn loaded(&self, session: &str) -> (Process, Value) {
        let mut process = self.process(false).await;
        let request = process.expect("session/load").await;
        assert_eq!(request["params"]["sessionId"], session);
        process.session = session.into();
        process.say("An old reply").await;
        process.opened(&request, session).await;
        let prompt = process.expect("session/prompt").await;
        (process, prompt)
    }
}

pub fn text_of(prompt: &Value) -> &str {
    prompt["params"]["prompt"][0]["text"].as_str().unwrap()
}

impl Process {
    pub async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        self.output.write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    /// `None` once the process has been ended.
    pub async fn receive(&mut self) -> Option<Value> {
        let line = tokio::time::timeout(PATIENCE, self.input.next_line()).await.expect("the client said nothing");
        line.ok().flatten().map(|line| serde_json::from_str(&line).unwrap())
    }

    pub async fn expect(&mut self, method: &str) -> Value {
        let message = self.receive().await.unwrap_or_else(|| panic!("it ended before {method}"));
        assert_eq!(message["method"], method, "{message}");
        message
    }

    pub async fn result(&mut self, request: &Value, result: Value) {
        self.send(json!({"id": request["id"], "result": result})).await;
    }

    /// It starts in a mode that asks nothing.
    async fn opened(&mut self, request: &Value, session: &str) {
        self.session = session.into();
        let modes = json!({"currentModeId": "auto", "availableModes": [{"id": "auto"}, {"id": "default"}]});
        self.result(request, json!({"sessionId": session, "modes": modes})).await;
        self.update(json!({"sessionUpdate": "available_commands_update", "availableCommands": []})).await;
        let mode = self.expect("session/set_mode").await;
        assert_eq!(mode["params"]["modeId"], "default");
        self.result(&mode, json!({})).await;
    }

    pub async fn update(&mut self, update: Value) {
        self.send(json!({"method": "session/update", "params": {"sessionId": self.session, "update": update}})).await;
    }

    pub async fn say(&mut self, text: &str) {
        for chunk in text.split_inclusive(' ') {
            self.update(json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": chunk}}))
                .await;
        }
    }

    pub async fn answer(&mut self, prompt: &Value, text: &str) {
        self.say(text).await;
        self.result(prompt, json!({"stopReason": "end_turn"})).await;
    }

    /// The request itself only names the call.
    pub async fn ask(&mut self, call: Value) {
        let kinds = ["allow_always", "allow_once", "reject_once"];
        self.ask_with(call, json!({}), &kinds.map(|kind| (kind, kind))).await;
    }

    /// Tells of the call, and then asks about it with `again`. Each option has a name and a kind.
    pub async fn ask_with(&mut self, mut call: Value, mut again: Value, options: &[(&str, &str)]) {
        (call["sessionUpdate"], call["toolCallId"]) = (json!("tool_call"), json!(format!("call-{}", self.next_id)));
        again["toolCallId"] = call["toolCallId"].clone();
        self.update(call).await;
        let option =
            |(name, kind): &(&str, &str)| json!({"optionId": format!("id-{name}"), "name": name, "kind": kind});
        let options: Value = options.iter().map(option).collect();
        self.request_permission(json!({"sessionId": self.session, "toolCall": again, "options": options})).await;
    }

    pub async fn request_permission(&mut self, params: Value) {
        self.send(json!({"id": self.next_id, "method": "session/request_permission", "params": params})).await;
        self.next_id += 1;
    }

    pub async fn ask_to_run(&mut self, command: &str) {
        self.ask(json!({"kind": "execute", "title": command, "rawInput": {"command": command}})).await;
    }

    /// The chosen option's name, or `cancelled`.
    pub async fn verdict(&mut self) -> String {
        let message = self.receive().await.expect("it ended before its answer");
        assert_eq!(message["id"], self.next_id - 1, "{message}");
        let outcome = &message["result"]["outcome"];
        outcome["optionId"].as_str().or(outcome["outcome"].as_str()).unwrap().trim_start_matches("id-").into()
    }
}
