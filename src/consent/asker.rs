//! Submits a tool call as a request, and waits for a person's decision on it.

use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::agent_client::AgentClient;
use super::follow_up::FollowUp;
use crate::client::{self, Progress};
use crate::domain::conversations::tool_call::{Origin, ToolCall};
use crate::domain::requests::detail::PermissionOption;
use crate::domain::{Addressee, AgentName, RequestId, Span, State, headline, listed};
use crate::runner::denial;
use crate::wire::{Action, ActionBody, NewPlan, RequestView};

/// The person may be at the desk, and needs this long to answer there before the phone rings.
const TERMINAL_FIRST: Span = Span(Duration::from_secs(30));
/// How long a bridge that went away is waited for, when nobody can answer in the terminal meanwhile.
pub const OUTAGE: Duration = Duration::from_secs(60);
const TO_TELL: Duration = Duration::from_secs(2);
const TO_WITHDRAW: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub enum Verdict {
    /// A person's yes, with the input to use instead, if there is one.
    Allow(Option<Value>),
    /// A person's no, in words for the model.
    Deny(String),
    /// Why there is neither.
    Undecided(String),
}

/// What the model is told when there is no decision and nobody else to ask.
pub fn unanswered(why: &str) -> String {
    format!("Not allowed, because no person has decided. {why} Do not work around this.")
}

/// Why nobody decided.
pub(super) struct NoDecision(pub String);

impl From<client::Error> for NoDecision {
    fn from(error: client::Error) -> Self {
        Self(error.to_string())
    }
}

/// A request that a person has settled. Nothing else can become a [`Verdict::Allow`].
pub(super) struct Decided {
    pub request: RequestView,
    who: String,
}

impl Decided {
    fn awaited_reason(&self) -> Option<FollowUp> {
        let is_bare = self.request.state == State::Rejected && self.request.words().is_empty();
        is_bare.then(|| FollowUp::Reason { request: self.request.id.clone(), denied_at: SystemTime::now() })
    }
}

pub struct Asker<'a> {
    agent: &'a AgentClient,
    pub(super) origin: Origin,
    limit: Span,
    started: Instant,
    /// Cancelled when the answer is no longer wanted.
    stop: CancellationToken,
    /// Gives up on a bridge that has been away for this long.
    pub outage: Option<Duration>,
    /// Nobody can be asked after this, so without a decision the call is denied.
    pub is_final: bool,
    /// The plan that was last sent back. The next is its revision, so that people see what changed.
    pub sent_back: Option<RequestId>,
    /// What goes with the verdict that was given.
    pub follow_up: Option<FollowUp>,
    pub thread: Option<RequestId>,
    /// What people may also allow for the session.
    pub session_rule: Option<String>,
    pub options: Vec<PermissionOption>,
    pub scope: Option<String>,
    /// Posted silently, and rung after this long.
    pub ring_after: Option<Span>,
    /// Is told of the request as soon as people have been asked.
    pub on_card: Option<&'a (dyn Fn(&RequestView) + Sync)>,
    /// The request that people were last asked.
    pub asked: Option<RequestView>,
}

impl<'a> Asker<'a> {
    pub fn new(agent: &'a AgentClient, origin: Origin, limit: Span, stop: CancellationToken) -> Self {
        Self {
            agent,
            origin,
            limit,
            started: Instant::now(),
            stop,
            outage: None,
            is_final: false,
            sent_back: None,
            follow_up: None,
            thread: None,
            session_rule: None,
            options: Vec::new(),
            scope: None,
            ring_after: Some(TERMINAL_FIRST),
            on_card: None,
            asked: None,
        }
    }

