//! What agents and people do in a run. Each act returns its line for the transcript, or nothing if it can't be done.

use std::time::{Duration, Instant};

use rand::seq::IndexedRandom;
use serde::Deserialize;
use serde_json::json;

use super::run::{REJECTED, Run};
use super::script::{Body, Mishap, Submission};
use crate::bridge::id;
use crate::checker::record::{Call, Request, Tap, marks};
use crate::checker::timeline::{Item, Words};
use crate::fakes::{Platform, Seen};

fn body(body: Body) -> String {
    match body {
        Body::Short => "The details are in the log.".into(),
        Body::Long => "This line is one of very many in a long text.\n".repeat(90),
        Body::Rejected => format!("The details are {REJECTED}."),
    }
}

impl Run {
    fn latest_request(&self) -> Option<&Item> {
        self.timeline.items.iter().rfind(|item| item.kind != "notice")
    }

    pub async fn submit(&mut self, submission: Submission) -> String {
        let Submission { kind, priority, sender, to, .. } = submission;
        let mark = format!("§{}x", self.timeline.items.len());
        let (title, text) = (format!("Look at {mark}"), body(submission.body));
        let thread = self.latest_request().filter(|_| submission.in_thread).map(|request| request.thread.clone());
        let mut input = match kind {
            "notice" => json!({"text": format!("{title}\n{text}"), "to": to}),
            "escalation" => json!({"title": title, "body": text, "options": ["Yes", "No"], "to": to}),
            "review" => json!({"title": title, "body": text, "reviewers": ["people"]}),
            "handoff" => {
                json!({"to": "worker", "task": title, "context": text, "inputs": "-", "expected_output": "A fix"})
            }
            _ => json!({"title": title, "body": text}),
        };
        (input["priority"], input["thread"]) = (json!(format!("{priority:?}").to_lowercase()), json!(thread));
        if submission.expires || kind == "permission" {
            input["expires_in"] = json!(if submission.expires { "8m" } else { "5h" });
        }
        let sent = self.bridge.agent(sender).post(&format!("{kind}s"), input).await.ok();
        let id = id(&sent).to_owned();
        if kind != "notice" {
            let request = Request {
                title: String::new(),
                team: 0,
                from: sender,
                to: if kind == "handoff" { "another agent" } else { "people" }.into(),
                submitted: Instant::now(),
                expires_at: Option::deserialize(&sent["expires_at"]).unwrap(),
                endings: Vec::new(),
                last: None,
                wants_callback: false,
                is_mailed: kind != "permission",
            };
            self.record.requests.insert(id.clone(), request);
        }
        let line = format!("{mark} is {submission:?}");
        let root = self.timeline.items.iter().find(|item| Some(&item.id) == thread.as_ref());
        self.timeline.items.push(Item {
            shown_as: root.filter(|_| kind == "notice").map_or(kind, |root| root.kind),
            is_addressed: to.is_some(),
            thread: thread.unwrap_or(id.clone()),
            mark,
            id,
            kind,
            priority,
            sender,
            at: self.now(),
            settled_at: None,
            acknowledged_at: Vec::new(),
            is_rejected: submission.body == Body::Rejected,
        });
        line
    }

    pub async fn comment(&mut self, count: usize) -> Option<String> {
        let Item { sender, id, mark, .. } = self.latest_request()?;
        // No two of them fit in one message.
        let (author, text) = (
            self.bridge.agent(sender),
            "Remark".repeat(if self.timeline.chats[0].platform == Platform::Discord { 180 } else { 360 }),
        );
        for _ in 0..count {
            author.act(&json!({"id": id}), "comment", json!({"text": text})).await.ok();
        }
        Some(format!("{count} comments on {mark}"))
    }

    pub async fn withdraw_all(&mut self) {
        for item in self.timeline.items.iter().filter(|item| item.kind != "notice") {
            let answer = self.bridge.agent(item.sender).act(&json!({"id": item.id}), "withdraw", json!({})).await;
            self.record.calls.push(Call {
                team: 0,
                agent: item.sender,
                action: "withdraw".into(),
                subject: item.id.clone(),
                marks: Default::default(),
                status: answer.status,
                replay_differed: false,
            });
        }
    }

