//! `crewline token` makes, lists and revokes tokens.

use super::output::{self, Format, table, when};
use super::{Context, Exit, Result};
use crate::domain::{Access, AgentName, Bearer, TokenId};
use crate::wire::{Empty, IssuedToken, Items, NewToken};

/// Make, list and revoke tokens. This takes the admin token
#[derive(clap::Args)]
#[command(after_help = "Example:\n  crewline token create --team shop --agent coder")]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Make a token for one team or one agent, and print it. It can't be shown again
    #[command(after_help = "Example:\n  export CREWLINE_TOKEN=$(crewline token create --team shop --agent coder)")]
    Create {
        /// The one agent that it speaks for [default: any agent of the team]
        #[arg(long)]
        agent: Option<AgentName>,
        /// A reminder of what it is for
        #[arg(long, value_name = "TEXT")]
        label: Option<String>,
    },
    /// List the tokens, without their secrets
    #[command(after_help = "Example:\n  crewline token list")]
    List,
    /// End a token at once
    #[command(after_help = "Example:\n  crewline token revoke w3n8c5rt2b")]
    Revoke {
        /// Its id, as `crewline token list` shows it
        id: TokenId,
    },
}

pub async fn run(Args { verb, format }: Args, context: &Context) -> Result {
    let client = context.admin_client()?;
    match verb {
        Verb::Create { agent, label } => {
            // Ignoring `--as` would give a token that is wider than was meant.
            let agent = agent.or_else(|| context.speaker.clone());
            let wanted = NewToken { team: context.team(&client).await?, agent, label };
            let issued: IssuedToken = client.post("/v1/tokens", &wanted).await?;
            format.print(&issued, |issued| issued.token.clone())?;
            let bearer = &issued.bearer;
            output::note(format!("Token {} speaks as {}. It is shown only now.", bearer.id, scope(bearer)));
            Ok(Exit::Success)
        }
        Verb::List => format.print(&client.get("/v1/tokens", &[]).await?, |all: &Items<Bearer>| listing(&all.items)),
        Verb::Revoke { id } => {
            let bearer: Bearer = client.post(&format!("/v1/tokens/{id}/revoke"), &Empty {}).await?;
            output::note(format!("Token {id}, which spoke as {}, is revoked.", scope(&bearer)));
            format.print(&bearer, |_| String::new())
        }
    }
}

pub(super) fn listing(bearers: &[Bearer]) -> String {
    table(["ID", "SPEAKS AS", "STATE", "CREATED", "LABEL"], bearers.iter().map(row), "There are no tokens.")
}

fn scope(bearer: &Bearer) -> String {
    match &bearer.access {
        Access::Admin => "the admin".into(),
        Access::Agents => "any agent".into(),
        Access::Team { team } => format!("any agent of {team}"),
        Access::Agent { team, agent } => format!("{agent} of {team}"),
    }
}

fn row(bearer: &Bearer) -> [String; 5] {
    let state = if bearer.revoked { "revoked" } else { "valid" };
    [bearer.id.to_string(), scope(bearer), state.into(), when(bearer.created_at), bearer.label.clone()]
}
