//! Talk in a request's thread. It reaches the agents at work there, and never settles anything.

use std::collections::BTreeSet;

use crate::config::Team;
use crate::domain::{Actor, Event, EventKind, Mail, MailKind, Note, Priority, Request, Via, refusal};
use crate::engine::delivery::posting::{self, Draft};
use crate::engine::{Op, Result};
use crate::store;

pub async fn add(op: &mut Op, team: &Team, request: &Request, actor: &Actor, text: &str) -> Result<()> {
    refusal::filled("text", text)?;
    // What was typed in a chat is there already.
    if !matches!(actor.via(), Via::Chat(_)) {
        posting::require_room(op, team, request.kind.subject()).await?;
        let draft = Draft::note(Note::new("💬", actor.name(), "").saying(text), Priority::Low);
        let draft = if let Actor::Agent { name, .. } = actor { draft.from(name) } else { draft };
        posting::to_thread(op, team, request, draft).await?;
        posting::close_thread(op, team, request).await?;
    }
    op.record(Event::about(EventKind::Comment, request, op.now).by_actor(actor).saying(text)).await?;

    let thread = store::requests::in_thread(&mut op.tx, request.root()).await?;
    let concerned = thread.iter().filter(|other| other.state.is_waiting() || other.id == request.id);
    let readers: BTreeSet<_> = concerned.flat_map(|other| [Some(&other.from), other.to.agent()]).flatten().collect();
    for reader in readers.into_iter().filter(|reader| !matches!(actor, Actor::Agent { name, .. } if name == *reader)) {
        op.mail(&team.name, reader, Mail::new(MailKind::Comment, actor.name(), text, op.now).about(request)).await?;
    }
    Ok(())
}
