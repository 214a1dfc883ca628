//! Runs a turn in an agent that keeps a session: one that speaks ACP, or Claude Code.

mod acp;
mod claude;
mod idle;
mod rules;
mod said;
mod turn;

use std::path::PathBuf;
use std::pin::pin;
use std::time::Duration;

use async_trait::async_trait;
use futures::FutureExt;
use serde_json::Value;

pub use self::idle::{IdleAgents, KEPT_IDLE};
use self::said::Said;
use super::process::{Keep, Pipe};
use super::{Answer, Failure, Job, Launch, Runtime, Stop};
use crate::domain::conversations::evidence::{CallEnd, Evidence, Tally};
use crate::domain::conversations::tool_call::{Origin, ToolCall, fenced};
use crate::domain::requests::detail::PermissionOption;
use crate::domain::{FileInfo, Priority, RequestId, TurnPrompt, file};

/// Tells crewline's hooks that the agent's permission prompts already come to the bridge.
pub const PROMPTS_VARIABLE: &str = "CREWLINE_RELAYS_PROMPTS";

/// Whoever runs the agent for the bridge: the bridge itself, or a worker.
#[async_trait]
pub trait BridgeAccess: Sync {
    async fn report(&self, progress: Progress);
    /// Posts a notice in the work's thread. A check-in has none.
    async fn tell(&self, text: String, priority: Priority);

    /// Puts on a permission's card how its call ended.
    async fn report_call(&self, permission: RequestId, end: CallEnd);
    /// Puts it before people.
    async fn ask(&self, permission: &Permission) -> Result<Decision, Undecided>;
    /// Waits for a turn that could be steered in. It may be dropped at any time.
    async fn next_turn(&self) -> Option<TurnPrompt>;
    /// Saves the turn's files, and returns whether it is now on record as steered in.
    async fn take(&self, turn: &mut TurnPrompt) -> bool;
}

#[derive(Default)]
pub struct Progress {
    pub activity: Option<String>,
    pub session: Option<String>,
    pub evidence: Option<Evidence>,
}

pub struct Permission {
    pub call: ToolCall,
    pub origin: Origin,
    /// All of a call that is too long for its card.
    pub file: Option<String>,
    /// The agent's own answers, where Allow and Deny would not say enough.
    pub options: Vec<PermissionOption>,
    /// What people may allow for the session, where that is more than this exact call.
    pub rule: Option<String>,
}

pub struct Decision {
    pub request: RequestId,
    pub is_allowed: bool,
    /// The label of the option that was chosen.
    pub option: Option<String>,
    /// What was said with it, for the agent.
    pub note: Option<String>,
}

pub enum Undecided {
    /// Its card expired or was withdrawn, and says so.
    Ended,
    /// Its card stays up, but a check-in waits for nobody.
    Later,
    /// For a reason that people have yet to be told.
    Because(String),
}

impl Undecided {
    pub fn not_posted(cause: impl std::fmt::Display) -> Self {
        Self::Because(format!("Its card could not be posted. {cause}"))
    }
}

/// The notice for a call that no person denied.
pub fn denial(call: &str, why: &str) -> String {
    format!("⚠️ A call was denied, and no person decided that. {why}\n{}", fenced("", call))
}

const BY_SETTINGS: &str = "The agent's settings don't allow it.";

#[derive(Default)]
struct Prompt {
    text: String,
    files: Vec<FileInfo>,
}

impl Prompt {
    fn of(turn: &TurnPrompt) -> Self {
        Self { text: file::with_paths(&turn.text, &turn.files), files: turn.files.clone() }
    }
}

/// What a message from the agent means.
enum Event {
    Nothing,
    Doing(String),
    Tells(String),
    Asks(Box<ToolCall>, Replies),
    /// A request for permission that has been denied, with nobody asked.
    Unreadable(serde_json::Error),
    /// With the agent's id for the call.
    CallEnded(String, CallEnd),
    /// It has answered for now, while this work goes on in the background. A subagent's work is soon over, but a
    /// command may be a server, so that the agent `is_at_rest`.
    Waits {
        work: String,
        is_at_rest: bool,
    },
    /// It has answered all. Words that follow within this long are still part of that.
    Ended(Duration),
    /// It is at work again by itself.
    Resumed,
    Failed(Failure),
}

/// The messages that answer a request for permission.
struct Replies {
    /// The agent's id for the call.
    call_id: String,
    /// `None` where a plain yes would not say what is allowed.
    allow: Option<Value>,
    deny: Value,
    cancel: Value,
    options: Vec<(PermissionOption, Value)>,
}

