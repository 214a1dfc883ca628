//! What an outcome does to the conversation that it is in.

use super::{desk, desk_stops, evidence, queue};
use crate::config::Team;
use crate::domain::attention::ring::Timing;
use crate::domain::delivery::errand::Errand;
use crate::domain::{
    AgentName, Conversation, Note, Outcome, Priority, Request, RequestId, State, Turn, TurnStatus, output,
};
use crate::engine::delivery::posting::{self, Draft};
use crate::engine::{Op, Result, requests};
use crate::store;

pub async fn settled(op: &mut Op, team: &Team, request: &Request) -> Result<()> {
    match (&request.outcome, store::conversations::around(&mut op.tx, request).await?) {
        (Some(outcome), Some(conversation)) if request.kind.is_turn() => {
            turn_ended(op, team, conversation, request, outcome).await
        }
        (_, Some(conversation)) if matches!(request.state, State::Expired | State::Withdrawn) => {
            desk_stops::card_lapsed(op, team, &conversation).await
        }
        _ => Ok(()),
    }
}

async fn turn_ended(
    op: &mut Op,
    team: &Team,
    mut conversation: Conversation,
    turn: &Request,
    outcome: &Outcome,
) -> Result<()> {
    let was_begun = turn.work().is_some_and(|work| work.accepted_at.is_some());
    let mut name = conversation.agent.clone();
    if let Some(session) = desk::of(&mut op.tx, &conversation).await? {
        name = session.name.clone();
        if was_begun && outcome.via.is_personal() && !desk_stops::stop(op, session).await? {
            let note = Note::new("⚠️", &name, "is not connected, so it may still be working.");
            posting::to_thread(op, team, turn, Draft::note(note, Priority::Low)).await?;
        }
    } else if was_begun {
        withdraw_permissions(op, team, &conversation.id, &conversation.agent).await?;
    }
    let heading = match turn.state {
        State::Withdrawn => None,
        _ if turn.turn().is_some_and(|turn| turn.status == TurnStatus::Steered) => None,
        State::Completed if outcome.answer().is_none() && outcome.files.is_empty() => Some(("🤖", "has finished.")),
        State::Completed if turn.is_investigation() => Some(("🤖", "looked into it")),
        State::Completed => Some(("🤖", "")),
        State::Declined => Some(("🙅", "declined")),
        _ => Some(("❌", "failed")),
    };
    if let Some((icon, what)) = heading {
        let note = Note::new(icon, name, what)
            .saying(output::for_people(outcome.answer().unwrap_or_default()))
            .with(&outcome.files);
        let mut note =
            Note { calls: op.config.person_named(turn.from.as_str()).cloned().into_iter().collect(), ..note };
        if outcome.output.as_ref().is_some_and(|all| output::for_people(all).trim() != note.body.trim()) {
            note.buttons.push(("Show all".into(), Errand::AllSaid(turn.id.clone())));
        }
        let tally = turn.turn().map(|it| it.tally).unwrap_or_default();
        let note = evidence::with_tally(note, tally, evidence::diff_id(&conversation));
        // The alert has made its own sound, and the findings wait for whoever that woke.
        let priority = if turn.is_investigation() { Priority::Low } else { Priority::Normal };
        posting::to_thread(op, team, turn, Draft::note(note, priority).awaited().timed(Timing::Answer)).await?;
    }
    let was_seen = |turn: &Turn| was_begun || matches!(turn.status, TurnStatus::Steered | TurnStatus::Read);
    if let Some(unseen) = turn.turn().filter(|it| !was_seen(it) && turn.state != State::Completed) {
        conversation.keep_comments(unseen.comments.clone());
    }
    conversation.queue.retain(|queued| *queued != turn.id);
    conversation.active_at = op.now;
    queue::advance(op, team, &conversation).await
}

/// Nothing waits for their answers any more.
pub async fn withdraw_permissions(op: &mut Op, team: &Team, thread: &RequestId, agent: &AgentName) -> Result<()> {
    for mut request in store::requests::waiting_in_thread(&mut op.tx, thread).await? {
        if request.kind.is_permission() && request.from == *agent && request.call().is_none_or(|it| !it.outlives_launch)
        {
            let outcome = Outcome::of_bridge(Some("The agent no longer waits for this.".into()), op.now);
            requests::end(op, team, &mut request, State::Withdrawn, outcome).await?;
        }
    }
    Ok(())
}
