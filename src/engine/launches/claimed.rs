//! One launch, from its claim to its outcome.

use std::io;
use std::path::Path;
use std::sync::Arc;

use tempfile::TempDir;

use super::records;
use super::settings::{self, LaunchSettings};
use crate::config::Team;
use crate::domain::launch::handoff_prompt;
use crate::domain::{Act, Actor, Detail, FileInfo, Kind, LaunchRecord, Request, State, Time, Via, file, later};
use crate::engine::access::tokens;
use crate::engine::active_launches::Entry;
use crate::engine::requests::Step;
use crate::engine::{DATABASE_RETRY, Engine, Op, Result, files, requests};
use crate::private_file::temporary_folder;
use crate::runner::{self, Answer, Failure, Job, Stop};
use crate::store::{self, Topic};
use crate::wire::Comment;

/// A launch that this process has claimed. It has no `Debug`, since it holds the agent's token.
pub struct ClaimedLaunch {
    record: LaunchRecord,
    team: Arc<Team>,
    token: String,
    prompt: String,
    files: Vec<FileInfo>,
    /// What people wrote in its thread while it waited for its turn.
    comments: Vec<Comment>,
    started_at: Time,
    _entry: Entry,
}

fn actor(record: &LaunchRecord) -> Actor {
    Actor::Agent { name: record.agent.clone(), own_token: true }
}

impl ClaimedLaunch {
    /// Accepts the work in the agent's name. Work that has ended, or was taken from the inbox, loses its record.
    pub async fn claim(op: &mut Op, engine: &Engine, mut record: LaunchRecord) -> Result<Option<Self>> {
        let open = records::request_of(op, &record).await?.filter(|(_, request)| request.state == State::Open);
        let Some((team, mut request)) = open else {
            match store::launches::get(&mut op.tx, &record.request).await?.filter(|stored| stored.token.is_some()) {
                // An earlier try was stored, although its commit seemed to fail.
                Some(claimed) => records::abandon(op, &claimed, records::INTERRUPTED).await?,
                None => records::discard(op, &record).await?,
            }
            return Ok(None);
        };
        requests::act(op, &team, &mut request, &actor(&record), Act::Accept(None)).await?;
        let (id, token) = tokens::for_launch(op, &record).await?;
        (record.process, record.token) = (Some(engine.process.clone()), Some(id));
        store::launches::put(&mut op.tx, &record).await?;
        let prompt = match request.kind {
            Kind::Handoff => handoff_prompt(request.from.as_str(), &request.id, &request.body),
            _ => requests::mail::call_text(&mut op.tx, &request).await?,
        };
        Ok(Some(Self {
            _entry: engine.active_launches.enter(&record.request),
            record,
            team,
            token,
            prompt,
            comments: requests::comments::from_people(&mut op.tx, &request).await?,
            files: request.files,
            started_at: op.now,
        }))
    }

    /// Runs the agent and records what came of it. Without settings, it takes the agent's usual one.
    pub async fn run_to_end(self, engine: Engine, settings: Option<LaunchSettings>) {
        let settings = match settings {
            None => self.usual_settings(&engine).await,
            given => given,
        };
        let result = match settings {
            Some(settings) => self.run(&engine, settings).await,
            None => Err(Failure::NotStarted {
                program: self.record.agent.to_string(),
                reason: "its agent file or its launch keys are gone".into(),
            }),
        };
        // The work is done. Forgetting its answer would waste it, so this outlasts a database that is away.
        while let Err(error) = self.record_result(&engine, &result).await {
            tracing::warn!(%error, request = %self.record.request, "the end of a launch is not on record yet");
            if engine.stopping.run_until_cancelled(tokio::time::sleep(DATABASE_RETRY)).await.is_none() {
                return;
            }
        }
    }

    async fn usual_settings(&self, engine: &Engine) -> Option<LaunchSettings> {
        let (config, agent) = (engine.config(), &self.record.agent);
        let read = async || Ok(settings::source(&mut *engine.read().await?, &config, &self.team, agent).await?);
        let source = engine.persist(read).await.flatten()?;
        source.launch_settings(&config, &self.team, agent).await
    }

