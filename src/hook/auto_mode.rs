//! A call that Claude Code's auto mode has refused. No hook can overrule that, but one can ask the model to try again,
//! and another can let that try through.

use std::time::Duration;

use chrono::Utc;
use serde_json::json;

use super::session::{Note, Session};
use super::{ASIDE, Event, HookOutput, Settings};
use crate::consent::{FollowUp, Verdict};
use crate::domain::{RequestId, State, between};

/// How long an Allow waits for the model's next try.
const TO_RETRY: Duration = Duration::from_secs(3600);

/// Without a person's yes, the refusal stands. `request` is the one that they were asked.
pub(super) fn answer(event: &Event, session: &Session, verdict: Verdict, request: Option<RequestId>) -> HookOutput {
    let call = event.call();
    // This event's own reply can carry no words.
    let say = |words| FollowUp::Words(words).leave_for(&event.reader());
    match verdict {
        Verdict::Allow(_) if session.write(Note::Allowed(&call.sha256()), &request).is_ok() => {
            say(format!(
                "The user has reviewed the call {:?} that auto mode refused, and asks you to run it. Make exactly that \
                 call again, with the same input. It will be let through once.",
                call.summary()
            ));
            HookOutput::Json(json!({"hookSpecificOutput": {"hookEventName": "PermissionDenied", "retry": true}}))
        }
        Verdict::Deny(why) => {
            say(format!("The user was asked about the call {:?} that auto mode refused. {why}", call.summary()));
            HookOutput::Nothing
        }
        Verdict::Allow(_) | Verdict::Undecided(_) => HookOutput::Nothing,
    }
}

/// Whether this is that next try. The note only says which request to look at: the bridge says what was allowed.
pub(super) async fn is_allowed_retry(event: &Event, settings: &Settings, session: &Session) -> bool {
    let sha256 = event.call().sha256();
    let Some(id) = session.take::<RequestId>(Note::Allowed(&sha256)) else { return false };
    let read = async { settings.client(event).await?.client.request(&id).await };
    let Ok(Ok(request)) = tokio::time::timeout(5 * ASIDE, read).await else { return false };
    super::asked_call::note(event, session, &request);
    request.state == State::Approved
        && request.outcome.is_some_and(|outcome| outcome.is_a_persons() && between(outcome.at, Utc::now()) < TO_RETRY)
        && request.call.is_some_and(|call| call.sha256 == sha256 && call.folder == event.origin().folder)
}
