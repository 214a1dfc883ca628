//! Answers the hook events of Claude Code and Codex, as a client of the bridge.

mod asked_call;
mod auto_mode;
mod bridge_files;
mod desk;
mod event;
mod grant;
mod idle;
pub mod install;
mod mirror;
mod pane;
mod plan_file;
mod reply;
mod runs;
mod session;
mod transcript;

use std::path::PathBuf;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

pub use self::desk::{Desk, deliver};
pub use self::event::Event;
use self::event::{Prompt, Stage};
use self::grant::Offer;
use self::plan_file::PlanFile;
pub use self::reply::HookOutput;
use self::session::{Note, Session};
use crate::client::{self, Client, Role};
use crate::config::{self, Search};
use crate::consent::{self, AgentClient, Asker, FollowUp, OUTAGE, Verdict, named};
use crate::domain::conversations::tool_call::PLAN_TOOL;
use crate::domain::{AgentName, SessionEvent, Span, TeamName};
use crate::environment::variable;
use crate::runner::{BridgeFiles, examine};
use crate::signals::signalled;
use crate::wire::RequestView;

/// What only informs people may hold up an agent for this long at most.
const ASIDE: Duration = Duration::from_secs(2);

/// What the user's settings say. Nothing here is read or checked until an event needs it.
pub struct Settings {
    pub config: Option<PathBuf>,
    pub team: Option<TeamName>,
    pub agent: Option<AgentName>,
    pub timeout: Span,
    pub notify_after: Option<Span>,
    /// Without it, the bridge is told of no session.
    pub desk: Option<Desk>,
}

impl Settings {
    /// For finding the bridge as the hooks do, and nothing else.
    pub fn only_for(config: Option<PathBuf>, team: Option<TeamName>) -> Self {
        Self { config, team, agent: None, timeout: Span(ASIDE), notify_after: None, desk: None }
    }

    fn team(&self) -> client::Result<Option<TeamName>> {
        self.team.clone().map(Ok).or_else(|| variable("CREWLINE_TEAM").map(|name| named(&name))).transpose()
    }

    fn own_name(&self, event: &Event) -> client::Result<AgentName> {
        let make = if event.is_codex() { "codex" } else { "claude" };
        let unnamed = || named(&variable("CREWLINE_AGENT").unwrap_or_else(|| make.into()));
        self.agent.clone().map_or_else(unnamed, Ok)
    }

    fn bridge_files(&self, project: &std::path::Path) -> BridgeFiles {
        config::bridge_files(config::locate(self.config.as_deref(), Search::NotHere).as_deref(), project)
    }

    async fn client(&self, event: &Event) -> client::Result<AgentClient> {
        self.client_as(self.own_name(event)?).await
    }

    pub async fn client_as(&self, name: AgentName) -> client::Result<AgentClient> {
        let client = Client::find(self.config.as_deref(), Search::NotHere, Role::Agent)?;
        Ok(AgentClient { team: client.team(self.team()?).await?, client, name })
    }
}

pub async fn handle(event: &Event, settings: &Settings) -> HookOutput {
    let reply = react(event, settings).await;
    // The hooks of the mirrored tools run in the background, where nobody waits for their reply.
    let is_read = matches!(
        event.stage,
        Stage::PostToolUse | Stage::PostToolUseFailure | Stage::PostToolBatch | Stage::UserPromptSubmit
    ) && !mirror::TOOLS.contains(&event.tool_name.as_str());
    let words = if is_read { follow_ups(event, settings).await } else { Vec::new() };
    if words.is_empty() { reply } else { HookOutput::context(words.join("\n\n"), event) }
}

/// What people have said that the model has yet to hear.
async fn follow_ups(event: &Event, settings: &Settings) -> Vec<String> {
    let (reader, mut words) = (event.reader(), Vec::new());
    let client = || Client::find(settings.config.as_deref(), Search::NotHere, Role::Agent).ok();
    let left: Vec<_> =
        [&reader].into_iter().chain(&event.tool_use_id).flat_map(|reader| FollowUp::take_for(reader)).collect();
    let deadline = tokio::time::Instant::now() + ASIDE;
    for follow_up in left.into_iter().filter(|follow_up| !follow_up.is_stale()) {
        match tokio::time::timeout_at(deadline, follow_up.words(client)).await {
            Ok(Some(said)) => words.push(said),
            _ => follow_up.leave_for(&reader),
        }
    }
    words
}

