//! What a gate adds to a tool call that needs no person: one that a grant covers, and one that `--allow` names.
//!
//! Each round makes every kind of call once, so that a busy machine slows them all alike. The server is `cat`, which
//! sends each call back, so nearly all of the time is the gate's.

#[path = "../tests/it/bridge/mod.rs"]
pub mod bridge;
#[path = "../tests/it/fakes/mod.rs"]
pub mod fakes;

use std::process::{ExitCode, Stdio};
use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

use self::bridge::{ANA, Bridge, Setup, id};
use self::fakes::Platform;

const ROUNDS: usize = 500;
const GRANTED_ADDS: Duration = Duration::from_millis(10);
const UNASKED_ADDS: Duration = Duration::from_millis(1);

struct Server(Child, Lines<BufReader<ChildStdout>>);

impl Server {
    fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap()).lines();
        Self(child, output)
    }

    async fn call(&mut self, number: usize, tool: &str, page: usize) -> Duration {
        let params = json!({"name": tool, "arguments": {"page": page}});
        let call = json!({"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params}).to_string();
        let started = Instant::now();
        self.0.stdin.as_mut().unwrap().write_all(format!("{call}\n").as_bytes()).await.unwrap();
        assert_eq!(self.1.next_line().await.unwrap(), Some(call));
        started.elapsed()
    }
}

/// All of its grants are for the agent, scope, tool and folder that are measured.
async fn with_grants(count: usize) -> Bridge {
    let bridge = Setup::new().binary().only(Platform::Telegram).start().await;
    let (coder, side, folder) = (&bridge.agent("coder"), &bridge.telegram, bridge.path("").canonicalize().unwrap());
    let ask = async |page: usize| {
        let call =
            json!({"tool": "publish", "input": {"page": page}, "scope": "cat", "folder": folder, "expires_in": "1d"});
        coder.post("permissions", call).await.ok()
    };
    let first = ask(0).await;
    let card = side.wait_for(|card| !card.buttons.is_empty()).await;
    let button = card.button("Allow for 30 days").unwrap().data.clone();
    side.tap_data(ANA, &card, &button).await;
    let grant = async |page| side.tap_data(ANA, &card, &button.replace(id(&first), id(&ask(page).await))).await;
    stream::iter(1..count).map(grant).buffer_unordered(16).count().await;
    bridge
}

#[tokio::main]
async fn main() -> ExitCode {
    let sizes = [10, 10_000];
    let bridges = [with_grants(sizes[0]).await, with_grants(sizes[1]).await];
    let proxy = [
        "mcp",
        "proxy",
        "--config",
        "crewline.toml",
        "--team",
        "shop",
        "--as",
        "coder",
        "--allow",
        "read",
        "--",
        "cat",
    ];
    let mut proxies = bridges.each_ref().map(|bridge| Server::start(&mut bridge.command(&proxy)));
    let (mut bare, mut times) = (Server::start(&mut Command::new("cat")), [const { Vec::new() }; 4]);
    for round in 0..ROUNDS {
        times[0].push(bare.call(round, "read", round).await);
        times[1].push(proxies[1].call(2 * round, "read", round).await);
        for ((proxy, size), times) in proxies.iter_mut().zip(sizes).zip(&mut times[2..]) {
            times.push(proxy.call(2 * round + 1, "publish", round * 19 % size).await);
        }
    }
    let [bare, unasked, few, many] = times.map(|mut times| {
        times.sort();
        (times[ROUNDS / 2], times[ROUNDS * 99 / 100])
    });
    let rows =
        [("--allow", unasked, UNASKED_ADDS), ("10 grants", few, GRANTED_ADDS), ("10,000 grants", many, GRANTED_ADDS)];
    for (name, (median, p99), _) in rows {
        println!(
            "{name:<14} adds {:>8.2?} at the median, and {:>8.2?} at p99",
            median.saturating_sub(bare.0),
            p99.saturating_sub(bare.1)
        );
    }
    println!("10,000 grants cost {:.2} times what 10 do", many.0.div_duration_f64(few.0));
    let is_met = rows.iter().all(|(_, (median, _), most)| median.saturating_sub(bare.0) <= *most);
    if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
