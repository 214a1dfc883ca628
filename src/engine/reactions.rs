//! The one place where something that happened in a lower folder has its effect in a higher one.

use futures::future::BoxFuture;

use super::attention::reminders;
use super::happened::Happened;
use super::teamwork::{follow_ups, tasks, watchdog};
use super::upkeep::metrics;
use super::{Op, Result, checkins, conversations, launches};

pub fn react<'a>(op: &'a mut Op, happened: Happened<'a>) -> BoxFuture<'a, Result<()>> {
    Box::pin(async move {
        match happened {
            Happened::TurnRead(team, id) => conversations::queue::read(op, team, id).await,
            Happened::TurnWritten(team, turn) => launches::probe_for(op, team, turn).await,
            Happened::ForPeople(team, request) => reminders::begin(op, team, request).await,
            Happened::NeedsPeopleNow(team, request) => reminders::call_now(op, team, request).await,
            Happened::Acknowledged(team, request) => reminders::acknowledged(op, team, request).await,
            Happened::Left(team, person) => tasks::people::release_all(op, team, person).await,
            Happened::GivenToAgent(team, request) => {
                launches::queue(op, team, request).await?;
                follow_ups::begin(op, team, request).await
            }
            Happened::Accepted(team, request) => {
                conversations::progress::began(op, request).await?;
                follow_ups::moved_on(op, team, request).await
            }
            Happened::Settled(team, request) => {
                metrics::count_decision(op, request).await?;
                conversations::endings::settled(op, team, request).await?;
                launches::blocked::settled(op, team, request).await?;
                launches::budget::answered(op, team, request).await?;
                follow_ups::moved_on(op, team, request).await
            }
            Happened::SeenAgain(team, agent) => watchdog::seen_again(op, team, agent).await,
            Happened::QuietEnded(team) => checkins::release_held(op, team).await,
            Happened::RunEnded(run) => metrics::count_run(op, run).await,
        }
    })
}
