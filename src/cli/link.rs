//! `crewline link` links a chat, an account or a pager.

use std::io::{self, IsTerminal};
use std::path::Path;

use qrcode::render::unicode::Dense1x2;
use qrcode::{EcLevel, QrCode};

use super::output::{self, indented};
use super::{CommandError, Context, Exit, Result, input};
use crate::client::Client;
use crate::config::Config;
use crate::config::edit::{self, Addition};
use crate::domain::access::link::LIFETIME;
use crate::domain::{Link, LinkState, PersonName, Platform, ids, spoken, suggestion};
use crate::pagers::{Service, ntfy};
use crate::platforms;
use crate::wire::{IssuedLink, LinkView, NewLink};

/// Link a chat to a team or an account to a person, without looking up any id
///
/// It shows a one-time code, waits for someone to use it in chat, writes the ids into the config and has the bridge
/// reload. With no options it links a chat, and also the team's only approver if they have no account there yet.
/// This takes the admin token.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  crewline link\n  crewline link telegram --person ben --approver\n  crewline link ntfy --person ana"
)]
pub struct Args {
    /// A chat platform, or ntfy to make someone a pager [default: the only platform in the config]
    #[arg(ignore_case = true, value_parser = input::one_of(platforms::names().chain([Service::Ntfy.platform()])))]
    platform: Option<Platform>,
    /// Link the chat or topic where the code is used
    #[arg(long)]
    chat: bool,
    /// Link the account that sends the code. Someone new to the team becomes a member
    #[arg(long, value_name = "NAME")]
    person: Option<PersonName>,
    /// Also let that person approve
    #[arg(long, requires = "person")]
    approver: bool,
    /// Replace the account that the person has on that platform. The old one and the team are alerted
    #[arg(long, requires = "person")]
    replace: bool,
    /// Print what to add to the config, and leave the file alone
    #[arg(long)]
    print: bool,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let config = context.load_config()?;
    let file = config.path.as_deref().filter(|_| !args.print);
    if file.is_none() && !args.print {
        let fix = "Run `crewline init` to make one, or add --print if the bridge runs elsewhere.";
        return Err(CommandError::Usage(format!("There is no config file to write to. {fix}")));
    }
    if args.platform == Some(Service::Ntfy.platform()) {
        if args.chat || args.approver {
            return Err(CommandError::Usage(
                "A pager is no chat, and can't approve. Leave out --chat and --approver.".into(),
            ));
        }
        return link_pager(context, &config, file, args.person, args.replace).await;
    }
    let client = context.admin_client()?;
    let Args { platform, chat, person, replace, .. } = args;
    let wanted = NewLink { team: context.team(&client).await?, platform, chat, person, replace };
    let issued: IssuedLink = client.post("/v1/links", &wanted).await?;
    invite(&issued);

    let route = format!("/v1/links/{}", issued.link.id);
    let link = outcome(&client, &route).await?;
    match &link.state {
        LinkState::Used { .. } => {}
        LinkState::Refused { reason } => return Err(anyhow::anyhow!("Nothing was linked. {reason}").into()),
        LinkState::Waiting | LinkState::Expired => {
            output::note("The code expired. If you did send it, `crewline doctor` looks for why the bot didn't hear.");
            return Ok(Exit::Undecided);
        }
    }
    let written = file.map(|file| edit::add(file, |config| additions(config, &link, args.approver)).map(|()| file));
    let Some(Ok(file)) = written else {
        output::note("Merge this into the config, then run `crewline reload`:\n");
        output::print(&edit::shown(&additions(&config, &link, args.approver))?)?;
        return Ok(written.transpose().map(|_| Exit::Success)?);
    };
    client.reload().await?;
    if !client.get::<LinkView>(&route, &[]).await?.in_effect {
        let fix = "Restart it with this one, or link again with its --config.";
        return Err(anyhow::anyhow!("{} has the ids, but the bridge reads another file. {fix}", file.display()).into());
    }
    output::print(&format!("Linked {}, in {}.", link.purpose(), file.display()))?;
    if link.takes_chat {
        let team = if config.teams.len() > 1 { format!(" --team {:?}", link.team.as_str()) } else { String::new() };
        output::note(format!(
            "\nTry it:\n    crewline plan{team} --as demo --title 'Say hello' --body 'Prints one line.' && echo hello"
        ));
    }
    Ok(Exit::Success)
}

