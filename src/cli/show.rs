//! Requests in words.

use super::output::{columns, indented, one_line, when};
use crate::domain::output::without_colours;
use crate::domain::{KindName, State, file, listed};
use crate::wire::{Comment, DeliveryState, RequestView};

pub fn awaited(request: &RequestView) -> String {
    if request.waiting_for.is_empty() { "an answer".into() } else { listed(&request.waiting_for) }
}

/// Where it stands: `waiting for ana`, `approved by ben`.
pub fn state_text(request: &RequestView) -> String {
    let state = request.state.spoken();
    match (&request.outcome, &request.acknowledged_by) {
        (Some(outcome), _) if outcome.by.is_empty() => state.into(),
        (Some(outcome), _) => format!("{state} by {}", listed(&outcome.by)),
        (None, Some(person)) => format!("acknowledged by {person}, and waiting for an answer"),
        (None, None) if request.state == State::Accepted => format!("accepted by {}", request.to),
        (None, None) if request.votes.is_empty() => format!("waiting for {}", awaited(request)),
        (None, None) => {
            let voters = listed(request.votes.iter().map(|vote| &vote.by));
            format!("still waiting for {} after a vote from {voters}", awaited(request))
        }
    }
}

/// `The plan k7m2q9xd4f was approved by ana.`
pub fn sentence(request: &RequestView) -> String {
    let revision = if request.revision > 1 { format!(" (revision {})", request.revision) } else { String::new() };
    let predicate = match request.state {
        State::Expired | State::Failed => format!("has {}", request.state),
        state => format!("{} {}", if state.is_waiting() { "is" } else { "was" }, state_text(request)),
    };
    format!("The {} {}{revision} {predicate}.", request.kind, request.id)
}

pub fn comment(comment: &Comment) -> String {
    format!("{} wrote:\n{}", comment.by, indented(&file::with_paths(&comment.text, &comment.files)))
}

/// Why an answer may be slow to come.
pub fn problems(request: &RequestView) -> Vec<String> {
    let failed = request.delivery.iter().filter(|delivery| delivery.state == DeliveryState::Failed).map(|delivery| {
        let cause = one_line(delivery.error.as_deref().unwrap_or_default());
        format!("It could not be delivered to {} chat {}: {cause}", delivery.platform.title(), delivery.chat)
    });
    let unreached = request.reached_nobody.then(|| "It has reached nobody. `crewline status` says why.".into());
    failed
        .chain(unreached)
        .chain(request.paused.iter().map(|pause| format!("The team is paused: {}", one_line(pause))))
        .collect()
}

pub fn in_full(request: &RequestView) -> String {
    let mut rows = vec![
        ("Title", request.title.clone()),
        ("Request", format!("{} {}, revision {}", request.kind, request.id, request.revision)),
        ("From", format!("{} in {}, to {}", request.from, request.team, request.to)),
        ("State", state_text(request)),
        ("Created", when(request.created_at)),
    ];
    match &request.outcome {
        Some(outcome) => rows.push(("Ended", format!("{}, via {}", when(outcome.at), outcome.via))),
        None => rows.extend(request.expires_at.map(|deadline| ("Expires", when(deadline)))),
    }
    rows.extend(request.outcome.as_ref().and_then(|outcome| outcome.sha256.clone()).map(|hash| ("SHA-256", hash)));
    rows.extend(request.editor().map(|editor| ("Edited by", editor.into())));
    rows.extend(request.votes.iter().map(|vote| {
        let note = vote.note.as_ref().map(|note| format!(": {note}")).unwrap_or_default();
        ("Vote", format!("{}{}{note}", vote.by, vote.via.spoken()))
    }));
    rows.extend(request.files.iter().map(|file| ("File", format!("{} ({})", file.name, file.id))));
    rows.extend(request.thread.as_ref().map(|thread| ("Thread", thread.to_string())));
    rows.extend((request.count > 1).then(|| ("Asked", format!("{} times", request.count))));
    rows.extend(request.options.iter().map(|option| ("Option", option.clone())));
    rows.extend(request.rules.spoken().map(|rules| ("Rules", rules)));
    rows.extend(request.rules.quorum.map(|quorum| ("Quorum", quorum.to_string())));
    rows.extend(
        request.metadata.as_ref().map(|metadata| ("Metadata", serde_json::to_string(metadata).unwrap_or_default())),
    );
    rows.extend(request.paused.clone().map(|pause| ("Paused", pause)));
    rows.extend(request.delivery.iter().map(|delivery| {
        let cause = delivery.error.as_ref().map(|error| format!(": {error}")).unwrap_or_default();
        ("Delivery", format!("{} {}, {}{cause}", delivery.platform.title(), delivery.chat, delivery.state))
    }));

    // In a permission, colour codes would be part of what is run.
    let body = if request.kind == KindName::Permission {
        request.body.as_str().into()
    } else {
        without_colours(&request.body)
    };
    let mut parts = vec![columns(rows.into_iter().map(|(label, value)| [label.into(), value]))];
    parts.extend((!body.trim().is_empty()).then(|| indented(&body)));
    parts.extend(request.comments.iter().map(comment));
    let answer = Some(request.answer()).filter(|answer| !answer.is_empty());
    parts.extend(answer.map(|answer| format!("Outcome\n{}", indented(&answer))));
    parts.extend(request.execution.as_ref().map(|report| {
        let result = if report.end.ok { "done" } else { "failed" };
        let text = indented(report.end.text.as_deref().unwrap_or_default());
        format!("Reported as {result}, {}\n{text}", when(report.at)).trim_end().to_owned()
    }));
    parts.join("\n\n")
}
