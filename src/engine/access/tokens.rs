//! Makes and checks tokens. The database holds only their hashes.

use super::roster;
use crate::domain::access::new_token;
use crate::domain::{Access, Grant, LaunchRecord, Refusal, TokenId, refusal};
use crate::engine::{Engine, Op, Result};
use crate::secrets;
use crate::store::{self, StoreError, Topic};
use crate::wire::{IssuedToken, NewToken};

fn grant(op: &Op, access: Access, label: &str) -> Grant {
    Grant { id: TokenId::new(), access, label: label.into(), created_at: op.now, launch: None, revoked: false }
}

/// Returns the secret, which can't be had again.
pub async fn issue(op: &mut Op, input: NewToken) -> Result<IssuedToken> {
    let team = op.config.team(&input.team)?;
    let access = match &input.agent {
        Some(agent) => {
            let agent = roster::find(&mut op.tx, &op.config, &team, agent, "agent").await?.name;
            Access::Agent { team: team.name.clone(), agent }
        }
        None => Access::Team { team: team.name.clone() },
    };
    let label = input.label.map(|label| refusal::title("label", &label)).transpose()?.unwrap_or_default();
    let (token, grant) = (new_token(), grant(op, access, &label));
    store::tokens::add(&mut op.tx, &token, &grant).await?;
    Ok(IssuedToken { token, grant })
}

/// A token for the launched agent alone, and its id. A process that is `kept` from an earlier turn has its secret already.
pub async fn for_launch(op: &mut Op, record: &LaunchRecord, kept: Option<&str>) -> Result<(TokenId, String)> {
    let access = Access::Agent { team: record.team.clone(), agent: record.agent.clone() };
    let (token, grant) = (
        kept.map_or_else(new_token, Into::into),
        Grant { launch: Some(record.request.clone()), ..grant(op, access, "launch") },
    );
    store::tokens::add(&mut op.tx, &token, &grant).await?;
    Ok((grant.id, token))
}

/// Oldest first, without those of running launches.
pub async fn list(engine: &Engine) -> Result<Vec<Grant>> {
    let mut grants = store::tokens::all(&mut *engine.read().await?).await?;
    grants.retain(|grant| grant.launch.is_none());
    grants.sort_by_key(|grant| grant.created_at);
    Ok(grants)
}

pub async fn revoke(op: &mut Op, id: &TokenId) -> Result<Grant> {
    let found =
        store::tokens::all(&mut op.tx).await?.into_iter().find(|grant| grant.id == *id && grant.launch.is_none());
    let unknown = || Refusal::NotFound(format!("There is no token `{id}`. `crewline token list` shows the ids."));
    let grant = Grant { revoked: true, ..found.ok_or_else(unknown)? };
    store::tokens::update(&mut op.tx, &grant).await?;
    Ok(grant)
}

/// Makes a token from a file in the state folder valid, unless it has been revoked. Returns whether it is valid.
pub async fn adopt(op: &mut Op, token: &str, access: Access, file_name: &str) -> Result<bool> {
    secrets::remember(token);
    if let Some(known) = store::tokens::find(&mut op.tx, token).await? {
        return Ok(!known.revoked);
    }
    let grant = grant(op, access, file_name);
    store::tokens::add(&mut op.tx, token, &grant).await?;
    Ok(true)
}

pub async fn authenticate(engine: &Engine, token: &str) -> store::Result<Option<Grant>> {
    if !engine.health.is_prepared() {
        return Err(StoreError::outage("the database has been away since the start"));
    }
    Ok(store::tokens::find(&mut *engine.read().await?, token).await?.filter(|grant| !grant.revoked))
}

/// Returns once the token, whose id is `id`, is no longer valid, whichever replica ends it.
pub async fn ended(engine: &Engine, id: &TokenId, token: &str) -> Result<()> {
    let is_valid = async || Ok(authenticate(engine, token).await?.is_some());
    engine.wait_for(Topic::Token(id.clone()), std::future::pending(), is_valid, |valid| !valid).await.map(drop)
}
