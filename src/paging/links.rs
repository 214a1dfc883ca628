//! Finds a link to a page's card that a phone can open.

use std::collections::HashMap;
use std::time::Duration;

use super::Paging;
use crate::domain::attention::siren::Siren;
use crate::domain::{Platform, RequestId, Role, RoomId, TrackedMessage};
use crate::engine::access::sessions;
use crate::platforms::Links;
use crate::store::{self, Topic};

/// The page leaves after this long, whether or not its card has arrived in a chat.
const FOR_CARD: Duration = Duration::from_millis(400);

pub(super) type CardLinks = parking_lot::Mutex<HashMap<(Platform, RoomId), Option<Links>>>;

impl Paging {
    /// The card in the web inbox. Where that has no public address, the card in a chat is better if there is one in time.
    pub(super) async fn link(&self, siren: &Siren, request: Option<&RequestId>) -> String {
        let inbox = sessions::inbox_url(&self.engine);
        let Some(request) = request else { return inbox };
        let in_chat = match self.config.server.public_url {
            Some(_) => None,
            None => tokio::select! {
                link = self.link_in_chat(siren, request) => link,
                () = self.engine.clock.sleep_until(crate::domain::later(siren.queued_at, FOR_CARD)) => None,
            },
        };
        in_chat.unwrap_or_else(|| format!("{inbox}/requests/{request}"))
    }

    async fn link_in_chat(&self, siren: &Siren, request: &RequestId) -> Option<String> {
        let (engine, team) = (&self.engine, self.config.teams.get(&siren.team)?);
        let mut platforms = self.config.platforms_of(team, &siren.key.person);
        platforms.retain(|platform| team.chats.iter().any(|own| own.chat.platform == *platform));
        platforms.retain(|platform| engine.health.connection(*platform).is_none_or(|it| it.problem.is_none()));
        let platform = *platforms.first()?;
        let is_card =
            |it: &TrackedMessage| it.chat.platform == platform && !it.direct && matches!(it.role, Role::Card { .. });
        let read =
            async || Ok(store::messages::of(&mut *engine.read().await?, request).await?.into_iter().rfind(is_card));
        let card = engine.wait_for(Topic::Request(request.clone()), std::future::pending(), read, Option::is_some);
        let TrackedMessage { chat, posted, .. } = card.await.ok()??;
        let known = self.links.lock().get(&(platform, chat.room)).cloned();
        let links = match known {
            Some(links) => links,
            None => self.config.bot(platform)?.connect(engine.clock.clone()).ok()?.links(chat.room).await.ok()?,
        };
        self.links.lock().insert((platform, chat.room), links.clone());
        links.map(|link| link(posted))
    }
}
