//! What a running agent's session asks of the bridge, through its worker.

use async_trait::async_trait;
use tokio::sync::Mutex;

use crate::cli::output;
use crate::consent::AgentClient;
use crate::domain::conversations::evidence::CallEnd;
use crate::domain::{Priority, RequestId, Span, TurnPrompt};
use crate::runner::{BridgeAccess, Decision, Permission, Progress, Undecided};
use crate::wire::{Action, ActionBody, Empty, NewPlan, RequestView, Sender, TurnProgress};

pub struct WorkerAccess<'a> {
    pub speaker: &'a AgentClient,
    pub work: &'a RequestId,
    pub is_turn: bool,
    /// A check-in has none, and waits for nobody.
    pub has_thread: bool,
    pub timeout: Span,
    pub asked: Mutex<Vec<RequestView>>,
}

impl WorkerAccess<'_> {
    /// Takes back the cards that nobody waits for any more.
    pub async fn withdraw_questions(&self) {
        for request in self.asked.lock().await.drain(..) {
            drop(self.speaker.client.withdraw(&request, "The agent no longer waits for this.").await);
        }
    }
}

#[async_trait]
impl BridgeAccess for WorkerAccess<'_> {
    async fn report(&self, progress: Progress) {
        if self.is_turn {
            let (path, progress) =
                (format!("/v1/turns/{}/progress", self.work), TurnProgress::of(&self.speaker.name, progress));
            drop(self.speaker.client.insist::<Empty>(&path, &progress).await);
        }
    }

    async fn report_call(&self, permission: RequestId, end: CallEnd) {
        let report = ActionBody::report(self.speaker.name.clone(), end);
        drop(self.speaker.client.act(&permission, Action::Report, &report).await);
    }

    async fn tell(&self, text: String, priority: Priority) {
        if !self.has_thread {
            return output::note(format!("{}: {}", self.work, output::one_line(&text.replace('\n', " "))));
        }
        self.speaker.clone().tell_about(self.work.clone(), text, priority).await;
    }

    async fn ask(&self, permission: &Permission) -> Result<Decision, Undecided> {
        let AgentClient { client, team, name } = self.speaker;
        let files = client.upload_call(team, permission.file.as_deref()).await.map_err(Undecided::not_posted)?;
        let input = NewPlan { files, ..NewPlan::asking(name, permission, self.work, self.timeout) };
        let request: RequestView =
            client.insist(&self.speaker.path("permissions"), &input).await.map_err(Undecided::not_posted)?;
        if !request.state.is_waiting() {
            return request.decision();
        } else if !self.has_thread {
            return Err(Undecided::Later);
        }
        let id = request.id.clone();
        self.asked.lock().await.push(request);
        let unread = |error| Undecided::Because(format!("Its outcome could not be read. {error}"));
        let settled = client.outcome(&id, |_| {}).await.map_err(unread)?;
        self.asked.lock().await.retain(|request| request.id != id);
        settled.decision()
    }

    async fn next_turn(&self) -> Option<TurnPrompt> {
        let path = self.is_turn.then(|| format!("/v1/turns/{}/next", self.work))?;
        self.speaker.client.next_items(&path).await.ok()?.pop()
    }

    async fn take(&self, turn: &mut TurnPrompt) -> bool {
        let AgentClient { client, name, .. } = self.speaker;
        client.save(turn.files.iter_mut().collect()).await;
        client.insist::<Empty>(&format!("/v1/turns/{}/steer", turn.id), &Sender { from: name.clone() }).await.is_ok()
    }
}
