//! The peaks that no list causes: what an agent's tool puts out, and bodies that stall.

use std::time::Duration;

use futures::future::join_all;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::acp_agent::AcpAgent;
use crate::bridge::{ANA, Bridge, Setup};
use crate::fakes::Platform;
use crate::meter::mebibytes;

/// An allocation that would take its heap and stacks past 256 MiB then fails, which ends it.
pub fn cap(bridge: &Bridge) {
    let limit = ["--pid", &bridge.pid().to_string(), &format!("--data={}", 256 << 20)];
    assert!(std::process::Command::new("prlimit").args(limit).status().unwrap().success());
}

async fn capped(setup: Setup) -> Bridge {
    let bridge = setup.binary().only(Platform::Telegram).start().await;
    cap(&bridge);
    bridge
}

pub async fn measure() -> Vec<(String, f64)> {
    let text = "test one more ... ok\n".repeat(9_000_000 / 22);
    let results = [
        ("text", json!({"content": [{"type": "content", "content": {"type": "text", "text": text}}]})),
        ("small values", json!({"rawOutput": vec![json!({"id": 1, "ok": true}); 9_000_000 / 19]})),
    ];
    let mut all = Vec::new();
    for (shape, result) in results {
        let (peak, after) = tool_results(result).await;
        all.push((format!("Five ACP tool results, each 9 MB of {shape}"), peak));
        all.push(("What it holds after them".into(), after));
    }
    for (what, route) in [("uploads", "files?name=a.bin"), ("plans", "plans")] {
        all.push((format!("200 {what} that stall after 900 KB, until all are closed"), stalled(route).await));
    }
    all
}

async fn tool_results(mut result: Value) -> (f64, f64) {
    let agent = AcpAgent::new().await;
    let bridge =
        capped(Setup::new().toml("[teams.shop.agents.gem]\nacp = ['./acp.sh']").file("acp.sh", &agent.program())).await;
    bridge.telegram.command(ANA, bridge.telegram.room, "/ask gem Test it").await;
    let (mut process, prompt) = agent.fresh("s1", false).await;
    for (nth, status) in ["in_progress", "completed", "completed", "failed", "completed"].into_iter().enumerate() {
        (result["sessionUpdate"], result["toolCallId"], result["status"]) =
            ("tool_call_update".into(), nth.to_string().into(), status.into());
        process.update(result.clone()).await;
    }
    process.answer(&prompt, "All pass").await;
    bridge.telegram.wait_for_text("All pass").await;
    (mebibytes(&bridge, "VmHWM"), mebibytes(&bridge, "VmRSS"))
}

async fn stalled(route: &str) -> f64 {
    let bridge = capped(Setup::new()).await;
    let token = bridge.admin().token;
    let head = format!(
        "POST /v1/teams/shop/{route} HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {token}\r\nContent-Length: 1000000\r\n\r\n"
    );
    let sent = [head.as_bytes(), &[b' '; 900_000]].concat();
    let stall = async |_| {
        let mut socket = TcpStream::connect(bridge.url.trim_start_matches("http://")).await.unwrap();
        drop(socket.write_all(&sent).await);
        drop(socket.read_to_end(&mut Vec::new()).await);
    };
    tokio::time::timeout(Duration::from_secs(120), join_all((0..200).map(stall))).await.expect("some are still open");
    mebibytes(&bridge, "VmHWM")
}
