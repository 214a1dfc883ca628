//! `crewline completions` prints a shell's completions.

use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, Context, Result, output};

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "Example:\n  crewline completions bash > ~/.local/share/bash-completion/completions/crewline")]
pub struct Args {
    /// The shell that will load it
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run(args: Args, _: &Context) -> Result {
    // Not straight to standard output, where the generator would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "crewline", &mut script);
    output::print(&String::from_utf8_lossy(&script))
}
