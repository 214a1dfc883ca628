//! Work whose launch ended while a permission was waiting. The card stays, and Allow starts the agent again.

use super::records;
use crate::config::Team;
use crate::domain::access::grant::session_scope;
use crate::domain::conversations::launch::allowed_prompt;
use crate::domain::{LaunchRecord, Note, Outcome, Priority, Request, State, Subject, stamp};
use crate::engine::conversations::unprompted::{self, BridgeTurn};
use crate::engine::delivery::posting::{self, Draft};
use crate::engine::requests::permissions;
use crate::engine::{Op, Result, requests};
use crate::store;

/// The permissions that this work waits for.
async fn waiting(op: &mut Op, work: &Request) -> Result<Vec<Request>> {
    let mut all = Vec::new();
    for id in work.work().into_iter().flat_map(|work| &work.permissions) {
        let blocks =
            |it: &Request| it.state.is_waiting() && it.call().is_some_and(|it| it.work == Some(work.id.clone()));
        all.extend(store::requests::get(&mut op.tx, id).await?.filter(blocks));
    }
    Ok(all)
}

/// For a launch that ends without an answer. Returns whether its work is set aside, and so must not fail.
pub async fn set_aside(op: &mut Op, team: &Team, record: &LaunchRecord, work: &Request, cause: &str) -> Result<bool> {
    let mut blocking = waiting(op, work).await?;
    for permission in &mut blocking {
        permissions::set_waiter(op, permission, &work.id, true).await?;
    }
    // The others go on in a new turn.
    if blocking.is_empty() || !(work.kind.is_handoff() || work.kind.is_call()) {
        return Ok(false);
    }
    records::discard(op, record).await?;
    let record = LaunchRecord { is_blocked: true, ..LaunchRecord::new(work, &record.agent) };
    store::launches::put(&mut op.tx, &record).await?;
    let note = Note::new("⏳", &record.agent, format!("waits for permission ({cause}). Allow starts it again."));
    posting::to_thread(op, team, work, Draft::note(note, Priority::Low)).await?;
    Ok(true)
}

pub async fn settled(op: &mut Op, team: &Team, request: &Request) -> Result<()> {
    match request.call().filter(|call| call.outlives_launch).and_then(|call| call.work.as_ref()) {
        Some(id) if let Some(work) = store::requests::get(&mut op.tx, id).await? => {
            go_on(op, team, request, work).await
        }
        _ if request.to.agent().is_some() => work_ended(op, team, request).await,
        _ => Ok(()),
    }
}

async fn work_ended(op: &mut Op, team: &Team, work: &Request) -> Result<()> {
    let goes_on_in_turn = work.kind.is_turn() || work.kind.is_checkin_call();
    if !goes_on_in_turn {
        store::grants::remove_scope(&mut op.tx, &team.name, &session_scope(&work.id)).await?;
        if let Some(record) = store::launches::get(&mut op.tx, &work.id).await?.filter(|record| record.is_blocked) {
            records::discard(op, &record).await?;
        }
    }
    for mut permission in waiting(op, work).await? {
        if !(goes_on_in_turn && permission.call().is_some_and(|call| call.outlives_launch)) {
            let outcome = Outcome::of_bridge(Some("The agent no longer waits for this.".into()), op.now);
            requests::end(op, team, &mut permission, State::Withdrawn, outcome).await?;
        }
    }
    Ok(())
}

async fn go_on(op: &mut Op, team: &Team, permission: &Request, mut work: Request) -> Result<()> {
    let is_allowed = permission.state == State::Approved;
    let allowed = allowed_prompt(permission, &stamp(op.now, team.zone));
    if work.kind.is_turn() || work.kind.is_checkin_call() {
        if is_allowed {
            let given = BridgeTurn {
                title: format!("Go on after: {}", permission.title),
                body: allowed,
                first_body: work.body,
                scope: permission.call().and_then(|call| call.scope.clone()),
                subject: Subject::Permission,
            };
            let turn = unprompted::give(op, team, &permission.from, permission.root(), given).await?;
            permissions::set_waiter(op, &mut permission.clone(), &turn, true).await?;
        }
        return Ok(());
    }
    match store::launches::get(&mut op.tx, &work.id).await?.filter(|record| record.is_blocked) {
        Some(record) if is_allowed => {
            let record = LaunchRecord { is_blocked: false, resume_prompt: Some(allowed), ..record };
            Ok(store::launches::put(&mut op.tx, &record).await?)
        }
        Some(_) if waiting(op, &work).await?.is_empty() => {
            let reason = permission.outcome.as_ref().and_then(|outcome| outcome.text.as_deref()).unwrap_or_default();
            let cause = format!("It needed {:?}, which was {}. {reason}", permission.title, permission.verdict());
            let outcome = Outcome::of_bridge(Some(cause.trim_end().into()), op.now);
            requests::end(op, team, &mut work, State::Failed, outcome).await
        }
        _ => Ok(()),
    }
}
