//! The hourly budget that keeps "urgent" meaningful.

use super::roster::{self, Speaker};
use crate::domain::{Event, EventKind, Mail, MailKind, Note, Priority, Spending, counted};
use crate::engine::delivery::posting;
use crate::engine::{Op, Result};

/// Whether [`within_budget`] would leave `priority` as it is.
pub async fn can_afford(op: &mut Op, speaker: &Speaker, priority: Priority) -> Result<bool> {
    let mut presence = roster::find(&mut op.tx, &op.config, &speaker.team, &speaker.name, "from").await?;
    Ok(priority != Priority::Urgent
        || presence.urgent.spend(speaker.team.limits.urgent_per_hour, op.now) == Spending::Allowed)
}

/// The priority that an item really gets. Past the agent's budget, urgent becomes normal.
pub async fn within_budget(op: &mut Op, speaker: &Speaker, wanted: Priority) -> Result<Priority> {
    let Speaker { team, name, .. } = speaker;
    if wanted != Priority::Urgent {
        return Ok(wanted);
    }
    let (budget, now) = (team.limits.urgent_per_hour, op.now);
    let Spending::Over { first } =
        roster::update(op, &team.name, name, |agent| agent.urgent.spend(budget, now)).await?
    else {
        return Ok(wanted);
    };
    if first {
        let what = format!(
            "has used its budget of {} an hour. More go out as normal until it recovers.",
            counted(budget, "urgent item")
        );
        op.record(Event::new(EventKind::OverBudget, &team.name, now).by_actor(&speaker.actor()).saying(&what)).await?;
        op.mail(&team.name, name, Mail::from_bridge(MailKind::Notice, format!("{name} {what}"), now)).await?;
        posting::announce(op, team, Note::new("🔕", name, what), Priority::Low).await?;
    }
    Ok(Priority::Normal)
}
