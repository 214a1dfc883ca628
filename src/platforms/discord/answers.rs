//! Answers interactions. Their effect is the handler's business, so a failure here loses nothing.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::IgnoredAny;
use serenity::all::{
    ApplicationId, CreateActionRow, CreateInputText, CreateInteractionResponse, CreateInteractionResponseFollowup,
    CreateInteractionResponseMessage, CreateModal, EditInteractionResponse, InputTextStyle, InteractionId,
    InteractionResponseFlags, MessageFlags,
};
use serenity::http::{LightMethod, Route};
use tokio::sync::oneshot;

use super::api::Api;
use super::inbound::Interaction;
use super::markup::MARKDOWN;
use super::outbound::{nobody, rows};
use crate::platforms::answers::{FORM_TOO_LATE, UNSTORED, note, patiently};
use crate::platforms::{Fault, NotStored, TapAnswer};
use crate::text::clip;

/// Discord allows three seconds, and the way there and back counts.
const DEFER_AFTER: Duration = Duration::from_millis(1500);
const LONGEST_FORM_LABEL: usize = 45;

/// The means to answer one interaction.
pub struct Responder {
    api: Arc<Api>,
    id: InteractionId,
    application_id: ApplicationId,
    token: String,
}

impl Responder {
    pub fn new(api: Arc<Api>, interaction: &Interaction) -> Self {
        Self { api, id: interaction.id, application_id: interaction.application_id, token: interaction.token.clone() }
    }

    pub async fn run(self, answer: oneshot::Receiver<Result<TapAnswer, NotStored>>) {
        if let Err(fault) = self.answer(answer).await {
            let cause = fault.to_string().replace(&self.token, "[redacted]");
            tracing::warn!("a Discord interaction could not be answered: {cause}");
        }
    }

    async fn answer(&self, mut pending: oneshot::Receiver<Result<TapAnswer, NotStored>>) -> Result<(), Fault> {
        let (answer, deferred) = match tokio::time::timeout(DEFER_AFTER, &mut pending).await {
            Ok(answer) => (answer, false),
            Err(_) => {
                let placeholder = CreateInteractionResponseMessage::new().ephemeral(true).allowed_mentions(nobody());
                self.respond(CreateInteractionResponse::Defer(placeholder)).await?;
                (pending.await, true)
            }
        };
        let parts = match answer.unwrap_or(Err(NotStored)) {
            Err(NotStored) => vec![note(UNSTORED)],
            Ok(TapAnswer::Done(text) | TapAnswer::Refused(text)) => vec![note(&text)],
            Ok(TapAnswer::Private(parts)) if parts.is_empty() => vec![note("Done.")],
            Ok(TapAnswer::Private(parts)) => parts,
            // A form can only be the first response.
            Ok(TapAnswer::Form { .. }) if deferred => vec![note(FORM_TOO_LATE)],
            Ok(TapAnswer::Form { data, title, label }) => return self.respond(form(data, &title, &label)).await,
        };
        let (application_id, token) = (self.application_id, self.token.as_str());
        // A part that fails ends it, so buttons never stand under an incomplete text.
        for (index, part) in parts.iter().enumerate() {
            let (content, rows) = (part.text.render(&MARKDOWN), rows(&part.buttons)?);
            if index > 0 {
                let route = Route::WebhookFollowupMessages { application_id, token };
                let message = CreateInteractionResponseFollowup::new().content(content).components(rows);
                let flags = MessageFlags::EPHEMERAL | MessageFlags::SUPPRESS_EMBEDS;
                self.call(LightMethod::Post, route, &message.allowed_mentions(nobody()).flags(flags)).await?;
            } else if deferred {
                let route = Route::WebhookOriginalInteractionResponse { application_id, token };
                let message = EditInteractionResponse::new().content(content).components(rows);
                let flags = MessageFlags::SUPPRESS_EMBEDS;
                self.call(LightMethod::Patch, route, &message.allowed_mentions(nobody()).flags(flags)).await?;
            } else {
                let message = CreateInteractionResponseMessage::new().content(content).components(rows);
                let flags = InteractionResponseFlags::EPHEMERAL | InteractionResponseFlags::SUPPRESS_EMBEDS;
                self.respond(CreateInteractionResponse::Message(message.allowed_mentions(nobody()).flags(flags)))
                    .await?;
            }
        }
        Ok(())
    }

    async fn respond(&self, response: CreateInteractionResponse) -> Result<(), Fault> {
        let route = Route::InteractionResponse { interaction_id: self.id, token: &self.token };
        self.call(LightMethod::Post, route, &response).await
    }

    async fn call(&self, method: LightMethod, route: Route<'_>, body: &(impl Serialize + Sync)) -> Result<(), Fault> {
        let call = || async { Ok(self.api.call::<IgnoredAny>(method, route, body).await.map(drop)?) };
        patiently(&self.api.clock, call).await
    }
}

fn form(data: String, title: &str, label: &str) -> CreateInteractionResponse {
    let input = CreateInputText::new(InputTextStyle::Paragraph, clip(label, LONGEST_FORM_LABEL), "text");
    let form = CreateModal::new(data, clip(title, LONGEST_FORM_LABEL));
    CreateInteractionResponse::Modal(form.components(vec![CreateActionRow::InputText(input)]))
}
