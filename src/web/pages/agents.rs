//! A team's agents and their sessions: who answers to whom, what each is busy with, and when it was last heard from.

use std::collections::BTreeMap;

use maud::{Markup, html};

use crate::domain::requests::summary::Summary;
use crate::domain::{AgentName, Refusal, SessionState, Time, distinct, listed};
use crate::engine::access::roster;
use crate::engine::attention::on_call;
use crate::engine::conversations::folders::{self, Start};
use crate::engine::conversations::{self, desk};
use crate::engine::teamwork::workload::{self, Workload};
use crate::engine::{self, Op};
use crate::web::view::form::Form;
use crate::web::view::parts::{self, href};
use crate::web::view::{Icon, Page, Section, Tone, text};
use crate::web::{Done, Result, Submission, Visit};
use crate::wire::{AgentView, SessionView};

const MOST_WORK_LISTED: usize = 3;

struct Roster<'a> {
    visit: &'a Visit,
    agents: Vec<AgentView>,
    workloads: BTreeMap<AgentName, Workload>,
    sessions: &'a [SessionView],
}

pub async fn show(visit: Visit) -> Result {
    let (team, engine) = (&visit.team, &visit.engine);
    let agents = roster::list(engine, team, None).await?;
    let (sessions, availability) = (desk::list(engine, team).await?, on_call::current(engine).await?);
    let mut workloads = BTreeMap::new();
    for agent in &agents {
        workloads.insert(agent.name.clone(), workload::of(engine, team, &agent.name).await?);
    }
    let agent_tree = Roster { visit: &visit, agents, workloads, sessions: &sessions };
    let content = html! {
        @if !sessions.is_empty() {
            section { h2 { "Sessions at desks" } div.list { @for session in &sessions { (session_row(&visit, session)) } } }
        }
        @if team.approvers.contains(visit.person()) { (ask_form(&visit, &agent_tree.agents, &sessions)) }
        @if agent_tree.agents.is_empty() {
            (parts::empty(Icon::Agents, "No agents yet", html! { "An agent is listed once it has sent something." }))
        } @else {
            section { h2 { "Who answers to whom" } div.panel { (agent_tree.under(None)) } }
        }
        section {
            h2 { "People" }
            div.list {
                @for person in &team.members {
                    div.row {
                        (parts::avatar(&visit, person.as_str()))
                        span.grow {
                            strong { (person) }
                            @if let Some(end) = availability.away_until(person, visit.now) { small { "Away until " (parts::moment(&visit, end)) } }
                            @for rota in team.rotas.iter().filter(|rota| availability.on_call(rota, visit.now) == Some(person)) {
                                small { "On call for " (rota.name) }
                            }
                        }
                        (parts::pill(Tone::Plain, if team.approvers.contains(person) { "Approver" } else { "Member" }))
                    }
                }
            }
        }
    };
    Page::of(&visit, Section::Agents, content).respond(&visit).await
}

fn session_row(visit: &Visit, session: &SessionView) -> Markup {
    let tone = match session.state {
        SessionState::Working => Tone::Active,
        SessionState::Blocked => Tone::Warning,
        SessionState::Idle => Tone::Good,
        SessionState::Offline => Tone::Plain,
    };
    let content = html! {
        (parts::avatar(visit, session.agent.as_str()))
        span.grow {
            strong { (session.name) }
            small { (text::plain(&session.folder)) @if !session.listening && session.state != SessionState::Offline { " · can't be steered" } }
            small { (text::brief(&session.doing())) }
        }
        (parts::pill(tone, &text::label(session.state)))
    };
    html! { @if let Some(thread) = &session.thread { a.row href=(href(thread)) { (content) } } @else { div.row { (content) } } }
}

fn ask_form(visit: &Visit, agents: &[AgentView], sessions: &[SessionView]) -> Markup {
    let steerable =
        sessions.iter().filter(|session| session.listening && session.steerer.as_ref() == Some(visit.person()));
    let names: Vec<_> = steerable.map(|session| &session.name).chain(agents.iter().map(|agent| &agent.name)).collect();
    let starts = folders::starts(std::slice::from_ref(&visit.team), None);
    let folders = distinct(starts.iter().map(|start| start.folder.display().to_string()));
    let form = Form::new(visit, format!("ask-{}", visit.team.name.key()));
    html! {
        @if !names.is_empty() {
            section.composer {
                h2 { "Start a conversation" }
                (form.post(&Section::Agents.href(visit), html! {
                    (form.select("agent", "Agent", (names.len() > 1).then_some("Choose one"), &names))
                    @if !folders.is_empty() { (form.select("folder", "Folder", Some("Its usual one"), &folders)) }
                    (form.textarea("text", "What should it do?"))
                    (form.files("files"))
                    (form.cause("files"))
                    button.primary { "Ask" }
                }))
            }
        }
    }
}

