//! One run of a check-in, with a timeline and every agent's whole report.

use axum::extract::Path;
use maud::{Markup, html};

use crate::domain::names::capitalised;
use crate::domain::{Digest, Part, PartResult, Run, RunState, Time, Trigger, between, spoken};
use crate::engine::checkins::{report, views};
use crate::engine::requests;
use crate::web::view::parts::{self, href};
use crate::web::view::{Page, Section, Tone, chart, text};
use crate::web::{PageError, Result, Visit};

/// What a run came to, as far as its colour goes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Ending {
    Running,
    Failed,
    News,
    AllClear,
    /// It had no news, but not every agent could tell.
    Incomplete,
    Skipped,
}

impl Ending {
    pub fn of(run: &Run) -> Self {
        let has_failure = run.failures().next().is_some() || !run.problems.is_empty();
        match run.state {
            state if state.is_going() => Self::Running,
            RunState::KnownFailures => Self::Failed,
            RunState::Reported if has_failure => Self::Failed,
            RunState::Reported => Self::News,
            RunState::AllClear => Self::AllClear,
            RunState::Held | RunState::Waiting => Self::Incomplete,
            _ => Self::Skipped,
        }
    }

    pub fn tone(self) -> Tone {
        match self {
            Self::Running | Self::News => Tone::Active,
            Self::Failed => Tone::Bad,
            Self::AllClear => Tone::Good,
            Self::Incomplete => Tone::Warning,
            Self::Skipped => Tone::Plain,
        }
    }
}

pub async fn show(Path(id): Path<String>, mut visit: Visit) -> Result {
    let run = views::get(&visit.engine, &id.parse().map_err(|_| PageError::not_found())?).await?;
    let (team, run) =
        run.and_then(|run| Some((visit.team_named(&run.team)?.clone(), run))).ok_or_else(PageError::not_found)?;
    visit.team = team;
    let content = html! {
        h1.title { (run.checkin) }
        div.list { div.row { (heading(&visit, &run)) } }
        @if run.digest == Digest::Held { p.hint { "Its digest waits for quiet hours to end." } }
        @for remark in run.problems.iter().chain(&run.warnings) { p.hint { (text::plain(remark)) } }
        @for part in &run.agents {
            // The run keeps only as much of an answer as a digest could show.
            @let call = requests::views::get(&visit.engine, &part.request).await?;
            @let answer = call.filter(|_| !matches!(part.result, PartResult::Failed | PartResult::Held)).and_then(|call| call.outcome?.text);
            @let answer = answer.as_deref().map(report::words);
            section id={ "part-" (part.request) } {
                div.panel { (agent(&visit, &run, part, answer.as_deref().unwrap_or(&part.report))) }
            }
        }
    };
    let (subject, source) = (Some(run.checkin.to_string()), Some(format!("/runs/{}", run.id)));
    Page { section: Section::Checkins, subject, source, content }.respond(&visit).await
}

/// For the inbox: a line for each agent with news and each failure, and the way to the whole.
pub fn news(run: &Run) -> Markup {
    const MOST_LINES: usize = 10;
    let failures = run.failures().map(|part| html! { b { (part.name) } ": " (text::brief(&part.failure())) });
    let problems = run.problems.iter().map(|problem| text::brief(problem));
    let news = run.with(PartResult::News).map(|part| {
        html! { b { (part.name) } ": " (text::gist(&format!("{}\n{}", part.report, part.task_line().unwrap_or_default()))) }
    });
    html! {
        @for line in failures.chain(problems).chain(news).take(MOST_LINES) { p { (line) } }
        a.about href={ "/runs/" (run.id) } { "All reports of " (run.checkin) }
    }
}

/// The inside of a row: when it was due, who started it, and what it came to.
pub fn heading(visit: &Visit, run: &Run) -> Markup {
    let ending = Ending::of(run);
    let label = match ending {
        Ending::Running => "Running",
        Ending::Failed => "Failed",
        Ending::News => "News",
        Ending::AllClear => "All clear",
        Ending::Incomplete if run.state == RunState::Held => "Held back",
        Ending::Incomplete => "Waiting",
        Ending::Skipped if run.was_stopped => "Stopped",
        Ending::Skipped if run.state == RunState::Missed => "Missed",
        Ending::Skipped => "Skipped",
    };
    let cost = run.agents.iter().filter_map(|part| part.cost_usd).reduce(|sum, cost| sum + cost);
    html! {
        span.grow {
            strong { (parts::moment(visit, run.slot().unwrap_or(run.created_at))) }
            small {
                @match &run.trigger {
                    Trigger::Schedule { .. } => "Scheduled",
                    Trigger::Api => "Started through the API",
                    Trigger::Release(_) => "For agents that had been held back",
                    Trigger::Chat { person, .. } => { "Started by " (person) }
                }
                @if run.is_late() { " · late" }
                @if let Some(cost) = cost { (format!(" · ${cost:.2}")) }
            }
            small { (text::brief(&run.silence().map_or_else(|| if ending == Ending::Running { String::new() } else { run.footer() }, String::from))) }
        }
        (parts::pill(ending.tone(), label))
    }
}

fn agent(visit: &Visit, run: &Run, part: &Part, report: &str) -> Markup {
    let (tone, result) = match part.result {
        PartResult::Waiting => (Tone::Plain, "Waiting"),
        PartResult::Working => (Tone::Active, "Working"),
        PartResult::Quiet => (Tone::Good, "Quiet"),
        PartResult::News => (Tone::Active, "News"),
        PartResult::Failed if part.was_stopped => (Tone::Plain, "Stopped"),
        PartResult::Failed => (Tone::Bad, "Failed"),
        PartResult::Held => (Tone::Warning, "Held back"),
    };
    let (start, end) = (part.started_at.unwrap_or(run.created_at), part.ended_at.unwrap_or(visit.now));
    let whole = between(run.created_at, run.ended_at.unwrap_or(visit.now)).as_secs_f64().max(0.001);
    let share = |time: Time| (between(run.created_at, time).as_secs_f64() / whole).min(1.0);
    html! {
        div.part {
            p {
                @if part.was_skipped { strong { (part.name) } } @else { a href=(href(&part.request)) { (part.name) } }
                small.grow { @if part.ended_at.is_some() { (spoken(between(start, end))) } }
                (parts::pill(tone, result))
            }
            @if !part.was_skipped { (chart::span(share(start), share(end), tone)) }
            @if let Some(remark) = part.remark() { p.hint { (text::plain(&capitalised(&remark))) } }
            (text::quoted(report))
            @for task in &part.tasks { p.hint { "New task: " (text::plain(task)) } }
            @if let Some(cause) = &part.cause { p.hint { (text::plain(cause)) } }
        }
    }
}
