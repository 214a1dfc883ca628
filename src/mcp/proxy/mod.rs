//! Stands between an MCP client and a server on stdio, and passes a tool call on only once a person has allowed it.

mod message;
mod scope;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::sync::CancellationToken;

use self::message::{Call, FromClient};
use crate::client::{self, Client};
use crate::consent::{self, AgentClient, Asker, FollowUp, Verdict, unanswered};
use crate::domain::conversations::tool_call::{Origin, ToolCall};
use crate::domain::{AgentName, Span, TeamName};
use crate::runner::process::{Keep, Process};
use crate::runner::{BridgeFiles, examine};
use crate::signals::signalled;
use crate::{json, secrets};

const LINE_BYTES: usize = 64 * 1024 * 1024;
/// For each side, before the other has to wait.
const LINES_QUEUED: usize = 8;
const MOST_WAITING: usize = 64;
/// Well within the minute after which clients give up.
const PROGRESS_EVERY: Duration = Duration::from_secs(5);
/// How long a new call waits for a bridge that is away.
const RESTART: Duration = Duration::from_secs(15);
/// For a server to answer what it has begun, once its input has ended.
const TO_FINISH: Duration = Duration::from_secs(5);
/// A late reason may hold up a result for this long.
const TO_LOOK: Duration = Duration::from_secs(1);

pub struct Settings {
    pub server: Vec<String>,
    /// The tools that need no person.
    pub allowed: Vec<glob::Pattern>,
    pub timeout: Span,
    pub folder: PathBuf,
    pub bridge_files: BridgeFiles,
    pub client: Client,
    pub team: Option<TeamName>,
    pub agent: AgentName,
}

#[derive(Default)]
struct Calls {
    /// By the id of each that waits for a person.
    waiting: HashMap<String, CancellationToken>,
    /// By the id of each that the server has, the call's hash if a person allowed it.
    running: HashMap<String, Option<String>>,
    /// The allowed calls whose server has asked the client for more.
    unfinished: HashSet<String>,
    /// What people have said that the model has yet to hear.
    unsaid: Vec<FollowUp>,
}

impl Calls {
    fn pass_on(&mut self, call: &Call, sha256: Option<String>) -> Step {
        self.running.insert(call.id().to_string(), sha256);
        Step::TellServer(line_of(&call.message))
    }
}

struct Proxy {
    settings: Settings,
    to_client: mpsc::Sender<String>,
    calls: Mutex<Calls>,
    /// Cancelled once either side has gone.
    over: CancellationToken,
}

/// Returns when the client or the server has gone, and every card is withdrawn.
pub async fn run(settings: Settings) -> anyhow::Result<()> {
    let (argv, cwd) = (settings.server.clone(), settings.folder.clone());
    let process = Process { argv, cwd, stdin: Vec::new(), env: Vec::new(), keep: Keep::Last(0) };
    let (mut server, input, output) = process.attach()?;
    let ((to_client, for_client), (to_server, for_server)) = (mpsc::channel(LINES_QUEUED), mpsc::channel(LINES_QUEUED));
    let (over, silent) = (CancellationToken::new(), CancellationToken::new());
    tokio::spawn(signalled().map({
        let over = over.clone();
        move |()| over.cancel()
    }));
    let written = tokio::spawn(write_lines(for_client, tokio::io::stdout()));
    tokio::spawn(write_lines(for_server, input));
    let proxy = Proxy { settings, to_client, over, calls: Mutex::default() };
    let asking = async {
        // Its end closes the server's input.
        proxy.hear_client(to_server).await;
        silent.run_until_cancelled(sleep(TO_FINISH)).await;
        silent.cancel();
    };
    let answering = async {
        silent.run_until_cancelled(proxy.hear_server(output)).await;
        let is_early = !proxy.over.is_cancelled();
        [&proxy.over, &silent].into_iter().for_each(CancellationToken::cancel);
        is_early
    };
    let ((), has_ended_first) = tokio::join!(asking, answering);
    drop(proxy);
    drop(timeout(TO_FINISH, written).await);
    let status = timeout(TO_LOOK, server.leader_exit()).await.ok().and_then(Result::ok);
    server.end().await;
    match status {
        Some(status) if status.success() => Ok(()),
        _ if !has_ended_first => Ok(()),
        Some(status) => anyhow::bail!("The server has ended ({status})."),
        None => anyhow::bail!("The server has closed its output, or wrote a line that is not UTF-8 or is over 64 MiB."),
    }
}

fn lines(from: impl AsyncRead) -> FramedRead<impl AsyncRead, LinesCodec> {
    FramedRead::new(from, LinesCodec::new_with_max_length(LINE_BYTES))
}

async fn write_lines(mut lines: mpsc::Receiver<String>, mut to: impl AsyncWrite + Unpin) {
    while let Some(line) = lines.recv().await
        && to.write_all((line + "\n").as_bytes()).await.is_ok()
        && to.flush().await.is_ok()
    {}
}

fn line_of(message: &Value) -> String {
    json::unwrapped(&message.to_string()).into_owned()
}

/// What is to be done about a line from the client, or about a decision.
enum Step {
    Nothing,
    Ask(Call, CancellationToken),
    TellServer(String),
    TellClient(Value),
}

impl Proxy {
    async fn tell_client(&self, line: String) {
        if self.to_client.send(line).await.is_err() {
            self.over.cancel();
        }
    }

