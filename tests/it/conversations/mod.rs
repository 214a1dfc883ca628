//! People start, steer and stop agents.

mod acp;
pub mod acp_agent;
mod acp_modes;
mod acp_permissions;
mod bridge_files;
mod deciders;
mod desk;
mod grants;
mod recipients;
mod turns;

use serde_json::Value;

use crate::bridge::{Bridge, Setup, Side, eventually};
use crate::fakes::Seen;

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
