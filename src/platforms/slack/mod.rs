//! Slack, through its Web API and Socket Mode.

mod answers;
mod api;
mod blocks;
mod calls;
mod content;
mod doctor;
mod errors;
mod history;
mod ids;
mod inbound;
mod listener;
mod manifest;
mod socket;
mod source;

use std::sync::Arc;
use std::time::Duration;

use self::api::Api;
use super::adapter::is_token_part;
use super::{Adapter, Capabilities, Limits, LinkStep, TokenKind};
use crate::domain::BotAccount;

const NAME: &str = "Slack";
const BOT_TOKEN_PREFIX: &str = "xoxb-";
const APP_TOKEN_PREFIX: &str = "xapp-";

pub const ADAPTER: Adapter = Adapter {
    name: NAME,
    capabilities: Capabilities {
        markup: blocks::RICH_TEXT,
        limits: Limits { chat_per_second: 1, group_per_minute: 50, total_per_second: 10 },
        largest_file: 1_000_000_000,
        captions: false,
        threads: &[],
        button_rows: 8,
        folds_threads: true,
        forms: true,
        private_replies: true,
        exact_replies: false,
        command_prefix: "/crewline ",
        silent_sends: false,
        merges_repeats: true,
        // It keeps none, but whoever taps during a short break is told so and taps again.
        keeps_taps_for: Some(Duration::from_secs(150)),
        keeps_messages_for: None,
    },
    tokens: &[
        TokenKind {
            name: "bot token",
            key: "token_file",
            is_shaped: |text| text.strip_prefix(BOT_TOKEN_PREFIX).is_some_and(is_token_part),
            variable: "SLACK_BOT_TOKEN",
            shape: "start with xoxb-",
            how_to_get: "press Install to Workspace on the app's Install App page, and copy the Bot User OAuth Token",
            how_to_renew: "Look on the app's Install App page",
        },
        TokenKind {
            name: "app token",
            key: "app_token_file",
            is_shaped: |text| text.strip_prefix(APP_TOKEN_PREFIX).is_some_and(is_token_part),
            variable: "SLACK_APP_TOKEN",
            shape: "start with xapp-",
            how_to_get: "generate an App-Level Token with the scope connections:write on the app's Basic Information page",
            how_to_renew: "Look under App-Level Tokens on the app's Basic Information page",
        },
    ],
    setup_steps,
    read_id: ids::read,
    link_steps,
    connect: |settings, clock| Ok(Arc::new(Api::new(settings, clock)?)),
};

fn setup_steps() -> Vec<LinkStep> {
    let step = |instruction, text| LinkStep { instruction, text, for_camera: false };
    vec![
        step("Open this to create the app in your workspace", manifest::link()),
        step("Or paste this manifest at https://api.slack.com/apps", manifest::json().to_string()),
    ]
}

fn link_steps(bot: &BotAccount, code: &str, takes_chat: bool) -> Vec<LinkStep> {
    let step = |instruction, text| LinkStep { instruction, text, for_camera: false };
    let command = format!("{} link {code}", manifest::COMMAND);
    match takes_chat {
        true => vec![
            step("Send this in the team's channel", format!("/invite {}", bot.name)),
            step("And then this", command),
        ],
        false => vec![step("Send this anywhere in the workspace", command)],
    }
}
