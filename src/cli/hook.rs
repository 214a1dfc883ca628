//! `crewline hook` answers a hook event, or installs the hooks.

use std::io::{IsTerminal, Read, Write};

use anyhow::{Context as _, anyhow};

use super::{CommandError, Context, Exit, Result, output};
use crate::domain::{PersonName, Span};
use crate::environment::variable;
use crate::hook::install::{self, Make, Scope, Setup};
use crate::hook::{self, Desk, Event, HookOutput, Settings};
use crate::{config, secrets};

const LARGEST_EVENT_MIB: u64 = 32;

/// Answer one hook event of Claude Code or Codex, read from standard input
///
/// Plans, permission requests and questions go to people. Nothing is allowed without a person's decision: when there
/// is none, the terminal's own prompt stays, or the call is denied if there is no prompt.
#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
#[command(after_help = "Example:\n  crewline hook install claude\n  crewline hook --timeout 5m < event.json")]
pub struct Args {
    #[command(subcommand)]
    instead: Option<Instead>,
    /// How long people have to answer. Keep it below the time-out in the agent's settings
    #[arg(long, value_name = "DURATION", default_value = "9m")]
    timeout: Span,
    /// Tell people when a run that took this long has finished, and when any run has failed
    #[arg(long, value_name = "DURATION")]
    notify_after: Option<Span>,
    /// Show this session to people, and post its last message once nobody has typed for this long, or never with `off`
    #[arg(long, value_name = "DURATION")]
    idle_after: Option<IdleAfter>,
    /// The approver who may steer this session, in a team that has several
    #[arg(long, value_name = "NAME", requires = "idle_after")]
    person: Option<PersonName>,
    /// Standard input holds a report for the bridge, and no event
    #[arg(long, hide = true)]
    report: bool,
}

#[derive(Clone, Copy)]
struct IdleAfter(Option<Span>);

impl std::str::FromStr for IdleAfter {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        if text.trim().eq_ignore_ascii_case("off") {
            Ok(Self(None))
        } else {
            text.parse().map(Some).map(Self).map_err(|bad| format!("{bad}, or `off`"))
        }
    }
}

#[derive(clap::Subcommand)]
enum Instead {
    /// Add the hooks, the MCP server, the skill and Claude Code's mod to an agent's settings, and keep all else there
    #[command(after_help = "Example:\n  crewline hook install claude --team shop --notify-after 10m")]
    Install {
        #[command(flatten)]
        target: Target,
        /// How long people have to answer
        #[arg(long, value_name = "DURATION", default_value = "1h")]
        timeout: Span,
        /// Tell people when a run that took this long has finished, and when any run has failed
        #[arg(long, value_name = "DURATION")]
        notify_after: Option<Span>,
        /// Post a session's last message once nobody has typed at the desk for this long, or never with `off`
        #[arg(long, value_name = "DURATION", default_value = "1m")]
        idle_after: IdleAfter,
        /// The approver who may steer these sessions from the phone. A team's only approver needs no naming
        #[arg(long, value_name = "NAME")]
        person: Option<PersonName>,
    },
    /// Take out what `install` added
    #[command(after_help = "Example:\n  crewline hook uninstall codex --project")]
    Uninstall(Target),
}

