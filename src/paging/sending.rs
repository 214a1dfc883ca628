//! Brings each pager up to date. Each has a queue of its own, so no chat and no other pager holds it up.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use strum::VariantArray;

use super::{Paging, stored_sirens};
use crate::domain::attention::siren::{SOUNDS_FOR, Siren, SirenKey};
use crate::domain::{Platform, Post, Queued, RequestId, Ring, Role, RoomId, TrackedMessage, counted, later};
use crate::engine::access::sessions;
use crate::engine::delivery::pages::{self, Reason};
use crate::engine::{DATABASE_RETRY, Result};
use crate::pagers::{Page, Service};
use crate::platforms::{Fault, Links, backoff};
use crate::secrets;
use crate::store::{self, Topic, outbox};
use crate::text::clip;

/// Each try that got no answer may have woken someone.
const MOST_DOUBTS: u32 = 5;
/// These keep a page within what every service takes.
const MOST_LINES: usize = 5;
const LINE_CHARS: usize = 160;

/// Whether it has rung, and the receipt if the service repeats it.
type Sent = (bool, Option<String>);

impl Paging {
    pub(super) async fn send(&self) {
        let mut changes = self.engine.store.wakeups.watch(Topic::Pages);
        let (mut running, mut busy) = (FuturesUnordered::new(), HashSet::new());
        let pagers = async || {
            let (db, mut all) = (&mut *self.engine.read().await?, Vec::new());
            for &service in Service::VARIANTS {
                all.extend(outbox::rooms(db, service.platform()).await?.into_iter().map(|room| (service, room)));
            }
            Ok(all)
        };
        loop {
            // Those under way go on meanwhile, since they may hold what this read waits for.
            let found = tokio::select! {
                found = self.engine.persist(pagers) => found.unwrap_or_default(),
                Some(done) = running.next() => {
                    busy.remove(&done);
                    continue;
                }
            };
            for (service, room) in found.into_iter().filter(|pager| busy.insert(*pager)) {
                running.push(async move {
                    while let Err(error) = self.drain(service, room).await {
                        tracing::warn!(%error, %service, "pages are held up");
                        tokio::time::sleep(DATABASE_RETRY).await;
                    }
                    (service, room)
                });
            }
            tokio::select! {
                () = changes.changed() => {}
                Some(done) = running.next() => drop(busy.remove(&done)),
            }
        }
    }

    async fn drain(&self, service: Service, room: RoomId) -> Result<()> {
        let (engine, mut failures) = (&self.engine, 0);
        loop {
            let known = stored_sirens(engine).await?;
            // A stop that keeps failing must not hold up a page.
            let front =
                outbox::front(&mut *engine.read().await?, service.platform(), room, pages::MOST_SIRENS as i64).await?;
            let Some(mut queued) = front.into_iter().min_by_key(|it| it.item.ring == Ring::Silent) else {
                return Ok(());
            };
            let Post::Page(key) = queued.item.post.clone() else { return Ok(()) };
            let fault = match self.update(service, &queued, &key).await? {
                Ok((has_rung, receipt)) => {
                    failures = 0;
                    let record =
                        || engine.operate(async |op| pages::sent(op, &queued, &key, has_rung, receipt.clone()).await);
                    engine.persist(record).await;
                    continue;
                }
                Err(fault) => fault,
            };
            tracing::warn!(%service, person = %key.person, "a page failed: {fault}");
            let progress = &mut queued.item.progress;
            progress.doubts += u32::from(matches!(fault, Fault::InDoubt(_)));
            progress.uncertain |= matches!(fault, Fault::InDoubt(_) | Fault::ServerError(_));
            let is_last = !fault.is_transient()
                || progress.doubts >= MOST_DOUBTS
                || later(queued.item.queued_at, SOUNDS_FOR) <= engine.clock.now();
            failures += 1;
            let next_try = engine.clock.uptime() + backoff::after(failures);
            engine
                .operate(async |op| {
                    outbox::update(&mut op.tx, &queued).await?;
                    pages::failed(op, &queued, &key, &fault.to_string(), is_last).await
                })
                .await?;
            if !is_last {
                // The outage may be over, and a new emergency doesn't wait to find out.
                let mut sirens = self.sirens.subscribe();
                let is_new = |siren: &Siren| {
                    let is_same = |old: &Siren| old.key == siren.key && old.queued_at == siren.queued_at;
                    siren.key.person == key.person && !known.iter().any(is_same)
                };
                let new_siren = async {
                    while !stored_sirens(engine).await?.iter().any(is_new) {
                        drop(sirens.changed().await);
                    }
                    Result::<()>::Ok(())
                };
                tokio::select! {
                    () = engine.clock.sleep_until(next_try) => {}
                    found = new_siren => found?,
                }
            }
        }
    }

