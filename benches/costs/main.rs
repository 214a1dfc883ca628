//! What every route, page, tool and command costs at ten times the usual size. docs/performance.md has the method.
//!
//! `cargo bench --bench costs -- WORD` times only the rows that hold the word. With `CREWLINE_TEST_POSTGRES` it runs there.

#[path = "../../tests/it/conversations/acp_agent.rs"]
pub mod acp_agent;
#[path = "../../tests/it/bridge/mod.rs"]
pub mod bridge;
mod coverage;
#[path = "../../tests/it/fakes/mod.rs"]
pub mod fakes;
mod memory;
mod meter;
mod rows;
mod world;

use std::time::Duration;

use regex::regex;
use reqwest::Method;
use serde_json::{Value, json};

use self::bridge::ANA;
use self::rows::{Cost, Row, Surface};
use self::world::{Session, World};

const CALLS_IN_BATCH: usize = 10;
/// The least of these counts, since noise only adds. A row that misses gets as many again, up to three times.
const BATCHES: usize = 3;
const MOST_GROWTH: f64 = 1.5;
const MOST_MEMORY_MIB: f64 = 64.0;

#[tokio::main]
async fn main() {
    let wanted = Vec::from_iter(std::env::args().skip(1).filter(|word| !word.starts_with("--")));
    let is_wanted = |name: &str| wanted.is_empty() || wanted.iter().any(|word| name.contains(word));
    let (rows, worlds) = (rows::all(), [World::new(1).await, World::new(10).await]);
    let mut misses = coverage::gaps(&worlds[0].bridge, &rows).await;
    worlds.iter().for_each(|world| memory::cap(&world.bridge));

    println!("| Surface | Call | CPU, ms | At ten times | Ratio | The answer's ratio |\n|---|---|--:|--:|--:|--:|");
    for row in rows.iter().filter(|row| is_wanted(row.call)) {
        misses.extend(compare(&worlds, row).await);
    }
    let mut peaks =
        vec![("All of the calls, at ten times the size".into(), meter::mebibytes(&worlds[1].bridge, "VmHWM"))];
    if is_wanted("memory") {
        peaks.extend(memory::measure().await);
    }
    println!("\n| Memory | MiB |\n|---|--:|");
    for (what, peak) in peaks {
        println!("| {what} | {peak:.0} |");
        misses.extend((peak > MOST_MEMORY_MIB).then_some(what));
    }
    assert!(misses.is_empty(), "these have no row, or miss their target: {misses:#?}");
}

/// Returns the row's name if it misses its target.
async fn compare(worlds: &[World; 2], row: &Row) -> Option<String> {
    let name = row.call.split(" {").next().unwrap();
    if let Cost::Untimed(why) = row.cost {
        println!("| {:?} | `{name}`: {why} | | | | |", row.surface);
        return None;
    }
    let (mut times, mut bytes, mut batches) = ([f64::MAX; 2], [1; 2], 0);
    let is_met = |times: [f64; 2], bytes: [usize; 2]| {
        row.cost == Cost::ReadsAll || times[1] / times[0] <= MOST_GROWTH * (bytes[1] as f64 / bytes[0] as f64).max(1.0)
    };
    while batches < BATCHES || !is_met(times, bytes) && batches < 4 * BATCHES {
        for (at, world) in worlds.iter().enumerate() {
            let Ok((time, length)) = batch(world, row).await.inspect_err(|error| eprintln!("{name}: {error}")) else {
                return Some(name.into());
            };
            (times[at], bytes[at]) = (times[at].min(time), length.max(1));
        }
        batches += 1;
    }
    let ([usual, large], answer) = (times, bytes[1] as f64 / bytes[0] as f64);
    println!("| {:?} | `{name}` | {usual:.2} | {large:.2} | {:.2} | {answer:.1} |", row.surface, large / usual);
    (!is_met(times, bytes)).then(|| name.into())
}

/// The CPU time of one call, with all that it sets off, and the length of its answer.
async fn batch(world: &World, row: &Row) -> Result<(f64, usize), String> {
    let (mut total, mut length) = (0.0, 0);
    // What a call uses up may be the only one of its kind, so it is made just before.
    let at_once = if ["$SIGN_IN", "$LATER_TURN", "$SENDER", "$CHECKIN"].iter().any(|word| row.call.contains(word)) {
        1
    } else {
        CALLS_IN_BATCH
    };
    for _ in 0..CALLS_IN_BATCH / at_once {
        let mut calls = Vec::new();
        for _ in 0..at_once {
            // These end their session, or are written to the log of each of their person's teams.
            let is_eves = ["POST /account", "POST /login/$SIGN_IN", "POST /away for=1h"].contains(&row.call);
            let session = if is_eves { world.sign_in("eve").await } else { world.session.clone() };
            let mut call = row.call.to_owned();
            for word in regex!(r"\$([A-Z_]+)").captures_iter(row.call) {
                call = call.replacen(&word[0], &world.make(&word[1]).await, 1);
            }
            calls.push((call, session));
        }
        let before = at_rest(world).await;
        for (call, session) in &calls {
            length = perform(world, row.surface, call, session).await?;
        }
        total += at_rest(world).await - before;
    }
    world.tidy().await;
    if ["Measured", "TASK", "$CLAIMED", "$OWNER"].iter().any(|word| row.call.contains(word)) {
        world.tidy_tasks().await;
    }
    Ok((total / CALLS_IN_BATCH as f64, length))
}

/// Its CPU time, once that has stopped growing.
async fn at_rest(world: &World) -> f64 {
    let mut before = f64::MIN;
    loop {
        let now = meter::cpu_time(&world.bridge);
        if (now - std::mem::replace(&mut before, now)).abs() < 0.05 {
            return now;
        }
        tokio::time::sleep(Duration::from_millis(15)).await;
    }
}

/// Returns the length of the answer, or the answer if it is a refusal.
async fn perform(world: &World, surface: Surface, call: &str, session: &Session) -> Result<usize, String> {
    let (first, rest) = call.split_once(' ').unwrap_or((call, ""));
    let (path, body) = rest.split_once(' ').unwrap_or((rest, ""));
    let response = match surface {
        Surface::Route => {
            let request = world.request(first.parse().unwrap(), path).header("content-type", "application/json");
            request.body(body.to_owned()).send().await.unwrap()
        }
        Surface::Page if first == "POST" => world.post_form(session, path, body).await,
        Surface::Page => {
            let request = world.request(Method::GET, &format!("{}{path}", session.scope));
            request.header("cookie", &session.cookie).send().await.unwrap()
        }
        Surface::Tool => {
            let params = json!({"name": first, "arguments": rest.parse::<Value>().unwrap()});
            let result = coverage::ask_mcp(&world.client, &world.bridge, "tools/call", params).await;
            return checked(result["isError"] == false, result.to_string());
        }
        Surface::Command => {
            let ran = world.bridge.run(&format!("--team shop {call}")).await;
            return if ran.code == Some(0) { Ok(ran.stdout.len()) } else { Err(ran.stderr) };
        }
        Surface::Chat => {
            let side = &world.bridge.telegram;
            return Ok(side.command(ANA, side.room, call).await.text.len());
        }
    };
    checked(response.status().as_u16() < 400, response.text().await.unwrap())
}

fn checked(is_ok: bool, answer: String) -> Result<usize, String> {
    if is_ok { Ok(answer.len()) } else { Err(answer) }
}
