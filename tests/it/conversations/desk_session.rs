//! A session at a desk that a test plays, through the real hook and the real listener.

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout};

use crate::bridge::{Bridge, MINUTE, Ran, eventually};
use crate::hooks::{changed, start_with};

pub struct Session {
    id: &'static str,
    name: String,
    folder: String,
    options: Vec<&'static str>,
    pub listener: Option<(Child, Lines<BufReader<ChildStdout>>)>,
}

pub async fn listed(bridge: &Bridge) -> Vec<Value> {
    bridge.admin().get("/v1/teams/shop/sessions").await.items()
}

impl Session {
    pub async fn open(bridge: &Bridge, id: &'static str, person: Option<&'static str>) -> Self {
        Self::open_in(bridge, "/home/ana/shop", id, person).await
    }

    /// The folder's name is `shop`.
    pub async fn open_in(bridge: &Bridge, folder: &str, id: &'static str, person: Option<&'static str>) -> Self {
        let name = format!("shop-{}", listed(bridge).await.len() + 1);
        let options =
            ["--as", "claude"].into_iter().chain(person.into_iter().flat_map(|person| ["--person", person])).collect();
        let session = Self { id, name, folder: folder.into(), options, listener: None };
        session.event(bridge, json!({"hook_event_name": "SessionStart"}), "idle").await;
        session
    }

    pub async fn hook(&self, bridge: &Bridge, fixture: &str, mut fields: Value) -> Child {
        (fields["session_id"], fields["cwd"]) = (json!(self.id), json!(self.folder));
        start_with(bridge, &changed(fixture, fields), &[&self.options[..], &["--idle-after", "1m"]].concat(), &[]).await
    }

    /// Returns once the session is listed in `state`.
    pub async fn event(&self, bridge: &Bridge, fields: Value, state: &str) {
        let ran = Ran::of(self.hook(bridge, "stop", fields).await).await;
        assert_eq!((ran.exits(0), ran.stderr.as_str()), ("", ""));
        self.becomes(bridge, "state", json!(state)).await;
    }

    pub async fn becomes(&self, bridge: &Bridge, field: &str, value: Value) {
        let is_it = |session: &Value| session["name"] == self.name && session[field] == value;
        eventually(&format!("{field} {value}"), async || listed(bridge).await.into_iter().find(is_it)).await;
    }

    pub async fn typed(&self, bridge: &Bridge, prompt: &str) {
        self.event(bridge, json!({"hook_event_name": "UserPromptSubmit", "prompt": prompt}), "working").await;
    }

    pub async fn finished(&self, bridge: &Bridge, message: &str) {
        self.event(bridge, json!({"last_assistant_message": message}), "idle").await;
    }

    pub async fn listen(&mut self, bridge: &Bridge) {
        let mut command = bridge.command(&[&["listen", "--session", self.id], &self.options[..]].concat());
        let mut child =
            command.env("CREWLINE_CONFIG", bridge.path("crewline.toml")).stderr(Stdio::inherit()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        self.listener = Some((child, lines));
        self.becomes(bridge, "listening", json!(true)).await;
    }

    pub async fn hears(&mut self) -> Value {
        let line = tokio::time::timeout(MINUTE, self.listener.as_mut().unwrap().1.next_line()).await;
        line.expect("the listener said nothing")
            .unwrap()
            .map_or(Value::Null, |line| serde_json::from_str(&line).unwrap())
    }
}
