//! Short stories of a team's work, many at a time. A story's choices follow from the seed and its number.

use std::cell::Cell;
use std::time::Instant;

use futures::future::join_all;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use serde::Deserialize;
use serde_json::json;

use super::agents::Agent;
use super::stage::{PATIENCE, Stage, TEAMS, pause, watch};
use crate::bridge::{ANA, BEN, CY, STRANGER, id};
use crate::checker::record::{Ending, Granting};
use crate::checker::record::{Task, Turn, marks};
use crate::fakes::{Composed, Platform};

const STORIES_AT_ONCE: usize = 24;

pub async fn run(stage: &Stage) {
    let (told, over) = (Cell::new(0), Cell::new(false));
    let tell_stories = async || {
        while !stage.calm.get() {
            let number = told.replace(told.get() + 1);
            let mut random = stage.random(number);
            Story { stage, number, team: random.random_range(0..TEAMS.len()), random }.tell().await;
        }
    };
    let stories = async {
        join_all((0..STORIES_AT_ONCE).map(|_| tell_stories())).await;
        over.set(true);
    };
    let readers = (0..TEAMS.len()).flat_map(|team| ["planner", "worker"].map(|name| Agent { stage, team, name }));
    let read_mail = async |agent: Agent| {
        while !over.get() {
            agent.take_mail(3).await;
            pause(200).await;
        }
        while agent.take_mail(0).await {}
    };
    let follow_schedule = async {
        while !over.get() {
            stage.read_runs(if stage.calm.get() { 500 } else { 60 }).await;
            watch(PATIENCE / 10, || over.get().then_some(())).await;
        }
    };
    tokio::join!(stories, join_all(readers.map(read_mail)), follow_schedule);
    look_back(stage).await;
}

/// Reads everything once more, and waits for the chats to catch up.
async fn look_back(stage: &Stage) {
    // The schedule goes on, so the launches are read before the runs that account for them.
    stage.record.borrow_mut().launches = stage.launches();
    stage.read_runs(500).await;
    let record = stage.record.borrow().clone();
    for run in record.runs.values().filter(|run| run.is_going()) {
        stage.note_run(&stage.get(&format!("/v1/runs/{}?wait=60", run.id)).await.ok());
    }
    for id in record.requests.keys() {
        let last = stage.read_request(id, 0).await;
        stage.record.borrow_mut().requests.get_mut(id).unwrap().last = last;
    }
    for id in record.tasks.keys() {
        let task = Task::deserialize(stage.get(&format!("/v1/tasks/{id}")).await.body).unwrap_or_default();
        stage.record.borrow_mut().tasks.insert(id.clone(), task);
    }
    await_empty_outbox(stage).await;
    stage.tap_leftovers().await;
    await_empty_outbox(stage).await;
}

/// Waits for as long as it keeps shrinking.
async fn await_empty_outbox(stage: &Stage) {
    let (mut least, mut since) = (u64::MAX, Instant::now());
    while least > 0 && since.elapsed() < PATIENCE {
        let status = stage.get("/v1/status").await.ok();
        let callbacks = status["teams"].as_array().unwrap().iter().filter_map(|team| team.get("callbacks"));
        let queues = status["platforms"].as_array().unwrap().iter().chain(callbacks);
        let pending = queues.filter_map(|queue| queue["pending"].as_u64()).sum();
        if pending < least {
            (least, since) = (pending, Instant::now());
        }
        pause(50).await;
    }
}

struct Story<'a> {
    stage: &'a Stage,
    number: u64,
    team: usize,
    random: StdRng,
}

impl<'a> Story<'a> {
    async fn tell(self) -> Option<()> {
        match self.number % 14 {
            12 => self.plan_with_file_and_callback().await,
            13 => self.conversation().await,
            8 if self.number % 28 == 8 => self.grant().await,
            0 | 4 | 8 => self.contested_plan().await,
            1 => self.plan_with_one_tap().await,
            5 => self.plan_that_runs_out().await,
            2 | 9 => self.handoff().await,
            6 => self.launch().await,
            3 | 10 => self.task().await,
            7 if self.number % 56 == 7 => self.checkin().await,
            _ => self.notices().await,
        }
    }

