//! Sorts Slack's refusals by what to do next. They come with status 200, and a word in `error`.

use serde_json::Value;

use crate::platforms::fault::CallError;
use crate::platforms::reading::text;
use crate::platforms::{Fault, network};

/// Its reason is Slack's word for it.
pub type ApiError = CallError<String>;

impl ApiError {
    /// `token` names the one that the call was made with.
    pub fn read(answer: &Value, token: &str) -> Self {
        let error = network::quoted(text(&answer["error"]));
        let refused = |cause: &str| Fault::Refused(cause.into());
        let fault = match error.as_str() {
            "service_unavailable" | "request_timeout" | "team_added_to_org" | "org_login_required" => {
                Fault::Transient(format!("Slack asks for a pause ({error})"))
            }
            "file_upload_failed" => Fault::Transient("Slack lost the file's content".into()),
            "internal_error" | "fatal_error" => Fault::ServerError(format!("Slack is having trouble ({error})")),
            "invalid_auth"
            | "not_authed"
            | "token_revoked"
            | "token_expired"
            | "account_inactive"
            | "not_allowed_token_type" => Fault::Unauthorized(format!(
                "Slack refused the {token} ({error}). Copy it again from the app's settings, and reload"
            )),
            "missing_scope" => Fault::Refused(format!(
                "the {token} lacks the scope {}. Add that in the app's settings, and install the app again",
                network::quoted(text(&answer["needed"]))
            )),
            "invalid_blocks" | "invalid_blocks_format" | "msg_blocks_too_long" => Fault::Markup(error.clone()),
            // A card that can't be edited any more is posted again, just like one that was deleted.
            "message_not_found" | "cant_update_message" | "edit_window_closed" | "block_mismatch" => Fault::MessageGone,
            "not_in_channel" => refused("the bot is not in this channel. Add it there with /invite"),
            "channel_not_found" => refused(
                "the bot sees no such channel. If it is private, add the bot with /invite. Otherwise check the id",
            ),
            "is_archived" | "is_inactive" => refused("the channel is archived. Unarchive it, or link another"),
            "messages_tab_disabled" => {
                refused("the app takes no direct messages. Turn on Messages Tab on its App Home page")
            }
            "user_not_found" | "user_disabled" => {
                refused("Slack knows no such active person. Check the id in the config")
            }
            "thread_not_found"
            | "invalid_thread_ts"
            | "cannot_reply_to_message"
            | "restricted_action_thread_locked"
            | "restricted_action_non_threadable_channel" => {
                Fault::ThreadRefused(format!("the thread is gone, or takes no replies ({error})"))
            }
            _ if error.starts_with("restricted_action") => {
                refused("an admin has limited who may post here. Allow the bot to post")
            }
            _ => Fault::Refused(format!("Slack refused the call: {error}")),
        };
        Self { reason: Some(error), fault }
    }
}
