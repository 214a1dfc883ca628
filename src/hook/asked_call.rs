//! Follows a call from its card to its end. Claude Code tells a waiting hook nothing of a Yes in the terminal, so a call
//! can run although its card says otherwise.

use super::session::{Note, Session};
use super::{Event, Settings, Stage};
use crate::client::Result;
use crate::consent::unless_refused;
use crate::domain::{AgentName, KindName, RequestId};
use crate::wire::{Action, ActionBody, RequestView};

pub(super) fn note(event: &Event, session: &Session, request: &RequestView) {
    if request.kind == KindName::Permission && event.stage != Stage::PermissionDenied {
        drop(session.write(Note::Asked(&event.call().identity()), &(&request.id, &request.from)));
    }
}

/// Another call like it begins.
pub(super) fn forget(event: &Event, session: &Session) -> Option<(RequestId, AgentName)> {
    session.take(Note::Asked(&event.call().identity()))
}

pub(super) async fn report_end(event: &Event, settings: &Settings, session: &Session) -> Result<()> {
    let Some((id, from)) = forget(event, session) else { return Ok(()) };
    let report = ActionBody::report(from, event.call_end());
    unless_refused(settings.client(event).await?.client.act(&id, Action::Report, &report).await)
}
