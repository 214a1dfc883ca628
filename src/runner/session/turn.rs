//! One turn of a session: its activity, its permissions, the words that are steered in, and its stop.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::time::Duration;

use futures::future::{BoxFuture, OptionFuture};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use tokio::time::Instant;

use super::{BY_SETTINGS, Event, Prompt, Protocol, Replies, rules};
use crate::domain::conversations::evidence::{CallEnd, Tally};
use crate::domain::conversations::tool_call::{Origin, ToolCall};
use crate::domain::{Priority, RequestId, TurnPrompt, limits};
use crate::runner::process::Pipe;
use crate::runner::{
    Answer, BridgeAccess, Decision, Failure, Job, LiveSession, Permission, Progress, Stop, Undecided, denial, examine,
};

/// For an agent to end its running command and save its session.
const TO_CANCEL: Duration = Duration::from_secs(3);
/// An agent may name many activities in a second. The last of them is reported.
const BETWEEN_REPORTS: Duration = Duration::from_secs(1);
/// Words that come after the end of a turn, this close together, belong together.
pub(super) const BETWEEN_WORDS: Duration = Duration::from_millis(100);

const ASKED_FOR_LATER: &str = "A person has been asked about this call. You will be started again if they allow it. \
    Do not try it again or work around it: finish the rest, and say what you could not do.";
/// With this many waiting, no more is read from the agent.
const MOST_QUEUED: usize = 1024;

/// What the host has finished.
enum Done {
    /// With the call's summary.
    Decided(u64, String, Result<Decision, Undecided>),
    Reported,
    /// Not taken yet.
    Found(Option<TurnPrompt>),
    Taken(Option<Prompt>),
}

struct Turn<'a> {
    pipe: &'a mut Pipe,
    protocol: &'a mut dyn Protocol,
    job: &'a Job,
    bridge: &'a dyn BridgeAccess,
    /// The id of the session that the bridge has on record.
    known: Option<String>,
    /// These are polled together, since one may hold the database while another waits for it.
    calls: FuturesUnordered<BoxFuture<'a, Done>>,
    /// The requests that have a card, by their number.
    unanswered: BTreeMap<u64, Replies>,
    asked: u64,
    queued: VecDeque<(Box<ToolCall>, Replies)>,
    /// Only the first is under way, which keeps them in order.
    untold: VecDeque<BoxFuture<'a, ()>>,
    unreported: VecDeque<Progress>,
    /// The host is recording something, which the turn must not end without.
    is_reporting: bool,
    is_taking: bool,
    next_report: Instant,
    denied: Vec<String>,
    /// By the agent's id, each call that was asked about. One that was allowed has its permission, and when it began.
    asked_calls: HashMap<String, Option<(RequestId, Instant)>>,
    tally: &'a mut Tally,
    /// The files that people have sent in this turn.
    sent: Vec<PathBuf>,
    /// What goes on in the background, if the agent has answered and only waits for that.
    background: Option<String>,
    is_working: bool,
    /// It has answered, and words are still taken until then.
    lingers_until: Option<Instant>,
}

pub(super) async fn run(
    session: &mut LiveSession,
    job: &Job,
    bridge: &dyn BridgeAccess,
    (prompt, known): (Prompt, Option<String>),
    tally: &mut Tally,
    stop: impl Future<Output = Stop>,
) -> Result<Answer, Failure> {
    let mut turn = Turn {
        pipe: &mut session.pipe,
        protocol: &mut *session.protocol,
        job,
        bridge,
        known,
        calls: FuturesUnordered::new(),
        unanswered: BTreeMap::new(),
        asked: 0,
        queued: VecDeque::new(),
        untold: VecDeque::new(),
        unreported: VecDeque::new(),
        is_reporting: false,
        is_taking: false,
        next_report: Instant::now(),
        denied: Vec::new(),
        asked_calls: HashMap::new(),
        tally,
        sent: Vec::new(),
        background: None,
        lingers_until: None,
        is_working: false,
    };
    turn.say(prompt);
    turn.look_for_words();
    let why = tokio::select! {
        biased;
        why = stop => why,
        answer = turn.finish() => return answer,
    };
    if let (Stop::TimedOut(limit), Some(work)) = (why, turn.background.clone()) {
        let remark = format!("(After {limit} this still ran in the background, and has been ended: {work})");
        turn.protocol.said().remark(remark);
        let answer = turn.take_answer();
        drop(turn);
        session.has_background = true;
        return Ok(answer);
    }
    let stalled = turn.protocol.stalled_by().filter(|_| matches!(why, Stop::TimedOut(_)));
    drop(tokio::time::timeout(TO_CANCEL, turn.cancel()).await);
    Err(stalled.unwrap_or(why.into()))
}

