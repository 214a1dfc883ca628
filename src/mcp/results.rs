//! A request as a tool's result: the API's fields, and a sentence that says what to do next.

use serde_json::{Value, json};

use crate::domain::{KindName, State, listed};
use crate::json;
use crate::wire::{DeliveryState, RequestView};

/// For whoever waits for the outcome.
pub(super) fn of(request: &RequestView) -> Value {
    let message = [advice(request)].into_iter().chain(problems(request)).collect::<Vec<_>>().join(" ");
    result(request, request.comments.iter().fold(message, |message, comment| format!("{message}\n\n{comment}")))
}

pub(super) fn after_action(request: &RequestView) -> Value {
    result(request, format!("Done. The {} is now {}.", request.kind, request.state.spoken()))
}

fn result(request: &RequestView, message: String) -> Value {
    let RequestView { id, kind, state, title, revision, outcome, waiting_for, .. } = request;
    let mut result = json!({
        "message": message, "id": id, "kind": kind, "state": state, "title": title, "revision": revision,
        "outcome": outcome, "waiting_for": waiting_for,
    });
    if let Some(metadata) = &request.metadata {
        result["metadata"] = json::to_value(metadata);
    }
    // After a revision, the text that was approved may not be the one that the caller has.
    if *state == State::Approved && *revision > 1 {
        result["body"] = request.body.as_str().into();
    }
    result
}

fn advice(request: &RequestView) -> String {
    let (id, outcome) = (&request.id, request.outcome.as_ref());
    let by = outcome.map(|outcome| listed(&outcome.by)).unwrap_or_default();
    let answer = request.answer();
    let words = if answer.is_empty() { answer } else { format!("\n\n{answer}") };
    let again = format!("Call wait_for_request with id \"{id}\".");
    match request.state {
        State::Open | State::Acknowledged | State::Accepted => match request.kind {
            KindName::Handoff | KindName::Call => format!("{} has not finished yet. {again}", request.to),
            KindName::Escalation => format!("Not answered, and not approved yet. Do not assume an answer. {again}"),
            _ => format!("This is not approved yet. Do not start the work. {again}"),
        },
        State::Approved if let Some(editor) = request.editor() => {
            format!(
                "Approved by {by}, as it stands in `body`: {editor} edited it. Follow that, and not your text.{words}"
            )
        }
        State::Approved if request.revision > 1 => {
            format!("Approved by {by}, as it stands in `body`. Follow that.{words}")
        }
        State::Approved => format!("Approved by {by}. Go ahead.{words}"),
        State::ChangesRequested => format!(
            "Not approved: changes are wanted by {by}. Make them, then call act_on_request with id \"{id}\", action \
             \"revise\" and the whole new `body`.{words}"
        ),
        State::Rejected => format!("Rejected by {by}. Do not carry it out.{words}"),
        State::Answered => format!("Answered by {by}:{words}"),
        State::Completed => format!("Completed by {by}.{words}"),
        State::Declined | State::Failed => format!("The {} is not done: {}.{words}", request.kind, request.state),
        State::Expired | State::Withdrawn | State::Resolved => {
            format!("Not approved or answered: it is {}. Do not go ahead. Ask anew if it still matters.", request.state)
        }
    }
}

fn problems(request: &RequestView) -> impl Iterator<Item = String> {
    let failed = request.delivery.iter().filter(|it| request.state.is_waiting() && it.state == DeliveryState::Failed);
    let failed = failed.map(|it| {
        format!("It could not be delivered to {}: {}", it.platform.title(), it.error.as_deref().unwrap_or_default())
    });
    failed.chain(request.paused.iter().map(|pause| format!("The team is paused: {pause}")))
}
