//! Someone walks away from three sessions, with the phone in a pocket.

use serde_json::{Value, json};
use tokio::process::Child;

use super::{alone, lines};
use crate::bridge::{ANA, Bridge, MINUTE, Ran, SECOND, eventually};
use crate::fakes::Seen;
use crate::hooks::{changed, start_with, waiting};

/// What the same steps left in the chat while every card had a footer, and every ring pointed at one.
const LINES_BEFORE: usize = 166;

#[derive(Clone, Copy)]
pub struct Session<'a> {
    pub bridge: &'a Bridge,
    pub project: &'a str,
}

impl Session<'_> {
    async fn hook(self, fixture: &str, mut fields: Value) -> Child {
        let number = self.project.bytes().map(u32::from).sum::<u32>();
        fields["session_id"] = json!(format!("{number:08x}-0000-4000-8000-000000000001"));
        fields["cwd"] = json!(format!("/home/ana/{}", self.project));
        let options = ["--as", "claude", "--idle-after", "1m"];
        start_with(
            self.bridge,
            &changed(fixture, fields),
            &options,
            &[("HOME", "/home/ana"), ("XDG_STATE_HOME", self.bridge.path("own").to_str().unwrap())],
        )
        .await
    }

    async fn becomes(self, state: &str) {
        let is_it = |it: &Value| it["name"] == format!("{}-1", self.project) && it["state"] == state;
        let listed = async || self.bridge.admin().get("/v1/teams/shop/sessions").await.items().into_iter().find(is_it);
        eventually(state, listed).await;
    }

    pub async fn prompted(self, prompt: &str) {
        Ran::of(self.hook("stop", json!({"hook_event_name": "UserPromptSubmit", "prompt": prompt})).await).await;
        self.becomes("working").await;
    }

    /// Returns once its card is in the chat.
    pub async fn asks(self, fixture: &str, fields: Value) -> Child {
        let (before, hook) = (waiting(self.bridge).await.len(), self.hook(fixture, fields).await);
        eventually("a request", async || waiting(self.bridge).await.get(before).cloned()).await;
        self.bridge.drain().await;
        hook
    }

    pub async fn asks_to_run(self, command: &str, description: &str) -> Child {
        let rules = json!([{"toolName": "Bash", "ruleContent": command}]);
        let rule = json!({"type": "addRules", "rules": rules, "behavior": "allow", "destination": "localSettings"});
        let input = json!({"command": command, "description": description});
        self.asks("permission-request.bash", json!({"tool_input": input, "permission_suggestions": [rule]})).await
    }

    /// Its person looks at the phone only when that rings.
    async fn is_answered(self, asks: impl Future<Output = Child>, label: &str) {
        let (bridge, chat) = (self.bridge, &self.bridge.telegram);
        let (before, hook) = (chat.everything().len(), asks.await);
        let ring = loop {
            match chat.everything_after(before).into_iter().find(|message| message.sound) {
                Some(ring) => break ring,
                None => bridge.clock.advance(SECOND),
            }
            bridge.drain().await;
        };
        chat.tap(ANA, &ring, label).await;
        Ran::of(hook).await.exits(0);
        self.becomes("working").await;
        bridge.drain().await;
    }

    async fn runs(self, command: &str, description: &str) {
        self.is_answered(self.asks_to_run(command, description), "Allow").await;
        let input = json!({"command": command, "description": description});
        Ran::of(self.hook("post-tool-use.bash", json!({"tool_input": input})).await).await.exits(0);
    }

    async fn finishes(self, message: &str) {
        Ran::of(self.hook("stop", json!({"last_assistant_message": message})).await).await;
        self.becomes("idle").await;
        self.bridge.clock.advance(MINUTE + 20 * SECOND);
        self.bridge.drain().await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn three_sessions_with_a_plan_a_question_and_eight_commands_take_half_the_lines() {
    let bridge = alone().rate_limited().start().await;
    let [api, web, docs] = ["api", "web", "docs"].map(|project| Session { bridge: &bridge, project });
    api.prompted("Fix the login test").await;
    web.prompted("Add a checkout page").await;
    docs.prompted("Update the install guide").await;
    let started = bridge.clock.now();
    api.runs("python3 t.py tests/test_users.py", "Run user tests").await;
    api.runs("git stash list", "Look for stashed work").await;
    api.runs("python3 t.py", "Run all tests").await;
    api.runs("git commit -am 'Fix the login test'", "Commit the fix").await;
    let four_commands = (bridge.clock.now() - started).num_seconds();

    let plan = "# Add checkout\n\n1. Add the orders table.\n2. Add the checkout page.\n3. Test an empty cart.\n";
    web.is_answered(web.asks("permission-request.exit-plan-mode", json!({"tool_input": {"plan": plan}})), "Approve")
        .await;
    let options =
        json!([{"label": "SQLite", "description": "One file"}, {"label": "Postgres", "description": "A server"}]);
    let question = json!({"tool_input": {"questions": [{"question": "Which database?", "options": options}]}});
    web.is_answered(web.asks("permission-request.ask-user-question", question), "SQLite").await;
    web.runs("npm install better-sqlite3", "Add the driver").await;
    web.runs("npm test", "Run the tests").await;
    docs.runs("mkdocs build --strict", "Build the site").await;
    docs.runs("git push origin install-guide", "Push the branch").await;
    api.finishes("The login test passes now, and I have committed the fix.").await;
    web.finishes("The checkout page is in, and stores its orders in SQLite.").await;
    docs.finishes("The install guide is on its branch.").await;
    bridge.clock.advance(2 * MINUTE);
    bridge.drain().await;

    let messages = bridge.telegram.messages();
    let total: usize = messages.iter().map(lines).sum();
    println!("{} messages of {total} lines. Four commands took {four_commands} s.", messages.len());
    let shown = |message: &Seen| {
        let buttons: String = message.labels().iter().map(|label| format!("\n[{label}]")).collect();
        format!("── {}\n{}{buttons}\n", if message.sound { "rang" } else { "silent" }, message.text)
    };
    insta::assert_snapshot!("three_sessions", messages.iter().map(shown).collect::<String>());
    assert!(total <= LINES_BEFORE / 2, "{total} lines");
}
