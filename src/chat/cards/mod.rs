//! What people read. A card is a view of stored state: its first line says who wants what, agents' words are
//! always quoted, and its last lines say where things stand.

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
pub mod spelling;
mod turn;
pub mod wording;
mod work;

pub use self::layout::Layout;
use crate::config::{Config, Team};
use crate::domain::{
    Comparison, Destination, FileId, Kind, KindName, OutboxItem, Outcome, OutcomePickup, PersonName, Platform,
    Priority, Request, State, TurnStatus, counted, stamp,
};
use crate::engine::requests::LONGEST_ON_CARD;
use crate::platforms::Adapter;
use crate::text::{Line, Syntax, Text, clip};

/// How much of a title the first line takes. A longer one is repeated whole in the body.
const HEADLINE_CHARS: usize = 120;

/// More names than this are counted instead.
pub const MOST_NAMED: usize = 10;

/// Whom a card is rendered for.
#[derive(Clone, Copy)]
pub struct Readers<'a> {
    pub config: &'a Config,
    pub team: &'a Team,
    pub adapter: &'static Adapter,
    /// Set in a direct message.
    reader: Option<&'a PersonName>,
}

struct Card {
    head: Line,
    /// The same for as long as the revision exists, so that its parts can be sent one by one.
    body: Text,
    /// What this revision changed. It follows the body.
    changes: Text,
    foot: Text,
}

/// The messages that show the later of `texts` as things stand. The chat would not take the `refused` files.
pub fn of_request(readers: Readers, request: &Request, texts: &Comparison, refused: &[FileId]) -> Layout {
    let revision = texts.to.number;
    // A person's own files are not sent back to them.
    let attached = if request.kind.is_turn() { &[] } else { request.files_of(revision) };
    let has_files = files::all_arrive(readers.adapter, attached, refused);
    let mut card = match &request.kind {
        Kind::Plan(it) | Kind::Permission(it) | Kind::Review(it) | Kind::Shutdown(it) => {
            approval::card(readers, request, it, texts, has_files)
        }
        Kind::Escalation(question) => question::card(readers, request, question),
        Kind::Turn(_, turn) => turn::card(readers, request, turn),
        Kind::Handoff(work) | Kind::Call(work) | Kind::CheckinCall(work, _) => work::card(readers, request, work),
    };
    if request.pickup == Some(OutcomePickup::Missed) && revision == request.revision {
        card.foot.push(
            Line::new()
                .plain("⚠️ ")
                .bold(format!("{} is no longer waiting", request.from))
                .plain(", and has not got this answer"),
        );
    }
    card.foot.push(footer(request, revision, request.revision > 1));
    let mut layout = Layout::of(card, readers.adapter.markup(), request, &texts.to);
    if revision == request.revision {
        layout.messages[layout.main].buttons = keyboard::of(request, readers.team, has_files);
    }
    // Like the text, files are above the buttons, and below a handoff's card.
    let at = if request.work().is_some() { layout.messages.len() } else { layout.main };
    layout.messages.splice(at..at, files::messages(readers.config, readers.adapter, attached, refused));
    layout.main += if at == layout.main { attached.len() } else { 0 };
    layout
}

/// The last line, which says what a message is about.
fn footer(request: &Request, revision: u32, names_revision: bool) -> Line {
    let revision_label = if names_revision { format!(" · revision {revision}") } else { String::new() };
    Line::new().italic(format!("{} · {} {}{revision_label}", request.team, request.kind, request.id))
}

