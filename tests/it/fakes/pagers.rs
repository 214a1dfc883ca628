//! Strict stand-ins for Pushover and ntfy, and a watcher that counts pings, on one loopback port.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::{Method, StatusCode, Uri};
use axum::response::{IntoResponse, Json, Response};
use chrono::{DateTime, TimeDelta, Utc};
use crewline::Clock;
use serde_json::{Value, json};
use tokio::sync::watch;

pub const PUSHOVER_TOKEN: &str = "azGDORePK8gMaC0QOYAMyEEuzJnyUi";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pager {
    Ntfy,
    Pushover,
}

impl Pager {
    /// The person's topic or user key.
    pub fn address(self, user: i64) -> String {
        match self {
            Self::Ntfy => format!("topic-Zq81-of-{user}"),
            Self::Pushover => format!("uQiRzpo4DXghDmr9QzzfQu27cmV{user}"),
        }
    }

    /// The line for the person's section.
    pub fn key(self, user: i64) -> String {
        format!("{} = \"{}\"\n", format!("{self:?}").to_lowercase(), self.address(user))
    }
}

#[derive(Clone, Debug)]
pub struct Paged {
    pub pager: Pager,
    pub user: i64,
    /// The title, and then the message.
    pub text: String,
    pub link: String,
    pub at: DateTime<Utc>,
    pub arrived: Instant,
    /// When it was cancelled, cleared, replaced or acknowledged.
    pub stopped_at: Option<DateTime<Utc>>,
    /// For one that ntfy is to send later.
    pub delay: Option<String>,
    tags: Vec<String>,
    /// The topic and the body of ntfy's button.
    action: Option<(String, String)>,
    is_acknowledged: bool,
    polled_at: Option<DateTime<Utc>>,
}

#[derive(Default)]
struct World {
    pages: Vec<Paged>,
    violations: Vec<String>,
    calls: usize,
    pings: usize,
    is_down: bool,
    fails_to_cancel: bool,
    loses_next_answer: bool,
}

#[derive(Clone)]
pub struct Pagers {
    pub url: String,
    clock: Clock,
    world: Arc<Mutex<World>>,
    /// What phones have posted to ntfy, each with its topic.
    posted: watch::Sender<Vec<(String, String)>>,
}

type Fields = HashMap<String, String>;
type Answer = Result<Value, String>;

fn require(holds: bool, rule: &str) -> Result<(), String> {
    holds.then_some(()).ok_or_else(|| rule.into())
}

fn user_of(pager: Pager, address: &str) -> Option<i64> {
    (500..510).find(|user| pager.address(*user) == address)
}

