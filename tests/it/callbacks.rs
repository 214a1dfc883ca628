//! Outcomes that are posted to a request's `callback_url`.

use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode, Uri};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::bridge::{ANA, Bridge, HOUR, SECOND, Setup, eventually, id};

#[derive(Clone)]
pub struct Post {
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
}

impl Post {
    pub fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    pub fn is_signed_with(&self, secret: &str) -> bool {
        let key = BASE64_STANDARD.decode(secret.trim().strip_prefix("whsec_").unwrap()).unwrap();
        let signature = BASE64_STANDARD.decode(self.header("webhook-signature").strip_prefix("v1,").unwrap()).unwrap();
        let signed = format!("{}.{}.{}", self.header("webhook-id"), self.header("webhook-timestamp"), self.body);
        ring::hmac::verify(&ring::hmac::Key::new(ring::hmac::HMAC_SHA256, &key), signed.as_bytes(), &signature).is_ok()
    }
}

#[derive(Clone)]
pub struct Receiver {
    pub url: String,
    posts: Arc<Mutex<Vec<Post>>>,
    /// `None` never answers.
    status: Arc<Mutex<Option<u16>>>,
}

impl Receiver {
    pub async fn answering(status: Option<u16>) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let receiver = Self { url, posts: Arc::default(), status: Arc::new(Mutex::new(status)) };
        let shared = receiver.clone();
        let take = async move |uri: Uri, headers: HeaderMap, body: String| {
            let status = *shared.status.lock().unwrap();
            shared.posts.lock().unwrap().push(Post { path: uri.to_string(), headers, body });
            match status {
                Some(status) => (StatusCode::from_u16(status).unwrap(), [("location", "/elsewhere")]),
                None => std::future::pending().await,
            }
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(take)).into_future());
        receiver
    }

    fn answer(&self, status: u16) {
        *self.status.lock().unwrap() = Some(status);
    }

    pub fn posts(&self) -> Vec<Post> {
        self.posts.lock().unwrap().clone()
    }

    pub async fn post(&self, index: usize) -> Post {
        eventually("a callback", async || self.posts().get(index).cloned()).await
    }

    pub fn allowed(&self) -> String {
        format!("callbacks = [\"{}/hooks/\"]", self.url)
    }

    async fn plan(&self, bridge: &Bridge) -> Value {
        let plan = json!({"title": "Deploy", "body": "v2", "metadata": {"run": 7}, "callback_url": format!("{}/hooks/SECRET?k=1", self.url)});
        bridge.agent("ci").post("plans", plan).await.ok()
    }

    pub async fn withdrawn_plan(&self, bridge: &Bridge) -> Value {
        bridge.agent("ci").act(&self.plan(bridge).await, "withdraw", json!({})).await.ok()
    }
}

async fn delivery(bridge: &Bridge, request: &Value, wanted: impl Fn(&Value) -> bool) -> Value {
    let look = async || bridge.agent("ci").read(request).await["delivery"].as_array().unwrap().last().cloned();
    eventually("the callback's delivery", async || look().await.filter(|it| it["platform"] == "callback" && wanted(it)))
        .await
}

