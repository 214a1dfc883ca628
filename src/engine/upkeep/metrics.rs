//! The figures behind `/metrics`. Totals are counted in the transaction that causes them, so they outlive a restart,
//! agree across replicas, and cost a scrape nothing however long the history is.

use crate::domain::{Connection, KindName, PartResult, Platform, Request, Run, RunState, Time, Usage, between};
use crate::engine::{Engine, Op, Result, usage};
use crate::store;
use crate::store::counters::{self, Counters};
use crate::store::outbox::Depth;
use crate::store::requests::Backlog;

/// Upper bounds in seconds, from a glance at the phone to a night's sleep and beyond.
const BUCKETS: [f64; 10] = [10., 30., 60., 300., 900., 1800., 3600., 14_400., 86_400., f64::INFINITY];

const DECISION_MILLIS: &str = "decision_ms";
const RUNS: &str = "runs";
const RUN_FAILURES: &str = "run_failures";

fn decisions_within(bucket: usize) -> String {
    format!("decisions/{bucket}")
}

/// Counts a request that has just got its outcome, if a person gave that.
pub async fn count_decision(op: &mut Op, request: &Request) -> Result<()> {
    let Some(outcome) = request.outcome.as_ref().filter(|outcome| outcome.via.is_personal()) else {
        return Ok(());
    };
    let (took, kind) = (between(request.revised_at(), outcome.at), request.kind.name().into());
    let bucket = BUCKETS.partition_point(|bound| *bound < took.as_secs_f64());
    counters::add(&mut op.tx, &decisions_within(bucket), kind, 1).await?;
    Ok(counters::add(&mut op.tx, DECISION_MILLIS, kind, took.as_millis() as i64).await?)
}

/// Counts a check-in run that has just ended.
pub async fn count_run(op: &mut Op, run: &Run) -> Result<()> {
    let failures = run.agents.iter().filter(|part| part.result == PartResult::Failed).count();
    counters::add(&mut op.tx, RUN_FAILURES, "", failures as i64).await?;
    Ok(counters::add(&mut op.tx, RUNS, run.state.into(), 1).await?)
}

#[derive(Debug)]
pub struct Figures {
    pub now: Time,
    pub config_is_current: bool,
    pub platforms: Vec<(Platform, Connection)>,
    /// `None` while the database is away.
    pub stored: Option<Stored>,
}

#[derive(Debug)]
pub struct Stored {
    pub open: Vec<Backlog>,
    pub outbox: Vec<(Platform, Depth)>,
    counters: Counters,
}

impl Stored {
    fn total(&self, name: &str, label: &str) -> u64 {
        self.counters.get(&(name.into(), label.into())).map_or(0, |total| total.unsigned_abs())
    }

    pub fn runs(&self, ending: RunState) -> u64 {
        self.total(RUNS, ending.into())
    }

    pub fn usage(&self) -> Usage {
        let [launches, with_cost, saved, micro_usd] =
            ["launches", "with_cost", "saved", "micro_usd"].map(|label| self.total(usage::TOTALS, label));
        Usage { launches, with_cost, saved, cost_usd: Some(micro_usd as f64 / store::usage::MICRO) }
    }

    pub fn run_failures(&self) -> u64 {
        self.total(RUN_FAILURES, "")
    }

    /// The seconds that people took in all, and how many decisions fell in each bucket.
    pub fn decisions(&self, kind: KindName) -> (f64, Vec<(f64, u64)>) {
        let count = |(bucket, bound)| (bound, self.total(&decisions_within(bucket), kind.into()));
        (self.total(DECISION_MILLIS, kind.into()) as f64 / 1000., BUCKETS.into_iter().enumerate().map(count).collect())
    }
}

pub async fn figures(engine: &Engine) -> Figures {
    Figures {
        now: engine.clock.now(),
        config_is_current: engine.health.config_error().is_none(),
        platforms: engine.health.connections(),
        stored: stored(engine).await.ok(),
    }
}

async fn stored(engine: &Engine) -> store::Result<Stored> {
    let mut db = engine.read().await?;
    let mut outbox = Vec::new();
    for platform in engine.config().platforms() {
        outbox.push((platform, store::outbox::depth(&mut db, platform, None).await?));
    }
    Ok(Stored { open: store::requests::backlog(&mut db).await?, outbox, counters: counters::all(&mut db).await? })
}
