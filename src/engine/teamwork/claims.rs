//! Exclusive, expiring holds on files, folders and sections.

use crate::domain::{
    Bearer, Claim, ClaimId, Event, EventKind, Refusal, Resource, Span, TeamName, between, later, refusal, spoken,
};
use crate::engine::access::roster::{self, Speaker};
use crate::engine::{Engine, Op, Result};
use crate::store;
use crate::wire::{ClaimAction, ClaimActionBody, NewClaim};

const USUAL_TTL: Span = Span::minutes(30);

pub async fn list(engine: &Engine, team: &TeamName) -> Result<Vec<Claim>> {
    Ok(store::claims::held(&mut *engine.read().await?, team, engine.clock.now()).await?)
}

/// Claiming what one already holds renews it.
pub async fn take(op: &mut Op, speaker: &Speaker, input: NewClaim) -> Result<Claim> {
    let Speaker { team, name, .. } = speaker;
    let resource = refusal::title("resource", &input.resource)?;
    let wanted = Resource::read(&resource);
    let held = store::claims::around(&mut op.tx, &team.name, &wanted, op.now).await?;
    if let Some(other) =
        held.iter().find(|claim| claim.from != *name && Resource::read(&claim.resource).overlaps(&wanted))
    {
        let (holder, left) = (&other.from, spoken(between(op.now, other.expires_at)));
        let detail = format!(
            "{holder} holds `{}` for {left} more. Work on something else, or ask {holder} to release it.",
            other.resource
        );
        return Err(Refusal::Conflict(detail).into());
    }
    let id = held
        .into_iter()
        .find(|claim| Resource::read(&claim.resource) == wanted)
        .map_or_else(ClaimId::new, |own| own.id);
    let expires_at = later(op.now, input.ttl.unwrap_or(USUAL_TTL).0);
    save(op, speaker, Claim { id, team: team.name.clone(), from: name.clone(), resource, expires_at }).await
}

pub async fn perform(
    op: &mut Op,
    bearer: &Bearer,
    id: &ClaimId,
    action: ClaimAction,
    input: ClaimActionBody,
) -> Result<Claim> {
    let gone = || Refusal::NotFound(format!("There is no claim `{id}`. If it has expired, claim the resource again."));
    let claim = store::claims::get(&mut op.tx, id, op.now).await?.ok_or_else(gone)?;
    let speaker = roster::speaker(op, bearer, &claim.team, &input.from).await?;
    let oversees =
        matches!(action, ClaimAction::Release) && speaker.team.supervisor_of(&claim.from) == Some(&speaker.name);
    if speaker.name != claim.from && !oversees {
        let detail = format!("This claim is {}'s. Ask them, or wait until it expires.", claim.from);
        return Err(Refusal::Forbidden(detail).into());
    }
    let expires_at = match action {
        ClaimAction::Renew => later(op.now, input.ttl.unwrap_or(USUAL_TTL).0),
        ClaimAction::Release => op.now,
    };
    save(op, &speaker, Claim { expires_at, ..claim }).await
}

async fn save(op: &mut Op, speaker: &Speaker, claim: Claim) -> Result<Claim> {
    store::claims::put(&mut op.tx, &claim).await?;
    let kind = if claim.expires_at > op.now { EventKind::Claimed } else { EventKind::Released };
    op.record(Event::new(kind, &claim.team, op.now).by_actor(&speaker.actor()).saying(&claim.resource)).await?;
    Ok(claim)
}
