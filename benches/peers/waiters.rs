//! Ten thousand agents, each on a connection of its own: half wait for a plan's outcome, and half for mail.

use std::io::ErrorKind;

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::contender::{Contender, Running};
use crate::everyday;
use crate::stage::{Stage, unique_text};
use crate::table::{Row, Target};

const WAITERS: usize = 10_000;

pub async fn measure() -> Result<Vec<Row>> {
    let (_, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, 2 * WAITERS as u64, hard).context("this needs `ulimit -Hn` of 20,000")?;
    let stages = [Stage::new(2), Stage::new(2)];
    let (mut loaded, plans) = with_open_plans(&stages[0]).await?;
    let (twin, _) = with_open_plans(&stages[1]).await?;

    let outcomes = plans.iter().map(|id| format!("/v1/requests/{id}"));
    let inboxes = (plans.len()..WAITERS).map(|index| format!("/v1/teams/team1/agents/agent{index}/inbox"));
    let mut waiters = Vec::new();
    for path in outcomes.chain(inboxes) {
        waiters.push(wait_on(&loaded, &path).await?);
    }
    loaded.process.settle().await?;

    let mut rows = everyday::compare((&loaded, "10,000 waiting"), (&twin, "with none"), Target::AtMost(1.5)).await?;
    rows.insert(0, Row::alone("10,000 waiting: memory, MiB", loaded.process.mebibytes()?, Target::Under(250.0)));

    let is_waiting = |waiter: &TcpStream| waiter.try_read(&mut [0]).is_err_and(|e| e.kind() == ErrorKind::WouldBlock);
    ensure!(waiters.iter().all(is_waiting), "some agents were answered before their time");
    // Stopping answers those that the bridge had taken up, which shows that all were.
    loaded.process.stop().await?;
    for mut waiter in waiters {
        let mut status = [0; 12];
        waiter.read_exact(&mut status).await.context("a waiting agent got no answer")?;
        ensure!(&status == b"HTTP/1.1 200", "a waiting agent got {}", status.escape_ascii());
    }
    Ok(rows)
}

async fn with_open_plans(stage: &Stage) -> Result<(Running, Vec<String>)> {
    let crewline = Contender::Crewline.start(stage).await?;
    everyday::prepare(&crewline).await?;
    let open = async |index| everyday::open_plan(&crewline, "team1", &format!("agent{index}"), &unique_text()).await;
    let plans = stream::iter(0..WAITERS / 2).map(open).buffer_unordered(32).try_collect().await?;
    crewline.process.settle().await?;
    Ok((crewline, plans))
}

async fn wait_on(crewline: &Running, path: &str) -> Result<TcpStream> {
    let Running { address, token, .. } = crewline;
    let mut stream = TcpStream::connect(address).await?;
    let request = format!("GET {path}?wait=300 HTTP/1.1\r\nHost: {address}\r\nAuthorization: Bearer {token}\r\n\r\n");
    stream.write_all(request.as_bytes()).await?;
    Ok(stream)
}
