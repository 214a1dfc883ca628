//! The calls that agents make all day, timed in turn on a loaded bridge and on its unloaded twin.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::contender::Running;
use crate::samples::Samples;
use crate::stage::unique_text;
use crate::table::{Row, Target};

const ROUNDS: usize = 1000;
const PAUSE: Duration = Duration::from_millis(1);

/// How many items the inbox holds.
const LISTED: usize = 20;

#[derive(Clone, Copy)]
enum Call {
    Submit,
    Inbox,
}

impl Call {
    fn name(self) -> &'static str {
        match self {
            Self::Submit => "submit",
            Self::Inbox => "inbox",
        }
    }

    async fn make(self, crewline: &Running) -> Result<()> {
        let list = match self {
            Self::Submit => return crewline.submit(0, &unique_text()).await,
            Self::Inbox => crewline.get("/v1/teams/team0/agents/reader/inbox").await?,
        };
        ensure!(list["items"].as_array().map(Vec::len) == Some(LISTED), "the {} is wrong: {list}", self.name());
        Ok(())
    }
}

/// Returns its id.
pub async fn open_plan(crewline: &Running, team: &str, from: &str, title: &str) -> Result<String> {
    let body = json!({"from": from, "title": title, "body": "1. Add the column.\n2. Fill it.\n3. Drop the old one."});
    let plan = crewline.post(&format!("/v1/teams/{team}/plans"), body).await?;
    Ok(plan["id"].as_str().context("the plan has no id")?.into())
}

/// Gives the inbox its items.
pub async fn prepare(crewline: &Running) -> Result<()> {
    for index in 0..LISTED {
        let from = format!("writer{index}");

        let message = json!({"from": from, "recipient": "reader", "content": unique_text()});
        crewline.post("/v1/teams/team0/messages", message).await?;
    }
    Ok(())
}

/// A row for each call. Each bridge comes with its name in the table.
pub async fn compare(loaded: (&Running, &str), twin: (&Running, &'static str), target: Target) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for call in [Call::Submit, Call::Inbox] {
        let mut times = <[Samples; 2]>::default();
        for round in 0..ROUNDS {
            for side in [round % 2, 1 - round % 2] {
                let started = Instant::now();
                call.make([loaded.0, twin.0][side]).await?;
                times[side].add_time(started.elapsed());
                tokio::time::sleep(PAUSE).await;
            }
        }
        let name = format!("{}: {}, p50 ms", loaded.1, call.name());
        rows.push(Row::ratio(&name, times[0].median(), (times[1].median(), twin.1), target));
    }
    Ok(rows)
}
