//! One launch, from its claim to its outcome.

use std::sync::{Arc, OnceLock};

use super::bridge_access::LocalAccess;
use super::settings::LaunchSettings;
use super::{bridge_access, holds, lockouts, records};
use crate::clock::Uptime;
use crate::config::Team;
use crate::domain::conversations::launch::{decision_prompt, handoff_prompt, with_comments};
use crate::domain::usage::is_cost;
use crate::domain::{
    Account, Act, FileInfo, Kind, LaunchRecord, Mail, Presence, Priority, Request, State, Time, TurnPrompt, Via, file,
    limits,
};
use crate::engine::access::roster::{self, Speaker};
use crate::engine::access::tokens;
use crate::engine::active_launches::Entry;
use crate::engine::conversations::{endings, progress};
use crate::engine::requests::ActWithFiles;
use crate::engine::{DATABASE_RETRY, Engine, Op, Result, requests, usage};
use crate::runner::{self, Answer, Failure, Job, LiveSession, Stop};
use crate::store::{self, Topic};

/// A launch that this process has claimed. It has no `Debug`, since it holds the agent's token.
pub struct ClaimedLaunch {
    record: LaunchRecord,
    team: Arc<Team>,
    token: String,
    prompt: String,
    files: Vec<FileInfo>,
    /// What people have commented that the agent is yet to be told.
    comments: Vec<Mail>,
    turn: Option<TurnPrompt>,
    /// The process that had the conversation's last turn.
    session: Option<LiveSession>,
    decides: bool,
    started_at: Uptime,
    began: Time,
    _entry: Entry,
}

impl ClaimedLaunch {
    /// Accepts the work in the agent's name. Work that has ended, or was taken from the inbox, loses its record.
    pub async fn claim(op: &mut Op, engine: &Engine, mut record: LaunchRecord) -> Result<Option<Self>> {
        let open = records::request_of(op, &record).await?.filter(|(_, request)| {
            (request.state == State::Open || record.resume_prompt.is_some()) && records::is_awaited(&record, request)
        });
        let Some((team, mut request)) = open else {
            match store::launches::get(&mut op.tx, &record.request).await?.filter(|stored| stored.token.is_some()) {
                // An earlier try was stored, although its commit seemed to fail.
                Some(claimed) => records::abandon(op, &claimed, records::INTERRUPTED).await?,
                None => records::discard(op, &record).await?,
            }
            return Ok(None);
        };
        let decides = request.work().is_none();
        usage::count_launch(op, &team, &request).await?;
        if record.hold.is_some() {
            progress::set_hold(op, &team, &mut request, None).await?;
        }
        if !decides {
            let actor = Speaker::launched(team.clone(), &record).actor();
            requests::act(op, &team, &mut request, &actor, Act::Accept(None)).await?;
        }
        let turn = match request.turn().filter(|_| !record.investigates) {
            Some(_) => Some(requests::turns::prompt(&mut op.tx, &request).await?),
            None => None,
        };
        let session = turn.as_ref().and_then(|turn| engine.idle_agents.take(turn));
        let (id, token) =
            tokens::for_launch(op, &record, session.as_ref().and_then(|kept| kept.variable("CREWLINE_TOKEN"))).await?;
        (record.process, record.token) = (Some(engine.process.clone()), Some(id));
        store::launches::put(&mut op.tx, &record).await?;
        let prompt = match (&turn, &request.kind) {
            (Some(turn), _) => turn.history.clone() + &turn.text,
            (_, Kind::Turn(..)) => request.body.clone(),
            (_, Kind::Handoff(_)) => handoff_prompt(request.from.as_str(), &request.id, &request.body),
            (_, Kind::Call(_) | Kind::CheckinCall(..)) => requests::mail::call_text(&mut op.tx, &request).await?,
            _ => decision_prompt(&request),
        };
        let prompt = resumed(&record, &prompt);
        let comments = match record.run {
            Some(_) => Vec::new(),
            None => store::mail::comments(&mut op.tx, &record.team, &record.agent, limits::PROMPT_COMMENTS).await?,
        };

        let files = turn.as_ref().map_or(request.files, |turn| turn.files.clone());
        let _entry = engine.active_launches.enter(&record.request);
        Ok(Some(Self {
            record,
            team,
            token,
            prompt,
            files,
            comments,
            turn,
            session,
            decides,
            started_at: engine.clock.uptime(),
            began: op.now,
            _entry,
        }))
    }