impl Pagers {
    pub fn start(clock: Clock) -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let pagers = Self { url, clock, world: Arc::default(), posted: watch::Sender::default() };
        let router = Router::new().fallback(answer).with_state(pagers.clone());
        tokio::spawn(axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), router).into_future());
        pagers
    }

    fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap()
    }

    /// The sections that point a bridge here. The token is in `pushover.token`.
    pub fn sections(&self) -> String {
        let url = &self.url;
        format!("[ntfy]\napi_url = \"{url}/ntfy\"\n[pushover]\napi_url = \"{url}\"\ntoken_file = \"pushover.token\"\n")
    }

    pub fn pages(&self) -> Vec<Paged> {
        self.world().pages.clone()
    }

    /// Those that a phone still shows or repeats.
    pub fn sounding(&self) -> Vec<Paged> {
        self.pages().into_iter().filter(|page| page.stopped_at.is_none()).collect()
    }

    pub fn violations(&self) -> Vec<String> {
        self.world().violations.clone()
    }

    pub fn calls(&self) -> usize {
        self.world().calls
    }

    pub fn pings(&self) -> usize {
        self.world().pings
    }

    /// While they are down, every call gets a 503.
    pub fn set_down(&self, is_down: bool) {
        self.world().is_down = is_down;
    }

    pub fn set_failing_to_cancel(&self, fails: bool) {
        self.world().fails_to_cancel = fails;
    }

    /// The next page arrives, and its sender gets a 500.
    pub fn lose_next_answer(&self) {
        self.world().loses_next_answer = true;
    }

    /// Taps Acknowledge on the phone.
    pub fn acknowledge(&self, page: &Paged) {
        let mut world = self.world();
        let own = world.pages.iter_mut().find(|other| other.arrived == page.arrived).unwrap();
        (own.is_acknowledged, own.stopped_at) = (true, own.stopped_at.or(Some(self.clock.now())));
        self.posted.send_modify(|posted| posted.extend(page.action.clone()));
    }

    /// What anyone who knows the person's topic can post for them.
    pub fn post_as(&self, user: i64, body: &str) {
        self.posted.send_modify(|posted| posted.push((Pager::Ntfy.address(user) + "-ack", body.into())));
    }

    fn page(&self, pager: Pager, user: i64, [title, message, link]: [&str; 3], tags: Vec<String>) -> Paged {
        let (text, link, at, arrived) = (format!("{title}\n{message}"), link.into(), self.clock.now(), Instant::now());
        let (stopped_at, delay, action, is_acknowledged, polled_at) = Default::default();
        Paged { pager, user, text, link, at, arrived, tags, stopped_at, delay, action, is_acknowledged, polled_at }
    }

    fn stop(&self, pager: Pager, user: Option<i64>, tag: &str) -> Value {
        let is_meant = |it: &&mut Paged| it.pager == pager && user.is_none_or(|user| it.user == user);
        for page in self.world().pages.iter_mut().filter(is_meant).filter(|page| page.tags.iter().any(|it| it == tag)) {
            page.stopped_at = page.stopped_at.or(Some(self.clock.now()));
        }
        json!({"status": 1})
    }

    fn publish(&self, message: Value) -> Answer {
        let text = |key: &str| message[key].as_str().unwrap_or_default();
        let user = user_of(Pager::Ntfy, text("topic")).ok_or("the topic is nobody's")?;
        require(message["priority"] == 5, "the priority is the number 5")?;
        require(text("message").len() <= 4095, "a message has at most 4,095 bytes")?;
        let mut page =
            self.page(Pager::Ntfy, user, ["title", "message", "click"].map(text), vec![text("sequence_id").into()]);
        page.delay = message["delay"].as_str().map(Into::into);
        if let Some(url) = message["actions"][0]["url"].as_str() {
            let topic = url.strip_prefix(&format!("{}/ntfy/", self.url)).ok_or("the button posts elsewhere")?;
            page.action = Some((topic.into(), message["actions"][0]["body"].as_str().unwrap_or_default().into()));
        }
        self.stop(Pager::Ntfy, Some(user), text("sequence_id"));
        self.world().pages.push(page);
        Ok(json!({"event": "message"}))
    }

    fn subscription(&self, topics: &str) -> Response {
        let topics: Vec<String> = topics.split(',').map(Into::into).collect();
        let lines = futures::stream::unfold((self.posted.subscribe(), 0), move |(mut posted, read)| {
            let topics = topics.clone();
            async move {
                let (topic, body) = posted.wait_for(|all| all.len() > read).await.ok()?[read].clone();
                let event = match topics.contains(&topic) {
                    true => json!({"event": "message", "topic": topic, "message": body}),
                    false => json!({"event": "keepalive"}),
                };
                Some((Ok::<_, std::io::Error>(format!("{event}\n")), (posted, read + 1)))
            }
        });
        Body::from_stream(lines).into_response()
    }

    fn emergency(&self, user: i64, fields: &Fields) -> Answer {
        let text = |key: &str| fields.get(key).map_or("", String::as_str);
        let number = |key| text(key).parse::<u32>().map_err(|_| format!("`{key}` is no number"));
        require(number("priority")? == 2, "the priority is 2")?;
        require(number("retry")? >= 30 && number("expire")? <= 10_800, "`retry` or `expire` is out of range")?;
        for (key, most) in [("message", 1024), ("title", 250), ("url", 512)] {
            require((1..=most).contains(&text(key).chars().count()), &format!("`{key}` has 1 to {most} characters"))?;
        }
        let tags = text("tags").split(',').map(Into::into).collect();
        let page = self.page(Pager::Pushover, user, ["title", "message", "url"].map(text), tags);
        let mut world = self.world();
        world.pages.push(page);
        Ok(json!({"status": 1, "receipt": format!("r{}", world.pages.len() - 1)}))
    }

    fn receipt(&self, name: &str) -> Answer {
        let (mut world, now) = (self.world(), self.clock.now());
        let page = name.strip_prefix('r').and_then(|at| world.pages.get_mut(at.parse::<usize>().ok()?));
        let page = page.ok_or("there is no such receipt")?;
        let last = page.polled_at.replace(now);
        require(
            last.is_none_or(|last| now - last >= TimeDelta::seconds(5)),
            "a receipt is read every 5 seconds at most",
        )?;
        Ok(json!({"status": 1, "acknowledged": u8::from(page.is_acknowledged), "expired": 0}))
    }
}

