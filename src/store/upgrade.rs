//! Stores again what an earlier release wrote, which fills in the columns that it didn't have. SQL that both databases
//! take can't read JSON, so no migration can.

use super::{Result, Store, desk_sessions, requests, sql, tasks};
use crate::domain::Event;

pub async fn run(store: &Store) -> Result<()> {
    loop {
        let mut tx = store.write().await?;
        let of_requests = query!("SELECT id FROM requests WHERE summary = '' ORDER BY id LIMIT 500");
        let old_requests = sql::rows(&mut tx, of_requests, sql::parsed).await?;
        let of_tasks = query!("SELECT id FROM tasks WHERE state = '' ORDER BY id LIMIT 500");
        let old_tasks = sql::rows(&mut tx, of_tasks, sql::parsed).await?;
        let old_sessions =
            sql::all(&mut tx, query!("SELECT data FROM desk_sessions WHERE name = '' LIMIT 500")).await?;
        let old_events = sql::page(&mut tx, query!("SELECT seq, data FROM events WHERE thread = '' LIMIT 500")).await?;
        if old_requests.is_empty() && old_tasks.is_empty() && old_sessions.is_empty() && old_events.is_empty() {
            return Ok(());
        }
        for id in old_requests {
            if let Some(request) = requests::get(&mut tx, &id).await? {
                requests::put(&mut tx, &request).await?;
            }
        }
        for id in old_tasks {
            if let Some(task) = tasks::get(&mut tx, &id).await? {
                tasks::put(&mut tx, &task).await?;
            }
        }
        for session in old_sessions {
            desk_sessions::put(&mut tx, &session).await?;
        }
        for (seq, Event { team, request, .. }) in old_events {
            let update = "UPDATE events SET thread = COALESCE((SELECT root FROM requests WHERE id = $3), $3)
                 WHERE team = $1 AND seq = $2";
            sql::write(&mut tx, query!(update, &team, seq, request.as_ref())).await?;
        }
        tx.commit().await?;
    }
}
