//! Telling people something, and the budget that keeps "urgent" meaningful.

use super::posting::{self, Draft};
use super::roster::{self, Speaker};
use super::{Op, Result, requests, views};
use crate::domain::event::{Event, EventKind};
use crate::domain::mail::{Mail, MailKind};
use crate::domain::names::counted;
use crate::domain::post::{Note, Spot, Subject, ThreadKey};
use crate::domain::presence::Spending;
use crate::domain::request::Priority;
use crate::domain::{ids, refusal};
use crate::wire::{NewNotice, NoticeView};

pub async fn send(op: &mut Op, speaker: &Speaker, input: NewNotice) -> Result<NoticeView> {
    let Speaker { team, name, .. } = speaker;
    refusal::filled("text", &input.text)?;
    let named = input.thread_name.map(|name| refusal::title("thread_name", &name)).transpose()?;
    let request = match &input.thread {
        Some(id) => Some(requests::thread_named(op, team, id).await?),
        None => None,
    };
    let in_thread = request.is_some() || named.is_some();
    let wanted = input.priority.unwrap_or(if in_thread { Priority::Low } else { Priority::Normal });
    let priority = within_budget(op, speaker, wanted).await?;
    let urgent = priority == Priority::Urgent;
    if !urgent {
        posting::require_room(op, team, request.as_ref().map_or(Subject::Notice, |request| request.kind.subject()))
            .await?;
    }

    let note = match urgent {
        true => Note { calls: team.first_called().to_vec(), ..Note::new("🚨", name, "(urgent)") },
        false => Note::new(if in_thread { "💬" } else { "📣" }, name, ""),
    };
    let draft = Draft::note(note.saying(&input.text), priority).from(name);
    let (chats, event) = match &request {
        Some(request) => {
            let chats = posting::to_thread(op, team, request, draft).await?;
            posting::close_thread(op, team, request).await?;
            (chats, Event::about(EventKind::Notice, request, op.now))
        }
        None => {
            let spot = named.map_or(Spot::Top, |name| Spot::Thread(ThreadKey::Named(team.name.clone(), name)));
            (
                posting::to_team(op, team, Subject::Notice, spot, draft).await?,
                Event::new(EventKind::Notice, &team.name, op.now),
            )
        }
    };
    op.record(event.by_actor(&speaker.actor()).saying(&input.text)).await?;
    Ok(NoticeView {
        id: ids::random(),
        team: team.name.clone(),
        from: name.clone(),
        text: input.text,
        priority,
        thread: input.thread,
        delivery: chats.into_iter().map(views::pending).collect(),
    })
}

/// Whether [`within_budget`] would leave `priority` as it is.
pub(super) async fn can_afford(op: &mut Op, speaker: &Speaker, priority: Priority) -> Result<bool> {
    let mut presence = roster::find(&mut op.tx, &op.config, &speaker.team, &speaker.name, "from").await?;
    Ok(priority != Priority::Urgent
        || presence.urgent.spend(speaker.team.limits.urgent_per_hour, op.now) == Spending::Allowed)
}

/// The priority that an item really gets. Past the agent's budget, urgent becomes normal.
pub(super) async fn within_budget(op: &mut Op, speaker: &Speaker, wanted: Priority) -> Result<Priority> {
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
