//! What to do about each fault. A repair may change where in a chat something goes, never who can read it.

use std::sync::atomic::Ordering;

use super::StepResult;
use super::lane::Lane;
use super::retries::MOST_SINGLED_OUT;
use crate::domain::{Destination, OutboxItem, Place, Post, Queued, Ring, RoomId, Thread, ThreadForm, ThreadKey};
use crate::engine::Op;
use crate::engine::delivery::{failures, fallbacks, places, posting, queue};
use crate::platforms::{Fault, Scope, Threading};

/// Each send that got no answer may have left a copy, so there can't be many.
const MOST_DOUBTS: u32 = 5;

/// Repairs of one item before it is set aside, in case a platform undoes each of them.
const MOST_REPAIRS: u32 = 6;

impl Lane {
    pub(super) async fn repair(&mut self, mut queued: Queued, fault: Fault) -> StepResult {
        let now = self.engine().clock.uptime();
        let sends = !queued.item.post.is_upkeep() && queued.item.post != Post::Reaction;
        let progress = &mut queued.item.progress;
        let was_uncertain = progress.uncertain;
        // While `in_doubt`, the call that failed was only the probe.
        progress.uncertain |= sends && !self.in_doubt && matches!(fault, Fault::InDoubt(_) | Fault::ServerError(_));
        match fault {
            Fault::Limited { scope, wait } => {
                tracing::info!("{fault}");
                match scope {
                    Scope::Route => drop(self.held.insert(queued.item.thread().cloned(), now + wait)),
                    Scope::Chat => self.outbox.pacer.lock().pause(Some(self.room), now + wait),
                    Scope::Platform => self.outbox.pacer.lock().pause(None, now + wait),
                }
                Ok(())
            }
            Fault::InDoubt(_) if sends && !self.in_doubt && progress.doubts + 1 >= MOST_DOUBTS => {
                progress.doubts += 1;
                self.give_up(queued, &format!("it was sent {MOST_DOUBTS} times and never confirmed: {fault}")).await
            }
            Fault::InDoubt(_) if sends && !self.in_doubt => {
                progress.doubts += 1;
                self.in_doubt = true;
                self.back_off(&queued.item, &fault);
                self.save(&queued).await
            }
            Fault::InDoubt(_) | Fault::Transient(_) | Fault::ServerError(_) | Fault::Unauthorized(_) => {
                if self.back_off(&queued.item, &fault) {
                    let cause =
                        format!("it failed {MOST_SINGLED_OUT} times while other messages went through: {fault}");
                    return self.give_up(queued, &cause).await;
                }
                let OutboxItem { ring, progress, .. } = &queued.item;
                let is_to_ring = matches!(ring, Ring::For { .. }) && progress.sent == 0;
                if matches!(fault, Fault::ServerError(_)) && is_to_ring {
                    let try_list = async |op: &mut Op| {
                        fallbacks::try_list(op, &mut queued.item).await?;
                        Ok(queue::update(&mut op.tx, &queued).await?)
                    };
                    return self.operate(try_list).await;
                }
                // This also stores how many notes it merged, so that the next try is the same message.
                if queued.item.progress.uncertain != was_uncertain { self.save(&queued).await } else { Ok(()) }
            }
            _ if progress.generation >= MOST_REPAIRS => self.give_up(queued, &fault.to_string()).await,
            Fault::Markup(_) if !progress.plain => {
                progress.plain = true;
                self.repaired(queued, "sent it as plain text, since the markup was refused", async |_| Ok(())).await
            }
            // A platform may refuse a nonce whose first message was deleted.
            Fault::MessageGone => {
                self.repaired(queued, "sent it again, since the first copy was deleted", async |_| Ok(())).await
            }
            Fault::Moved(to) => self.follow(queued, to).await,
            Fault::ThreadClosed => self.reopen(queued).await,
            Fault::PlaceGone(_) | Fault::ThreadRefused(_) => self.leave_thread(queued, fault).await,
            Fault::Markup(_) | Fault::Refused(_) => self.give_up(queued, &fault.to_string()).await,
        }
    }