pub async fn ask(sent: Submission) -> Result {
    let done = Box::pin(start(&sent)).await;
    sent.answer(done, show).await
}

async fn start(sent: &Submission) -> engine::Result<Done> {
    let Submission { visit, form, .. } = sent;
    let agent = form.parsed("agent").ok_or_else(|| Refusal::invalid("agent", "Choose an agent."))?;
    let words = visit.words(form.get("text").unwrap_or_default().trim().into(), sent.files(|_| true)?);
    let start = async |op: &mut Op| {
        let turn = match form.get("folder").filter(|folder| !folder.is_empty()) {
            Some(folder) => {
                Start { team: visit.team.name.clone(), agent, folder: folder.into() }.begin(op, words).await
            }
            None => conversations::start(op, &visit.team, &agent, words).await,
        };
        Ok(turn?.root().clone())
    };
    let thread = visit.engine.operate(async |op| op.once(&sent.key(), start).await).await?;
    Ok(Done { to: href(&thread) + "#end", toast: String::new() })
}

impl Roster<'_> {
    /// The config refuses a circle of supervisors, so this reaches everyone once.
    fn under(&self, supervisor: Option<&AgentName>) -> Markup {
        let agents: Vec<_> = self.agents.iter().filter(|agent| agent.supervisor.as_ref() == supervisor).collect();
        html! {
            @if !agents.is_empty() {
                ul.tree { @for agent in agents { li { (self.describe(agent)) (self.under(Some(&agent.name))) } } }
            }
        }
    }

    fn describe(&self, agent: &AgentView) -> Markup {
        let (visit, name) = (self.visit, &agent.name);
        let Workload { given, asked, late, total, troubles, tasks } = &self.workloads[name];
        let is_on_time = |request: &&Summary| late.iter().all(|late| late.id != request.id);
        let (given, asked) = (
            given.iter().filter(is_on_time).map(|request| ("Has", request)),
            asked.iter().map(|request| ("Waits on", request)),
        );
        let overdue = |due: Option<Time>| html! { @if let Some(due) = due { span.late { "Due " (parts::moment(visit, due)) ":" } } };
        let peers: Vec<_> = agent.peers.iter().filter(|peer| visit.team.lists_as_peer(peer, name)).collect();
        html! {
            div.agent {
                (parts::avatar(visit, name.as_str()))
                div.grow {
                    p {
                        strong { (name) } " "
                        @if visit.team.lead.as_ref() == Some(name) { (parts::pill(Tone::Active, "Lead")) " " }
                        @if agent.shut_down { (parts::pill(Tone::Plain, "Shut down")) }
                        @for trouble in troubles {
                            " " (parts::pill(Tone::Bad, &trouble.to_string()))
                        }
                    }
                    @if let Some(role) = &agent.role { p { (text::plain(role)) } }
                    small {
                        @match agent.last_seen {
                            Some(seen) => { "Active " (parts::relative(visit, seen)) }
                            None => "Not heard from yet",
                        }
                        @if agent.launchable { " · started on demand" }
                        @if agent.listening { " · waiting for work" }
                        @if !peers.is_empty() { " · works with " (listed(peers)) }
                    }
                    @for request in late.iter().take(MOST_WORK_LISTED) {
                        a.about href=(href(&request.id)) { (overdue(request.work().and_then(|work| work.due_at))) " " (text::brief(&request.title)) }
                    }
                    @for (verb, request) in given.chain(asked).take(MOST_WORK_LISTED) {
                        a.about href=(href(&request.id)) { span { (verb) } " " (text::brief(&request.title)) }
                    }
                    @if *total > MOST_WORK_LISTED {
                        a.about href=(visit.href("/threads", &visit.team.name, &[("agent", name.as_str()), ("state", "waiting")])) {
                            "All " (total) " open requests"
                        }
                    }
                    @for task in &tasks.tasks {
                        a.about href=(super::tasks::href(visit, &task.id)) { span { "Task" } " " (overdue(task.due.filter(|due| *due <= visit.now))) " " (text::brief(&task.title)) }
                    }
                    @if tasks.total > tasks.tasks.len() { a.about href=(Section::Tasks.href(visit)) { "All " (tasks.total) " tasks" } }
                    @for session in self.sessions.iter().filter(|session| session.agent == *name && session.state != SessionState::Offline) {
                        small.about { "Session " (session.name) " · " (session.state) }
                    }
                }
            }
        }
    }
}