    fn agent(&self, name: &'static str) -> Agent<'a> {
        Agent { stage: self.stage, team: self.team, name }
    }

    fn marked(&self, which: impl std::fmt::Display) -> String {
        format!("Some words §{}x{which}", self.number)
    }

    /// One in eight takes several messages.
    async fn plan(&mut self, expires_in: Option<&str>) -> Option<String> {
        let steps = if self.random.random_ratio(1, 8) { 12 } else { 1 };
        let steps: Vec<_> = (0..steps).map(|step| self.marked(step) + &" and so on".repeat(3 * steps)).collect();
        let plan =
            json!({"title": format!("Plan {}", self.number), "body": steps.join("\n\n"), "expires_in": expires_in});
        self.agent("planner").submit("plans", plan).await
    }

    fn person(&mut self, plan: &str, user: i64) -> impl Future<Output = ()> + use<'a> {
        let label = *["Approve", "Approve", "Reject"].choose(&mut self.random).unwrap();
        let (stage, plan, random) = (self.stage, plan.to_owned(), StdRng::from_rng(&mut self.random));
        async move { stage.tap_until_answered(&plan, user, label, random).await }
    }

    /// Someone who may not decide it comes first. Then the approvers race each other, and now and then its author.
    async fn contested_plan(mut self) -> Option<()> {
        let (plan, outsider) = (self.plan(None).await?, *[CY, STRANGER].choose(&mut self.random)?);
        self.person(&plan, outsider).await;
        let (ana, ben) = (self.person(&plan, ANA), self.person(&plan, BEN));
        let (planner, action) = (self.agent("planner"), *["withdraw", "approve", "", ""].choose(&mut self.random)?);
        let author = async { action.is_empty() || planner.act(&format!("requests/{plan}"), action, None).await };
        tokio::join!(ana, ben, author, self.stage.await_outcome(&plan));
        Some(())
    }

    async fn plan_with_one_tap(mut self) -> Option<()> {
        let plan = self.plan(None).await?;
        tokio::join!(self.stage.tap_once_on_telegram(&plan, BEN, "Approve"), self.stage.await_outcome(&plan));
        Some(())
    }

    /// The file's mark is in the metadata too, which no chat shows, so that the call accounts for it.
    async fn plan_with_file_and_callback(mut self) -> Option<()> {
        let file = self.stage.upload(self.team, &self.marked("f")).await;
        let plan = json!({
        "title": format!("Plan {}", self.number), "body": self.marked("b"), "files": [id(&file)],
        "metadata": {"file": self.marked("f")}, "callback_url": format!("{}/hooks/", self.stage.receiver.url),
        });
        let plan = self.agent("planner").submit("plans", plan).await?;
        tokio::join!(self.person(&plan, ANA), self.stage.await_outcome(&plan));
        Some(())
    }

    /// It is held on Telegram, which keeps a command until the bot confirms it. The second turn has a file.
    async fn conversation(self) -> Option<()> {
        let (stage, telegram) = (self.stage, self.stage.fake(Platform::Telegram));
        let (room, file) = (stage.rooms[0][self.team], self.marked("f"));
        let [first, second] = ["t", "u"].map(|which| format!("§{}x{which}", self.number));
        let note = |mark: &String, after, files| {
            let mut record = stage.record.borrow_mut();
            record.turns.push(Turn { mark: mark.clone(), after, files: (files, Vec::new()) });
            record.operations += 1;
            record.turns.len() - 1
        };
        let (opening, read) = (note(&first, None, Vec::new()), stage.cards.read_on(Platform::Telegram));
        telegram.start_command(ANA, room, &format!("/ask worker Look at {first}"));
        let card = || {
            telegram
                .everything_after(read)
                .into_iter()
                .find(|seen| seen.text.starts_with("💬") && seen.text.contains(&first))
        };
        let card = watch(PATIENCE, card).await?;
        let reply = note(&second, Some(first.clone()), vec![file.clone()]);
        telegram.reply_with(
            ANA,
            &card,
            Composed::file("notes.txt", file.as_bytes()).saying(&format!("And at {second}")),
        );

        for (turn, mark) in [(opening, &first), (reply, &second)] {
            let mail = || {
                stage
                    .record
                    .borrow()
                    .mail
                    .iter()
                    .rev()
                    .take(2000)
                    .find(|mail| mail.kind == "call" && marks(&mail.text).last() == Some(mark))
                    .cloned()
            };
            let mail = watch(PATIENCE, mail).await?;
            let files = join_all(mail.files.iter().map(|file| stage.download(file))).await;
            stage.record.borrow_mut().turns[turn].files.1 = files;
            self.agent("worker")
                .act(&format!("requests/{}", mail.request_id?), "complete", Some(format!("Done {mark}a")))
                .await;
        }
        Some(())
    }

