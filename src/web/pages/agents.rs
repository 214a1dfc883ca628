//! A team's agents and their sessions: who answers to whom, what each is busy with, and when it was last heard from.

use std::collections::BTreeMap;

use axum::response::{IntoResponse, Redirect};
use maud::{Markup, html};

use crate::domain::{AgentName, Refusal, Request, SessionState, listed};
use crate::engine::access::roster;
use crate::engine::attention::on_call;
use crate::engine::conversations::{self, desk};
use crate::engine::teamwork::tasks;
use crate::engine::teamwork::workload::{self, Trouble, Workload};
use crate::web::view::parts::{self, href};
use crate::web::view::{Icon, Page, Section, Tone, text};
use crate::web::{Fields, Result, Visit};
use crate::wire::{AgentView, SessionView, TaskView};

const MOST_WORK_LISTED: usize = 3;

struct Roster<'a> {
    visit: &'a Visit,
    agents: Vec<AgentView>,
    workloads: BTreeMap<AgentName, Workload>,
    tasks: Vec<TaskView>,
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
    let agent_tree = Roster {
        visit: &visit,
        agents,
        workloads,
        tasks: tasks::board(engine, &team.name).await?,
        sessions: &sessions,
    };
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
    html! {
        @if !names.is_empty() {
            section {
                h2 { "Start a conversation" }
                form #ask method="post" enctype="multipart/form-data" action=(Section::Agents.href(visit)) {
                    (parts::csrf(visit))
                    div.composer.fields {
                        select #ask-agent name="agent" aria-label="Agent" { @for name in names { option value=(name) { (name) } } }
                        textarea #ask-text name="text" rows="3" aria-label="What to ask" placeholder="What should it do?" {}
                        input type="file" name="files" multiple aria-label="Files to send with it";
                        button.primary { "Ask" }
                    }
                }
            }
        }
    }
}

pub async fn ask(visit: Visit, sent: axum::extract::Request) -> Result {
    let owner = |form: &Fields| visit.is_own(form).then(|| visit.team.name.clone());
    let (form, files) = crate::web::uploads::read(&visit.engine, sent, Some(owner)).await?;
    let text = form.get("text").unwrap_or_default().trim().to_owned();
    let started = async {
        visit.check_form(&form).await?;
        let agent = form.parsed("agent").ok_or_else(|| Refusal::invalid("agent", "Choose an agent."))?;
        let words = visit.words(text.clone(), files?);
        let turn = visit.engine.operate(async |op| conversations::start(op, &visit.team, &agent, words).await);
        Result::<Request>::Ok(turn.await?)
    };
    let turn = started.await.map_err(|error| error.giving_back(vec![text.clone()]))?;
    Ok(Redirect::to(&href(turn.root())).into_response())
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
        let Workload { given, asked, total, troubles } = &self.workloads[name];
        let (given, asked) =
            (given.iter().map(|request| ("Has", request)), asked.iter().map(|request| ("Waits on", request)));
        let owned = self.tasks.iter().map(|view| &view.task).filter(|task| task.owner.as_ref() == Some(name));
        let tasks: Vec<_> = owned.filter(|task| !task.state.is_finished()).collect();
        let is_task_overdue = !troubles.contains(&Trouble::Overdue)
            && tasks.iter().any(|task| task.due.is_some_and(|due| due <= visit.now));
        let peers: Vec<_> = agent.peers.iter().filter(|peer| visit.team.lists_as_peer(peer, name)).collect();
        html! {
            div.agent {
                (parts::avatar(visit, name.as_str()))
                div.grow {
                    p {
                        strong { (name) } " "
                        @if visit.team.lead.as_ref() == Some(name) { (parts::pill(Tone::Active, "Lead")) " " }
                        @if agent.shut_down { (parts::pill(Tone::Plain, "Shut down")) }
                        @for trouble in troubles.iter().chain(is_task_overdue.then_some(&Trouble::Overdue)) {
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
                    @for (verb, request) in given.chain(asked).take(MOST_WORK_LISTED) {
                        a.about href=(href(&request.id)) { span { (verb) } " " (text::brief(&request.title)) }
                    }
                    @if *total > MOST_WORK_LISTED {
                        a.about href=(visit.href("/threads", &visit.team.name, &[("agent", name.as_str()), ("state", "waiting")])) {
                            "All " (total) " open requests"
                        }
                    }
                    @for task in tasks.iter().take(MOST_WORK_LISTED) {
                        a.about href=(Section::Tasks.href(visit)) { span { "Task" } " " (text::brief(&task.title)) }
                    }
                    @if tasks.len() > MOST_WORK_LISTED { a.about href=(Section::Tasks.href(visit)) { "All " (tasks.len()) " tasks" } }
                    @for session in self.sessions.iter().filter(|session| session.agent == *name && session.state != SessionState::Offline) {
                        small.about { "Session " (session.name) " · " (session.state) }
                    }
                }
            }
        }
    }
}
