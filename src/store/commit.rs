//! The outcome of a commit, for whoever works ahead of it.

use std::sync::Arc;

use tokio::sync::SetOnce;

use super::{Result, StoreError};

/// It may still be under way.
#[derive(Clone)]
pub struct Commit(Arc<SetOnce<Result<()>>>);

/// The writer's end. Dropping it unanswered fails the commit.
pub(super) struct Answer(Commit);

impl Commit {
    pub(super) fn begin() -> (Self, Answer) {
        let commit = Self(Arc::default());
        (commit.clone(), Answer(commit))
    }

    pub async fn outcome(&self) -> Result<()> {
        self.0.wait().await.clone()
    }

    pub(super) fn has_failed(&self) -> bool {
        self.0.get().is_some_and(Result::is_err)
    }

    /// Never returns if the commit fails, so it belongs inside [`Commit::unless_failed`].
    pub(super) async fn stored(&self) {
        if self.outcome().await.is_err() {
            std::future::pending().await
        }
    }

    /// Runs `work` at once, and drops it if the commit fails.
    pub async fn unless_failed<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            done = work => Some(done),
            Err(_) = self.outcome() => None,
        }
    }
}

impl Answer {
    pub fn give(self, outcome: Result<()>) {
        drop(self.0.0.set(outcome));
    }
}

impl Drop for Answer {
    fn drop(&mut self) {
        if !self.0.0.initialized() {
            drop(self.0.0.set(Err(StoreError::closed())));
        }
    }
}
