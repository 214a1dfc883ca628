//! One message at a time on its way out, and one decision at a time on its way in.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::contender::{Contender, Each, Running};
use crate::everyday::open_plan;
use crate::samples::Samples;
use crate::stage::{APPROVER, Stage, unique_text};
use crate::table::{Row, Target};

const WARM_UP: usize = 50;
const ROUNDS: usize = 2000;
const TAP_EVERY: usize = 5;

/// Lets what follows a delivery end before the next sample begins.
const PAUSE: Duration = Duration::from_millis(3);

pub async fn measure() -> Result<Vec<Row>> {
    let (arrivals, taps) = sample(Stage::new(1)).await?;
    let outbound = (arrivals[Contender::Crewline as usize].median(), "submit to arrival");
    let tap = Row::ratio("Tap to woken agent, p50 ms", taps.median(), outbound, Target::None);
    Ok(rows("Submit to arrival on disk", &arrivals, Target::None).chain([tap]).collect())
}

/// The difference from [`measure`] is what the flush to disk costs.
pub async fn measure_in_memory() -> Result<Vec<Row>> {
    let (arrivals, _) = sample(Stage::new(1).in_memory()).await?;
    Ok(rows("The same in memory-backed storage", &arrivals, Target::AtMost(1.0)).collect())
}

fn rows(name: &str, arrivals: &Each<Samples>, target: Target) -> impl Iterator<Item = Row> {
    [50, 99].into_iter().map(move |percent| {
        let figures = arrivals.each_ref().map(|times| times.percentile(percent));
        Row::beside_peers(&format!("{name}, p{percent} ms"), figures, target)
    })
}

/// The times of arrivals, and of taps.
async fn sample(stage: Stage) -> Result<(Each<Samples>, Samples)> {
    let running = Contender::start_all(&stage).await?;
    let (mut arrivals, mut taps) = <(Each<Samples>, Samples)>::default();
    for round in 0..WARM_UP + ROUNDS {
        if round == WARM_UP {
            (arrivals, taps) = Default::default();
        }
        for contender in Contender::in_turn(round) {
            arrivals[contender as usize].add_time(submit_to_arrival(&stage, &running[contender as usize]).await?);
            tokio::time::sleep(PAUSE).await;
        }
        if round % TAP_EVERY == 0 {
            taps.add_time(tap_to_woken(&stage, &running[Contender::Crewline as usize]).await?);
            tokio::time::sleep(PAUSE).await;
        }
    }
    stage.require_no_violations()?;
    Ok((arrivals, taps))
}

async fn submit_to_arrival(stage: &Stage, running: &Running) -> Result<Duration> {
    let (text, sent_before, started) = (unique_text(), stage.telegram.sent(), Instant::now());
    running.submit(0, &text).await?;
    // Searching takes time on the fake's own thread, so it waits until the message is in.
    stage.telegram.wait_until("a message", || stage.telegram.sent() > sent_before).await;
    Ok(stage.arrival_of(&text).await - started)
}

async fn tap_to_woken(stage: &Stage, crewline: &Running) -> Result<Duration> {
    let title = unique_text();
    let id = open_plan(crewline, "team0", "builder", &title).await?;
    let card = stage.telegram.wait_for(|seen| seen.text.contains(&title) && seen.button("Approve").is_some()).await;
    let wait = async { (crewline.get(&format!("/v1/requests/{id}?wait=30")).await, Instant::now()) };
    let tap = async {
        tokio::time::sleep(PAUSE).await;
        let tapped = Instant::now();
        stage.telegram.start_tap(APPROVER, &card, "Approve");
        tapped
    };
    let ((plan, woken), tapped) = tokio::join!(wait, tap);
    ensure!(plan?["state"] == "approved", "the tap did not approve the plan");
    stage.telegram.wait_for_edit(&card, |seen| seen.edits() > 0).await;
    Ok(woken - tapped)
}
