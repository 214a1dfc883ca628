//! Receives what people do in chat, and hands it to the engine.

mod commands;
mod digests;
mod linking;
mod presence;
mod replies;
mod strays;
mod taps;
mod whereabouts;

use async_trait::async_trait;

use self::presence::Hearing;
use super::hearing::{Command, CommandSpec, Desk, Heard, Link, Tap, TapAnswer, Unstored};
use super::text::Text;
use crate::domain::place::{Platform, Posted, RoomId, UserId};
use crate::domain::time::Time;
use crate::engine::decisions::Visitor;
use crate::engine::{self, Engine, Error, Op, deliveries};
use crate::store::facts;

pub struct FrontDesk {
    engine: Engine,
    platform: Platform,
    hearing: Hearing,
    /// When this process took the platform over.
    held_since: Time,
}

fn visitor(op: &Op, platform: Platform, user: UserId) -> Visitor {
    let person = op.config.person_with(platform, user).cloned();
    Visitor { person, account: format!("{platform}:{user}"), via: platform.into() }
}

impl FrontDesk {
    pub fn new(engine: Engine, platform: Platform, held_since: Time) -> Self {
        Self { hearing: Hearing::new(engine.clone(), platform), engine, platform, held_since }
    }

    pub async fn close(&self) {
        self.hearing.close().await;
    }

    /// Runs one operation. What the engine refuses is answered by `refused`, since asking again would not help.
    async fn handle<T>(
        &self,
        work: impl AsyncFnOnce(&mut Op) -> engine::Result<T>,
        refused: impl FnOnce(String) -> T,
    ) -> Result<T, Unstored> {
        let attempt = async {
            let mut op = self.engine.begin().await?;
            let result = work(&mut op).await;
            op.finish(result).await
        };
        match attempt.await {
            Ok(answer) => Ok(answer),
            Err(Error::Refused(refusal)) => Ok(refused(refusal.to_string())),
            Err(Error::Store(error)) => {
                tracing::warn!(%error, platform = %self.platform, "an event from chat could not be stored");
                Err(Unstored)
            }
        }
    }
}

#[async_trait]
impl Desk for FrontDesk {
    async fn tap(&self, tap: Tap) -> Result<TapAnswer, Unstored> {
        let platform = self.platform;
        self.handle(async move |op| taps::handle(op, platform, tap).await, TapAnswer::Refused).await
    }

    async fn hear(&self, heard: Heard) -> Result<(), Unstored> {
        let (platform, held_since) = (self.platform, self.held_since);
        self.handle(async move |op| replies::handle(op, platform, held_since, heard).await, drop).await
    }

    async fn command(&self, command: Command) -> Result<Vec<Text>, Unstored> {
        commands::handle(self, command).await
    }

    async fn moved(&self, from: RoomId, to: RoomId) -> Result<(), Unstored> {
        self.handle(async move |op| deliveries::moved(op, from, to).await, drop).await
    }

    async fn watched_rooms(&self) -> Result<Vec<Posted>, Unstored> {
        let mut db = self.engine.store.read().await.map_err(|_| Unstored)?;
        whereabouts::watched_rooms(&mut db, self.platform).await.map_err(|_| Unstored)
    }

    async fn caught_up(&self, last: Posted) -> Result<(), Unstored> {
        self.handle(async move |op| Ok(facts::read_up_to(last.room).set(&mut op.tx, &last.message).await?), drop).await
    }

    async fn session_started(&self) {
        self.hearing.session_started().await;
    }

    async fn report(&self, link: Link) {
        self.hearing.report(link).await;
    }

    fn commands(&self) -> &'static [CommandSpec] {
        commands::ALL
    }
}
