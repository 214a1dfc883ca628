//! One change to the stored state: all of it or none, and answered only once that is on disk.

use std::sync::Arc;

use futures::future::BoxFuture;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Engine, Error, Reactions, Result};
use crate::config::Config;
use crate::domain::{Chat, Event, Refusal, Time};
use crate::store::{Tx, receipts};

/// Writes down that something was refused.
type Record = Box<dyn FnOnce(&mut Op) -> BoxFuture<'_, Result<()>> + Send + Sync>;

/// One operation: its state change, events, mail, timers and outbox rows commit together or not at all.
pub struct Op {
    pub tx: Tx,
    pub config: Arc<Config>,
    pub now: Time,
    /// The chat that reads the answer to a command, and needs no announcement of what that did.
    pub(super) answers_in: Option<Chat>,
    pub(super) reactions: Reactions,
    records: Vec<Record>,
}

impl Engine {
    /// Runs `work` as one operation, which a refusal undoes. It may have read what others in its batch wrote, so even a
    /// refusal is returned only once the batch has committed. Every other operation waits for it meanwhile.
    pub async fn operate<T>(&self, work: impl AsyncFnOnce(&mut Op) -> Result<T>) -> Result<T> {
        let tx = self.store.write().await?;
        let mut op = Op {
            tx,
            config: self.config(),
            now: self.clock.now(),
            answers_in: None,
            reactions: self.reactions,
            records: Vec::new(),
        };
        let result = work(&mut op).await;
        match &result {
            Ok(_) => {}
            Err(Error::Refused(_)) => op.tx.undo().await?,
            Err(Error::Store(_)) => return result,
        }
        op.write_records().await?;
        op.tx.commit().await?;
        result
    }
}

impl Op {
    /// Runs a part of the operation, for a caller that goes on if it is refused. A refusal undoes only that part.
    pub async fn attempt<T>(&mut self, work: impl AsyncFnOnce(&mut Op) -> Result<T>) -> Result<T> {
        let before = self.tx.savepoint().await?;
        let result = work(self).await;
        if matches!(result, Err(Error::Refused(_))) {
            self.tx.undo_since(before).await?;
            self.write_records().await?;
        }
        result
    }

    /// Does `work` unless it has been done under this key, in which case it returns what came of it then.
    pub async fn once<T>(&mut self, key: &str, work: impl AsyncFnOnce(&mut Op) -> Result<T>) -> Result<T>
    where
        T: Serialize + DeserializeOwned + Send + Sync,
    {
        if let Some(earlier) = receipts::find(&mut self.tx, key).await? {
            return Ok(earlier);
        }
        let done = work(self).await?;
        receipts::add(&mut self.tx, key, self.now, &done).await?;
        Ok(done)
    }

    /// Refuses, and keeps `event` in the audit log.
    pub fn refuse_with_event(&mut self, refusal: Refusal, event: Event) -> Error {
        self.refuse_on_record(refusal, |op| Box::pin(op.record(event)))
    }

    /// Refuses, and has `record` write down the attempt once what was refused has been undone.
    pub fn refuse_on_record(
        &mut self,
        refusal: Refusal,
        record: impl FnOnce(&mut Op) -> BoxFuture<'_, Result<()>> + Send + Sync + 'static,
    ) -> Error {
        self.records.push(Box::new(record));
        refusal.into()
    }

    async fn write_records(&mut self) -> Result<()> {
        for record in std::mem::take(&mut self.records) {
            record(self).await?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use tokio::sync::oneshot;

    use super::*;
    use crate::clock::Clock;
    use crate::store::{Location, Store};

    async fn engine(folder: &tempfile::TempDir) -> Engine {
        let store = Store::open(Location::Sqlite(folder.path().join("crewline.db"))).await.unwrap();
        Engine::new(store, Clock::system(), Config::load(None).unwrap(), "", crate::engine::reactions::react)
    }

    async fn write(op: &mut Op, id: &str) -> Result<()> {
        Ok(receipts::add(&mut op.tx, id, op.now, &()).await.map(drop)?)
    }

    async fn is_stored(engine: &Engine, id: &str) -> bool {
        receipts::find::<()>(&mut engine.read().await.unwrap(), id).await.unwrap().is_some()
    }

    fn conflict() -> Refusal {
        Refusal::Conflict("It has been decided.".into())
    }

    #[tokio::test]
    async fn a_refusal_is_told_only_once_the_decision_behind_it_is_stored() {
        let folder = tempfile::tempdir().unwrap();
        let (engine, (release, released)) = (engine(&folder).await, oneshot::channel());
        let first = engine.operate(async |op| write(op, "decision").await);
        let second = engine.operate(async |op| match receipts::find::<()>(&mut op.tx, "decision").await? {
            Some(()) => Err(conflict().into()),
            None => Ok(()),
        });
        let second = second.then(async |told| (told, is_stored(&engine, "decision").await));
        // It keeps the batch open for long enough that an early answer would be seen.
        let third = engine.operate(async |_| Ok(released.await.is_ok()));
        let later = async {
            for _ in 0..100 {
                tokio::task::yield_now().await;
            }
            assert!(!is_stored(&engine, "decision").await, "all three share one commit");
            release.send(()).unwrap();
        };
        let (_, (told, was_stored), ..) = tokio::join!(first, second, third, later);
        assert!(matches!(told, Err(Error::Refused(_))) && was_stored);
    }

    #[tokio::test]
    async fn a_refusal_undoes_all_but_its_record() {
        let folder = tempfile::tempdir().unwrap();
        let engine = engine(&folder).await;
        let refuse = async |op: &mut Op, written: &str, record: &'static str| -> Result<()> {
            write(op, written).await?;
            Err(op.refuse_on_record(conflict(), move |op| write(op, record).boxed()))
        };
        engine.operate(async |op| refuse(op, "whole", "record of whole").await).await.unwrap_err();
        let goes_on = engine.operate(async |op| {
            write(op, "before").await?;
            op.attempt(async |op| refuse(op, "part", "record of part").await).await.unwrap_err();
            write(op, "after").await
        });
        goes_on.await.unwrap();

        for id in ["record of whole", "before", "record of part", "after"] {
            assert!(is_stored(&engine, id).await, "{id}");
        }
        assert!(!is_stored(&engine, "whole").await && !is_stored(&engine, "part").await);
    }
}
