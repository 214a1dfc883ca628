//! Makes a sign-in link at the moment that it is sent.

use super::StepResult;
use super::lane::Lane;
use crate::domain::access::credential::LINK_LASTS;
use crate::domain::{Channel, OutboxItem, PersonName, UserId, spoken};
use crate::engine::access::sessions;
use crate::platforms::Message;
use crate::text::{Line, Text};

impl Lane {
    /// `None` once nobody can still be waiting for it, they have signed out everywhere, or the account is no longer the person's.
    pub(super) async fn sign_in_message(&self, item: &OutboxItem, person: &PersonName) -> StepResult<Option<Message>> {
        let (engine, chat) = (self.engine(), item.chat);
        let channel = Channel::Chat(chat.platform, UserId(chat.room.0));
        let inbox = sessions::inbox_url(engine);
        let link = self.operate(async |op| sessions::queued_url(op, &inbox, person, channel, item.queued_at).await);
        let Some(link) = link.await? else { return Ok(None) };

        let mut text = Text::from(Line::new().plain("🔑 ").bold(format!("Sign in to the web inbox as {person}")));
        text.push(Line::new().sign_in_link(&link));
        text.push(Line::new().plain(format!(
            "It works once, within {}. Give it to nobody, not even an agent: it can approve in your name.",
            spoken(LINK_LASTS)
        )));
        if engine.config().server.public_url.is_none() {
            let reach = "It opens only on the bridge's own machine. For a phone, set public_url in the config.";
            text.push(Line::new().italic(reach));
        }
        Ok(Some(text.into()))
    }
}
