//! What people read. A card is a view of stored state. Its first line says who wants what, or how that ended. Agents'
//! words are always quoted, and any lines after them say where things stand.

mod approval;
pub mod board;
pub mod digest;
pub mod files;
mod keyboard;
mod layout;
pub mod list;
pub mod notes;
pub mod prompts;
mod question;
mod readers;
pub mod shared;
pub mod showing;
pub mod spelling;
mod turn;
pub mod wording;
mod work;

pub use self::layout::Layout;
pub use self::readers::{MOST_NAMED, Readers, calling, mention};
use crate::domain::conversations::evidence::CallEnd;
use crate::domain::{
    Comparison, FileId, Heading, Kind, KindName, Outcome, OutcomePickup, Priority, Request, State, Via, counted,
};
use crate::engine::requests::LONGEST_ON_CARD;
use crate::text::{Line, Syntax, Text, clip};

/// How much of a title the first line takes. A longer one is repeated whole in the body.
const HEADLINE_CHARS: usize = 120;

/// What differs between two copies of a card in one chat.
#[derive(Clone, Copy, Default)]
pub struct View<'a> {
    /// The files that the chat would not take.
    pub refused: &'a [FileId],
    /// Set if the copy was posted to ring.
    pub heading: Option<&'a Heading>,
    pub once_settled: Extent,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Extent {
    /// A later copy shows the rest.
    FirstLine,
    #[default]
    Short,
    Whole,
}

struct Card {
    head: Line,
    /// The same for as long as the revision exists, so that its parts can be sent one by one.
    body: Text,
    /// What this revision changed, and the terms of deciding it. It follows the body.
    changes: Text,
    foot: Text,
}

impl Card {
    fn of(readers: Readers, request: &Request, texts: &Comparison, view: View) -> Self {
        let mut card = match &request.kind {
            Kind::Plan(it) | Kind::Permission(it) | Kind::Review(it) | Kind::Shutdown(it) => {
                let has_files = files::all_arrive(readers.adapter, request.files_of(texts.to.number), view.refused);
                approval::card(readers, request, it, texts, has_files)
            }
            Kind::Escalation(question) => question::card(readers, request, question),
            Kind::Turn(_, turn) => turn::card(readers, request, turn),
            Kind::Handoff(work) | Kind::Call(work) | Kind::CheckinCall(work, _) => work::card(readers, request, work),
        };
        let is_current = texts.to.number == request.revision;
        if let Some(heading) = view.heading.filter(|_| is_current && request.state == State::Open) {
            card.head = asking(request, &heading.icon, &heading.wants, &request.title);
        }
        card.head = readers.with_team(card.head);
        if request.pickup == Some(OutcomePickup::Missed) && is_current {
            let line = Line::new().plain("⚠️ ").bold(format!("{} is no longer waiting", request.author()));
            card.foot.push(line.plain(", and has not got this answer"));
        }
        card
    }

    /// All that is there to be decided.
    fn text(&self) -> Text {
        self.body.clone().followed_by(self.changes.clone())
    }
}

/// The messages that show the later of `texts` as things stand.
pub fn of_request(readers: Readers, request: &Request, texts: &Comparison, view: View) -> Layout {
    let revision = texts.to.number;
    // A person's own files are not sent back to them.
    let attached = if request.kind.is_turn() { &[] } else { request.files_of(revision) };
    let is_live = revision == request.revision && request.state.is_waiting();
    let card = Card::of(readers, request, texts, view);
    let extent = Some(view.once_settled).filter(|_| !is_live);
    let (mut layout, is_cut) = Layout::of(card, readers.adapter.markup(), request, &texts.to, extent);
    let buttons = &mut layout.messages[layout.main].buttons;
    if revision == request.revision {
        *buttons = keyboard::of(request, readers.team, files::all_arrive(readers.adapter, attached, view.refused));
    }
    buttons.extend(is_cut.then(|| vec![showing::button(&request.id, "Show all")]));
    // Like the text, files are above the buttons, and below a handoff's card.
    let at = if request.work().is_some() { layout.messages.len() } else { layout.main };
    layout.messages.splice(at..at, files::messages(readers.config, readers.adapter, attached, view.refused));
    layout.main += if at == layout.main { attached.len() } else { 0 };
    layout
}

/// Ends a message that takes replies and has no button, by which it would be known if its send is not on record.
fn id_label(request: &Request, revision: u32) -> String {
    let revision = if revision > 1 { format!(" · revision {revision}") } else { String::new() };
    format!("{} {}{revision}", request.kind, request.id)
}

/// The name of the thread that a request opens.
pub fn thread_name(request: &Request) -> String {
    let (from, title) = (request.author(), &request.title);
    match request.work() {
        _ if request.opens_session() => format!("{} {title}", icon(request)),
        Some(_) => format!("{} {from} → {}: {title}", icon(request), request.addressee()),
        None => format!("{} {from}: {title}", icon(request)),
    }
}

