//! Cards for plans, permissions, reviews and shutdowns.

use super::{Card, HEADLINE_CHARS, Readers, agent_text, beginning, excerpt, headline, verdict, words_with};
use crate::domain::conversations::evidence::CallEnd;
use crate::domain::conversations::tool_call::Purpose;
use crate::domain::requests::lifecycle::RAN_UNALLOWED;
use crate::domain::{Approval, Changed, Comparison, Kind, Request, State, counted};
use crate::engine::requests::LONGEST_ON_CARD;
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
    if let Some(place) = request.call_place().filter(|place| !super::fits_headline(place)) {
        changes.append(Text::verbatim(&place, None));
    }
    changes.append(offers(request, approval));
    if let Some(replaced) = request.replaced(revision) {
        let head = Line::new().plain("🔁 ").bold(format!("Replaced by revision {}", revision + 1));
        let head = head.plain(format!(" · {}: ", request.author())).bold(clip(title, HEADLINE_CHARS));
        let mut foot = Text::new();
        if let Some(outcome) = &replaced.outcome {
            foot.push(verdict(readers, request, State::ChangesRequested, outcome));
            foot.append(words_with(request, State::ChangesRequested, outcome));
        }
        foot.append(vote_notes(request, revision));
        return Card { head, body, changes, foot };
    }
    let wants = match request.kind {
        _ if let Some(editor) = approval.editor() => format!("wants approval, as edited by {editor}"),
        Kind::Permission(_) => match request.call().map(|call| call.purpose) {
            Some(Purpose::Command) => "wants to run".into(),
            Some(Purpose::Edit) => "wants to edit".into(),
            Some(Purpose::Other) | None => "asks permission".into(),
        },
        Kind::Review(_) => "asks for a review".into(),
        Kind::Shutdown(_) => format!("asks {} to shut down", request.to.name()),
        _ if revision > 1 => "wants approval for a revised plan".into(),
        _ => "wants approval".to_owned(),
    };
    let (head, mut foot) = (headline(readers, request, &wants, title), Text::new());
    match (has_files, request.files.len()) {
        (false, _) if request.waits_for_people() => foot.push(super::files::lacking(readers, &request.id)),
        (true, count @ 1..) => foot.push(Line::new().plain(format!("📎 With the {} above", counted(count, "file")))),
        _ => {}
    }
    foot.append(status_lines(readers, request, approval));
    Card { head, body, changes, foot }
}

/// Spells out what the buttons allow beyond the call, on one line where that can be done exactly.
fn offers(request: &Request, approval: &Approval) -> Text {
    let (mut text, mut parts) = (Text::new(), Vec::new());
    match request.wider_rule() {
        Some(rule) if super::fits_headline(rule) => {
            let lead = if request.kind.is_permission() { "For this session: " } else { "Or also: " };
            parts.push(Line::new().plain(lead).code(rule));
        }
        Some(rule) => {
            text.push(Line::new().plain(format!("🔓 {} also allows:", request.grant_label())));
            text.append(Text::verbatim(rule, None));
        }
        None => {}
    }
    let extras = approval.options.iter().filter_map(|option| option.also.as_ref());
    parts.extend(extras.map(|also| Line::new().italic(clip(also, usize::MAX))));
    let joined = parts.into_iter().reduce(|line, part| line.plain(" · ").join(&part));
    text.followed_by(Text::from_iter(joined.map(|line| Line::new().plain("🔓 ").join(&line))))
}

fn status_lines(readers: Readers, request: &Request, approval: &Approval) -> Text {
    let Some(outcome) = &request.outcome else {
        let authority = readers.team.authority();
        let icon = if request.votes(&authority).is_empty() { "👥" } else { "👍" };
        let tally = request.tally(&authority).map(|tally| Line::new().plain(format!("{icon} {tally}")));
        let waiting = Text::from_iter(readers.waiting(request));
        return Text::from_iter(tally).followed_by(vote_notes(request, request.revision)).followed_by(waiting);
    };
    let mut foot = words_with(request, request.state, outcome);
    foot.append(vote_notes(request, request.revision));
    if let Some(editor) = approval.editor() {
        foot.push(Line::new().plain(format!("✏️ As edited by {editor}")));
    }
    if request.ran_unallowed() {
        foot.push(Line::new().plain(format!("⚠️ {RAN_UNALLOWED}")));
        return foot;
    }
    if request.lacks_reason() {
        foot.push(Line::new().plain("💬 To say why, reply to this message"));
    }
    match approval.execution.as_ref().map(|execution| &execution.end) {
        Some(CallEnd { ok: false, text: Some(last_lines), .. }) if request.kind.is_permission() => {
            let lines = Vec::from_iter(last_lines.lines().take(2).map(|line| clip(line, LONGEST_ON_CARD)));
            foot.append(Text::verbatim(&lines.join("\n"), None).quoted());
        }
        Some(CallEnd { ok, text, .. }) if !request.kind.is_permission() => {
            let (icon, what) = if *ok { ("🏁 ", "Done") } else { ("⚠️ ", "Not done") };
            foot.push(Line::new().plain(icon).bold(what).plain(format!(", says {}", request.author())));
            foot.append(excerpt(text.as_deref()));
        }
        _ => {}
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
            let head = Line::new().plain(format!("🔁 Changed {since}"));
            Text::from(head).followed_by(Text::verbatim(&lines.join("\n"), Some("diff")))
        }
    };
    for (change, name) in texts.files() {
        text.push(Line::new().plain(format!("📎 {change}: ")).code(name));
    }
    text
}
