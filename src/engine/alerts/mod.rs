//! Keeps one escalation for each group of alerts from monitoring, which follows its members and resolves with them.

mod wording;

use std::cmp::Reverse;
use std::time::Duration;

use sha2::{Digest, Sha256};

use super::access::roster::{self, Speaker};
use super::conversations::investigation;
use super::delivery::posting::{self, Draft};
use super::{Op, Result, requests};
use crate::domain::requests::detail::Alerts;
use crate::domain::{
    Act, Addressee, Bearer, Kind, Note, Priority, Question, Request, Span, State, TeamName, between, sha256,
};
use crate::store;
use crate::wire::{Alert, AlertGroup, AlertStatus, AlertsTaken};

/// Who raises them, unless the token is one agent's own.
const SENDER: &str = "monitoring";
/// A group that comes back within this long of clearing by itself may be flapping.
const FLAPS_WITHIN: Duration = Duration::from_secs(3600);
/// How long a flapping group must keep firing before it rings. That doubles each time.
const FIRST_HOLD: Duration = Duration::from_secs(5 * 60);
const LONGEST_HOLD: Duration = Duration::from_secs(20 * 60);
const MOST_REMEMBERED: usize = 4000;

pub async fn take(op: &mut Op, bearer: &Bearer, team: &TeamName, group: AlertGroup) -> Result<AlertsTaken> {
    let speaker = match bearer.access.agent() {
        Some(own) => roster::speaker(op, bearer, team, own).await?,
        // Monitoring can't name itself, and nobody would read the refusal if the team had to declare it.
        None => {
            bearer.access.require_team(team)?;
            Speaker::named(op.config.team(team)?, SENDER.parse().unwrap_or_default())
        }
    };
    // Grafana's `groupKey` can be the same for all its groups.
    let key = format!(
        "alerts/{:.16}",
        sha256(serde_json::json!([group.receiver, group.group_key, group.group_labels]).to_string())
    );
    let kind = Kind::Escalation(Question { key: Some(key), ..Question::default() });
    let new = Request::new(kind, &speaker.team.name, &speaker.name, Addressee::People, op.now);
    let earlier = match store::requests::with_fingerprint(&mut op.tx, &new.content_hash()).await? {
        Some(found) => Some(requests::load(op, &found.id).await?.1),
        None => None,
    };
    let mut firing = Vec::from_iter(group.alerts.iter().filter(|alert| alert.status == AlertStatus::Firing));
    firing.sort_by_key(|alert| Reverse(wording::priority(alert)));
    let unlisted =
        group.truncated_alerts.filter(|_| group.status != Some(AlertStatus::Resolved)).unwrap_or_default() as usize;
    let request = match earlier {
        _ if firing.len() + unlisted > 0 => {
            let (title, body) = wording::card(&firing, unlisted, group.alerts.len() - firing.len());
            let priority = firing.first().map_or(Priority::Urgent, |alert| wording::priority(alert));
            Some(fire(op, &speaker, Request { title, body, priority, ..new }, &firing, earlier).await?)
        }
        Some(earlier) => Some(clear(op, &speaker, earlier).await?),
        None => None,
    };
    let (id, state) = request.map(|request| (request.id, request.state)).unzip();
    Ok(AlertsTaken { id, state })
}

fn identity(alert: &Alert) -> u32 {
    Sha256::digest(serde_json::json!(alert.labels).to_string()).first_chunk().copied().map_or(0, u32::from_be_bytes)
}

async fn fire(
    op: &mut Op,
    speaker: &Speaker,
    mut new: Request,
    firing: &[&Alert],
    earlier: Option<Request>,
) -> Result<Request> {
    let before = earlier.as_ref().and_then(|earlier| earlier.question()?.alerts.clone()).unwrap_or_default();
    let mut alerts = Alerts {
        seen: firing.iter().take(MOST_REMEMBERED).map(|alert| identity(alert)).collect(),
        ..Alerts::default()
    };
    let has_gained = !alerts.seen.is_subset(&before.seen);
    let is_worse = has_gained || earlier.as_ref().is_some_and(|earlier| new.priority > earlier.priority);
    // A member that clears and comes back is no news.
    if before.cleared_at.is_none() || !has_gained {
        alerts.seen.extend(before.seen.iter().take(MOST_REMEMBERED - alerts.seen.len()));
    }
    let is_new = earlier.as_ref().is_none_or(|earlier| !earlier.state.is_waiting());
    match earlier {
        Some(earlier) if earlier.state.is_waiting() => {
            (alerts.returns, new.ring_after) = (before.returns, earlier.ring_after.filter(|_| !is_worse))
        }
        Some(earlier) if earlier.state == State::Answered && before.cleared_at.is_none() && !is_worse => {
            return Ok(earlier);
        }
        Some(earlier) if earlier.state == State::Resolved && !is_worse => {
            let is_soon = before.cleared_at.is_some_and(|cleared| between(cleared, op.now) < FLAPS_WITHIN);
            alerts.returns = if is_soon { before.returns.saturating_add(1) } else { 0 };
            // Its first return may be the real thing.
            if let Some(nth) = alerts.returns.checked_sub(2) {
                new.ring_after = Some(Span(FIRST_HOLD.saturating_mul(2u32.saturating_pow(nth)).min(LONGEST_HOLD)));
                new.thread = Some(earlier.root().clone());
            }
        }
        _ => {}
    }
    new.question_mut().into_iter().for_each(|question| question.alerts = Some(alerts.clone()));
    let request = requests::open(op, speaker, new).await?;
    if let Some(agent) = speaker.team.alerts.investigate.as_ref().filter(|_| is_new && request.thread.is_none()) {
        investigation::begin(op, &speaker.team, agent, &request, &wording::in_full(firing)).await?;
    }
    Ok(request)
}

async fn clear(op: &mut Op, speaker: &Speaker, mut request: Request) -> Result<Request> {
    let Some(alerts) = request.question_mut().and_then(|it| it.alerts.as_mut()).filter(|it| it.cleared_at.is_none())
    else {
        return Ok(request);
    };
    alerts.cleared_at = Some(op.now);
    investigation::call_off(op, &speaker.team, &request).await?;
    if request.state.is_waiting() {
        requests::act(op, &speaker.team, &mut request, &speaker.actor(), Act::Resolve(None)).await?;
    } else {
        op.save(&mut request).await?;
        let note = Note::new("✅", &request.title, "has cleared.");
        posting::to_thread(op, &speaker.team, &request, Draft::note(note, Priority::Low)).await?;
        posting::close_thread(op, &speaker.team, &request).await?;
    }
    Ok(request)
}
