//! Sorts Discord's refusals by what to do next.

use std::time::Duration;

use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde::Deserialize;
use serde_json::Value;

use super::{NAME, limits};
use crate::platforms::fault::CallError;
use crate::platforms::{Fault, Scope, network};

pub const MISSING_PERMISSIONS: u32 = 50013;
pub const THREAD_EXISTS: u32 = 160004;
pub const NO_VOICE_MESSAGES: u32 = 50173;
const MISSING_ACCESS: u32 = 50001;
const WRONG_CHANNEL_TYPE: u32 = 50024;

pub const WRONG_TOKEN: &str = "Discord refused the bot token. Reset it on the Bot page of the Developer Portal, put it \
                               in DISCORD_BOT_TOKEN or `token_file`, and restart";

/// Its reason is Discord's error code.
pub type ApiError = CallError<u32>;

#[derive(Deserialize)]
struct Rejection {
    message: String,
    code: Option<u32>,
    errors: Option<Value>,
    retry_after: Option<f64>,
    #[serde(default)]
    global: bool,
}

impl ApiError {
    pub fn read(status: StatusCode, headers: &HeaderMap, body: &[u8]) -> Self {
        let rejection = serde_json::from_slice::<Rejection>(body).ok();
        let fault = match &rejection {
            _ if status == StatusCode::TOO_MANY_REQUESTS => limited(headers, rejection.as_ref()),
            Some(rejection) if status.is_client_error() => rejection.fault(status),
            _ => network::unexpected(NAME, status),
        };
        Self { reason: rejection.and_then(|rejection| rejection.code), fault }
    }

    /// Missing rights only rule out the thread here, where elsewhere they rule out the channel.
    pub fn about_thread(self) -> Fault {
        match self.reason {
            Some(MISSING_PERMISSIONS | MISSING_ACCESS) => Fault::ThreadRefused(
                "the bot may not use threads here. Give it Create Public Threads and Send Messages in Threads".into(),
            ),
            Some(WRONG_CHANNEL_TYPE) => Fault::ThreadRefused("this kind of channel has no threads".into()),
            _ => self.fault,
        }
    }
}

fn limited(headers: &HeaderMap, rejection: Option<&Rejection>) -> Fault {
    let exact = rejection.and_then(|rejection| Duration::try_from_secs_f64(rejection.retry_after?).ok());
    let wait = exact.or_else(|| limits::seconds(headers, "retry-after")).unwrap_or(network::DEFAULT_WAIT);
    // Without Discord's own body, it is the proxy in front that has blocked this address.
    let global = rejection.is_none_or(|rejection| rejection.global) || headers.contains_key("x-ratelimit-global");
    Fault::Limited { scope: if global { Scope::Platform } else { Scope::Route }, wait }
}

impl Rejection {
    fn fault(&self, status: StatusCode) -> Fault {
        let code = self.code.unwrap_or_default();
        let details = self.errors.as_ref().map(|errors| format!(" {errors}")).unwrap_or_default();
        let said = network::quoted(&format!("{code} {}{details}", self.message));
        let refused = |text: &str| Fault::Refused(text.into());
        match code {
            20016 | 20028 | 20029 | 30046 | 40003 | 40004 | 40062 | 130000 => {
                Fault::Transient(format!("Discord asks for a pause ({said})"))
            }
            10008 => Fault::MessageGone,
            10003 | 10004 => Fault::PlaceGone(
                "Discord knows no such channel or thread. It was deleted, or the id in the config is wrong".into(),
            ),
            50083 => Fault::ThreadClosed,
            160005 => Fault::ThreadRefused("the thread is locked. Unlock it, or give the bot Manage Threads".into()),
            160006 => Fault::ThreadRefused("the server has too many active threads. Close some".into()),
            10013 => refused("Discord knows no such user. Check the id in the config"),
            MISSING_ACCESS => {
                refused("the bot can't see the channel. Invite it to the server and give it View Channel")
            }
            MISSING_PERMISSIONS | 160002 => {
                refused("the bot lacks a permission here. Give it Send Messages, Attach Files and Read Message History")
            }
            50007 | 50278 => refused(
                "this person takes no direct messages from the bot. They must allow them in a server that it is in",
            ),
            50008 | 40058 => refused("this kind of channel takes no messages. Name a text channel or a forum"),
            40005 => refused("the file is too large for this Discord server. Send a smaller one"),
            40067 => refused("the forum requires a tag on every post. Turn that off in its settings"),
            200000 | 200001 | 240000 => {
                Fault::Refused(format!("the server's moderation blocked it ({said}). Exempt the bot in AutoMod"))
            }
            // An interaction's token has run out, which says nothing about the bot's.
            50027 => refused("the interaction has expired"),
            _ if status == StatusCode::UNAUTHORIZED => Fault::Unauthorized(WRONG_TOKEN.into()),
            _ => Fault::Refused(format!("Discord refused the call: {said}")),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn failure(status: u16, body: Value) -> ApiError {
        ApiError::read(StatusCode::from_u16(status).unwrap(), &HeaderMap::new(), body.to_string().as_bytes())
    }

    #[test]
    fn refusals_are_sorted_and_name_their_fix() {
        for (status, code, kind, fix) in [
            (401, 0, "Unauthorized", "Developer Portal"),
            (401, 50027, "Refused", "expired"),
            (404, 10003, "PlaceGone", "config"),
            (404, 10008, "MessageGone", "deleted"),
            (400, 50083, "ThreadClosed", "closed"),
            (403, 160005, "ThreadRefused", "Unlock"),
            (403, 50001, "Refused", "View Channel"),
            (403, 50007, "Refused", "direct messages"),
            (400, 50035, "Refused", "50035"),
            (400, 30046, "Transient", "pause"),
            (503, 0, "ServerError", "503"),
            (200, 0, "InDoubt", "could not be read"),
        ] {
            let fault = failure(status, json!({"code": code, "message": "No"})).fault;
            assert!(format!("{fault:?}").starts_with(kind) && fault.to_string().contains(fix), "{code}: {fault:?}");
        }
    }

    #[test]
    fn a_429_holds_back_what_it_names() {
        let wait = Duration::from_millis(1500);
        for (global, scope) in [(false, Scope::Route), (true, Scope::Platform)] {
            let fault = failure(429, json!({"message": "Slow", "retry_after": 1.5, "global": global})).fault;
            assert_eq!(fault, Fault::Limited { scope, wait });
        }
        let headers = HeaderMap::from_iter([(reqwest::header::RETRY_AFTER, 60.into())]);
        let ban = ApiError::read(StatusCode::TOO_MANY_REQUESTS, &headers, b"<html>").fault;
        assert_eq!(ban, Fault::Limited { scope: Scope::Platform, wait: Duration::from_secs(60) });
    }
}
