//! What the bot may do, as Telegram reports it.

use async_trait::async_trait;
use serde::Deserialize;
use teloxide::payloads::{GetChat, GetChatMember, GetMe, GetWebhookInfo};
use teloxide::types::UserId;

use super::api::Api;
use super::calls::chat_id;
use crate::domain::{BotAccount, Chat, Finding, Findings};
use crate::platforms::{Fault, Inspector};

#[derive(Deserialize)]
struct Me {
    id: UserId,
    username: String,
    #[serde(default)]
    can_read_all_group_messages: bool,
    #[serde(default)]
    has_topics_enabled: bool,
}

#[derive(Deserialize)]
struct Webhook {
    url: String,
}

#[derive(Deserialize)]
struct Room {
    #[serde(rename = "type")]
    kind: String,
    title: Option<String>,
    #[serde(default)]
    is_forum: bool,
    /// What every plain member may do.
    #[serde(default)]
    permissions: Rights,
}

#[derive(Deserialize)]
struct Member {
    status: String,
    #[serde(flatten)]
    rights: Rights,
}

#[derive(Default, Deserialize)]
struct Rights {
    can_send_messages: Option<bool>,
    can_send_documents: Option<bool>,
    can_post_messages: Option<bool>,
    can_manage_topics: Option<bool>,
}

#[async_trait]
impl Inspector for Api {
    async fn account(&self) -> Result<BotAccount, Fault> {
        let Me { username, .. } = self.call(&GetMe::new()).await?;
        Ok(BotAccount { url: format!("https://t.me/{username}"), name: format!("@{username}") })
    }

    async fn examine_bot(&self, _: bool) -> Result<Vec<Finding>, Fault> {
        let me: Me = self.call(&GetMe::new()).await?;
        let mut bot = Findings::about("Telegram bot");
        // Its address is left out, since those often hold a secret.
        if !self.call::<Webhook>(&GetWebhookInfo::new()).await?.url.is_empty() {
            bot.fail(
                "a webhook is set, so taps and replies go elsewhere. If nothing else uses this bot, open \
                 https://api.telegram.org/bot<TOKEN>/deleteWebhook. Otherwise give crewline a bot of its own",
            );
        }
        Ok(bot.or(format!("@{}, with no webhook", me.username)))
    }

    async fn examine_chat(&self, chat: Chat, found: &mut Findings) -> Result<String, Fault> {
        let me: Me = self.call(&GetMe::new()).await?;
        match self.examine_room(&me, chat, found).await {
            Err(Fault::Moved(room)) => {
                found.warn(format!(
                    "it became the supergroup {room}, which the bridge follows. Put that id in the config"
                ));
                self.examine_room(&me, Chat { room, ..chat }, found).await
            }
            result => result,
        }
    }
}

impl Api {
    async fn examine_room(&self, me: &Me, chat: Chat, found: &mut Findings) -> Result<String, Fault> {
        let room: Room = self.call(&GetChat::new(chat_id(chat.room)?)).await?;
        if room.kind == "private" {
            let threads =
                if me.has_topics_enabled { "a topic for each conversation" } else { "threads as reply chains" };
            return Ok(format!("a direct chat, with {threads}"));
        }
        let member: Member = self.call(&GetChatMember::new(chat_id(chat.room)?, me.id)).await?;
        if matches!(member.status.as_str(), "left" | "kicked") {
            return Err(Fault::Refused("the bot is not in this chat. Add it again".into()));
        }
        let admin = member.status == "administrator";
        let lacks = |right: fn(&Rights) -> Option<bool>| {
            !admin && [&member.rights, &room.permissions].into_iter().any(|rights| right(rights) == Some(false))
        };
        if room.kind == "channel" && member.rights.can_post_messages != Some(true) {
            found.fail("the bot may not post in this channel. Make it an admin with Post Messages");
        } else if lacks(|rights| rights.can_send_messages) {
            found.fail(
                "the bot may not write here. Allow Send Messages in the group's permissions, or make it an admin",
            );
        } else if lacks(|rights| rights.can_send_documents) {
            found.fail("the bot may not send files, which long plans need. Allow Files, or make it an admin");
        }
        let makes_topics = room.is_forum && chat.topic.is_none();
        if makes_topics && !(admin && member.rights.can_manage_topics == Some(true)) {
            found.fail("the bot may not open topics here. Make it an admin with Manage Topics");
        }
        if chat.topic.is_some() && !room.is_forum {
            found.fail("the config names a `topic`, but the group has none. Turn Topics on, or remove `topic`");
        }
        if !admin && !me.can_read_all_group_messages {
            found.warn(
                "in privacy mode the bot hears only taps, replies to it and commands that name it. To be heard always, \
                 make it an admin, or send /setprivacy to @BotFather and add the bot again",
            );
        }
        let threads = if makes_topics { "topics" } else { "reply chains" };
        Ok(format!("{}, with threads as {threads}", room.title.unwrap_or(room.kind)))
    }
}