    /// It is given and revoked on Telegram, which keeps a tap until the bot confirms it.
    async fn grant(self) -> Option<()> {
        let (stage, telegram, scope) =
            (self.stage, self.stage.fake(Platform::Telegram), format!("job-{}", self.number));
        let ask = async |command: &str, says: String| {
            let input = json!({"command": command, "description": says});
            let call = json!({"tool": "Bash", "input": input, "scope": scope, "expires_in": "1h"});
            self.agent("asker").create("permissions", call).await
        };
        let (read, first_words) = (stage.cards.read_on(Platform::Telegram), format!("First in {scope}."));
        let first = ask("make", first_words.clone()).await?;
        let card = || telegram.everything_after(read).into_iter().find(|seen| seen.text.contains(&first_words));
        let card = watch(PATIENCE, card).await?;
        telegram.start_tap_data(ANA, &card, &format!("f:{}:1", id(&first)));
        while stage.get(&format!("/v1/requests/{}?wait=5", id(&first))).await.body["outcome"].is_null() {}

        let (mut covered, mut uncovered, mut grant) = (Vec::new(), Vec::new(), String::new());
        for _ in 0..3 {
            let again = ask("make", format!("Covered in {scope}.")).await?;
            grant = again["outcome"]["grant"].as_str().unwrap_or_default().into();
            covered.push(Ending::deserialize(again).ok());
        }
        let listed = async || {
            let all = stage.get(&format!("/v1/teams/{}/grants", TEAMS[self.team])).await.items();
            all.iter().find(|it| it["scope"] == scope).map(|it| it["uses"].as_u64().unwrap() as usize)
        };
        let uses = listed().await.unwrap_or_default();
        for (command, is_revoked) in [("make all", false), ("make", true)] {
            if is_revoked {
                telegram.start_tap_data(CY, &card, &format!("v:{grant}"));
                while listed().await.is_some() {
                    pause(100).await;
                }
            }
            let other = ask(command, "Not covered".into()).await?;
            self.agent("asker").act(&format!("requests/{}", id(&other)), "withdraw", None).await;
            uncovered.push(Ending::deserialize(other).ok());
        }
        stage.record.borrow_mut().grants.push(Granting { scope, giver: "ana", covered, uncovered, uses });
        Some(())
    }

    async fn plan_that_runs_out(mut self) -> Option<()> {
        let (plan, user) = (self.plan(Some("1s")).await?, *[ANA, STRANGER].choose(&mut self.random)?);
        tokio::join!(self.person(&plan, user), self.stage.await_outcome(&plan));
        Some(())
    }

    async fn hand_to(&self, to: &str) -> Option<String> {
        let (task, context) = (format!("Job {}", self.number), self.marked("c"));
        let brief = json!({"to": to, "task": task, "context": context, "inputs": "src", "expected_output": "A report"});
        self.agent("planner").submit("handoffs", brief).await
    }

    async fn handoff(mut self) -> Option<()> {
        let id = self.hand_to("worker").await?;
        let (on, record) = (format!("requests/{id}"), &self.stage.record);
        let mail =
            || record.borrow().mail.iter().rev().take(500).position(|mail| mail.request_id.as_ref() == Some(&id));
        watch(PATIENCE, mail).await;
        self.agent("worker").act(&on, "accept", Some(self.marked("a"))).await;
        let ending = *["complete", "complete", "fail"].choose(&mut self.random)?;
        let meddling = match self.random.random() {
            true => self.agent("rival").act(&on, "complete", Some(self.marked("m"))),
            false => self.agent("planner").act(&on, "withdraw", None),
        };
        let work = self.agent("worker").act(&on, ending, Some(self.marked("e")));
        tokio::join!(work, meddling, self.stage.await_outcome(&id));
        Some(())
    }

    async fn launch(self) -> Option<()> {
        self.stage.await_outcome(&self.hand_to("builder").await?).await;
        Some(())
    }

    async fn task(self) -> Option<()> {
        let task = self.agent("planner").create("tasks", json!({"title": format!("Task {}", self.number)})).await?;
        self.stage.record.borrow_mut().tasks.insert(id(&task).into(), Task::default());
        let on = format!("tasks/{}", id(&task));
        let race = async |agent: Agent| agent.act(&on, "claim", None).await && agent.act(&on, "complete", None).await;
        join_all(["worker", "rival", "planner"].map(|name| race(self.agent(name)))).await;
        Some(())
    }

    async fn checkin(self) -> Option<()> {
        let run = Agent { team: 0, ..self.agent("planner") }.post("/v1/checkins/audit/runs", json!({})).await?;
        self.stage.note_run(&run);
        Some(())
    }

    /// They may be merged into one message.
    async fn notices(self) -> Option<()> {
        let notice = |which| json!({"text": self.marked(which), "priority": "low"});
        join_all((0..3).map(|which| self.agent("worker").create("notices", notice(which)))).await;
        Some(())
    }
}
