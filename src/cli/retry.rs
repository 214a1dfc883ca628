//! `crewline retry` queues again what could not be delivered.

use super::output::Format;
use super::{Context, Result};
use crate::wire::{Retried, Retry};

/// Send again what could not be delivered, once the cause is mended
///
/// It does so for every team that the token covers.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  crewline retry")]
pub struct Args {
    /// Delete those messages instead. It takes the admin token
    #[arg(long)]
    drop: bool,
    #[command(flatten)]
    format: Format,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let client = if args.drop { context.admin_client()? } else { context.client()? };
    let retried: Retried = client.post("/v1/retry", &Retry { drop: args.drop }).await?;
    args.format.print(&retried, ToString::to_string)
}
