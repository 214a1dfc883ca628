//! What each approver said, and where. Nobody's words or place is put under another's name.

use crate::domain::{Body, Outcome, Request, State, Via, Vote, listed};

/// How many characters of a card all of its notes share.
const ROOM_ON_CARD: usize = 240;
/// What the line with a note's author takes of that.
const AUTHOR_LINE: usize = 30;

pub struct VoteNote<'a> {
    pub vote: &'a Vote,
    pub words: &'a str,
    /// It was written on a text that an approver has edited since. The vote is void, and the note still stands.
    pub before_edit: bool,
    /// How many of its characters a card in a chat shows. A later note never changes that.
    pub room: usize,
}

impl VoteNote<'_> {
    /// `ana on the web`.
    pub fn author(&self) -> String {
        format!("{}{}{}", self.vote.by, self.vote.via.spoken(), self.timing())
    }

    /// Otherwise it is also posted whole.
    pub fn fits_on_card(&self) -> bool {
        self.words.chars().count() <= self.room && self.words.lines().count() == 1
    }

    fn timing(&self) -> &'static str {
        if self.before_edit { ", before the edit" } else { "" }
    }
}

impl<B: Body> Request<B> {
    /// The notes to show with `revision`, oldest first. That of a sole approver is the outcome's text instead.
    pub fn vote_notes(&self, revision: u32) -> Vec<VoteNote<'_>> {
        let notes = self.all_notes(revision);
        let is_outcome = revision == self.revision && self.state == State::Approved && self.has_one_voice(&notes);
        if is_outcome { Vec::new() } else { notes }
    }

    /// The outcome's text only repeats those notes for the agent, so people are not shown it.
    pub fn outcome_joins_notes(&self) -> bool {
        self.state == State::Approved && !self.vote_notes(self.revision).is_empty()
    }

    /// Every note, each under its author's name unless only one person has a say.
    pub(super) fn notes_for_author(&self) -> Option<String> {
        let notes = self.all_notes(self.revision);
        let signed = |note: &VoteNote| match self.has_one_voice(&notes) {
            true => note.words.to_owned(),
            false => format!("{}{}: {}", note.vote.by, note.timing(), note.words),
        };
        notes.iter().map(signed).reduce(|first, next| format!("{first}\n\n{next}"))
    }

    /// Who brought `outcome` about, and then where. If they were in different places, each name has its own.
    pub fn deciders(&self, state: State, outcome: &Outcome) -> (String, String) {
        let votes = if state == State::Approved { self.votes_on(self.revision) } else { &[] };
        match votes.iter().all(|vote| vote.via == outcome.via) {
            true => (listed(&outcome.by), outcome.via.spoken()),
            false => (listed(votes.iter().map(placed)), String::new()),
        }
    }

    fn has_one_voice(&self, notes: &[VoteNote]) -> bool {
        self.votes_on(self.revision).len() == 1 && notes.iter().all(|note| !note.before_edit)
    }

    fn votes_on(&self, revision: u32) -> &[Vote] {
        let current = self.approval().map_or(&[][..], |approval| &approval.votes);
        self.replaced(revision).map_or(current, |earlier| &earlier.votes)
    }

    fn all_notes(&self, revision: u32) -> Vec<VoteNote<'_>> {
        let was_edited = |earlier: &u32| self.replaced(*earlier).is_some_and(|earlier| earlier.replaced_by_edit);
        let first = (1..revision).rev().take_while(was_edited).last().unwrap_or(revision);
        let (mut notes, mut room) = (Vec::new(), ROOM_ON_CARD);
        for voted_on in first..=revision {
            for (vote, words) in self.votes_on(voted_on).iter().filter_map(|vote| Some((vote, vote.note.as_deref()?))) {
                room = room.saturating_sub(AUTHOR_LINE);
                notes.push(VoteNote { vote, words, before_edit: voted_on < revision, room });
                room = room.saturating_sub(words.chars().count());
            }
        }
        notes
    }
}

/// An agent gets a place too, or that of the next name would seem to be its own.
fn placed(vote: &Vote) -> String {
    format!("{}{}", vote.by, if vote.via == Via::Api { " through the API".into() } else { vote.via.spoken() })
}