impl Replies {
    /// The denial, with these words for the model if the protocol has a place for them.
    fn deny_saying(&self, words: &str) -> Value {
        let mut deny = self.deny.clone();
        deny.pointer_mut("/response/response/message").into_iter().for_each(|message| *message = words.into());
        deny
    }
}

/// One way to talk to an agent.
#[async_trait]
trait Protocol: Send + Sync {
    /// Returns whether the session that was `known` goes on.
    async fn open(&mut self, pipe: &mut Pipe, known: Option<&str>) -> Result<bool, Failure>;
    fn can_steer(&self) -> bool;
    /// What people must know before the agent gets its first prompt.
    fn warning(&self) -> Option<String> {
        None
    }
    /// Begins a turn, or adds to the one under way. An agent that can't be steered gets it afterwards, and
    /// [`Event::Ended`] comes only when it has answered all.
    fn say(&mut self, pipe: &Pipe, prompt: Prompt);
    fn cancel(&mut self, pipe: &Pipe);
    fn read(&mut self, pipe: &Pipe, message: Value) -> Event;

    fn said(&mut self) -> &mut Said;

    /// The lockout that it keeps trying to get past, for a turn whose time is up.
    fn stalled_by(&self) -> Option<Failure> {
        None
    }
}

/// An agent's process, with its session open. It has no `Debug`, since `env` holds the agent's token.
pub struct LiveSession {
    pipe: Pipe,
    protocol: Box<dyn Protocol>,
    started_as: (Launch, PathBuf),
    env: Vec<(String, String)>,
    _settings: Vec<tempfile::TempPath>,
    /// They hold the files of earlier turns, whose paths the agent remembers.
    pub folders: Vec<super::AttachmentFolder>,
    /// Its turn ended while work went on in the background.
    has_background: bool,
}

impl LiveSession {
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.env.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    /// What the agent has said since its turn ended, once it has paused. Nobody can be asked about a call by now.
    fn late_words(&mut self, must_pause: bool) -> Option<String> {
        let mut has_spoken = false;
        while let Some(Ok(message)) = self.pipe.receive().now_or_never() {
            has_spoken = true;
            if let Event::Asks(call, replies) = self.protocol.read(&self.pipe, message) {
                self.pipe.send(&replies.deny);
                self.protocol.said().remark(denial(&call.summary(), "Its turn was over."));
            }
        }
        let mut answer = (!has_spoken || !must_pause).then(|| self.protocol.said().take())?;
        if !answer.files.is_empty() {
            answer.text += "\n\n(A file came after its turn had ended. Ask for it again.)";
        }
        answer.checked().ok().map(|answer| answer.text)
    }

    /// Also returns the first prompt, unless the session that was `known` goes on.
    async fn start(
        job: &Job,
        bridge: &dyn BridgeAccess,
        known: Option<&str>,
    ) -> Result<(Self, Option<String>), Failure> {
        let mut settings = Vec::new();
        let (argv, first_prompt, mut protocol): (_, _, Box<dyn Protocol>) = match &job.launch {
            Launch::Runtime { args, allow, .. } => {
                let invocation = super::runtimes::claude::conversing(job, args, allow, known)?;
                let argv = job.launch.program().map(String::from).into_iter().chain(invocation.args).collect();
                settings = invocation.settings;
                (argv, invocation.stdin, Box::<claude::Claude>::default())
            }
            Launch::Acp { argv, mode } => {
                let protocol = Box::new(acp::Acp::new(&job.cwd, mode.clone()));
                (super::fill(argv, &[("agent", job.identity())]), job.briefed(), protocol)
            }
            Launch::Command { .. } | Launch::Url { .. } => return Err(Failure::reported("it keeps no session")),
        };
        let mut process = job.process(argv, String::new(), Keep::Last(0));
        process.env.extend([PROMPTS_VARIABLE, claude::STATE_VARIABLE].map(|name| (name.into(), "1".into())));
        // The process outlasts this turn.
        process.env.extend(job.turn.as_ref().map(|turn| ("CREWLINE_REQUEST".into(), turn.conversation.to_string())));
        let mut pipe = process.start()?;
        protocol.said().is_for_person = job.turn.is_some();
        let goes_on = protocol.open(&mut pipe, known).await?;
        if let Some(warning) = protocol.warning() {
            bridge.tell(warning, Priority::Low).await;
        }
        let session = Self {
            pipe,
            protocol,
            started_as: (job.launch.clone(), job.cwd.clone()),
            env: job.env.clone(),
            _settings: settings,
            folders: Vec::new(),
            has_background: false,
        };
        Ok((session, (!goes_on).then_some(first_prompt)))
    }

