//! `crewline reload` has the bridge read its config again.

use super::{Context, Exit, Result, output};

/// Have the bridge read its config again, as SIGHUP does. This takes the admin token
///
/// A file with a mistake leaves the last good config in use, and exits 2.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  crewline reload")]
pub struct Args {}

pub async fn run(Args {}: Args, context: &Context) -> Result {
    context.admin_client()?.reload().await?;
    output::note("The bridge has read its config again.");
    Ok(Exit::Success)
}
