//! A request as a card: who wants what, all of the text, then the buttons, then where things stand.

use maud::{Markup, html};

use super::controls::{self, Setting};
use super::parts::{self, Tone, avatar, href, moment, relative};
use super::text;
use crate::config::Team;
use crate::domain::summary::Summary;
use crate::domain::{Approval, Changed, Collection, Kind, Priority, Request, Rules, State, changes, counted, listed};
use crate::web::visit::Visit;

/// In the inbox, a text longer than this would bury the cards below it.
pub const LONGEST_IN_INBOX: usize = 1500;

/// More changed lines than this are folded away, since the new text is easier to read.
const MOST_CHANGES_UNFOLDED: usize = 12;

/// It needs the body of the revision before the current one.
pub fn card(visit: &Visit, team: &Team, request: &Request, setting: Setting) -> Markup {
    with_text(visit, team, request, setting, None)
}

/// For the inbox: a link in place of the text. Buttons come only with the whole text.
pub fn teaser(visit: &Visit, team: &Team, request: &Summary) -> Markup {
    with_text(visit, team, request, Setting::Inbox, Some(request.body_words))
}

fn with_text(visit: &Visit, team: &Team, request: &Request, setting: Setting, words_left_out: Option<usize>) -> Markup {
    let controls = controls::of(visit, team, request, setting).filter(|_| words_left_out.is_none());
    let expiring = parts::expires_soon(visit, request).is_some();
    let urgent = request.priority == Priority::Urgent && request.state.is_waiting();
    let decides = controls.as_ref().map(|_| format!("{}/{}/{}", request.id, request.revision, request.state));
    html! {
        article.card.urgent[urgent].expiring[expiring] data-decides=[decides] {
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
            @if request.turn().is_some() {
                @if let Some(activity) = request.turn().and_then(|turn| turn.activity.as_ref()) { p.hint { (text::plain(activity)) } }
            } @else if let Some(words) = words_left_out {
                a.button.go href=(href(&request.id)) { "Read all " (counted(words, "word")) " and answer" }
            } @else {
                (text::body(request.kind, &request.body))
                (text::files(&request.files))
                @if request.revision > 1 { (changes(request, request.revision - 1, request.revision, false)) }
            }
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

fn wants(request: &Request) -> String {
    let to = request.to.name();
    match request.kind {
        Kind::Plan if let Some(editor) = request.approval().and_then(Approval::editor) => {
            format!("has a plan, edited by {editor}")
        }
        Kind::Plan if request.state.is_waiting() => "wants approval".into(),
        Kind::Plan => "wanted approval".into(),
        Kind::Handoff => format!("handed work to {to}"),
        Kind::Call if request.turn().is_some() => format!("wrote to {to}"),
        Kind::Call => format!("called {to}"),
        kind => {
            let what = match (kind, request.to.agent()) {
                (Kind::Permission, _) => "permission".into(),
                (Kind::Review, _) => "for a review".into(),
                (Kind::Shutdown, _) => format!("{to} to shut down"),
                (_, Some(agent)) => agent.to_string(),
                (_, None) => "a question".into(),
            };
            format!("{} {what}", if request.state.is_waiting() { "asks" } else { "asked" })
        }
    }
}

/// What differs between two revisions. A long list is folded away, unless it was `asked_for`.
pub fn changes(request: &Request, from: u32, to: u32, asked_for: bool) -> Markup {
    let lines = changes::between(request, from, to);
    let count = lines.iter().filter(|line| line.is_change()).count();
    html! {
        @if count == 0 {
            p.hint { (changes::sameness(request, from, to)) "." }
        } @else {
            details.changes id={ "changes-" (request.id) @if asked_for { "-asked" } "-" (to) } open[asked_for || count <= MOST_CHANGES_UNFOLDED] {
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
        @for (change, name) in changes::files(request, from, to) {
            p.hint { strong { (change) ":" } " " (text::plain(name)) }
        }
    }
}

fn outcome(visit: &Visit, request: &Request) -> Markup {
    html! {
        @if let Some(outcome) = &request.outcome {
            @let (who, place) = request.deciders(request.state, outcome);
            div.verdict.(parts::tone_of(request.state)) {
                p {
                    strong { (request.state.label(request.kind)) @if !outcome.by.is_empty() { " by " (who) } }
                    (place) " · " (moment(visit, outcome.at))
                }
                @if !request.outcome_joins_notes() {
                    (text::quoted(outcome.answer().unwrap_or_default()))
                }
                (text::files(&outcome.files))
                @if let Some(rule) = &outcome.granted { p { "Also allowed for this session:" } pre { (crate::text::exact(rule)) } }
                @if let Some(output) = &outcome.output {
                    details id={ "output-" (request.id) } { summary.hint { "All that it wrote" } pre { (crate::text::clean(output)) } }
                }
                @if request.collection == Some(Collection::Missed) {
                    p { strong { (request.from) " is no longer waiting" } ", and has not got this answer." }
                }
            }
        }
        @if let Some(execution) = request.approval().and_then(|approval| approval.execution.as_ref()) {
            @let (tone, words) = if execution.ok { (Tone::Good, "Done") } else { (Tone::Bad, "Not done") };
            div.verdict.(tone) {
                p { strong { (words) } ", says " (request.from) " · " (moment(visit, execution.at)) }
                (text::quoted(execution.text.as_deref().unwrap_or_default()))
                (text::files(&execution.files))
            }
        }
    }
}

fn status_lines(visit: &Visit, team: &Team, request: &Request) -> Markup {
    if let Some((_, status)) = request.turn_status() {
        return html! { (status) };
    }
    if !request.state.is_waiting() {
        return html! { (text::label(request.kind)) };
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
            _ if request.kind == Kind::Escalation => "Waiting for anyone on the team",
            _ if request.rules().is_some() => "Waiting for an approver, but its rules leave none",
            _ => "Waiting for an approver, but this team has none",
        }
        @if let Some(question) = request.question().filter(|question| question.repeats > 0) {
            " · asked " (question.repeats + 1) " times"
        }
        @if let Some(due) = request.work().and_then(|work| work.due_at) { " · due " (moment(visit, due)) }
        @if let Some(deadline) = request.expires_at { " · expires " (relative(visit, deadline)) }
    }
}
