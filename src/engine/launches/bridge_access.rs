//! What a running agent's session asks of the bridge that launched it.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;

use super::records;
use crate::config::Team;
use crate::domain::conversations::evidence::CallEnd;
use crate::domain::conversations::tool_call::CALL_FILE;
use crate::domain::{Act, FileInfo, LaunchRecord, Priority, Request, RequestId, Span, TurnPrompt};
use crate::engine::access::roster::Speaker;
use crate::engine::attention::notices;
use crate::engine::conversations::progress;
use crate::engine::requests::{permissions, views};
use crate::engine::{self, Engine, Error, Op, files, requests};
use crate::runner::{AttachmentFolder, BridgeAccess, Decision, Permission, Progress, Undecided};
use crate::wire::{NewNotice, NewPlan, TurnProgress};

pub struct LocalAccess<'a> {
    pub engine: &'a Engine,
    pub team: &'a Arc<Team>,
    pub record: &'a LaunchRecord,
    pub cwd: &'a Path,
    pub timeout: Span,
    /// Deleted when the agent's process has ended.
    pub folder: OnceLock<AttachmentFolder>,
}

impl LocalAccess<'_> {
    /// They are saved under the agent's own folder, since a read-only runtime may look nowhere else.
    pub async fn save(&self, files: &mut [FileInfo]) -> std::io::Result<()> {
        for file in files {
            let folder = match self.folder.get() {
                Some(made) => made,
                None => {
                    let made = AttachmentFolder::within(self.cwd)
                        .or_else(|_| AttachmentFolder::within(&std::env::temp_dir()))?;
                    let note = async |op: &mut Op| records::note_folder(op, &self.record.request, made.path()).await;
                    self.engine.operate(note).await.map_err(std::io::Error::other)?;
                    self.folder.get_or_init(|| made)
                }
            };
            files::save_in(self.engine, folder.path(), file).await?;
        }
        Ok(())
    }

    async fn submit(&self, permission: &Permission) -> engine::Result<Request> {
        let mut input = NewPlan::asking(&self.record.agent, permission, &self.record.request, self.timeout);
        if let Some(text) = &permission.file {
            input.files.push(files::store(self.engine, &self.team.name, CALL_FILE, text.as_bytes()).await?.id);
        }
        let call = permissions::word(&mut input)?;
        self.engine.operate(async |op| permissions::submit(op, &self.speaker(), input, call).await).await
    }

    fn speaker(&self) -> Speaker {
        Speaker::launched(self.team.clone(), self.record)
    }
}

/// Posts the agent's words in the thread of its work.
pub async fn tell(engine: &Engine, team: &Arc<Team>, record: &LaunchRecord, text: String, priority: Priority) {
    if record.run.is_none() && !record.investigates {
        let send = async || {
            let input = NewNotice::about(&record.agent, text.clone(), priority, &record.request);
            engine.operate(async |op| notices::send(op, &Speaker::launched(team.clone(), record), input).await).await
        };
        engine.persist(send).await;
    }
}

#[async_trait]
impl BridgeAccess for LocalAccess<'_> {
    async fn report(&self, progress: Progress) {
        if self.record.conversation.is_some() && !self.record.investigates {
            let progress = TurnProgress::of(&self.record.agent, progress);
            let actor = self.speaker().actor();
            let report = async |op: &mut Op| progress::report(op, &actor, &self.record.request, progress.clone()).await;
            self.engine.persist(|| self.engine.operate(report)).await;
        }
    }

    async fn tell(&self, text: String, priority: Priority) {
        tell(self.engine, self.team, self.record, text, priority).await;
    }

    async fn report_call(&self, permission: RequestId, end: CallEnd) {
        let report = async |op: &mut Op| {
            let (team, mut request) = requests::load(op, &permission).await?;
            requests::act(op, &team, &mut request, &self.speaker().actor(), Act::Report(end.clone())).await
        };
        self.engine.persist(|| self.engine.operate(report)).await;
    }

    async fn ask(&self, permission: &Permission) -> Result<Decision, Undecided> {
        let (engine, access) = (self.engine, self.speaker().access());
        let submit = async || match self.submit(permission).await {
            Err(Error::Refused(refusal)) => Ok(Err(Undecided::not_posted(refusal))),
            submitted => submitted.map(Ok),
        };
        let Request { id, state, .. } = engine.persist(submit).await.ok_or(Undecided::Ended)??;
        if self.record.run.is_some() && state.is_waiting() {
            return Err(Undecided::Later);
        }
        let settled = engine.persist(async || views::wait(engine, &access, &id, None, std::future::pending()).await);
        let mut request = settled.await.ok_or(Undecided::Ended)?;
        let of_outcome = request.outcome.iter_mut().map(|outcome| &mut outcome.files);
        for files in of_outcome.chain(request.comments.iter_mut().map(|it| &mut it.files)) {
            drop(self.save(files).await);
        }
        request.decision()
    }

    async fn next_turn(&self) -> Option<TurnPrompt> {
        let conversation = self.record.conversation.as_ref().filter(|_| !self.record.investigates)?;
        self.engine.persist(async || progress::next(self.engine, conversation, std::future::pending()).await).await?
    }

    async fn take(&self, turn: &mut TurnPrompt) -> bool {
        // A file that can't be saved is still named, with its address.
        drop(self.save(&mut turn.files).await);
        let attempt = || self.engine.operate(async |op| progress::steer(op, &self.speaker().actor(), &turn.id).await);
        self.engine.persist(attempt).await.is_some()
    }
}