/// The name of the thread that a request opens.
pub fn thread_name(request: &Request) -> String {
    let Request { from, title, .. } = request;
    match &request.kind {
        Kind::Turn(_, turn) if turn.status == TurnStatus::Opening => format!("{} {title}", icon(request)),
        _ if request.work().is_some() => format!("{} {from} → {}: {title}", icon(request), request.to.name()),
        _ => format!("{} {from}: {title}", icon(request)),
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
        Kind::Turn(_, turn) if turn.status == TurnStatus::Opening => "🖥",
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
fn headline(request: &Request, wants: &str, title: &str) -> Line {
    let title = clip(title, HEADLINE_CHARS);
    if request.state.is_waiting() {
        let urgent = if request.priority == Priority::Urgent { " urgently" } else { "" };
        return Line::new()
            .plain(format!("{} ", icon(request)))
            .bold(&request.from)
            .plain(format!("{urgent} {wants}: "))
            .bold(title);
    }
    let verdict = format!("{} {} · ", state_icon(request.state), request.state.label(request.kind.name()));
    Line::new().plain(verdict).bold(&request.from).plain(": ").bold(title)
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

impl<'a> Readers<'a> {
    pub fn new(config: &'a Config, team: &'a Team, adapter: &'static Adapter) -> Self {
        Self { config, team, adapter, reader: None }
    }

    /// Those of the item's chat.
    pub fn of(self, item: &OutboxItem) -> Self {
        Self { reader: self.config.owner_of(item.chat).filter(|_| item.destination == Destination::Direct), ..self }
    }

    /// Adds the people to `line`, mentioning those who have an account here.
    fn mention(&self, line: Line, people: &[PersonName]) -> Line {
        mention(self.config, self.adapter.platform(), line, people)
    }

    /// Whom it waits for, and until when.
    fn waiting(&self, request: &Request) -> Line {
        let (line, mut people) = (Line::new().plain("⏳ Waiting for "), self.team.awaited_people(request));
        // A later step of the ladder has called them.
        if let Some(reader) = self.reader.filter(|reader| request.kind.is_escalation() && !people.contains(reader)) {
            people = vec![reader.clone()];
        }
        let line = match request.to.agent() {
            Some(agent) => line.plain(agent),
            None if people.is_empty() && request.kind.is_escalation() => line.plain("anyone on the team"),
            None if people.is_empty() && request.rules().is_some() => {
                line.plain("an approver, but its rules leave none")
            }
            None if people.is_empty() => line.plain("an approver, but this team has none"),
            None => self.mention(line, &people),
        };
        self.with_expiry(line, request)
    }

    fn with_expiry(&self, line: Line, request: &Request) -> Line {
        match request.expires_at {
            Some(deadline) => line.plain(format!(" · expires {}", stamp(deadline, self.team.zone))),
            None => line,
        }
    }

    /// Who decided what, where and when.
    fn verdict(&self, request: &Request, state: State, outcome: &Outcome) -> Line {
        let (who, place) = request.deciders(state, outcome);
        let by = match state {
            State::Resolved => ": it cleared by itself".into(),
            _ if outcome.by.is_empty() => String::new(),
            State::Failed => format!(", says {who}"),
            _ => format!(" by {who}"),
        };
        let verdict = format!("{}{by}", state.label(request.kind.name()));
        let line = Line::new().plain(format!("{} ", state_icon(state))).bold(verdict);
        line.plain(format!("{place}, {}", stamp(outcome.at, self.team.zone)))
    }

    /// The verdict, and the beginning of what was said with it.
    fn outcome(&self, request: &Request, state: State, outcome: &Outcome) -> Text {
        let mut text = Text::from(self.verdict(request, state, outcome));
        if state != State::Approved || !request.outcome_joins_notes() {
            text.append(excerpt(outcome.answer()));
        }
        if !outcome.files.is_empty() {
            text.push(Line::new().plain(format!("📎 With {}", counted(outcome.files.len(), "file"))));
        }
        text
    }
}

/// The line that says whom a message calls.
pub fn calling(config: &Config, platform: Platform, people: &[PersonName]) -> Line {
    mention(config, platform, Line::new().plain("👉 "), people)
}

fn mention(config: &Config, platform: Platform, mut line: Line, people: &[PersonName]) -> Line {
    for (index, person) in people.iter().enumerate().take(MOST_NAMED) {
        line = line.plain(if index == 0 {
            ""
        } else if index + 1 == people.len() {
            " and "
        } else {
            ", "
        });
        line = match config.account(person, platform) {
            Some(user) => line.mention(person, user),
            None => line.plain(person),
        };
    }
    if people.len() > MOST_NAMED { line.plain(format!(" and {} more", people.len() - MOST_NAMED)) } else { line }
}

fn excerpt(words: Option<&str>) -> Text {
    words.map(|words| beginning(words, LONGEST_ON_CARD)).unwrap_or_default()
}

/// A quote of one line.
fn beginning(words: &str, chars: usize) -> Text {
    let line = clip(words, chars);
    if line.is_empty() { Text::new() } else { Text::from(Line::new().plain(line)).quoted() }
}
