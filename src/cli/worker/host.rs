//! What a running agent's session asks of the bridge, through its worker.

use async_trait::async_trait;
use tokio::sync::Mutex;

use crate::cli::context::Speaker;
use crate::domain::{RequestId, Span, TurnPrompt};
use crate::runner::{Decision, Host, Permission, Progress};
use crate::wire::{Empty, Items, NewPlan, RequestView, Sender, TurnProgress};

pub struct WorkerHost<'a> {
    pub speaker: &'a Speaker,
    pub work: &'a RequestId,
    pub is_turn: bool,
    /// A check-in asks nobody.
    pub may_ask: bool,
    pub timeout: Span,
    pub asked: Mutex<Vec<RequestView>>,
}

impl WorkerHost<'_> {
    /// Takes back the cards that nobody waits for any more.
    pub async fn withdraw_questions(&self) {
        for request in self.asked.lock().await.drain(..) {
            drop(self.speaker.client.withdraw(&request, "The agent no longer waits for this.").await);
        }
    }
}

#[async_trait]
impl Host for WorkerHost<'_> {
    async fn report(&self, progress: Progress) {
        if self.is_turn {
            let (path, progress) =
                (format!("/v1/turns/{}/progress", self.work), TurnProgress::of(&self.speaker.name, progress));
            drop(self.speaker.client.insist::<Empty>(&path, &progress).await);
        }
    }

    async fn ask(&self, permission: &Permission) -> Option<Decision> {
        let input = self.may_ask.then(|| NewPlan::asking(&self.speaker.name, permission, self.work, self.timeout))?;
        let request: RequestView = self.speaker.client.insist(&self.speaker.path("permissions"), &input).await.ok()?;
        let id = request.id.clone();
        self.asked.lock().await.push(request);
        let settled = self.speaker.client.outcome(&id, |_| {}).await.ok()?;
        self.asked.lock().await.retain(|request| request.id != id);
        settled.decision(permission)
    }

    async fn next_turn(&self) -> Option<TurnPrompt> {
        let path = self.is_turn.then(|| format!("/v1/turns/{}/next", self.work))?;
        let found = self
            .speaker
            .client
            .poll::<Items<TurnPrompt>>(&path, &[], |answer| answer.is_ok_and(|next| !next.items.is_empty()));
        found.await.ok()?.items.pop()
    }

    async fn take(&self, turn: &mut TurnPrompt) -> bool {
        let Speaker { client, name, .. } = self.speaker;
        client.save(turn.files.iter_mut().collect()).await;
        client.insist::<Empty>(&format!("/v1/turns/{}/steer", turn.id), &Sender { from: name.clone() }).await.is_ok()
    }
}