    pub(super) async fn permission(&mut self, call: &ToolCall) -> Result<Verdict, NoDecision> {
        let (call, whole) = call.clone().fitted(&self.origin);
        let upload = timeout(self.time_left().0, self.agent.client.upload_call(&self.agent.team, whole.as_deref()));
        let files = upload.await.map_err(|_| NoDecision(self.timed_out()))??;
        let (scope, options, ring_after) = (self.scope.clone(), self.options.clone(), self.ring_after);
        let permission = NewPlan { scope, options, ring_after, files, ..self.proposal() }.about(&call, &self.origin);
        let decided = self.ask("permissions", |from| NewPlan { from, ..permission.clone() }).await?;
        let (who, words) = (&decided.who, decided.request.words());
        self.follow_up = decided.awaited_reason();
        if decided.request.state != State::Approved {
            return Ok(Verdict::Deny(format!("Denied by {who}.{words}")));
        }
        let note = format!("{who} allowed the call \"{}\", and added:{words}", decided.request.title);
        self.follow_up = (!words.is_empty()).then_some(FollowUp::Words(note));
        Ok(Verdict::Allow(None))
    }

    /// Where a plan or a question comes from. In a thread, the name of the session or the work says that already.
    pub(super) fn unnamed_origin(&self) -> Origin {
        let Origin { project, folder, session, teammate } = &self.origin;
        let unless_named = |part: &Option<String>| part.clone().filter(|_| self.thread.is_none());
        Origin {
            project: unless_named(project),
            folder: unless_named(folder),
            session: unless_named(session),
            teammate: teammate.clone(),
        }
    }

    pub(super) async fn plan(&mut self, input: &Value) -> Result<Verdict, NoDecision> {
        let plan = input["plan"].as_str().filter(|plan| !plan.trim().is_empty());
        let plan =
            plan.ok_or_else(|| NoDecision("There is no plan to show: write it to the plan file first.".into()))?;
        let title = self.unnamed_origin().titled(&headline(plan));
        let decided = match self.revise(&title, plan).await {
            Some(revised) => self.wait(revised).await?,
            None => {
                let proposal = NewPlan { title, body: plan.into(), editable: true, ..self.proposal() };
                self.ask("plans", |from| NewPlan { from, ..proposal.clone() }).await?
            }
        };
        let (who, words) = (&decided.who, decided.request.words());
        let edited = |editor| {
            format!("{editor} edited the plan before it was approved. Follow this text:\n\n{}", decided.request.body)
        };
        self.follow_up = decided.request.editor().map(edited).map(FollowUp::Words).or_else(|| decided.awaited_reason());
        Ok(match decided.request.state {
            State::Approved => {
                let note = if words.is_empty() { words } else { format!("\n\n## Note from {who}{words}") };
                let mut approved = format!("{}{note}", decided.request.body);
                // Given the text that it sent, Claude Code reads the plan file again, whatever that holds by now.
                // Given any other, it overwrites the file.
                if approved == plan {
                    approved.push('\n');
                }
                let mut input = input.clone();
                input["plan"] = approved.into();
                Verdict::Allow(Some(input))
            }
            State::ChangesRequested => {
                self.sent_back = Some(decided.request.id);
                Verdict::Deny(format!("Sent back by {who}. Change the plan as follows, and present it again.{words}"))
            }
            _ => Verdict::Deny(format!("Rejected by {who}. Do not carry out this plan.{words}")),
        })
    }

    async fn revise(&mut self, title: &str, plan: &str) -> Option<RequestView> {
        let (id, client) = (self.sent_back.take()?, &self.agent.client);
        let revise = async {
            let author = client.request(&id).await?.from;
            let body =
                ActionBody { title: Some(title.into()), body: Some(plan.into()), ..ActionBody::new(author, None) };
            client.act(&id, Action::Revise, &body).await
        };
        timeout(self.time_left().0, revise).await.ok()?.ok()
    }

    /// It joins no other: each call gets a decision of its own, however like another it is.
    fn proposal(&self) -> NewPlan {
        let expires_in = Some(self.time_left());
        let (thread, session_rule) = (self.thread.clone(), self.session_rule.clone());
        NewPlan { expires_in, thread, session_rule, collects: true, ..Default::default() }
    }

