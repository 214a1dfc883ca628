//! What `crewline serve` says first: how to get into the web inbox, and something to try.

use std::io::{self, IsTerminal, Write};

use crate::config::Config;
use crate::domain::PersonName;
use crate::engine::access::sessions;
use crate::engine::{self, Engine};

pub async fn greet(engine: &Engine) {
    let (config, url) = (engine.config(), sessions::inbox_url(engine));
    let person = sole_person(&config);
    // Output that isn't a terminal is a log, and a link must reach none.
    if let Some(person) = person.filter(|_| io::stdout().is_terminal())
        && show_link(engine, &url, person).await.is_ok()
    {
        return;
    }
    let name = person.map_or("PERSON".into(), |person| quoted(person.as_str()));
    tracing::info!("the web inbox is at {url}. `crewline login {name}` gives a link to sign in");
}

async fn show_link(engine: &Engine, url: &str, person: &PersonName) -> engine::Result<()> {
    let offer = engine.operate(async |op| sessions::ask_as_admin(op, url, person).await).await?;
    let greeting = format!(
        "\n  Sign in to the web inbox as {person}. The link works once, within {}:\n\n    {}\n\n\
         \x20 Then ask for an approval from another terminal, and answer in the browser:\n\n    {}\n\n\
         \x20 For a new link, run `crewline login {}`.\n",
        offer.expires_in,
        offer.url.unwrap_or_default(),
        first_command(&engine.config()),
        quoted(person.as_str()),
    );
    // A terminal that has gone away is no reason to stop the bridge.
    let _ = writeln!(io::stdout(), "{greeting}");
    Ok(())
}

/// Among several people there is no telling who is at the terminal.
fn sole_person(config: &Config) -> Option<&PersonName> {
    let person = config.people.keys().next().filter(|_| config.people.len() == 1)?;
    (sessions::accounts(config, person).is_empty() && !sessions::teams_of(config, person).is_empty()).then_some(person)
}

fn first_command(config: &Config) -> String {
    let mut words = vec!["crewline plan".to_owned()];
    words.extend(config.path.iter().map(|path| format!("--config {}", quoted(&path.to_string_lossy()))));
    let team = config.teams.values().find(|team| !team.approvers.is_empty());
    words.extend(team.filter(|_| config.teams.len() > 1).map(|team| format!("--team {}", quoted(team.name.as_str()))));
    let agent = team.and_then(|team| team.agents.keys().next()).map_or("coder", |agent| agent.as_str());
    words.push(format!("--as {} --title 'Say hello' --body 'Print a greeting.' && echo Hello", quoted(agent)));
    words.join(" ")
}

fn quoted(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}
