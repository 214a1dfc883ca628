//! Telegram, through the Bot API.

mod api;
mod calls;
mod content;
mod doctor;
mod errors;
mod inbound;
mod listener;
pub(super) mod markup;
mod media;
mod rich;

use std::sync::Arc;
use std::time::Duration;

use self::api::Api;
use super::adapter::{is_token_part, numeric_id};
use super::{Adapter, Capabilities, Limits, LinkStep, Threading, TokenKind};
use crate::domain::{BotAccount, Id};

const NAME: &str = "Telegram";

pub const ADAPTER: Adapter = Adapter {
    name: NAME,
    capabilities: Capabilities {
        markup: markup::HTML,
        limits: Limits { chat_per_second: 1, group_per_minute: 20, total_per_second: 30 },
        largest_file: 50_000_000,
        captions: true,
        threads: &[Threading::Topics],
        button_rows: 8,
        folds_threads: false,
        forms: false,
        private_replies: false,
        exact_replies: true,
        command_prefix: "/",
        silent_sends: true,
        merges_repeats: false,
        keeps_taps_for: Some(Duration::from_secs(150)),
        keeps_messages_for: Some(Duration::from_secs(24 * 3600)),
    },
    tokens: &[TokenKind {
        name: "bot token",
        key: "token_file",
        is_shaped: |text| {
            text.split_once(':').is_some_and(|(id, secret)| id.parse::<u64>().is_ok() && is_token_part(secret))
        },
        variable: "TELEGRAM_BOT_TOKEN",
        shape: "look like 123456:AbC…",
        how_to_get: "send /newbot to https://t.me/BotFather",
        how_to_renew: "Send /token to @BotFather",
    }],
    setup_steps: Vec::new,
    read_id: |kind, written| numeric_id(kind, written).map(Id::from),
    link_steps,
    connect: |settings, clock| Ok(Arc::new(Api::new(settings, clock)?)),
};

fn link_steps(BotAccount { name, url }: &BotAccount, code: &str, takes_chat: bool) -> Vec<LinkStep> {
    let step = |instruction, text| LinkStep { instruction, text, for_camera: false };
    let start = LinkStep { for_camera: true, ..step("Open this and press Start", format!("{url}?start={code}")) };
    let group = step("Or, to use a group, open this", format!("{url}?startgroup={code}&admin=manage_topics"));
    let typed = step("Or send this in a chat or topic that has the bot", format!("/link{name} {code}"));
    if takes_chat { vec![start, group, typed] } else { vec![start, typed] }
}
