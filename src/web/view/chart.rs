//! Bars, drawn as SVG since the content security policy allows no inline style.

use maud::{Markup, html};

use super::parts::Tone;

/// One colour of a chart, with a count for each column.
pub struct Series {
    pub name: &'static str,
    pub tone: Tone,
    pub counts: Vec<usize>,
}

fn percent(share: f64) -> String {
    format!("{:.2}%", 100.0 * share)
}

/// Stacked columns, below a legend that gives the totals in words.
pub fn columns(labels: &[String], series: &[Series]) -> Markup {
    columns_of(labels, series, |count| count.to_string())
}

/// The same, for counts that are `spoken` in a unit.
pub fn columns_of(labels: &[String], series: &[Series], spoken: fn(usize) -> String) -> Markup {
    let count = |series: &Series, column: usize| series.counts.get(column).copied().unwrap_or_default();
    let height = |series: &[Series], column: usize| series.iter().map(|series| count(series, column)).sum::<usize>();
    let tallest = (0..labels.len()).map(|column| height(series, column)).max().unwrap_or_default().max(1) as f64;
    let width = 1.0 / labels.len() as f64;
    html! {
        figure.chart {
            figcaption {
                @for series in series { span.(series.tone) { b { (spoken(series.counts.iter().sum())) } " " (series.name) } }
            }
            svg aria-hidden="true" {
                @for (column, label) in labels.iter().enumerate() {
                    @for (layer, own) in series.iter().enumerate().filter(|(_, own)| count(own, column) > 0) {
                        rect.(own.tone) rx="2" x=(percent(width * (column as f64 + 0.15))) width=(percent(width * 0.7))
                            y=(percent(1.0 - height(&series[..=layer], column) as f64 / tallest))
                            height=(percent(count(own, column) as f64 / tallest)) {
                            title { (label) ": " (spoken(count(own, column))) " " (own.name) }
                        }
                    }
                }
            }
            small { @for label in [labels.first(), labels.last()].into_iter().flatten() { span { (label) } } }
        }
    }
}

/// A stretch of a timeline. Its ends are shares of the whole, and even a moment stays visible.
pub fn span(from: f64, to: f64, tone: Tone) -> Markup {
    const SHORTEST: f64 = 0.02;
    let from = from.min(1.0 - SHORTEST);
    html! {
        svg.span aria-hidden="true" {
            rect.(tone) rx="3" x=(percent(from)) width=(percent((to - from).max(SHORTEST))) height="100%" {}
        }
    }
}
