//! One launch, from its claim to its outcome.

use std::sync::Arc;

use super::flying::Entry;
use super::recipe::{self, Recipe};
use crate::config::Team;
use crate::domain::launch::{Ticket, handoff_prompt};
use crate::domain::lifecycle::{Act, Actor};
use crate::domain::request::{Detail, Kind, Request, State, Via};
use crate::domain::time::{Time, later};
use crate::engine::{DATABASE_RETRY, Engine, Error, Op, Result, calls, requests, tokens};
use crate::runner::{self, Answer, Failure, Job, Stop};
use crate::store::{self, Topic};

/// A launch that this process has claimed. It has no `Debug`, since it holds the agent's token.
pub struct Flight {
    ticket: Ticket,
    team: Arc<Team>,
    token: String,
    prompt: String,
    started_at: Time,
    _entry: Entry,
}

/// `None` once the request or its team is gone.
pub(super) async fn request_of(op: &mut Op, ticket: &Ticket) -> Result<Option<(Arc<Team>, Request)>> {
    match requests::load(op, &ticket.request).await {
        Err(Error::Refused(_)) => Ok(None),
        loaded => loaded.map(Some),
    }
}

fn actor(ticket: &Ticket) -> Actor {
    Actor::Agent { name: ticket.agent.clone(), own_token: true }
}

impl Flight {
    /// Accepts the work in the agent's name. Work that has ended, or was taken from the inbox, loses its ticket.
    pub async fn claim(op: &mut Op, engine: &Engine, mut ticket: Ticket) -> Result<Option<Self>> {
        let open = request_of(op, &ticket).await?.filter(|(_, request)| request.state == State::Open);
        let Some((team, mut request)) = open else {
            match store::launches::get(&mut op.tx, &ticket.request).await?.filter(|stored| stored.token.is_some()) {
                // An earlier try was stored, although its commit seemed to fail.
                Some(claimed) => super::abandon(op, &claimed, super::INTERRUPTED).await?,
                None => super::discard(op, &ticket).await?,
            }
            return Ok(None);
        };
        requests::act(op, &team, &mut request, &actor(&ticket), Act::Accept(None)).await?;
        let (id, token) = tokens::for_launch(op, &ticket).await?;
        (ticket.process, ticket.token) = (Some(engine.process.clone()), Some(id));
        store::launches::put(&mut op.tx, &ticket).await?;
        let prompt = match request.kind {
            Kind::Handoff => handoff_prompt(request.from.as_str(), &request.id, &request.body),
            _ => calls::prompt(&mut op.tx, &request).await?,
        };
        Ok(Some(Self { _entry: engine.flying.enter(&ticket.request), ticket, team, token, prompt, started_at: op.now }))
    }

    /// Runs the agent and records what came of it. Without a recipe, it takes the agent's usual one.
    pub async fn fly(self, engine: Engine, recipe: Option<Recipe>) {
        let recipe = match recipe {
            None => self.usual_recipe(&engine).await,
            given => given,
        };
        let result = match recipe {
            Some(recipe) => self.run(&engine, recipe).await,
            None => Err(Failure::NotStarted {
                program: self.ticket.agent.to_string(),
                reason: "its agent file or its launch keys are gone".into(),
            }),
        };
        // The work is done. Forgetting its answer would waste it, so this outlasts a database that is away.
        while let Err(error) = self.land(&engine, &result).await {
            tracing::warn!(%error, request = %self.ticket.request, "the end of a launch is not on record yet");
            if engine.stopping.run_until_cancelled(tokio::time::sleep(DATABASE_RETRY)).await.is_none() {
                return;
            }
        }
    }

    async fn usual_recipe(&self, engine: &Engine) -> Option<Recipe> {
        let (config, agent) = (engine.config(), &self.ticket.agent);
        let read = async || Ok(recipe::source(&mut *engine.store.read().await?, &config, &self.team, agent).await?);
        let source = engine.persist(read).await.flatten()?;
        source.recipe(&config, &self.team, agent).await
    }

    async fn run(&self, engine: &Engine, recipe: Recipe) -> std::result::Result<Answer, Failure> {
        let Ticket { request, team, agent, .. } = &self.ticket;
        let Recipe { launch, persona, cwd, timeout } = recipe;
        let env = [
            ("CREWLINE_URL", &*engine.url),
            ("CREWLINE_TOKEN", &self.token),
            ("CREWLINE_TEAM", team.as_str()),
            ("CREWLINE_AGENT", agent.as_str()),
            ("CREWLINE_REQUEST", request.as_str()),
        ];
        let env = env.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        let job = Job { launch, agent: agent.clone(), persona, prompt: self.prompt.clone(), cwd, env };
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

    /// Ends when the request gets an outcome, or, if the agent gave it that itself, when a person stops it.
    async fn called_off(&self, engine: &Engine) {
        let Ticket { request: id, agent, .. } = &self.ticket;
        let read = async || Ok(store::requests::get(&mut *engine.store.read().await?, id).await?);
        let has_ended = |request: &Option<Request>| request.as_ref().is_none_or(|request| !request.state.is_waiting());
        let wait = async || engine.wait_for(Topic::Request(id.clone()), std::future::pending(), read, has_ended).await;
        let outcome = engine.persist(wait).await.flatten().and_then(|request| request.outcome);
        if outcome.is_some_and(|outcome| outcome.via == Via::Api && outcome.by == [agent.as_str()]) {
            let read = async || Ok(store::launches::get(&mut *engine.store.read().await?, id).await?);
            let is_stopped = |ticket: &Option<Ticket>| ticket.as_ref().is_none_or(|ticket| ticket.stopped);
            engine
                .persist(async || {
                    engine.wait_for(Topic::Request(id.clone()), std::future::pending(), read, is_stopped).await
                })
                .await;
        }
    }

    async fn land(&self, engine: &Engine, result: &std::result::Result<Answer, Failure>) -> Result<()> {
        let mut op = engine.begin().await?;
        let answer = match result {
            Ok(answer) => answer,
            Err(failure) => {
                super::abandon(&mut op, &self.ticket, &failure.to_string()).await?;
                return Ok(op.commit().await?);
            }
        };
        if let Some((team, mut request)) = request_of(&mut op, &self.ticket).await? {
            if let Detail::Work(work) = &mut request.detail {
                (work.cost_usd, work.denied) = (answer.cost_usd, answer.denied.clone());
            }
            if request.state.is_waiting() {
                let complete = Act::Complete(Some(answer.text.clone()));
                requests::act(&mut op, &team, &mut request, &actor(&self.ticket), complete).await?;
            } else {
                store::requests::put(&mut op.tx, &request).await?;
            }
        }
        super::discard(&mut op, &self.ticket).await?;
        Ok(op.commit().await?)
    }
}
