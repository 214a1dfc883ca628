//! One night with the real ntfy and the real Alertmanager, on loopback. No phone is rung: the test reads the topic.

use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio::process::{Child, Command};

use super::alerts::investigating;
use crate::bridge::{ANA, Bridge, Caller, Setup, eventually};
use crate::fakes::Platform;

const TOPIC: &str = "pages-for-ana-7Qx2";

struct Program {
    api: Caller,
    _process: Child,
}

/// `ADDRESS` in the arguments stands for a free one.
async fn start(bridge: &Bridge, line: &str) -> Program {
    let address = TcpListener::bind("127.0.0.1:0").await.unwrap().local_addr().unwrap();
    let words = shlex::split(&line.replace("ADDRESS", &address.to_string())).unwrap();
    let mut command = Command::new(&words[0]);
    let command = bridge.confined(command.args(&words[1..])).stderr(std::process::Stdio::null());
    let _process = command.spawn().unwrap_or_else(|error| panic!("{} must be on PATH: {error}", words[0]));
    eventually(&words[0], async || TcpStream::connect(address).await.ok()).await;
    let mut api = bridge.anyone();
    api.url = format!("http://{address}");
    Program { api, _process }
}

/// The first of the topic's events that `wanted` holds for, once ntfy has delivered it.
async fn delivered(ntfy: &Program, wanted: impl Fn(&Value) -> bool) -> Value {
    let look = async || {
        let events = ntfy.api.request(reqwest::Method::GET, &format!("/{TOPIC}/json?poll=1")).send().await.unwrap();
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        events.text().await.unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).find(&wanted)
    };
    eventually("an event on the topic", look).await
}

/// Hours around the machine's present time, in the config's zone.
fn night() -> String {
    let hour =
        |offset| (chrono::Utc::now() + chrono::TimeDelta::hours(offset)).with_timezone(&chrono_tz::America::Chicago);
    format!("quiet_hours = '{}-{}'", hour(-5).format("%H:00"), hour(4).format("%H:00"))
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs ntfy and prometheus-alertmanager"]
async fn an_alert_at_night_with_the_chat_down_pages_is_acknowledged_investigated_and_resolved_and_then_the_bridge_dies()
{
    let setup = Setup::new().binary().only(Platform::Telegram).team(&night()).person(ANA, &format!("ntfy = '{TOPIC}'"));
    let mut bridge =
        investigating(setup.server(&format!("heartbeat = {{ ntfy = '{TOPIC}', every = '2s' }}"))).prepare();
    let ntfy =
        "ntfy serve --listen-http ADDRESS --base-url http://ADDRESS --visitor-request-limit-exempt-hosts 127.0.0.1";
    let ntfy = start(&bridge, ntfy).await;
    bridge.edit_config("[teams.shop]", &format!("[ntfy]\napi_url = '{}'\n[teams.shop]", ntfy.api.url));
    bridge.launch().await;
    assert!(bridge.run("doctor").await.stdout.contains("ok    Paging ana through ntfy"));

    let guide = include_str!("../../../docs/alerts.md").split_once("```yaml\n").unwrap().1.split_once("```").unwrap().0;
    let receiver = guide
        .replace("http://127.0.0.1:7433", &bridge.url)
        .replace("/etc/alertmanager/crewline.token", "state/agent.token");
    bridge.write("alertmanager.yml", &receiver.replace("route:\n", "route:\n  group_wait: 0s\n  group_interval: 1s\n"));
    let flags =
        "--config.file=alertmanager.yml --storage.path=alerts --cluster.listen-address= --web.listen-address=ADDRESS";
    let alertmanager = start(&bridge, &format!("prometheus-alertmanager {flags}")).await;
    let report = async |ends_at: Option<chrono::DateTime<chrono::Utc>>| {
        let labels = json!({"alertname": "DiskFull", "instance": "db1", "severity": "critical"});
        let annotations = json!({"summary": "db1 is full", "description": "It holds the orders"});
        let alerts = json!([{"labels": labels, "annotations": annotations, "endsAt": ends_at}]);
        alertmanager.api.post("/api/v2/alerts", alerts).await.ok();
    };

    let side = bridge.telegram.clone();
    side.kick(side.room);
    report(None).await;
    let page = delivered(&ntfy, |event| event["message"] == "db1 is full").await;
    assert!(page["priority"] == 5 && !page.to_string().contains("orders"), "{page:#}");
    let (request, button) = (json!({"id": page["sequence_id"]}), &page["actions"][0]);
    let tap =
        ntfy.api.request(reqwest::Method::POST, button["url"].as_str().unwrap().strip_prefix(&ntfy.api.url).unwrap());
    Caller::send(tap.body(button["body"].as_str().unwrap().to_owned())).await.ok();
    delivered(&ntfy, |event| event["event"] == "message_clear" && event["sequence_id"] == page["sequence_id"]).await;
    assert_eq!(bridge.agent("sre").read(&request).await["acknowledged_by"], "ana");

    eventually("the findings", async || bridge.events("completed").await.pop()).await;
    bridge.settle().await;
    side.readmit(side.room);
    bridge.run("retry").await.exits(0);
    side.wait_for_text("The old logs fill /var.").await;
    report(Some(chrono::Utc::now())).await;
    side.shows(&side.card(&request).await, "Resolved: it cleared by itself").await;
    println!("{}", side.transcript());

    // It has been put off for longer than its own delay, and has not come.
    tokio::time::sleep(std::time::Duration::from_secs(22)).await;
    let events = ntfy.api.get(&format!("/{TOPIC}/json?poll=1")).await.body.to_string();
    assert!(!events.contains("bridge is down"), "{events}");
    bridge.kill().await;
    let last = delivered(&ntfy, |event| event["title"].as_str().is_some_and(|it| it.contains("bridge is down"))).await;
    assert_eq!(last["priority"], 5);
    bridge.resume().await;
    side.wait_for_text("The bridge was down for").await;
}
