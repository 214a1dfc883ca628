//! Makes and checks tokens. The database holds only their hashes.

use super::roster;
use crate::domain::access::token::new_token;
use crate::domain::{Access, Bearer, LaunchRecord, Refusal, TokenId, refusal};
use crate::engine::{Engine, Op, Result};
use crate::secrets;
use crate::store::{self, StoreError, Topic};
use crate::wire::{IssuedToken, NewToken};

fn bearer(op: &Op, access: Access, label: &str) -> Bearer {
    Bearer { id: TokenId::new(), access, label: label.into(), created_at: op.now, launch: None, revoked: false }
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
    let (token, bearer) = (new_token(), bearer(op, access, &label));
    store::tokens::add(&mut op.tx, &token, &bearer).await?;
    Ok(IssuedToken { token, bearer })
}

/// A token for the launched agent alone, and its id. A process that is `kept` from an earlier turn has its secret already.
pub async fn for_launch(op: &mut Op, record: &LaunchRecord, kept: Option<&str>) -> Result<(TokenId, String)> {
    let access = Access::Agent { team: record.team.clone(), agent: record.agent.clone() };
    let token = kept.map_or_else(new_token, Into::into);
    let bearer = Bearer { launch: Some(record.request.clone()), ..bearer(op, access, "launch") };
    store::tokens::add(&mut op.tx, &token, &bearer).await?;
    Ok((bearer.id, token))
}

/// Oldest first, without those of running launches.
pub async fn list(engine: &Engine) -> Result<Vec<Bearer>> {
    let mut bearers = store::tokens::all(&mut *engine.read().await?).await?;
    bearers.retain(|bearer| bearer.launch.is_none());
    bearers.sort_by_key(|bearer| bearer.created_at);
    Ok(bearers)
}

pub async fn revoke(op: &mut Op, id: &TokenId) -> Result<Bearer> {
    let found = store::tokens::get(&mut op.tx, id).await?.filter(|bearer| bearer.launch.is_none());
    let unknown = || Refusal::NotFound(format!("There is no token `{id}`. `crewline token list` shows the ids."));
    let bearer = Bearer { revoked: true, ..found.ok_or_else(unknown)? };
    store::tokens::update(&mut op.tx, &bearer).await?;
    Ok(bearer)
}

/// Makes a token from a file in the state folder valid, unless it has been revoked. Returns whether it is valid.
pub async fn adopt(op: &mut Op, token: &str, access: Access, file_name: &str) -> Result<bool> {
    secrets::remember(token);
    if let Some(known) = store::tokens::find(&mut op.tx, token).await? {
        return Ok(!known.revoked);
    }
    let bearer = bearer(op, access, file_name);
    store::tokens::add(&mut op.tx, token, &bearer).await?;
    Ok(true)
}

pub async fn authenticate(engine: &Engine, token: &str) -> store::Result<Option<Bearer>> {
    if !engine.health.is_prepared() {
        return Err(StoreError::outage("the database has been away since the start"));
    }
    Ok(store::tokens::find(&mut *engine.read().await?, token).await?.filter(|bearer| !bearer.revoked))
}

/// Returns once the token, whose id is `id`, is no longer valid, whichever replica ends it.
pub async fn ended(engine: &Engine, id: &TokenId, token: &str) -> Result<()> {
    let is_valid = async || Ok(authenticate(engine, token).await?.is_some());
    engine.wait_for(Topic::Token(id.clone()), std::future::pending(), is_valid, |valid| !valid).await.map(drop)
}
