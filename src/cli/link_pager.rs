//! `crewline link ntfy` gives a person a topic on which they are paged.

use std::path::Path;

use super::context::Context;
use super::exit::{CommandError, Result};
use super::output::{self, indented};
use crate::config::Config;
use crate::config::edit::{self, Addition};
use crate::domain::{PersonName, ids, suggestion};
use crate::pagers::{Service, ntfy};
use crate::wire::Empty;

/// Without a `file`, it prints what to add.
pub async fn run(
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
            let reload = async { Result::<Empty>::Ok(context.admin_client()?.post("/v1/reload", &Empty {}).await?) };
            let rest = if reload.await.is_ok() { "" } else { " Start the bridge, or run `crewline reload`." };
            format!("Linked {person}'s pager, in {}.{rest}", file.display())
        }
        None => edit::shown(&[addition])?,
    };
    let server = config.pager_accounts.get(&Service::Ntfy).and_then(|account| account.api_url.as_ref());
    let (address, in_app) = ntfy::subscription(server, &topic);
    super::link::draw(&in_app);
    output::note(format!(
        "In the ntfy app on {person}'s phone, subscribe to this topic. On Android, scanning the code does that.\n{}\n\n\
         Whoever knows it can read {person}'s pages and acknowledge them. Let its highest priority override Do Not \
         Disturb, and then send /testpage in a chat.\n",
        indented(&address)
    ));
    output::print(&ending)
}
