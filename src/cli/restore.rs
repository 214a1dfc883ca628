//! `crewline restore` puts a backup in place.

use std::path::PathBuf;

use super::{Context, Exit, Result, output, token};
use crate::server::backups::{self, Restored};

/// Put a backup in the database's place. Stop the bridge first
///
/// The present database is kept, in a folder inside the state folder. Tokens that it has revoked stay revoked, and
/// sessions that it has ended stay ended.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  crewline restore crewline-monday.db")]
pub struct Args {
    /// A file from `crewline backup`
    file: PathBuf,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let Restored { aside, unreadable, in_doubt } = backups::restore(&context.load_config()?.server, &args.file).await?;
    output::note(format!("Restored {}.", args.file.display()));
    aside.iter().for_each(|folder| output::note(format!("The database that was there is in {}.", folder.display())));
    output::note("Requests decided since the backup are open again.");
    output::note(match unreadable {
        None => "What the replaced database had revoked or signed out stays so.".into(),
        Some(_) if aside.is_none() => "There was no database to replace, so everyone is signed out.".into(),
        Some(cause) => format!("The replaced database can't be read ({cause}), so everyone is signed out."),
    });
    if !in_doubt.is_empty() {
        output::note(
            "These tokens are valid, even if they were revoked after the backup. Start the bridge, and end any that \
             should not be with `crewline token revoke ID`.",
        );
        output::print(&token::listing(&in_doubt))?;
    }
    Ok(Exit::Success)
}
