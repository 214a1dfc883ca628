//! One turn of a session: its activity, its permissions, the words that are steered in, and its stop.

use std::collections::VecDeque;
use std::time::Duration;

use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use serde_json::Value;
use tokio::time::Instant;

use super::{Decision, Event, Host, LiveSession, Permission, Progress, Prompt, Protocol, Reply};
use crate::domain::{AgentSession, TurnPrompt};
use crate::runner::process::Pipe;
use crate::runner::{Answer, Failure, Stop};

/// For an agent to end its running command and save its session.
const TO_CANCEL: Duration = Duration::from_secs(3);
/// An agent may name many activities in a second. The last of them is reported.
const BETWEEN_REPORTS: Duration = Duration::from_secs(1);
/// Further ones are denied.
const MOST_ASKED_AT_ONCE: usize = 16;

/// What the host has finished.
enum Done {
    Decided(Value, Permission, Option<Decision>),
    Reported,
    /// Not taken yet.
    Found(Option<TurnPrompt>),
    Taken(Option<Prompt>),
}

struct Turn<'a> {
    pipe: &'a mut Pipe,
    protocol: &'a mut dyn Protocol,
    host: &'a dyn Host,
    known: AgentSession,
    /// These are polled together, since one may hold the database while another waits for it.
    calls: FuturesUnordered<BoxFuture<'a, Done>>,
    unanswered: Vec<Value>,
    unreported: VecDeque<Progress>,
    /// The host is recording something, which the turn must not end without.
    is_reporting: bool,
    is_taking: bool,
    next_report: Instant,
    denied: Vec<String>,
    /// Kept until it is sure that no words are on their way in.
    answers: Vec<Answer>,
    is_working: bool,
}

pub(super) async fn run(
    session: &mut LiveSession,
    host: &dyn Host,
    prompt: Prompt,
    known: AgentSession,
    stop: impl Future<Output = Stop>,
) -> Result<Answer, Failure> {
    let mut turn = Turn {
        pipe: &mut session.pipe,
        protocol: &mut *session.protocol,
        host,
        known,
        calls: FuturesUnordered::new(),
        unanswered: Vec::new(),
        unreported: VecDeque::new(),
        is_reporting: false,
        is_taking: false,
        next_report: Instant::now(),
        denied: Vec::new(),
        answers: Vec::new(),
        is_working: false,
    };
    turn.say(prompt);
    turn.look_for_words();
    let why = tokio::select! {
        biased;
        why = stop => why,
        answer = turn.finish() => return answer,
    };
    drop(tokio::time::timeout(TO_CANCEL, turn.cancel()).await);
    Err(why.into())
}

