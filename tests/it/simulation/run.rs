//! Plays a script: moves the clock, brings the faults about, and gathers what the checker reads.

use std::time::Duration;

use chrono::TimeDelta;
use rand::rngs::StdRng;
use serde::Deserialize;
use serde_json::{Value, json};

use super::config::{Drawn, PEOPLE};
use super::script::{Mishap, SENDERS, Script, Step};
use crate::bridge::{Bridge, Side};
use crate::checker::record::{Ending, Mail, Record, Screen};
use crate::checker::timeline::{Outage, Period, Priority, Time, Timeline, minutes, seconds};
use crate::fakes::{Fault, LastingFault, Platform};

/// What is in the body of an item that every platform answers with a 500.
pub const REJECTED: &str = "UNSPEAKABLE";
const RATE_LIMIT: Duration = Duration::from_secs(7);
/// Each turn lets every ready task run, and then looks at the sockets. No step of the bridge takes this many.
const IDLE_TURNS: usize = 40;

pub struct Run {
    pub bridge: Bridge,
    pub random: StdRng,
    pub record: Record,
    pub timeline: Timeline,
    pub start: Time,
    /// The config, and each step as it was taken.
    pub config: String,
    pub log: Vec<(Time, String)>,
    /// The faults under way, each with the position of its outage if it is one.
    mishaps: Vec<(Platform, Mishap, Option<usize>)>,
    /// When a step was last taken, or a deadline last passed.
    stirred_at: Time,
    next_deadline: Option<Time>,
    has_pending: bool,
}

impl Run {
    pub async fn start(drawn: &Drawn, random: StdRng) -> Self {
        let (mut bridge, timeline) = drawn.prepare();
        for side in bridge.sides() {
            side.keep_failing(LastingFault { room: None, containing: REJECTED, fault: Fault::ServerError });
        }
        bridge.launch().await;
        let (start, config) = (bridge.clock.now(), drawn.team(&bridge));
        let (record, log, mishaps) = Default::default();
        let (stirred_at, next_deadline, has_pending) = (start, None, false);
        Self { bridge, random, record, timeline, start, config, log, mishaps, stirred_at, next_deadline, has_pending }
    }

    pub fn now(&self) -> Time {
        self.bridge.clock.now()
    }

    pub fn side(&self, platform: Platform) -> Side {
        self.bridge.sides()[platform as usize].clone()
    }

    pub fn suffers(&self, platform: Platform, mishap: Mishap) -> bool {
        self.mishaps.iter().any(|under_way| (under_way.0, under_way.1) == (platform, mishap))
    }

    pub async fn play(&mut self, script: Script) {
        for (at, step) in script.steps {
            self.pass_until(self.start + at).await;
            self.take(step).await;
        }
        self.timeline.last_step = self.now();
        self.pass_until(self.now() + script.calm).await;
        self.timeline.end = self.now();
        self.withdraw_all().await;
        for (platform, mishap, _) in self.mishaps.clone() {
            self.take(Step::End(platform, mishap)).await;
        }
        // History that could not be read is tried again after ten minutes at most.
        for length in [1, 10].into_iter().filter(|_| !self.timeline.words.is_empty()).collect::<Vec<_>>() {
            self.be_heard(Platform::Telegram).await;
            self.pass_until(self.now() + minutes(length)).await;
        }
        self.gather().await;
        self.bridge.stop().await;
    }

    async fn take(&mut self, step: Step) {
        let said = match step {
            Step::Submit(submission) => Some(self.submit(submission).await),
            Step::Comments(count) => self.comment(count).await,
            Step::Decide => self.tap(false).await,
            Step::Acknowledge => self.tap(true).await,
            Step::AcknowledgePage => self.acknowledge_page(),
            Step::PagersDown(is_down) => Some(self.set_pagers_down(is_down)),
            Step::Reply => self.reply().await,
            Step::Command(line) => self.command(line).await,
            Step::Begin(platform, mishap) => {
                self.begin(platform, mishap).await;
                Some(format!("{step:?}"))
            }
            Step::End(platform, mishap) => {
                self.end(platform, mishap).await;
                Some(format!("{step:?}"))
            }
            Step::Restart(length) => {
                self.restart(length).await;
                Some(format!("the bridge is back after {} s", length.num_seconds()))
            }
        };
        self.stirred_at = self.now();
        self.log.extend(said.map(|said| (self.stirred_at, said)));
        self.settle().await;
        self.read_status().await;
    }

