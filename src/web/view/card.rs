//! A request as a card: who wants what, all of the text, then the buttons, then where things stand.

use std::sync::Arc;

use maud::{Markup, html};

use super::controls::{self, Setting};
use super::parts::{self, Tone, avatar, href, moment, relative};
use super::{events, text};
use crate::config::Team;
use crate::domain::requests::lifecycle::RAN_UNALLOWED;
use crate::domain::requests::summary::Summary;
use crate::domain::{
    Approval, Body, Changed, Comparison, Event, Kind, OutcomePickup, Priority, Request, RequestId, Rules, State,
    counted, listed,
};
use crate::web::visit::Visit;

/// In the inbox, a text longer than this would bury the cards below it.
pub const LONGEST_IN_INBOX: usize = 1500;

/// More changed lines than this are folded away, since the new text is easier to read.
const MOST_CHANGES_UNFOLDED: usize = 12;

/// The thread has the earlier ones.
pub const MOST_COMMENTS: usize = 10;

/// All that a card shows.
pub struct Card {
    pub team: Arc<Team>,
    pub request: Request,
    pub texts: Comparison,
    /// While it waits for people. There is one more than is shown if there are more.
    pub comments: Vec<Event>,
    /// For each file, what it holds, if that is a short text.
    pub file_texts: Vec<Option<String>>,
}

pub fn card(visit: &Visit, card: &Card, setting: Setting) -> Markup {
    let Card { team, request, texts, comments, file_texts } = card;
    let mut shown = Vec::from_iter(comments.iter().take(MOST_COMMENTS));
    shown.sort_by_key(|comment| comment.seq);
    let seen = shown.last().map_or(0, |comment| comment.seq);
    let text = html! {
        @if request.body.len() > LONGEST_IN_INBOX { (link_to_changes(request)) }
        (text::body(request.kind.name(), &request.body))
        (text::files(&request.files))
        @for (file, content) in request.files.iter().zip(file_texts) {
            @if let Some(content) = content {
                details.changes id={ "file-" (file.id) "-" (request.id) } open[setting == Setting::OwnPage] {
                    summary { "What " (text::plain(&file.name)) " holds" }
                    (text::file(&file.name, content))
                }
            }
        }
        @if request.revision > 1 { (changes(&request.id, texts, false)) }
        @if comments.len() > MOST_COMMENTS { a.about href={ (href(&request.id)) "#history" } { "There are more comments" } }
        @for comment in &shown {
            @let words = comment.text.as_deref().unwrap_or_default();
            div.verdict.warning {
                p { strong { (text::plain(&events::author(comment))) " commented" } (comment.via.spoken()) " · " (moment(visit, comment.at)) }
                @if words.len() > LONGEST_IN_INBOX {
                    a href={ (href(&request.id)) "#" (events::id(comment)) } { (text::gist(words)) }
                } @else { (text::quoted(words)) }
                (text::files(&comment.files))
            }
        }
    };
    around(visit, team, request, setting, text, controls::of(visit, team, request, setting, seen))
}

/// For the inbox: a link in place of the text. Buttons come only with the whole text.
pub fn teaser(visit: &Visit, team: &Team, request: &Summary) -> Markup {
    let links = html! {
        (link_to_changes(request))
        a.button.go href=(href(&request.id)) { "Read all " (counted(request.body.words, "word")) " and answer" }
    };
    around(visit, team, request, Setting::Inbox, links, None)
}

fn link_to_changes(request: &Request<impl Body>) -> Markup {
    let (to, from) = (request.revision, request.revision - 1);
    html! {
        @if from > 0 { a href={ (href(&request.id)) "?from=" (from) "&to=" (to) "#revisions" } { "See what changed since revision " (from) } }
    }
}

/// Names what a person decides. `live.js` replaces that only when asked.
pub fn decides(request: &Request<impl Body>) -> String {
    format!("{}/{}/{}", request.id, request.revision, request.state)
}

fn around(
    visit: &Visit,
    team: &Team,
    request: &Request<impl Body>,
    setting: Setting,
    text: Markup,
    controls: Option<Markup>,
) -> Markup {
    let expiring = parts::expires_soon(visit, request).is_some();
    let urgent = request.priority == Priority::Urgent && request.state.is_waiting();
    let decides = (controls.is_some() && request.work().is_none()).then(|| decides(request));
    html! {
        article.card.urgent[urgent].expiring[expiring] id={ "card-" (request.id) } tabindex="-1" data-decides=[decides] {
            header {
                (avatar(visit, request.from.as_str()))
                span.grow {
                    span { strong { (request.from) } " " (wants(request)) }
                    small {
                        @if visit.teams.len() > 1 { (team.name) " · " }
                        @if request.revision > 1 { "revision " (request.revision) " · " }
                        (relative(visit, request.revised_at()))
                    }
                }
                @if urgent || expiring || request.state != State::Open { (parts::state(visit, request)) }
            }
            @match setting {
                Setting::Inbox | Setting::Conversation => h2.title { (text::plain(&request.title)) },
                Setting::OwnPage => h1.title { (text::plain(&request.title)) },
            }
            @match request.turn() {
                Some(turn) => @if let Some(activity) = &turn.activity { p.hint { (text::plain(activity)) } },
                None => (text),
            }
            @if let Some(place) = request.call_place() { p.hint { (text::plain(&crate::domain::names::capitalised(&place))) } }
            @if let Some(rules) = request.rules().and_then(Rules::spoken) { p.hint { (rules) "." } }
            @for note in request.vote_notes(request.revision) {
                div.verdict.plain { p { "Note from " (note.author()) " · " (moment(visit, note.vote.at)) } (text::quoted(note.words)) }
            }
            @if let Some(controls) = controls { (controls) }
            (outcome(visit, request))
            footer {
                span.grow { (status_lines(visit, team, request)) }
                @if setting == Setting::Inbox { a href=(href(&request.id)) { "Thread" } } @else { code { (request.id) } }
            }
        }
    }
}