impl Turn<'_> {
    fn say(&mut self, prompt: Prompt) {
        self.is_working = true;
        self.protocol.say(self.pipe, prompt);
    }

    fn look_for_words(&mut self) {
        if self.protocol.can_steer() {
            self.calls.push(self.host.next_turn().map(Done::Found).boxed());
        }
    }

    async fn finish(&mut self) -> Result<Answer, Failure> {
        loop {
            self.note_session();
            if !self.is_working {
                self.unreported.retain(|progress| !progress.is_activity_alone());
            }
            let is_due = self.unreported.iter().any(|progress| !progress.is_activity_alone())
                || self.next_report <= Instant::now();
            if !self.is_reporting
                && is_due
                && let Some(progress) = self.unreported.pop_front()
            {
                (self.is_reporting, self.next_report) = (true, Instant::now() + BETWEEN_REPORTS);
                self.calls.push(self.host.report(progress).map(|()| Done::Reported).boxed());
            }
            if !(self.is_working || self.is_reporting || self.is_taking) {
                let text = self.answers.iter().map(|answer| answer.text.as_str()).collect::<Vec<_>>().join("\n\n");
                return Ok(Answer {
                    text,
                    denied: std::mem::take(&mut self.denied),
                    ..self.answers.pop().unwrap_or_default()
                });
            }
            tokio::select! {
                biased;
                Some(done) = self.calls.next() => self.take_in(done),
                () = tokio::time::sleep_until(self.next_report), if !self.is_reporting && !self.unreported.is_empty() => {}
                message = self.pipe.receive(), if self.is_working => {
                    let event = self.protocol.read(self.pipe, message?);
                    self.handle(event)?;
                }
            }
        }
    }

    /// Rules end with the session that they were granted for.
    fn note_session(&mut self) {
        if self.protocol.session() != self.known.id.as_deref() {
            self.known = AgentSession { id: self.protocol.session().map(Into::into), ..AgentSession::default() };
            self.report(Progress { session: self.known.id.clone(), ..Progress::default() });
        }
    }

    fn report(&mut self, progress: Progress) {
        self.unreported.pop_back_if(|last| last.is_activity_alone());
        self.unreported.push_back(progress);
    }

    fn handle(&mut self, event: Event) -> Result<(), Failure> {
        match event {
            Event::Nothing => {}
            Event::Doing(what) => self.report(Progress { activity: Some(what), ..Progress::default() }),
            Event::Asks(asked, Permission { title, rule: Some(rule), .. }) if self.known.rules.contains(&rule) => {
                self.report(Progress { activity: Some(title), allowed_by: Some(rule), session: None });
                self.protocol.reply(self.pipe, &asked, Reply::Allow);
            }
            Event::Asks(asked, _) if self.unanswered.len() >= MOST_ASKED_AT_ONCE => {
                self.protocol.reply(self.pipe, &asked, Reply::Deny)
            }
            Event::Asks(asked, permission) => {
                let host = self.host;
                self.unanswered.push(asked.clone());
                self.calls.push(Box::pin(async move {
                    let decision = host.ask(&permission).await;
                    Done::Decided(asked, permission, decision)
                }));
            }
            Event::Ended(answer) => {
                self.cancel_questions();
                self.answers.push(answer?);
                self.is_working = false;
            }
        }
        Ok(())
    }

    fn take_in(&mut self, done: Done) {
        match done {
            Done::Reported => self.is_reporting = false,
            Done::Found(Some(mut turn)) if self.is_working => {
                let host = self.host;
                self.is_taking = true;
                self.calls
                    .push(Box::pin(async move { Done::Taken(host.take(&mut turn).await.then(|| Prompt::of(&turn))) }));
            }
            Done::Found(_) => {}
            Done::Taken(prompt) => {
                self.is_taking = false;
                // After a refusal, further words wait for their own turn.
                if let Some(prompt) = prompt {
                    self.say(prompt);
                    self.look_for_words();
                }
            }
            Done::Decided(asked, ..) if !self.unanswered.contains(&asked) => {}
            Done::Decided(asked, permission, decision) => {
                self.unanswered.retain(|other| *other != asked);
                let Some(Decision { is_allowed, grants, note }) = decision else {
                    self.denied.push(permission.title);
                    return self.protocol.reply(self.pipe, &asked, Reply::Deny);
                };
                self.known.rules.extend(permission.rule.filter(|_| grants));
                // First, so that an agent which can be steered reads it with the call's result.
                note.into_iter().for_each(|text| self.say(Prompt { text, files: Vec::new() }));
                self.protocol.reply(self.pipe, &asked, if is_allowed { Reply::Allow } else { Reply::Deny });
            }
        }
    }

    /// Some agents don't end a cancelled turn while one of its questions is open.
    fn cancel_questions(&mut self) {
        self.unanswered.drain(..).for_each(|asked| self.protocol.reply(self.pipe, &asked, Reply::Cancel));
    }

    async fn cancel(&mut self) {
        self.calls.clear();
        self.protocol.cancel(self.pipe);
        self.cancel_questions();
        while self.is_working
            && let Ok(message) = self.pipe.receive().await
        {
            match self.protocol.read(self.pipe, message) {
                Event::Asks(asked, _) => self.protocol.reply(self.pipe, &asked, Reply::Cancel),
                Event::Ended(_) => break,
                Event::Nothing | Event::Doing(_) => {}
            }
        }
    }
}

impl Progress {
    /// A later one makes it worthless.
    fn is_activity_alone(&self) -> bool {
        self.session.is_none() && self.allowed_by.is_none()
    }
}