async fn outcome(client: &Client, route: &str) -> Result<Link> {
    let mut away = false;
    let settled = |answer: std::result::Result<&LinkView, &crate::client::Error>| {
        if let (Err(error), false) = (answer, std::mem::replace(&mut away, answer.is_err())) {
            output::note(format!("{error}\nThe code is stored, so the wait goes on."));
        }
        answer.is_ok_and(|view| view.link.state != LinkState::Waiting)
    };
    Ok(client.poll(route, &[], settled).await?.link)
}

/// What the config lacks of a used link.
fn additions(config: &Config, link: &Link, approver: bool) -> Vec<Addition> {
    let LinkState::Used { chat, user } = link.state else { return Vec::new() };
    let team = config.teams.get(&link.team);
    let mut additions = Vec::new();
    if let Some((person, user)) = link.person.as_ref().zip(user) {
        additions.push(Addition::Account(person.clone(), link.platform, user));
        if approver && !team.is_some_and(|team| team.approvers.contains(person)) {
            additions.push(Addition::Approver(link.team.clone(), person.clone()));
        } else if !team.is_some_and(|team| team.members.contains(person)) {
            additions.push(Addition::Member(link.team.clone(), person.clone()));
        }
    }
    let chat = chat.filter(|chat| !team.is_some_and(|team| team.has_chat(chat)));
    additions.extend(chat.map(|chat| Addition::Chat(link.team.clone(), chat)));
    additions
}

fn invite(IssuedLink { code, bot, link }: &IssuedLink) {
    let (name, adapter) = (&bot.name, platforms::find(link.platform));
    let steps = adapter.map(|adapter| (adapter.link_steps)(bot, code, link.takes_chat)).unwrap_or_default();
    steps.iter().filter(|step| step.for_camera).for_each(|step| draw(&step.text));
    output::note(format!("This links {}, through {name} on {}.\n", link.purpose(), link.platform.title()));
    steps.iter().for_each(|step| output::note(format!("{}:\n{}", step.instruction, indented(&step.text))));
    let secret = link.person.as_ref().map(|person| format!(" Whoever sends it becomes {person}.")).unwrap_or_default();
    output::note(format!("\nThe code works once, within {}.{secret} Waiting…", spoken(LIFETIME)));
}

/// A QR code, in colours of its own, since not every camera reads one that a dark theme has inverted.
fn draw(url: &str) {
    if let (true, Ok(code)) = (io::stderr().is_terminal(), QrCode::with_error_correction_level(url, EcLevel::L)) {
        let picture = code.render::<Dense1x2>().build();
        picture.lines().for_each(|line| eprintln!("\x1b[30;107m{line}\x1b[0m"));
    }
}

/// Gives a person a topic on which they are paged. Without a `file`, it prints what to add.
async fn link_pager(
    context: &Context,
    config: &Config,
    file: Option<&Path>,
    named: Option<PersonName>,
    replace: bool,
) -> Result {
    let person = match (named, Vec::from_iter(config.people.keys()).as_slice()) {
        (None, [only]) => (*only).clone(),
        (None, _) => return Err(CommandError::Usage("Say whose pager it is, with --person.".into())),
        (Some(name), all) => config.person_named(name.as_str()).cloned().ok_or_else(|| {
            CommandError::Usage(format!("The config has no person `{name}`. {}", suggestion(name.as_str(), all)))
        })?,
    };
    if config.pager(&person, Service::Ntfy).is_some() && !replace {
        return Err(CommandError::Usage(format!("{person} has a topic already. To make a new one, add --replace.")));
    }
    let topic = format!("crewline-{}", [(); 3].map(|()| ids::random()).concat());
    let addition = Addition::Pager(person.clone(), Service::Ntfy, topic.clone());
    let ending = match file {
        Some(file) => {
            edit::add(file, |_| vec![addition])?;
            let reload = async { Result::Ok(context.admin_client()?.reload().await?) };
            let rest = if reload.await.is_ok() { "" } else { " Start the bridge, or run `crewline reload`." };
            format!("Linked {person}'s pager, in {}.{rest}", file.display())
        }
        None => edit::shown(&[addition])?,
    };
    let server = config.pager_accounts.get(&Service::Ntfy).and_then(|account| account.api_url.as_ref());
    let (address, in_app) = ntfy::subscription(server, &topic);
    draw(&in_app);
    output::note(format!(
        "In the ntfy app on {person}'s phone, subscribe to this topic. On Android, scanning the code does that.\n{}\n\n\
         Whoever knows it can read {person}'s pages and acknowledge them. Let its highest priority override Do Not \
         Disturb, and then send /testpage in a chat.\n",
        indented(&address)
    ));
    output::print(&ending)
}
