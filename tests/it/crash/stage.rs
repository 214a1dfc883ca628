//! The teams, their chats and the bridge's processes, and what all parts of a run share.

use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use rand::SeedableRng;
use rand::rngs::StdRng;

use super::Size;
use super::people::Cards;
use crate::bridge::{Bridge, Setup};
use crate::callbacks::Receiver;
use crate::checker::record::{Callback, Ending, Record, Screen};
use crate::fakes::{ChatKind, Fake, Platform};
use serde::Deserialize;

/// Each has a chat on every platform. The first also has the check-ins.
pub const TEAMS: [&str; 4] = ["shop", "lab", "ops", "docs"];

/// Real time, and only ever spent by a failing run.
pub const PATIENCE: Duration = Duration::from_secs(180);

const AGENTS: &str = r#"
[teams.TEAM.agents.planner]
[teams.TEAM.agents.worker]
[teams.TEAM.agents.rival]
[teams.TEAM.agents.asker]
[teams.TEAM.agents.builder]
command = ["./agent.sh"]
concurrency = 4
"#;

const CHECKINS: &str = r#"
[checkins.rounds]
team = "shop"
every = "5s"
recovery = { after = 0 }

[checkins.audit]
team = "shop"
recovery = { after = 0 }
"#;

pub struct Stage {
    pub size: Size,
    pub fakes: [Fake; 3],
    pub rooms: [Vec<i64>; 3],
    pub token: String,
    /// Where each replica listens, while it does.
    pub urls: RefCell<Vec<Option<String>>>,
    pub client: reqwest::Client,
    pub cards: Cards,
    pub receiver: Receiver,
    pub record: RefCell<Record>,
    /// The killer has stopped, and so have the faults.
    pub calm: Cell<bool>,
    launch_log: tempfile::NamedTempFile,
}

impl Stage {
    pub async fn set(size: Size) -> (Self, Vec<Bridge>) {
        let launch_log = tempfile::NamedTempFile::new().unwrap();
        let script = format!(
            "#!/bin/sh\necho $CREWLINE_REQUEST >> '{}'\nsleep 0.05\necho \"Found a broken link §$CREWLINE_REQUEST\"\n",
            launch_log.path().display()
        );
        let receiver = Receiver::answering(Some(204)).await;
        let setup = Setup::new()
            .binary()
            .team(&receiver.allowed())
            .file("agent.sh", &script)
            .toml(&AGENTS.replace("TEAM", TEAMS[0]));
        let mut first = if size.replicas > 1 { setup.postgres() } else { setup }.toml(CHECKINS).prepare();

        let (mut config, mut rooms) = (first.read("crewline.toml"), first.sides().map(|side| vec![side.room]));
        for (team, kind) in TEAMS[1..].iter().zip([ChatKind::Group, ChatKind::Forum].into_iter().cycle()) {
            let mut chats = Vec::new();
            for (side, rooms) in first.sides().iter().zip(&mut rooms) {
                let room = side.add_chat(if side.is_telegram() { kind } else { ChatKind::Group });
                chats.push(format!("{{ {} = {} }}", side.name(), side.written_room(room)));
                rooms.push(room);
            }
            config += &format!("\n[teams.{team}]\nchats = [{}]\n", chats.join(", "));
            config += &format!("{}\n", receiver.allowed());
            config += &format!("approvers = [\"ana\", \"ben\"]\nmembers = [\"cy\"]\n{}", AGENTS.replace("TEAM", team));
        }
        first.write("crewline.toml", &config);
        // The checker judges these.
        first.expects_violations = true;
        first.discord.set_heartbeat_interval(Duration::from_secs(3));

        let mut bridges: Vec<_> = (1..size.replicas).map(|_| first.prepare_replica()).collect();
        bridges.insert(0, first);
        for bridge in &mut bridges {
            bridge.resume().await;
        }
        let stage = Self {
            size,
            fakes: bridges[0].sides().map(|side| side.fake),
            rooms,
            token: bridges[0].read("state/agent.token").trim().into(),
            urls: RefCell::new(bridges.iter().map(|bridge| Some(bridge.url.clone())).collect()),
            client: reqwest::Client::builder().no_proxy().tls_built_in_root_certs(false).build().unwrap(),
            cards: Cards::default(),
            receiver,
            record: RefCell::default(),
            calm: Cell::new(false),
            launch_log,
        };
        (stage, bridges)
    }

    /// One stream of choices. It follows from the seed, whatever the other streams do.
    pub fn random(&self, stream: u64) -> StdRng {
        StdRng::seed_from_u64(self.size.seed.rotate_left(32) ^ stream)
    }

    pub fn launches(&self) -> Vec<String> {
        std::fs::read_to_string(&self.launch_log).unwrap().lines().map(String::from).collect()
    }

    pub fn into_record(self) -> Record {
        let mut record = self.record.into_inner();
        for post in self.receiver.posts() {
            let (id, data) = (post.header("webhook-id").into(), &post.json()["data"]);
            let (request, ending) = (crate::bridge::id(data).into(), Ending::deserialize(data).unwrap());
            record.callbacks.push(Callback { id, request, ending });
        }
        for (fake, rooms) in self.fakes.iter().zip(self.rooms) {
            let platform = fake.platform();
            // Nothing ties Slack's private answers to the taps that they are for.
            for tap in record.taps.iter_mut().filter(|tap| tap.platform == platform && platform != Platform::Slack) {
                tap.answer = tap.act.and_then(|act| fake.answer_to(act)).map(|told| told.text);
            }
            let (messages, threads, writes) = (fake.messages(), fake.threads(), fake.writes());
            let (faults, violations) = (fake.faults_injected(), fake.violations());
            record.screens.push(Screen { platform, rooms, messages, threads, writes, faults, violations });
        }
        record
    }
}

/// Looks until there is something to see. After `patience` it gives up, and leaves the verdict to the checker.
pub async fn watch<T>(patience: Duration, mut look: impl FnMut() -> Option<T>) -> Option<T> {
    let end = Instant::now() + patience;
    loop {
        match look() {
            None if Instant::now() < end => pause(50).await,
            found => return found,
        }
    }
}

pub async fn pause(milliseconds: u64) {
    tokio::time::sleep(Duration::from_millis(milliseconds)).await;
}

pub fn keep_logs(bridges: &[Bridge]) -> PathBuf {
    let folder = tempfile::tempdir().unwrap().keep();
    for (number, bridge) in bridges.iter().enumerate() {
        std::fs::copy(bridge.path("serve.log"), folder.join(format!("serve-{number}.log"))).unwrap();
    }
    for side in bridges[0].sides() {
        std::fs::write(folder.join(format!("{:?}.txt", side.platform())), side.transcript_of_last(usize::MAX)).unwrap();
    }
    folder
}
