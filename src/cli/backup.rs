//! `crewline backup` copies the SQLite database.

use std::path::PathBuf;

use super::{Context, Exit, Result, output};
use crate::server::backups;

/// Copy the SQLite database to a new file, whether or not the bridge is running
///
/// The copy is one consistent moment, checked, and readable only by you. It holds neither the config nor any token.
/// For PostgreSQL, use pg_dump.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  crewline backup crewline-monday.db")]
pub struct Args {
    /// The file to make
    file: PathBuf,
}

pub async fn run(args: Args, context: &Context) -> Result {
    backups::back_up(&context.load_config()?.server, &args.file).await?;
    output::note(format!("Backed up to {}.", args.file.display()));
    Ok(Exit::Success)
}