#[tokio::test(flavor = "multi_thread")]
async fn each_outcome_is_posted_once_and_signed() {
    let receiver = Receiver::answering(Some(204)).await;
    let bridge = Setup::new().team(&receiver.allowed()).start().await;
    let (ci, side, plan) = (bridge.agent("ci"), &bridge.discord, receiver.plan(&bridge).await);
    side.tap_and_type(ANA, &side.card(&plan).await, "Request changes", "Smaller").await;
    let first = receiver.post(0).await;
    let revised = ci.act(&plan, "revise", json!({"body": "v1.9"})).await.ok();
    side.tap(ANA, &side.card(&revised).await, "Approve").await;
    let second = receiver.post(1).await;

    assert_eq!([&first, &second].map(|post| post.json()["data"]["state"].clone()), ["changes_requested", "approved"]);
    assert_ne!(first.header("webhook-id"), second.header("webhook-id"));
    let body = second.json();
    assert_eq!((&body["type"], &body["timestamp"]), (&json!("request.settled"), &body["data"]["outcome"]["at"]));
    assert_eq!((id(&body["data"]), &body["data"]["metadata"]), (id(&plan), &json!({"run": 7})));
    assert_eq!(second.path, "/hooks/SECRET?k=1");
    assert!(second.is_signed_with(&bridge.read("state/callback.secret")));
    assert_eq!(delivery(&bridge, &plan, |it| it["state"] == "sent").await["chat"], receiver.url);
    assert_eq!(receiver.posts().len(), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn it_is_retried_under_one_id_through_a_restart_and_is_kept_when_given_up() {
    let receiver = Receiver::answering(Some(302)).await;
    let mut bridge = Setup::new().team(&receiver.allowed()).start().await;
    let plan = receiver.withdrawn_plan(&bridge).await;
    delivery(&bridge, &plan, |it| it["error"].as_str().is_some_and(|error| error.contains("no redirect"))).await;
    receiver.answer(503);
    bridge.clock.advance(2 * SECOND);
    delivery(&bridge, &plan, |it| it["error"].as_str().is_some_and(|error| error.contains("503"))).await;
    assert!(bridge.run("status").await.stdout.contains("Callbacks: 1 being tried, 0 failed"));

    bridge.restart().await;
    receiver.answer(410);
    bridge.clock.advance(30 * HOUR);
    delivery(&bridge, &plan, |it| it["state"] == "failed").await;
    let told =
        [bridge.status().await, json!(bridge.agent("ci").inbox().await), json!(bridge.events("delivery_failed").await)];
    assert!(
        told.iter().all(|said| said.to_string().contains("410") && !said.to_string().contains("SECRET")),
        "{told:#?}"
    );

    receiver.answer(200);
    assert_eq!(bridge.admin().post("/v1/retry", json!({})).await.ok()["count"], 1);
    delivery(&bridge, &plan, |it| it["state"] == "sent").await;
    let posts = receiver.posts();
    assert_eq!(posts.len(), 4);
    assert!(posts.iter().all(|post| (post.header("webhook-id"), &post.body, &post.path)
        == (posts[0].header("webhook-id"), &posts[0].body, &posts[0].path)));
    assert_ne!(posts[3].header("webhook-timestamp"), posts[0].header("webhook-timestamp"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_receiver_that_hangs_holds_up_no_other() {
    let (slow, quick) = (Receiver::answering(None).await, Receiver::answering(Some(200)).await);
    let bridge = Setup::new().team(&format!("callbacks = [\"{}\", \"{}\"]", slow.url, quick.url)).start().await;
    futures::future::join_all((0..40).map(|_| slow.withdrawn_plan(&bridge))).await;
    slow.post(31).await;
    let plan = quick.withdrawn_plan(&bridge).await;
    delivery(&bridge, &plan, |it| it["state"] == "sent").await;
    assert_eq!(slow.posts().len(), 32);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_address_must_be_allowed_when_it_is_given_and_when_it_is_used() {
    let receiver = Receiver::answering(Some(200)).await;
    let bridge = Setup::new().team(&receiver.allowed()).start().await;
    let ci = bridge.agent("ci");
    for path in ["/admin", "/hooks/../admin", "/hooks-old/1", "/hooks/..%2fadmin"] {
        let refusal = ci
            .post("escalations", json!({"title": "Go?", "callback_url": receiver.url.clone() + path}))
            .await
            .refused(422);
        assert!(refusal.contains("callback") && !refusal.contains("/hooks"), "{refusal}");
    }
    let plan = receiver.plan(&bridge).await;
    assert!(!plan.to_string().contains("SECRET"));
    bridge.edit_config(&receiver.allowed(), "");
    bridge.reload().await.ok();
    ci.act(&plan, "withdraw", json!({})).await.ok();
    delivery(&bridge, &plan, |it| it["state"] == "failed").await;
    assert!(receiver.posts().is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_given_secret_signs_and_reaches_no_log_or_agent() {
    const SECRET: &str = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";
    let receiver = Receiver::answering(Some(410)).await;
    let setup = Setup::new().binary().team(&receiver.allowed()).team("open = true");
    let mut bridge = setup.toml("[teams.shop.agents.nosy]\ncommand = [\"env\"]").prepare();
    bridge.environment.push(("CREWLINE_CALLBACK_SECRET", "whsec_short".into()));
    assert!(bridge.run("serve").await.stderr.contains("CREWLINE_CALLBACK_SECRET must be"));
    bridge.environment[0].1 = SECRET.into();
    bridge.launch().await;

    let ran = bridge.run(&format!("talk --as ci nosy hello --callback-url {}/hooks/PRIVATE", receiver.url)).await;
    assert!(ran.exits(0).contains("PATH=") && !ran.stdout.contains("CALLBACK"));
    let post = receiver.post(0).await;
    assert!(post.is_signed_with(SECRET));
    delivery(&bridge, &post.json()["data"], |it| it["state"] == "failed").await;
    assert!(!bridge.read("serve.log").contains("PRIVATE") && !bridge.path("state/callback.secret").exists());
}
