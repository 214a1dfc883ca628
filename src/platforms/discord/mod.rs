//! Discord, through its REST API and its gateway.

mod answers;
mod api;
mod calls;
mod channels;
mod commands;
mod connection;
mod content;
mod doctor;
mod errors;
mod history;
mod ids;
mod inbound;
mod limits;
mod listener;
pub(super) mod markup;
mod outbound;
mod source;
mod throttle;

use std::sync::Arc;

use self::api::Api;
use super::adapter::{is_token_part, numeric_id};
use super::{Adapter, Capabilities, IdKind, Limits, LinkStep, Threading, TokenKind};
use crate::domain::{BotAccount, Id};

const NAME: &str = "Discord";

pub const ADAPTER: Adapter = Adapter {
    name: NAME,
    capabilities: Capabilities {
        markup: markup::MARKDOWN,
        limits: Limits { chat_per_second: 1, group_per_minute: 60, total_per_second: 50 },
        largest_file: 10 << 20,
        captions: true,
        threads: &[Threading::FromMessage, Threading::Posts],
        button_rows: 5,
        folds_threads: false,
        forms: true,
        private_replies: true,
        exact_replies: true,
        command_prefix: "/",
        silent_sends: true,
        merges_repeats: true,
        keeps_taps_for: None,
        keeps_messages_for: None,
    },
    tokens: &[TokenKind {
        name: "bot token",
        key: "token_file",
        is_shaped: |text| text.split('.').count() == 3 && text.split('.').all(is_token_part),
        variable: "DISCORD_BOT_TOKEN",
        shape: "have three parts joined by dots",
        how_to_get: "add an application at https://discord.com/developers/applications,\n\
                         and on its Bot page turn on Message Content Intent and press Reset Token",
        how_to_renew: "Press Reset Token on the Bot page",
    }],
    setup_steps: Vec::new,
    read_id,
    link_steps,
    connect: |settings, clock| Ok(Arc::new(Api::new(settings, clock)?)),
};

fn read_id(kind: IdKind, written: &toml::Value) -> Result<Id, String> {
    match numeric_id(kind, written)? {
        _ if kind == IdKind::Topic => Err("`topic` is for Telegram. On Discord, give the thread's id".into()),
        ..0 => Err("a Discord id is never negative. Is this a Telegram chat?".into()),
        id => Ok(id.into()),
    }
}

fn link_steps(bot: &BotAccount, code: &str, takes_chat: bool) -> Vec<LinkStep> {
    let step = |instruction, text| LinkStep { instruction, text, for_camera: false };
    let place = if takes_chat { "Then run this in the team's channel" } else { "Then run this there" };
    let invite = step("Invite the bot to your server, unless it is there", bot.url.clone());
    vec![invite, step(place, format!("/link {code}"))]
}
