//! Starts each program that is compared, and has it relay a text to a chat.

use std::fs;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::process::Process;
use crate::setups;
use crate::stage::Stage;

const START_PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Contender {
    Crewline,
    Alertmanager,
    Relay,
}

/// One of something for each contender, in the order of [`Contender::ALL`].
pub type Each<T> = [T; 3];

impl Contender {
    pub const ALL: Each<Self> = [Self::Crewline, Self::Alertmanager, Self::Relay];

    /// Who goes first changes with each round, so that none always follows the same other.
    pub fn in_turn(round: usize) -> Each<Self> {
        let mut order = Self::ALL;
        order.rotate_left(round % 3);
        if round % 2 == 1 {
            order.reverse();
        }
        order
    }

    pub async fn start_all(stage: &Stage) -> Result<Each<Running>> {
        let [crewline, alertmanager, relay] = Self::ALL;
        Ok([crewline.start(stage).await?, alertmanager.start(stage).await?, relay.start(stage).await?])
    }

    pub async fn start(self, stage: &Stage) -> Result<Running> {
        let dir = tempfile::tempdir_in(stage.folder)?;
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
        let mut command = match self {
            Self::Crewline => setups::crewline(stage, dir.path(), address)?,
            Self::Alertmanager => setups::alertmanager(stage, dir.path(), address)?,
            Self::Relay => setups::relay(stage, address)?,
        };
        let http = reqwest::Client::builder().no_proxy().timeout(Duration::from_secs(60)).build()?;
        let (process, ready_after) = self.launch(&mut command, dir.path(), &http, address).await?;
        let token = match self {
            Self::Crewline => fs::read_to_string(dir.path().join("state/agent.token"))?.trim().to_owned(),
            _ => String::new(),
        };
        Ok(Running { process, ready_after, address, token, contender: self, command, http, dir })
    }

    async fn launch(
        self,
        command: &mut Command,
        dir: &Path,
        http: &reqwest::Client,
        address: SocketAddr,
    ) -> Result<(Process, Duration)> {
        let probe = format!("http://{address}{}", if self == Self::Alertmanager { "/-/ready" } else { "/readyz" });
        let (log, started) = (dir.join("log"), Instant::now());
        let mut process = Process::spawn(command, &log)?;
        while !http.get(&probe).send().await.is_ok_and(|answer| answer.status().is_success()) {
            let is_hopeless = process.has_ended()? || started.elapsed() > START_PATIENCE;
            ensure!(!is_hopeless, "{self:?} did not get ready:\n{}", fs::read_to_string(&log)?);
            tokio::time::sleep(Duration::from_micros(100)).await;
        }
        Ok((process, started.elapsed()))
    }
}

pub struct Running {
    pub process: Process,
    pub ready_after: Duration,
    pub address: SocketAddr,
    pub token: String,
    contender: Contender,
    command: Command,
    http: reqwest::Client,
    pub dir: TempDir,
}

impl Running {
    /// Starts it again on the state that it left.
    pub async fn resume(&mut self) -> Result<()> {
        let launch = self.contender.launch(&mut self.command, self.dir.path(), &self.http, self.address);
        (self.process, self.ready_after) = launch.await?;
        Ok(())
    }

    /// Returns once the text is accepted.
    pub async fn submit(&self, chat: usize, text: &str) -> Result<()> {
        let (path, body) = match self.contender {
            Contender::Crewline => (format!("/v1/teams/team{chat}/notices"), json!({"from": "builder", "text": text})),
            Contender::Alertmanager => {
                ("/api/v2/alerts".into(), json!([{"labels": {"chat": chat.to_string(), "text": text}}]))
            }
            Contender::Relay => ("/send".into(), json!({"chat": chat, "text": text})),
        };
        self.send(self.http.post(self.url(&path)).json(&body)).await.map(drop)
    }

    pub async fn get(&self, path: &str) -> Result<Value> {
        Ok(serde_json::from_str(&self.send(self.http.get(self.url(path))).await?)?)
    }

    pub async fn post(&self, path: &str, body: Value) -> Result<Value> {
        Ok(serde_json::from_str(&self.send(self.http.post(self.url(path)).json(&body)).await?)?)
    }

    fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    async fn send(&self, request: reqwest::RequestBuilder) -> Result<String> {
        let name = self.contender;
        let answer = request.bearer_auth(&self.token).send().await.with_context(|| format!("{name:?} is silent"))?;
        let (status, body) = (answer.status(), answer.text().await?);
        ensure!(status.is_success(), "{name:?} answered {status}: {body}");
        Ok(body)
    }
}