    fn lasting(mishap: Mishap) -> LastingFault {
        let fault = if mishap == Mishap::RateLimits { Fault::RateLimit(RATE_LIMIT) } else { Fault::ServerError };
        LastingFault { room: None, containing: "", fault }
    }

    async fn begin(&mut self, platform: Platform, mishap: Mishap) {
        let side = self.side(platform);
        match mishap {
            Mishap::Down => side.down().await,
            Mishap::ServerErrors | Mishap::RateLimits => side.keep_failing(Self::lasting(mishap)),
            Mishap::Kicked => side.kick(side.room),
            Mishap::Moderated => return self.mishaps.push((platform, mishap, None)),
        }
        self.mishaps.push((platform, mishap, Some(self.timeline.outages.len())));
        let (period, room) =
            (Period::new(self.now(), minutes(10_000)), (mishap == Mishap::Kicked).then_some(side.room));
        self.timeline.outages.push(Outage { period, platform: Some(platform), room });
    }

    async fn end(&mut self, platform: Platform, mishap: Mishap) {
        let (side, mut until) = (self.side(platform), self.now());
        match mishap {
            Mishap::Down => side.up(),
            Mishap::ServerErrors | Mishap::RateLimits => side.lift(&Self::lasting(mishap)),
            Mishap::Kicked => {
                side.readmit(side.room);
                self.bridge.admin().post("/v1/retry", json!({})).await.ok();
            }
            Mishap::Moderated => {}
        }
        until += if mishap == Mishap::RateLimits { RATE_LIMIT } else { Duration::ZERO };
        for (.., outage) in self.mishaps.extract_if(.., |it| (it.0, it.1) == (platform, mishap)) {
            outage.into_iter().for_each(|outage| self.timeline.outages[outage].period.until = until);
        }
    }

    fn set_pagers_down(&mut self, is_down: bool) -> String {
        let now = self.now();
        self.bridge.pagers.set_down(is_down);
        self.timeline.pager_outages.iter_mut().for_each(|outage| outage.until = outage.until.min(now));
        self.timeline.pager_outages.extend(is_down.then(|| Period::new(now, minutes(10_000))));
        format!("the pagers are {}", if is_down { "down" } else { "back" })
    }

    async fn restart(&mut self, length: TimeDelta) {
        self.bridge.stop().await;
        // The new process knows nothing of the old one's calls, and may be told to wait for a minute.
        let period = Period::new(self.now(), length + if self.has_pending { minutes(1) } else { seconds(1) });
        self.timeline.outages.push(Outage { period, platform: None, room: None });
        self.bridge.clock.advance(length.to_std().unwrap());
        self.bridge.resume().await;
    }

    /// Returns once the bridge has done all that it can while the clock stands still. Says whether it made any call.
    pub async fn settle(&self) -> bool {
        let sides = self.bridge.sides();
        let activity = || sides.iter().map(|side| side.activity()).sum::<usize>() + self.bridge.pagers.calls();
        let (before, mut idle) = (activity(), 0);
        let mut last = before;
        while idle < IDLE_TURNS {
            tokio::task::yield_now().await;
            idle = if std::mem::replace(&mut last, activity()) == last { idle + 1 } else { 0 };
        }
        for side in sides.iter().filter(|side| last != before && self.suffers(side.platform(), Mishap::Moderated)) {
            side.messages_in(side.room).iter().for_each(|message| side.delete_message(message));
        }
        last != before
    }

    async fn read_status(&mut self) {
        let status = self.bridge.status().await;
        self.next_deadline = Option::deserialize(&status["next_deadline"]).unwrap();
        self.has_pending = ["platforms", "pagers"]
            .iter()
            .flat_map(|key| status[key].as_array().unwrap())
            .any(|queue| queue["pending"] != 0);
        self.timeline.statuses.push((self.now(), status["unreached"].to_string(), status["undelivered"].to_string()));
    }

