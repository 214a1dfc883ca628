//! Makes and checks tokens. The database holds only their hashes.

use super::{Engine, Op, Result};
use crate::domain::access::{Access, Grant, new_token};
use crate::domain::ids::TokenId;
use crate::store;

fn grant(op: &Op, access: Access, label: &str) -> Grant {
    Grant { id: TokenId::new(), access, label: label.into(), created_at: op.now, launch: None, revoked: false }
}

/// Returns the secret, which can't be had again.
pub async fn create(op: &mut Op, access: Access, label: &str) -> Result<(String, Grant)> {
    let (token, grant) = (new_token(), grant(op, access, label));
    store::tokens::add(&mut op.tx, &token, &grant).await?;
    Ok((token, grant))
}

/// Makes a token from a file in the state folder valid.
pub async fn adopt(op: &mut Op, token: &str, access: Access, file_name: &str) -> Result<()> {
    let grant = grant(op, access, file_name);
    Ok(store::tokens::add(&mut op.tx, token, &grant).await?)
}

pub async fn authenticate(engine: &Engine, token: &str) -> store::Result<Option<Grant>> {
    Ok(store::tokens::find(&mut *engine.store.read().await?, token).await?.filter(|grant| !grant.revoked))
}
