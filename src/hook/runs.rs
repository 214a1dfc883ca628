//! Tells people that a long run has ended, if the settings ask for that.

use chrono::Utc;

use super::session::{Note, Session};
use super::{Event, Settings, Stage};
use crate::client::Result;
use crate::domain::conversations::tool_call::opening;
use crate::domain::{between, spoken};

/// A notice is read at a glance. The whole answer is in the terminal.
const LAST_WORDS_CHARS: usize = 1500;

pub(super) fn start(settings: &Settings, session: &Session) {
    if settings.notify_after.is_some() {
        drop(session.write(Note::RunStarted, &Utc::now()));
    }
}

pub(super) async fn end(event: &Event, settings: &Settings, session: &Session) -> Result<()> {
    let Some(long) = settings.notify_after else { return Ok(()) };
    let took = session.take(Note::RunStarted).map(|started| between(started, Utc::now()));
    let after = took.map(|took| format!(" after {}", spoken(took))).unwrap_or_default();
    let what = match event.stage {
        // However soon it failed, whoever started it may have left by then.
        Stage::StopFailure => "failed",
        _ if took >= Some(long.0) => "finished",
        _ => return Ok(()),
    };
    let said = opening(event.last_assistant_message.as_deref().unwrap_or_default(), LAST_WORDS_CHARS);
    let text = format!("{}\n\n{said}", event.origin().titled(&format!("the run {what}{after}.")));
    settings.client(event).await?.tell(event.teammate(), text.trim_end(), None).await
}