    /// Makes the one call that the pager needs, as things stand now.
    async fn update(&self, service: Service, queued: &Queued, key: &SirenKey) -> Result<Result<Sent, Fault>> {
        let (item, now) = (&queued.item, self.engine.clock.now());
        let address = self.config.pager(&key.person, service);
        let client = match self.client(service) {
            Ok(client) => client,
            Err(fault) => return Ok(Err(fault)),
        };
        if item.ring == Ring::Silent {
            return Ok(client.silence(address, key).await.map(|()| (false, None)));
        }
        let Some(address) = address else { return Ok(Ok((false, None))) };
        let mut db = self.engine.read().await?;
        let all = pages::sirens(&mut db).await?;
        let Some(siren) = all.iter().find(|siren| siren.key == *key) else { return Ok(Ok((false, None))) };
        let reasons = pages::reasons(&mut db, &self.config, siren).await?;
        drop(db);
        if reasons.is_empty() || all.iter().any(|other| other.covers(siren, now)) {
            return Ok(Ok((!reasons.is_empty(), None)));
        }
        let page = self.page(siren, &reasons, item.may_be_posted(self.held_since)).await;
        Ok(client.send(address, &page, &self.config.base).await.map(|receipt| (true, receipt)))
    }

    async fn page(&self, siren: &Siren, reasons: &[Reason], may_repeat: bool) -> Page {
        let (what, request) = match reasons {
            _ if siren.tested_from.is_some() => ("a test page".into(), None),
            [Reason::Request(request)] => (format!("urgent {} from {}", request.kind, request.from), Some(&request.id)),
            [Reason::News(_)] => ("something urgent".into(), None),
            several => (counted(several.len(), "urgent item"), None),
        };
        let line = |reason: &Reason| match reason {
            Reason::Request(request) => clip(&secrets::redact(&request.title), LINE_CHARS),
            Reason::News(words) => clip(&secrets::redact(words), LINE_CHARS),
        };
        Page {
            heading: clip(&format!("🚨 {}: {what}", siren.team), LINE_CHARS),
            text: Vec::from_iter(reasons.iter().take(MOST_LINES).map(line)).join("\n"),
            link: self.link(siren, request).await,
            key: siren.key.clone(),
            code: siren.code.clone(),
            may_repeat,
        }
    }
}

/// The page leaves after this long, whether or not its card has arrived in a chat.
const FOR_CARD: Duration = Duration::from_millis(400);

pub(super) type CardLinks = parking_lot::Mutex<HashMap<(Platform, RoomId), Option<Links>>>;

impl Paging {
    /// The card in the web inbox. Where that has no public address, the card in a chat is better if there is one in time.
    async fn link(&self, siren: &Siren, request: Option<&RequestId>) -> String {
        let inbox = sessions::inbox_url(&self.engine);
        let Some(request) = request else { return inbox };
        let in_chat = match self.config.server.public_url {
            Some(_) => None,
            None => tokio::select! {
                link = self.link_in_chat(siren, request) => link,
                () = self.engine.clock.sleep_until(crate::domain::later(siren.queued_at, FOR_CARD)) => None,
            },
        };
        in_chat.unwrap_or_else(|| format!("{inbox}/requests/{request}"))
    }

    async fn link_in_chat(&self, siren: &Siren, request: &RequestId) -> Option<String> {
        let (engine, team) = (&self.engine, self.config.teams.get(&siren.team)?);
        let mut platforms = self.config.platforms_of(team, &siren.key.person);
        platforms.retain(|platform| team.chats.iter().any(|own| own.chat.platform == *platform));
        platforms.retain(|platform| engine.health.connection(*platform).is_none_or(|it| it.problem.is_none()));
        let platform = *platforms.first()?;
        let is_card =
            |it: &TrackedMessage| it.chat.platform == platform && !it.direct && matches!(it.role, Role::Card { .. });
        let read =
            async || Ok(store::messages::of(&mut *engine.read().await?, request).await?.into_iter().rfind(is_card));
        let card = engine.wait_for(Topic::Request(request.clone()), std::future::pending(), read, Option::is_some);
        let TrackedMessage { chat, posted, .. } = card.await.ok()??;
        let known = self.links.lock().get(&(platform, chat.room)).cloned();
        let links = match known {
            Some(links) => links,
            None => self.config.bot(platform)?.connect(engine.clock.clone()).ok()?.links(chat.room).await.ok()?,
        };
        self.links.lock().insert((platform, chat.room), links.clone());
        links.map(|link| link(posted))
    }
}