    /// Runs the agent and records what came of it. Without settings, it takes the agent's usual one.
    #[tracing::instrument(name = "launch", skip_all, fields(request = %self.record.request))]
    pub async fn run_to_end(mut self, engine: Engine, settings: Option<LaunchSettings>) {
        let settings = match settings {
            None => LaunchSettings::usual(&engine, &self.team, &self.record.agent).await,
            given => given,
        };
        let (mut session, mut cost_usd) = (self.session.take(), None);
        let account = settings.as_ref().map(|settings| settings.launch.account());
        let mut result = match settings {
            Some(settings) => self.run(&engine, settings, &mut session, &mut cost_usd).await,
            None => Err(Failure::not_started(&self.record.agent, "its agent file or its launch keys are gone")),
        };
        if let Some((session, turn)) = session.zip(self.turn.as_ref()) {
            let (clock, end) = (engine.clock.clone(), engine.clock.uptime() + runner::KEPT_IDLE);
            let own = (engine.clone(), self.team.clone(), self.record.clone());
            let tell = move |words| {
                let (engine, team, record) = own.clone();
                async move { bridge_access::tell(&engine, &team, &record, words, Priority::Normal).await }
            };
            engine.idle_agents.keep(turn, session, async move { clock.sleep_until(end).await }, tell);
        }
        let mut attached = Vec::new();
        if let Ok(answer) = &mut result {
            for (name, content) in std::mem::take(&mut answer.files) {
                match crate::engine::files::store(&engine, &self.team.name, &name, &content).await {
                    Ok(file) => attached.push(file),
                    Err(error) => answer.text += &format!("\n\n(A file is missing here. {error})"),
                }
            }
        }
        // The work is done. Forgetting its answer would waste it, so this outlasts a database that is away.
        let record = async |op: &mut Op| {
            self.record_cost(op, cost_usd).await?;
            self.record_result(op, &result, &attached, account.as_ref()).await
        };
        while let Err(error) = engine.operate(record).await {
            tracing::warn!(%error, request = %self.record.request, "the end of a launch is not on record yet");
            if engine.stopping.run_until_cancelled(tokio::time::sleep(DATABASE_RETRY)).await.is_none() {
                return;
            }
        }
    }

    async fn run(
        &self,
        engine: &Engine,
        settings: LaunchSettings,
        session: &mut Option<LiveSession>,
        cost_usd: &mut Option<f64>,
    ) -> Result<Answer, Failure> {
        let LaunchRecord { request, team, agent, .. } = &self.record;
        let LaunchSettings { launch, persona, cwd, timeout } =
            match self.turn.as_ref().and_then(|turn| turn.folder.as_ref()) {
                Some(folder) => settings.in_folder(&self.team, agent, folder)?,
                None => settings,
            };
        let env = [
            ("CREWLINE_URL", &*engine.url),
            ("CREWLINE_TOKEN", &self.token),
            ("CREWLINE_TEAM", team.as_str()),
            ("CREWLINE_AGENT", agent.as_str()),
            ("CREWLINE_REQUEST", request.as_str()),
            ("CREWLINE_FOLDER", &cwd.to_string_lossy()),
        ];
        let env = env.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        let unsaved = |error| Failure::not_started(agent, format!("its files can't be saved ({error})"));
        let bridge =
            LocalAccess { engine, team: &self.team, record: &self.record, cwd: &cwd, timeout, folder: OnceLock::new() };
        let mut files: Vec<_> =
            self.files.iter().chain(self.comments.iter().flat_map(|mail| &mail.files)).cloned().collect();
        bridge.save(&mut files).await.map_err(unsaved)?;
        let prompt = file::with_paths(&with_comments(&self.prompt, &self.comments), &files);
        let turn = self.turn.clone().map(|turn| TurnPrompt {
            text: with_comments(&resumed(&self.record, &turn.text), &self.comments),
            files,
            ..turn
        });
        let (decides, bridge_files) = (self.decides, engine.config().bridge_files(&cwd));
        let job =
            Job { persona, prompt, env, turn, decides, bridge_files, ..Job::new(launch, agent.clone(), cwd.clone()) };
        let stop = async {
            tokio::select! {
                biased;
                () = engine.stopping.cancelled() => Stop::Shutdown,
                timed_out = runner::time_out(engine.clock.clone(), self.started_at, timeout) => timed_out,
                () = self.called_off(engine) => Stop::Asked,
            }
        };
        tracing::debug!(%team, %agent, "launching");
        let answer = runner::converse(job, &bridge, session, cost_usd, stop).await;
        if let Some(session) = session {
            session.folders.extend(bridge.folder.into_inner());
        }
        answer
    }

