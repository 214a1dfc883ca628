//! The HTTP API, as agents call it.

use serde_json::{Value, json};

use super::Bridge;

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    /// A string, when the body is not JSON.
    pub body: Value,
}

impl Answer {
    #[track_caller]
    pub fn ok(self) -> Value {
        assert!(matches!(self.status, 200 | 201), "{self:#?}");
        self.body
    }

    /// The problem's detail.
    #[track_caller]
    pub fn refused(self, status: u16) -> String {
        assert_eq!(self.status, status, "{self:#?}");
        self.body["detail"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn items(self) -> Vec<Value> {
        self.ok()["items"].as_array().unwrap().clone()
    }
}

#[track_caller]
pub fn id(object: &Value) -> &str {
    object["id"].as_str().unwrap()
}

/// The holder of one token.
#[derive(Clone)]
pub struct Caller {
    pub url: String,
    pub token: String,
    headers: Vec<(&'static str, String)>,
}

impl Caller {
    pub fn with_header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    /// For what [`Caller::get`] and [`Caller::post`] can't say.
    pub fn request(&self, method: reqwest::Method, path: &str) -> reqwest::RequestBuilder {
        let client = reqwest::Client::builder().no_proxy().tls_built_in_root_certs(false).build().unwrap();
        let request = client.request(method, format!("{}{path}", self.url));
        let request = if self.token.is_empty() { request } else { request.bearer_auth(&self.token) };
        self.headers.iter().fold(request, |request, (name, value)| request.header(*name, value))
    }

    pub async fn send(request: reqwest::RequestBuilder) -> Answer {
        let response = request.send().await.unwrap();
        let (status, text) = (response.status().as_u16(), response.text().await.unwrap());
        Answer { status, body: serde_json::from_str(&text).unwrap_or(text.into()) }
    }

    pub async fn get(&self, path: &str) -> Answer {
        Self::send(self.request(reqwest::Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Answer {
        Self::send(self.request(reqwest::Method::POST, path).json(&body)).await
    }
}

/// An agent of the team `shop`.
#[derive(Clone)]
pub struct Agent {
    pub name: String,
    pub caller: Caller,
}

impl Agent {
    /// Posts `body` with this agent as `from`. A route without a leading slash is one of the team's, such as `plans`.
    pub async fn post(&self, route: &str, mut body: Value) -> Answer {
        body["from"] = json!(self.name);
        let path = if route.starts_with('/') { route.to_owned() } else { format!("/v1/teams/shop/{route}") };
        self.caller.post(&path, body).await
    }

    pub async fn plan(&self, title: &str, body: &str) -> Value {
        self.post("plans", json!({"title": title, "body": body})).await.ok()
    }

    pub async fn ask(&self, title: &str, options: &[&str]) -> Value {
        self.post("escalations", json!({"title": title, "options": options})).await.ok()
    }

    pub async fn notify(&self, text: &str) -> Value {
        self.post("notices", json!({"text": text})).await.ok()
    }

    pub async fn upload(&self, name: &str, content: &[u8]) -> Answer {
        let request = self.caller.request(reqwest::Method::POST, "/v1/teams/shop/files");
        Caller::send(request.query(&[("name", name)]).body(content.to_vec())).await
    }

    /// The bytes of a file that a request or mail lists.
    pub async fn download(&self, file: &Value) -> Vec<u8> {
        let response =
            self.caller.request(reqwest::Method::GET, &format!("/v1/files/{}", id(file))).send().await.unwrap();
        response.error_for_status().unwrap().bytes().await.unwrap().into()
    }

    /// A handoff with every required field.
    pub async fn hand_off(&self, to: &str, task: &str) -> Answer {
        let context = "The checkout ships on Friday";
        self.post("handoffs", json!({"to": to, "task": task, "context": context, "inputs": "src/cart.rs", "expected_output": "A short report"}))
            .await
    }

    pub async fn act(&self, request: &Value, action: &str, body: Value) -> Answer {
        self.post(&format!("/v1/requests/{}/{action}", id(request)), body).await
    }

    /// The request as it is now.
    pub async fn read(&self, request: &Value) -> Value {
        self.caller.get(&format!("/v1/requests/{}", id(request))).await.ok()
    }

    /// The request, once it has an outcome.
    pub async fn outcome(&self, request: &Value) -> Value {
        let request = self.caller.get(&format!("/v1/requests/{}?wait=60", id(request))).await.ok();
        assert!(!request["outcome"].is_null(), "no outcome came: {request:#}");
        request
    }

    /// The unacknowledged mail.
    pub async fn inbox(&self) -> Vec<Value> {
        self.caller.get(&format!("/v1/teams/shop/agents/{}/inbox", self.name)).await.items()
    }

    /// Waits for mail, and acknowledges all that is there.
    pub async fn take_mail(&self) -> Vec<Value> {
        let inbox = format!("/v1/teams/shop/agents/{}/inbox", self.name);
        let mail = self.caller.get(&format!("{inbox}?wait=60")).await.items();
        assert!(!mail.is_empty(), "no mail came for {}", self.name);
        self.caller.post(&format!("{inbox}/ack"), json!({"ids": mail.iter().map(id).collect::<Vec<_>>()})).await.ok();
        mail
    }
}

impl Bridge {
    pub fn holding(&self, token: &str) -> Caller {
        Caller { url: self.url.clone(), token: token.trim().into(), headers: Vec::new() }
    }

    pub fn anyone(&self) -> Caller {
        self.holding("")
    }

    pub fn admin(&self) -> Caller {
        self.holding(&self.read("state/admin.token"))
    }

    /// With the token that all agents share.
    pub fn agent(&self, name: &str) -> Agent {
        Agent { name: name.into(), caller: self.holding(&self.read("state/agent.token")) }
    }

    /// With a token that speaks for this agent alone.
    pub async fn agent_with_own_token(&self, name: &str) -> Agent {
        let issued = self.admin().post("/v1/tokens", json!({"team": "shop", "agent": name})).await.ok();
        Agent { name: name.into(), caller: self.holding(issued["token"].as_str().unwrap()) }
    }

    /// The team's audit events of one kind.
    pub async fn events(&self, kind: &str) -> Vec<Value> {
        let mut events = self.admin().get("/v1/teams/shop/events?limit=1000").await.items();
        events.retain(|event| event["kind"] == kind);
        events
    }
}
