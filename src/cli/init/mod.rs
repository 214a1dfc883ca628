//! `crewline init` sets up a bot and a first config.

mod token;

use std::fmt::Display;
use std::fs::{self, DirBuilder};
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::Context as _;
use secrecy::{ExposeSecret, SecretString};
use toml_edit::{Key, Value};
use url::Url;

use super::{CommandError, Context, Exit, Result, output};
use crate::clock::Clock;
use crate::config::edit::{self, Addition};
use crate::config::{self, Config};
use crate::domain::{BotAccount, PersonName, Platform, TeamName, listed};
use crate::environment::variable;
use crate::platforms::fault::advice;
use crate::platforms::{self, Adapter, Fault, Settings};
use crate::private_file;

/// Set up a chat bot: check its token, store it privately and write a config
///
/// The token comes from --token-file, the platform's environment variable, or a prompt. Nothing is overwritten: a
/// config that exists only gains the section of a platform that it lacks. --team names the first team.
#[derive(clap::Args)]
#[command(after_help = format!(
    "The variables are {}.\n\nExamples:\n  crewline init\n  crewline init --token-file bot.token --person ana --team shop",
    listed(platforms::token_variables())
))]
pub struct Args {
    /// [default: the one that the token is from]
    #[arg(ignore_case = true, value_parser = super::input::one_of(platforms::names()))]
    platform: Option<Platform>,
    /// Read the token from a file, or from standard input with -. Where there are two, each has a line
    #[arg(long, value_name = "PATH")]
    token_file: Option<PathBuf>,
    /// Your name, as cards show it [default: your user name]
    #[arg(long, value_name = "NAME")]
    person: Option<PersonName>,
    /// Ask nothing, and take the defaults
    #[arg(long, short)]
    yes: bool,
    /// Use this address in place of the platform's own, as for a self-hosted Bot API server
    #[arg(long, value_name = "URL")]
    api_url: Option<Url>,
    /// Reach the platform through this proxy, like socks5h://127.0.0.1:1080
    #[arg(long, value_name = "URL")]
    proxy: Option<Url>,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let no_home = || CommandError::Usage("There is no home folder. Say where the config goes with --config.".into());
    let path = context.config_path().or_else(config::user_file).ok_or_else(no_home)?;
    let path = std::path::absolute(&path).map_err(|cause| CommandError::Usage(format!("--config: {cause}")))?;
    let existing = path.symlink_metadata().is_ok().then(|| Config::load(Some(&path))).transpose()?;
    if let Some(config) = &existing {
        require_room(config, &path, args.platform)?;
    }
    let may_ask = !args.yes && io::stdin().is_terminal() && io::stderr().is_terminal();
    let (adapter, tokens) = token::obtain(args.platform, args.token_file.as_deref(), may_ask)?;
    let platform = adapter.platform();
    if let Some(config) = &existing {
        require_room(config, &path, Some(platform))?;
        let new_person = args.person.as_ref().is_some_and(|person| !config.people.contains_key(person));
        if new_person || context.named_team()?.is_some_and(|team| !config.teams.contains_key(&team)) {
            let fix = "Leave out --person and --team, which are for a new one.";
            return Err(CommandError::Usage(format!("The config {} exists. {fix}", path.display())));
        }
    }
    let settings = Settings { tokens, api_url: args.api_url, proxy: args.proxy };
    let bot = check(adapter, &settings).await?;
    output::note(format!("The token works. Your {} bot is {}.", platform.title(), bot.name));

    let (config, text) = match existing {
        Some(config) => (config, None),
        None => {
            let text = first_config(platform, args.person, context.named_team()?, may_ask)?;
            (Config::parse(&text, Some(&path))?, Some(text))
        }
    };
    let (mut keys, mut report) = (Vec::new(), format!("Config: {}", path.display()));
    for (kind, token) in adapter.tokens.iter().zip(&settings.tokens) {
        let file = config.server.state_dir.join(format!("{platform}.{}", kind.key.trim_end_matches("_file")));
        store_token(&file, token)?;
        keys.push((kind.key, from_home(&file)));
        report += &format!("\nToken:  {}", file.display());
    }
    keys.extend(settings.api_url.map(|url| ("api_url", url.to_string())));
    keys.extend(settings.proxy.map(|url| ("proxy", url.to_string())));
    let section = Addition::Bot(platform, keys);
    match text {
        Some(text) => create(&path, &edit::added(&text, &[section])?)
            .with_context(|| format!("{} can't be written", path.display()))?,
        None => edit::add(&path, |_| vec![section])?,
    }
    output::print(&report)?;
    next_steps(context, &config, platform).await;
    Ok(Exit::Success)
}

