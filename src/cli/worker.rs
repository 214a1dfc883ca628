//! `crewline worker` runs a command for each call or handoff.

use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::context::{Context, Speaker};
use super::exit::{Exit, Failure, Result};
use super::output::{self, one_line};
use crate::client::{self, Progress, variable};
use crate::domain::launch::handoff_prompt;
use crate::domain::{Mail, MailKind, RequestId, Span, Via, file};
use crate::runner::{self, Job, Launch, Runtime, Stop, process};
use crate::secrets;
use crate::wire::{Action, ActionBody, AgentView, Items};

/// How long a worker that was told to stop goes on trying to report its last result.
const LAST_REPORT: Duration = Duration::from_secs(5);

/// Well within the watchdog's patience.
const SIGN_OF_LIFE_EVERY: Duration = Duration::from_secs(5 * 60);

/// Do an agent's calls, handoffs and check-ins on this machine
///
/// For each one it runs the command, with the prompt on standard input or in {prompt}. What the command prints is the
/// answer. It does one at a time, leaves other mail in the inbox, and waits through restarts of the bridge.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  crewline worker --as tester -- ./agents/tester.sh
  crewline worker --as coder --runtime claude")]
pub struct Args {
    /// Run a known agent CLI, read-only: claude, codex, gemini, copilot or openclaw. Words after -- are added to its flags
    #[arg(long, value_name = "NAME", value_parser = runtime_named)]
    runtime: Option<Runtime>,
    /// Grant the runtime more than reading, in its own words. Repeat it for each
    #[arg(long, value_name = "TOOL", requires = "runtime")]
    allow: Vec<String>,
    /// End the command after this long
    #[arg(long, value_name = "DURATION", default_value = "1h")]
    timeout: Span,
    /// Exit after one piece of work
    #[arg(long)]
    once: bool,
    /// The program and its arguments. No shell reads them
    #[arg(last = true, required_unless_present = "runtime", value_name = "COMMAND")]
    command: Vec<String>,
}

fn runtime_named(name: &str) -> std::result::Result<Runtime, serde_json::Error> {
    serde_json::from_value(name.to_lowercase().into())
}

struct Worker {
    speaker: Speaker,
    job: Job,
    timeout: Span,
    stopping: CancellationToken,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let launch = match args.runtime {
        Some(runtime) => Launch::Runtime { runtime, args: args.command, allow: args.allow, program: None },
        None => Launch::Command { argv: args.command },
    };
    let cwd = std::env::current_dir().map_err(anyhow::Error::new)?;
    process::locate(launch.program().unwrap_or_default(), &cwd).map_err(|cause| Failure::Usage(format!("{cause}.")))?;
    let speaker = context.speaker().await?;
    refuse_if_launched(&speaker).await?;
    // Waiting on its inbox brings back an agent that had shut down.
    let inbox = speaker.path(&format!("agents/{}/inbox", speaker.name));
    speaker.client.get::<Items<Mail>>(&inbox, &[("wait", "0.001".into())]).await?;

    // The command speaks to the bridge as the worker does.
    let mut env = vec![
        ("CREWLINE_TEAM".to_owned(), speaker.team.to_string()),
        ("CREWLINE_AGENT".to_owned(), speaker.name.to_string()),
        ("CREWLINE_FOLDER".to_owned(), cwd.display().to_string()),
    ];
    if let Some(token) = variable("CREWLINE_TOKEN") {
        secrets::remember(&token);
        env.push(("CREWLINE_TOKEN".into(), token));
    }
    env.extend(context.config_path().map(|path| ("CREWLINE_CONFIG".into(), cwd.join(path).display().to_string())));
    let job = Job { launch, agent: speaker.name.clone(), persona: None, prompt: String::new(), cwd, env };
    let worker = Worker { speaker, job, timeout: args.timeout, stopping: on_signal()? };

    output::note(format!("Waiting for work as {}.", worker.speaker.name));
    while let Some(mail) = worker.stopping.run_until_cancelled(worker.next()).await {
        if worker.take(mail?).await? && args.once {
            break;
        }
    }
    Ok(Exit::Success)
}

async fn refuse_if_launched(speaker: &Speaker) -> Result<()> {
    let agents: Items<AgentView> = speaker.client.get(&speaker.path("agents"), &[]).await?;
    let name = &speaker.name;
    if agents.items.iter().any(|agent| agent.launchable && (agent.name == *name || agent.aliases.contains(name))) {
        return Err(Failure::Usage(format!(
            "The bridge starts {name} itself. To run it here, take its `command`, `runtime` or `url` out of the config."
        )));
    }
    Ok(())
}

