//! People start, steer and stop agents.

mod acp;
pub mod acp_agent;
mod acp_modes;
mod acp_permissions;
mod bridge_files;
mod deciders;
mod desk;
mod desk_session;
mod desk_truth;
mod evidence;
mod folders;
mod grants;
mod recipients;
mod turns;

use serde_json::Value;

use crate::bridge::{ANA, Bridge, Setup, Side, eventually};
use crate::fakes::{ChatKind, Seen};
use crate::web::person::Person;

/// Keeps each prompt, waits while there is a file named `hold`, and repeats the prompt's last line.
const ECHO: &str = "#!/bin/sh
cat > prompt
echo $$ >> started
while [ -e hold ]; do sleep 0.02; done
echo \"Did: $(tail -n 1 prompt)\"
";

fn coder() -> Setup {
    Setup::new().team("open = true").toml("[teams.shop.agents.coder]\ncommand = ['./echo.sh']").file("echo.sh", ECHO)
}

impl Side {
    /// The message that shows what has become of these words, once it says `status`.
    async fn turn(&self, words: &str, status: &str) -> Seen {
        let head = format!(": {words}\n");
        self.wait_for(|card| card.text.starts_with("💬") && card.text.contains(&head) && card.text.contains(status))
            .await
    }
}

/// The first person's turn that waits, once there is one.
async fn waiting_turn(bridge: &Bridge) -> Value {
    eventually("a turn", async || {
        crate::hooks::waiting(bridge).await.into_iter().find(|request| request["kind"] == "call")
    })
    .await
}

async fn ana_on_the_web(bridge: &Bridge) -> Person {
    bridge.telegram.add_chat(ChatKind::Direct(ANA));
    bridge.run("login ana").await;
    Person::with_link(bridge, &bridge.telegram.wait_for_text("/login/").await.text).await
}
