//! Headless Chromium, driven through chromedriver.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use base64::Engine;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::{Pid, geteuid};
use serde_json::{Value, json};

use crate::bridge::{Bridge, eventually};
use crate::web::person::captures;

pub const PHONE: (u32, u32) = (390, 844);
pub const DESKTOP: (u32, u32) = (1280, 800);

const FLAGS: [&str; 9] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

pub struct Chromium {
    driver: Child,
    session: String,
    bridge_url: String,
    _profile: tempfile::TempDir,
}

impl Chromium {
    /// At a phone's size.
    pub async fn start(bridge: &Bridge) -> Self {
        let profile = tempfile::tempdir().unwrap();
        let log = profile.path().join("driver.log");
        let mut command = Command::new("chromedriver");
        command.arg("--port=0").stdout(std::fs::File::create(&log).unwrap()).stderr(Stdio::null()).process_group(0);
        let mut start = || command.env("TMPDIR", profile.path()).spawn().expect("chromedriver must be on PATH");
        let mut driver = start();
        let started = async || {
            // It takes a free port for IPv6, and gives up if IPv4 has that one in use.
            if driver.try_wait().unwrap().is_some() {
                driver = start();
            }
            captures(r"successfully on port (\d+)\.", &std::fs::read_to_string(&log).unwrap()).pop()
        };
        let [port] = eventually("chromedriver", started).await;

        let session = format!("http://127.0.0.1:{port}/session");
        let mut browser = Self { driver, session, bridge_url: bridge.url.clone(), _profile: profile };
        // Chromium's sandbox doesn't start as root.
        let args: Vec<_> = FLAGS.into_iter().chain(geteuid().is_root().then_some("--no-sandbox")).collect();
        let wanted = json!({"goog:chromeOptions": {"args": args}, "goog:loggingPrefs": {"browser": "WARNING"}});
        let session = browser.call("", json!({"capabilities": {"alwaysMatch": wanted}})).await.unwrap();
        browser.session += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser.look(PHONE, "light").await;
        browser
    }

    async fn call(&self, path: &str, body: Value) -> Result<Value, Value> {
        let client = reqwest::Client::builder().no_proxy().tls_built_in_root_certs(false).build().unwrap();
        let response = client.post(format!("{}{path}", self.session)).json(&body).send().await.unwrap();
        let succeeded = response.status().is_success();
        let value = response.json::<Value>().await.unwrap()["value"].take();
        if succeeded { Ok(value) } else { Err(value) }
    }

    pub async fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.call("/goog/cdp/execute", json!({"cmd": command, "params": parameters})).await.unwrap()
    }

    pub async fn look(&self, (width, height): (u32, u32), scheme: &str) {
        let is_phone = width < 600;
        let scale = if is_phone { 2 } else { 1 };
        let metrics = json!({"width": width, "height": height, "deviceScaleFactor": scale, "mobile": is_phone});
        self.devtools("Emulation.setDeviceMetricsOverride", metrics).await;
        let media = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        self.devtools("Emulation.setEmulatedMedia", media).await;
    }

    pub async fn visit(&self, url: &str) {
        self.call("/url", json!({"url": url})).await.unwrap();
    }

    /// Opens one of the bridge's pages, straight in the session's scope.
    pub async fn open(&self, path: &str) {
        let scope = self.try_eval("localStorage['crewline-home'].slice(0, -1)").await.unwrap_or_default();
        let scope = scope.as_str().filter(|_| !path.starts_with("/login/")).unwrap_or_default();
        self.visit(&format!("{}{scope}{path}", self.bridge_url)).await;
    }

    /// Returns the handle of the tab that it leaves.
    pub async fn new_tab(&self) -> Value {
        let left = self.devtools("Target.getTargetInfo", json!({})).await["targetInfo"]["targetId"].take();
        self.switch_to(&self.call("/window/new", json!({"type": "tab"})).await.unwrap()["handle"]).await;
        left
    }

    pub async fn switch_to(&self, tab: &Value) {
        self.call("/window", json!({"handle": tab})).await.unwrap();
    }

    async fn try_eval(&self, expression: &str) -> Result<Value, Value> {
        self.call("/execute/sync", json!({"script": format!("return {expression}"), "args": []})).await
    }

    pub async fn eval(&self, expression: &str) -> Value {
        self.try_eval(expression).await.unwrap()
    }

    pub async fn wait_until(&self, condition: &str) {
        eventually(condition, async || (self.try_eval(condition).await == Ok(json!(true))).then_some(())).await;
    }

    /// Waits until the words are on show.
    pub async fn sees(&self, words: &str) {
        self.wait_until(&format!("document.body.innerText.includes({})", json!(words))).await;
    }

    /// Does `action` to the first element at `xpath`, as soon as a person could.
    async fn act(&self, xpath: &str, action: &str, body: Value) {
        let attempt = async || {
            let found = self.call("/element", json!({"using": "xpath", "value": xpath})).await.ok()?;
            let element = found.as_object()?.values().next()?.as_str()?;
            let done = self.call(&format!("/element/{element}/{action}"), body.clone()).await.ok();
            if done.is_none() {
                // The driver takes what lies under the tabs to be in view.
                let script = "arguments[0].getBoundingClientRect().bottom > innerHeight - 90 && scrollBy(0, 200)";
                self.call("/execute/sync", json!({"script": script, "args": [found]})).await.ok()?;
            }
            done
        };
        eventually(&format!("a {action} on {xpath}"), attempt).await;
    }

    pub async fn click(&self, xpath: &str) {
        self.act(xpath, "click", json!({})).await;
    }

    pub async fn tap(&self, label: &str) {
        self.click(&format!("//*[self::button or self::summary or self::a][normalize-space()='{label}']")).await;
    }

    pub async fn choose(&self, option: &str) {
        self.click(&format!("//select/option[.='{option}']")).await;
    }

    pub async fn fill(&self, label: &str, text: &str) {
        self.act(&format!("//*[@id=//label[starts-with(., '{label}')]/@for]"), "value", json!({"text": text})).await;
    }

    /// In the first field for files under the element at `xpath`.
    pub async fn attach(&self, xpath: &str, file: &std::path::Path) {
        self.act(&format!("{xpath}//input[@type='file']"), "value", json!({"text": file})).await;
    }

    pub async fn back(&self) {
        self.call("/back", json!({})).await.unwrap();
    }

    /// Holds the keys down together. WebDriver has private characters for those such as Tab.
    pub async fn press(&self, keys: &[char]) {
        let stroke = |kind: &'static str| keys.iter().map(move |key| json!({"type": kind, "value": key}));
        let strokes: Vec<_> = stroke("keyDown").chain(stroke("keyUp")).collect();
        self.call("/actions", json!({"actions": [{"type": "key", "id": "keys", "actions": strokes}]})).await.unwrap();
    }

    /// Script errors, failed loads and breaches of the content security policy, since the last call.
    pub async fn complaints(&self) -> Value {
        self.call("/se/log", json!({"type": "browser"})).await.unwrap()
    }

    pub async fn screenshot(&self) -> Vec<u8> {
        let shot = self.devtools("Page.captureScreenshot", json!({})).await;
        base64::prelude::BASE64_STANDARD.decode(shot["data"].as_str().unwrap()).unwrap()
    }
}

impl Drop for Chromium {
    fn drop(&mut self) {
        // The browser's processes are in the driver's group.
        killpg(Pid::from_raw(self.driver.id() as i32), Signal::SIGKILL).unwrap();
        self.driver.wait().unwrap();
    }
}
