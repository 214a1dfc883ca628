//! `crewline copy-to-postgres` moves the data from SQLite.

use super::output::{Format, columns, indented};
use super::{CommandError, Context, Result};
use crate::server::backups;

/// Copy this machine's SQLite data into an empty PostgreSQL database
///
/// Stop the bridge, name the database in the config's `database` or in CREWLINE_DATABASE_URL, and run this before the
/// first replica starts. Tokens, open requests and their buttons go on working. The SQLite file is kept.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  CREWLINE_DATABASE_URL=postgres://crew@db.internal/crew crewline copy-to-postgres")]
pub struct Args {
    #[command(flatten)]
    format: Format,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let config = context.load_config()?;
    let fix = "Name the PostgreSQL database, with `database` under [server] or CREWLINE_DATABASE_URL.";
    let url = config.server.database_url().ok_or_else(|| CommandError::Usage(fix.into()))?;
    let copied = backups::copy_to_postgres(&config.server, &url).await?;
    args.format.print(&copied, |copied| {
        let rows = columns(copied.iter().map(|(table, rows)| [table.clone(), rows.to_string()]));
        format!("Copied these rows. `crewline serve` will now use PostgreSQL.\n{}", indented(&rows))
    })
}
