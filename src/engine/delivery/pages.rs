//! Pages the people whom an emergency calls, and stops each siren that is no longer needed. Like a card, a page is a
//! view of stored state: its outbox item only says that a pager is out of date.

use super::draft::Draft;
use super::{fallbacks, posting};
use crate::config::{Config, Team};
use crate::domain::attention::siren::{Siren, SirenKey, pager_chat};
use crate::domain::requests::summary::Summary;
use crate::domain::{
    Destination, Event, EventKind, Fallback, ListItem, Note, OutboxItem, PersonName, Post, Priority, Queued, Ring,
    State, TeamName, Time, Via,
};
use crate::engine::{Engine, Op, Result};
use crate::pagers::Service;
use crate::store::{self, Db, Topic, facts, outbox};
use crate::wire::PagerStatus;

/// Beyond these, the oldest is stopped.
pub const MOST_SIRENS: usize = 300;

/// What a page still has to say.
pub enum Reason {
    Request(Box<Summary>),
    News(String),
}

pub async fn sirens(db: &mut Db) -> store::Result<Vec<Siren>> {
    Ok(facts::sirens().get(db).await?.unwrap_or_default())
}

async fn save(op: &mut Op, sirens: &Vec<Siren>) -> Result<()> {
    op.tx.wake(Topic::Pages);
    Ok(facts::sirens().set(&mut op.tx, sirens).await?)
}

/// Pages each of `people` on all their pagers, unless this call has done so. Returns whether that was anyone.
pub(super) async fn call(op: &mut Op, team: &Team, call: &mut Fallback, people: &[PersonName]) -> Result<bool> {
    if !call.is_urgent {
        return Ok(false);
    }
    let items = match call.direct.as_ref().and_then(Post::request) {
        Some(id) => vec![ListItem::Request(id.clone())],
        None => call.list.entries.iter().map(|entry| entry.listed.clone()).collect(),
    };
    let tag = if let [ListItem::Request(id)] = &items[..] { id.to_string() } else { call.call.to_string() };
    let (config, before) = (op.config.clone(), call.attempts.len());
    for person in people.iter().filter(|_| !items.is_empty()) {
        for pager in config.pagers_of(person).iter().map(|address| address.service().platform()) {
            let chat = pager_chat(person, pager);
            if call.attempts.iter().all(|attempt| attempt.chat != chat) {
                call.add(Some(person), &[chat]);
                let key = SirenKey { person: person.clone(), pager, tag: tag.clone() };
                let ring = Ring::For { call: call.call.clone(), people: vec![person.clone()], is_spare: false };
                sound(op, Siren::new(key, team.name.clone(), items.clone(), op.now), ring).await?;
            }
        }
    }
    Ok(call.attempts.len() > before)
}

/// Starts the siren, or sounds the one with its key again.
pub async fn sound(op: &mut Op, mut siren: Siren, ring: Ring) -> Result<()> {
    let mut all = sirens(&mut op.tx).await?;
    if let Some(earlier) = all.extract_if(.., |other| other.key == siren.key).next() {
        (siren.code, siren.receipt) = (earlier.code, earlier.receipt);
    }
    mark_stale(op, &siren, ring).await?;
    all.push(siren);
    for oldest in all.drain(..all.len().saturating_sub(MOST_SIRENS)).collect::<Vec<_>>() {
        mark_stale(op, &oldest, Ring::Silent).await?;
    }
    save(op, &all).await
}

async fn mark_stale(op: &mut Op, Siren { key, team, .. }: &Siren, ring: Ring) -> Result<()> {
    let draft = Draft::new(Post::Page(key.clone()), Priority::Urgent).replacing(format!("page/{}", key.tag));
    let item = draft.item(op, None, pager_chat(&key.person, key.pager), Destination::Direct);
    let mut item = OutboxItem { team: Some(team.clone()), ring, ..item };
    // The item that it replaces may be on its way, or may have been about to stop an earlier page.
    item.progress.uncertain = outbox::find(&mut op.tx, &item.id).await?.is_some();
    Ok(outbox::push(&mut op.tx, &item).await?)
}

/// Takes these out of all the team's sirens.
pub async fn silence(op: &mut Op, team: &TeamName, seen_to: &[ListItem]) -> Result<()> {
    let mut all = sirens(&mut op.tx).await?;
    if all.is_empty() {
        return Ok(());
    }
    all.iter_mut().filter(|siren| siren.team == *team).for_each(|it| it.items.retain(|item| !seen_to.contains(item)));
    stop(op, all, |siren| siren.items.is_empty()).await
}

async fn stop(op: &mut Op, mut all: Vec<Siren>, is_over: impl Fn(&Siren) -> bool) -> Result<()> {
    for siren in all.extract_if(.., |siren| is_over(siren)).collect::<Vec<_>>() {
        mark_stale(op, &siren, Ring::Silent).await?;
    }
    save(op, &all).await
}

/// What of the siren's items nobody has seen to.
pub async fn reasons(db: &mut Db, config: &Config, siren: &Siren) -> store::Result<Vec<Reason>> {
    let (mut reasons, person) = (Vec::new(), &siren.key.person);
    let Some(team) = config.teams.get(&siren.team).filter(|team| team.members.contains(person)) else {
        return Ok(reasons);
    };
    for item in &siren.items {
        reasons.extend(match item {
            ListItem::Request(id) => store::requests::summary(db, id)
                .await?
                .filter(|request| request.state == State::Open && !request.has_vote_of(person, &team.authority()))
                .map(|request| Reason::Request(request.into())),
            ListItem::News(words) => Some(Reason::News(words.clone())),
            ListItem::Task(_) => None,
        });
    }
    Ok(reasons)
}

