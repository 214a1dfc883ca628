//! From starting the process to its first "ready", on no state and on the state of an earlier run.

use anyhow::Result;

use crate::contender::{Contender, Each};
use crate::samples::Samples;
use crate::stage::Stage;
use crate::table::{Row, Target};

const ROUNDS: usize = 15;

pub async fn measure() -> Result<Vec<Row>> {
    let (mut first, mut again) = <(Each<Samples>, Each<Samples>)>::default();
    for round in 0..ROUNDS {
        let stage = Stage::new(1);
        for contender in Contender::in_turn(round) {
            let mut running = contender.start(&stage).await?;
            first[contender as usize].add_time(running.ready_after);
            running.process.stop().await?;
            running.resume().await?;
            again[contender as usize].add_time(running.ready_after);
        }
    }
    let row = |name, times: Each<Samples>, target| Row::beside_peers(name, times.map(|t| t.median()), target);
    Ok(vec![
        row("First start to ready, ms", first, Target::None),
        row("Restart to ready, ms", again, Target::AtMost(0.5)),
    ])
}
