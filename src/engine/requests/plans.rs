//! Plans and permissions.

use crate::config::Approver;
use crate::domain::{Addressee, Approval, Collection, Detail, Kind, Refusal, Request, limits, refusal};
use crate::engine::access::roster::Speaker;
use crate::engine::delivery::posting;
use crate::engine::{Op, Result, files, requests};
use crate::store::{self, values};
use crate::wire::NewPlan;

pub async fn submit(op: &mut Op, speaker: &Speaker, kind: Kind, input: NewPlan) -> Result<Request> {
    let Speaker { team, name, .. } = speaker;
    let title = refusal::title("title", &input.title)?;
    refusal::filled("body", &input.body)?;
    if kind == Kind::Permission && input.expires_in.is_none() {
        let detail = "A permission needs `expires_in`: how long the tool call will wait, like \"10m\".";
        return Err(Refusal::invalid("expires_in", detail).into());
    }
    if input
        .session_rule
        .as_ref()
        .is_some_and(|rule| rule.trim().is_empty() || rule.chars().count() > limits::RULE_CHARS)
    {
        let detail = format!(
            "`session_rule` must have from 1 to {} characters, all of which the card shows.",
            limits::RULE_CHARS
        );
        return Err(Refusal::invalid("session_rule", detail).into());
    }
    let by_supervisor =
        kind == Kind::Plan && team.agents.get(name).is_some_and(|agent| agent.plan_approval == Approver::Supervisor);
    let to = team.supervisor_of(name).filter(|_| by_supervisor).cloned().map_or(Addressee::People, Addressee::Agent);
    let base = Request::new(kind, team.name.clone(), name.clone(), to, op.now);
    let request = Request {
        title,
        body: input.body,
        priority: input.priority.unwrap_or(base.priority),
        expires_in: input.expires_in,
        ring_after: input.ring_after,
        thread: input.thread,
        joinable: input.join,
        collection: input.collects.then_some(Collection::Expected),
        files: files::named(op, &team.name, &input.files).await?,
        detail: Detail::Approval(Approval {
            editable: input.editable,
            session_rule: input.session_rule,
            ..Approval::default()
        }),
        ..base
    };
    requests::open(op, speaker, request).await
}

/// Has the cards of waiting plans show the count that a new config makes.
pub async fn recount(op: &mut Op) -> Result<()> {
    for team in op.config.clone().teams.values() {
        let (stored, now) = (values::team_quorum(&team.name), (team.quorum(), team.approvers.clone()));
        if stored.get(&mut op.tx).await?.is_some_and(|before| before != now) {
            for plan in store::requests::waiting(&mut op.tx, &team.name).await? {
                if plan.kind == Kind::Plan {
                    posting::refresh(op, team, &plan).await?;
                }
            }
        }
        stored.set(&mut op.tx, &now).await?;
    }
    Ok(())
}