    /// Ends when the work is no longer wanted, or, if the agent finished it itself, when a person stops it.
    async fn called_off(&self, engine: &Engine) {
        let LaunchRecord { request: id, agent, .. } = &self.record;
        let read = async || requests::views::get(engine, id).await;
        let has_ended = |request: &Option<Request>| {
            request.as_ref().is_none_or(|request| !records::is_awaited(&self.record, request))
        };
        let wait = async || engine.wait_for(Topic::Request(id.clone()), std::future::pending(), read, has_ended).await;
        let is_own_doing = |request: Request| match request.outcome {
            Some(outcome) => outcome.via == Via::Api && outcome.by.last().is_some_and(|by| by == agent.as_str()),
            None => Some(request.revision) == self.record.revision,
        };
        let ended_by_others = async {
            if engine.persist(wait).await.flatten().is_some_and(is_own_doing) {
                std::future::pending().await
            }
        };
        let read = async || Ok(store::launches::get(&mut *engine.read().await?, id).await?);
        let is_stopped = |record: &Option<LaunchRecord>| record.as_ref().is_none_or(|record| record.stopped);
        let stopped = async || engine.wait_for(Topic::Stop(id.clone()), std::future::pending(), read, is_stopped).await;
        tokio::select! {
            () = ended_by_others => {}
            _ = engine.persist(stopped) => {}
        }
    }

    /// Those that it asked for in its work's thread have nobody waiting for them any more.
    async fn withdraw_permissions(&self, op: &mut Op) -> Result<()> {
        if self.record.run.is_none()
            && let Some((team, request)) = records::request_of(op, &self.record).await?
        {
            endings::withdraw_permissions(op, &team, request.root(), &self.record.agent).await?;
        }
        Ok(())
    }

    async fn record_cost(&self, op: &mut Op, cost_usd: Option<f64>) -> Result<()> {
        if let Some(cost) = cost_usd.filter(|cost| is_cost(*cost))
            && let Some((team, mut request)) = records::request_of(op, &self.record).await?
        {
            usage::add_cost(op, &team, (&self.record.agent, self.began), &mut request, cost).await?;
            store::requests::put(&mut op.tx, &request).await?;
        }
        Ok(())
    }

    async fn record_result(
        &self,
        op: &mut Op,
        result: &Result<Answer, Failure>,
        files: &[FileInfo],
        account: Option<&Account>,
    ) -> Result<()> {
        if let Some(account) = account
            && let Some(hold) = lockouts::note_end(op, &self.team, (account, self.began), result.as_ref().err()).await?
        {
            self.withdraw_permissions(op).await?;
            return holds::set_aside(op, &self.record, hold).await;
        }
        let now = op.now;
        let note_end = |agent: &mut Presence| match result {
            Ok(_) => (agent.last_seen, agent.last_launch_failed) = (Some(now), false),
            Err(failure) => agent.last_launch_failed = !failure.was_called_off(),
        };
        roster::update(op, &self.record.team, &self.record.agent, note_end).await?;
        let answer = match result {
            Ok(answer) => answer,
            Err(failure) => {
                records::abandon(op, &self.record, &failure.to_string()).await?;
                return self.withdraw_permissions(op).await;
            }
        };
        self.withdraw_permissions(op).await?;
        for mail in &self.comments {
            store::mail::acknowledge(&mut op.tx, &self.record.team, &self.record.agent, &mail.id).await?;
        }
        if self.decides {
            return records::end_decision(op, &self.record, &answer.text).await;
        }
        if let Some((team, mut request)) = records::request_of(op, &self.record).await? {
            if let Some(work) = request.kind.work_mut() {
                work.denied = answer.denied.clone();
            }
            if request.state.is_waiting() {
                let act = Act::Complete(Some(answer.text.clone()));
                let complete = ActWithFiles { act, files: files.into(), output: answer.output.clone() };
                let actor = Speaker::launched(team.clone(), &self.record).actor();
                requests::act(op, &team, &mut request, &actor, complete).await?;
            } else {
                store::requests::put(&mut op.tx, &request).await?;
            }
        }
        records::discard(op, &self.record).await
    }
}

fn resumed(record: &LaunchRecord, prompt: &str) -> String {
    record.resume_prompt.iter().fold(prompt.into(), |prompt, more| format!("{prompt}\n\n{more}"))
}
