//! The list of what still waits, which people get after quiet hours and after a gap in the connection.

use super::{quiet, reminders};
use crate::config::Team;
use crate::domain::{
    Destination, Note, PersonName, Platform, Priority, Request, TeamName, Time, between, counted, spoken,
};
use crate::engine::delivery::posting::Draft;
use crate::engine::happened::Happened;
use crate::engine::{Op, Result};
use crate::store;
use crate::text::markdown::literal;

const LISTED: usize = 30;

pub async fn after_quiet(op: &mut Op, team: &TeamName) -> Result<()> {
    let team = op.config.team(team)?;
    if quiet::hold(op, &team).await?.is_some() {
        return Ok(());
    }
    op.react(Happened::QuietEnded(&team)).await?;
    for request in store::requests::waiting(&mut op.tx, &team.name).await?.iter().filter(|it| it.waits_for_people()) {
        reminders::resume(op, &team, request).await?;
        quiet::expect_morning(op, &team).await?;
    }
    list_waiting(op, &team, None, ("🌅", "Quiet hours are over.")).await
}

/// Buttons tapped while the bridge could not hear are lost, so people are shown what to tap again.
pub async fn after_gap(op: &mut Op, platform: Platform) -> Result<()> {
    for team in op.config.clone().teams.values() {
        list_waiting(op, team, Some(platform), ("🔌", "The bridge was away, and may have missed a tap.")).await?;
    }
    Ok(())
}

/// Posts one message to each chat, naming only what that chat was shown. The one for `only` one platform is silent.
async fn list_waiting(op: &mut Op, team: &Team, only: Option<Platform>, heading: (&str, &str)) -> Result<()> {
    let priority = if only.is_some() { Priority::Low } else { Priority::Normal };
    let mut waiting = store::requests::waiting(&mut op.tx, &team.name).await?;
    waiting.retain(Request::waits_for_people);
    for chat in team.chats.iter().filter(|chat| only.is_none_or(|platform| platform == chat.chat.platform)) {
        let mut shown = Vec::new();
        for request in waiting.iter().filter(|request| chat.takes(request.kind.subject())) {
            // Nobody can have tapped a card that hasn't arrived.
            let tracked_messages =
                if only.is_some() { Some(store::messages::of(&mut op.tx, &request.id).await?) } else { None };
            if tracked_messages
                .is_none_or(|tracked_messages| tracked_messages.iter().any(|tracked| tracked.chat == chat.chat))
            {
                shown.push(request);
            }
        }
        let Some(loudest) = shown.iter().map(|request| request.priority).max() else { continue };
        let awaited: Vec<PersonName> = shown.iter().flat_map(|request| team.awaited_people(request)).collect();
        let note = Note {
            calls: team.members.iter().filter(|person| awaited.contains(person)).cloned().collect(),
            ..Note::new(heading.0, format!("{} still waiting.", counted(shown.len(), "request")), heading.1)
        };
        let draft = Draft::note(note.saying(listing(&shown, op.now)), priority.min(loudest)).awaited();
        draft.queue(op, Some(team), chat.chat, Destination::Top).await?;
    }
    Ok(())
}

/// A Markdown list of requests, with how long each has waited.
pub fn listing(requests: &[&Request], now: Time) -> String {
    let line = |request: &&Request| {
        let waited = spoken(between(request.revised_at(), now));
        let title = crate::domain::limits::headline(&request.title);
        format!("- {} from {}, {waited}: {}", request.kind, literal(request.from.as_str()), literal(&title))
    };
    let mut lines: Vec<_> = requests.iter().take(LISTED).map(line).collect();
    lines.extend((requests.len() > LISTED).then(|| format!("- and {} more", requests.len() - LISTED)));
    lines.join("\n")
}
