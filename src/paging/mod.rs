//! Sends the outbox's pages, hears their acknowledgements, and keeps the bridge itself watched.

pub mod heartbeat;
mod listening;
mod sending;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;

use crate::config::Config;
use crate::domain::Time;
use crate::domain::attention::siren::Siren;
use crate::engine::delivery::pages;
use crate::engine::{self, Engine};
use crate::pagers::{Client, Service};
use crate::platforms::Fault;
use crate::store::Topic;

const ASK_FOR_LEASE_EVERY: Duration = Duration::from_millis(500);

/// The work of the one replica that pages, under one config.
struct Paging {
    engine: Engine,
    config: Arc<Config>,
    held_since: Time,
    sirens: watch::Sender<Vec<Siren>>,
    /// Made on first use, since most bridges never need one.
    clients: parking_lot::Mutex<BTreeMap<Service, Arc<Client>>>,
    links: sending::CardLinks,
}

pub async fn run(engine: Engine) {
    let mut configs = engine.configs.subscribe();
    loop {
        let config = configs.borrow_and_update().clone();
        tokio::select! {
            () = hold(&engine, config) => {}
            _ = configs.changed() => {}
        }
    }
}

/// Returns when this replica has lost the database.
async fn hold(engine: &Engine, config: Arc<Config>) {
    // The last pager may have been removed while it sounded.
    if config.people.values().all(|person| person.pagers.is_empty())
        && engine.persist(|| stored_sirens(engine)).await.is_none_or(|it| it.is_empty())
    {
        return std::future::pending().await;
    }
    let lease = loop {
        match engine.store.lease("pagers").await {
            Ok(Some(lease)) => break lease,
            _ => tokio::time::sleep(ASK_FOR_LEASE_EVERY).await,
        }
    };
    let (sirens, clients, links) = Default::default();
    let paging = Paging { engine: engine.clone(), config, held_since: engine.clock.now(), sirens, clients, links };
    let all = async { tokio::join!(paging.review(), paging.send(), paging.poll_receipts(), paging.listen_for_codes()) };
    lease.while_held(all).await;
}

async fn stored_sirens(engine: &Engine) -> engine::Result<Vec<Siren>> {
    Ok(pages::sirens(&mut *engine.read().await?).await?)
}

impl Paging {
    fn client(&self, service: Service) -> Result<Arc<Client>, Fault> {
        match self.clients.lock().entry(service) {
            Entry::Occupied(known) => Ok(known.get().clone()),
            Entry::Vacant(place) => Ok(place.insert(self.config.pager_client(service)?.into()).clone()),
        }
    }

    async fn review(&self) {
        let (engine, mut changes) = (&self.engine, self.engine.store.wakeups.watch(Topic::Pages));
        loop {
            let sirens = engine.persist(|| pages::review(engine)).await.unwrap_or_default();
            let next_end = sirens.iter().map(Siren::ends_at).min();
            self.sirens.send_replace(sirens);
            tokio::select! {
                () = changes.changed() => {}
                () = engine.clock.sleep_until_any(next_end) => {}
            }
        }
    }
}
