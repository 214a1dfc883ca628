//! Presets for agent CLIs. Each may read, add a task and notify people, and does more only where `allow` says so.

pub(super) mod claude;
pub(super) mod claude_settings;
mod codex;
mod copilot;
mod gemini;
mod openclaw;
#[cfg(test)]
mod tests;

use std::io::{self, Write};
use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tempfile::TempPath;

use super::process::{Keep, Output};
use super::{Answer, Failure, Job, Persona, Stop, fill};

/// Some runtimes print every tool call and its result.
const STDOUT_BYTES: usize = 16 * 1024 * 1024;

const BRIDGE_COMMANDS: [&str; 2] = ["crewline task add", "crewline notify"];

/// The same two as tools of `crewline mcp`, for runtimes that can't allow one command and refuse the rest.
const BRIDGE_TOOLS: [&str; 2] = ["add_task", "notify"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, strum::IntoStaticStr, strum::EnumString)]
#[serde(try_from = "String")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Runtime {
    Claude,
    Codex,
    Gemini,
    Copilot,
    Openclaw,
}

impl TryFrom<String> for Runtime {
    type Error = String;
    fn try_from(name: String) -> Result<Self, String> {
        let known = "use claude, codex, gemini, copilot or openclaw. Start anything else with `command`";
        name.trim().parse().map_err(|_| format!("{name:?} is not a runtime: {known}"))
    }
}

/// What a preset has to work with.
struct RuntimeJob<'a> {
    job: &'a Job,
    args: &'a [String],
    allow: &'a [String],
}

impl RuntimeJob<'_> {
    /// Whether the user's own `args` set one of these flags, which a preset then leaves out.
    fn sets(&self, flags: &[&str]) -> bool {
        self.args.iter().any(|arg| flags.contains(&arg.split('=').next().unwrap_or(arg)))
    }

    fn bridge_commands(&self) -> impl Iterator<Item = &'static str> {
        BRIDGE_COMMANDS.into_iter().chain(self.job.decides.then_some("crewline request"))
    }

    fn bridge_tools(&self) -> impl Iterator<Item = &'static str> {
        BRIDGE_TOOLS.into_iter().chain(self.job.decides.then_some("act_on_request"))
    }

    /// How to start `crewline mcp`. Its variables are references, so the token is in no file or argument.
    fn mcp_server(&self) -> Value {
        let env: Map<_, _> =
            self.job.env.iter().map(|(name, _)| (name.clone(), json!(format!("${{{name}}}")))).collect();
        json!({ "command": "crewline", "args": ["mcp"], "env": env })
    }

    /// Starts with `--agent` when the runtime loads the agent's file itself, as it does from `folders`.
    fn as_agent(&self, folders: &[&str]) -> Invocation {
        let loads = |persona: &&Persona| {
            persona.file.ancestors().any(|folder| folders.iter().any(|own| folder.ends_with(Path::new(own))))
        };
        match self.job.persona.as_ref().filter(loads) {
            _ if self.sets(&["--agent"]) => Invocation::reading(self.job.prompt.clone()),
            Some(persona) => Invocation::reading(self.job.prompt.clone()).with(["--agent", &persona.id]),
            None => Invocation::reading(self.job.briefed()),
        }
    }
}

/// Every preset takes its prompt on stdin, where no length limit applies and `ps` doesn't show it.
#[derive(Default)]
pub(super) struct Invocation {
    pub args: Vec<String>,
    pub stdin: String,
    env: Vec<(String, String)>,
    /// Deleted when the run is over.
    pub settings: Vec<TempPath>,
}

impl Invocation {
    fn reading(stdin: String) -> Self {
        Self { stdin, ..Self::default() }
    }

    fn with(mut self, args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    fn told_of_tools(mut self) -> Self {
        self.stdin.push_str(
            "\n\nTo add a task or to notify people, call the add_task or notify tool of the crewline MCP server. \
             The crewline command is not available to you.",
        );
        self
    }

    /// Writes a private file for this run, and returns its path.
    fn write(&mut self, extension: &str, text: &str) -> io::Result<String> {
        let mut file = tempfile::Builder::new().prefix("crewline-").suffix(extension).tempfile()?;
        file.write_all(text.as_bytes())?;
        let path = file.path().to_string_lossy().into_owned();
        self.settings.push(file.into_temp_path());
        Ok(path)
    }
}

/// `None` when the output is not in the runtime's form.
type Reading = Option<Result<Answer, Failure>>;

fn unprepared(job: &Job, error: &io::Error) -> Failure {
    Failure::not_started(job.launch.program().unwrap_or_default(), format!("preparing its settings: {error}"))
}

impl Runtime {
    /// Refuses an entry of `allow` that the runtime would cut into several, of which one might allow anything.
    pub fn check_allowed(self, allow: &[String]) -> Result<(), &'static str> {
        let is_cut = |rule: &String| match self {
            Self::Gemini => rule.split_once('(').is_some_and(|(_, inside)| inside.contains(',')),
            Self::Copilot => rule.split_once(')').is_some_and(|(_, rest)| rest.contains(',')),
            Self::Claude | Self::Codex | Self::Openclaw => false,
        };
        let why = "this runtime would cut an `allow` entry at its comma. \
            List each rule by itself, and end it before any comma";
        if allow.iter().any(is_cut) { Err(why) } else { Ok(()) }
    }

