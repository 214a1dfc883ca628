//! Permissions: the bridge words a tool call's card, and asks nobody what has been asked or granted already.

use std::path::Path;
use std::time::Duration;

use super::{callbacks, load, plans};
use crate::config::Team;
use crate::domain::access::grant::{AskedCall, Term, session_scope};
use crate::domain::conversations::tool_call::{Origin, ToolCall};
use crate::domain::requests::selection::Selection;
use crate::domain::requests::summary::Reference;
use crate::domain::{
    Event, EventKind, Grant, Kind, KindName, Outcome, Refusal, Request, RequestId, Span, State, counted, later, limits,
    listed, refusal, sha256,
};
use crate::engine::access::grants;
use crate::engine::access::roster::Speaker;
use crate::engine::{Op, Result, requests};
use crate::store::requests::Cursor;
use crate::store::{self, facts};
use crate::wire::NewPlan;

/// How long a call waits that blocks work which nobody is watching.
const BLOCKED_FOR: Span = Span::minutes(7 * 24 * 60);
/// How long a Deny of such a call stands, and how long an Allow waits to be used.
const VERDICT_STANDS: Duration = Duration::from_secs(24 * 3600);
/// In one check-in, for an agent that tries one way after another.
const MOST_IN_CHECKIN: usize = 5;
const FOLDER_BYTES: usize = 4096;

/// Fills in the title and body of one that names its tool. Comparing texts is slow, so this needs no operation.
pub fn word(input: &mut NewPlan) -> Result<Option<AskedCall>, Refusal> {
    let Some(tool) = input.tool.take() else { return Ok(None) };
    if !(input.title.is_empty() && input.body.is_empty()) || input.editable {
        let detail = "With `tool`, the bridge words the card. Leave out `title`, `body` and `editable`.";
        return Err(Refusal::invalid("tool", detail));
    }
    let (value, notes) = (input.input.take().unwrap_or_default(), input.notes.take());
    // An ACP agent need not name its tool.
    if notes.is_none() || !tool.is_empty() {
        refusal::title("tool", &tool)?;
    }
    let (scope, folder) = (input.scope.take(), input.folder.take());
    scope.as_deref().map(|scope| refusal::title("scope", scope)).transpose()?;
    if [&scope, &folder].into_iter().flatten().any(|text| text.len() > FOLDER_BYTES) {
        return Err(Refusal::invalid("folder", "`folder` and `scope` are limited to 4 KiB."));
    }
    let (project, teammate) = notes.as_ref().map(|it| (it.project.clone(), it.teammate.clone())).unwrap_or_default();
    let home = notes.as_ref().and_then(|notes| notes.home.clone()).filter(|home| home.len() > 1);
    let shown_folder =
        folder.as_ref().map(|folder| match home.and_then(|home| Path::new(folder).strip_prefix(home).ok()) {
            Some(inside) => format!("~/{}", inside.display()),
            None => folder.clone(),
        });
    let call = notes.map_or_else(|| ToolCall::named(&tool, &value), |notes| ToolCall::noted(&tool, &value, notes));
    let origin = Origin { project, teammate, ..Origin::default() };
    (input.title, input.body) = (origin.titled(&call.summary()), call.body(&origin));
    refusal::bounded("input", &input.body)?;
    // The bridge keeps a launched session's rule, so it doesn't take the caller's word for what that covers.
    if input.work.is_some() && !folder.as_ref().is_some_and(|folder| call.only_edits_under(folder.as_ref())) {
        input.session_rule = None;
    }
    let term = if input.session_rule.is_some() { Term::Session } else { Term::ThirtyDays };
    let own_rule = call.command.as_ref().map(|command| format!("{tool}({command})"));
    Ok(Some(AskedCall {
        is_rule_exact: own_rule.is_some_and(|own| input.session_rule == Some(own)),
        // Nothing would end a session that the bridge knows nothing of.
        term: Some(term).filter(|_| call.can_be_granted() && (term != Term::Session || input.work.is_some())),
        sha256: call.sha256(),
        purpose: call.purpose,
        work: input.work.take(),
        tool,
        folder,
        shown_folder,
        scope,
        ..AskedCall::default()
    }))
}

