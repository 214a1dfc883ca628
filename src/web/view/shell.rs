//! What is around the pages of someone who is signed in: the navigation and the choice of team.

use axum::http::StatusCode;
use axum::response::IntoResponse;
use maud::{Markup, html};

use super::icon::Icon;
use super::{controls, form, parts, text};
use crate::domain::requests::selection::{Order, Selection};
use crate::domain::{Priority, State};
use crate::engine::requests::views;
use crate::web::error::Result;
use crate::web::visit::Visit;
use crate::web::{assets, cookies, document};
use crate::wire::status_of;

/// How many of the newest urgent requests in a group an open page is told of.
const MOST_ANNOUNCED: usize = 5;

#[derive(Clone, Copy, PartialEq)]
pub enum Section {
    Inbox,
    Threads,
    Tasks,
    Agents,
    Checkins,
    Usage,
    Grants,
    Log,
    Delivery,
    Account,
}

impl Section {
    /// Those that a phone's tab bar has room for.
    const TABS: [Section; 4] = [Section::Inbox, Section::Threads, Section::Tasks, Section::Agents];
    /// A phone lists these under More.
    pub const OTHERS: [Section; 5] =
        [Section::Checkins, Section::Usage, Section::Grants, Section::Log, Section::Delivery];

    /// The name, the path and the icon.
    pub fn about(self) -> (&'static str, &'static str, Icon) {
        match self {
            Section::Inbox => ("Inbox", "/", Icon::Inbox),
            Section::Threads => ("Threads", "/threads", Icon::Threads),
            Section::Tasks => ("Tasks", "/tasks", Icon::Tasks),
            Section::Agents => ("Agents", "/agents", Icon::Agents),
            Section::Checkins => ("Check-ins", "/checkins", Icon::Checkins),
            Section::Usage => ("Usage", "/usage", Icon::Usage),
            Section::Grants => ("Grants", "/grants", Icon::Check),
            Section::Log => ("Audit log", "/log", Icon::Log),
            Section::Delivery => ("Delivery", "/delivery", Icon::Delivery),
            Section::Account => ("Account", "/account", Icon::Person),
        }
    }

    fn shows_one_team(self) -> bool {
        !matches!(self, Section::Inbox | Section::Delivery | Section::Account)
    }

    /// Keeps to the team that is being looked at, unless the page starts with all teams.
    pub fn href(self, visit: &Visit) -> String {
        match self {
            Section::Inbox | Section::Log => self.about().1.into(),
            _ => visit.href(self.about().1, &visit.team.name, &[]),
        }
    }
}

pub struct Page {
    pub section: Section,
    /// Set for a page about one thing, which then has a way back in place of a heading.
    pub subject: Option<String>,
    /// Where the page is fetched again when something changes. `None` keeps it as it is.
    pub source: Option<String>,
    pub content: Markup,
}

impl Page {
    pub fn of(visit: &Visit, section: Section, content: Markup) -> Self {
        Self { section, subject: None, source: Some(section.href(visit)), content }
    }

    /// For a list, whose filters and paging outlast an update.
    pub fn with_query(visit: &Visit, section: Section, content: Markup) -> Self {
        Self { section, subject: None, source: Some(visit.href_with(section.about().1, &[])), content }
    }

    pub async fn respond(self, visit: &Visit) -> Result {
        let mine = visit.waiting().await?.iter().filter(|group| controls::is_mine(visit, group));
        let waiting = mine.map(|group| group.count).sum();
        // Sends and connections change without an event.
        let polls = self.section == Section::Delivery;
        let name = self.subject.as_deref().unwrap_or(self.section.about().0);
        let title = if waiting > 0 { format!("({waiting}) {name}") } else { name.into() };
        // An update would take away the only copy of what was typed.
        let source = self.source.as_ref().filter(|_| visit.refused.is_none());
        let body = html! {
            a.skip href="#content" { "Skip to the content" }
            (navigation(visit, self.section, waiting))
            main #content data-source=[source] data-version=(visit.version) data-person=(visit.person()) data-polls[polls] {
                (self.heading(visit)) (form::left_over(visit)) (self.content)
            }
            div.notices aria-live="polite" {
                div #urgent { (urgent(visit).await?) }
                button #update type="button" hidden { "Something changed · Show" }
                p #offline hidden { "Can't reach the bridge. Trying again…" }
                @if let Some(toast) = &visit.toast { p.toast role="status" { (Icon::Check) (text::plain(toast)) } }
            }
        };
        let status = visit.refused.as_ref().map_or(StatusCode::OK, |refused| status_of(&refused.refusal));
        let cookie = visit.toast.as_ref().map(|_| cookies::clear_toast());
        Ok((status, cookie, document::document(&title, body)).into_response())
    }

    fn heading(&self, visit: &Visit) -> Markup {
        let (name, path, _) = self.section.about();
        html! {
            @if self.subject.is_some() {
                a.back href=(self.section.href(visit)) { (Icon::Chevron) (name) }
            } @else {
                h1 { (name) }
                @if self.section.shows_one_team() && visit.teams.len() > 1 {
                    nav.chips aria-label="Team" {
                        @let is_all = self.section == Section::Log && visit.teams_asked_for().len() > 1;
                        @if self.section == Section::Log { a href=(path) aria-current=[is_all.then_some("true")] { "All teams" } }
                        @for team in &visit.teams {
                            @let current = (!is_all && team.name == visit.team.name).then_some("true");
                            a href=(visit.href(path, &team.name, &[])) aria-current=[current] { (team.name) }
                        }
                    }
                }
            }
        }
    }
}

/// Hidden links to what is urgent for the person. `live.js` shows one that came after the page was opened.
async fn urgent(visit: &Visit) -> Result<Markup> {
    let mut requests = Vec::new();
    for group in visit.waiting().await?.iter().filter(|group| controls::is_mine(visit, group)) {
        if (group.oldest.priority, group.oldest.state) == (Priority::Urgent, State::Open) {
            let all = Selection::for_people(&group.oldest.team);
            let newest = Selection { group: Some(group.key), order: Order::Newest, ..all };
            requests.extend(views::first(&visit.engine, &newest, MOST_ANNOUNCED).await?);
        }
    }
    Ok(html! {
        @for request in requests { a href=(parts::href(&request.id)) hidden { "Urgent: " (text::brief(&request.title)) } }
    })
}

fn navigation(visit: &Visit, current: Section, waiting: usize) -> Markup {
    let link = |section: Section, label: &str, class: Option<&str>| {
        html! {
            a class=[class] href=(section.href(visit)) aria-current=[(section == current).then_some("page")] {
                (section.about().2)
                span { (label) }
                @if section == Section::Inbox { b #waiting { @if waiting > 0 { (waiting) } } }
            }
        }
    };
    html! {
        nav.sections aria-label="Sections" {
            span.brand.wide { img src=(assets::href("icon.svg")) alt=""; "crewline" }
            @for section in Section::TABS { (link(section, section.about().0, None)) }
            @for section in Section::OTHERS { (link(section, section.about().0, Some("wide"))) }
            (link(Section::Account, visit.person().as_str(), Some("wide last")))
            a.narrow href=(Section::Account.href(visit)) aria-current=[(!Section::TABS.contains(&current)).then_some("true")] {
                (Icon::More) span { "More" }
            }
        }
    }
}
