//! `crewline grant` lists and revokes grants.

use super::output::{self, Format, table, when};
use super::{Context, Result};
use crate::domain::{Grant, GrantId};
use crate::wire::{Empty, GrantPage};

/// List and revoke what people have allowed for more than one call
#[derive(clap::Args)]
#[command(after_help = "Example:\n  crewline grant list")]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// List the team's grants with their uses, newest first
    #[command(after_help = "Example:\n  crewline grant list --team shop")]
    List,
    /// End a grant at once. This takes the admin token
    #[command(after_help = "Example:\n  crewline grant revoke w3n8c5rt2b")]
    Revoke {
        /// Its id, as `crewline grant list` shows it
        id: GrantId,
    },
}

pub async fn run(Args { verb, format }: Args, context: &Context) -> Result {
    if let Verb::Revoke { id } = verb {
        let grant: Grant = context.admin_client()?.post(&format!("/v1/grants/{id}/revoke"), &Empty {}).await?;
        output::note(grant.revoked());
        return format.print(&grant, |_| String::new());
    }
    let client = context.client()?;
    let path = format!("/v1/teams/{}/grants", context.team(&client).await?);
    let mut all: GrantPage = client.get(&path, &[]).await?;
    while let Some(after) = all.next.take() {
        let page: GrantPage = client.get(&path, &[("after", after.to_string())]).await?;
        all.items.extend(page.items);
        all.next = page.next;
    }
    let row = |Grant { id, agent, scope, by, uses, expires_at, title, .. }: &Grant| {
        [
            id.to_string(),
            agent.to_string(),
            scope.clone(),
            by.to_string(),
            uses.to_string(),
            when(*expires_at),
            title.clone(),
        ]
    };
    let headings = ["ID", "AGENT", "SCOPE", "BY", "USES", "UNTIL", "CALL"];
    format.print(&all, |all| table(headings, all.items.iter().map(row), "There are no grants."))
}
