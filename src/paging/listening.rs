//! Learns that a page was acknowledged on its pager.

use futures::StreamExt;
use secrecy::SecretString;

use super::{Paging, stored_sirens};
use crate::domain::attention::siren::Siren;
use crate::domain::{PersonName, distinct};
use crate::engine::attention::acknowledgements;
use crate::pagers::{Address, Service, ntfy, pushover};
use crate::platforms::{Fault, backoff};

/// Pushover asks for no more connections than this.
const POLLS_AT_ONCE: usize = 2;

fn paged_by_ntfy(sirens: &[Siren]) -> Vec<PersonName> {
    let own = sirens.iter().filter(|siren| siren.key.pager == Service::Ntfy.platform());
    distinct(own.map(|siren| siren.key.person.clone()))
}

impl Paging {
    async fn acknowledge(&self, code: &str) {
        self.engine.persist(|| self.engine.operate(async |op| acknowledgements::on_pager(op, code).await)).await;
    }

    pub(super) async fn poll_receipts(&self) {
        let (clock, mut sirens) = (&self.engine.clock, self.sirens.subscribe());
        let is_sounding = |all: &Vec<Siren>| all.iter().any(|siren| siren.sounding(clock.now()).is_some());
        while sirens.wait_for(is_sounding).await.is_ok() {
            clock.sleep(pushover::BETWEEN_POLLS).await;
            let all = sirens.borrow().clone();
            futures::stream::iter(all).for_each_concurrent(POLLS_AT_ONCE, |siren| self.poll(siren)).await;
        }
    }

    async fn poll(&self, siren: Siren) {
        let (Some(receipt), Ok(client)) = (siren.sounding(self.engine.clock.now()), self.client(Service::Pushover))
        else {
            return;
        };
        match pushover::is_acknowledged(&client, receipt).await {
            Ok(true) => self.acknowledge(&siren.code).await,
            Ok(false) => {}
            Err(fault) => tracing::debug!("a receipt could not be read: {fault}"),
        }
    }

    /// Holds one subscription, for as long as anyone has a siren there.
    pub(super) async fn listen_for_codes(&self) {
        let (mut sirens, mut failures) = (self.sirens.subscribe(), 0u32);
        while sirens.wait_for(|all| !paged_by_ntfy(all).is_empty()).await.is_ok() {
            let people = paged_by_ntfy(&sirens.borrow());
            let is_outdated = |all: &Vec<Siren>| {
                let paged = paged_by_ntfy(all);
                paged.is_empty() || paged.iter().any(|person| !people.contains(person))
            };
            tokio::select! {
                _ = async { sirens.wait_for(is_outdated).await.is_ok() } => continue,
                result = self.listen(&people, &mut failures) => if let Err(fault) = result {
                    tracing::warn!("acknowledgements can't be heard: {fault}");
                },
            }
            failures = failures.saturating_add(1);
            self.engine.clock.sleep(backoff::after(failures)).await;
        }
    }

    async fn listen(&self, people: &[PersonName], failures: &mut u32) -> Result<(), Fault> {
        let topic = |person| match self.config.pager(person, Service::Ntfy)? {
            Address::Ntfy(topic) => Some(topic),
            _ => None,
        };
        let topics: Vec<&SecretString> = people.iter().filter_map(topic).collect();
        if topics.is_empty() {
            return std::future::pending().await;
        }
        let mut codes = std::pin::pin!(ntfy::codes(&*self.client(Service::Ntfy)?, &topics).await?);
        let opened = self.engine.clock.uptime();
        while let Some(code) = codes.next().await.transpose()? {
            // Only one that lasts counts, or a server that hangs up at once would be asked without pause.
            *failures = if self.engine.clock.uptime() - opened > pushover::BETWEEN_POLLS { 0 } else { *failures };
            if !code.is_empty() {
                let stored = self.engine.persist(|| stored_sirens(&self.engine)).await.unwrap_or_default();
                if stored.iter().any(|siren| siren.code == code) {
                    self.acknowledge(&code).await;
                }
            }
        }
        Ok(())
    }
}