    fn can_write_in(&self, platform: Platform, room: i64) -> bool {
        let is_dead = [Mishap::Kicked, Mishap::Moderated].into_iter().any(|mishap| self.suffers(platform, mishap));
        !is_dead || room != self.side(platform).room
    }

    /// One of the bot's messages about an item, and a member who can read it.
    fn pick(&mut self, wanted: impl Fn(&Seen) -> bool) -> Option<(Platform, Seen, Item, i64)> {
        let mut found = Vec::new();
        for chat in self.timeline.chats.iter().filter(|chat| self.can_write_in(chat.platform, chat.room)) {
            let readers = self.timeline.people.iter().filter(|person| {
                person.accounts.contains(&chat.platform) && chat.owner.is_none_or(|owner| owner == person.user)
            });
            for message in self.side(chat.platform).messages_in(chat.room).into_iter().filter(&wanted) {
                let mark = marks(&message.text).next();
                let Some(item) = self.timeline.items.iter().find(|item| Some(&*item.mark) == mark) else { continue };
                found.extend(readers.clone().map(|person| (chat.platform, message.clone(), item.clone(), person.user)));
            }
        }
        found.choose(&mut self.random).cloned()
    }

    /// A poll that has just come back empty is repeated after a moment of real time.
    pub async fn be_heard(&self, platform: Platform) {
        let side = self.side(platform);
        if !self.suffers(platform, Mishap::Down) {
            side.wait_at_most(Duration::from_millis(150), || side.all_confirmed().then_some(())).await;
        }
    }

    fn note_tap(&mut self, item: &Item, user: i64, label: &'static str, platform: Platform, on: &Seen) {
        let (request, on) = (item.id.clone(), (on.room, on.id));
        let may_be_dropped = label != "Reply" && self.suffers(platform, Mishap::Down);
        self.record.taps.push(Tap { request, user, label, platform, on, act: None, answer: None, may_be_dropped });
    }

    pub async fn tap(&mut self, acknowledges: bool) -> Option<String> {
        let labels: &[_] = if acknowledges { &["Acknowledge"] } else { &["Approve", "Reject", "Allow", "Deny", "Yes"] };
        let offered =
            |card: &Seen| Vec::from_iter(labels.iter().copied().filter(|label| card.labels().contains(label)));
        let (platform, card, item, user) = self.pick(|card| !offered(card).is_empty())?;
        let label = *offered(&card).choose(&mut self.random)?;
        self.side(platform).start_tap(user, &card, label);
        if !acknowledges {
            self.note_tap(&item, user, label, platform, &card);
        }
        self.be_heard(platform).await;
        Some(format!("{user} taps {label} on {} on {platform:?}", item.mark))
    }

    pub fn acknowledge_page(&mut self) -> Option<String> {
        let page = self.bridge.pagers.sounding().choose(&mut self.random)?.clone();
        self.bridge.pagers.acknowledge(&page);
        Some(format!("{} acknowledges {:?} on {:?}", page.user, page.text, page.pager))
    }

    pub async fn reply(&mut self) -> Option<String> {
        let (platform, to, item, user) = self.pick(|_| true)?;
        let mark = format!("§w{}", self.timeline.words.len());
        let said = self.side(platform).reply(user, &to, &format!("Wait, {mark}"));
        if to.button("Reply").is_some() {
            self.note_tap(&item, user, "Reply", platform, &to);
        }
        self.timeline.words.push(Words { platform, said });
        self.be_heard(platform).await;
        Some(format!("{user} replies {mark} to {:?} on {platform:?}", to.text.lines().next().unwrap_or_default()))
    }

    pub async fn command(&mut self, line: &str) -> Option<String> {
        let mut places = Vec::new();
        for person in &self.timeline.people {
            let is_theirs = |owner: Option<i64>| owner.is_none_or(|owner| owner == person.user);
            let own =
                self.timeline.chats.iter().filter(|it| person.accounts.contains(&it.platform) && is_theirs(it.owner));
            let open = own.filter(|chat| self.can_write_in(chat.platform, chat.room));
            places.extend(open.map(|chat| (person.user, chat.platform, chat.room)));
        }
        let (user, platform, room) = *places.choose(&mut self.random)?;
        if platform == Platform::Discord && self.side(platform).commands().is_empty() {
            return None;
        }
        self.side(platform).start_command(user, room, line);
        self.be_heard(platform).await;
        Some(format!("{user} sends {line} on {platform:?}"))
    }
}
