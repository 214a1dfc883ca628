//! Keeps a chat's one task board up to date, and posts it anew if it is gone.

use super::StepResult;
use super::lane::Lane;
use super::sends::nonce;
use crate::chat::cards::{Readers, board};
use crate::domain::{BoardMessage, Queued, sha256};
use crate::engine::delivery::copies::{self, KEEPS_VANISHING, MOST_REPOSTS};
use crate::engine::teamwork::tasks::lists::Board;
use crate::platforms::{Fault, Message};

impl Lane {
    pub(super) async fn show_board(&mut self, queued: &Queued) -> StepResult {
        let item = &queued.item;
        let Some(team) = &item.team else { return self.finish(queued).await };
        let (known, tasks) = {
            let mut db = self.engine().read().await?;
            (copies::board(&mut db, team, item.chat).await?, Board::read(&mut db, team).await?)
        };
        let config = self.engine().config();
        let Some(own) = config.teams.get(team) else { return self.finish(queued).await };
        let message = board::of_tasks(Readers::new(&config, own, self.outbox.adapter, item.chat), &tasks);
        let message = Message { plain: item.progress.plain, nonce: nonce(item, &[]), ..message };
        let shown = Some(sha256(message.text.to_plain()));

        if self.sure_boards.contains(&item.id) && known.as_ref().is_some_and(|tracked| tracked.shown == shown) {
            return self.finish(queued).await;
        }
        self.sure_boards.remove(&item.id);
        let tracked = match known {
            Some(BoardMessage { posted, .. }) => match self.call(self.messenger().edit(posted, &message)).await {
                Ok(()) => Some(BoardMessage { posted, shown }),
                Err(fault) if fault.bars_editing() && item.progress.generation >= MOST_REPOSTS => {
                    return Err(Fault::Refused(KEEPS_VANISHING.into()).into());
                }
                Err(fault) if fault.bars_editing() => None,
                Err(fault) => return Err(fault.into()),
            },
            None => {
                let route = self.route_at_top(item, &message).await?;
                let shown = shown.filter(|_| !self.outbox.adapter.capabilities.merges_repeats);
                let message = Message { tried_since: self.tried_since(item), ..message };
                Some(BoardMessage { posted: self.post(item, &route, &message).await?, shown })
            }
        };
        self.keep(async |op| copies::record_board(op, team, queued, &tracked).await).await?;
        self.sure_boards.insert(item.id.clone());
        Ok(())
    }
}