    /// In whole seconds, rounded up.
    pub(super) fn time_left(&self) -> Span {
        let left = self.limit.0.saturating_sub(self.started.elapsed());
        Span(Duration::from_secs(left.as_secs().saturating_add(1)))
    }

    pub(super) async fn ask<Body: Serialize>(
        &mut self,
        collection: &str,
        body: impl Fn(AgentName) -> Body,
    ) -> Result<Decided, NoDecision> {
        let submission = self.agent.post(collection, self.origin.teammate.as_deref(), body);
        let request = timeout(self.time_left().0, submission).await.map_err(|_| NoDecision(self.timed_out()))??;
        self.wait(request).await
    }

    fn timed_out(&self) -> String {
        format!("No answer came within {}.", self.limit)
    }

    /// A card shows how it ended. Without one, people need a notice, if the bridge will take that.
    pub(super) async fn tell_if_denied(&self, call: &ToolCall, why: &str) {
        if self.is_final && self.asked.is_none() {
            let text = denial(&self.origin.titled(&call.summary()), why);
            drop(timeout(TO_TELL, self.agent.tell(self.origin.teammate.as_deref(), &text, None)).await);
        }
    }

    async fn wait(&mut self, request: RequestView) -> Result<Decided, NoDecision> {
        if let Some(outcome) = request.outcome.clone().filter(|outcome| outcome.grant.is_some()) {
            self.asked = Some(request.clone());
            return Ok(Decided { request, who: listed(&outcome.by) });
        }
        let why = if request.to == Addressee::People.name() {
            self.on_card.inspect(|tell| tell(&request));
            self.asked = Some(request.clone());
            tokio::select! {
                biased;
                () = self.stop.cancelled() => "It was answered in the terminal, or the agent has moved on.".into(),
                settled = self.outcome(&request.id) => match settled {
                    Ok(settled) => return self.by_a_person(settled).await,
                    Err(NoDecision(why)) => why,
                },
                () = sleep(self.time_left().0) => self.timed_out(),
            }
        } else {
            format!("The plans of {} go to {}, an agent, and this takes a person.", request.from, request.to)
        };
        if request.outlives_run {
            return Err(NoDecision(why));
        }
        match timeout(TO_WITHDRAW, self.agent.client.withdraw(&request, &why)).await {
            // A tap in the last moment has been told that it counts.
            Ok(Ok(ended)) if !self.stop.is_cancelled() => self.by_a_person(ended).await.map_err(|_| NoDecision(why)),
            _ => Err(NoDecision(why)),
        }
    }

    async fn outcome(&self, id: &RequestId) -> Result<RequestView, NoDecision> {
        let (mut away_since, gone) = (None, CancellationToken::new());
        let observe = |progress: Progress<'_>| match (progress, self.outage) {
            (Progress::Outage(_), Some(limit)) if away_since.get_or_insert_with(Instant::now).elapsed() > limit => {
                gone.cancel();
            }
            (Progress::Outage(_), _) => {}
            (Progress::Waiting(_) | Progress::Commented(_), _) => away_since = None,
        };
        let settled = gone.run_until_cancelled(self.agent.client.outcome(id, observe)).await;
        Ok(settled.ok_or_else(|| NoDecision("The bridge went away, and has not come back.".into()))??)
    }

    async fn by_a_person(&mut self, request: RequestView) -> Result<Decided, NoDecision> {
        self.asked = Some(request.clone());
        match request.outcome.clone() {
            Some(outcome) if outcome.is_a_persons() => {
                // The decision stands without this, and only the card would be wrong.
                drop(timeout(TO_WITHDRAW, self.agent.client.collect(&request)).await);
                Ok(Decided { request, who: listed(&outcome.by) })
            }
            _ if request.state == State::Expired => Err(NoDecision(self.timed_out())),
            _ => Err(NoDecision(format!("The request was {} without a person's decision.", request.state.spoken()))),
        }
    }
}
