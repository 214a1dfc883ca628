//! Start an agent, bound it, read its answer.

mod attachments;
mod bridge_files;
mod endpoint;
mod examine;
mod failure;
pub mod git;
pub mod process;
mod runtimes;
mod session;
mod template;
#[cfg(test)]
mod tests;
mod transcriber;

use std::path::PathBuf;
use std::time::Duration;

use url::Url;

pub use self::attachments::AttachmentFolder;
pub use self::bridge_files::BridgeFiles;
pub use self::examine::examine;
pub use self::failure::{Failure, Stop};
pub use self::process::withhold;
use self::process::{Keep, Process};
pub use self::runtimes::Runtime;
pub use self::runtimes::claude_settings::denials as claude_denials;
pub use self::session::{
    BridgeAccess, Decision, IdleAgents, KEPT_IDLE, LiveSession, PROMPTS_VARIABLE, Permission, Progress, Undecided,
    converse, denial,
};
pub use self::template::fill;
pub use self::transcriber::Transcriber;
use crate::clock::Uptime;
use crate::domain::limits::TEXT_BYTES;
use crate::domain::{Account, AgentName, Span, TurnPrompt, output, sha256};
use crate::{Clock, secrets};

/// How an agent is started.
#[derive(Clone, Debug, PartialEq)]
pub enum Launch {
    /// Any program. It reads the prompt on stdin, or in `{prompt}`, and answers on stdout.
    Command { argv: Vec<String> },
    /// A known agent CLI. `allow` grants more than reading, in that CLI's own words.
    Runtime { runtime: Runtime, args: Vec<String>, allow: Vec<String>, program: Option<String> },
    /// A program that speaks the Agent Client Protocol. Without a `mode`, it is put in one where it asks.
    Acp { argv: Vec<String>, mode: Option<String> },
    /// An OpenAI-compatible chat endpoint.
    Url { url: Url, model: Option<String>, key_env: Option<String> },
}

impl Launch {
    /// The program that must be installed. [`process::locate`] says whether it is.
    pub fn program(&self) -> Option<&str> {
        match self {
            Self::Command { argv } | Self::Acp { argv, .. } => argv.first().map(String::as_str),
            Self::Runtime { runtime, program, .. } => Some(program.as_deref().unwrap_or(runtime.into())),
            Self::Url { .. } => None,
        }
    }

    /// Agents that one runtime, one command line or one endpoint's key starts are taken to share an account.
    pub fn account(&self) -> Account {
        let program = self.program().unwrap_or_default();
        let name = program.rsplit('/').next().unwrap_or_default();
        let by_hand = |how: &str| format!("{how}, as the user who runs the bridge");
        let (identity, name, how_to_sign_in) = match self {
            Self::Runtime { runtime: Runtime::Claude, .. } => (program.into(), name, by_hand("Run claude /login")),
            Self::Runtime { runtime: Runtime::Codex, .. } => (program.into(), name, by_hand("Run codex login")),
            Self::Runtime { .. } => (program.into(), name, by_hand("Sign it in again")),
            Self::Command { argv } | Self::Acp { argv, .. } => (argv.join("\n"), name, by_hand("Sign it in again")),
            Self::Url { url, key_env, .. } => {
                let variable = key_env.as_deref().unwrap_or("the variable that key_env names");
                let how = format!("Put a valid key in {variable} and restart the bridge");
                (format!("{} {key_env:?}", url.origin().ascii_serialization()), url.host_str().unwrap_or_default(), how)
            }
        };
        Account { key: sha256(identity), name: name.into(), how_to_sign_in }
    }

    pub fn key(&self) -> Result<Option<String>, Failure> {
        let Self::Url { key_env, .. } = self else { return Ok(None) };
        key_env.as_deref().map(key_in).transpose()
    }
}

/// An endpoint's key. Reading it makes it a secret of the bridge, which no text shows and no child inherits.
fn key_in(variable: &str) -> Result<String, Failure> {
    let key = crate::environment::variable(variable).ok_or_else(|| Failure::NoKey { variable: variable.into() })?;
    secrets::remember(&key);
    process::withhold(variable);
    Ok(key)
}

/// The agent file behind a discovered agent.
#[derive(Clone, Debug, PartialEq)]
pub struct Persona {
    /// The agent's name, spelled as the file's own runtime knows it.
    pub id: String,
    pub file: PathBuf,
    /// The file without its front matter, for a runtime or an endpoint that can't load it.
    pub instructions: String,
}

