//! What it costs to run with nothing to do.

use std::time::Duration;

use anyhow::{Result, ensure};

use crate::contender::Contender;
use crate::stage::Stage;
use crate::table::{Row, Target};

const SPAN: Duration = Duration::from_secs(60);

pub async fn measure() -> Result<Vec<Row>> {
    let stage = Stage::new(1);
    let [crewline, alertmanager, relay] = Contender::start_all(&stage).await?;
    crewline.process.settle().await?;
    let before = crewline.process.cpu_time()?;
    tokio::time::sleep(SPAN).await;
    let share = (crewline.process.cpu_time()? - before).div_duration_f64(SPAN);
    let memory = [crewline.process.mebibytes()?, alertmanager.process.mebibytes()?, relay.process.mebibytes()?];
    ensure!(stage.telegram.is_connected() && stage.discord.is_connected(), "a platform is not connected");
    stage.require_no_violations()?;
    Ok(vec![
        Row::beside_peers("Idle memory, MiB", memory, Target::AtMost(0.7)),
        Row::alone("Idle for a minute, % of a core", share * 100.0, Target::Under(0.1)),
    ])
}
