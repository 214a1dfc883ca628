//! Tells people something that needs no answer.

use crate::domain::{
    Destination, Event, EventKind, Note, PersonName, Priority, Refusal, RingId, Subject, ThreadKey, headline, output,
    refusal, suggestion,
};
use crate::engine::access::budget;
use crate::engine::access::roster::Speaker;
use crate::engine::delivery::posting::{self, Draft};
use crate::engine::delivery::{self, gathering};
use crate::engine::requests::escalations;
use crate::engine::{Op, Result, files, requests};
use crate::wire::{NewNotice, NoticeView};

pub async fn send(op: &mut Op, speaker: &Speaker, input: NewNotice) -> Result<NoticeView> {
    let Speaker { team, name, .. } = speaker;
    refusal::filled("text", &input.text)?;
    let named = input.thread_name.map(|name| refusal::title("thread_name", &name)).transpose()?;
    let request = match &input.thread {
        Some(id) => Some(requests::thread_named(op, team, id).await?),
        None => None,
    };
    let files = files::named(op, &team.name, &input.files).await?;
    let in_thread = request.is_some() || named.is_some();
    let priority =
        input.priority.unwrap_or(if in_thread && input.to.is_none() { Priority::Low } else { Priority::Normal });
    let (urgent, is_gathered) = (priority == Priority::Urgent, budget::is_exceeded(op, speaker, priority).await?);
    let next_ring = if is_gathered { gathering::next(&mut op.tx, &team.name).await? } else { None };
    if !urgent || next_ring.is_some() {
        posting::require_room(op, team, request.as_ref().map_or(Subject::Notice, |request| request.kind.subject()))
            .await?;
    }

    let to = match input.to.filter(|to| to.key() != "people") {
        Some(to) => Some(escalations::person_or_rota(op, team, &to)?.ok_or_else(|| {
            let known =
                team.members.iter().map(PersonName::as_str).chain(team.rotas.iter().map(|rota| rota.name.as_str()));
            Refusal::invalid(
                "to",
                format!("`to` is one of the team's people or rotas. {}", suggestion(to.as_str(), known)),
            )
        })?),
        None => None,
    };
    let calls = match to {
        Some(to) => team.ladder(&to, priority, &op.availability().await?, op.now).first_called(),
        None => Vec::new(),
    };
    let id = RingId::new();
    let note = match urgent {
        true => Note { calls, to_acknowledge: Some(id.clone()), ..Note::new("🚨", name, "(urgent)") },
        false => Note { calls, ..Note::new(if in_thread { "💬" } else { "📣" }, name, "") },
    };
    let mut draft = Draft::note(note.saying(output::for_people(&input.text)).with(&files), priority)
        .from(name)
        .gathered(is_gathered);
    draft.call = id.clone();
    if urgent {
        // A list of emergencies says at its top that they are urgent. It has the first line alone, since it must get
        // through where the platform fails on something in the text, and since it also goes to pagers.
        let line = format!("{name}: {}", headline(&output::for_people(&input.text)));
        draft = draft.listed_as(&line);
        super::acknowledgements::expect(op, &team.name, id.clone(), line).await?;
    }
    let (chats, event) = match &request {
        Some(request) => {
            let chats = posting::to_thread(op, team, request, draft).await?;
            posting::close_thread(op, team, request).await?;
            (chats, Event::about(EventKind::Notice, request, op.now))
        }
        None => {
            let destination =
                named.map_or(Destination::Top, |name| Destination::Thread(ThreadKey::Named(team.name.clone(), name)));
            (
                posting::to_team(op, team, Subject::Notice, destination, draft).await?,
                Event::new(EventKind::Notice, &team.name, op.now),
            )
        }
    };
    op.record(event.by_actor(&speaker.actor()).saying(&input.text).with(&files)).await?;
    Ok(NoticeView {
        id: id.to_string(),
        team: team.name.clone(),
        from: name.clone(),
        text: input.text,
        priority,
        rings_at: next_ring.map(|(due, _)| due),
        thread: input.thread,
        files,
        delivery: chats.into_iter().map(delivery::views::pending).collect(),
    })
}
