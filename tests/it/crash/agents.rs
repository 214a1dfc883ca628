//! Agents that ride out a bridge that is away, and write down what they are told.

use std::time::Instant;

use rand::seq::IteratorRandom;
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::stage::{PATIENCE, Stage, TEAMS, pause};
use crate::bridge::{Answer, id};
use crate::checker::record::{Call, Ending, Mail, Request, Run, marks};

impl Stage {
    async fn ask(&self, method: Method, path: &str, write: Option<(&str, &Value)>) -> Answer {
        let body = |request: reqwest::RequestBuilder| match write {
            Some((key, body)) => request.header("Idempotency-Key", key).json(body),
            None => request,
        };
        let (status, text) = self.exchange(method, path, body).await;
        Answer { status, body: serde_json::from_str(&text).unwrap() }
    }

    pub async fn upload(&self, team: usize, content: &str) -> Value {
        let path = format!("/v1/teams/{}/files?name=notes.txt", TEAMS[team]);
        serde_json::from_str(&self.exchange(Method::POST, &path, |request| request.body(content.to_owned())).await.1)
            .unwrap()
    }

    pub async fn download(&self, file: &Value) -> String {
        self.exchange(Method::GET, &format!("/v1/files/{}", id(file)), |request| request).await.1
    }

    /// Asks any replica, until one gives an answer that isn't 503.
    async fn exchange(
        &self,
        method: Method,
        path: &str,
        fill: impl Fn(reqwest::RequestBuilder) -> reqwest::RequestBuilder,
    ) -> (u16, String) {
        let end = Instant::now() + 2 * PATIENCE;
        loop {
            let url = self.urls.borrow().iter().flatten().choose(&mut rand::rng()).cloned();
            if let Some(url) = url {
                let request =
                    self.client.request(method.clone(), url + path).bearer_auth(&self.token).timeout(PATIENCE);
                if let Ok(response) = fill(request).send().await
                    && let status = response.status().as_u16()
                    && status != 503
                    && let Ok(body) = response.text().await
                {
                    return (status, body);
                }
                self.record.borrow_mut().retries += u64::from(method == Method::POST);
            }
            assert!(Instant::now() < end, "the bridge never answered {method} {path}");
            pause(100).await;
        }
    }

    pub async fn get(&self, path: &str) -> Answer {
        self.ask(Method::GET, path, None).await
    }

    /// Notes the request's outcome, if it has one.
    pub async fn read_request(&self, id: &str, wait: u32) -> Option<Ending> {
        let ending = Ending::deserialize(self.get(&format!("/v1/requests/{id}?wait={wait}")).await.body).ok()?;
        self.record.borrow_mut().requests.get_mut(id)?.endings.push(ending.clone());
        Some(ending)
    }

    pub async fn await_outcome(&self, id: &str) {
        let end = Instant::now() + PATIENCE;
        // Timed here, since kills may cut off every wait before the bridge ends it.
        while tokio::time::timeout(PATIENCE / 3, self.read_request(id, 300)).await.ok().flatten().is_none() {
            if Instant::now() > end {
                return println!("{id} is still waiting");
            }
            pause(100).await;
        }
    }

    /// Notes the latest runs of the scheduled check-in.
    pub async fn read_runs(&self, limit: u32) {
        let runs = self.get(&format!("/v1/checkins/rounds/runs?limit={limit}")).await.items();
        runs.iter().for_each(|run| self.note_run(run));
    }

    pub fn note_run(&self, run: &Value) {
        let run = Run::deserialize(run).unwrap();
        self.record.borrow_mut().runs.insert(run.id.clone(), run);
    }
}

#[derive(Clone, Copy)]
pub struct Agent<'a> {
    pub stage: &'a Stage,
    pub team: usize,
    pub name: &'static str,
}

impl Agent<'_> {
    /// The answer, if it was a success. One call in eight is then repeated, as if that answer had been lost.
    pub async fn post(self, path: &str, body: Value) -> Option<Value> {
        let (stage, key) = (self.stage, rand::random::<u64>());
        let send = async || stage.ask(Method::POST, path, Some((&key.to_string(), &body))).await;
        let answer = send().await;
        let succeeded = matches!(answer.status, 200 | 201);
        let replay_differed = succeeded && key % 8 == 0 && send().await.body != answer.body;

        let (route, action) = path.rsplit_once('/').unwrap();
        let subject = answer.body["id"].as_str().or(route.rsplit('/').next()).unwrap().to_owned();
        let mut record = stage.record.borrow_mut();
        if let (Some(request), Ok(ending)) = (record.requests.get_mut(&subject), Ending::deserialize(&answer.body)) {
            request.endings.push(ending);
        }
        let marks = marks(&body.to_string()).map(String::from).collect();
        let (team, agent, action, status) = (self.team, self.name, action.into(), answer.status);
        record.calls.push(Call { team, agent, action, subject, marks, status, replay_differed });
        record.operations += 1;
        succeeded.then_some(answer.body)
    }

    /// Posts to one of the team's routes.
    pub async fn create(self, route: &str, mut body: Value) -> Option<Value> {
        body["from"] = self.name.into();
        self.post(&format!("/v1/teams/{}/{route}", TEAMS[self.team]), body).await
    }

    /// Creates a request, and returns its id.
    pub async fn submit(self, route: &str, body: Value) -> Option<String> {
        let (submitted, wants_callback) = (Instant::now(), body["callback_url"].is_string());
        let made = self.create(route, body).await?;
        let (to, expires_at) = (made["to"].as_str()?.into(), Deserialize::deserialize(&made["expires_at"]).unwrap());
        let request = Request {
            title: made["title"].as_str()?.into(),
            team: self.team,
            from: self.name,
            to,
            submitted,
            expires_at,
            endings: Vec::new(),
            last: None,
            wants_callback,
            is_mailed: true,
        };
        self.stage.record.borrow_mut().requests.insert(id(&made).into(), request);
        Some(id(&made).into())
    }

    pub async fn act(self, on: &str, action: &str, text: Option<String>) -> bool {
        self.post(&format!("/v1/{on}/{action}"), json!({"from": self.name, "text": text})).await.is_some()
    }

    /// Reads and acknowledges what is there, or comes within `wait` seconds. Returns whether there was anything.
    pub async fn take_mail(self, wait: u32) -> bool {
        let inbox = format!("/v1/teams/{}/agents/{}/inbox", TEAMS[self.team], self.name);
        let items = self.stage.get(&format!("{inbox}?wait={wait}")).await.items();
        if items.is_empty() {
            return false;
        }
        let mail = items.iter().map(|item| Mail { reader: self.name, ..Mail::deserialize(item).unwrap() });
        self.stage.record.borrow_mut().mail.extend(mail);
        let (key, ids) = (rand::random::<u64>().to_string(), json!({"ids": Vec::from_iter(items.iter().map(id))}));
        self.stage.ask(Method::POST, &format!("{inbox}/ack"), Some((&key, &ids))).await.ok();
        true
    }
}
