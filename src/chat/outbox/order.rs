//! Which of a room's items goes next.

use std::collections::HashSet;

use futures::FutureExt;

use super::StepResult;
use super::lane::{Lane, Pick};
use crate::clock::Uptime;
use crate::domain::{Class, OutboxItem, Post, Posted, Queued, TrackedMessage};
use crate::engine::Db;
use crate::engine::delivery::queue;

/// How far to look past items that are held or keep failing.
const LOOK_AHEAD: i64 = 64;
/// The same, past items that merely wait their turn.
const SHORT_LOOK: i64 = 16;

/// Routine items get the call after this many of others.
const ROUTINE_AFTER: u32 = 10;

/// What keeps one kind of item from taking all of a busy room's calls.
#[derive(Default)]
pub struct Turns {
    is_on_routine: bool,
    /// A list or a routine item has had a turn since the last card.
    owes_card: bool,
    calls_since_routine: u32,
    /// The messages with several cards that have been edited since the last post. Further taps on them wait to merge.
    edited: Vec<Posted>,
}

impl Turns {
    pub fn begin_step(&mut self, item: &OutboxItem) {
        self.is_on_routine = item.class == Class::Routine;
        self.owes_card = match item.post {
            Post::Card { .. } => false,
            Post::List(_) => true,
            _ => self.owes_card || self.is_on_routine,
        };
    }

    pub fn note_call(&mut self) {
        self.calls_since_routine = if self.is_on_routine { 0 } else { self.calls_since_routine.saturating_add(1) };
    }

    pub fn note_edit(&mut self, tracked: &TrackedMessage) {
        if !tracked.shared_by.is_empty() && !self.edited.contains(&tracked.posted) {
            self.edited.push(tracked.posted);
        }
    }

    pub fn note_post(&mut self) {
        self.edited.clear();
    }
}

impl Lane {
    /// After emergencies come routine items whose turn it is, then the edits of tapped cards, and then the rest.
    pub(super) async fn pick(&mut self, now: Uptime) -> StepResult<Pick> {
        let db = &mut *self.engine().read().await?;
        let mut pick = self.most_pressing(db, now).await?;
        if !matches!(pick, Pick::Item(_, Class::Awaited | Class::Routine)) || !self.is_clear() {
            return Ok(pick);
        }
        let is_list = matches!(&pick, Pick::Item(first, _) if first.item.post.list().is_some());
        let is_routines_turn = self.turns.calls_since_routine >= ROUTINE_AFTER;
        if self.turns.owes_card
            && (is_list || is_routines_turn)
            && let Some(card) = self.ready_card(db).await?
        {
            pick = Pick::Item(card.into(), Class::Awaited);
        } else if is_routines_turn {
            match queue::first_routine(db, self.outbox.platform, self.room).await? {
                Some(first) => {
                    let first = self.ahead_of(db, &first).await?.unwrap_or(first);
                    return Ok(Pick::Item(first.into(), Class::Awaited));
                }
                None => self.turns.calls_since_routine = 0,
            }
        }
        for tapped in self.outbox.under_way.tapped_in(self.room) {
            match queue::find(db, &tapped.edit).await?.filter(|edit| edit.item.progress.error.is_none()) {
                Some(_) if self.turns.edited.contains(&tapped.posted) => {}
                Some(edit) => return Ok(Pick::Item(edit.into(), Class::Awaited)),
                None => self.outbox.under_way.forget(self.room, &tapped),
            }
        }
        Ok(pick)
    }

    /// An agent is blocked on a card, so no two lists or routine items in a row go before one.
    async fn ready_card(&self, db: &mut Db) -> StepResult<Option<Queued>> {
        let is_card = |it: &Queued| it.item.class == Class::Awaited && matches!(it.item.post, Post::Card { .. });
        Ok(match queue::front(db, self.outbox.platform, self.room, SHORT_LOOK).await?.into_iter().find(is_card) {
            Some(card) if self.ahead_of(db, &card).await?.is_none() => Some(card),
            _ => None,
        })
    }