    /// Returns whether the item has had all its tries.
    fn back_off(&mut self, item: &OutboxItem, fault: &Fault) -> bool {
        let (now, taken) = (self.engine().clock.uptime(), self.outbox.taken.load(Ordering::Relaxed));
        let is_spent = match fault {
            Fault::ServerError(_) if !self.in_doubt => self.retries.met_server_error(item, taken, now),
            _ => {
                self.retries.failed(item, now);
                false
            }
        };
        if self.retries.failures.is_power_of_two() {
            tracing::warn!(tries = self.retries.failures, "will try again: {fault}");
        }
        is_spent
    }

    pub(super) async fn save(&self, queued: &Queued) -> StepResult {
        self.operate(async |op| Ok(queue::update(&mut op.tx, queued).await?)).await
    }

    /// Makes `change`, notes it in the audit log, and lets the item try again as a new message.
    async fn repaired(
        &self,
        mut queued: Queued,
        how: &str,
        change: impl AsyncFnOnce(&mut Op) -> crate::engine::Result<()>,
    ) -> StepResult {
        self.operate(async |op| {
            change(op).await?;
            queued.item.progress.generation += 1;
            queue::update(&mut op.tx, &queued).await?;
            failures::repaired(op, &queued.item, how).await
        })
        .await
    }

    async fn follow(&mut self, mut queued: Queued, to: RoomId) -> StepResult {
        let (platform, from) = (self.outbox.platform, self.real_room(&queued.item).await?);
        if let Destination::At(place) = &mut queued.item.destination {
            *place = Place::room(to);
        }
        queued.item.progress.sent = 0;
        let how = format!("followed the group to the supergroup {to}. Put that id in the config");
        self.repaired(queued, &how, async |op| Ok(places::moved(op, platform, from, to).await?)).await?;
        (self.real_room, self.threading) = (Some(to), None);
        Ok(())
    }

    async fn reopen(&mut self, queued: Queued) -> StepResult {
        let place = match (&queued.item.destination, self.thread(&queued.item).await?) {
            (Destination::At(place), _) => *place,
            (_, Some(Thread { form: ThreadForm::Own, place, .. })) => place,
            _ => self.top(&queued.item).await?,
        };
        match self.call(self.messenger().reopen_thread(place)).await {
            Ok(()) => self.reopened(queued).await,
            Err(Fault::InDoubt(cause) | Fault::ServerError(cause)) => {
                Box::pin(self.repair(queued, Fault::Transient(cause))).await
            }
            Err(fault) if fault.is_transient() => Box::pin(self.repair(queued, fault)).await,
            Err(fault) => self.leave_thread(queued, fault).await,
        }
    }

    pub(super) async fn reopened(&self, queued: Queued) -> StepResult {
        let root = queued.item.thread().and_then(ThreadKey::request).cloned();
        self.repaired(queued, "reopened a closed thread", async |op| Ok(posting::close_again(op, root.as_ref()).await?))
            .await
    }

    /// A thread that is gone is opened anew. One that is barred to the bot gives way to labelled messages in the chat.
    async fn leave_thread(&mut self, mut queued: Queued, fault: Fault) -> StepResult {
        let item = queued.item.clone();
        let is_barred = matches!(fault, Fault::ThreadRefused(_));
        if let (Destination::At(place @ Place { reply_to: Some(_), .. }), true) =
            (&mut queued.item.destination, is_barred)
        {
            *place = Place { topic: item.chat.topic, ..Place::room(place.room) };
            return self
                .repaired(queued, &format!("answered outside the thread, since {fault}"), async |_| Ok(()))
                .await;
        }
        let can_leave =
            |thread: &Thread| thread.form == ThreadForm::Own || thread.form == ThreadForm::Replies && is_barred;
        let Some(thread) = self.thread(&item).await?.filter(can_leave) else {
            self.threading = None;
            return self.give_up(queued, &fault.to_string()).await;
        };
        let anew = matches!(fault, Fault::PlaceGone(_)) || self.threading(&item).await? == Threading::Posts;
        let top = self.top(&item).await?;
        // The parts before this one went with the thread, and a plan must be whole above its buttons.
        queued.item.progress.sent = 0;
        let how = if anew { "opened a new thread" } else { "posted outside the thread" };
        let change = async |op: &mut Op| {
            match anew {
                true => places::forget_thread(op, &thread).await?,
                false => places::put_thread(op, &item, top, ThreadForm::Labelled).await?,
            }
            places::thread_lost(op, &thread).await
        };
        self.repaired(queued, &format!("{how}, since {fault}"), change).await
    }
}
