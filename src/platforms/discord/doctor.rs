//! What the bot may do, worked out from its roles and each channel's overwrites.

use async_trait::async_trait;
use serde::Deserialize;
use serenity::all::{ApplicationFlags, ApplicationId, ChannelId, ChannelType, GuildId, Permissions, RoleId, UserId};
use serenity::http::Route;

use super::api::Api;
use super::ids::{Entity, snowflake};
use super::inbound::is_thread;
use crate::domain::{BotAccount, Chat, Finding, Findings, RoomId, listed};
use crate::platforms::{Fault, Inspector};

/// Under the names that Discord's settings give them.
const NEEDED: [(Permissions, &str); 6] = [
    (Permissions::VIEW_CHANNEL, "View Channel"),
    (Permissions::SEND_MESSAGES, "Send Messages"),
    (Permissions::ATTACH_FILES, "Attach Files"),
    (Permissions::READ_MESSAGE_HISTORY, "Read Message History"),
    (Permissions::CREATE_PUBLIC_THREADS, "Create Public Threads"),
    (Permissions::SEND_MESSAGES_IN_THREADS, "Send Messages in Threads"),
];

/// The bridge works without these, each with what is lost then.
const WANTED: [(Permissions, &str, &str); 3] = [
    (Permissions::ADD_REACTIONS, "Add Reactions", "each reply is confirmed with a message"),
    (Permissions::MANAGE_THREADS, "Manage Threads", "finished threads can't be archived"),
    (Permissions::SEND_VOICE_MESSAGES, "Send Voice Messages", "voice notes come as files"),
];

#[derive(Deserialize)]
struct Application {
    id: ApplicationId,
    name: String,
    flags: Option<ApplicationFlags>,
    interactions_endpoint_url: Option<String>,
}

#[derive(Deserialize)]
struct Channel {
    #[serde(rename = "type")]
    kind: ChannelType,
    name: Option<String>,
    guild_id: Option<GuildId>,
    parent_id: Option<ChannelId>,
    #[serde(default)]
    flags: u64,
    #[serde(default)]
    permission_overwrites: Vec<Overwrite>,
}

const REQUIRES_TAG: u64 = 1 << 4;

#[derive(Deserialize)]
struct Overwrite {
    /// A role's or a member's.
    id: RoleId,
    allow: Permissions,
    deny: Permissions,
}

#[derive(Deserialize)]
struct Role {
    id: RoleId,
    permissions: Permissions,
}

#[derive(Deserialize)]
struct Member {
    roles: Vec<RoleId>,
}

#[async_trait]
impl Inspector for Api {
    async fn account(&self) -> Result<BotAccount, Fault> {
        let Application { id, name, .. } = self.get(Route::Oauth2ApplicationCurrent).await?;
        let rights = NEEDED.map(|(right, _)| right).into_iter().chain(WANTED.map(|(right, ..)| right));
        let permissions = rights.collect::<Permissions>().bits();
        let url = format!(
            "https://discord.com/oauth2/authorize?client_id={id}&scope=bot%20applications.commands&permissions={permissions}"
        );
        Ok(BotAccount { name, url })
    }

    async fn examine_bot(&self, _: bool) -> Result<Vec<Finding>, Fault> {
        let application: Application = self.get(Route::Oauth2ApplicationCurrent).await?;
        let mut bot = Findings::about("Discord bot");
        let content = ApplicationFlags::GATEWAY_MESSAGE_CONTENT | ApplicationFlags::GATEWAY_MESSAGE_CONTENT_LIMITED;
        if !application.flags.unwrap_or_default().intersects(content) {
            bot.fail(
                "it can't read what people write in threads. Turn on Message Content Intent on the Bot page of the \
                 Developer Portal, and restart the bridge",
            );
        }
        if application.interactions_endpoint_url.is_some_and(|url| !url.is_empty()) {
            bot.fail(
                "taps and commands go to a web address instead of the bridge. Clear Interactions Endpoint URL on the \
                 General Information page of the Developer Portal",
            );
        }
        Ok(bot.or(format!("{}, with the Message Content intent", application.name)))
    }

