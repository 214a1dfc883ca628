//! `crewline request list` lists and searches requests.

use chrono::Utc;

use super::output::{self, Format, table};
use super::{Context, Result, show};
use crate::client::Client;
use crate::domain::{AgentName, KindName, PersonName, RequestId, TeamName};
use crate::wire::{Items, RequestPage, RequestView};

#[derive(clap::Args)]
pub struct Args {
    /// Words that must all be in its title, text or answer. A search covers finished requests too
    words: Vec<String>,
    /// waiting, finished, all, or one state such as approved
    #[arg(long)]
    state: Option<String>,
    #[arg(long, ignore_case = true)]
    kind: Option<KindName>,
    /// Only those that this agent wrote
    #[arg(long, value_name = "NAME")]
    from: Option<AgentName>,
    /// Only those that this agent wrote or was given
    #[arg(long, value_name = "NAME")]
    agent: Option<AgentName>,
    /// Only those that this person wrote, was asked by name, decided or acknowledged
    #[arg(long, value_name = "NAME")]
    person: Option<PersonName>,
    /// Show at most this many of each team
    #[arg(long, value_name = "COUNT")]
    limit: Option<usize>,
    /// Go on behind this request
    #[arg(long, value_name = "ID")]
    after: Option<RequestId>,
}

pub async fn run(args: Args, context: &Context, format: Format) -> Result {
    let (client, words) = (context.client()?, (!args.words.is_empty()).then(|| args.words.join(" ")));
    let teams = match (context.named_team()?, &args.after) {
        (Some(team), _) => vec![team],
        (None, Some(id)) => vec![client.request(id).await?.team],
        (None, None) => client.teams().await?,
    };
    let query = [
        ("state", args.state.or(words.as_ref().map(|_| "all".into()))),
        ("q", words),
        ("kind", args.kind.map(|kind| kind.to_string())),
        ("from", args.from.map(|name| name.to_string())),
        ("agent", args.agent.map(|name| name.to_string())),
        ("person", args.person.map(|name| name.to_string())),
    ];
    let query: Vec<_> = query.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
    let mut items = Vec::new();
    for team in teams {
        let page = fill_page(&client, &team, &query, args.limit, args.after.clone()).await?;
        page.next.iter().for_each(|next| output::note(format!("Team {team} has more. Go on with --after {next}")));
        items.extend(page.items);
    }
    let row = |request: &RequestView| {
        [
            request.id.to_string(),
            request.team.to_string(),
            request.kind.to_string(),
            request.state.to_string(),
            request.from.to_string(),
            if request.state.is_waiting() { show::awaited(request) } else { String::new() },
            output::age(request.created_at, Utc::now()),
            request.title.clone(),
        ]
    };
    let headings = ["ID", "TEAM", "KIND", "STATE", "FROM", "WAITS FOR", "AGE", "TITLE"];
    let none = if query.is_empty() && args.after.is_none() { "Nothing waits." } else { "Nothing matches." };
    format.print(&Items { items }, |list| table(headings, list.items.iter().map(row), none))
}

/// A search's page may end before it is full, so this asks for as many as it takes.
async fn fill_page(
    client: &Client,
    team: &TeamName,
    filters: &[(&'static str, String)],
    limit: Option<usize>,
    after: Option<RequestId>,
) -> Result<RequestPage> {
    let mut page = RequestPage { items: Vec::new(), next: after };
    loop {
        let mut query = filters.to_vec();
        query.extend(limit.map(|limit| ("limit", (limit - page.items.len()).to_string())));
        query.extend(page.next.map(|id| ("after", id.to_string())));
        let RequestPage { items, next } = client.get(&format!("/v1/teams/{team}/requests"), &query).await?;
        page.items.extend(items);
        page.next = next;
        if page.next.is_none() || limit.is_some_and(|limit| page.items.len() >= limit) {
            return Ok(page);
        }
    }
}
