//! A team's check-ins: what their runs came to, day by day, and a timeline of each recent run.

use chrono::{Days, NaiveDate};
use maud::{Markup, html};

use crate::domain::{Access, Part, PartResult, Run, RunState, Time, between, spoken};
use crate::engine::checkins::views;
use crate::web::error::Result;
use crate::web::view::chart::{self, Series};
use crate::web::view::icon::Icon;
use crate::web::view::parts::{self, Tone, href};
use crate::web::view::shell::{Page, Section};
use crate::web::view::text;
use crate::web::visit::Visit;
use crate::wire::{CheckinView, RunView};

const DAYS_CHARTED: u64 = 14;
/// Enough for a run every ten minutes.
const MOST_CHARTED: u32 = 2016;
const RUNS_LISTED: u32 = 8;

pub async fn show(visit: Visit) -> Result {
    let mut sections = Vec::new();
    for view in views::list(&visit.engine, &Access::Team { team: visit.team.name.clone() }).await? {
        let Some(checkin) = visit.config.checkins.get(&view.name) else { continue };
        let recent = views::history(&visit.engine, checkin, RUNS_LISTED).await?;
        sections.push(section(&visit, &view, &views::latest(&visit.engine, checkin, MOST_CHARTED).await?, &recent));
    }
    let content = html! {
        @if sections.is_empty() {
            (parts::empty(Icon::Checkins, "No check-ins yet", html! {
                "A " code { "[checkins.NAME]" } " section in the config asks agents for news on a schedule."
            }))
        }
        @for section in sections { (section) }
    };
    Page::of(&visit, Section::Checkins, content).respond(&visit).await
}

fn section(visit: &Visit, checkin: &CheckinView, charted: &[Run], recent: &[RunView]) -> Markup {
    html! {
        section {
            div.panel.rounds {
                div {
                    h2.title { (checkin.name) }
                    small {
                        (checkin.schedule.as_deref().unwrap_or("On demand"))
                        @if let Some(next) = checkin.next_runs.first() { " · next " (parts::moment(visit, *next)) }
                    }
                }
                @if charted.is_empty() { p.hint { "It has not run yet." } } @else { (charts(visit, charted)) }
            }
            @if !recent.is_empty() {
                div.list { @for (index, view) in recent.iter().enumerate() { (run(visit, view, index == 0)) } }
            }
        }
    }
}

fn charts(visit: &Visit, runs: &[Run]) -> Markup {
    let day_of = |time: Time| time.with_timezone(&visit.zone()).date_naive();
    let days: Vec<NaiveDate> =
        (0..DAYS_CHARTED).rev().filter_map(|ago| day_of(visit.now).checked_sub_days(Days::new(ago))).collect();
    let series = |name: &'static str, tone: Tone, count: fn(&Run) -> usize| {
        let on = |day: &NaiveDate| runs.iter().filter(|run| day_of(run.created_at) == *day).map(count).sum::<usize>();
        Series { name, tone, counts: days.iter().map(on).collect() }
    };
    let labels: Vec<_> = days.iter().map(|day| day.format("%-d %b").to_string()).collect();
    let outcomes = [
        series("with news", Tone::Active, |run| usize::from(run.state == RunState::Reported)),
        series("silent", Tone::Good, |run| usize::from(is_silent(run.state))),
        series("skipped", Tone::Plain, |run| usize::from(is_skipped(run.state))),
    ];
    let saved = [series("launches saved", Tone::Warning, |run| run.saved_launches)];
    html! { (chart::columns(&labels, &outcomes)) (chart::columns(&labels, &saved)) }
}

fn is_silent(state: RunState) -> bool {
    matches!(state, RunState::AllClear | RunState::KnownFailures)
}

fn is_skipped(state: RunState) -> bool {
    !(state.is_going() || state == RunState::Reported || is_silent(state))
}

fn run(visit: &Visit, run: &RunView, unfolded: bool) -> Markup {
    let (tone, outcome) = match run.state {
        RunState::Reported => (Tone::Active, "News"),
        RunState::AllClear => (Tone::Good, "All clear"),
        RunState::KnownFailures => (Tone::Warning, "Known failures"),
        state if state.is_going() => (Tone::Active, "Running"),
        _ => (Tone::Plain, "Skipped"),
    };
    html! {
        details.drawer id={ "run-" (run.id) } open[unfolded] {
            summary {
                span.grow {
                    strong { (parts::moment(visit, run.created_at)) }
                    small {
                        "Started by " (run.started_by)
                        @if run.late { " · late" }
                        @if let Some(cost) = run.cost_usd { (format!(" · ${cost:.2}")) }
                    }
                }
                (parts::pill(tone, outcome))
            }
            @if let Some(reason) = &run.reason { p.hint { (reason) } }
            @if run.held { p.hint { "Its digest waits for quiet hours to end." } }
            @for remark in run.problems.iter().chain(&run.warnings) { p.hint { (text::plain(remark)) } }
            @for part in &run.agents { (agent(visit, run, part)) }
        }
    }
}

fn agent(visit: &Visit, run: &RunView, part: &Part) -> Markup {
    let (tone, result) = match part.result {
        PartResult::Waiting => (Tone::Plain, "Waiting"),
        PartResult::Working => (Tone::Active, "Working"),
        PartResult::Quiet => (Tone::Good, "Quiet"),
        PartResult::News => (Tone::Active, "News"),
        PartResult::Failed => (Tone::Bad, "Failed"),
    };
    let (start, end) = (part.started_at.unwrap_or(run.created_at), part.ended_at.unwrap_or(visit.now));
    let whole = between(run.created_at, run.ended_at.unwrap_or(visit.now)).as_secs_f64().max(0.001);
    let share = |time: Time| (between(run.created_at, time).as_secs_f64() / whole).min(1.0);
    html! {
        div.part {
            p {
                a href=(href(&part.request)) { (part.name) }
                small.grow { @if part.ended_at.is_some() { (spoken(between(start, end))) } }
                (parts::pill(tone, result))
            }
            (chart::span(share(start), share(end), tone))
            @if let Some(remark) = part.remark() { p.hint { (text::plain(&crate::domain::names::capitalised(&remark))) } }
            (text::quoted(&part.report))
            @for task in &part.tasks { p.hint { "New task: " (text::plain(task)) } }
            @if let Some(cause) = &part.cause { p.hint { (text::plain(cause)) } }
        }
    }
}
