//! Registers the slash commands.

use std::sync::Arc;

use serde::de::IgnoredAny;
use serenity::all::{ApplicationId, CommandOptionType, CreateCommand, CreateCommandOption};
use serenity::http::{LightMethod, Route};

use super::api::Api;
use crate::domain::CommandName;
use crate::platforms::{Fault, backoff};
use crate::text::clip;

const LONGEST_DESCRIPTION: usize = 100;

pub async fn register(api: Arc<Api>, application_id: ApplicationId) {
    let command = |name: CommandName| {
        let (description, arguments) = name.description();
        let option = |about| {
            CreateCommandOption::new(CommandOptionType::String, "text", clip(about, LONGEST_DESCRIPTION))
                .required(name == CommandName::Link)
        };
        let options = arguments.map(option).into_iter().collect();
        CreateCommand::new(name.to_string()).description(clip(description, LONGEST_DESCRIPTION)).set_options(options)
    };
    let commands: Vec<_> = CommandName::menu().map(command).collect();
    let route = Route::Commands { application_id };
    let call = || async { api.call::<IgnoredAny>(LightMethod::Put, route, &commands).await.map_err(Fault::from) };
    if let Err(fault) = backoff::try_up_to(u32::MAX, &api.clock, call).await {
        tracing::warn!("Discord's slash commands were not registered: {fault}");
    }
}
