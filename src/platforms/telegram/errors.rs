//! Sorts Telegram's refusals by what to do next.

use std::time::Duration;

use reqwest::StatusCode;
use serde::Deserialize;

use super::NAME;
use crate::domain::RoomId;
use crate::platforms::fault::CallError;
use crate::platforms::network::{self, DEFAULT_WAIT};
use crate::platforms::{Fault, Scope};

pub type ApiError = CallError<Box<Rejection>>;

#[derive(Debug, Deserialize)]
pub struct Rejection {
    error_code: u16,
    description: String,
    #[serde(default)]
    parameters: Parameters,
}

#[derive(Debug, Default, Deserialize)]
struct Parameters {
    retry_after: Option<u64>,
    migrate_to_chat_id: Option<RoomId>,
}

impl ApiError {
    pub fn read(status: StatusCode, body: &[u8]) -> Self {
        match serde_json::from_slice::<Box<Rejection>>(body) {
            Ok(rejection) if !status.is_server_error() => Self { fault: rejection.fault(), reason: Some(rejection) },
            _ if status == StatusCode::TOO_MANY_REQUESTS => {
                Fault::Limited { scope: Scope::Platform, wait: DEFAULT_WAIT }.into()
            }
            _ => network::unexpected(NAME, status).into(),
        }
    }

    pub fn has_code(&self, code: u16) -> bool {
        self.reason.as_ref().is_some_and(|rejection| rejection.error_code == code)
    }

    /// The message or topic already was as asked.
    pub fn changed_nothing(&self) -> bool {
        self.says(&["message is not modified", "topic_not_modified"])
    }

    /// The same bytes may still go as a plain file.
    pub fn refuses_medium(&self) -> bool {
        self.says(&["photo", "image_", "voice"])
    }

    /// Missing rights only rule out the topic here, where on a send they rule out the chat.
    pub fn about_topic(self) -> Fault {
        if self.says(&["not enough rights", "chat_admin_required"]) {
            Fault::ThreadRefused("the bot may not manage topics. Make it an admin with Manage Topics".into())
        } else {
            self.into()
        }
    }

    fn says(&self, phrases: &[&str]) -> bool {
        self.reason.as_ref().is_some_and(|rejection| rejection.says(phrases))
    }
}

impl Rejection {
    fn says(&self, phrases: &[&str]) -> bool {
        let description = self.description.to_lowercase();
        phrases.iter().any(|phrase| description.contains(phrase))
    }

