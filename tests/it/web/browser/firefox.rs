//! The main flows in headless Firefox, driven through its own Marionette protocol.

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::process::{Child, Command};

use crate::bridge::{Bridge, eventually};
use crate::web::person::link_for;
use crate::web::setup;

/// Without names it can reach nothing but loopback.
const PREFERENCES: &str =
    r#"user_pref("marionette.port", 0); user_pref("network.dns.disabled", true); user_pref("network.proxy.type", 0);"#;

pub struct Firefox {
    connection: BufReader<TcpStream>,
    _process: Child,
}

impl Firefox {
    pub async fn start(bridge: &Bridge) -> Self {
        bridge.write("firefox/user.js", PREFERENCES);
        let mut command = Command::new("firefox-esr");
        bridge
            .confined(&mut command)
            .args(["--headless", "--marionette", "--no-remote", "--profile"])
            .arg(bridge.path("firefox"));
        let _process = command
            .stdout(std::process::Stdio::null())
            .stderr(std::process::Stdio::null())
            .spawn()
            .expect("firefox-esr must be on PATH");
        let port = async || {
            std::fs::read_to_string(bridge.path("firefox/MarionetteActivePort")).ok()?.trim().parse::<u16>().ok()
        };
        let connection =
            BufReader::new(TcpStream::connect(("127.0.0.1", eventually("Firefox", port).await)).await.unwrap());
        let mut firefox = Self { connection, _process };
        firefox.read().await;
        firefox.call("NewSession", json!({})).await.unwrap();
        firefox
    }

    /// Each message is its length, a colon, and JSON.
    async fn read(&mut self) -> Value {
        let mut length = Vec::new();
        self.connection.read_until(b':', &mut length).await.unwrap();
        let mut message = vec![0; String::from_utf8(length).unwrap().trim_end_matches(':').parse().unwrap()];
        self.connection.read_exact(&mut message).await.unwrap();
        serde_json::from_slice(&message).unwrap()
    }

    async fn call(&mut self, command: &str, parameters: Value) -> Option<Value> {
        let message = json!([0, 1, format!("WebDriver:{command}"), parameters]).to_string();
        self.connection.write_all(format!("{}:{message}", message.len()).as_bytes()).await.unwrap();
        let answer = self.read().await;
        answer[2].is_null().then(|| answer[3]["value"].clone())
    }

    /// Does `command` to the first element at `xpath`, as soon as a person could.
    async fn act(&mut self, xpath: &str, command: &str, text: &str) {
        eventually(xpath, async || {
            let found = self.call("FindElement", json!({"using": "xpath", "value": xpath})).await?;
            self.call(command, json!({"id": found.as_object()?.values().next()?, "text": text})).await
        })
        .await;
    }

    pub async fn visit(&mut self, url: &str) {
        // It reports an error if a script sends the page on before it has loaded.
        self.call("Navigate", json!({"url": url})).await;
    }

    pub async fn eval(&mut self, expression: &str) -> Value {
        self.call("ExecuteScript", json!({"script": format!("return {expression}"), "args": []})).await.unwrap()
    }

    pub async fn tap(&mut self, label: &str) {
        self.act(
            &format!("//*[self::button or self::summary or self::a][normalize-space()='{label}']"),
            "ElementClick",
            "",
        )
        .await;
    }

    pub async fn sees(&mut self, words: &str) {
        let script = json!({"script": "return document.body.innerText.includes(arguments[0])", "args": [words]});
        eventually(words, async || {
            self.call("ExecuteScript", script.clone()).await.filter(|is_shown| *is_shown == true)
        })
        .await;
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Firefox"]
async fn signing_in_deciding_answering_and_searching_work() {
    let bridge = setup().start().await;
    let (coder, mut firefox) = (bridge.agent("coder"), Firefox::start(&bridge).await);
    firefox.visit(&link_for(&bridge, "dee").await).await;
    firefox.tap("Sign in as dee").await;
    firefox.sees("Nothing waits for you").await;

    let plan = coder.plan("Clean up", "Drop staging").await;
    firefox.tap("Request changes").await;
    firefox
        .act(
            "//textarea[@id=//label[starts-with(., 'What should')]/@for]",
            "ElementSendKeys",
            "Keep a backup\u{e009}\u{e007}",
        )
        .await;
    assert_eq!(coder.outcome(&plan).await["outcome"]["text"], "Keep a backup");
    firefox.sees("Nothing waits for you").await;
    coder.act(&plan, "revise", json!({"body": "Back up, then drop staging"})).await.ok();
    firefox.tap("Approve").await;
    firefox.sees("coder can go ahead").await;

    let question = coder.ask("Which cache?", &["Redis"]).await;
    firefox.tap("Redis").await;
    assert_eq!(coder.outcome(&question).await["outcome"]["option"], "Redis");
    firefox.sees("on its way to coder").await;
    firefox.tap("Threads").await;
    firefox.act("//input[@name='q']", "ElementSendKeys", "no such words\u{e007}").await;
    firefox.sees("Nothing matches").await;
}
