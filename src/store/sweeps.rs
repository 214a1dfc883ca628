//! Deletes old rows a few at a time, so that no writer waits long.

use serde::{Deserialize, Serialize};

use super::conditions::Conditions;
use super::{Result, Tx, sql};
use crate::domain::Time;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
pub enum Table {
    Receipts,
    UnusedFiles,
    Requests,
    Conversations,
    Events,
    Tasks,
    Runs,
    FileUses,
    Files,
}

struct Sweep {
    table: &'static str,
    time: &'static str,
    /// How many rows one step looks at.
    step: i64,
    /// Which of the old rows may go. `$3` is the cutoff.
    condition: &'static str,
    /// What goes with them: a table, its column, and the column of ours that it holds.
    dependents: &'static [(&'static str, &'static str, &'static str)],
}

impl Table {
    fn sweep(self) -> Sweep {
        let of = |table, time, condition| Sweep { table, time, step: 100, condition, dependents: &[] };
        match self {
            Self::Receipts => of("receipts", "at", "TRUE"),
            Self::UnusedFiles => Sweep {
                step: 1,
                dependents: &[("file_chunks", "file", "id"), ("files", "id", "id")],
                ..of("unused_files", "expires_at", "TRUE")
            },
            // A request stays while its thread has live work, or something is left to deliver.
            Self::Requests => Sweep {
                step: 10,
                dependents: &[
                    ("copies", "request", "id"),
                    ("revisions", "request", "id"),
                    ("threads", "id", "root"),
                    ("callbacks", "request", "id"),
                ],
                ..of(
                    "requests",
                    "closed_at",
                    "NOT EXISTS (SELECT 1 FROM requests AS kin
                         WHERE kin.root = requests.root AND (kin.closed_at IS NULL OR kin.closed_at >= $3))
                     AND NOT EXISTS (SELECT 1 FROM outbox WHERE request = requests.id)
                     AND NOT EXISTS (SELECT 1 FROM outbox WHERE thread = requests.root AND thread <> '')
                     AND NOT EXISTS (SELECT 1 FROM callbacks WHERE request = requests.id AND state <> 'sent')",
                )
            },
            Self::Conversations => {
                of("conversations", "active_at", "NOT EXISTS (SELECT 1 FROM requests WHERE root = conversations.id)")
            }
            // A team's last event carries the numbering on.
            Self::Events => of(
                "events",
                "at",
                "NOT EXISTS (SELECT 1 FROM requests WHERE root = events.thread)
                 AND seq < (SELECT MAX(seq) FROM events AS later WHERE later.team = events.team)",
            ),
            // An unfinished task may still need the result.
            Self::Tasks => Sweep {
                step: 5,
                dependents: &[("task_dependencies", "task", "id")],
                ..of(
                    "tasks",
                    "completed_at",
                    "NOT EXISTS (SELECT 1 FROM task_dependencies JOIN tasks AS later ON later.id = task
                                 WHERE needs = tasks.id AND later.completed_at IS NULL)",
                )
            },
            // A digest may tell of earlier runs, so a team's stay while any of its digests is left to deliver.
            Self::Runs => of(
                "runs",
                "created_at",
                "stage = 'done' AND team NOT IN (SELECT sent.team FROM outbox JOIN runs AS sent ON sent.id = outbox.request)",
            ),
            Self::FileUses => of(
                "file_uses",
                "at",
                "NOT EXISTS (SELECT 1 FROM requests WHERE id = file_uses.request)
                 AND NOT EXISTS (SELECT 1 FROM mail WHERE request = file_uses.request)
                 AND NOT EXISTS (SELECT 1 FROM mail WHERE has_files = 1 AND data LIKE '%' || file_uses.file || '%')
                 AND NOT EXISTS (SELECT 1 FROM outbox WHERE has_files = 1 AND data LIKE '%' || file_uses.file || '%')",
            ),
            Self::Files => Sweep {
                step: 1,
                dependents: &[("file_chunks", "file", "id")],
                ..of(
                    "files",
                    "created_at",
                    "NOT EXISTS (SELECT 1 FROM file_uses WHERE file = files.id)
                     AND NOT EXISTS (SELECT 1 FROM unused_files WHERE id = files.id)",
                )
            },
        }
    }
}

/// Looks at the next rows from `from` on that are older than `cutoff`. Returns where to go on, unless that was all.
pub async fn step(tx: &mut Tx, table: Table, from: Time, cutoff: Time) -> Result<Option<Time>> {
    let Sweep { table, time, step, condition, dependents } = table.sweep();
    let next = format!("SELECT {time} FROM {table} WHERE {time} >= $1 AND {time} < $2 ORDER BY {time} LIMIT {step}");
    let times = sql::numbers(tx, query!(next, from, cutoff)).await?;
    let Some(&last) = times.last() else { return Ok(None) };

    let ours = Vec::from_iter(dependents.iter().map(|(.., ours)| *ours)).join(", ");
    let returning = if ours.is_empty() { ours } else { format!("RETURNING {ours}") };
    let delete = format!("DELETE FROM {table} WHERE {time} BETWEEN $1 AND $2 AND $2 < $3 AND {condition} {returning}");
    let mut keys = vec![Vec::new(); dependents.len()];
    sql::scan(tx, query!(delete, from, last, cutoff), |row| {
        for (column, keys) in keys.iter_mut().enumerate() {
            keys.push(row.text(column)?.to_owned());
        }
        Ok(true)
    })
    .await?;
    // By their keys, since PostgreSQL takes longer to plan the condition than to run it.
    for ((other, column, _), keys) in dependents.iter().zip(keys) {
        for some in keys.chunks(step as usize) {
            let mut all = Conditions::default();
            all.one_of(column, some.iter().cloned());
            sql::write(tx, all.query(&format!("DELETE FROM {other}"), "")).await?;
        }
    }
    Ok((times.len() as i64 == step).then(|| sql::time(last + 1)))
}