fn on_signal() -> anyhow::Result<CancellationToken> {
    let stopping = CancellationToken::new();
    for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
        let (mut signals, stopping) = (signal(kind)?, stopping.clone());
        tokio::spawn(async move {
            signals.recv().await;
            stopping.cancel();
        });
    }
    Ok(stopping)
}

impl Worker {
    async fn next(&self) -> client::Result<Option<Mail>> {
        let mut away = false;
        let has_work = |answer: std::result::Result<&Items<Mail>, &client::Error>| {
            match (answer, std::mem::replace(&mut away, answer.is_err())) {
                (Err(error), false) => output::note(format!("{error}\nThe worker goes on trying.")),
                (Ok(_), true) => output::note("The bridge is back."),
                _ => {}
            }
            answer.is_ok_and(|work| !work.items.is_empty())
        };
        let path = self.speaker.path(&format!("agents/{}/work", self.speaker.name));
        Ok(self.speaker.client.poll(&path, &[], has_work).await?.items.into_iter().next())
    }

    /// Returns whether the command ran.
    async fn take(&self, mail: Option<Mail>) -> Result<bool> {
        let Some((id, mut mail)) = mail.and_then(|mail| Some((mail.request_id.clone()?, mail))) else {
            return Ok(false);
        };
        let Speaker { client, team, name } = &self.speaker;
        if !self.act(&id, Action::Accept, None, None).await? {
            return Ok(false);
        }
        // Of several workers for one agent, only one takes the item out of the inbox.
        let (path, ack) = (format!("/v1/teams/{team}/agents/{name}/inbox/ack"), serde_json::json!({"ids": [mail.id]}));
        let taken = self.before_stopping(client.insist::<crate::wire::Count>(&path, &ack)).await.transpose()?;
        if taken.is_none_or(|taken| taken.count == 0) {
            return Ok(false);
        }

        let title = one_line(mail.summary.as_deref().unwrap_or_default());
        output::note(format!("{id}: {} from {}: {title}", mail.kind, mail.from));
        let mut job = self.job.clone();
        job.env.push(("CREWLINE_REQUEST".into(), id.to_string()));
        job.prompt =
            if mail.kind == MailKind::Handoff { handoff_prompt(&mail.from, &id, &mail.text) } else { mail.text };
        client.save(mail.files.iter_mut().collect()).await;
        job.prompt = file::with_paths(&job.prompt, &mail.files);
        let (action, text, whole, told) = match runner::run(job, self.stop(&id)).await {
            Ok(answer) => (Action::Complete, answer.text, answer.output, "completed".to_owned()),
            Err(failure) => (Action::Fail, failure.to_string(), None, format!("failed: {failure}")),
        };
        let reported = self.act(&id, action, Some(text), whole).await?;
        output::note(format!("{id}: {}", if reported { &told } else { "it has ended without this worker's answer" }));
        Ok(true)
    }

    async fn stop(&self, id: &RequestId) -> Stop {
        let called_off = async {
            let ended = self.speaker.client.outcome(id, |_: Progress<'_>| {}).await;
            // An agent that ends its own request is left to finish.
            let is_own = |request: &crate::wire::RequestView| {
                request.outcome.as_ref().is_some_and(|outcome| outcome.via == Via::Api && outcome.by == [&*request.to])
            };
            if ended.as_ref().is_ok_and(is_own) {
                std::future::pending::<()>().await;
            }
        };
        tokio::select! {
            () = self.stopping.cancelled() => Stop::Shutdown,
            () = tokio::time::sleep(self.timeout.0) => Stop::TimedOut(self.timeout),
            () = called_off => Stop::Asked,
            never = self.show_life() => never,
        }
    }

    /// A busy worker reads no mail, so it can't answer the watchdog.
    async fn show_life(&self) -> Stop {
        let Speaker { client, team, name } = &self.speaker;
        loop {
            tokio::time::sleep(SIGN_OF_LIFE_EVERY).await;
            drop(client.acknowledge(team, name, Vec::new()).await);
        }
    }

    /// Returns whether it took effect. It doesn't once the request has ended.
    async fn act(&self, id: &RequestId, action: Action, text: Option<String>, output: Option<String>) -> Result<bool> {
        let path = format!("/v1/requests/{id}/{action}");
        let body = ActionBody { output, ..ActionBody::new(self.speaker.name.clone(), text) };
        match self.before_stopping(self.speaker.client.insist::<serde_json::Value>(&path, &body)).await {
            Some(Ok(_)) => Ok(true),
            Some(Err(error)) if !error.is_conflict() => Err(error.into()),
            _ => Ok(false),
        }
    }

    async fn before_stopping<T>(&self, call: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            result = call => Some(result),
            () = async { self.stopping.cancelled().await; tokio::time::sleep(LAST_REPORT).await } => None,
        }
    }
}