fn require_room(config: &Config, path: &Path, platform: Option<Platform>) -> Result<()> {
    if platforms::names()
        .filter(|name| platform.is_none_or(|only| only == *name))
        .all(|name| config.bot(name).is_some())
    {
        return Err(CommandError::Usage(format!(
            "{} already sets up {}, and was left alone. `crewline doctor` checks it, and `crewline link` adds chats.",
            path.display(),
            platform.map_or("every platform".into(), Platform::title)
        )));
    }
    Ok(())
}

async fn check(adapter: &Adapter, settings: &Settings) -> Result<BotAccount> {
    let bot = (adapter.connect)(settings, Clock::system()).map_err(|error| CommandError::Usage(error.to_string()))?;
    let (name, fix) = (adapter.platform().title(), adapter.tokens[0].how_to_renew);
    bot.account().await.map_err(|fault| match fault {
        Fault::Unauthorized(_) => CommandError::Usage(format!("{name} refused that token. {fix}, and copy all of it.")),
        fault => anyhow::anyhow!("The token was not checked, and nothing was written: {}.", advice(&fault)).into(),
    })
}

fn first_config(
    platform: Platform,
    person: Option<PersonName>,
    team: Option<TeamName>,
    may_ask: bool,
) -> Result<String> {
    // A bridge that has run without a config has its history and its sign-ins under the built-in names.
    let built_in = Config::load(None)?;
    let has_run = built_in.server.admin_token_file().exists();
    let user = variable("USER").filter(|user| !has_run && user != "root" && user.parse::<PersonName>().is_ok());
    let usual_person = user.or_else(|| built_in.people.keys().next().map(PersonName::to_string)).unwrap_or_default();
    let person = chosen(person, "Your name, as cards show it", &usual_person, may_ask)?;
    let team = chosen(team, "A name for your team of agents", TeamName::default().as_str(), may_ask)?;
    if has_run && team != TeamName::default() {
        output::note("What agents sent so far belongs to the team `default`. Add [teams.default] to see it again.");
    }
    Ok(include_str!("template.toml")
        .replace("{platform}", platform.key())
        .replace("{team_key}", &Key::new(team.as_str()).to_string())
        .replace("{person_key}", &Key::new(person.as_str()).to_string())
        .replace("{person}", &Value::from(person.as_str()).to_string()))
}

fn chosen<T: FromStr<Err: Display>>(given: Option<T>, question: &str, usual: &str, may_ask: bool) -> Result<T> {
    let parse = |text: &String| text.parse::<T>().map_err(|error| error.to_string());
    let text = match given {
        Some(given) => return Ok(given),
        None if may_ask => {
            let input = dialoguer::Input::new().with_prompt(question).default(usual.to_owned());
            input.validate_with(|text: &String| parse(text).map(drop)).interact().map_err(anyhow::Error::new)?
        }
        None => usual.to_owned(),
    };
    parse(&text).map_err(CommandError::Usage)
}

/// In the state folder, since the config's folder is where agents run, and is often a repository.
fn store_token(file: &Path, token: &SecretString) -> Result<()> {
    if fs::read_to_string(file).is_ok_and(|kept| kept.trim() != token.expose_secret()) {
        return Err(CommandError::Usage(format!("{} holds another token. Move it away first.", file.display())));
    }
    let made = DirBuilder::new().recursive(true).mode(0o700).create(file.parent().unwrap_or(file));
    made.and_then(|()| private_file::write(file, &format!("{}\n", token.expose_secret())))
        .with_context(|| format!("{} can't be written", file.display()))?;
    Ok(())
}

fn create(path: &Path, text: &str) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.persist_noclobber(path)?;
    Ok(())
}

fn from_home(path: &Path) -> String {
    let inside = dirs::home_dir().and_then(|home| Some(Path::new("~").join(path.strip_prefix(home).ok()?)));
    inside.as_deref().unwrap_or(path).display().to_string()
}

async fn next_steps(context: &Context, config: &Config, platform: Platform) {
    let named = context.named_config().and_then(|path| Some(shlex::try_quote(path.to_str()?).ok()?.into_owned()));
    let flag = named.map(|path| format!(" --config {path}")).unwrap_or_default();
    let link = format!("crewline link {platform}{flag}");
    let reload = async {
        let client = context.admin_client()?;
        client.reload().await?;
        Result::Ok(client.status().await?.platforms.iter().any(|found| found.platform == platform))
    };
    let adopted = if config.server.address_file().exists() { reload.await.ok() } else { None };
    output::note(match adopted {
        Some(true) => format!("\nThe running bridge has taken it up. Next:\n    {link}"),
        Some(false) => {
            format!("\nThe running bridge reads another config. Stop it, then:\n    crewline serve{flag}\n    {link}")
        }
        None => format!("\nNext, start the bridge:\n    crewline serve{flag}\nand in another terminal:\n    {link}"),
    });
}