/// `call` is what [`word`] made of the input.
pub async fn submit(op: &mut Op, speaker: &Speaker, mut input: NewPlan, call: Option<AskedCall>) -> Result<Request> {
    let Some(mut call) = call else { return plans::submit(op, speaker, KindName::Permission, input).await };
    let work = match call.work.clone() {
        Some(id) => place(op, speaker, &id, &mut call, &mut input).await?,
        None => None,
    };
    call.earlier_reason = late_reason(op, speaker, &call).await?;
    let mut request = plans::build(op, speaker, KindName::Permission, input).await?;
    if let Some(approval) = request.kind.approval_mut() {
        // A grant can't say which option it stands for, nor stand in for stricter rules.
        let is_plain = approval.rules.is_empty() && !approval.has_option_that(true);
        call.term = call.term.filter(|_| is_plain && call.scope.is_some());
        approval.call = Some(Box::new(call));
    }
    let earlier = match &work {
        Some(work) => repeated(op, &mut request, work).await?,
        None => None,
    };
    let request = match earlier {
        Some(earlier) => earlier,
        None if let Some(grant) = grants::take_use(op, &request).await? => {
            return allow_at_once(op, speaker, request, &grant).await;
        }
        None => requests::open(op, speaker, request).await?,
    };
    if let Some(mut work) = work.filter(|_| request.state != State::Approved)
        && let Some(asked) = work.kind.work_mut().map(|work| &mut work.permissions)
        && !asked.contains(&request.id)
    {
        asked.push(request.id.clone());
        if asked.len() > MOST_IN_CHECKIN && request.call().is_some_and(|call| call.outlives_launch) {
            let detail = format!("It has been blocked on {} already.", counted(MOST_IN_CHECKIN, "other call"));
            return Err(Refusal::TooMany(detail).into());
        }
        asked.drain(..asked.len().saturating_sub(limits::OPEN_PERMISSIONS));
        store::requests::put(&mut op.tx, &work).await?;
    }
    Ok(request)
}

/// Gives a call the scope and thread of its work. Returns that work if it would be blocked with nobody watching.
async fn place(
    op: &mut Op,
    speaker: &Speaker,
    id: &RequestId,
    call: &mut AskedCall,
    input: &mut NewPlan,
) -> Result<Option<Request>> {
    let is_own = |work: &Request| work.team == speaker.team.name && work.to.agent() == Some(&speaker.name);
    let work = store::requests::get(&mut op.tx, id).await?.filter(|work| is_own(work) && work.state.is_waiting());
    let work = work.ok_or_else(|| Refusal::invalid("work", format!("`{id}` does not wait for {}.", speaker.name)))?;
    input.thread = Some(work.id.clone());
    let lasting_scope = match &work.kind {
        _ if work.is_investigation() => {
            return Err(Refusal::Forbidden("An alert's investigation asks nobody.".into()).into());
        }
        Kind::CheckinCall(asked, run) => {
            (input.thread, call.outlives_launch) = (asked.permissions.first().cloned(), true);
            store::runs::get(&mut op.tx, run).await?.map(|run| format!("check-in {}", run.checkin))
        }
        Kind::Turn(_, turn) => turn.scope.clone(),
        // Edits seldom come twice, so theirs stays the rule for a session.
        Kind::Handoff(_) | Kind::Call(_) if input.session_rule.is_none() => {
            Some(format!("{}s from {}", work.kind, work.from))
        }
        _ => None,
    };
    let is_unwatched = lasting_scope.is_some() || work.kind.is_handoff() || work.kind.is_call();
    if lasting_scope.is_some() {
        input.session_rule = None;
    }
    call.term = call.term.map(|_| if lasting_scope.is_some() { Term::ThirtyDays } else { Term::Session });
    call.scope = lasting_scope.or_else(|| Some(session_scope(if work.kind.is_turn() { work.root() } else { id })));
    input.expires_in = if is_unwatched { Some(BLOCKED_FOR) } else { input.expires_in };
    Ok(is_unwatched.then_some(work))
}

/// The earlier permission for the same call, if it answers this one: it still waits, it was denied lately, or it was
/// allowed after its author had gone and is yet to be used. Otherwise the next repeat is to find this one.
async fn repeated(op: &mut Op, request: &mut Request, work: &Request) -> Result<Option<Request>> {
    let Some(key) = request.call_key() else { return Ok(None) };
    let found = store::requests::with_fingerprint(&mut op.tx, &key).await?;
    request.fingerprint = Some(key);
    let Some(found) = found else { return Ok(None) };
    let (team, mut earlier) = load(op, &found.id).await?;
    let AskedCall { outlives_launch, work: earlier_work, .. } = earlier.call().cloned().unwrap_or_default();
    let Some(outcome) = earlier.outcome.clone() else {
        if work.kind.is_checkin_call() {
            return Ok(Some(earlier));
        }
        // Another handoff's is for that one to go on with.
        if !outlives_launch || !(work.kind.is_turn() || earlier_work.as_ref() == Some(&work.id)) {
            request.fingerprint = None;
            return Ok(None);
        }
        set_waiter(op, &mut earlier, &work.id, false).await?;
        return Ok(Some(earlier));
    };
    let stands = op.now < later(outcome.at, VERDICT_STANDS);
    if earlier.state == State::Rejected && stands {
        return Ok(Some(earlier));
    }
    earlier.fingerprint = None;
    op.save(&mut earlier).await?;
    if earlier.state != State::Approved || !outlives_launch {
        return Ok(None);
    }
    if let Some(id) = earlier_work.filter(|id| *id != work.id)
        && let Some(mut needless) = store::requests::get(&mut op.tx, &id).await?
        && needless.kind.is_turn()
        && needless.state == State::Open
    {
        let outcome = Outcome::of_bridge(Some("The call has been made already.".into()), op.now);
        requests::end(op, &team, &mut needless, State::Withdrawn, outcome).await?;
    }
    let is_by_approver = outcome.by.iter().all(|by| team.approvers.iter().any(|it| it.as_str() == by));
    // One that made a grant is left to that, which may have been revoked since.
    Ok((stands && is_by_approver && outcome.granted.is_none()).then_some(earlier))
}

