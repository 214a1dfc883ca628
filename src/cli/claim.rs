//! `crewline claim` takes or releases a claim.

use super::output::{self, Format, table, unless_taken, when};
use super::{CommandError, Context, Exit, Result};
use crate::domain::{Claim, Resource, Span};
use crate::wire::{ClaimActionBody, Items, NewClaim};

/// Take sole hold of a file, a folder or a section, or list what is held
///
/// Exits 1 if another agent holds any of it. Claiming it again renews it.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  crewline claim --as coder \"docs/guide.md#Installing\" --ttl 20m && ./edit.sh
  crewline claim --as coder \"docs/guide.md#Installing\" --release
  crewline claim")]
pub struct Args {
    /// A path, or PATH#SECTION. Without one, the team's claims are listed
    resource: Option<String>,
    /// How long to hold it [default: 30m]
    #[arg(long, value_name = "DURATION", requires = "resource")]
    ttl: Option<Span>,
    /// Give it up
    #[arg(long, requires = "resource", conflicts_with = "ttl")]
    release: bool,
    #[command(flatten)]
    format: Format,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let client = context.client()?;
    let path = format!("/v1/teams/{}/claims", context.team(&client).await?);
    let Some(resource) = args.resource else {
        let row = |claim: &Claim| [claim.resource.clone(), claim.from.to_string(), when(claim.expires_at)];
        let claims: Items<Claim> = client.get(&path, &[]).await?;
        return args.format.print(&claims, |claims| {
            table(["RESOURCE", "HOLDER", "UNTIL"], claims.items.iter().map(row), "Nothing is claimed.")
        });
    };
    let from = context.agent()?;
    let claim: Claim = if args.release {
        let claims: Items<Claim> = client.get(&path, &[]).await?;
        let held = claims.items.into_iter().find(|claim| Resource::read(&claim.resource) == Resource::read(&resource));
        let held = held.ok_or_else(|| {
            CommandError::Usage(format!("Nobody holds {resource}. `crewline claim` lists what is held."))
        })?;
        client.post(&format!("/v1/claims/{}/release", held.id), &ClaimActionBody { from, ttl: None }).await?
    } else {
        let Some(claim): Option<Claim> =
            unless_taken(client.post(&path, &NewClaim { from, resource, ttl: args.ttl }).await)?
        else {
            return Ok(Exit::Negative);
        };
        output::note(format!("{} holds {} until {}.", claim.from, claim.resource, when(claim.expires_at)));
        claim
    };
    args.format.print(&claim, |_| String::new())
}
