//! `crewline worker` runs a command for each call or handoff.

mod bridge_access;

use std::time::Duration;

use futures::FutureExt;
use tokio_util::sync::CancellationToken;

use super::output::{self, one_line};
use super::{CommandError, Context, Exit, Result};
use crate::client;
use crate::consent::AgentClient;
use crate::domain::conversations::launch::{handoff_prompt, with_comments};
use crate::domain::usage::is_cost;
use crate::domain::{AgentName, Mail, MailKind, Priority, RequestId, Span, TurnPrompt, Via, file, limits};
use crate::environment::variable;
use crate::runner::{self, IdleAgents, Job, Launch, Runtime, Stop, process};
use crate::wire::{Action, ActionBody, Items, TurnProgress};
use crate::{Clock, secrets, signals};

/// How long a worker that was told to stop goes on trying to report its last result.
const LAST_REPORT: Duration = Duration::from_secs(5);

/// Well within the watchdog's patience, and that of a person who waits for an answer.
const SIGN_OF_LIFE_EVERY: Duration = Duration::from_secs(60);

/// Do an agent's conversations, calls, handoffs and check-ins on this machine
///
/// For each one it runs the command, with the prompt on standard input or in {prompt}. What the command prints is the
/// answer. It does one at a time, leaves other mail in the inbox, and waits through restarts of the bridge.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  crewline worker --as tester -- ./agents/tester.sh
  crewline worker --as coder --runtime claude
  crewline worker --as gemini --acp -- gemini --acp")]
pub struct Args {
    /// Run a known agent CLI, read-only: claude, codex, gemini, copilot or openclaw. Words after -- are added to its flags
    #[arg(long, value_name = "NAME", value_parser = |name: &str| Runtime::try_from(name.to_lowercase()))]
    runtime: Option<Runtime>,
    /// The command speaks the Agent Client Protocol. Its permission requests become cards
    #[arg(long, conflicts_with = "runtime")]
    acp: bool,
    /// Put the ACP agent in this mode [default: one in which it asks first]
    #[arg(long, value_name = "NAME", requires = "acp")]
    mode: Option<String>,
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

struct Worker {
    speaker: AgentClient,
    job: Job,
    timeout: Span,
    stopping: CancellationToken,
    idle_agents: IdleAgents,
}

pub async fn run(args: Args, context: &Context) -> Result {
    if let Some(Err(mistake)) = args.runtime.map(|runtime| runtime.check_allowed(&args.allow)) {
        return Err(CommandError::Usage(format!("--allow can't be used: {mistake}.")));
    }
    let launch = match args.runtime {
        Some(runtime) => Launch::Runtime { runtime, args: args.command, allow: args.allow, program: None },
        None if args.acp => Launch::Acp { argv: args.command, mode: args.mode },
        None => Launch::Command { argv: args.command },
    };
    let cwd = std::env::current_dir().map_err(anyhow::Error::new)?;
    process::locate(launch.program().unwrap_or_default(), &cwd)
        .map_err(|cause| CommandError::Usage(format!("{cause}.")))?;
    let speaker = context.speaker().await?;
    if speaker.is_launched(&speaker.name).await? {
        let fix = "To run it here, take its `command`, `acp`, `runtime` or `url` out of the config.";
        return Err(CommandError::Usage(format!("The bridge starts {} itself. {fix}", speaker.name)));
    }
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
    let job = Job { env, bridge_files: context.bridge_files(&cwd), ..Job::new(launch, speaker.name.clone(), cwd) };
    let stopping = CancellationToken::new();
    let worker =
        Worker { speaker, job, timeout: args.timeout, stopping: stopping.clone(), idle_agents: IdleAgents::default() };
    tokio::spawn(signals::signalled().map(move |()| stopping.cancel()));
    output::note(format!("Waiting for work as {}.", worker.speaker.name));
    while let Some(mail) = worker.stopping.run_until_cancelled(worker.next()).await {
        if worker.take(mail?).await? && args.once {
            break;
        }
    }
    worker.idle_agents.close().await;
    Ok(Exit::Success)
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
        let Some((id, mail)) = mail.and_then(|mail| Some((mail.request_id.clone()?, mail))) else {
            return Ok(false);
        };
        let AgentClient { client, team, name } = &self.speaker;
        if !self.act(&id, Action::Accept, ActionBody { exclusive: true, ..ActionBody::new(name.clone(), None) }).await?
        {
            return Ok(false);
        }
        let (path, ack) = (format!("/v1/teams/{team}/agents/{name}/inbox/ack"), serde_json::json!({"ids": [mail.id]}));
        self.before_stopping(client.insist::<crate::wire::Count>(&path, &ack)).await.transpose()?;

        let title = one_line(mail.summary.as_deref().unwrap_or_default());
        output::note(format!("{id}: {} from {}: {title}", mail.kind, mail.from));
        let mut cost_usd = None;
        let result = self.work_on(&id, mail, &mut cost_usd).await;
        let cost_usd = cost_usd.filter(|cost| is_cost(*cost));
        let saying = |text| ActionBody { cost_usd, ..ActionBody::new(name.clone(), Some(text)) };
        let (action, body, told) = match result {
            Ok(runner::Answer { mut text, output, denied, files, .. }) => {
                let files = client.upload_made(team, files).await;
                let files = files
                    .inspect_err(|error| text += &format!("\n\n(A file is missing here. {error})"))
                    .unwrap_or_default();
                (Action::Complete, ActionBody { output, denied, files, ..saying(text) }, "completed".to_owned())
            }
            Err(failure) => (Action::Fail, saying(failure.to_string()), format!("failed: {failure}")),
        };
        let reported = self.act(&id, action, body).await?;
        output::note(format!("{id}: {}", if reported { &told } else { "it has ended without this worker's answer" }));
        Ok(true)
    }