fn icon(request: &Request) -> &'static str {
    match &request.kind {
        _ if request.priority == Priority::Urgent => "🚨",
        Kind::Plan(_) => "📋",
        Kind::Permission(_) => "🔐",
        Kind::Review(_) => "🔎",
        Kind::Shutdown(_) => "🌙",
        Kind::Escalation(_) => "🙋",
        Kind::Handoff(_) => "🤝",
        Kind::Turn(..) if request.opens_session() => "🖥",
        Kind::Turn(..) => "💬",
        Kind::Call(_) | Kind::CheckinCall(..) => "📞",
    }
}

fn state_icon(state: State) -> &'static str {
    match state {
        State::Open => "⏳",
        State::Acknowledged => "👀",
        State::Accepted => "🔧",
        State::Approved | State::Answered | State::Completed | State::Resolved => "✅",
        State::ChangesRequested => "✏️",
        State::Rejected | State::Failed => "❌",
        State::Declined => "🙅",
        State::Expired => "⌛",
        State::Withdrawn => "↩️",
    }
}

/// The first line of a request that people or an agent must decide.
fn headline(readers: Readers, request: &Request, wants: &str, title: &str) -> Line {
    let Some(outcome) = &request.outcome else {
        let urgent = if request.priority == Priority::Urgent { "urgently " } else { "" };
        return asking(request, icon(request), &format!("{urgent}{wants}"), title);
    };
    let verdict = verdict(readers, request, request.state, outcome);
    let lasting = outcome.granted.as_ref().filter(|_| outcome.option.is_none());
    let verdict = verdict.plain(lasting.map(|_| format!(" {}", request.grant_term())).unwrap_or_default());
    let verdict = verdict.plain(format!(" · {}", request.author()));
    match request.call_end().map(CallEnd::spoken) {
        Some(how) if how.is_empty() => verdict.plain(" ran it"),
        Some(how) => verdict.plain(" ran it: ").bold(how),
        None if request.call().is_some() => verdict,
        None => verdict.plain(": ").bold(clip(title, HEADLINE_CHARS)),
    }
}

/// Whether a first line can show all of it, exactly.
fn fits_headline(text: &str) -> bool {
    clip(text, HEADLINE_CHARS) == text
}

fn asking(request: &Request, icon: &str, wants: &str, title: &str) -> Line {
    let line = Line::new().plain(format!("{icon} ")).bold(request.author());
    match request.call_place().filter(|place| fits_headline(place)) {
        Some(place) => line.plain(format!(" {wants}, {place}")),
        // The text below says all that a call's title would.
        None if request.call().is_some() => line.plain(format!(" {wants}")),
        None => line.plain(format!(" {wants}: ")).bold(clip(title, HEADLINE_CHARS)),
    }
}

/// An agent's text, after its title if the first line had to cut that.
fn agent_text(kind: KindName, title: &str, body: &str) -> Text {
    let mut text = Text::new();
    if clip(title, HEADLINE_CHARS) != clip(title, usize::MAX) {
        text.push(Line::new().bold(title));
    }
    text.append(Text::read(body, Syntax::of(kind)));
    text.quoted()
}

/// Who decided what, and where if that was not here.
fn verdict(readers: Readers, request: &Request, state: State, outcome: &Outcome) -> Line {
    let (who, place) = request.deciders(state, outcome);
    let by = match state {
        State::Resolved => ": it cleared by itself".into(),
        _ if outcome.by.is_empty() => String::new(),
        State::Failed => format!(", says {who}"),
        _ => format!(" by {who}"),
    };
    let icon = if request.call_end().is_some_and(|end| !end.ok) { "❌" } else { state_icon(state) };
    let line = Line::new().plain(format!("{icon} "));
    let place = if outcome.via == Via::Chat(readers.adapter.platform()) { "" } else { &place };
    line.bold(format!("{}{by}", state.label(request.kind.name()))).plain(place)
}

/// The beginning of what was said with the verdict.
fn words_with(request: &Request, state: State, outcome: &Outcome) -> Text {
    let is_among_notes = state == State::Approved && request.outcome_joins_notes();
    let mut text = excerpt(outcome.answer().filter(|_| !is_among_notes));
    if !outcome.files.is_empty() {
        text.push(Line::new().plain(format!("📎 With {}", counted(outcome.files.len(), "file"))));
    }
    text
}

fn excerpt(words: Option<&str>) -> Text {
    words.map(|words| beginning(words, LONGEST_ON_CARD)).unwrap_or_default()
}

/// A quote of one line.
fn beginning(words: &str, chars: usize) -> Text {
    let line = clip(words, chars);
    if line.is_empty() { Text::new() } else { Text::from(Line::new().plain(line)).quoted() }
}
