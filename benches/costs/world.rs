//! A bridge that holds some of everything, in proportion to its scale.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use chrono::{TimeDelta, Utc};
use futures::{StreamExt, stream};
use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};

use crate::bridge::{ANA, Bridge, PNG, Setup, id};
use crate::fakes::{ChatKind, Platform};

const CALLERS: usize = 16;
/// Enough check-ins that no run is asked for while the one before is going.
const CHECKINS: usize = 12;

pub struct World {
    pub bridge: Bridge,
    pub client: Client,
    token: String,
    /// dee's, who is on every team. A sign-in is written to each of its person's logs, so those that are timed are eve's.
    pub session: Session,
    /// The words that stand for the same thing in every call.
    fixed: RefCell<HashMap<&'static str, String>>,
    counter: Cell<usize>,
}

#[derive(Clone, Default)]
pub struct Session {
    pub cookie: String,
    pub scope: String,
    pub csrf: String,
}

fn config(scale: usize) -> Setup {
    let mut toml =
        "[people.dee]\n[people.eve]\n[rotas.duty]\npeople = ['ana', 'dee']\nevery = '7d'\nfrom = '2026-12-30 09:00'\n\
        [teams.shop.agents]\nquick = { command = ['echo', 'All clear'] }\ntalker = {}\ntester = {}\n"
            .to_owned();
    for name in (0..CHECKINS).map(|nth| format!("extra{nth}")).chain(["daily".into()]) {
        toml += &format!("[checkins.{name}]\nteam = 'shop'\nagents = ['quick']\n");
    }
    for nth in 1..50 * scale {
        toml += &format!("[teams.team{nth}]\napprovers = ['dee']\n");
    }
    let team = "open = true\ntalk = 'anyone'\napprovers = ['ana', 'dee']\nmembers = ['eve']\nescalation = [{ notify = ['duty'] }]\nlimits = { urgent_per_hour = 1000 }";
    Setup::new().binary().only(Platform::Telegram).team(team).toml(&toml)
}