    /// After a crash, only the first few items and those with this mark are looked for in a chat's history.
    pub(super) async fn note_overtaking(&self, queued: &mut Queued, class: Class) -> StepResult {
        let overtakes = class != queued.item.class || !self.is_clear();
        let can_be_found = self.outbox.adapter.capabilities.merges_repeats && !queued.item.post.is_upkeep();
        if overtakes && can_be_found && !std::mem::replace(&mut queued.item.progress.has_overtaken, true) {
            self.save(queued).boxed().await?;
        }
        Ok(())
    }

    /// Nothing is held, and nothing keeps failing.
    fn is_clear(&self) -> bool {
        self.held.is_empty() && !self.retries.any_tried()
    }

    /// The most pressing item. One that is not urgent keeps its place in its thread, and what stands before it there
    /// goes with the same urgency, once nothing else as pressing is ready.
    async fn most_pressing(&mut self, db: &mut Db, now: Uptime) -> StepResult<Pick> {
        let (platform, is_clear) = (self.outbox.platform, self.is_clear());
        let mut front = queue::front(db, platform, self.room, if is_clear { 1 } else { LOOK_AHEAD }).await?;
        let Some(first) = front.first() else {
            self.retries.queue_emptied();
            return Ok(Pick::Nothing(None));
        };
        if is_clear && !has_rung(first) && self.ahead_of(db, first).await?.is_none() {
            return Ok(Pick::Item(first.clone().into(), first.item.class));
        } else if is_clear {
            front = queue::front(db, platform, self.room, SHORT_LOOK).await?;
        }

        front.retain(|queued| !self.held.contains_key(&queued.item.thread().cloned()));
        front.sort_by_key(|queued| {
            let is_behind_other_emergencies =
                queued.item.class == Class::Urgent && (has_rung(queued) || self.retries.was_tried(&queued.item));
            (self.retries.gives_way(&queued.item), queued.item.class, is_behind_other_emergencies)
        });
        let (mut waits, mut behind, mut stuck_threads) = (Vec::new(), None, HashSet::new());
        for queued in front {
            let (class, thread) = (queued.item.class, queued.item.thread().cloned());
            if behind.as_ref().is_some_and(|(_, first_class)| class != *first_class) {
                break;
            } else if thread.is_some() && stuck_threads.contains(&thread) && !self.retries.is_suspect(&queued.item) {
                continue;
            }
            let ahead = self.ahead_of(db, &queued).await?;
            match (self.retries.own_wait(&ahead.as_ref().unwrap_or(&queued).item, now), ahead) {
                (Some(until), _) => waits.push(until),
                (None, None) => return Ok(Pick::Item(queued.into(), class)),
                (None, Some(ahead)) => {
                    stuck_threads.insert(thread);
                    behind = behind.or(self.retries.gives_way(&ahead.item).is_none().then_some((ahead, class)));
                }
            }
        }
        Ok(match behind {
            Some((ahead, class)) => Pick::Item(ahead.into(), class),
            None => Pick::Nothing(waits.into_iter().chain(self.held.values().copied()).min()),
        })
    }

    /// What must go before it in its thread. An emergency waits only for the thread to be opened.
    async fn ahead_of(&self, db: &mut Db, queued: &Queued) -> StepResult<Option<Queued>> {
        if queued.item.thread().is_none() {
            return Ok(None);
        }
        let depth = if self.retries.has_suspects() { SHORT_LOOK } else { 1 };
        let line = queue::in_line(db, &queued.item, 0, depth).await?;
        let first = line.into_iter().find(|other| self.retries.holds_its_thread(&other.item));
        Ok(first.filter(|first| {
            first.position < queued.position
                && (queued.item.class != Class::Urgent || first.item.progress.thread_start.is_some())
        }))
    }
}

/// An urgent item rings with its first message, and its others can wait for the next emergency's first.
fn has_rung(queued: &Queued) -> bool {
    let item = &queued.item;
    item.class == Class::Urgent && item.progress.sent > 0 && item.progress.thread_start.is_none()
}