impl Turn<'_> {
    fn say(&mut self, prompt: Prompt) {
        (self.is_working, self.background, self.lingers_until) = (true, None, None);
        self.sent.extend(prompt.files.iter().filter_map(|file| Path::new(file.path.as_ref()?).canonicalize().ok()));
        self.protocol.say(self.pipe, prompt);
    }

    fn tell(&mut self, text: String, priority: Priority) {
        self.untold.push_back(self.bridge.tell(text, priority));
    }

    fn take_answer(&mut self) -> Answer {
        Answer { denied: std::mem::take(&mut self.denied), ..self.protocol.said().take() }
    }

    fn look_for_words(&mut self) {
        if self.protocol.can_steer() {
            self.calls.push(self.bridge.next_turn().map(Done::Found).boxed());
        }
    }

    async fn finish(&mut self) -> Result<Answer, Failure> {
        loop {
            self.note_session();
            for call in std::mem::take(&mut self.protocol.said().denied) {
                self.note_denial(call, BY_SETTINGS);
            }
            self.ask_queued();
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
                self.calls.push(self.bridge.report(progress).map(|()| Done::Reported).boxed());
            }
            let is_listening = self.is_working || self.lingers_until.is_some();
            if !(is_listening || self.is_reporting || self.is_taking) && self.untold.is_empty() {
                self.cancel_questions();
                return Ok(self.take_answer());
            }
            tokio::select! {
                biased;
                Some(()) = OptionFuture::from(self.untold.front_mut()) => drop(self.untold.pop_front()),
                Some(done) = self.calls.next() => self.take_in(done),
                () = tokio::time::sleep_until(self.next_report), if !self.is_reporting && !self.unreported.is_empty() => {}
                message = self.pipe.receive(), if is_listening && self.queued.len() < MOST_QUEUED => match message {
                    Ok(message) => {
                        self.lingers_until = self.lingers_until.map(|end| end.max(Instant::now() + BETWEEN_WORDS));
                        let event = self.protocol.read(self.pipe, message);
                        self.handle(event)?;
                    }
                    Err(failure) if self.is_working => return Err(failure),
                    Err(_) => self.lingers_until = None,
                },
                () = tokio::time::sleep_until(self.lingers_until.unwrap_or_else(Instant::now)), if self.lingers_until.is_some() => {
                    self.lingers_until = None;
                }
            }
        }
    }

    fn note_session(&mut self) {
        if self.protocol.said().session != self.known {
            self.known = self.protocol.said().session.clone();
            self.report(Progress { session: self.known.clone(), ..Progress::default() });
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
            Event::Tells(text) => self.tell(text, Priority::Low),
            Event::Asks(call, replies) => {
                self.asked_calls.insert(replies.call_id.clone(), None);
                self.queued.push_back((call, replies));
            }
            Event::Unreadable(error) => {
                self.note_denial("A tool call".into(), &format!("The agent's request can't be read: {error}."))
            }
            Event::CallEnded(id, end) => self.note_end(&id, end),
            Event::Waits { work, is_at_rest } => {
                self.report(Progress { activity: Some(format!("In the background: {work}")), ..Progress::default() });
                if self.job.turn.is_some()
                    && let Ok(so_far) = self.protocol.said().take().checked()
                {
                    let priority = if is_at_rest { Priority::Normal } else { Priority::Low };
                    self.tell(so_far.output.unwrap_or(so_far.text), priority);
                }
                self.background = Some(work);
            }
            Event::Ended(linger) => {
                self.cancel_questions();
                (self.is_working, self.background) = (false, None);
                self.lingers_until = Some(Instant::now() + linger).filter(|_| !linger.is_zero());
            }
            Event::Resumed => (self.is_working, self.background, self.lingers_until) = (true, None, None),
            Event::Failed(failure) => {
                self.cancel_questions();
                return Err(failure);
            }
        }
        Ok(())
    }

    fn note_end(&mut self, id: &str, end: CallEnd) {
        let asked = self.asked_calls.remove(id);
        // A call that was denied ends as an error too, but never ran.
        if asked != Some(None) {
            (self.tally.calls, self.tally.failed) = (self.tally.calls + 1, self.tally.failed + usize::from(!end.ok));
        }
        if let Some((permission, began)) = asked.flatten() {
            self.untold.push_back(self.bridge.report_call(permission, end.after(began.elapsed())));
        }
    }

    fn ask_queued(&mut self) {
        while self.unanswered.len() < limits::OPEN_PERMISSIONS
            && let Some((call, replies)) = self.queued.pop_front()
        {
            if replies.allow.is_none() && !replies.options.iter().any(|(option, _)| option.allows) {
                self.pipe.send(&replies.deny);
                self.note_denial(call.summary(), "The agent offered no way to allow it.");
                continue;
            }
            let Job { cwd, bridge_files, .. } = self.job;
            let was_sent = |path: &Path| cwd.join(path).canonicalize().is_ok_and(|real| self.sent.contains(&real));
            if let Some(allow) = replies.allow.as_ref().filter(|_| call.file_read().is_some_and(was_sent)) {
                self.asked_calls.remove(&replies.call_id);
                self.pipe.send(allow);
                continue;
            }
            let call = examine(*call, cwd, bridge_files);
            let rule = rules::covering(&call, cwd).filter(|_| replies.allow.is_some());
            let folder = Some(std::path::absolute(cwd).unwrap_or_else(|_| cwd.clone()).display().to_string());
            let origin = Origin { folder, ..Origin::default() };
            let (call, file) = call.fitted(&origin);
            let options = replies.options.iter().map(|(option, _)| option.clone()).collect();
            let permission = Permission { rule: rule.filter(|_| file.is_none()), call, origin, file, options };
            self.asked += 1;
            let (bridge, number) = (self.bridge, self.asked);
            self.unanswered.insert(number, replies);
            self.calls.push(Box::pin(async move {
                Done::Decided(number, permission.call.summary(), bridge.ask(&permission).await)
            }));
        }
    }

    fn note_denial(&mut self, call: String, why: &str) {
        self.tell(denial(&call, why), Priority::Low);
        self.denied.push(call);
    }

    fn answer(&mut self, replies: &Replies, call: String, decision: Result<Decision, Undecided>) {
        let Decision { request, is_allowed, option, note } = match decision {
            Ok(decision) => decision,
            Err(Undecided::Later) => return self.pipe.send(&replies.deny_saying(ASKED_FOR_LATER)),
            Err(Undecided::Ended) => {
                self.denied.push(call);
                return self.pipe.send(&replies.deny);
            }
            Err(Undecided::Because(why)) => {
                self.note_denial(call, &why);
                return self.pipe.send(&replies.deny);
            }
        };
        self.asked_calls.insert(replies.call_id.clone(), is_allowed.then(|| (request, Instant::now())));
        // First, so that an agent which can be steered reads it with the call's result.
        note.into_iter().for_each(|text| self.say(Prompt { text, files: Vec::new() }));
        let chosen = replies.options.iter().find(|(it, _)| Some(&it.label) == option.as_ref()).map(|(_, reply)| reply);
        self.pipe.send(chosen.or(replies.allow.as_ref().filter(|_| is_allowed)).unwrap_or(&replies.deny));
    }

    fn take_in(&mut self, done: Done) {
        match done {
            Done::Reported => self.is_reporting = false,
            Done::Found(Some(mut turn)) if self.is_working => {
                let bridge = self.bridge;
                self.is_taking = true;
                self.calls.push(Box::pin(async move {
                    Done::Taken(bridge.take(&mut turn).await.then(|| Prompt::of(&turn)))
                }));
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
            Done::Decided(number, call, decision) => {
                if let Some(replies) = self.unanswered.remove(&number) {
                    self.answer(&replies, call, decision);
                }
            }
        }
    }

    /// Some agents don't end a cancelled turn while one of its questions is open.
    fn cancel_questions(&mut self) {
        let queued = self.queued.drain(..).map(|(_, replies)| replies);
        std::mem::take(&mut self.unanswered).into_values().chain(queued).for_each(|open| self.pipe.send(&open.cancel));
    }

    async fn cancel(&mut self) {
        self.calls.clear();
        self.untold.clear();
        self.protocol.cancel(self.pipe);
        self.cancel_questions();
        while self.is_working
            && let Ok(message) = self.pipe.receive().await
        {
            match self.protocol.read(self.pipe, message) {
                Event::Asks(_, replies) => self.pipe.send(&replies.cancel),
                Event::Ended(_) | Event::Failed(_) | Event::Waits { .. } => break,
                _ => {}
            }
        }
    }
}

impl Progress {
    /// A later one makes it worthless.
    fn is_activity_alone(&self) -> bool {
        self.session.is_none()
    }
}