fn invalid(field: &str, error: &str) -> Response {
    (StatusCode::BAD_REQUEST, Json(json!({field: "invalid", "errors": [error], "status": 0}))).into_response()
}

async fn answer(State(pagers): State<Pagers>, method: Method, uri: Uri, body: Bytes) -> Response {
    let pages_before = {
        let mut world = pagers.world();
        world.calls += 1;
        if world.is_down || world.fails_to_cancel && uri.path().contains("cancel_by_tag") {
            return StatusCode::SERVICE_UNAVAILABLE.into_response();
        }
        world.pages.len()
    };
    let form = if method == Method::GET { uri.query().unwrap_or_default().as_bytes() } else { &body };
    let fields: Fields = url::form_urlencoded::parse(form).into_owned().collect();
    let user = fields.get("user").and_then(|key| user_of(Pager::Pushover, key));
    let path = Vec::from_iter(uri.path().trim_end_matches(".json").split('/').skip(1));
    let answer = match (method.as_str(), &path[..], user) {
        ("GET", ["ping", _], _) => {
            pagers.world().pings += 1;
            Ok(json!("OK"))
        }
        ("POST", ["ntfy", ""], _) => pagers.publish(serde_json::from_slice(&body).unwrap_or_default()),
        ("PUT", ["ntfy", topic, tag, "clear"], _) | ("DELETE", ["ntfy", topic, tag], _) => {
            Ok(pagers.stop(Pager::Ntfy, user_of(Pager::Ntfy, topic), tag))
        }
        ("GET", ["ntfy", _, "auth"], _) => Ok(json!({"success": true})),
        ("GET", ["ntfy", topics, "json"], _) => return pagers.subscription(topics),
        (_, ["1", ..], _) if fields.get("token").is_none_or(|token| token != PUSHOVER_TOKEN) => {
            return invalid("token", "application token is invalid");
        }
        ("POST", ["1", "messages"] | ["1", "users", "validate"], None) => {
            return invalid("user", "user identifier is not a valid user, group, or subscribed user key");
        }
        ("POST", ["1", "messages"], Some(user)) => pagers.emergency(user, &fields),
        ("POST", ["1", "users", "validate"], _) => Ok(json!({"status": 1})),
        ("POST", ["1", "receipts", "cancel_by_tag", tag], _) => Ok(pagers.stop(Pager::Pushover, None, tag)),
        ("GET", ["1", "receipts", receipt], _) => pagers.receipt(receipt),
        _ => Err("there is no such route".into()),
    };
    let mut world = pagers.world();
    match answer {
        Ok(_) if world.pages.len() > pages_before && std::mem::take(&mut world.loses_next_answer) => {
            StatusCode::INTERNAL_SERVER_ERROR.into_response()
        }
        Ok(answer) => Json(answer).into_response(),
        Err(rule) => {
            world.violations.push(format!("{method} {}: {rule}", uri.path()));
            invalid("request", &rule)
        }
    }
}