async fn needless(db: &mut Db, config: &Config, now: Time) -> store::Result<Vec<Siren>> {
    let mut found = Vec::new();
    for siren in sirens(db).await? {
        let is_removed = Service::of(siren.key.pager).is_none_or(|it| config.pager(&siren.key.person, it).is_none());
        if is_removed || siren.ends_at() <= now || reasons(db, config, &siren).await?.is_empty() {
            found.push(siren);
        }
    }
    Ok(found)
}

/// Stops the sirens that are needless by now, and returns the others. Since it goes by what is stored, no crash can
/// leave one sounding.
pub async fn review(engine: &Engine) -> Result<Vec<Siren>> {
    if !needless(&mut *engine.read().await?, &engine.config(), engine.clock.now()).await?.is_empty() {
        let stop_them = async |op: &mut Op| {
            let (all, over) = (sirens(&mut op.tx).await?, needless(&mut op.tx, &op.config, op.now).await?);
            for siren in &over {
                let what = format!("was not acknowledged on {}.", title(&siren.key));
                tell_tester(op, siren, Note::new("⚠️", "Your test page", what)).await?;
            }
            stop(op, all, |siren| over.contains(siren)).await
        };
        engine.operate(stop_them).await?;
    }
    Ok(sirens(&mut *engine.read().await?).await?)
}

pub fn title(key: &SirenKey) -> &'static str {
    Service::of(key.pager).map_or("a pager", Service::title)
}

pub async fn tell_tester(op: &mut Op, siren: &Siren, note: Note) -> Result<()> {
    let Some((chat, place)) = siren.tested_from else { return Ok(()) };
    Draft::note(note, Priority::Low).awaited().queue(op, None, chat, Destination::At(place)).await
}

/// The pager is up to date. A `receipt` is that of a page which the service now repeats.
pub async fn sent(op: &mut Op, queued: &Queued, key: &SirenKey, has_rung: bool, receipt: Option<String>) -> Result<()> {
    let mut all = sirens(&mut op.tx).await?;
    if let Some(siren) = all.iter_mut().find(|siren| siren.key == *key && has_rung) {
        siren.receipt = receipt.map(|receipt| (receipt, op.now)).or(siren.receipt.take());
        // A command can't be acknowledged or stopped, so that is all there is to its test.
        if siren.tested_from.is_some() && Service::of(key.pager) == Some(Service::Command) {
            tell_tester(op, siren, Note::new("✅", "Your page command", "has run without an error.")).await?;
            all.retain(|siren| siren.key != *key);
        }
        save(op, &all).await?;
    }
    let is_stop = queued.item.ring == Ring::Silent;
    if has_rung || is_stop {
        facts::pager_problem(queued.item.chat, is_stop).set(&mut op.tx, &None).await?;
    }
    outbox::remove(&mut op.tx, queued).await?;
    fallbacks::arrived(op, &queued.item, has_rung).await
}

/// Notes why a try failed. After the last try the item is dropped, since a late page would wake someone for nothing.
pub async fn failed(op: &mut Op, queued: &Queued, key: &SirenKey, cause: &str, is_last: bool) -> Result<()> {
    let (item, is_stop) = (&queued.item, queued.item.ring == Ring::Silent);
    let problem = facts::pager_problem(item.chat, is_stop);
    let is_news = problem.get(&mut op.tx).await?.flatten().is_none();
    let what = if is_stop { "may go on being paged" } else { "could not be paged" };
    problem
        .set(&mut op.tx, &Some(if is_stop { format!("a page can't be stopped: {cause}") } else { cause.into() }))
        .await?;
    let test = sirens(&mut op.tx).await?.into_iter().find(|it| it.key == *key && it.tested_from.is_some());
    if let Some(Ok(team)) = item.team.as_ref().map(|team| op.config.team(team)).filter(|_| is_news || is_last) {
        let event = Event { via: Via::Chat(key.pager), ..Event::new(EventKind::DeliveryFailed, &team.name, op.now) };
        op.record(event.saying(format!("{} {what}: {cause}", key.person))).await?;
        let note = Note::new("⚠️", &key.person, format!("{what}: {cause}"));
        match test {
            Some(siren) => tell_tester(op, &siren, note).await?,
            None if is_news => posting::announce(op, &team, note, Priority::Low).await?,
            None => {}
        }
    }
    if is_last {
        outbox::remove(&mut op.tx, queued).await?;
        let mut all = sirens(&mut op.tx).await?;
        all.retain(|siren| siren.key != *key || siren.tested_from.is_none());
        save(op, &all).await?;
        fallbacks::refused(op, item).await?;
    }
    Ok(())
}

/// Each pager of these people.
pub async fn status(db: &mut Db, config: &Config, people: &[PersonName]) -> store::Result<Vec<PagerStatus>> {
    const COUNTED: i64 = 100;
    let mut all = Vec::new();
    for person in people {
        for service in config.pagers_of(person).iter().map(|address| address.service()) {
            let chat = pager_chat(person, service.platform());
            let unusable = config.pager_settings(service).err().map(|fault| fault.to_string());
            let of_page = facts::pager_problem(chat, false).get(db).await?.flatten();
            all.push(PagerStatus {
                person: person.clone(),
                service: chat.platform,
                pending: outbox::front(db, chat.platform, chat.room, COUNTED).await?.len(),
                problem: unusable.or(of_page).or(facts::pager_problem(chat, true).get(db).await?.flatten()),
            });
        }
    }
    Ok(all)
}
