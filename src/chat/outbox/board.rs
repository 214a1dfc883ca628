//! Keeps a chat's one task board up to date, and posts it anew if it is gone.

use super::Step;
use super::lane::Lane;
use super::sends::nonce;
use crate::chat::cards::board;
use crate::chat::messenger::Message;
use crate::domain::ids::sha256;
use crate::domain::place::Platform;
use crate::domain::post::BoardCopy;
use crate::engine::tasks;
use crate::store::outbox::Queued;
use crate::store::{self, facts};

impl Lane {
    pub(super) async fn show_board(&mut self, queued: &Queued) -> Step {
        let parcel = &queued.parcel;
        let Some(team) = &parcel.team else { return self.finish(queued).await };
        let fact = facts::board(team, parcel.chat);
        let (known, tasks) = {
            let mut db = self.engine().store.read().await?;
            (fact.get(&mut db).await?.flatten(), tasks::list(&mut db, team).await?)
        };
        let message = board::of_tasks(parcel.chat.platform, team, &tasks);
        let message = Message { plain: parcel.progress.plain, nonce: nonce(parcel, &[]), ..message };
        let (shown, messenger) = (Some(sha256(message.text.to_plain())), self.outbox.messenger.clone());

        if self.sure_boards.contains(&parcel.id) && known.as_ref().is_some_and(|copy| copy.shown == shown) {
            return self.finish(queued).await;
        }
        self.sure_boards.remove(&parcel.id);
        let copy = match known {
            Some(BoardCopy { posted, .. }) => match self.call(messenger.edit(posted, &message)).await {
                Ok(()) => Some(BoardCopy { posted, shown }),
                Err(fault) if fault.bars_editing() => None,
                Err(fault) => return Err(fault.into()),
            },
            None => {
                let route = self.route(parcel, &message).await?.0;
                // Discord answers a repeated nonce with the earlier message, which may show an earlier state.
                let shown = shown.filter(|_| parcel.chat.platform != Platform::Discord);
                Some(BoardCopy { posted: self.post(&route, &message).await?, shown })
            }
        };
        self.keep(|| async {
            let mut op = self.engine().begin().await?;
            fact.set(&mut op.tx, &copy).await?;
            if copy.as_ref().is_some_and(|copy| copy.shown.is_some()) {
                store::outbox::remove(&mut op.tx, queued).await?;
            }
            Ok(op.commit().await?)
        })
        .await?;
        self.sure_boards.insert(parcel.id.clone());
        Ok(())
    }
}
