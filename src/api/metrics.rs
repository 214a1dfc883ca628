//! `/metrics`. It takes no token, so no label holds a name from the config or a word from an agent.

use std::fmt;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeCounterValue, NoLabelSet, text};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;
use strum::VariantArray;

use crate::domain::{KindName, RunState, Time, Usage, between};
use crate::engine::Engine;
use crate::engine::upkeep::metrics::{self, Figures, Stored};

const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// The kinds that a person can settle.
const DECIDED: [KindName; 4] = [KindName::Plan, KindName::Permission, KindName::Review, KindName::Escalation];

pub async fn scrape(State(engine): State<Engine>) -> Response {
    let (figures, mut registry) = (metrics::figures(&engine).await, Registry::default());
    registry.sub_registry_with_prefix("crewline").register_collector(Box::new(figures));
    let mut body = String::new();
    match text::encode(&mut body, &registry) {
        Ok(()) => ([(header::CONTENT_TYPE, CONTENT_TYPE)], body).into_response(),
        Err(fmt::Error) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

type Labels<'a> = Vec<(&'static str, &'a str)>;

struct Page<'a>(DescriptorEncoder<'a>);

impl Page<'_> {
    fn flag(&mut self, name: &str, help: &str, value: bool) -> fmt::Result {
        self.0.encode_descriptor(name, help, None, MetricType::Gauge)?.encode_gauge(&i64::from(value))
    }

    fn counter(&mut self, name: &str, help: &str, total: impl EncodeCounterValue) -> fmt::Result {
        self.0
            .encode_descriptor(name, help, None, MetricType::Counter)?
            .encode_counter::<NoLabelSet, _, u64>(&total, None)
    }

    fn gauges<'a>(&mut self, name: &str, help: &str, series: impl Iterator<Item = (Labels<'a>, i64)>) -> fmt::Result {
        let mut family = self.0.encode_descriptor(name, help, None, MetricType::Gauge)?;
        { series }.try_for_each(|(labels, value)| family.encode_family(&labels)?.encode_gauge(&value))
    }

    fn counters<'a>(&mut self, name: &str, help: &str, series: impl Iterator<Item = (Labels<'a>, u64)>) -> fmt::Result {
        let mut family = self.0.encode_descriptor(name, help, None, MetricType::Counter)?;
        { series }.try_for_each(|(labels, value)| {
            family.encode_family(&labels)?.encode_counter::<NoLabelSet, _, u64>(&value, None)
        })
    }
}

impl Collector for Figures {
    fn encode(&self, encoder: DescriptorEncoder) -> fmt::Result {
        let mut page = Page(encoder);
        page.flag("database_up", "Whether the database answered this scrape.", self.stored.is_some())?;
        page.flag("config_current", "0 after a reload was refused.", self.config_is_current)?;
        let platforms = || self.platforms.iter().map(|(platform, state)| (vec![("platform", platform.key())], state));
        page.gauges(
            "platform_up",
            "Whether this process's connection works.",
            platforms().map(|(labels, state)| (labels, state.problem_at(self.now).is_none().into())),
        )?;
        page.gauges(
            "last_poll_timestamp_seconds",
            "The last good poll or heartbeat.",
            platforms().filter_map(|(labels, state)| Some((labels, state.last_heard?.timestamp()))),
        )?;
        page.counters(
            "send_errors",
            "Calls that failed on this connection, including those that were retried.",
            platforms().map(|(labels, state)| (labels, state.send_errors)),
        )?;
        self.stored.iter().try_for_each(|stored| {
            outbox(&mut page, stored, self.now)?;
            checkins(&mut page, stored)?;
            usage(&mut page, stored.usage())?;
            requests(&mut page, stored, self.now)
        })
    }
}

fn age(since: Option<Time>, now: Time) -> i64 {
    since.map_or(0, |since| between(since, now).as_secs() as i64)
}

fn outbox(page: &mut Page, stored: &Stored, now: Time) -> fmt::Result {
    let depths = stored.outbox.iter().flat_map(|(platform, depth)| {
        [("pending", depth.pending), ("failed", depth.failed)]
            .map(|(state, count)| (vec![("platform", platform.key()), ("state", state)], count))
    });
    page.gauges("outbox_messages", "Messages not yet delivered.", depths)?;
    let ages = stored
        .outbox
        .iter()
        .map(|(platform, depth)| (vec![("platform", platform.key())], age(depth.oldest_pending, now)));
    page.gauges("outbox_oldest_seconds", "The age of the oldest pending message.", ages)
}

fn checkins(page: &mut Page, stored: &Stored) -> fmt::Result {
    let endings = RunState::VARIANTS.iter().filter(|state| !state.is_going());
    let runs = endings.map(|ending| (vec![("result", ending.into())], stored.runs(*ending)));
    page.counters("checkin_runs", "Check-in runs, by how they ended.", runs)?;
    page.counter("checkin_failures", "Agents that failed in a check-in.", stored.run_failures())
}

fn usage(page: &mut Page, Usage { launches, with_cost, cost_usd, saved }: Usage) -> fmt::Result {
    page.counter("launches", "Agents that the bridge or a worker started.", launches)?;
    page.counter("launches_with_cost", "Those of them whose cost is known.", with_cost)?;
    page.counter("launches_saved", "Launches that prechecks, quiet hours and recovery mode saved.", saved)?;
    page.counter("launch_cost_usd", "The sum of the known costs.", cost_usd.unwrap_or_default())
}

fn requests(page: &mut Page, stored: &Stored, now: Time) -> fmt::Result {
    // Every series is always there, so that a graph shows zero and not a gap.
    let open = KindName::VARIANTS.iter().flat_map(|kind| {
        [("people", true), ("agent", false)].map(|(whom, for_people)| {
            let kind: &str = kind.into();
            let found = stored.open.iter().find(|open| open.kind == kind && open.for_people == for_people);
            (vec![("kind", kind), ("waits_for", whom)], found)
        })
    });
    let counts = open.clone().map(|(labels, found)| (labels, found.map_or(0, |open| open.count)));
    page.gauges("open_requests", "Requests without an outcome.", counts)?;
    let ages = open.map(|(labels, found)| (labels, age(found.map(|open| open.oldest), now)));
    page.gauges("oldest_open_request_seconds", "The age of the oldest of them.", ages)?;

    let help = "From a revision's submission to a person's decision.";
    let mut family = page.0.encode_descriptor("decision_seconds", help, None, MetricType::Histogram)?;
    DECIDED.into_iter().try_for_each(|kind| {
        let (seconds, buckets) = stored.decisions(kind);
        let (labels, count): (Labels, _) = (vec![("kind", kind.into())], buckets.iter().map(|(_, count)| count).sum());
        family.encode_family(&labels)?.encode_histogram::<NoLabelSet>(seconds, count, &buckets, None)
    })
}
