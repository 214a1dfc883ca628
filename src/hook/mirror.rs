//! Shows people what a Claude Code team says and does, in one thread. Claude Code itself delivers all of it.

use serde_json::Value;

use super::session::{Handoff, Session};
use super::{Event, Settings, Stage, pane};
use crate::client::{Error, Result};
use crate::consent::{AgentClient, unless_refused};
use crate::domain::limits::TEXT_BYTES;
use crate::domain::requests::brief;
use crate::domain::{AgentName, Brief, headline};
use crate::environment::variable;
use crate::wire::{Action, ActionBody, NewHandoff, RequestView};

/// The tools whose use is mirrored.
pub(super) const TOOLS: [&str; 2] = ["SendMessage", "Agent"];
/// A teammate in a pane asks in the lead's terminal, and no hook can answer there.
pub(super) const PANE_PROMPT: &str = "worker_permission_prompt";

enum News<'a> {
    Joined { name: &'a str, job: &'a str },
    Message { to: &'a str, text: String },
    Task(String),
    Stuck(&'a str),
}

fn thread(event: &Event) -> String {
    event.origin().titled(&headline(&format!("team {}", event.team())))
}

/// A Claude Code that works alone also keeps tasks and writes to subagents, which is nobody else's business.
fn works_alone() -> bool {
    variable("CLAUDECODE").is_some() && !pane::teams_are_on()
}

fn news(event: &Event) -> Option<News<'_>> {
    let (input, response) = (&event.tool_input, &event.tool_response);
    let task = || Some(format!("task {}: {}", event.task_id.as_ref()?, event.task_subject.as_ref()?));
    match (event.stage, event.tool_name.as_str()) {
        (Stage::Notification, _) if event.notification_type.as_deref() == Some(PANE_PROMPT) => {
            event.message.as_str().map(News::Stuck)
        }
        (Stage::TaskCreated, _) => {
            Some(News::Task(format!("Added {}\n\n{}", task()?, event.task_description.as_deref().unwrap_or_default())))
        }
        // With a permission mode, it only says that a teammate's turn ended with the task still in progress.
        (Stage::TaskCompleted, _) if event.permission_mode.is_none() => {
            Some(News::Task(format!("Completed {}", task()?)))
        }
        (Stage::PostToolUse, "Agent") if response["status"] == "teammate_spawned" => Some(News::Joined {
            name: response["name"].as_str().or(input["name"].as_str())?,
            job: input["description"].as_str().unwrap_or_default(),
        }),
        (Stage::PostToolUse, "SendMessage") if response["success"] != false => {
            Some(News::Message { to: input["to"].as_str()?, text: wording(&input["message"])? })
        }
        _ => None,
    }
}

fn wording(message: &Value) -> Option<String> {
    let words = ["content", "reason", "feedback"].iter().find_map(|key| message[key].as_str()).or(message.as_str());
    let act = match (message["type"].as_str().unwrap_or_default(), message["approve"] == true) {
        ("shutdown_request", _) => "Please shut down.",
        ("shutdown_response", true) => "Shutting down.",
        ("shutdown_response", false) => "Not shutting down.",
        ("plan_approval_response", true) => "The plan is approved by its lead.",
        ("plan_approval_response", false) => "The plan is sent back by its lead.",
        _ => "",
    };
    let text = format!("{act} {}", words.unwrap_or_default());
    let text = text[..text.floor_char_boundary(TEXT_BYTES - 1024)].trim();
    (!text.is_empty()).then(|| text.into())
}

pub(super) async fn reflect(event: &Event, settings: &Settings, session: &Session) -> Result<()> {
    let Some(news) = news(event).filter(|_| !works_alone()) else { return Ok(()) };
    let (agent, thread, teammate) = (settings.client(event).await?, thread(event), event.teammate());
    match news {
        News::Task(text) => agent.tell(teammate, text.trim_end(), Some(&thread)).await,
        News::Stuck(what) => {
            agent.tell(None, &event.origin().titled(&format!("{what}. Only the terminal can answer this.")), None).await
        }
        News::Joined { name, job } => {
            agent.tell(Some(name), format!("Joined the team. {job}").trim_end(), Some(&thread)).await
        }
        News::Message { to, text } => {
            let (sender, target) = (agent.name_of(teammate), agent.name_of(Some(to)));
            for handoff in session.handoffs().into_iter().filter(|open| open.to == sender && open.from == target) {
                session.keep_handoff(&Handoff { reply: Some(text.clone()), ..handoff });
            }
            let shown = match hand_off(&agent, session, sender, target, &text).await? {
                Some(handoff) => format!("Handed off to {to}: {}", handoff.title),
                None if text.contains('\n') => format!("To {to}:\n\n{text}"),
                None => format!("To {to}: {text}"),
            };
            agent.tell(teammate, &shown, Some(&thread)).await?;
            agent.enrol(to).await
        }
    }
}

/// `None` if the text is no complete handoff, or the team's rules don't let it be one.
async fn hand_off(
    agent: &AgentClient,
    session: &Session,
    from: AgentName,
    to: AgentName,
    text: &str,
) -> Result<Option<RequestView>> {
    let parsed = brief::parse(text).ok().filter(|parsed| parsed.brief.missing(&[]).is_empty());
    let Some(Brief { task, context, inputs, expected_output, deadline, protocol, notes }) = parsed.map(|it| it.brief)
    else {
        return Ok(None);
    };
    // The bridge would start its own agent of that name, and the work would be done twice.
    if agent.is_launched(&to).await? {
        return Ok(None);
    }
    let [task, context, inputs, expected_output] = [task, context, inputs, expected_output].map(Some);
    let parties = NewHandoff { from: from.clone(), to: Some(to.clone()), ..Default::default() };
    let handoff = NewHandoff { task, context, inputs, expected_output, deadline, protocol, notes, ..parties };
    let request: RequestView = match agent.client.post(&agent.path("handoffs"), &handoff).await {
        Err(Error::Refused(_)) => return Ok(None),
        result => result?,
    };
    session.keep_handoff(&Handoff { id: request.id.clone(), from, to: to.clone(), reply: None });
    // It has arrived, and a teammate can't turn a message down.
    unless_refused(agent.client.act(&request.id, Action::Accept, &ActionBody::new(to, None)).await)?;
    Ok(Some(request))
}

/// An agent has come to rest, so what it last wrote back is the result of each handoff that it holds.
pub(super) async fn rest(event: &Event, settings: &Settings, session: &Session) -> Result<()> {
    let answered: Vec<_> = session.handoffs().into_iter().filter(|handoff| handoff.reply.is_some()).collect();
    if answered.is_empty() {
        return Ok(());
    }
    let agent = settings.client(event).await?;
    let resting = agent.name_of(event.teammate());
    for Handoff { id, to, reply, .. } in answered.into_iter().filter(|handoff| handoff.to == resting) {
        // The agents or their people may have moved a handoff on themselves.
        unless_refused(agent.client.act(&id, Action::Complete, &ActionBody::new(to, reply)).await)?;
        session.drop_handoff(&id);
    }
    Ok(())
}

pub(super) async fn abandon(event: &Event, settings: &Settings, handoffs: Vec<Handoff>) -> Result<()> {
    if handoffs.is_empty() {
        return Ok(());
    }
    let client = settings.client(event).await?.client;
    for Handoff { id, from, .. } in handoffs {
        let why = ActionBody::new(from, Some("The session has ended.".into()));
        unless_refused(client.act(&id, Action::Withdraw, &why).await)?;
    }
    Ok(())
}