    /// Time passes in half seconds while something is on its way, and in longer strides the longer that is stuck.
    async fn pass_until(&mut self, end: Time) {
        while self.now() < end {
            let now = self.now();
            let has_words = self.timeline.words.iter().any(|words| words.said.at > now - minutes(30));
            let stride = match now - self.stirred_at {
                since if self.has_pending && since < seconds(12) => TimeDelta::milliseconds(500),
                since if self.has_pending && since < minutes(1) => seconds(1),
                since if (self.has_pending || has_words) && since < minutes(4) => seconds(3),
                since if self.has_pending && (since < minutes(12) || end - now < minutes(4)) => seconds(10),
                _ if self.has_pending => minutes(1),
                _ => minutes(30),
            };
            let is_urgent = |item: &&crate::checker::timeline::Item| item.priority == Priority::Urgent;
            let checks = self.timeline.items.iter().filter(is_urgent).map(|item| item.at + seconds(10));
            let stops = checks.chain(self.next_deadline).chain([now + stride, end]);
            let next = stops.filter(|stop| *stop > now).min().unwrap_or(end);
            self.bridge.clock.advance((next - now).to_std().unwrap());
            let writes = self.writes();
            let has_called = self.settle().await;
            let is_due = self.next_deadline.is_some_and(|deadline| deadline <= next);
            if is_due || self.writes() > writes {
                // Messages that arrive keep the strides short, as far as a backlog needs.
                self.stirred_at = if is_due { next } else { self.stirred_at.max(next - seconds(12)) };
            }
            if is_due || has_called && (self.has_pending || self.writes() > writes) || next == end {
                self.read_status().await;
            }
        }
    }

    fn writes(&self) -> usize {
        self.bridge.sides().iter().map(|side| side.writes().len()).sum()
    }

    async fn gather(&mut self) {
        for reader in SENDERS.into_iter().chain(["worker"]) {
            let agent = self.bridge.agent(reader);
            while let mail = agent.inbox().await
                && !mail.is_empty()
            {
                self.record.mail.extend(mail.iter().map(|mail| Mail { reader, ..Mail::deserialize(mail).unwrap() }));
                agent.take_mail().await;
            }
        }
        for item in &mut self.timeline.items {
            let Some(request) = self.record.requests.get_mut(&item.id) else { continue };
            let view = self.bridge.agent(item.sender).read(&json!({"id": item.id})).await;
            request.last = Ending::deserialize(view).ok();
            item.settled_at = request.last.as_ref().map(|ending| ending.outcome.at);
        }
        let path = "/v1/teams/shop/events?limit=1000&kind=acknowledged,away,on_call";
        self.bridge.admin().get(path).await.items().iter().for_each(|event| self.note_event(event));
        (self.timeline.pages, self.timeline.pager_violations) =
            (self.bridge.pagers.pages(), self.bridge.pagers.violations());
        for side in self.bridge.sides() {
            let (platform, messages, violations) = (side.platform(), side.everything(), side.violations());
            let (rooms, threads, writes, faults) = (vec![side.room], side.threads(), side.writes(), 0);
            self.timeline.attempts.extend(side.attempts().into_iter().map(|attempt| (platform, attempt)));
            self.record.screens.push(Screen { platform, rooms, messages, threads, writes, faults, violations });
        }
    }

    /// A tap or a command may be lost or late, so the audit log says when each took effect.
    fn note_event(&mut self, event: &Value) {
        let (at, text) = (Time::deserialize(&event["at"]).unwrap(), event["text"].as_str().unwrap_or_default());
        let named = PEOPLE.iter().position(|(name, _)| text.starts_with(name));
        match (event["kind"].as_str().unwrap(), named) {
            ("acknowledged", _) if !event["request"].is_null() => {
                let item = self.timeline.items.iter_mut().find(|item| event["request"] == item.id);
                item.expect("only an item can be acknowledged").acknowledged_at.push(at);
            }
            ("acknowledged", _) => {
                let notice = self.timeline.items.iter_mut().find(|it| it.kind == "notice" && text.ends_with(&it.mark));
                notice.into_iter().for_each(|notice| notice.acknowledged_at.push(at));
            }
            ("on_call", _) if text.contains("is on call") => {
                self.timeline.shifts.push((at, named.map_or(0, |person| PEOPLE[person].1)));
            }
            ("away", Some(person)) => {
                let away = &mut self.timeline.people[person].away;
                away.iter_mut().for_each(|earlier| earlier.until = earlier.until.min(at));
                let length = minutes(if text.contains("Wed") { 24 * 60 } else { 25 });
                away.extend(text.contains("is away").then(|| Period::new(at, length)));
            }
            _ => {}
        }
    }
}