    async fn work_on(
        &self,
        id: &RequestId,
        mail: Mail,
        cost_usd: &mut Option<f64>,
    ) -> std::result::Result<runner::Answer, runner::Failure> {
        let AgentClient { client, team, name } = &self.speaker;
        let (mut job, is_checkin) =
            (self.job.clone(), mail.from == AgentName::bridge().as_str() && mail.conversation.is_none());
        job.env.push(("CREWLINE_REQUEST".into(), id.to_string()));
        let mut comments = if is_checkin { Vec::new() } else { client.inbox(team, name).await.unwrap_or_default() };
        comments.retain(|mail| mail.kind == MailKind::Comment && mail.is_for_prompt());
        comments.truncate(limits::PROMPT_COMMENTS);
        let mut files: Vec<_> =
            mail.files.iter().chain(comments.iter().flat_map(|comment| &comment.files)).cloned().collect();
        client.save(files.iter_mut().collect()).await;
        let turn = match mail.conversation {
            Some(_) => {
                let turn = client.poll::<TurnPrompt>(&format!("/v1/turns/{id}"), &[], |answer| answer.is_ok()).await;
                Some(turn.map_err(|error| runner::Failure::Reported { reason: error.to_string() })?)
            }
            None => None,
        };
        let prompt = match &turn {
            Some(turn) => format!("{}{}", turn.history, turn.text),
            None if mail.kind == MailKind::Handoff => handoff_prompt(&mail.from, id, &mail.text),
            None => mail.text,
        };
        job.prompt = file::with_paths(&with_comments(&prompt, &comments), &files);
        job.turn = turn.clone().map(|turn| TurnPrompt { text: with_comments(&turn.text, &comments), files, ..turn });
        let (speaker, timeout, is_turn) = (&self.speaker, self.timeout, turn.is_some());
        let bridge = bridge_access::WorkerAccess {
            speaker,
            work: id,
            is_turn,
            has_thread: !is_checkin,
            timeout,
            asked: Default::default(),
        };
        let mut session = turn.as_ref().and_then(|turn| self.idle_agents.take(turn));
        let result = runner::converse(job, &bridge, &mut session, cost_usd, self.stop(id, is_turn)).await;
        bridge.withdraw_questions().await;
        if let Some((turn, session)) = turn.zip(session) {
            let (speaker, id) = (speaker.clone(), id.clone());
            let tell = move |words| speaker.clone().tell_about(id.clone(), words, Priority::Normal);
            self.idle_agents.keep(&turn, session, tokio::time::sleep(runner::KEPT_IDLE), tell);
        }
        if result.is_ok() && !comments.is_empty() {
            drop(client.acknowledge(team, name, comments.into_iter().map(|comment| comment.id).collect()).await);
        }
        result
    }

    async fn stop(&self, id: &RequestId, is_turn: bool) -> Stop {
        let called_off = async {
            let ended = self.speaker.client.outcome(id, |_| {}).await;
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
            timed_out = runner::time_out(Clock::system(), Clock::system().uptime(), self.timeout) => timed_out,
            () = called_off => Stop::Asked,
            never = self.show_life(is_turn.then_some(id)) => never,
        }
    }

    /// A busy worker reads no mail, so it can't answer the watchdog.
    async fn show_life(&self, turn: Option<&RequestId>) -> Stop {
        let AgentClient { client, team, name } = &self.speaker;
        let alive = TurnProgress {
            from: name.clone(),
            alive_for: Some(Span(5 * SIGN_OF_LIFE_EVERY)),
            ..TurnProgress::default()
        };
        loop {
            if let Some(id) = turn {
                drop(client.insist::<crate::wire::Empty>(&format!("/v1/turns/{id}/progress"), &alive).await);
            }
            tokio::time::sleep(SIGN_OF_LIFE_EVERY).await;
            drop(client.acknowledge(team, name, Vec::new()).await);
        }
    }

    /// Returns whether it took effect. It doesn't once the request has ended.
    async fn act(&self, id: &RequestId, action: Action, body: ActionBody) -> Result<bool> {
        let path = format!("/v1/requests/{id}/{action}");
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