/// Notes the work that a permission blocks, and whether that work's launch has ended without an answer to it.
pub async fn set_waiter(op: &mut Op, permission: &mut Request, work: &RequestId, has_gone: bool) -> Result<()> {
    if let Some(call) = permission.kind.approval_mut().and_then(|approval| approval.call.as_mut()) {
        (call.work, call.outlives_launch) = (Some(work.clone()), has_gone);
    }
    Ok(store::requests::put(&mut op.tx, permission).await?)
}

fn by_grant(op: &Op, grant: &Grant, permission: &Request) -> Outcome {
    let (by, sha256) = (vec![grant.by.to_string()], Some(sha256(&permission.body)));
    Outcome { by, sha256, grant: Some(grant.id.clone()), ..Outcome::of_bridge(None, op.now) }
}

/// It has no card, thread or timer, which leaves the record.
async fn allow_at_once(op: &mut Op, speaker: &Speaker, mut request: Request, grant: &Grant) -> Result<Request> {
    callbacks::check(&speaker.team, &request)?;
    if let Some(thread) = &request.thread {
        request.thread = Some(requests::thread_named(op, &speaker.team, thread).await?.root().clone());
    }
    (request.state, request.outcome) = (State::Approved, Some(by_grant(op, grant, &request)));
    (request.fingerprint, request.pickup) = (None, None);
    op.save(&mut request).await?;
    let submitted = Event::about(EventKind::Submitted, &request, op.now).by_actor(&speaker.actor());
    op.record(submitted.saying(&request.title).with(&request.files)).await?;
    let approved = Event::about(EventKind::Approved, &request, op.now).saying(format!("By grant {}", grant.id));
    op.record(Event { by: Some(grant.by.to_string()), ..approved }).await?;
    callbacks::queue(op, &request).await?;
    Ok(request)
}

/// Keeps what outlasts a permission's outcome: a grant, which also settles those like it, or a denial yet to be explained.
pub async fn settled(op: &mut Op, team: &Team, permission: &Request) -> Result<()> {
    if permission.call().is_some() && permission.lacks_reason() {
        facts::bare_denial(&team.name, &permission.from).set(&mut op.tx, &Some(permission.id.clone())).await?;
    }
    let Some(key) = grants::keep(op, team, permission).await? else { return Ok(()) };
    let mut alike = Cursor::over(Selection::referring_to(&team.name, Reference::Grant(key)));
    while let Some(mut other) = alike.next_whole(&mut op.tx).await? {
        // A comment may be an objection.
        if other.commented.is_none()
            && let Some(grant) = grants::take_use(op, &other).await?
        {
            let outcome = by_grant(op, &grant, &other);
            requests::end(op, team, &mut other, State::Approved, outcome).await?;
        }
    }
    Ok(())
}

/// Given once, with the next call in the scope of the one that was denied.
async fn late_reason(op: &mut Op, speaker: &Speaker, call: &AskedCall) -> Result<Option<String>> {
    let stored = facts::bare_denial(&speaker.team.name, &speaker.name);
    let Some(id) = stored.get(&mut op.tx).await?.flatten() else { return Ok(None) };
    let Some(denied) = store::requests::get(&mut op.tx, &id).await? else { return Ok(None) };
    let is_related = denied.call().is_some_and(|it| it.scope == call.scope);
    let Some(Outcome { by, text: Some(reason), .. }) = denied.outcome.as_ref().filter(|_| is_related) else {
        return Ok(None);
    };
    stored.set(&mut op.tx, &None).await?;
    Ok(Some(format!("{} denied {:?} earlier, and has since said why: {reason}", listed(by), denied.title)))
}