async fn react(event: &Event, settings: &Settings) -> HookOutput {
    let session = Session::of(event);
    desk::observe(event, settings, &session);
    if event.stage == Stage::PreToolUse {
        asked_call::forget(event, &session);
        if auto_mode::is_allowed_retry(event, settings, &session).await {
            return HookOutput::of(Verdict::Allow(None), None, event);
        }
    }
    let end_waits = || {
        session.end_waits();
        HookOutput::Nothing
    };
    match event.stage {
        Stage::PreToolUse if bridge_files::holds(event, settings) => match bridge_files::is_prompted_for(event) {
            true => bridge_files::demand_prompt(),
            false => decide(event, settings, &session).await,
        },
        Stage::PermissionRequest if reads_what_was_sent(event) => HookOutput::of(Verdict::Allow(None), None, event),
        // A second card would come of it.
        Stage::PermissionRequest | Stage::PermissionDenied | Stage::PreToolUse
            if variable(crate::runner::PROMPTS_VARIABLE).is_some() =>
        {
            HookOutput::Nothing
        }
        Stage::PermissionRequest => decide(event, settings, &session).await,
        Stage::PermissionDenied => {
            // Its third refusal in a row is a prompt first, whose hook goes on waiting after that has timed out.
            session.end_waits_for(&event.call().identity());
            decide(event, settings, &session).await
        }
        Stage::PreToolUse if event.tool_name == PLAN_TOOL => {
            session.end_waits_for(PLAN_TOOL);
            // A lead's plan comes again as a permission request, during which the terminal can answer too.
            let is_lead = !event.is_delegate() && !pane::is_unattended();
            if is_lead { HookOutput::Nothing } else { decide(event, settings, &session).await }
        }
        Stage::PostToolUse | Stage::PostToolUseFailure => {
            // First, so that the card says that the call ran and not that nobody waits.
            drop(tokio::time::timeout(ASIDE, asked_call::report_end(event, settings, &session)).await);
            session.count_call(event.call_end().ok);
            session.end_waits_for(&event.call().identity());
            // No event says that a plan was sent back in the terminal, but nothing is edited while one is up.
            if ["Edit", "Write"].contains(&event.tool_name.as_str()) {
                session.end_waits_for(PLAN_TOOL);
            }
            aside(mirror::reflect(event, settings, &session)).await
        }
        Stage::TaskCreated | Stage::TaskCompleted | Stage::Notification => {
            aside(mirror::reflect(event, settings, &session)).await
        }
        Stage::TeammateIdle => {
            session.end_waits();
            idle::check(event, settings, &session).await
        }
        // The run and the session are the lead's.
        Stage::UserPromptSubmit if event.is_delegate() => HookOutput::Nothing,
        Stage::Stop | Stage::SubagentStop | Stage::SessionEnd if event.is_delegate() => end_waits(),
        Stage::UserPromptSubmit => {
            runs::start(settings, &session);
            HookOutput::Nothing
        }
        Stage::Stop if event.background().is_some() => end_waits(),
        Stage::Stop | Stage::StopFailure => {
            session.end_waits();
            let (told, closed) = (runs::end(event, settings, &session), mirror::rest(event, settings, &session));
            aside(async { tokio::try_join!(told, closed).map(drop) }).await
        }
        Stage::SessionEnd => {
            let handoffs = session.handoffs();
            session.forget();
            aside(mirror::abandon(event, settings, handoffs)).await
        }
        Stage::Interrupt | Stage::TurnInterrupted | Stage::TurnStopped => end_waits(),
        Stage::SessionStart | Stage::PreToolUse | Stage::PostToolBatch | Stage::SubagentStop | Stage::Other => {
            HookOutput::Nothing
        }
    }
}

