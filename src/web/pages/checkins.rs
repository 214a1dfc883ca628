//! A team's check-ins: what their runs came to, day by day, and the runs themselves.

use std::collections::HashMap;

use chrono::{Days, NaiveDate, TimeDelta};
use maud::{Markup, html};

use super::run::{self, Ending};
use crate::domain::names::CheckinName;
use crate::domain::{Access, Run};
use crate::engine::checkins::views;
use crate::web::view::chart::{self, Series};
use crate::web::view::{Icon, Page, Section, Tone, parts};
use crate::web::{PageError, Result, Visit};
use crate::wire::CheckinView;

const DAYS_CHARTED: u64 = 14;
const RUNS_LISTED: usize = 8;
/// When one check-in is paged through.
const PAGE: usize = 50;

/// The runs that ended one way, and the launches that they saved.
type Counts = HashMap<(CheckinName, NaiveDate, Ending), (usize, usize)>;

pub async fn show(visit: Visit) -> Result {
    let (engine, zone, mut counts) = (&visit.engine, visit.zone(), Counts::new());
    let count = |run: Run| {
        let day = run.nominal_time().with_timezone(&zone).date_naive();
        let (runs, saved) = counts.entry((run.checkin.clone(), day, Ending::of(&run))).or_default();
        (*runs, *saved) = (*runs + 1, *saved + run.saved_launches);
    };
    views::each_since(engine, &visit.team.name, visit.now - TimeDelta::days(DAYS_CHARTED as i64 + 1), count).await?;

    let (only, after) = (visit.query.filter::<CheckinName>("checkin")?, visit.query.filter("after")?);
    let (length, mut sections) = (if only.is_some() { PAGE } else { RUNS_LISTED }, Vec::new());
    for view in views::list(engine, &Access::Team { team: visit.team.name.clone() }).await? {
        let Some(checkin) =
            visit.config.checkins.get(&view.name).filter(|it| only.as_ref().is_none_or(|only| *only == it.name))
        else {
            continue;
        };
        let runs = views::latest(engine, checkin, after.as_ref(), length as u32 + 1).await?;
        sections.push(section(&visit, &view, &counts, &runs[..runs.len().min(length)], runs.len() > length));
    }
    if only.is_some() && sections.is_empty() {
        return Err(PageError::not_found());
    }
    let content = html! {
        @if sections.is_empty() {
            (parts::empty(Icon::Checkins, "No check-ins yet", html! { "A " code { "[checkins.NAME]" } " section in the config asks agents for news on a schedule." }))
        }
        @let has_any = !sections.is_empty();
        @for section in sections { (section) }
        @if has_any && only.is_none() { (super::tuning::sections(&visit).await?) }
    };
    Page::with_query(&visit, Section::Checkins, content).respond(&visit).await
}

fn section(visit: &Visit, checkin: &CheckinView, counts: &Counts, runs: &[Run], has_more: bool) -> Markup {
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
                @if checkin.last_run.is_none() { p.hint { "It has not run yet." } } @else { (charts(visit, &checkin.name, counts)) }
            }
            @if !runs.is_empty() {
                div.list { @for run in runs { a.row href={ "/runs/" (run.id) } { (run::heading(visit, run)) } } }
            }
            @if let Some(last) = runs.last().filter(|_| has_more) {
                a.button href=(visit.href_with("/checkins", &[("checkin", checkin.name.as_str()), ("after", last.id.as_str())])) { "Older runs" }
            }
        }
    }
}

fn charts(visit: &Visit, checkin: &CheckinName, counts: &Counts) -> Markup {
    let today = visit.now.with_timezone(&visit.zone()).date_naive();
    let days: Vec<_> = (0..DAYS_CHARTED).rev().filter_map(|ago| today.checked_sub_days(Days::new(ago))).collect();
    let series = |name, tone, ending, pick: fn((usize, usize)) -> usize| {
        let on = |day: &NaiveDate| counts.get(&(checkin.clone(), *day, ending)).copied().map_or(0, pick);
        Series { name, tone, counts: days.iter().map(on).collect() }
    };
    let labels: Vec<_> = days.iter().map(|day| day.format("%-d %b").to_string()).collect();
    let endings = [
        ("failed", Ending::Failed),
        ("with news", Ending::News),
        ("silent", Ending::AllClear),
        ("incomplete", Ending::Incomplete),
        ("skipped", Ending::Skipped),
    ];
    html! {
        (chart::columns(&labels, &endings.map(|(name, ending)| series(name, ending.tone(), ending, |(runs, _)| runs))))
        (chart::columns(&labels, &[series("launches saved", Tone::Warning, Ending::Skipped, |(_, saved)| saved)]))
    }
}
