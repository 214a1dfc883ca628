//! The mechanism that every kind of request shares, and loading one to act on.

pub mod actions;
pub mod callbacks;
pub mod calls;
mod changes;
pub mod comments;
pub mod deadline;
pub mod decisions;
pub mod escalations;
pub mod handoffs;
mod hops;
pub mod mail;
mod opening;
mod outcomes;
pub mod passing;
pub mod permissions;
pub mod pickup;
pub mod plans;
pub mod reviews;
pub mod turns;
pub mod views;

use std::sync::Arc;

pub use self::changes::{ActWithFiles, act};
pub use self::opening::{note_called, open, pass_on};
pub use self::outcomes::{LONGEST_ON_CARD, end};
use super::{Op, Result};
use crate::config::Team;
use crate::domain::{Outcome, Refusal, Request, RequestId, State};
use crate::store;

pub fn unknown(id: &RequestId) -> Refusal {
    Refusal::NotFound(format!("There is no request `{id}`."))
}

/// Loads a request to act on. One whose time is up expires first, whether or not its timer has fired.
pub async fn load(op: &mut Op, id: &RequestId) -> Result<(Arc<Team>, Request)> {
    let mut request = store::requests::get(&mut op.tx, id).await?.ok_or_else(|| unknown(id))?;
    let team = op.config.team(&request.team)?;
    if request.state.is_waiting() && request.expires_at.is_some_and(|deadline| deadline <= op.now) {
        let outcome = Outcome::of_bridge(None, op.now);
        end(op, &team, &mut request, State::Expired, outcome).await?;
    }
    Ok((team, request))
}

/// The request that a caller named as `thread`.
pub async fn thread_named(op: &mut Op, team: &Team, id: &RequestId) -> Result<Request> {
    let found = store::requests::get(&mut op.tx, id).await?.filter(|request| request.team == team.name);
    let detail = || format!("`thread` must be the id of one of this team's requests, and `{id}` is none.");
    Ok(found.ok_or_else(|| Refusal::invalid("thread", detail()))?)
}
