//! How much longer a check-in takes with 200 agents than with one, when each takes two seconds.
//!
//! It times whole runs through the HTTP API, from the request to the stored digest, and exits 1 above the target.

use std::fmt::Write;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, ensure};
use crewline::{Clock, Server};
use serde_json::{Value, json};

const MANY: usize = 200;
const ROUNDS: usize = 5;
const TARGET: f64 = 1.25;

fn config() -> Result<String> {
    let mut config = String::from("[server]\nlisten = '127.0.0.1:0'\nstate_dir = 'state'\n");
    for (name, agents) in [("one", 1), ("many", MANY)] {
        writeln!(config, "[checkins.{name}]\nteam = '{name}'")?;
        for number in 0..agents {
            writeln!(config, "[teams.{name}.agents.agent{number}]")?;
            writeln!(config, "command = ['sh', '-c', 'sleep 2; echo The build is red']")?;
        }
    }
    Ok(config)
}

struct Api {
    http: reqwest::Client,
    url: String,
    token: String,
}

impl Api {
    async fn send(&self, request: reqwest::RequestBuilder) -> Result<Value> {
        Ok(request.bearer_auth(&self.token).send().await?.error_for_status()?.json().await?)
    }

    async fn seconds_for(&self, checkin: &str, agents: usize) -> Result<f64> {
        let (Self { http, url, .. }, started) = (self, Instant::now());
        let run = self.send(http.post(format!("{url}/v1/checkins/{checkin}/runs")).json(&json!({}))).await?;
        let run =
            self.send(http.get(format!("{url}/v1/runs/{}?wait=60", run["id"].as_str().unwrap_or_default()))).await?;
        let seconds = started.elapsed().as_secs_f64();
        let with_news = run["agents"].as_array().into_iter().flatten().filter(|agent| agent["result"] == "news");
        ensure!(run["state"] == "reported" && with_news.count() == agents, "not every agent reported: {run}");
        Ok(seconds)
    }
}

#[tokio::main]
async fn main() -> Result<ExitCode> {
    let dir = tempfile::tempdir()?;
    std::fs::write(dir.path().join("crewline.toml"), config()?)?;
    let server = Server::start(&dir.path().join("crewline.toml"), Clock::system()).await?;
    let token = std::fs::read_to_string(dir.path().join("state/agent.token"))?.trim().to_owned();
    let api = Api { http: reqwest::Client::builder().no_proxy().build()?, url: server.url().into(), token };

    let mut ratios = Vec::new();
    for _ in 0..ROUNDS {
        let (one, many) = (api.seconds_for("one", 1).await?, api.seconds_for("many", MANY).await?);
        println!("1 agent {one:.3} s, {MANY} agents {many:.3} s, ratio {:.3}", many / one);
        ratios.push(many / one);
    }
    server.stop().await;
    ratios.sort_by(f64::total_cmp);
    let median = ratios[ROUNDS / 2];
    println!("median ratio {median:.3} (target: at most {TARGET})");
    Ok(if median <= TARGET { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
