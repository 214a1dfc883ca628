//! `crewline retry` queues again what could not be delivered.

use super::context::Context;
use super::exit::{Exit, Result};
use super::output::Format;
use crate::domain::counted;
use crate::wire::{Count, Empty};

/// Send again what could not be delivered, once the cause is mended
///
/// It does so for every team that the token covers.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  crewline retry")]
pub struct Args {
    #[command(flatten)]
    format: Format,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let retried: Count = context.client()?.post("/v1/retry", &Empty {}).await?;
    args.format.print(&retried, |retried| match retried.count {
        0 => "No delivery has failed.".into(),
        count => format!("Queued {} again. `crewline status` shows how it goes.", counted(count, "message")),
    })?;
    Ok(Exit::Success)
}
