//! Runs a turn in an agent that keeps a session: one that speaks ACP, or Claude Code in a person's conversation.

mod acp;
mod acp_permission;
mod claude;
mod idle;
mod rules;
mod turn;

use std::path::PathBuf;
use std::pin::pin;

use async_trait::async_trait;
use serde_json::Value;

pub use self::idle::{IdleAgents, KEPT_IDLE};
use super::process::{Keep, Pipe};
use super::{Answer, Failure, Job, Launch, Runtime, Stop};
use crate::domain::{FileInfo, TurnPrompt, file};

/// Tells crewline's hooks that the agent's permission prompts already come to the bridge.
pub const PROMPTS_VARIABLE: &str = "CREWLINE_RELAYS_PROMPTS";

/// Whoever runs the agent for the bridge: the bridge itself, or a worker.
#[async_trait]
pub trait Host: Sync {
    async fn report(&self, progress: Progress);
    /// Puts it before people. `None` if nobody decides.
    async fn ask(&self, permission: &Permission) -> Option<Decision>;
    /// Waits for a turn that could be steered in. It may be dropped at any time.
    async fn next_turn(&self) -> Option<TurnPrompt>;
    /// Saves the turn's files, and returns whether it is now on record as steered in.
    async fn take(&self, turn: &mut TurnPrompt) -> bool;
}

#[derive(Default)]
pub struct Progress {
    pub activity: Option<String>,
    pub session: Option<String>,
    pub allowed_by: Option<String>,
}

#[derive(Clone)]
pub struct Permission {
    pub title: String,
    /// Markdown.
    pub body: String,
    /// What people may allow for the session. A later call with the same rule is then not asked about.
    pub rule: Option<String>,
}

pub struct Decision {
    pub is_allowed: bool,
    pub grants: bool,
    /// What was said with it, for the agent.
    pub note: Option<String>,
}

#[derive(Clone)]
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
    /// With what the protocol needs to answer.
    Asks(Value, Permission),
    Ended(Result<Answer, Failure>),
}

#[derive(Clone, Copy, PartialEq)]
enum Reply {
    Allow,
    Deny,
    Cancel,
}

/// One way to talk to an agent.
#[async_trait]
trait Protocol: Send + Sync {
    /// Returns whether the session that was `known` goes on.
    async fn open(&mut self, pipe: &mut Pipe, known: Option<&str>) -> Result<bool, Failure>;
    fn session(&self) -> Option<&str>;
    fn can_steer(&self) -> bool;
    /// Begins a turn, or adds to the one under way. An agent that can't be steered gets it afterwards, and
    /// [`Event::Ended`] comes only when it has answered all.
    fn say(&mut self, pipe: &Pipe, prompt: Prompt);
    fn reply(&self, pipe: &Pipe, asked: &Value, reply: Reply);
    fn cancel(&mut self, pipe: &Pipe);
    fn read(&mut self, pipe: &Pipe, message: Value) -> Event;
}

/// An agent's process, with its session open. It has no `Debug`, since `env` holds the agent's token.
pub struct LiveSession {
    pipe: Pipe,
    protocol: Box<dyn Protocol>,
    started_as: (Launch, PathBuf),
    env: Vec<(String, String)>,
    /// They hold the files of earlier turns, whose paths the agent remembers.
    pub folders: Vec<tempfile::TempDir>,
}

impl LiveSession {
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.env.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    /// Also returns the first prompt, unless the session that was `known` goes on.
    async fn start(job: &Job, known: Option<&str>) -> Result<(Self, Option<String>), Failure> {
        let (argv, first_prompt, mut protocol): (_, _, Box<dyn Protocol>) = match &job.launch {
            Launch::Runtime { args, allow, .. } => {
                let (args, prompt) = super::runtimes::claude::conversing(job, args, allow, known);
                let argv = job.launch.program().map(String::from).into_iter().chain(args).collect();
                (argv, prompt, Box::new(claude::Claude::new(&job.cwd)))
            }
            Launch::Acp { argv } => {
                (super::fill(argv, &[("agent", job.identity())]), job.briefed(), Box::new(acp::Acp::new(&job.cwd)))
            }
            Launch::Command { .. } | Launch::Url { .. } => return Err(Failure::reported("it keeps no session")),
        };
        let mut process = job.process(argv, String::new(), Keep::Last(0));
        process.env.push((PROMPTS_VARIABLE.into(), "1".into()));
        // The process outlasts this turn.
        process.env.extend(job.turn.as_ref().map(|turn| ("CREWLINE_REQUEST".into(), turn.conversation.to_string())));
        let mut pipe = process.start()?;
        let goes_on = protocol.open(&mut pipe, known).await?;
        let session = Self {
            pipe,
            protocol,
            started_as: (job.launch.clone(), job.cwd.clone()),
            env: job.env.clone(),
            folders: Vec::new(),
        };
        Ok((session, (!goes_on).then_some(first_prompt)))
    }

    /// A session that can't be loaded gives way to a new one, which is told the conversation so far.
    async fn for_job(job: &Job, kept: Option<Self>) -> Result<(Self, Option<String>), Failure> {
        if let Some(mut kept) = kept.filter(|kept| kept.started_as == (job.launch.clone(), job.cwd.clone()))
            && kept.pipe.is_alive()
        {
            return Ok((kept, None));
        }
        if let Some(known) = job.turn.as_ref().and_then(|turn| turn.session.id.as_deref()) {
            match Self::start(job, Some(known)).await {
                Ok(started) => return Ok(started),
                Err(failure) => tracing::info!(%failure, agent = %job.agent, "a session could not be loaded"),
            }
        }
        Self::start(job, None).await
    }
}

/// Runs the job until it answers, fails, or `stop` completes. `kept` holds the conversation's process, before and after.
pub async fn converse(
    job: Job,
    host: &dyn Host,
    kept: &mut Option<LiveSession>,
    stop: impl Future<Output = Stop>,
) -> Result<Answer, Failure> {
    let (earlier, mut stop) = (kept.take(), pin!(stop));
    match &job.launch {
        Launch::Acp { .. } => {}
        Launch::Runtime { runtime: Runtime::Claude, .. } if job.turn.is_some() => {}
        _ => return super::run(job, stop).await,
    }
    let (mut session, first_prompt) = tokio::select! {
        biased;
        why = &mut stop => return Err(why.into()),
        started = LiveSession::for_job(&job, earlier) => started?,
    };
    let mut prompt = job.turn.as_ref().map_or(Prompt { text: String::new(), files: Vec::new() }, Prompt::of);
    let remembered = job.turn.as_ref().map(|turn| turn.session.clone()).filter(|_| first_prompt.is_none());
    prompt.text = first_prompt.unwrap_or(prompt.text);
    let answer = turn::run(&mut session, host, prompt, remembered.unwrap_or_default(), stop).await;
    match &answer {
        Ok(_) if job.turn.is_some() => *kept = Some(session),
        // Some agents leave a command running when their turn is cancelled.
        _ => session.pipe.close().await,
    }
    match answer?.checked() {
        Err(Failure::Empty) if job.turn.is_some() => Ok(Answer::saying("(It ended its turn without a word.)")),
        checked => checked,
    }
}
