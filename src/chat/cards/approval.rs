//! Cards for plans, permissions, reviews and shutdowns.

use super::{Card, HEADLINE_CHARS, Readers, agent_text, beginning, excerpt, headline};
use crate::domain::requests::lifecycle::RAN_UNALLOWED;
use crate::domain::{Approval, Changed, Comparison, Kind, Request, State, counted};
use crate::text::{Line, Text, clip};

/// A longer list of changes is harder to read than the new text.
const LONGEST_CHANGES: usize = 30;

pub(super) fn card(
    readers: Readers,
    request: &Request,
    approval: &Approval,
    texts: &Comparison,
    has_files: bool,
) -> Card {
    let (revision, title) = (texts.to.number, &texts.to.title);
    let mut body = agent_text(request.kind.name(), title, &texts.to.body);
    super::keyboard::write_out_options(request, &mut body);
    let mut changes = if revision > 1 { what_changed(texts) } else { Text::new() };
    if let Some(rules) = approval.rules.spoken() {
        changes.push(Line::new().plain(format!("🛡 {rules}")));
    }
    request.call_place().into_iter().for_each(|place| changes.push(Line::new().plain(place)));
    if let Some(rule) = request.wider_rule() {
        changes.push(Line::new().plain(format!("🔓 {} also allows:", request.grant_label())));
        changes.append(Text::verbatim(rule, None));
    }
    for also in approval.options.iter().filter_map(|option| option.also.as_ref()) {
        changes.push(Line::new().plain(format!("🔓 {also}")));
    }
    if let Some(replaced) = request.replaced(revision) {
        let head =
            Line::new().plain("🔁 Replaced · ").bold(&request.from).plain(": ").bold(clip(title, HEADLINE_CHARS));
        let feedback =
            replaced.outcome.as_ref().map(|outcome| readers.outcome(request, State::ChangesRequested, outcome));
        let mut foot = feedback.unwrap_or_default();
        foot.append(vote_notes(request, revision));
        foot.push(Line::new().plain(format!("🔁 Replaced by revision {}", revision + 1)));
        return Card { head, body, changes, foot };
    }
    let wants = match request.kind {
        _ if let Some(editor) = approval.editor() => format!("wants approval, as edited by {editor}"),
        Kind::Permission(_) => "asks permission".into(),
        Kind::Review(_) => "asks for a review".into(),
        Kind::Shutdown(_) => format!("asks {} to shut down", request.to.name()),
        _ if revision > 1 => "wants approval for a revised plan".into(),
        _ => "wants approval".to_owned(),
    };
    let (head, mut foot) = (headline(request, &wants, title), Text::new());
    match (has_files, request.files.len()) {
        (false, _) if request.waits_for_people() => foot.push(super::files::lacking(readers, &request.id)),
        (true, count @ 1..) => foot.push(Line::new().plain(format!("📎 With the {} above", counted(count, "file")))),
        _ => {}
    }
    foot.append(status_lines(readers, request, approval));
    Card { head, body, changes, foot }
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
    if outcome.granted.is_some() && outcome.option.is_none() {
        foot.push(Line::new().plain(format!("🔓 And {}", request.grant_term())));
    }
    if request.ran_unallowed() {
        foot.push(Line::new().plain(format!("⚠️ {RAN_UNALLOWED}")));
        return foot;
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

fn what_changed(texts: &Comparison) -> Text {
    let changed = Vec::from_iter(texts.lines().into_iter().filter(Changed::is_change));
    let since = format!("since revision {}", texts.from.number);
    let mut text: Text = match changed.len() {
        0 => Line::new().plain(format!("🔁 {}", texts.sameness())).into(),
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
    for (change, name) in texts.files() {
        text.push(Line::new().plain(format!("📎 {change}: ")).code(name));
    }
    text
}