    fn fault(&self) -> Fault {
        if let Some(room) = self.parameters.migrate_to_chat_id {
            return Fault::Moved(room);
        }
        let said = network::quoted(self.description.trim_start_matches("Bad Request: "));
        let refused = |text: &str| Fault::Refused(text.into());
        match self.error_code {
            429 => Fault::Limited {
                scope: Scope::Chat,
                wait: self.parameters.retry_after.map_or(DEFAULT_WAIT, |seconds| Duration::from_secs(seconds.max(1))),
            },
            // A token of the wrong shape gets a bare 404.
            401 | 404 if !self.says(&["method not found"]) => Fault::Unauthorized(
                "Telegram refused the bot token. Get the right one from @BotFather, put it in TELEGRAM_BOT_TOKEN or \
                 `token_file`, and restart"
                    .into(),
            ),
            409 if self.says(&["webhook"]) => Fault::Transient(
                "a webhook is set for this Telegram bot, so its taps and replies go elsewhere. Remove it with the Bot \
                 API's deleteWebhook, or give crewline a bot of its own"
                    .into(),
            ),
            409 => Fault::Transient(
                "another program is polling Telegram with this bot token. Stop it, or give each a bot of its own"
                    .into(),
            ),
            500.. => Fault::ServerError(format!("Telegram is having trouble ({said})")),
            // First, because these quote the message's own text.
            _ if self.says(&["can't parse entities", "entities_too_long", "entity_", "text is too long"]) => {
                Fault::Markup(said)
            }
            _ if self.says(&["message thread not found", "topic_deleted", "topic_id_invalid"]) => {
                Fault::PlaceGone("the topic was deleted or never existed. Check any `topic` in the config".into())
            }
            _ if self.says(&["file is too big"]) => refused("Telegram gives bots no file over 20 MB"),
            _ if self.says(&["topic_closed"]) => Fault::ThreadClosed,
            _ if self.says(&["not a forum", "channel_forum_missing"]) => {
                Fault::ThreadRefused("the group has no topics. Turn them on in its settings".into())
            }
            _ if self.says(&[
                "message to edit not found",
                "message to react not found",
                "message_id_invalid",
                "message can't be edited",
            ]) =>
            {
                Fault::MessageGone
            }
            _ if self.says(&["chat not found", "chat was deleted", "peer_id_invalid"]) => Fault::PlaceGone(format!(
                "Telegram knows no such chat ({said}). Check its id and add the bot to it; a person must first press \
                 Start in the bot's chat"
            )),
            _ if self.says(&["can't initiate conversation"]) => {
                refused("this person has not started the bot. They must open its chat and press Start")
            }
            _ if self.says(&["blocked by the user"]) => refused("this person blocked the bot. They must unblock it"),
            _ if self.says(&["user is deactivated"]) => {
                refused("this person's Telegram account was deleted. Change their id in the config")
            }
            _ if self.says(&["was kicked", "not a member"]) => {
                refused("the bot was removed from the chat. Add it again")
            }
            _ if self.says(&[
                "not enough rights",
                "have no rights",
                "chat_write_forbidden",
                "administrator rights",
            ]) =>
            {
                Fault::Refused(format!("the bot may not post this here ({said}). Allow it in the chat's permissions"))
            }
            _ => Fault::Refused(format!("Telegram refused the call: {said}")),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn failure_with(code: u16, description: &str, parameters: Value) -> ApiError {
        let body = json!({"ok": false, "error_code": code, "description": description, "parameters": parameters});
        ApiError::read(StatusCode::from_u16(code).unwrap(), body.to_string().as_bytes())
    }

    fn failure(code: u16, description: &str) -> ApiError {
        failure_with(code, description, json!({}))
    }

    #[test]
    fn refusals_are_sorted_and_name_their_fix() {
        for (code, description, kind, fix) in [
            (401, "Unauthorized", "Unauthorized", "@BotFather"),
            (404, "Not Found", "Unauthorized", "@BotFather"),
            (404, "Not Found: method not found", "Refused", "method not found"),
            (409, "Conflict: terminated by other getUpdates request", "Transient", "another program"),
            (409, "Conflict: can't use getUpdates method while webhook is active", "Transient", "deleteWebhook"),
            (400, "Bad Request: can't parse entities: Unsupported start tag \"topic_closed\"", "Markup", "start tag"),
            (400, "Bad Request: message thread not found", "PlaceGone", "topic"),
            (400, "Bad Request: TOPIC_CLOSED", "ThreadClosed", "closed"),
            (400, "Bad Request: the chat is not a forum", "ThreadRefused", "Turn them on"),
            (400, "Bad Request: message to edit not found", "MessageGone", "deleted"),
            (400, "Bad Request: chat not found", "PlaceGone", "add the bot"),
            (400, "Bad Request: not enough rights to send text messages to the chat", "Refused", "permissions"),
            (403, "Forbidden: bot was kicked from the supergroup chat", "Refused", "Add it again"),
            (403, "Forbidden: bot can't initiate conversation with a user", "Refused", "press Start"),
            (500, "Internal Server Error: restart", "ServerError", "500"),
            (504, "Gateway Timeout", "ServerError", "504"),
        ] {
            let fault = Fault::from(failure(code, description));
            assert!(
                format!("{fault:?}").starts_with(kind) && fault.to_string().contains(fix),
                "{description}: {fault:?}"
            );
        }
    }

    #[test]
    fn parameters_give_the_wait_and_the_new_chat() {
        let limited = failure_with(429, "Too Many Requests: retry after 45", json!({"retry_after": 45}));
        assert_eq!(Fault::from(limited), Fault::Limited { scope: Scope::Chat, wait: Duration::from_secs(45) });
        let moved = failure_with(400, "Bad Request: group chat was upgraded", json!({"migrate_to_chat_id": -1007}));
        assert_eq!(Fault::from(moved), Fault::Moved(RoomId((-1007).into())));
    }

    #[test]
    fn missing_rights_over_topics_leave_the_chat_usable() {
        let fault = failure(400, "Bad Request: not enough rights to create a topic").about_topic();
        assert!(matches!(fault, Fault::ThreadRefused(_)));
        assert!(failure(400, "Bad Request: TOPIC_NOT_MODIFIED").changed_nothing());
    }

    #[test]
    fn an_error_page_is_never_quoted() {
        let fault = Fault::from(ApiError::read(StatusCode::NOT_FOUND, b"<h1>No /bot42:ECHOED/sendMessage</h1>"));
        assert!(matches!(&fault, Fault::Transient(text) if !text.contains("ECHOED")), "{fault:?}");
    }
}
