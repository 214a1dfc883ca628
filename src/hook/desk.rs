//! Tells the bridge what an interactive session is doing. The hook hands each report to a process of its own, so the
//! agent waits for no network, and a report outlasts a restart of the bridge.

use std::io::Write as _;
use std::os::unix::process::CommandExt as _;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use super::session::{Note, Session};
use super::{ASIDE, Event, Settings, Stage, pane, transcript};
use crate::client;
use crate::consent::AgentClient;
use crate::domain::conversations::evidence::Evidence;
use crate::domain::conversations::tool_call::opening;
use crate::domain::{PersonName, RequestId, SessionEvent, SessionId, Span, limits};
use crate::environment::variable;
use crate::runner::git;
use crate::wire::{SessionReport, SessionView};

pub(super) const IDLE_PROMPT: &str = "idle_prompt";
/// How long a report that people would miss waits for a bridge that is away.
const OUTAGE: Duration = Duration::from_secs(2 * 60);
/// At four bytes each, these are within the limit on a text.
const LAST_MESSAGE_CHARS: usize = limits::TEXT_BYTES / 4 - 1;
const PROMPT_CHARS: usize = 20_000;

/// How sessions are shown to people.
#[derive(Clone)]
pub struct Desk {
    /// `None` posts no last message.
    pub idle_after: Option<Span>,
    pub person: Option<PersonName>,
}

fn report_of(event: &Event, settings: &Settings, kind: SessionEvent) -> Option<SessionReport> {
    let is_at_desk = !pane::is_headless() && variable("CREWLINE_REQUEST").is_none() && !event.session_id.is_empty();
    let Desk { idle_after, person } = settings.desk.clone().filter(|_| is_at_desk)?;
    let text = match kind {
        SessionEvent::Prompted => event.prompt.as_str().map(|prompt| opening(prompt, PROMPT_CHARS)),
        SessionEvent::Working | SessionEvent::Blocked => Some(event.call().summary()),
        SessionEvent::Finished | SessionEvent::Failed | SessionEvent::Waiting => {
            let answer = |last| transcript::answer(event.transcript_path.as_deref(), last);
            event.last_assistant_message.as_deref().map(|last| opening(&answer(last), LAST_MESSAGE_CHARS))
        }
        _ => None,
    };
    let (from, folder) = (settings.own_name(event).ok()?, event.project().display().to_string());
    let (own_id, background) =
        (Some(event.session_id.clone()), event.background().filter(|_| kind == SessionEvent::Waiting));
    Some(SessionReport { text, idle_after, own_id, background, ..SessionReport::new(from, kind, folder, person) })
}

/// Reports what the event shows of the session's state, if anything.
pub(super) fn observe(event: &Event, settings: &Settings, session: &Session) {
    let kind = match event.stage {
        _ if settings.desk.is_none() => return,
        Stage::PostToolUse | Stage::PostToolUseFailure
            if session.take(Note::Blocked) == Some(event.call().identity()) =>
        {
            SessionEvent::Unblocked
        }
        _ if event.is_delegate() => return,
        Stage::SessionStart => SessionEvent::Started,
        // The end of work in the background goes on with the turn that began it.
        Stage::UserPromptSubmit if event.prompt.as_str().is_some_and(|it| it.starts_with("<task-notification>")) => {
            return;
        }
        Stage::UserPromptSubmit => {
            session.begin_counting();
            SessionEvent::Prompted
        }
        Stage::Stop if event.background().is_some() => SessionEvent::Waiting,
        Stage::PreToolUse => SessionEvent::Working,
        Stage::Stop => SessionEvent::Finished,
        Stage::StopFailure => SessionEvent::Failed,
        Stage::TurnInterrupted | Stage::Interrupt => SessionEvent::Interrupted,
        Stage::TurnStopped => SessionEvent::Rested,
        Stage::Notification if event.notification_type.as_deref() == Some(IDLE_PROMPT) => SessionEvent::Rested,
        Stage::SessionEnd => SessionEvent::Ended,
        _ => return,
    };
    hand_over(event, settings, kind);
}

pub(super) fn hand_over(event: &Event, settings: &Settings, kind: SessionEvent) {
    let Some(report) = report_of(event, settings, kind) else { return };
    let start = || {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(std::env::args_os().skip(1)).arg("--report").process_group(0);
        let input = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?.stdin;
        let message = serde_json::to_vec(&(SessionId::of(&event.session_id), report))?;
        input.map_or(Ok(()), |mut input| input.write_all(&message))
    };
    drop(start());
}

/// Takes a snapshot as a turn begins, and compares as it ends.
async fn gather_evidence(settings: &Settings, report: &SessionReport) -> Option<Evidence> {
    use SessionEvent::{Failed, Finished, Interrupted, Prompted, Started, Waiting};
    if ![Started, Prompted, Finished, Failed, Waiting, Interrupted].contains(&report.event) {
        return None;
    }
    let (session, folder) = (Session::lead(report.own_id.as_ref()?), Path::new(&report.folder));
    let (bridge_files, base_tree) = (settings.bridge_files(folder), session.read::<String>(Note::BaseTree));
    if ![Started, Prompted].contains(&report.event) {
        return Some(
            git::evidence(folder, &bridge_files, [base_tree, session.read(Note::TurnTree)], session.tally()).await,
        );
    }
    // A session that has compacted its context starts anew in the middle of a turn.
    if report.event == Prompted || base_tree.is_none() {
        let tree = git::snapshot(folder, &bridge_files).await?;
        session.write(Note::TurnTree, &tree).and(session.write(Note::BaseTree, &base_tree.unwrap_or(tree))).ok()?;
    }
    None
}

/// What the process that a report was handed to does.
pub async fn deliver(settings: &Settings, (id, mut report): (SessionId, SessionReport)) -> client::Result<()> {
    report.evidence = gather_evidence(settings, &report).await;
    let is_passing = matches!(report.event, SessionEvent::Working | SessionEvent::Started);
    let deadline = tokio::time::Instant::now() + if is_passing { Duration::ZERO } else { OUTAGE };
    let agent = loop {
        match settings.client_as(report.from.clone()).await {
            Err(error) if error.is_transient() && tokio::time::Instant::now() < deadline => {}
            found => break found?,
        }
    };
    let (path, patience) = (agent.path(&format!("sessions/{id}")), deadline.max(tokio::time::Instant::now() + ASIDE));
    tokio::time::timeout_at(patience, agent.client.insist::<SessionView>(&path, &report))
        .await
        .map_or(Ok(()), |sent| sent.map(drop))
}

/// Reports that the session waits for a decision, and returns the thread for its card.
pub(super) async fn block(
    event: &Event,
    settings: &Settings,
    session: &Session,
    agent: &AgentClient,
) -> Option<RequestId> {
    let report = report_of(event, settings, SessionEvent::Blocked)?;
    drop(session.write(Note::Blocked, &event.call().identity()));
    let path = agent.path(&format!("sessions/{}", SessionId::of(&event.session_id)));
    tokio::time::timeout(ASIDE, agent.client.post::<SessionView>(&path, &report)).await.ok()?.ok()?.thread
}
