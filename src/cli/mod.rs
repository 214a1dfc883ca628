//! The command line. A verb is a module with an `Args` and a `run`, and a line in the list below.

mod agents;
mod ask;
mod backup;
mod check;
mod checkin;
mod claim;
mod completions;
mod context;
mod copy_to_postgres;
mod demo;
mod doctor;
mod exit;
mod grant;
mod handoff;
mod help;
mod hook;
mod inbox;
mod init;
mod input;
mod link;
mod listen;
mod log;
mod login;
mod mcp;
mod notify;
mod output;
mod permission;
mod plan;
mod progress;
mod reload;
mod request;
mod request_list;
mod restore;
mod retry;
mod review;
mod send;
mod serve;
mod show;
mod status;
mod submission;
mod talk;
mod task;
mod token;
mod unlink;
mod usage;
mod waiting;
mod worker;

use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::context::Context;
use self::exit::{CommandError, Exit, Result};

/// `plain` verbs are functions. `client` verbs are async, and get a runtime on the current thread.
macro_rules! verbs {
    (plain { $($Plain:ident => $plain:ident,)* } client { $($Client:ident => $client:ident,)* }) => {
        // A verb's arguments are built only when it is the one that runs.
        #[derive(Subcommand)]
        #[command(defer = true)]
        enum Verb {
            $($Plain(Box<$plain::Args>),)*
            $($Client(Box<$client::Args>),)*
        }

        impl Verb {
            fn run(self, context: &Context) -> Result {
                match self {
                    $(Self::$Plain(args) => $plain::run(*args, context),)*
                    $(Self::$Client(args) => block_on(Box::pin($client::run(*args, context))),)*
                }
            }
        }
    };
}

verbs! {
    plain {
        Serve => serve,
        Check => check,
        Completions => completions,
    }
    client {
        Plan => plan,
        Permission => permission,
        Grant => grant,
        Ask => ask,
        Handoff => handoff,
        Talk => talk,
        Notify => notify,
        Request => request,
        Inbox => inbox,
        Send => send,
        Review => review,
        Task => task,
        Claim => claim,
        Agents => agents,
        Checkin => checkin,
        Worker => worker,
        Hook => hook,
        Listen => listen,
        Mcp => mcp,
        Status => status,
        Usage => usage,
        Log => log,
        Retry => retry,
        Login => login,
        Token => token,
        Init => init,
        Demo => demo,
        Link => link,
        Unlink => unlink,
        Doctor => doctor,
        Reload => reload,
        Backup => backup,
        Restore => restore,
        CopyToPostgres => copy_to_postgres,
    }
}

/// Connects teams of AI agents to the people who answer for them
#[derive(Parser)]
#[command(name = "crewline", version, max_term_width = 100)]
#[command(after_help = "\
Example:
  crewline plan --as coder --title \"Drop the old tables\" --file plan.md && ./migrate.sh

The bridge is found through the config, or through CREWLINE_URL and CREWLINE_TOKEN.

Exit status:
  0  approved, answered or completed
  1  any other outcome that someone gave
  2  bad usage or input
  3  expired, withdrawn or --timeout reached
  4  bridge unreachable or token refused")]
struct Cli {
    #[command(subcommand)]
    verb: Verb,
    #[command(flatten)]
    context: Context,
}

pub fn run() -> ExitCode {
    let matches = Cli::command().try_get_matches().unwrap_or_else(|error| match error.kind() {
        // Laying out the help takes longer than most hooks, so it waits until it is asked for.
        ErrorKind::DisplayHelp | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand | ErrorKind::MissingSubcommand => {
            help::grouped(Cli::command()).get_matches()
        }
        _ => error.exit(),
    });
    let Cli { verb, context } = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let exit = verb.run(&context).unwrap_or_else(|failure| {
        output::note(format!("crewline: {failure}"));
        failure.exit()
    });
    ExitCode::from(exit as u8)
}

fn block_on(verb: futures::future::LocalBoxFuture<'_, Result>) -> Result {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(anyhow::Error::new)?;
    let result = runtime.block_on(verb);
    // Dropping it would wait for a name lookup that has already been given up on.
    runtime.shutdown_background();
    result
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    fn leaves(command: &clap::Command) -> Vec<&clap::Command> {
        let below = command.get_subcommands().flat_map(leaves);
        below.chain((!command.is_subcommand_required_set()).then_some(command)).collect()
    }

    #[test]
    fn every_verb_has_an_example_and_every_example_parses() {
        let mut cli = Cli::command().disable_help_subcommand(true);
        cli.build();
        for verb in leaves(&cli) {
            let help = verb.get_after_help().map(ToString::to_string).unwrap_or_default().replace("\\\n", "");
            let examples: Vec<_> =
                help.lines().filter(|line| line.starts_with("  ") && line.contains("crewline ")).collect();
            assert!(!examples.is_empty(), "`{}` has no example", verb.get_name());
            for example in examples {
                let command = &example[example.find("crewline ").unwrap()..];
                let words = shlex::split(command.trim_end_matches(')')).unwrap();
                let words = words.iter().take_while(|word| !["&&", "||", "|", ">", "<", "&"].contains(&word.as_str()));
                if let Err(error) = Cli::try_parse_from(words) {
                    panic!("{example}\n{error}");
                }
            }
        }
    }
}