fn wants(request: &Request<impl Body>) -> String {
    let to = request.to.name();
    match &request.kind {
        Kind::Plan(_) if let Some(editor) = request.approval().and_then(Approval::editor) => {
            format!("has a plan, edited by {editor}")
        }
        Kind::Plan(_) if request.state.is_waiting() => "wants approval".into(),
        Kind::Plan(_) => "wanted approval".into(),
        Kind::Handoff(_) => format!("handed work to {to}"),
        Kind::Turn(..) => format!("wrote to {to}"),
        Kind::Call(_) | Kind::CheckinCall(..) => format!("called {to}"),
        kind => {
            let what = match (kind, request.to.agent()) {
                (Kind::Permission(_), _) => "permission".into(),
                (Kind::Review(_), _) => "for a review".into(),
                (Kind::Shutdown(_), _) => format!("{to} to shut down"),
                (_, Some(agent)) => agent.to_string(),
                (_, None) => "a question".into(),
            };
            format!("{} {what}", if request.state.is_waiting() { "asks" } else { "asked" })
        }
    }
}

/// What differs between two revisions. A long list is folded away, unless it was `asked_for`.
pub fn changes(request: &RequestId, texts: &Comparison, asked_for: bool) -> Markup {
    let (from, to, lines) = (texts.from.number, texts.to.number, texts.lines());
    let count = lines.iter().filter(|line| line.is_change()).count();
    html! {
        @if count == 0 {
            p.hint { (texts.sameness()) "." }
        } @else {
            details.changes id={ "changes-" (request) @if asked_for { "-asked" } "-" (to) } open[asked_for || count <= MOST_CHANGES_UNFOLDED] {
                summary { @if asked_for { "From revision " (from) " to " (to) } @else { "Changes since revision " (from) } }
                div.diff {
                    @for line in &lines {
                        @match line {
                            Changed::Removed(line) => del { (text::plain(line)) },
                            Changed::Added(line) => ins { (text::plain(line)) },
                            Changed::Same(line) => span { (text::plain(line)) },
                            Changed::Skipped => span { "…" },
                        }
                    }
                }
            }
        }
        @for (change, name) in texts.files() {
            p.hint { strong { (change) ":" } " " (text::plain(name)) }
        }
    }
}

fn outcome(visit: &Visit, request: &Request<impl Body>) -> Markup {
    html! {
        @if let Some(outcome) = &request.outcome {
            @let (who, place) = request.deciders(request.state, outcome);
            div.verdict.(parts::tone_of(request.state)) {
                p {
                    strong { (request.state.label(request.kind.name())) @if !outcome.by.is_empty() { " by " (who) } }
                    (place) " · " (moment(visit, outcome.at))
                }
                @if !request.outcome_joins_notes() {
                    (text::quoted(outcome.answer().unwrap_or_default()))
                }
                (text::files(&outcome.files))
                @if let Some(rule) = &outcome.granted { p { "Also allowed " (request.grant_term()) ":" } pre { (crate::text::exact(rule)) } }
                @if let Some(output) = &outcome.output {
                    details id={ "output-" (request.id) } { summary.hint { "All that it wrote" } pre { (crate::text::clean(output)) } }
                }
                @if request.pickup == Some(OutcomePickup::Missed) {
                    p { strong { (request.from) " is no longer waiting" } ", and has not got this answer." }
                }
            }
        }
        @if let Some(execution) = request.approval().and_then(|approval| approval.execution.as_ref()) {
            @let how = execution.end.spoken();
            @let (tone, words) = if execution.end.ok { (Tone::Good, "Done") } else { (Tone::Bad, "Not done") };
            div.verdict.(tone) {
                @if request.ran_unallowed() { p { strong { (RAN_UNALLOWED) "." } } }
                p { strong { (words) } ", says " (request.from) @if !how.is_empty() { " · " (how) } " · " (moment(visit, execution.at)) }
                (text::body(request.kind.name(), execution.end.text.as_deref().unwrap_or_default()))
                (text::files(&execution.files))
            }
        }
    }
}

fn status_lines(visit: &Visit, team: &Team, request: &Request<impl Body>) -> Markup {
    if let Some((_, status)) = request.turn_status() {
        return html! { (status) };
    }
    if !request.state.is_waiting() {
        return html! { (text::label(&request.kind)) };
    }
    let people = team.awaited_people(request);
    let named = people.iter().map(|person| if person == visit.person() { "you" } else { person.as_str() });
    let acknowledged_by = request.question().and_then(|question| question.acknowledged_by.as_ref());
    html! {
        @if let Some(tally) = request.tally(&team.authority()) { (tally) " · " }
        @match (acknowledged_by, request.to.agent()) {
            (Some(person), _) => { "Acknowledged by " (person) ", not answered yet" }
            (_, Some(agent)) if request.state == State::Accepted => { "Accepted by " (agent) }
            (_, Some(agent)) => { "Waiting for " (agent) }
            _ if !people.is_empty() => { "Waiting for " (listed(named)) }
            _ if request.kind.is_escalation() => "Waiting for anyone on the team",
            _ if request.rules().is_some() => "Waiting for an approver, but its rules leave none",
            _ => "Waiting for an approver, but this team has none",
        }
        @if let Some(question) = request.question().filter(|question| question.repeats > 0) {
            " · asked " (question.repeats + 1) " times"
        }
        @if let Some(due) = request.work().and_then(|work| work.due_at) { " · due " (parts::date(visit, due)) }
        @if let Some(deadline) = request.expires_at { " · expires " (relative(visit, deadline)) }
    }
}
