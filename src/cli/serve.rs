//! `crewline serve` runs the bridge.

use super::{CommandError, Context, Exit, Result};
use crate::config::ConfigError;

/// Run the bridge
///
/// Without a config it has one open team, `default`. SIGTERM and Ctrl-C stop it cleanly.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  crewline serve --config crewline.toml --log-format json")]
pub struct Args {
    /// How the log on standard error is written
    #[arg(long, value_name = "FORMAT", default_value = "text", ignore_case = true)]
    log_format: LogFormat,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

pub fn run(args: Args, context: &Context) -> Result {
    crate::server::run(context.config_path(), args.log_format == LogFormat::Json)
        .map_err(|error| error.downcast::<ConfigError>().map_or_else(CommandError::Other, CommandError::Config))?;
    Ok(Exit::Success)
}
