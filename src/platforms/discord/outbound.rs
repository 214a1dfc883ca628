//! Turns the bridge's messages into Discord's.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use serenity::all::{
    self, ButtonStyle, CreateActionRow, CreateAllowedMentions, CreateAttachment, CreateButton, CreateMessage,
    EditMessage, MessageFlags,
};

use super::ids::snowflake;
use super::markup::MARKDOWN;
use crate::platforms::{Attachment, Button, Fault, Message, Tone, audio};
use crate::text::clip;

const MOST_ROWS: usize = 5;
const WIDEST_ROW: usize = 5;
const LONGEST_LABEL: usize = 80;
const MOST_MENTIONS: usize = 100;

/// Discord refuses no markup, so `plain` doesn't apply: unescaped text would only turn into markup here.
pub fn new_message(message: &Message) -> Result<CreateMessage, Fault> {
    let called = if message.sound { message.text.mentions() } else { Vec::new() };
    let mut called: Vec<all::UserId> = called.into_iter().filter_map(|user| snowflake(user.0).ok()).collect();
    called.sort();
    called.dedup();
    called.truncate(MOST_MENTIONS);
    let mut flags = MessageFlags::SUPPRESS_EMBEDS;
    flags.set(MessageFlags::SUPPRESS_NOTIFICATIONS, !message.sound);
    Ok(CreateMessage::new()
        .content(message.text.render(&MARKDOWN))
        .components(rows(&message.buttons)?)
        .allowed_mentions(nobody().users(called))
        .flags(flags)
        .add_files(message.attachment.iter().map(|attachment| CreateAttachment::bytes([], attachment.name()))))
}

pub fn edited(message: &Message) -> Result<EditMessage, Fault> {
    Ok(EditMessage::new()
        .content(message.text.render(&MARKDOWN))
        .components(rows(&message.buttons)?)
        .allowed_mentions(nobody())
        .suppress_embeds(true))
}

pub fn nobody() -> CreateAllowedMentions {
    CreateAllowedMentions::new().replied_user(false)
}

/// Only Ogg/Opus with neither text nor buttons can be a voice note. Other audio plays as a file.
pub fn with_voice_note(body: CreateMessage, message: &Message) -> Value {
    let mut body = json!(body);
    if let Some(Attachment::Voice(recording)) = &message.attachment
        && let Some(seconds) = audio::opus_seconds(recording)
        && body["content"] == ""
        && message.buttons.is_empty()
    {
        body["flags"] = json!(body["flags"].as_u64().unwrap_or_default() | MessageFlags::IS_VOICE_MESSAGE.bits());
        body["attachments"][0]["duration_secs"] = json!(seconds);
        // One is required, and a true one would take a decoder.
        body["attachments"][0]["waveform"] = json!(BASE64_STANDARD.encode([128; 32]));
    }
    body
}

pub fn rows(buttons: &[Vec<Button>]) -> Result<Vec<CreateActionRow>, Fault> {
    let mut rows: Vec<Vec<CreateButton>> =
        buttons.iter().flat_map(|row| row.chunks(WIDEST_ROW)).map(|row| row.iter().map(button).collect()).collect();
    // The narrowest neighbours share a row first, which keeps the order and most of the layout.
    while rows.len() > MOST_ROWS {
        let widths = rows.windows(2).map(|pair| pair[0].len() + pair[1].len());
        match widths.zip(0..).min() {
            Some((width, first)) if width <= WIDEST_ROW => {
                let second = rows.remove(first + 1);
                rows[first].extend(second);
            }
            _ => {
                rows = rows.concat().chunks(WIDEST_ROW).map(<[_]>::to_vec).collect();
                break;
            }
        }
    }
    if rows.len() > MOST_ROWS {
        return Err(Fault::Refused(format!("Discord shows at most {} buttons", MOST_ROWS * WIDEST_ROW)));
    }
    Ok(rows.into_iter().map(CreateActionRow::Buttons).collect())
}

fn button(button: &Button) -> CreateButton {
    CreateButton::new(&button.data).label(clip(&button.label, LONGEST_LABEL)).style(match button.tone {
        Tone::Go => ButtonStyle::Success,
        Tone::Choice => ButtonStyle::Primary,
        Tone::Neutral => ButtonStyle::Secondary,
        Tone::Stop => ButtonStyle::Danger,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn packed(widths: &[usize]) -> Result<Vec<usize>, Fault> {
        let button = Button { label: "Go".into(), data: "go".into(), tone: Tone::Go };
        let buttons: Vec<_> = widths.iter().map(|width| vec![button.clone(); *width]).collect();
        Ok(rows(&buttons)?.iter().map(|row| json!(row)["components"].as_array().unwrap().len()).collect())
    }

    #[test]
    fn buttons_fit_five_rows_or_are_refused() {
        assert_eq!(packed(&[1, 0, 2]), Ok(vec![1, 2]));
        assert_eq!(packed(&[1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2]), Ok(vec![4, 2, 2, 2, 2]));
        assert_eq!(packed(&[3; 8]), Ok(vec![5, 5, 5, 5, 4]));
        assert!(packed(&[26]).is_err());
    }

    #[test]
    fn bare_opus_is_a_silent_voice_note_that_pings_nobody() {
        let mut recording = [b"OggS\0".as_slice(), &[0; 23], b"OpusHead", b"OggS\0\x04"].concat();
        recording.extend(96_000i64.to_le_bytes());
        let message = Message { attachment: Some(Attachment::Voice(recording)), ..Message::default() };
        let body = with_voice_note(new_message(&message).unwrap(), &message);
        assert_eq!(body["flags"], 8192 + 4096 + 4);
        assert_eq!(body["attachments"][0]["duration_secs"], 2.0);
        assert_eq!(body["allowed_mentions"], json!({"parse": [], "users": [], "roles": [], "replied_user": false}));
    }
}
