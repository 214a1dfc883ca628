//! One message for several short permissions, each whole and with a row of buttons of its own. While any of them waits,
//! each keeps its lines and its row, so that no button comes to lie where another's was.

use super::showing::{self, SHARED};
use super::{Card, Readers, View, keyboard};
use crate::domain::{Comparison, Request, State};
use crate::platforms::{Button, Message, Tone};
use crate::text::{Line, Text};

const MOST_LINES: usize = 8;
const MOST_CHARS: usize = 500;
/// Room for what a verdict adds to each first line, and for the names of those who are called.
const FOR_VERDICT: usize = 110;
const FOR_NAMES: usize = 300;
/// A phone has no room for more in a row.
const WIDEST_ROW: usize = 3;

/// A request, with its first revision.
pub struct Member {
    pub request: Request,
    pub texts: Comparison,
}

impl Member {
    fn card(&self, readers: Readers) -> Card {
        let mut card = Card::of(readers, &self.request, &self.texts, View::default());
        card.body.rows.retain(|row| row.code.is_some() || !row.line.text().is_empty());
        card
    }

    fn waits(&self) -> bool {
        self.request.state == State::Open && self.request.revision == 1
    }

    /// One tap decides it, and its card says little beside its text.
    pub fn can_share(&self, readers: Readers) -> bool {
        let request = &self.request;
        let is_simple = request.kind.is_permission()
            && self.waits()
            && request.waits_for_people()
            && request.files.is_empty()
            && request.rules().is_none()
            && request.tally(&readers.team.authority()).is_none();
        is_simple && {
            let text = self.card(readers).text();
            text.rows.len() <= MOST_LINES && text.size(readers.adapter.markup()) <= MOST_CHARS
        }
    }

    fn buttons(&self, readers: Readers) -> Vec<Button> {
        let request = &self.request;
        if !self.waits() {
            let state =
                if request.revision == 1 { request.state.label(request.kind.name()) } else { "Replaced".into() };
            return vec![showing::button(&request.id, &state)];
        }
        let rows = keyboard::of(request, readers.team, true);
        let mut row = rows.concat();
        if row.len() > WIDEST_ROW {
            row.truncate(rows[0].len().min(WIDEST_ROW - 1));
            row.push(showing::button(&request.id, "More…"));
        }
        row
    }
}

/// How many of the members, from the first, one message holds.
pub fn room_for(readers: Readers, members: &[Member]) -> usize {
    let markup = readers.adapter.markup();
    let fits = |count: &usize| {
        let some = Vec::from_iter(members[..*count].iter().map(Some));
        text(readers, &some).split(markup, FOR_NAMES + count * FOR_VERDICT).len() <= 1
    };
    (1..=members.len().min(readers.adapter.capabilities.button_rows)).take_while(fits).count()
}

/// `None` stands for a request that retention has deleted.
pub fn message(readers: Readers, members: &[Option<&Member>]) -> Message {
    let row = |(member, number): (&Option<&Member>, usize)| {
        let gone = || vec![Button { label: "Deleted".into(), data: number.to_string(), tone: Tone::Neutral }];
        let numbered = |Button { label, data, tone }| Button {
            label: format!("{number} · {label}"),
            data: format!("{SHARED}{data}"),
            tone,
        };
        member.map_or_else(gone, |member| member.buttons(readers)).into_iter().map(numbered).collect()
    };
    let is_live = members.iter().flatten().any(|member| member.waits());
    let buttons = members.iter().zip(1..).filter(|_| is_live).map(row).collect();
    Message { text: text(readers, members), buttons, ..Message::default() }
}

fn text(readers: Readers, members: &[Option<&Member>]) -> Text {
    let (mut text, markup) = (Text::new(), readers.adapter.markup());
    let waiting = members.iter().flatten().find(|member| member.waits());
    for (member, number) in members.iter().zip(1..).filter_map(|(member, number)| Some((member.as_ref()?, number))) {
        let card = member.card(readers);
        let deadline = readers.deadline(&member.request).filter(|_| member.waits());
        let head = Line::new().bold(format!("{number}. ")).join(&card.head);
        text.push(head.plain(deadline.map(|deadline| format!(" · until {deadline}")).unwrap_or_default()));
        text.append(if waiting.is_some() { card.text() } else { card.body.followed_by(card.foot) });
    }
    let Some(waiting) = waiting else { return text.shortened(markup, 0).0 };
    text.followed_by(Text::from_iter(readers.awaited(&waiting.request)))
}
