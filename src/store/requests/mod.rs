//! The `requests` and `revisions` tables, one request at a time. `lists.rs` has the questions about many.

mod counts;
mod lists;

pub use self::counts::{waiting_for, waiting_from};
pub use self::lists::{
    Backlog, Cursor, backlog, call_between, callees, first, groups, groups_in, oldest_in, page, summaries,
};
use super::{Db, Result, Topic, Tx, sql};
use crate::domain::requests::changes::RevisionText;
use crate::domain::requests::record::SummaryRecord;
use crate::domain::requests::summary::Summary;
use crate::domain::{AgentName, Comparison, Event, EventKind, Priority, Request, RequestId, TeamName, Time};

pub async fn put(tx: &mut Tx, request: &Request) -> Result<()> {
    tx.wake(Topic::Request(request.id.clone()));
    if let Some(run) = request.run().cloned().filter(|_| request.outcome.is_some()) {
        tx.wake(Topic::RunCalls(run));
    }
    let due =
        if request.to.agent().is_some() { request.work().and_then(|work| work.due_at) } else { request.expires_at };
    let mut request = request.clone();
    put_revisions(tx, &mut request).await?;
    let group = request.group_key();
    counts::follow(tx, &request, group).await?;
    let put = "INSERT INTO requests (id, team, kind, author, target, root, fingerprint, created_at, closed_at,
             state, urgent, stands_alone, audience, reference, due_at, active_at, data, summary)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18)
         ON CONFLICT (id) DO UPDATE SET target = $5, fingerprint = $7, closed_at = $9,
             state = $10, urgent = $11, stands_alone = $12, audience = $13, reference = $14,
             due_at = $15, data = $17, summary = $18,
             active_at = CASE WHEN requests.active_at > $16 THEN requests.active_at ELSE $16 END";
    let put = query!(
        put,
        &request.id,
        &request.team,
        request.kind.name(),
        &request.from,
        request.to.agent().map(AgentName::key).unwrap_or_default(),
        request.root(),
        request.fingerprint.clone(),
        request.created_at,
        request.outcome.as_ref().map(|outcome| outcome.at),
        request.state,
        request.priority == Priority::Urgent,
        request.is_top_level(),
        group.0,
        request.reference().filter(|_| request.state.is_waiting()).map(|reference| reference.key()),
        due,
        request.outcome.as_ref().map_or(request.revised_at(), |outcome| outcome.at),
        sql::json(&request)?,
        sql::json(&SummaryRecord::from(request))?
    );
    sql::write(tx, put).await
}

/// Moves a request and its thread's first to the top of the latest activity. The bridge's own doings don't count, and
/// [`put`] has seen to a request's own submission, revision and outcome.
pub(super) async fn note_activity(tx: &mut Tx, event: &Event) -> Result<()> {
    use EventKind::{Accepted, Acknowledged, Comment, Notice, Repeated, Reported, Voted};
    let (Some(id), Some(root), Some(_)) = (event.subject(), &event.thread, &event.by) else { return Ok(()) };
    if id == root && !matches!(event.kind, Accepted | Acknowledged | Comment | Notice | Repeated | Reported | Voted) {
        return Ok(());
    }
    let update = "UPDATE requests SET active_at = $1 WHERE id IN ($2, $3) AND active_at < $1";
    sql::write(tx, query!(update, event.at, id, root)).await
}

/// Moves the bodies of replaced revisions to their own table. They never change.
async fn put_revisions(tx: &mut Tx, request: &mut Request) -> Result<()> {
    let Some(approval) = request.kind.approval_mut() else { return Ok(()) };
    for (number, body) in approval.take_unstored_bodies() {
        let insert = "INSERT INTO revisions (request, revision, data) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
        sql::write(tx, query!(insert, &request.id, number, sql::json(&body)?)).await?;
    }
    Ok(())
}

pub async fn get(db: &mut Db, id: &RequestId) -> Result<Option<Request>> {
    sql::first(db, query!("SELECT data FROM requests WHERE id = $1", id)).await
}

pub async fn summary(db: &mut Db, id: &RequestId) -> Result<Option<Summary>> {
    sql::first(db, query!("SELECT summary FROM requests WHERE id = $1", id)).await
}

pub async fn revision(db: &mut Db, request: &Request, number: u32) -> Result<RevisionText> {
    let body = if request.replaced(number).is_some() {
        let select = "SELECT data FROM revisions WHERE request = $1 AND revision = $2";
        // An empty body has no row.
        sql::first(db, query!(select, &request.id, number)).await?.unwrap_or_default()
    } else {
        request.body.clone()
    };
    Ok(RevisionText { number, title: request.title_of(number).into(), body, files: request.files_of(number).into() })
}

/// A revision and the one before it, which is what its card shows. The first is compared with itself.
pub async fn leading_to(db: &mut Db, request: &Request, number: u32) -> Result<Comparison> {
    let from = revision(db, request, number.saturating_sub(1).max(1)).await?;
    Ok(Comparison { from, to: revision(db, request, number).await? })
}

pub async fn with_fingerprint(db: &mut Db, fingerprint: &str) -> Result<Option<Summary>> {
    let select = "SELECT summary FROM requests WHERE fingerprint = $1 ORDER BY created_at DESC LIMIT 1";
    sql::first(db, query!(select, fingerprint)).await
}

/// The bridge's own calls that wait, or that ended since `since`.
pub async fn calls_of_bridge(db: &mut Db, team: &TeamName, since: Time) -> Result<Vec<Request>> {
    let select = "SELECT data FROM requests WHERE team = $1 AND closed_at IS NULL AND kind = 'call' AND author = $2
         UNION ALL SELECT data FROM requests WHERE closed_at >= $3 AND team || '' = $1
             AND kind = 'call' AND author = $2";
    sql::all(db, query!(select, team, AgentName::bridge().key(), since)).await
}

/// Oldest first.
pub async fn waiting_in_thread(db: &mut Db, root: &RequestId) -> Result<Vec<Request>> {
    let select = "SELECT data FROM requests WHERE root = $1 AND closed_at IS NULL ORDER BY created_at, id";
    sql::all(db, query!(select, root)).await
}

pub async fn thread_has_waiting(db: &mut Db, root: &RequestId) -> Result<bool> {
    sql::exists(db, query!("SELECT 1 FROM requests WHERE root = $1 AND closed_at IS NULL LIMIT 1", root)).await
}
