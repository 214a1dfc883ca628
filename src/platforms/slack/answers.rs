//! Answers taps and commands in private. Their effect is stored by now, so a failure here loses nothing.

use std::sync::Arc;

use serde_json::{Value, json};

use super::api::{Api, deliver};
use super::blocks;
use super::calls::thread_of;
use super::inbound::{FIELD, FormOrigin};
use super::socket::Envelope;
use crate::platforms::answers::{FORM_TOO_LATE, UNSTORED, note, patiently};
use crate::platforms::network::CALL_TIMEOUT;
use crate::platforms::reading::text;
use crate::platforms::{Fault, Message, NotStored, Tap, TapAnswer};
use crate::text::clip;

const LONGEST_TITLE: usize = 24;
/// How often a command's `response_url` works.
const MOST_FOLLOW_UPS: usize = 5;
const CUT_SHORT: &str = "There is more than Slack lets an answer hold. The web inbox has all of it.";

pub async fn to_tap(api: Arc<Api>, envelope: Envelope, tap: Tap, answer: Result<TapAnswer, NotStored>) {
    let answer = answer.unwrap_or_else(|NotStored| TapAnswer::Refused(UNSTORED.into()));
    // The form stays open, so that the person keeps what they typed.
    if let (TapAnswer::Refused(why), Some(_)) = (&answer, &tap.typed) {
        return envelope.acknowledge(Some(json!({"response_action": "errors", "errors": {FIELD: clip(why, 300)}})));
    }
    envelope.acknowledge(None);
    let parts = match answer {
        TapAnswer::Done(text) | TapAnswer::Refused(text) => vec![note(&text)],
        TapAnswer::Private(parts) => parts,
        TapAnswer::Form { data, title, label } => {
            let view = form(&FormOrigin { data, on: tap.on, place: tap.place }, &title, &label);
            match api.call("views.open", &json!({"trigger_id": tap.id, "view": view})).await {
                Ok(_) => return,
                Err(_) => vec![note(FORM_TOO_LATE)],
            }
        }
    };
    // A part that fails ends it, so buttons never stand under an incomplete text.
    for part in parts {
        let mut fields = blocks::fields(&part);
        (fields["channel"], fields["user"], fields["thread_ts"]) =
            (json!(tap.place.room), json!(tap.user), json!(thread_of(tap.place)));
        let post = || async { Ok(api.call("chat.postEphemeral", &fields).await.map(drop)?) };
        if let Err(fault) = patiently(&api.clock, post).await {
            return tracing::warn!("a Slack tap was stored but not answered: {fault}");
        }
    }
}

/// The first part goes with the acknowledgement, and the others to an address that works where the bot is no member.
pub async fn to_command(api: Arc<Api>, envelope: Envelope, answer: Result<Vec<Message>, NotStored>) {
    let mut parts = answer.unwrap_or_else(|NotStored| vec![note(UNSTORED)]);
    if parts.len() > 1 + MOST_FOLLOW_UPS {
        parts.splice(MOST_FOLLOW_UPS.., [note(CUT_SHORT)]);
    }
    let mut parts = parts.iter().map(|part| {
        let mut fields = blocks::fields(part);
        (fields["response_type"], fields["replace_original"]) = ("ephemeral".into(), false.into());
        fields
    });
    envelope.acknowledge(parts.next());
    for fields in parts {
        if let Err(fault) = patiently(&api.clock, || follow_up(&api, &envelope.payload["response_url"], &fields)).await
        {
            return tracing::warn!("a Slack command was answered only in part: {fault}");
        }
    }
}

async fn follow_up(api: &Api, address: &Value, fields: &Value) -> Result<(), Fault> {
    deliver(api.client.post(api.own_address(text(address))?).json(fields).timeout(CALL_TIMEOUT)).await
}

fn form(origin: &FormOrigin, title: &str, label: &str) -> Value {
    let input = json!({"type": "plain_text_input", "action_id": FIELD, "multiline": true, "focus_on_load": true});
    json!({
        "type": "modal",
        "title": blocks::plain(&clip(title, LONGEST_TITLE)),
        "submit": blocks::plain("Send"),
        "private_metadata": json!(origin).to_string(),
        "blocks": [{"type": "input", "block_id": FIELD, "label": blocks::plain(label), "element": input}],
    })
}
