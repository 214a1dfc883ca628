//! What a team's launches have cost this month, day by day and by agent and check-in.

use chrono::Datelike;
use maud::html;

use crate::domain::Usage;
use crate::domain::usage::dollars;
use crate::engine::usage;
use crate::web::view::chart::{self, Series};
use crate::web::view::{Page, Section, Tone};
use crate::web::{Result, Visit};

/// A chart counts in whole numbers.
const PARTS_OF_DOLLAR: f64 = 1e4;

pub async fn show(visit: Visit) -> Result {
    let view = usage::read(&visit.engine, &visit.team).await?;
    let days = Vec::from_iter((1..=31).filter_map(|day| view.day.with_day(day)));
    let labels = Vec::from_iter(days.iter().map(|day| day.format("%-d %b").to_string()));
    let series = |name, tone, count: fn(&Usage) -> u64| {
        let on = |day| view.days.get(day).map_or(0, count) as usize;
        Series { name, tone, counts: days.iter().map(on).collect() }
    };
    let launches = [series("launched", Tone::Active, |day| day.launches), series("saved", Tone::Good, |day| day.saved)];
    let cost = [series("known cost", Tone::Warning, |day| (day.cost_usd.unwrap_or_default() * PARTS_OF_DOLLAR) as u64)];
    let content = html! {
        section {
            div.panel.rounds {
                div {
                    p { strong { "Today: " } (view.today.total) }
                    p { strong { "This month: " } (view.month.total) }
                    @if let Some(budget) = view.budget { p { strong { "Budget for today: " } (budget) } }
                }
                (chart::columns(&labels, &launches))
                @if view.month.total.cost_usd.is_some() {
                    (chart::columns_of(&labels, &cost, |parts| dollars(parts as f64 / PARTS_OF_DOLLAR)))
                }
            }
        }
        @for (heading, rows) in ["Agents", "Check-ins"].into_iter().zip(view.rows()).filter(|(_, rows)| !rows.is_empty()) {
            section {
                h2 { (heading) }
                div.list {
                    @for (name, today, month) in rows {
                        div.row { span.grow { strong { (name) } small { "Today: " (today) } small { "This month: " (month) } } }
                    }
                }
            }
        }
    };
    Page::of(&visit, Section::Usage, content).respond(&visit).await
}
