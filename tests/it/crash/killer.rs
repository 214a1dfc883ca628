//! Kills the bridge and breaks the platforms. It goes by the operations done, so a slow machine gets as many in between.

use std::time::{Duration, Instant};

use rand::Rng;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

use super::stage::{PATIENCE, Stage, pause, watch};
use crate::bridge::Bridge;
use crate::checker::record::Kill;
use crate::fakes::{Call, Fault};

/// The share of calls to a platform that fail.
const FAULT_RATE: f64 = 0.03;

pub async fn run(stage: &Stage, bridges: &mut [Bridge]) {
    let (size, mut random) = (stage.size, stage.random(u64::MAX));
    stage.fakes.iter().for_each(|fake| fake.random_faults(random.random(), FAULT_RATE));
    let mut moments: Vec<_> = (1..size.kills).map(|_| random.random_range(0..size.operations)).collect();
    moments.push(size.operations);
    moments.sort_unstable();

    let end = Instant::now() + Duration::from_secs(60 * size.minutes);
    for (done, moment) in moments.into_iter().take_while(|_| Instant::now() < end).enumerate() {
        break_a_platform(stage, &mut random);
        let due = || (stage.record.borrow().operations >= moment).then_some(());
        if watch(2 * PATIENCE, due).await.is_none() {
            panic!("the workload is stuck before operation {moment}");
        }
        pause(random.random_range(0..40)).await;
        // One time in ten, every replica goes at once.
        let victim = random.random_range(0..bridges.len());
        let victims = if random.random_ratio(1, 10) { 0..bridges.len() } else { victim..victim + 1 };
        for victim in victims.clone() {
            stage.urls.borrow_mut()[victim] = None;
            kill(stage, bridges[victim].kill()).await;
        }
        if random.random_ratio(1, 8) {
            let mut starting = bridges[victim].spawn("serve");
            pause(random.random_range(0..200)).await;
            kill(stage, async { starting.kill().await.unwrap() }).await;
        }
        for victim in victims {
            bridges[victim].resume().await;
            stage.urls.borrow_mut()[victim] = Some(bridges[victim].url.clone());
        }
        if done % 25 == 24 {
            let record = stage.record.borrow();
            println!("{} kills, {} operations", record.kills.len(), record.operations);
        }
    }
    stage.fakes.iter().for_each(|fake| fake.stop_faults());
    stage.calm.set(true);
}

async fn kill(stage: &Stage, deed: impl Future<Output = ()>) {
    let signalled = Instant::now();
    deed.await;
    // The fakes run on this thread, and each pause lets them take one more step with what the process had sent.
    // It is a task, so that it waits its turn behind theirs however busy the machine is.
    for _ in 0..5 {
        tokio::spawn(pause(1)).await.unwrap();
    }
    stage.record.borrow_mut().kills.push(Kill { signalled, over: Instant::now() });
}

/// Adds what the random faults leave out, or make rare.
fn break_a_platform(stage: &Stage, random: &mut StdRng) {
    let fake = stage.fakes.choose(random).unwrap();
    match random.random_range(0..12) {
        0 => fake.fail_next(*[Call::Send, Call::Edit, Call::Answer].choose(random).unwrap(), 1, Fault::Stall),
        1 if random.random_ratio(1, 4) => fake.stall_listener(),
        2 | 3 => fake.drop_listener(random.random()),
        4 | 5 => fake.fail_next(Call::Send, 1, Fault::LostReply),
        _ => {}
    }
}