/// People need not be asked whether a file that they sent may be read.
fn reads_what_was_sent(event: &Event) -> bool {
    let file = event.call().file_read().and_then(|file| file.canonicalize().ok());
    file.is_some_and(|file| {
        client::saving_folder().and_then(|folder| folder.canonicalize().ok()).as_deref() == file.parent()
    })
}

/// Whatever becomes of `work`, the agent goes on.
async fn aside(work: impl Future<Output = client::Result<()>>) -> HookOutput {
    match tokio::time::timeout(ASIDE, work).await {
        Ok(Ok(())) => HookOutput::Nothing,
        Ok(Err(error)) => HookOutput::Remark(format!("People were not told of this. {error}")),
        Err(_) => HookOutput::Remark("People may not have been told of this: the bridge is not answering.".into()),
    }
}

async fn decide(event: &Event, settings: &Settings, session: &Session) -> HookOutput {
    let (call, stop) =
        (examine(event.call(), &event.cwd, &settings.bridge_files(&event.project())), CancellationToken::new());
    let wait = session.begin_wait(&call.identity());
    let plan_file = (event.stage == Stage::PreToolUse && call.tool == PLAN_TOOL).then(|| PlanFile::of(&call.input));
    let (for_session, auto_mode) = (grant::for_session(event, &call), grant::auto_mode(event, &call));
    let signalled = signalled();
    let mut request = None;
    let on_card = |request: &RequestView| asked_call::note(event, session, request);
    let moved_on = async {
        tokio::select! {
            () = signalled => {}
            () = wait.ended() => {}
        }
        stop.cancel();
        std::future::pending().await
    };
    let asked = async {
        let agent = match settings.client(event).await {
            Ok(agent) => agent,
            Err(error) => return Verdict::Undecided(error.to_string()),
        };
        let mut asker = Asker::new(&agent, event.origin(), settings.timeout, stop.clone());
        asker.outage = (event.prompt() != Prompt::Showing).then_some(OUTAGE);
        asker.is_final = event.prompt() == Prompt::Absent && call.refusal.is_none();
        asker.sent_back = (call.tool == PLAN_TOOL).then(|| session.take(Note::SentBack)).flatten();
        asker.thread = desk::block(event, settings, session, &agent).await;
        asker.session_rule = for_session.as_ref().map(|offer| offer.shown.clone());
        asker.options = Vec::from_iter(auto_mode.iter().map(Offer::as_option));
        asker.on_card = Some(&on_card);
        // The terminal shows only a spinner, so nobody could answer there first.
        asker.ring_after = asker.ring_after.filter(|_| call.refusal.is_none());
        let verdict = consent::decide(&mut asker, &call).await;
        request = asker.asked;
        asker.follow_up.into_iter().for_each(|follow_up| follow_up.leave_for(&event.reader()));
        asker.sent_back.inspect(|id| drop(session.write(Note::SentBack, id)));
        verdict
    };
    let verdict = tokio::select! {
        verdict = asked => verdict,
        never = moved_on => never,
    };
    let is_over = stop.is_cancelled() || request.as_ref().is_some_and(|request| request.execution.is_some());
    // Without a decision its prompt is still up in the terminal, unless that is what ended the wait.
    if !matches!(verdict, Verdict::Undecided(_)) || is_over || event.prompt() == Prompt::Absent {
        desk::hand_over(event, settings, SessionEvent::Unblocked);
    }
    let chosen = request.as_ref().and_then(|request| request.outcome.as_ref()?.granted.as_ref());
    let granted =
        for_session.into_iter().chain(auto_mode).find(|offer| Some(&offer.shown) == chosen).map(|it| it.update);
    match verdict {
        verdict if call.refusal.is_some() => auto_mode::answer(event, session, verdict, request.map(|it| it.id)),
        // The terminal has answered, and needs to hear no more.
        Verdict::Undecided(_) if is_over && event.prompt() != Prompt::Absent => HookOutput::Nothing,
        verdict => HookOutput::of(if let Some(file) = plan_file { file.pin(verdict) } else { verdict }, granted, event),
    }
}
