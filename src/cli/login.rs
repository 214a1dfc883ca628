//! `crewline login` gives a person a link to the web inbox.

use super::output::{self, Format};
use super::{Context, Exit, Result};
use crate::domain::{PersonName, listed};
use crate::wire::{NewSignIn, SignIn};

/// Get a one-time link to the web inbox. This takes the admin token
///
/// A person with a chat account gets the link only there, as a direct message. For anyone else it is printed.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  crewline login owner")]
pub struct Args {
    /// A name under [people]. Without a config it is `owner`
    person: PersonName,
    #[command(flatten)]
    format: Format,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let offer: SignIn = context.admin_client()?.post("/v1/logins", &NewSignIn { person: args.person }).await?;
    args.format.print(&offer, |offer| offer.url.clone().unwrap_or_default())?;
    let SignIn { person, url, sent_to, expires_in } = offer;
    output::note(match url {
        Some(_) => format!("This link signs in as {person}. It works once, within {expires_in}."),
        None => format!(
            "The link is on its way to {person} on {}. If it doesn't arrive, they can send /login to the bot.",
            listed(sent_to.iter().map(|platform| platform.title()))
        ),
    });
    Ok(Exit::Success)
}
