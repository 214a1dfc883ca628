//! The `mail` table: agents' inboxes.

use super::{Db, Result, Topic, Tx, sql};
use crate::domain::limits::PAGE_BYTES;
use crate::domain::{AgentName, Mail, MailId, MailKind, RequestId, TeamName};

/// The values of `for_prompt`. Each takes in those below it.
const COMMENTS: i64 = 1;
const ALL_FROM_PEOPLE: i64 = 2;

pub async fn deliver(tx: &mut Tx, team: &TeamName, agent: &AgentName, mail: &Mail) -> Result<()> {
    tx.wake(Topic::Inbox(team.clone(), agent.clone()));
    let for_prompt = match mail.kind {
        _ if !mail.is_for_prompt() => 0,
        MailKind::Comment => COMMENTS,
        _ => ALL_FROM_PEOPLE,
    };
    let insert = "INSERT INTO mail (team, agent, position, id, request, data, for_prompt, has_files)
        
             VALUES ($1, $2, (SELECT COALESCE(MAX(position), 0) + 1 FROM mail WHERE team = $1 AND agent = $2), $3, $4, $5, $6, $7)";
    let insert = query!(insert, team, agent, &mail.id, mail.request_id.as_ref(), sql::json(mail)?, for_prompt);
    sql::write(tx, insert.bind(!mail.files.is_empty())).await
}

/// What is unread about one request.
pub async fn about(db: &mut Db, team: &TeamName, agent: &AgentName, request: &RequestId) -> Result<Vec<Mail>> {
    let select = "SELECT data FROM mail WHERE team = $1 AND agent = $2 AND request = $3";
    sql::all(db, query!(select, team, agent, request)).await
}

/// Takes back what the request itself wrote. What someone said in its thread stays.
pub async fn recall(tx: &mut Tx, team: &TeamName, agent: &AgentName, request: &RequestId) -> Result<()> {
    for mail in about(tx, team, agent, request).await? {
        if !matches!(mail.kind, MailKind::Message | MailKind::Broadcast | MailKind::Comment) {
            acknowledge(tx, team, agent, &mail.id).await?;
        }
    }
    Ok(())
}

/// Oldest first. It ends early once it holds [`PAGE_BYTES`].
pub async fn unread(db: &mut Db, team: &TeamName, agent: &AgentName, limit: usize) -> Result<Vec<Mail>> {
    /// PostgreSQL sends all of a statement's rows, however few are wanted.
    const BATCH: usize = 100;
    let select =
        "SELECT position, data FROM mail WHERE team = $1 AND agent = $2 AND position > $3 ORDER BY position LIMIT $4";
    let (mut page, mut bytes, mut position) = (Vec::new(), 0, 0);
    loop {
        let before = page.len();
        sql::scan(db, query!(select, team, agent, position, BATCH), |row| {
            position = row.number(0)?;
            bytes += row.text(1)?.len();
            page.push(sql::record(row, 1)?);
            Ok(bytes < PAGE_BYTES && page.len() < limit)
        })
        .await?;
        if page.len() < before + BATCH || bytes >= PAGE_BYTES || page.len() >= limit {
            return Ok(page);
        }
    }
}

/// People's comments that a launched agent is yet to be told, oldest first.
pub async fn comments(db: &mut Db, team: &TeamName, agent: &AgentName, limit: usize) -> Result<Vec<Mail>> {
    for_prompt(db, team, agent, COMMENTS, limit).await
}

/// Those, and their messages and answers.
pub async fn from_people(db: &mut Db, team: &TeamName, agent: &AgentName, limit: usize) -> Result<Vec<Mail>> {
    for_prompt(db, team, agent, ALL_FROM_PEOPLE, limit).await
}

async fn for_prompt(db: &mut Db, team: &TeamName, agent: &AgentName, which: i64, limit: usize) -> Result<Vec<Mail>> {
    let select = "SELECT data FROM mail WHERE team = $1 AND agent = $2 AND for_prompt > 0 AND for_prompt <= $3
         ORDER BY position LIMIT $4";
    sql::all(db, query!(select, team, agent, which, limit)).await
}

/// Returns it, if it was there.
pub async fn acknowledge(tx: &mut Tx, team: &TeamName, agent: &AgentName, id: &MailId) -> Result<Option<Mail>> {
    let delete = "DELETE FROM mail WHERE id = $1 AND team = $2 AND agent = $3 RETURNING data";
    Ok(sql::all(tx, query!(delete, id, team, agent)).await?.pop())
}
