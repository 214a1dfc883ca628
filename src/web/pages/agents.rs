//! A team's agents: who answers to whom, what each is busy with, and when it was last heard from.

use maud::{Markup, html};

use crate::domain::{AgentName, Request, listed};
use crate::engine::access::roster;
use crate::engine::requests;
use crate::web::error::Result;
use crate::web::view::icon::Icon;
use crate::web::view::parts::{self, Tone, href};
use crate::web::view::shell::{Page, Section};
use crate::web::view::text;
use crate::web::visit::Visit;
use crate::wire::AgentView;

const MOST_WORK_LISTED: usize = 3;

struct Roster<'a> {
    visit: &'a Visit,
    agents: Vec<AgentView>,
    open: Vec<Request>,
}

pub async fn show(visit: Visit) -> Result {
    let (team, engine) = (&visit.team, &visit.engine);
    let agents = roster::list(engine, team, None).await?;
    let agent_tree = Roster { visit: &visit, agents, open: requests::views::waiting(engine, &team.name).await? };

    let content = html! {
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
                        span.grow { strong { (person) } }
                        (parts::pill(Tone::Plain, if team.approvers.contains(person) { "Approver" } else { "Member" }))
                    }
                }
            }
        }
    };
    Page::of(&visit, Section::Agents, content).respond(&visit).await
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
        let given = self.open.iter().filter(|request| request.to.agent() == Some(name)).map(|request| ("Has", request));
        let asked = self.open.iter().filter(|request| request.from == *name).map(|request| ("Waits on", request));
        let peers: Vec<_> = agent.peers.iter().filter(|peer| visit.team.lists_as_peer(peer, name)).collect();
        html! {
            div.agent {
                (parts::avatar(visit, name.as_str()))
                div.grow {
                    p {
                        strong { (name) } " "
                        @if visit.team.lead.as_ref() == Some(name) { (parts::pill(Tone::Active, "Lead")) " " }
                        @if agent.shut_down { (parts::pill(Tone::Plain, "Shut down")) }
                    }
                    @if let Some(role) = &agent.role { p { (text::plain(role)) } }
                    small {
                        @match agent.last_seen {
                            Some(seen) => { "Active " (parts::relative(visit, seen)) }
                            None => "Not heard from yet",
                        }
                        @if agent.launchable { " · started on demand" }
                        @if !peers.is_empty() { " · works with " (listed(peers)) }
                    }
                    @for (verb, request) in given.chain(asked).take(MOST_WORK_LISTED) {
                        a.about href=(href(&request.id)) { span { (verb) } " " (text::brief(&request.title)) }
                    }
                }
            }
        }
    }
}