    async fn examine_chat(&self, chat: Chat, found: &mut Findings) -> Result<String, Fault> {
        let Entity { id: me } = self.get(Route::UserMe).await?;
        let (channel, held) = self.rights_in(chat.room, me).await?;
        let Some(held) = held else { return Ok("a direct chat, with threads as reply chains".into()) };

        let to_open = Permissions::CREATE_PUBLIC_THREADS;
        let (threads, needless) = match channel.kind {
            ChannelType::Category => {
                return Err(Fault::Refused("this is a category. Run `crewline link --chat` in a channel of it".into()));
            }
            ChannelType::Text | ChannelType::News => ("threads", Permissions::empty()),
            ChannelType::Forum => ("threads as posts", to_open),
            kind if is_thread(kind) => ("threads as reply chains", to_open | Permissions::SEND_MESSAGES),
            _ => ("threads as reply chains", to_open | Permissions::SEND_MESSAGES_IN_THREADS),
        };
        let missing: Vec<_> = NEEDED.iter().filter(|(right, _)| !(held | needless).contains(*right)).collect();
        if !missing.is_empty() {
            let names = listed(missing.iter().map(|(_, name)| name));
            found.fail(format!("the bot lacks {names}. Allow that for its role under Edit Channel, Permissions"));
        }
        let opens_threads = matches!(channel.kind, ChannelType::Text | ChannelType::News | ChannelType::Forum);
        let held = if opens_threads { held } else { held | Permissions::MANAGE_THREADS };
        for (_, name, loss) in WANTED.iter().filter(|(right, ..)| !held.contains(*right)) {
            found.warn(format!(
                "the bot lacks {name}, so {loss}. Allow that for its role under Edit Channel, Permissions"
            ));
        }
        if channel.kind == ChannelType::Forum && channel.flags & REQUIRES_TAG != 0 {
            found.fail(
                "the forum requires a tag on every post, and the bot sets none. Turn that off under Edit Channel",
            );
        }
        Ok(format!("#{}, with {threads}", channel.name.unwrap_or_default()))
    }
}

impl Api {
    pub async fn require_history(&self, room: RoomId) -> Result<(), Fault> {
        let Some(&me) = self.me.get() else { return Ok(()) };
        match self.rights_in(room, me).await?.1 {
            Some(held) if !held.read_message_history() => Err(Fault::Refused(
                "the bot lacks Read Message History. Allow that for its role under Edit Channel, Permissions".into(),
            )),
            _ => Ok(()),
        }
    }

    /// A direct chat has no rights.
    async fn rights_in(&self, room: RoomId, me: UserId) -> Result<(Channel, Option<Permissions>), Fault> {
        let mut channel: Channel = self.get(Route::Channel { channel_id: snowflake(room.0)? }).await?;
        let Some(guild_id) = channel.guild_id else { return Ok((channel, None)) };
        if let Some(channel_id) = channel.parent_id.filter(|_| is_thread(channel.kind)) {
            let parent: Channel = self.get(Route::Channel { channel_id }).await?;
            channel.permission_overwrites = parent.permission_overwrites;
        }
        let roles: Vec<Role> = self.get(Route::GuildRoles { guild_id }).await?;
        let member: Member = self.get(Route::GuildMember { guild_id, user_id: me }).await?;
        let held = rights(guild_id, me, &member, &roles, &channel.permission_overwrites);
        Ok((channel, Some(held)))
    }
}

/// Discord's order: the roles, then the overwrites for everyone, for the roles together, and for the member.
fn rights(guild: GuildId, me: UserId, member: &Member, roles: &[Role], overwrites: &[Overwrite]) -> Permissions {
    let everyone = RoleId::new(guild.get());
    let own = roles.iter().filter(|role| role.id == everyone || member.roles.contains(&role.id));
    let base: Permissions = own.map(|role| role.permissions).collect();
    if base.administrator() {
        return Permissions::all();
    }
    [&[everyone][..], &member.roles, &[RoleId::new(me.get())]].into_iter().fold(base, |held, layer| {
        let layer = overwrites.iter().filter(|overwrite| layer.contains(&overwrite.id));
        (held - layer.clone().map(|overwrite| overwrite.deny).collect())
            | layer.map(|overwrite| overwrite.allow).collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_narrower_overwrite_wins_and_an_administrator_ignores_them_all() {
        let (send, none) = (Permissions::SEND_MESSAGES, Permissions::empty());
        let overwrite = |id, allow, deny| Overwrite { id: RoleId::new(id), allow, deny };
        let may_send = |permissions, overwrites: &[Overwrite]| {
            let member = Member { roles: vec![RoleId::new(2), RoleId::new(3)] };
            let roles = [Role { id: RoleId::new(2), permissions }, Role { id: RoleId::new(4), permissions: send }];
            rights(GuildId::new(1), UserId::new(9), &member, &roles, overwrites).send_messages()
        };
        assert!(may_send(send, &[]) && !may_send(none, &[]));
        assert!(!may_send(send, &[overwrite(1, none, send)]));
        assert!(may_send(none, &[overwrite(2, send, none), overwrite(3, none, send), overwrite(1, none, send)]));
        assert!(!may_send(send, &[overwrite(9, none, send), overwrite(2, send, none)]));
        assert!(may_send(Permissions::ADMINISTRATOR, &[overwrite(9, none, send)]));
    }
}
