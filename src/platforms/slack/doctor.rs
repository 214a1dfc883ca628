//! What the app may do, as Slack reports it.

use async_trait::async_trait;
use serde_json::json;

use super::api::Api;
use super::socket::Socket;
use super::{inbound, manifest};
use crate::domain::{BotAccount, Chat, Finding, Findings};
use crate::platforms::{Fault, Inspector};

#[async_trait]
impl Inspector for Api {
    async fn account(&self) -> Result<BotAccount, Fault> {
        let identity = self.identity().await?;
        // An address that is never used only shows that the app token works.
        self.socket_address().await.map_err(|fault| match fault {
            Fault::Unauthorized(cause) => Fault::Refused(cause),
            other => other,
        })?;
        Ok(BotAccount { name: format!("@{}", identity.name), url: identity.workspace.clone() })
    }

    async fn examine_bot(&self, is_listening: bool) -> Result<Vec<Finding>, Fault> {
        let (identity, mut app) = (self.identity().await?, Findings::about("Slack app"));
        for (scope, purpose) in
            manifest::SCOPES.iter().filter(|(scope, _)| !identity.scopes.iter().any(|held| held == scope))
        {
            let detail = format!(
                "it lacks the scope {scope}, for {purpose}. Add that under OAuth & Permissions, and install the app again"
            );
            if *scope == manifest::NAMES_SCOPE { app.warn(detail) } else { app.fail(detail) }
        }
        // Only a greeting says how many sockets there are. An event that this one gets goes unacknowledged, and so comes again.
        let socket = Socket::open(self).await?;
        if socket.connections > 1 + u64::from(is_listening) {
            app.fail("a second installation uses this app, and takes a share of the taps and replies. Stop it, or create an app for each");
        }
        socket.close().await;
        Ok(app.or(format!("@{}, with every scope and no second installation", identity.name)))
    }

    async fn examine_chat(&self, chat: Chat, _: &mut Findings) -> Result<String, Fault> {
        self.call("conversations.history", &json!({"channel": chat.room, "limit": 1})).await?;
        Ok(if inbound::is_direct(chat.room) {
            "a direct chat, where every message rings"
        } else {
            "a channel that the bot is in"
        }
        .into())
    }
}
