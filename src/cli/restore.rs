//! `crewline restore` puts a backup in place.

use std::path::PathBuf;

use super::context::Context;
use super::exit::{Exit, Result};
use super::output;
use crate::server::backups;

/// Put a backup in the database's place. Stop the bridge first
///
/// The present database is kept, in a folder inside the state folder.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  crewline restore crewline-monday.db")]
pub struct Args {
    /// A file from `crewline backup`
    file: PathBuf,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let aside = backups::restore(&context.load_config()?.server, &args.file).await?;
    output::note(format!("Restored {}.", args.file.display()));
    aside.iter().for_each(|folder| output::note(format!("The database that was there is in {}.", folder.display())));
    output::note("Requests decided since the backup are open again, and tokens revoked since then are valid again.");
    Ok(Exit::Success)
}
