//! The hourly limit that keeps one agent's emergencies from ringing without pause.

use super::roster::{self, Speaker};
use crate::domain::{Event, EventKind, Mail, MailKind, Note, Priority, Spending, counted};
use crate::engine::delivery::{gathering, posting};
use crate::engine::{Op, Result};

/// Counts an urgent item. Returns whether it is past the limit, and so shares its ring with others.
pub async fn is_exceeded(op: &mut Op, speaker: &Speaker, priority: Priority) -> Result<bool> {
    let Speaker { team, name, .. } = speaker;
    if priority != Priority::Urgent {
        return Ok(false);
    }
    let (limit, now) = (team.limits.urgent_per_hour, op.now);
    let spent =
        roster::update(op, &team.name, name, |agent| (agent.urgent.spend(limit, now), agent.urgent.last_used()));
    let (Spending::Over { first }, last_ring) = spent.await? else { return Ok(false) };
    if let Some(last_ring) = last_ring {
        gathering::begin(op, team, last_ring).await?;
    }
    if first {
        let (limit, gap) = (counted(limit, "urgent item"), team.patience.urgent_repeat);
        let what = format!("is past its limit of {limit} an hour. Further ones ring together, every {gap}.");
        op.record(Event::new(EventKind::OverBudget, &team.name, now).by_actor(&speaker.actor()).saying(&what)).await?;
        op.mail(&team.name, name, Mail::from_bridge(MailKind::Notice, format!("{name} {what}"), now)).await?;
        posting::announce(op, team, Note::new("📈", name, what), Priority::Low).await?;
    }
    Ok(true)
}
