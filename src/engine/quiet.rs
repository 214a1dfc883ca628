//! Quiet hours, and the list of what still waits.

use super::{Op, Result, posting, summons};
use crate::config::Team;
use crate::domain::names::{PersonName, TeamName, counted};
use crate::domain::place::Platform;
use crate::domain::post::{Note, Spot};
use crate::domain::request::{Priority, Request};
use crate::domain::time::{Time, between, spoken};
use crate::domain::timer::Timer;
use crate::store::{self, Db, facts};

const LISTED: usize = 30;

/// When the team's quiet time ends, if it is quiet now: its nightly hours, or a spell that someone asked for.
pub async fn until(db: &mut Db, team: &Team, now: Time) -> store::Result<Option<Time>> {
    let asked_for =
        facts::team_mode(&team.name).get(db).await?.and_then(|mode| mode.quiet_until).filter(|end| *end > now);
    let nightly = |from| {
        team.quiet_hours.filter(|hours| hours.contains(from, team.zone)).map(|hours| hours.ends_after(from, team.zone))
    };
    Ok(nightly(asked_for.unwrap_or(now)).or(asked_for))
}

/// Like [`until`], and makes sure that the end of the quiet time is marked.
pub async fn hold(op: &mut Op, team: &Team) -> Result<Option<Time>> {
    let end = until(&mut op.tx, team, op.now).await?;
    if let Some(end) = end {
        store::timers::set(&mut op.tx, &Timer::QuietEnds(team.name.clone()), end).await?;
    }
    Ok(end)
}

/// Marks the end of the coming night, for a request that may still wait then.
pub(super) async fn expect_morning(op: &mut Op, team: &Team) -> Result<()> {
    let timer = Timer::QuietEnds(team.name.clone());
    if let Some(hours) = team.quiet_hours
        && store::timers::find(&mut op.tx, &timer).await?.is_none()
    {
        store::timers::set(&mut op.tx, &timer, hours.ends_after(op.now, team.zone)).await?;
    }
    Ok(())
}

pub(super) async fn end(op: &mut Op, team: &TeamName) -> Result<()> {
    let team = op.config.team(team)?;
    if hold(op, &team).await?.is_some() {
        return Ok(());
    }
    super::checkins::release_held(op, &team).await?;
    for request in store::requests::waiting(&mut op.tx, &team.name).await?.iter().filter(|it| it.waits_for_people()) {
        summons::resume(op, &team, request).await?;
        expect_morning(op, &team).await?;
    }
    list_waiting(op, &team, None, ("🌅", "Quiet hours are over."), Priority::Normal).await
}

/// Buttons tapped while the bridge could not hear are lost, so people are shown what to tap again.
pub async fn after_gap(op: &mut Op, platform: Platform) -> Result<()> {
    for team in op.config.clone().teams.values() {
        let heading = ("🔌", "The bridge was away, and may have missed a tap.");
        list_waiting(op, team, Some(platform), heading, Priority::Low).await?;
    }
    Ok(())
}

/// Posts one message to each chat, naming only what that chat was shown.
async fn list_waiting(
    op: &mut Op,
    team: &Team,
    only: Option<Platform>,
    heading: (&str, &str),
    priority: Priority,
) -> Result<()> {
    let mut waiting = store::requests::waiting(&mut op.tx, &team.name).await?;
    waiting.retain(Request::waits_for_people);
    for chat in team.chats.iter().filter(|chat| only.is_none_or(|platform| platform == chat.chat.platform)) {
        let mut shown = Vec::new();
        for request in waiting.iter().filter(|request| chat.takes(request.kind.subject())) {
            // Nobody can have tapped a card that hasn't arrived.
            let copies = if only.is_some() { Some(store::copies::of(&mut op.tx, &request.id).await?) } else { None };
            if copies.is_none_or(|copies| copies.iter().any(|copy| copy.chat == chat.chat)) {
                shown.push(request);
            }
        }
        let Some(loudest) = shown.iter().map(|request| request.priority).max() else { continue };
        let awaited: Vec<PersonName> =
            shown.iter().flat_map(|request| summons::awaited_people(team, request)).collect();
        let note = Note {
            calls: team.members.iter().filter(|person| awaited.contains(person)).cloned().collect(),
            ..Note::new(heading.0, format!("{} still waiting.", counted(shown.len(), "request")), heading.1)
        };
        let draft = posting::Draft::note(note.saying(listing(&shown, op.now)), priority.min(loudest)).awaited();
        let parcel = draft.parcel(op, Some(team), chat.chat, Spot::Top);
        store::outbox::push(&mut op.tx, &parcel).await?;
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

/// Markdown that shows `text` as it is.
pub fn literal(text: &str) -> String {
    text.chars().flat_map(|c| c.is_ascii_punctuation().then_some('\\').into_iter().chain([c])).collect()
}