impl World {
    pub async fn new(scale: usize) -> Self {
        let bridge = config(scale).start().await;
        bridge.telegram.add_chat(ChatKind::Direct(ANA));
        let client = Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build().unwrap();
        let (session, fixed, counter) = Default::default();
        let mut world = Self { token: bridge.admin().token, bridge, client, session, fixed, counter };
        world.session = world.sign_in("dee").await;
        world.add_history(scale).await;
        world.add_open_work(scale).await;
        world.bridge.settle().await;
        world.bridge.stop().await;
        if world.bridge.database.is_some() {
            world.bridge.change_database("VACUUM ANALYZE").await;
        }
        world.bridge.resume().await;
        world.bridge.ready().await;
        world
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.bridge.url)).bearer_auth(&self.token)
    }

    async fn json(request: RequestBuilder) -> Value {
        crate::bridge::Caller::send(request).await.ok()
    }

    pub async fn get(&self, route: &str) -> Value {
        Self::json(self.request(Method::GET, &format!("/v1/{route}"))).await
    }

    pub async fn post(&self, route: &str, body: Value) -> Value {
        Self::json(self.request(Method::POST, &format!("/v1/{route}")).json(&body)).await
    }

    async fn sign_in_link(&self, person: &str) -> String {
        self.post("logins", json!({"person": person})).await["url"].as_str().unwrap().into()
    }

    pub async fn sign_in(&self, person: &str) -> Session {
        let answer = self.client.post(self.sign_in_link(person).await).send().await.unwrap();
        let header = |name| answer.headers()[name].to_str().unwrap();
        let (cookie, scope) =
            (header("set-cookie").split(';').next().unwrap(), header("location").trim_end_matches('/'));
        let page = self.client.get(format!("{}{scope}/account", self.bridge.url)).header("cookie", cookie);
        let page = page.send().await.unwrap().text().await.unwrap();
        let csrf = page.split(r#"name="csrf" value=""#).nth(1).unwrap().split('"').next().unwrap();
        Session { cookie: cookie.into(), scope: scope.into(), csrf: csrf.into() }
    }

    fn fix(&self, word: &'static str, value: impl Into<String>) {
        self.fixed.borrow_mut().insert(word, value.into());
    }

    async fn many<T>(count: usize, make: impl AsyncFn(usize) -> T) {
        stream::iter(0..count).map(|nth| make(nth)).buffer_unordered(CALLERS).count().await;
    }

    /// One of each goes through the bridge, and is copied in the database.
    async fn add_history(&mut self, scale: usize) {
        let task = self.post("teams/shop/tasks", json!({"from": "coder", "title": "Done long ago"})).await;
        for action in ["claim", "complete"] {
            self.post(&format!("tasks/{}/{action}", id(&task)), json!({"from": "coder"})).await;
        }
        let plan =
            self.post("teams/shop/plans", json!({"from": "coder", "title": "An old plan", "body": "Ship it"})).await;
        self.post(&format!("requests/{}/withdraw", id(&plan)), json!({"from": "coder"})).await;
        let run = self.post("checkins/daily/runs", json!({"force": true})).await;
        self.get(&format!("runs/{}?wait=60", id(&run))).await;
        self.fix("OLD_PLAN", id(&plan));
        self.fix("RUN", id(&run));
        self.fix("OLD_TASK", format!("{}-{}", id(&task), 5000 * scale));
        self.bridge.settle().await;
        self.bridge.stop().await;

        let numbers = |count: usize| {
            format!(
                "WITH RECURSIVE numbers (n) AS (SELECT CAST(1 AS BIGINT) UNION ALL SELECT n + 1 FROM numbers WHERE n < {})",
                count * scale
            )
        };
        let (task, plan, run, month) = (id(&task), id(&plan), id(&run), 30 * 86_400_000_i64);
        let copies = [
            format!(
                "INSERT INTO tasks (id, team, position, completed_at, data, state, owner, author, title_key, due_at) {}
                 SELECT id || '-' || n, team, position + n, completed_at - n, REPLACE(data, id, id || '-' || n), state, owner, author, title_key, due_at
                 FROM numbers, tasks WHERE id = '{task}'",
                numbers(5000)
            ),
            format!("INSERT INTO task_dependencies {} SELECT '{task}-' || n, '{task}-' || (n - 1) FROM numbers WHERE n > 1", numbers(5000)),
            format!(
                "INSERT INTO requests (id, team, kind, author, target, root, created_at, closed_at, active_at, state, summary, data) {}
                 SELECT id || '-' || n, team, kind, author, target, id || '-' || n, created_at - n, closed_at - n, active_at - n, state,
                     REPLACE(summary, id, id || '-' || n), REPLACE(data, id, id || '-' || n)
                 FROM numbers, requests WHERE id = '{plan}'",
                numbers(2000)
            ),
            format!(
                "INSERT INTO events (team, seq, at, data) {}
                 SELECT team, (SELECT MAX(seq) FROM events WHERE team = 'shop') + n, at, data FROM numbers, events
                 WHERE team = 'shop' AND data LIKE '%task_added%'",
                numbers(20_000)
            ),
            format!(
                "INSERT INTO runs {} SELECT id || '-' || n, checkin, -n, team, NULL, stage, created_at - {month} - n, 1, REPLACE(data, id, id || '-' || n)
                 FROM numbers, runs WHERE id = '{run}'",
                numbers(1000)
            ),
            format!("INSERT INTO usage {} SELECT team, '2020-' || n, agent, checkin, 1, 0, 0, 0 FROM numbers, usage", numbers(1000)),
format!("INSERT INTO outbox {} SELECT 'lost' || n, 'telegram', '-9', n, 2, 1, 'gone', '', NULL, n, '{{}}', 0 FROM numbers", numbers(100)),
        ];
        self.bridge.change_database(&copies.join(";")).await;
        self.bridge.resume().await;
        self.bridge.ready().await;
    }

    async fn add_open_work(&self, scale: usize) {
        let long = &"A step of the task, thirty long\n".repeat(60_000 / 32);
        let shop = async |route: &str, body| self.post(&format!("teams/shop/{route}"), body).await;
        self.fix("RECENTLY", Utc::now().to_rfc3339());
        Self::many(20, async |nth| shop("notices", json!({"from": "coder", "text": format!("News {nth}")})).await)
            .await;
        self.fix("LATELY", Utc::now().to_rfc3339());
        Self::many(50 * scale - 1, async |nth| {
            let plan = json!({"from": "coder", "title": "An old plan", "body": "Ship it"});
            let plan = self.post(&format!("teams/team{}/plans", nth + 1), plan).await;
            self.post(&format!("requests/{}/withdraw", id(&plan)), json!({"from": "coder"})).await
        })
        .await;
        for nth in 0..150 * scale {
            let (body, owner) = (if nth % 3 == 0 { long } else { "Short" }, (nth % 2 == 0).then_some("tester"));
            shop("tasks", json!({"from": "coder", "title": format!("Task {nth}"), "body": body, "owner": owner})).await;
        }
        Self::many(200 * scale, async |nth| {
            shop("plans", json!({"from": "coder", "title": format!("Plan {nth}"), "body": "Ship it"})).await;
            let brief = json!({"from": "coder", "to": "tester", "task": format!("Test {nth}"), "context": "c", "inputs": "i", "expected_output": "e"});
            shop("handoffs", brief).await;
            shop("claims", json!({"from": "coder", "resource": format!("src/{nth}.rs"), "ttl": "1d"})).await
        })
        .await;
        Self::many(30 * scale, async |nth| {
            self.make("GRANT").await;
            self.make("TOKEN").await;
            self.sign_in_link("eve").await;
            Self::json(self.request(Method::POST, "/v1/teams/shop/files?name=unused.png").body(PNG)).await;
            let report = json!({"from": "coder", "event": "started", "at": Utc::now(), "folder": "/work"});
            shop(&format!("sessions/desk-{nth}"), report).await
        })
        .await;

        let file = self.request(Method::POST, "/v1/teams/shop/files?name=log.txt").body(long.clone());
        self.fix("FILE", id(&Self::json(file).await));
        self.fix("LINK", id(&self.post("links", json!({"team": "shop"})).await["link"]));
        self.bridge.settle().await;
        self.bridge.telegram.command(ANA, self.bridge.telegram.room, "/ask talker Tidy up").await;
        self.bridge.telegram.wait_for_text(": Tidy up").await;
        let turn = self.newest_turn().await;
        self.post(&format!("requests/{turn}/accept"), json!({"from": "talker"})).await;
        let diff = json!({"changes": {"files": 1, "added": 1}, "patch": "+one\n"});
        self.post(&format!("turns/{turn}/progress"), json!({"from": "talker", "evidence": {"diff": diff}})).await;
        self.fix("DIFF", &turn);
        self.fix("TURN", turn);
    }

    async fn newest_turn(&self) -> String {
        let turns = self.get("teams/shop/requests?agent=talker").await;
        id(turns["items"].as_array().unwrap().last().unwrap()).into()
    }

    pub async fn post_form(&self, session: &Session, path: &str, form: &str) -> reqwest::Response {
        let request =
            self.client.post(format!("{}{}{path}", self.bridge.url, session.scope)).header("cookie", &session.cookie);
        let request = request.header("content-type", "application/x-www-form-urlencoded");
        request.body(format!("csrf={}&{form}", session.csrf)).send().await.unwrap()
    }

    /// What a word of a row stands for in one call.
    pub async fn make(&self, word: &str) -> String {
        if let Some(fixed) = self.fixed.borrow().get(word) {
            return fixed.clone();
        }
        let number = self.counter.replace(self.counter.get() + 1);
        let (title, actor) = (format!("Measured {number}"), json!({"from": "actor"}));
        let shop = async |route: &str, body| id(&self.post(&format!("teams/shop/{route}"), body).await).to_owned();
        let task =
            async |owner: Option<&str>| shop("tasks", json!({"from": "actor", "title": title, "owner": owner})).await;
        let call = json!({"from": "actor", "tool": "publish", "input": {"page": number}, "scope": title, "folder": "/work", "expires_in": "1d"});
        match word {
            "N" => number.to_string(),
            "NOW" => (Utc::now() + TimeDelta::seconds(1)).to_rfc3339(),
            "CHECKIN" => format!("extra{}", number % CHECKINS),
            // It may send only so many messages that get no answer.
            "SENDER" => {
                shop("messages", json!({"from": "tester", "recipient": "actor", "content": "Go on"})).await;
                "actor".into()
            }
            "MAIL" => {
                Box::pin(self.make("SENDER")).await;
                shop("messages", json!({"from": "actor", "recipient": "tester", "content": title})).await
            }
            "OWNER" => Some(task(Some("actor")).await).map(|_| "actor".into()).unwrap(),
            "TASK" => task(Some("actor")).await,
            "FREE_TASK" => task(None).await,
            "CLAIMED" => id(&self.post(&format!("tasks/{}/claim", task(Some("actor")).await), actor).await).into(),
            "CLAIM" => shop("claims", json!({"from": "actor", "resource": format!("new/{number}.rs")})).await,
            "PLAN" => shop("plans", json!({"from": "actor", "title": title, "body": "Ship it"})).await,
            "PERMISSION" => shop("permissions", call).await,
            "GRANT" => {
                let request = shop("permissions", call).await;
                self.post_form(&self.session, &format!("/requests/{request}"), "action=grant&revision=1").await;
                let grants = self.get("teams/shop/grants").await;
                let is_it = |grant: &&Value| grant["request"] == request;
                id(grants["items"].as_array().unwrap().iter().find(is_it).unwrap_or_else(|| panic!("{grants}"))).into()
            }
            "NOTICE" => shop("notices", json!({"from": "actor", "text": title, "priority": "urgent"})).await,
            "TOKEN" => id(&self.post("tokens", json!({"team": "shop"})).await["grant"]).into(),
            "SIGN_IN" => self.sign_in_link("eve").await.rsplit('/').next().unwrap().into(),
            "LATER_TURN" => {
                let (side, before) = (&self.bridge.telegram, self.newest_turn().await);
                side.reply(ANA, &side.saying(": Tidy up")[0], &title);
                crate::bridge::eventually("a turn", async || {
                    Some(self.newest_turn().await).filter(|turn| *turn != before)
                })
                .await
            }
            _ => panic!("nothing makes a ${word}"),
        }
    }

    /// Ends what the measured calls have opened, so that the two worlds keep their sizes.
    pub async fn tidy(&self) {
        let items = |list: Value| list["items"].as_array().unwrap().clone();
        for request in items(self.get("teams/shop/requests?from=actor").await) {
            self.post(&format!("requests/{}/withdraw", id(&request)), json!({"from": "actor"})).await;
        }
    }

    pub async fn tidy_tasks(&self) {
        let all = self.get("teams/shop/tasks?brief=true").await;
        let is_left = |task: &&Value| {
            task["title"].as_str().unwrap().starts_with("Measured")
                && matches!(task["state"].as_str(), Some("pending" | "in_progress"))
        };
        for task in all["items"].as_array().unwrap().iter().filter(is_left) {
            self.post_form(&self.session, "/tasks?team=shop", &format!("task={}&sure=Drop", id(task))).await;
        }
    }
}
