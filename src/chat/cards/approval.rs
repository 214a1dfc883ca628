//! Cards for plans, permissions, reviews and shutdowns.

use super::{Card, HEADLINE_CHARS, Readers, agent_text, excerpt, headline};
use crate::chat::buttons::{Choice, Press};
use crate::domain::{Approval, Kind, Request, State, changes, listed};
use crate::platforms::{Button, Tone};
use crate::text::{Line, Text, clip};

/// A longer list of changes is harder to read than the new text.
const LONGEST_CHANGES: usize = 30;

pub(super) fn card(readers: Readers, request: &Request, approval: &Approval, revision: u32) -> Card {
    let (title, markdown) = request.text_of(revision);
    let body = agent_text(title, markdown);
    let changes = if revision > 1 { changes_before(request, revision) } else { Text::new() };
    if let Some(replaced) = approval.earlier.get((revision as usize).wrapping_sub(1)) {
        let head =
            Line::new().plain("🔁 Replaced · ").bold(&request.from).plain(": ").bold(clip(title, HEADLINE_CHARS));
        let feedback =
            replaced.outcome.as_ref().map(|outcome| readers.outcome(request.kind, State::ChangesRequested, outcome));
        let mut foot = feedback.unwrap_or_default();
        foot.push(Line::new().plain(format!("🔁 Replaced by revision {}", revision + 1)));
        return Card { head, body, changes, foot, buttons: Vec::new() };
    }
    let wants = match request.kind {
        Kind::Permission => "asks permission".into(),
        Kind::Review => "asks for a review".into(),
        Kind::Shutdown => format!("asks {} to shut down", request.to.name()),
        _ if approval.edited => "wants approval, as edited by an approver".into(),
        _ if revision > 1 => "wants approval for a revised plan".into(),
        _ => "wants approval".to_owned(),
    };
    let buttons = if request.waits_for_people() { buttons(request) } else { Vec::new() };
    let (head, foot) = (headline(request, &wants, title), status_lines(readers, request, approval));
    Card { head, body, changes, foot, buttons }
}

fn buttons(request: &Request) -> Vec<Vec<Button>> {
    let button = |choice, label, tone| Press::on(request, choice).button(label, tone);
    if request.kind == Kind::Permission {
        return vec![vec![button(Choice::Approve, "Allow", Tone::Go), button(Choice::Reject, "Deny", Tone::Stop)]];
    }
    // Approve has a row to itself, so that a thumb aimed at Reject can't land on it.
    vec![
        vec![button(Choice::Approve, "Approve", Tone::Go)],
        vec![
            button(Choice::RequestChanges, "Request changes", Tone::Neutral),
            button(Choice::Reject, "Reject", Tone::Stop),
        ],
    ]
}

fn status_lines(readers: Readers, request: &Request, approval: &Approval) -> Text {
    let Some(outcome) = &request.outcome else {
        let (mut foot, quorum) = (Text::new(), request.quorum(&readers.team.authority()));
        let voters = listed(approval.votes.iter().map(|vote| &vote.by));
        let needed = quorum.max(approval.reviewers.len());
        match approval.votes.len() {
            0 if needed > 1 => foot.push(Line::new().plain(format!("👥 Needs {needed} approvals"))),
            0 => {}
            votes => foot.push(Line::new().plain(format!("👍 Approved so far by {voters} ({votes} of {needed})"))),
        }
        foot.push(readers.waiting(request));
        return foot;
    };
    let mut foot = readers.outcome(request.kind, request.state, outcome);
    if let Some(execution) = &approval.execution {
        let (icon, what) = if execution.ok { ("🏁 ", "Done") } else { ("⚠️ ", "Not done") };
        foot.push(Line::new().plain(icon).bold(what).plain(format!(", says {}", request.from)));
        foot.append(excerpt(execution.text.as_deref()));
    }
    foot
}

fn changes_before(request: &Request, revision: u32) -> Text {
    let changed = changes::of(request, revision);
    let since = format!("since revision {}", revision - 1);
    match changed.len() {
        0 => Line::new().plain(format!("🔁 Unchanged {since}")).into(),
        lines if lines > LONGEST_CHANGES => {
            Line::new().plain(format!("🔁 {lines} lines changed {since}: read it anew")).into()
        }
        _ => {
            let lines: Vec<_> = changed.iter().map(ToString::to_string).collect();
            let mut text = Text::from(Line::new().plain(format!("🔁 Changed {since}")));
            text.append(Text::verbatim(&lines.join("\n"), Some("diff")));
            text
        }
    }
}