#[derive(clap::Args)]
struct Target {
    /// Whose settings
    #[arg(value_name = "AGENT", default_value = "claude")]
    make: Make,
    /// Change the settings of the project in this folder, instead of your own
    #[arg(long)]
    project: bool,
    /// Show the changes without making them
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(args: Args, context: &Context) -> Result {
    match args.instead {
        None => answer(&args, context).await,
        Some(Instead::Uninstall(target)) => change(&target, None),
        Some(Instead::Install { target, timeout, notify_after, idle_after, person }) => change(
            &target,
            Some(&setup(context, &target, timeout, notify_after, Desk { idle_after: idle_after.0, person })?),
        ),
    }
}

/// To a hook's caller, status 2 is an order. So a fault here is `CommandError::Other`, which is status 1.
async fn answer(args: &Args, context: &Context) -> Result {
    if std::io::stdin().is_terminal() {
        return Err(CommandError::Usage("This reads a hook event. To set the hooks up: crewline hook install".into()));
    }
    let (mut text, mut input) = (String::new(), std::io::stdin().take(LARGEST_EVENT_MIB << 20));
    input.read_to_string(&mut text).context("The hook event can't be read")?;
    if input.limit() == 0 {
        return Err(anyhow!("The hook event is over the limit of {LARGEST_EVENT_MIB} MiB.").into());
    }

    let settings = Settings {
        config: context.named_config(),
        team: context.team.clone(),
        agent: context.speaker.clone(),
        timeout: args.timeout,
        notify_after: args.notify_after,
        desk: args.idle_after.map(|idle_after| Desk { idle_after: idle_after.0, person: args.person.clone() }),
    };
    if args.report {
        hook::deliver(&settings, serde_json::from_str(&text).context("Standard input holds no report")?).await?;
        return Ok(Exit::Success);
    }
    let event = Event::parse(&text).context("Standard input holds no hook event")?;
    match hook::handle(&event, &settings).await {
        HookOutput::Nothing => {}
        HookOutput::Json(json) => writeln!(std::io::stdout(), "{}", crate::json::unwrapped(&json.to_string()))
            .context("The reply can't be written")?,
        HookOutput::Remark(remark) => output::note(format!("crewline: {remark}")),
        HookOutput::Feedback(feedback) => {
            output::note(feedback);
            return Ok(Exit::Usage);
        }
    }
    Ok(Exit::Success)
}

fn setup(context: &Context, target: &Target, timeout: Span, notify_after: Option<Span>, desk: Desk) -> Result<Setup> {
    let (config, team) = (context.load_config()?, context.named_team()?);
    let agent = context.named_agent()?.map_or(target.make.to_string(), |it| it.to_string());
    // A bridge that runs elsewhere has teams that the config here knows nothing of.
    if variable("CREWLINE_URL").is_none() {
        let has_steerer = install::check(&config, team.as_ref(), &agent, desk.person.as_ref())
            .map_err(|mistake| CommandError::Usage(mistake.to_string()))?;
        if !has_steerer && target.make == Make::Claude {
            output::note("Steering is off, since the team has no single approver. To turn it on, add --person NAME.");
        }
    }
    let program = install::program::own_path().context("This program's own path is unknown")?;
    if target.make == Make::Claude
        && let Some(warning) = install::program::claude_is_too_old()
    {
        output::note(warning);
    }
    let bridge_files = config.bridge_files(&config.base);
    let path = config.path.filter(|path| Some(path) != config::user_file().as_ref());
    let options = [
        ("--config", path.map(|path| path.display().to_string())),
        ("--team", team.map(|it| it.to_string())),
        ("--as", Some(agent)),
    ];
    let common = options.into_iter().filter_map(|(flag, value)| Some([flag.into(), value?])).flatten().collect();
    Ok(Setup { program: program.display().to_string(), common, timeout, notify_after, desk, bridge_files })
}

fn change(target: &Target, setup: Option<&Setup>) -> Result {
    let scope = if target.project { Scope::Project } else { Scope::User };
    let unusable = |error: install::Error| CommandError::Usage(error.to_string());
    let edits = install::edits(target.make, scope, setup).map_err(unusable)?;
    for edit in &edits {
        if !target.dry_run {
            edit.save().map_err(unusable)?;
        }
        output::print(&secrets::redact(&edit.to_string()))?;
    }
    output::note(match (setup, target.make) {
        _ if edits.is_empty() => "There is nothing to change.",
        _ if target.dry_run => "Nothing was written.",
        (Some(_), Make::Codex) => "Start Codex again, and trust the new hooks in /hooks: it skips them until you do.",
        _ => "Sessions that start from now on have these settings.",
    });
    Ok(Exit::Success)
}