    async fn run(&self, engine: &Engine, settings: LaunchSettings) -> Result<Answer, Failure> {
        let LaunchRecord { request, team, agent, .. } = &self.record;
        let LaunchSettings { launch, persona, cwd, timeout } = settings;
        let env = [
            ("CREWLINE_URL", &*engine.url),
            ("CREWLINE_TOKEN", &self.token),
            ("CREWLINE_TEAM", team.as_str()),
            ("CREWLINE_AGENT", agent.as_str()),
            ("CREWLINE_REQUEST", request.as_str()),
            ("CREWLINE_FOLDER", &cwd.to_string_lossy()),
        ];
        let env = env.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        let unsaved = |error| Failure::NotStarted {
            program: agent.to_string(),
            reason: format!("its files can't be saved ({error})"),
        };
        let (prompt, _folder) = self.prompt_with_files(engine, &cwd).await.map_err(unsaved)?;
        let job = Job { launch, agent: agent.clone(), persona, prompt, cwd, env };
        let stop = async {
            tokio::select! {
                biased;
                () = engine.stopping.cancelled() => Stop::Shutdown,
                () = engine.clock.sleep_until(later(self.started_at, timeout.0)) => Stop::TimedOut(timeout),
                () = self.called_off(engine) => Stop::Asked,
            }
        };
        tracing::debug!(%request, %team, %agent, "launching");
        runner::run(job, stop).await
    }

    /// The files are saved under the agent's own folder, since a read-only runtime may look nowhere else.
    async fn prompt_with_files(&self, engine: &Engine, cwd: &Path) -> io::Result<(String, Option<TempDir>)> {
        let (mut files, mut comments, mut folder) = (self.files.clone(), self.comments.clone(), None);
        for file in files.iter_mut().chain(comments.iter_mut().flat_map(|comment| &mut comment.files)) {
            let folder: &TempDir = match &folder {
                Some(made) => made,
                None => folder.insert(
                    temporary_folder(".crewline-", cwd)
                        .or_else(|_| temporary_folder("crewline-", &std::env::temp_dir()))?,
                ),
            };
            files::save_in(engine, folder.path(), file).await?;
        }
        let said: String = comments.iter().map(|comment| format!("\n\n{comment}")).collect();
        Ok((file::with_paths(&self.prompt, &files) + &said, folder))
    }

    /// Ends when the request gets an outcome, or, if the agent gave it that itself, when a person stops it.
    async fn called_off(&self, engine: &Engine) {
        let LaunchRecord { request: id, agent, .. } = &self.record;
        let read = async || requests::views::get(engine, id).await;
        let has_ended = |request: &Option<Request>| request.as_ref().is_none_or(|request| !request.state.is_waiting());
        let wait = async || engine.wait_for(Topic::Request(id.clone()), std::future::pending(), read, has_ended).await;
        let outcome = engine.persist(wait).await.flatten().and_then(|request| request.outcome);
        if outcome.is_some_and(|outcome| outcome.via == Via::Api && outcome.by == [agent.as_str()]) {
            let read = async || Ok(store::launches::get(&mut *engine.read().await?, id).await?);
            let is_stopped = |record: &Option<LaunchRecord>| record.as_ref().is_none_or(|record| record.stopped);
            engine
                .persist(async || {
                    engine.wait_for(Topic::Request(id.clone()), std::future::pending(), read, is_stopped).await
                })
                .await;
        }
    }

    async fn record_result(&self, engine: &Engine, result: &Result<Answer, Failure>) -> Result<()> {
        let mut op = engine.begin().await?;
        let answer = match result {
            Ok(answer) => answer,
            Err(failure) => {
                records::abandon(&mut op, &self.record, &failure.to_string()).await?;
                return Ok(op.commit().await?);
            }
        };
        if let Some((team, mut request)) = records::request_of(&mut op, &self.record).await? {
            if let Detail::Work(work) = &mut request.detail {
                (work.cost_usd, work.denied) = (answer.cost_usd, answer.denied.clone());
            }
            if request.state.is_waiting() {
                let complete =
                    Step { output: answer.output.clone(), ..Act::Complete(Some(answer.text.clone())).into() };
                requests::act(&mut op, &team, &mut request, &actor(&self.record), complete).await?;
            } else {
                store::requests::put(&mut op.tx, &request).await?;
            }
        }
        records::discard(&mut op, &self.record).await?;
        Ok(op.commit().await?)
    }
}
