//! Cards for plans, permissions, reviews and shutdowns.

use super::{Card, HEADLINE_CHARS, Readers, agent_text, beginning, excerpt, headline};
use crate::chat::buttons::{Choice, Press};
use crate::domain::{Approval, Kind, Request, State, changes, counted};
use crate::platforms::{Button, Tone};
use crate::text::{Line, Text, clip};

/// A longer list of changes is harder to read than the new text.
const LONGEST_CHANGES: usize = 30;

pub(super) fn card(readers: Readers, request: &Request, approval: &Approval, revision: u32, has_files: bool) -> Card {
    let (title, markdown) = request.text_of(revision);
    let mut body = agent_text(request.kind, title, markdown);
    let labels = super::question::option_labels(request, &mut body);
    let mut changes = if revision > 1 { changes_before(request, revision) } else { Text::new() };
    if let Some(rules) = approval.rules.spoken() {
        changes.push(Line::new().plain(format!("🛡 {rules}")));
    }
    if let Some(rule) = &approval.session_rule {
        changes.push(Line::new().plain(format!("🔓 {} also allows:", request.grant_label())));
        changes.append(Text::verbatim(rule, None));
    }
    if let Some(replaced) = approval.earlier.get((revision as usize).wrapping_sub(1)) {
        let head =
            Line::new().plain("🔁 Replaced · ").bold(&request.from).plain(": ").bold(clip(title, HEADLINE_CHARS));
        let feedback =
            replaced.outcome.as_ref().map(|outcome| readers.outcome(request, State::ChangesRequested, outcome));
        let mut foot = feedback.unwrap_or_default();
        foot.append(vote_notes(request, revision));
        foot.push(Line::new().plain(format!("🔁 Replaced by revision {}", revision + 1)));
        return Card { head, body, changes, foot, buttons: Vec::new() };
    }
    let wants = match request.kind {
        _ if let Some(editor) = approval.editor() => format!("wants approval, as edited by {editor}"),
        Kind::Permission => "asks permission".into(),
        Kind::Review => "asks for a review".into(),
        Kind::Shutdown => format!("asks {} to shut down", request.to.name()),
        _ if revision > 1 => "wants approval for a revised plan".into(),
        _ => "wants approval".to_owned(),
    };
    let buttons = if request.waits_for_people() { buttons(request, approval, &labels, has_files) } else { Vec::new() };
    let (head, mut foot) = (headline(request, &wants, title), Text::new());
    match (has_files, request.files.len()) {
        (false, _) if request.waits_for_people() => foot.push(super::files::lacking(readers, &request.id)),
        (true, count @ 1..) => foot.push(Line::new().plain(format!("📎 With the {} above", counted(count, "file")))),
        _ => {}
    }
    foot.append(status_lines(readers, request, approval));
    Card { head, body, changes, foot, buttons }
}

fn buttons(request: &Request, approval: &Approval, labels: &[String], may_approve: bool) -> Vec<Vec<Button>> {
    let button = |choice, label, tone| Press::on(request, choice).button(label, tone);
    let approve = |label| may_approve.then(|| button(Choice::Approve, label, Tone::Go)).into_iter();
    let grant = request
        .session_rule()
        .filter(|_| may_approve)
        .map(|_| vec![button(Choice::Grant, request.grant_label(), Tone::Choice)]);
    if request.kind == Kind::Permission {
        let offered = approval.options.iter().zip(labels).enumerate();
        let options =
            offered.filter(|(_, (option, _))| may_approve || !option.allows).map(|(index, (option, label))| {
                vec![button(Choice::Option(index), label, if option.allows { Tone::Choice } else { Tone::Stop })]
            });
        let allow = approve("Allow").filter(|_| !approval.has_option_that(true));
        let deny = (!approval.has_option_that(false)).then(|| button(Choice::Reject, "Deny", Tone::Stop));
        let usual: Vec<_> = allow.chain(deny).collect();
        return options.chain((!usual.is_empty()).then_some(usual)).chain(grant).collect();
    }
    // Approve has a row to itself, so that a thumb aimed at Reject can't land on it.
    let others = vec![
        button(Choice::RequestChanges, "Request changes", Tone::Neutral),
        button(Choice::Reject, "Reject", Tone::Stop),
    ];
    approve("Approve").map(|approve| vec![approve]).chain(grant).chain([others]).collect()
}

fn status_lines(readers: Readers, request: &Request, approval: &Approval) -> Text {
    let Some(outcome) = &request.outcome else {
        let (mut foot, authority) = (Text::new(), readers.team.authority());
        let icon = if request.votes(&authority).is_empty() { "👥" } else { "👍" };
        request.tally(&authority).into_iter().for_each(|tally| foot.push(Line::new().plain(format!("{icon} {tally}"))));
        foot.append(vote_notes(request, request.revision));
        foot.push(readers.waiting(request));
        return foot;
    };
    let mut foot = readers.outcome(request, request.state, outcome);
    foot.append(vote_notes(request, request.revision));
    if let Some(editor) = approval.editor() {
        foot.push(Line::new().plain(format!("✏️ As edited by {editor}")));
    }
    if outcome.granted.is_some() {
        foot.push(Line::new().plain("🔓 With that rule, for this session"));
    }
    if request.lacks_reason() {
        foot.push(Line::new().plain("💬 To say why, reply to this message"));
    }
    if let Some(execution) = &approval.execution {
        let (icon, what) = if execution.ok { ("🏁 ", "Done") } else { ("⚠️ ", "Not done") };
        foot.push(Line::new().plain(icon).bold(what).plain(format!(", says {}", request.from)));
        foot.append(excerpt(execution.text.as_deref()));
    }
    foot
}

fn vote_notes(request: &Request, revision: u32) -> Text {
    let (mut text, notes) = (Text::new(), request.vote_notes(revision));
    let (shown, left_out) = notes.split_at(notes.partition_point(|note| note.room > 0));
    for note in shown {
        text.push(Line::new().plain(format!("💬 {}:", note.author())));
        text.append(beginning(note.words, note.room));
    }
    if !left_out.is_empty() {
        text.push(Line::new().plain(format!("💬 And {}, posted apart", counted(left_out.len(), "more note"))));
    }
    text
}

fn changes_before(request: &Request, revision: u32) -> Text {
    let changed = changes::of(request, revision);
    let since = format!("since revision {}", revision - 1);
    let mut text: Text = match changed.len() {
        0 => Line::new().plain(format!("🔁 {}", changes::sameness(request, revision - 1, revision))).into(),
        lines if lines > LONGEST_CHANGES => {
            Line::new().plain(format!("🔁 {lines} lines changed {since}: read it anew")).into()
        }
        _ => {
            let lines: Vec<_> = changed.iter().map(ToString::to_string).collect();
            let mut text = Text::from(Line::new().plain(format!("🔁 Changed {since}")));
            text.append(Text::verbatim(&lines.join("\n"), Some("diff")));
            text
        }
    };
    for (change, name) in changes::files(request, revision - 1, revision) {
        text.push(Line::new().plain(format!("📎 {change}: ")).code(name));
    }
    text
}
