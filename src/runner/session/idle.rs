//! Keeps agents' processes between the turns of their conversations, for a while.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;

use super::LiveSession;
use crate::domain::{RequestId, TurnPrompt};

pub const KEPT_IDLE: Duration = Duration::from_secs(10 * 60);
/// Each may take hundreds of megabytes.
const MOST_KEPT: usize = 4;
const LOOK_EVERY: Duration = Duration::from_millis(500);

struct Idle {
    conversation: RequestId,
    turns: u32,
    session: LiveSession,
    _expiry: AbortOnDropHandle<()>,
}

/// A process that is dropped from here is ended.
#[derive(Clone, Default)]
pub struct IdleAgents(Arc<Mutex<Vec<Idle>>>);

impl IdleAgents {
    fn remove(&self, conversation: &RequestId) -> Option<Idle> {
        self.0.lock().extract_if(.., |idle| idle.conversation == *conversation).last()
    }

    fn late_words(&self, conversation: &RequestId) -> Option<String> {
        self.0.lock().iter_mut().find(|idle| idle.conversation == *conversation)?.session.late_words(true)
    }

    /// A process that has missed a turn, which another replica or worker had, is of no use.
    pub fn take(&self, turn: &TurnPrompt) -> Option<LiveSession> {
        self.remove(&turn.conversation).filter(|idle| idle.turns + 1 == turn.session.turns).map(|idle| idle.session)
    }

    /// Keeps the process that had `turn` until `expiry` ends. What it still says goes to `tell`.
    pub fn keep<Told: Future<Output = ()> + Send + 'static>(
        &self,
        turn: &TurnPrompt,
        session: LiveSession,
        expiry: impl Future<Output = ()> + Send + 'static,
        tell: impl Fn(String) -> Told + Send + 'static,
    ) {
        let (agents, conversation, mut all) = (self.clone(), turn.conversation.clone(), self.0.lock());
        let expiry = tokio::spawn(async move {
            let mut expiry = std::pin::pin!(expiry);
            while tokio::time::timeout(LOOK_EVERY, &mut expiry).await.is_err() {
                if let Some(words) = agents.late_words(&conversation) {
                    // The next turn ends this task, and must not take the words with it.
                    tokio::spawn(tell(words));
                }
            }
            drop(agents.remove(&conversation));
        });
        let (conversation, turns) = (turn.conversation.clone(), turn.session.turns);
        all.insert(0, Idle { conversation, turns, session, _expiry: AbortOnDropHandle::new(expiry) });
        all.truncate(MOST_KEPT);
    }

    pub async fn close(&self) {
        let all = std::mem::take(&mut *self.0.lock());
        futures::future::join_all(all.into_iter().map(|idle| idle.session.pipe.close())).await;
    }
}