/// One run of one agent. It has no `Debug`, since `env` holds the agent's token.
#[derive(Clone)]
pub struct Job {
    pub launch: Launch,
    pub agent: AgentName,
    pub persona: Option<Persona>,
    pub prompt: String,
    pub cwd: PathBuf,
    pub env: Vec<(String, String)>,
    /// Set for a person's turn. `prompt` then has the whole conversation, for an agent that doesn't remember it.
    pub turn: Option<TurnPrompt>,
    /// It is asked to decide on a plan or a review.
    pub decides: bool,
    pub bridge_files: BridgeFiles,
}

impl Job {
    pub fn new(launch: Launch, agent: AgentName, cwd: PathBuf) -> Self {
        Self {
            launch,
            agent,
            persona: None,
            prompt: String::new(),
            cwd,
            env: Vec::new(),
            turn: None,
            decides: false,
            bridge_files: BridgeFiles::default(),
        }
    }

    /// The prompt, after the agent file's instructions if there are any.
    fn briefed(&self) -> String {
        match self.persona.as_ref().filter(|persona| !persona.instructions.is_empty()) {
            Some(persona) => format!("{}\n\n---\n\n{}", persona.instructions, self.prompt),
            None => self.prompt.clone(),
        }
    }

    /// What `{agent}` stands for.
    fn identity(&self) -> &str {
        self.persona.as_ref().map_or(self.agent.as_str(), |persona| &persona.id)
    }

    fn process(&self, argv: Vec<String>, stdin: String, keep: Keep) -> Process {
        Process { argv, stdin: stdin.into_bytes(), cwd: self.cwd.clone(), env: self.env.clone(), keep }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Answer {
    /// Redacted, never blank, and within the limit on a text.
    pub text: String,
    /// All that it wrote, redacted, if `text` leaves out its reasoning or its terminal codes.
    pub output: Option<String>,
    /// The tools that the agent tried and its runtime refused, where the runtime tells.
    pub denied: Vec<String>,
    /// The name and the content of each picture or other file in it.
    pub files: Vec<(String, Vec<u8>)>,
}

impl Answer {
    fn saying(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    fn checked(self) -> Result<Self, Failure> {
        let text = output::without_reasoning(&failure::readable(&self.text)).to_owned();
        let whole = secrets::redact(self.text.trim());
        let is_more =
            whole.len() <= TEXT_BYTES && (whole.contains('\x1b') || output::without_reasoning(&whole) != whole);
        let output = is_more.then(|| whole.into_owned());
        match text.len() {
            0 => Err(Failure::Empty),
            1..=TEXT_BYTES => Ok(Self { text, output: self.output.or(output), ..self }),
            _ => Err(Failure::TooLong { limit: TEXT_BYTES }),
        }
    }
}

/// Counts only the time for which the machine is awake.
pub async fn time_out(clock: Clock, started: Uptime, limit: Span) -> Stop {
    const MOMENT: Duration = Duration::from_millis(500);
    let end = started + limit.0;
    clock.sleep_until(end).await;
    // A process that was stopped for a while wakes late, and has yet to read what its agent wrote meanwhile.
    if clock.uptime() - end > MOMENT {
        tokio::time::sleep(MOMENT).await;
    }
    Stop::TimedOut(limit)
}

/// Runs a job that asks nothing on its way, until it answers, fails, or `stop` completes.
async fn run(job: Job, cost_usd: &mut Option<f64>, stop: impl Future<Output = Stop>) -> Result<Answer, Failure> {
    let answer = match &job.launch {
        Launch::Command { argv } => {
            let in_arguments = argv.iter().any(|argument| argument.contains("{prompt}"));
            let stdin = if in_arguments { String::new() } else { job.prompt.clone() };
            let argv = fill(argv, &[("prompt", &job.prompt), ("agent", job.identity())]);
            let output = job.process(argv, stdin, Keep::All(TEXT_BYTES)).run(stop).await?;
            Answer::saying(String::from_utf8_lossy(&output.successful()?.stdout))
        }
        Launch::Runtime { runtime, args, allow, .. } => runtime.ask(&job, args, allow, cost_usd, stop).await?,
        Launch::Acp { .. } => return Err(Failure::reported("an ACP agent needs a session")),
        Launch::Url { url, model, .. } => tokio::select! {
            biased;
            stop = stop => return Err(stop.into()),
            answer = endpoint::ask(&job, url, model.as_deref(), cost_usd) => answer?,
        },
    };
    answer.checked()
}