    /// It passes a call on only after it has read all that the client has sent, which may cancel that.
    async fn hear_client(&self, to_server: mpsc::Sender<String>) {
        let (mut lines, mut waiting) = (std::pin::pin!(lines(tokio::io::stdin())), FuturesUnordered::new());
        loop {
            let step = tokio::select! {
                biased;
                () = self.over.cancelled() => break,
                line = lines.next() => if let Some(Ok(line)) = line { self.take_in(line) } else { break },
                Some((call, verdict)) = waiting.next() => self.settle(&call, verdict).await,
            };
            match step {
                Step::Nothing => {}
                Step::Ask(call, stop) => waiting.push(self.ask(call, stop)),
                // A server that has gone shows in its output.
                Step::TellServer(line) => drop(self.over.run_until_cancelled(to_server.send(line)).await),
                Step::TellClient(message) => self.tell_client(line_of(&message)).await,
            }
        }
        self.over.cancel();
        while waiting.next().await.is_some() {}
    }

    fn take_in(&self, line: String) -> Step {
        let mut calls = self.calls.lock();
        let call = match message::from_client(&line) {
            Ok(FromClient::Call(call)) => call,
            Ok(FromClient::Cancel(id)) if let Some(waiting) = calls.waiting.get(&id.to_string()) => {
                waiting.cancel();
                return Step::Nothing;
            }
            // In JSON a carriage return is only space, but some servers end a line there.
            Ok(_) => return Step::TellServer(line.replace('\r', " ")),
            Err(_) if line.trim().is_empty() => return Step::Nothing,
            Err(error) => return Step::TellClient(error),
        };
        let id = call.id().to_string();
        if calls.waiting.contains_key(&id) {
            Step::TellClient(message::invalid(call.id(), "Another call has this id."))
        } else if self.settings.allowed.iter().any(|allowed| allowed.matches(&call.tool)) {
            calls.pass_on(&call, None)
        } else if let Some(sha256) =
            call.is_continuation().then(|| calls.unfinished.take(&call.asked().sha256())).flatten()
        {
            calls.pass_on(&call, Some(sha256))
        } else if calls.waiting.len() >= MOST_WAITING {
            Step::TellClient(call.tool_error(&unanswered("Too many calls wait for a person already.")))
        } else {
            Step::Ask(call, calls.waiting.entry(id).or_insert(self.over.child_token()).clone())
        }
    }

    async fn ask(&self, call: Call, stop: CancellationToken) -> (Call, Verdict) {
        let reporting = async {
            for progress in (1..).map_while(|reports| call.progress(reports)) {
                sleep(PROGRESS_EVERY).await;
                drop(self.to_client.try_send(line_of(&progress)));
            }
            std::future::pending().await
        };
        let verdict = tokio::select! {
            verdict = self.decide(call.asked(), stop) => verdict.unwrap_or_else(|error| Verdict::Undecided(error.to_string())),
            never = reporting => never,
        };
        (call, verdict)
    }

    async fn decide(&self, call: ToolCall, stop: CancellationToken) -> client::Result<Verdict> {
        let Settings { server, timeout, folder, bridge_files, client, team, agent, .. } = &self.settings;
        let (client, name) = (client.patient(RESTART), agent.clone());
        let agent = AgentClient { team: client.team(team.clone()).await?, client, name };
        let origin = Origin { folder: Some(folder.display().to_string()), ..Origin::default() };
        let mut asker = Asker::new(&agent, origin, *timeout, stop);
        (asker.scope, asker.ring_after, asker.is_final) = (Some(scope::of(server)), None, true);
        let verdict = consent::decide(&mut asker, &examine(call, folder, bridge_files)).await;
        self.calls.lock().unsaid.extend(asker.follow_up);
        Ok(verdict)
    }

    async fn settle(&self, call: &Call, verdict: Verdict) -> Step {
        let stop = self.calls.lock().waiting.remove(&call.id().to_string());
        let mut error = match verdict {
            _ if stop.is_none_or(|stop| stop.is_cancelled()) => return Step::Nothing,
            Verdict::Allow(_) => return self.calls.lock().pass_on(call, Some(call.asked().sha256())),
            Verdict::Deny(why) => call.tool_error(&why),
            Verdict::Undecided(why) => call.tool_error(&unanswered(&secrets::redact(&why))),
        };
        self.add_words(&mut error).await;
        Step::TellClient(error)
    }

    async fn hear_server(&self, output: impl AsyncRead) {
        #[derive(serde::Deserialize)]
        struct Response {
            id: Value,
            method: Option<serde::de::IgnoredAny>,
        }
        let mut lines = std::pin::pin!(lines(output));
        while let Some(Ok(line)) = lines.next().await {
            let response = json::parse_exact::<Response>(&line, &["id"]).ok().filter(|it| it.method.is_none());
            let ended = response.and_then(|response| self.calls.lock().running.remove(&response.id.to_string()));
            let is_of_interest =
                ended.as_ref().is_some_and(|allowed| allowed.is_some() || !self.calls.lock().unsaid.is_empty());
            let mut result = is_of_interest.then(|| json::parse_wrapped(&line).ok()).flatten().unwrap_or_default();
            if result["result"]["resultType"] == "input_required" {
                self.calls.lock().unfinished.extend(ended.flatten());
            }
            let has_words = self.add_words(&mut result).await;
            self.tell_client(if has_words { line_of(&result) } else { line }).await;
        }
    }

    /// Adds to a tool's result what people have said since the last one. Returns whether there was anything.
    async fn add_words(&self, response: &mut Value) -> bool {
        let Some(content) = response.pointer_mut("/result/content").and_then(Value::as_array_mut) else { return false };
        let (unsaid, before) = (std::mem::take(&mut self.calls.lock().unsaid), content.len());
        for follow_up in unsaid.into_iter().filter(|follow_up| !follow_up.is_stale()) {
            match timeout(TO_LOOK, follow_up.words(|| Some(self.settings.client.clone()))).await {
                Ok(Some(words)) => content.push(json!({"type": "text", "text": words})),
                _ => self.calls.lock().unsaid.push(follow_up),
            }
        }
        content.len() > before
    }
}