    pub(super) async fn ask(
        self,
        job: &Job,
        args: &[String],
        allow: &[String],
        cost_usd: &mut Option<f64>,
        stop: impl Future<Output = Stop>,
    ) -> Result<Answer, Failure> {
        let program = job.launch.program().unwrap_or_default().to_owned();
        let args = fill(args, &[("agent", job.identity())]);
        let Invocation { args, stdin, env, settings } =
            self.invocation(&RuntimeJob { job, args: &args, allow }).map_err(|error| unprepared(job, &error))?;
        let mut process = job.process([vec![program], args].concat(), stdin, Keep::All(STDOUT_BYTES));
        process.env.extend(env);
        let output = process.run(stop).await;
        drop(settings);
        let output = output?;
        *cost_usd = cost_in(&String::from_utf8_lossy(&output.stdout));
        self.answer(output)
    }

    fn invocation(self, task: &RuntimeJob) -> io::Result<Invocation> {
        match self {
            Self::Claude => claude::invocation(task),
            Self::Codex => Ok(codex::invocation(task)),
            Self::Gemini => gemini::invocation(task),
            Self::Copilot => Ok(copilot::invocation(task)),
            Self::Openclaw => openclaw::invocation(task),
        }
    }

    fn read(self, stdout: &str, stderr: &str) -> Reading {
        match self {
            Self::Claude => claude::read(stdout),
            Self::Codex => codex::read(stdout),
            Self::Gemini => gemini::read(stdout, stderr),
            Self::Copilot => copilot::read(stdout),
            Self::Openclaw => openclaw::read(stdout),
        }
    }

    /// The runtime's own account of a failure says more than its exit status, but no answer outweighs a bad status.
    fn answer(self, output: Output) -> Result<Answer, Failure> {
        // Redaction comes after parsing, since JSON may spell a secret with escapes.
        let reading = self.read(&String::from_utf8_lossy(&output.stdout), &output.stderr).transpose()?;
        let output = output.successful()?;
        reading.ok_or_else(|| Failure::unreadable(&output.text()))
    }
}

/// As Claude Code and OpenClaw give it, also for a run that failed.
fn cost_in(stdout: &str) -> Option<f64> {
    let last = json_values(stdout).last()?;
    let result = last.as_array().and_then(|messages| messages.last()).unwrap_or(&last);
    result["total_cost_usd"].as_f64().or(result["costUsd"].as_f64())
}

/// The JSON values that begin at the start of a line, on one line or many. Wrappers and updaters print between them.
fn json_values(output: &str) -> impl Iterator<Item = Value> {
    let mut rest = output.trim_start_matches('\u{feff}');
    std::iter::from_fn(move || {
        while !rest.is_empty() {
            let mut values = serde_json::Deserializer::from_str(rest).into_iter();
            if let Some(Ok(value)) = rest.starts_with(['{', '[']).then(|| values.next()).flatten() {
                rest = &rest[values.byte_offset()..];
                return Some(value);
            }
            rest = rest.split_once('\n').map_or("", |(_, later)| later);
        }
        None
    })
}

/// From `{"error": "…"}` or `{"error": {"message": "…"}}`.
pub(super) fn error_message(value: &Value) -> Option<&str> {
    value["error"].as_str().or(value["error"]["message"].as_str())
}

/// Text that is given as a string, or as a list of strings or of parts with a `text`.
pub(super) fn text_of(value: &Value) -> String {
    let parts = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    parts.iter().filter_map(|part| part.as_str().or(part["text"].as_str())).collect::<Vec<_>>().join("\n")
}

/// Runtimes often quote a provider's whole JSON reply as their error.
fn reported(error: &str) -> Failure {
    let quoted: Value = serde_json::from_str(error).unwrap_or_default();
    Failure::reported(error_message(&quoted).unwrap_or(error))
}