    /// A session that can't be loaded gives way to a new one, which is told the conversation so far.
    async fn for_job(
        job: &Job,
        bridge: &dyn BridgeAccess,
        kept: Option<Self>,
    ) -> Result<(Self, Option<String>), Failure> {
        if let Some(mut kept) = kept.filter(|kept| kept.started_as == (job.launch.clone(), job.cwd.clone()))
            && kept.pipe.is_alive()
        {
            if let Some(words) = kept.late_words(false) {
                bridge.tell(format!("After its last answer it also said:\n\n{words}"), Priority::Low).await;
            }
            return Ok((kept, None));
        }
        if let Some(known) = job.turn.as_ref().and_then(|turn| turn.session.id.as_deref()) {
            match Self::start(job, bridge, Some(known)).await {
                Ok(started) => return Ok(started),
                Err(failure) => tracing::info!(%failure, agent = %job.agent, "a session could not be loaded"),
            }
        }
        Self::start(job, bridge, None).await
    }
}

/// Runs the job until it answers, fails, or `stop` completes. `kept` holds the conversation's process, before and after.
/// `cost_usd` gets what its session has cost in all, if that is known, however it ends.
pub async fn converse(
    job: Job,
    bridge: &dyn BridgeAccess,
    kept: &mut Option<LiveSession>,
    cost_usd: &mut Option<f64>,
    stop: impl Future<Output = Stop>,
) -> Result<Answer, Failure> {
    let (Job { cwd, bridge_files, .. }, mut tally) = (&job, Tally::default());
    let Some(turn) = &job.turn else { return run(&job, bridge, kept, (&mut tally, cost_usd), stop).await };
    let report = |evidence| bridge.report(Progress { evidence: Some(evidence), ..Progress::default() });
    let turn_tree = super::git::snapshot(cwd, bridge_files).await;
    let base_tree = turn.session.base_tree.clone().or(turn_tree.clone());
    if base_tree != turn.session.base_tree {
        report(Evidence { base_tree: base_tree.clone(), ..Evidence::default() }).await;
    }
    let answer = run(&job, bridge, kept, (&mut tally, cost_usd), stop).await;
    if (turn_tree.is_some() || tally.calls > 0) && answer != Err(Stop::Shutdown.into()) {
        report(super::git::evidence(cwd, bridge_files, [base_tree, turn_tree], tally).await).await;
    }
    answer
}

async fn run(
    job: &Job,
    bridge: &dyn BridgeAccess,
    kept: &mut Option<LiveSession>,
    (tally, cost_usd): (&mut Tally, &mut Option<f64>),
    stop: impl Future<Output = Stop>,
) -> Result<Answer, Failure> {
    let (earlier, mut stop) = (kept.take(), pin!(stop));
    match &job.launch {
        Launch::Acp { .. } => {}
        Launch::Runtime { runtime: Runtime::Claude, .. } if !job.decides => {}
        _ => {
            let answer = super::run(job.clone(), cost_usd, stop).await?;
            if !answer.denied.is_empty() {
                bridge.tell(denial(&answer.denied.join("\n"), BY_SETTINGS), Priority::Low).await;
            }
            return Ok(answer);
        }
    }
    let (mut session, first_prompt) = tokio::select! {
        biased;
        why = &mut stop => return Err(why.into()),
        started = LiveSession::for_job(job, bridge, earlier) => started?,
    };
    let mut prompt = job.turn.as_ref().map(Prompt::of).unwrap_or_default();
    let known = job.turn.as_ref().and_then(|turn| turn.session.id.clone()).filter(|_| first_prompt.is_none());
    prompt.text = first_prompt.unwrap_or(prompt.text);
    let answer = turn::run(&mut session, job, bridge, (prompt, known), tally, stop).await;
    *cost_usd = session.protocol.said().cost_usd.take();
    match &answer {
        Ok(_) if job.turn.is_some() && !session.has_background => *kept = Some(session),
        // Some agents leave a command running when their turn is cancelled.
        _ => session.pipe.close().await,
    }
    let mut answer = answer?;
    if job.turn.is_some() && answer.text.trim().is_empty() {
        answer.text =
            if answer.files.is_empty() { "(It ended its turn without a word.)" } else { "(See the file.)" }.into();
    }
    answer.checked()
}
