//! The one path from a post to a phone. Every kind takes it: whom it calls, on which routes, and which copies ring.

use futures::future::BoxFuture;

use super::draft::{Callees, Draft};
use super::routes::{add_direct_chats, callees, in_order_of_trial, routes};
use super::targets::{Target, direct_chats};
use super::{bundles, fallbacks, gathering, pages, quiet};
use crate::config::{Config, Team};
use crate::domain::attention::fallback::Scope;
use crate::domain::attention::ring::{self, Callee, RingRule, Timing, Verdict};
use crate::domain::{
    Addressee, Attention, Chat, Fallback, ListEntry, Occasion, PersonName, Post, Priority, Ring, RingList, Subject,
    distinct,
};
use crate::engine::{Op, Result};
use crate::store::facts;

/// Queues a copy for each of the `targets`, and for the direct chats that the call needs. Returns the targets' chats,
/// which were chosen by `subject`.
///
/// It is boxed since most operations lead here, and each would otherwise hold the room that this needs.
pub(super) fn post<'a>(
    op: &'a mut Op,
    team: &'a Team,
    subject: Option<Subject>,
    targets: Vec<Target>,
    draft: Draft,
) -> BoxFuture<'a, Result<Vec<Chat>>> {
    Box::pin(queue_copies(op, team, subject, targets, draft))
}

async fn queue_copies(
    op: &mut Op,
    team: &Team,
    subject: Option<Subject>,
    mut targets: Vec<Target>,
    mut draft: Draft,
) -> Result<Vec<Chat>> {
    let (chosen, config) = (Vec::from_iter(targets.iter().map(|target| target.chat)), op.config.clone());
    let mut people = called(op, team, &draft).await?;
    if let Some(called) = people.as_deref().filter(|_| draft.priority == Priority::Urgent && draft.is_gathered) {
        let list = as_list(&config, &draft, if draft.callees == Callees::Everyone { &[] } else { called }, &targets);
        if gathering::holds(op, team, list, &draft.senders).await? {
            // The gathered ring says all that a repeat would.
            if draft.post.while_waiting().is_some() {
                return Ok(chosen);
            } else if targets.is_empty() {
                add_direct_chats(&config, &mut targets, called);
            }
            // No copy rings, and at this priority none is sent where it would have to.
            (draft.priority, people) = (Priority::Normal, None);
        }
    }
    let mut fallback = None;
    if let Some(people) = &people {
        let written = written_to(op, team, &draft, people, &targets).await?;
        add_direct_chats(&config, &mut targets, &written);
        let call = fallback.insert(assign(op, team, &draft, people, &targets).await?);
        pages::call(op, team, call, people).await?;
    }
    for (index, target) in targets.iter().enumerate() {
        let mut item = target.item(op, team, &draft);
        item.ring = fallback.as_ref().map_or(Ring::Silent, |call| ring_in(call, target.listed_as(&config)));
        if index < chosen.len() {
            item.chosen_by = subject.filter(|_| !item.is_unlisted).map(|subject| (subject, chosen.clone()));
        } else if let Some(card) = &draft.card {
            item.post = card.clone();
        }
        // A bundle or a reminder says nothing new, so it goes only where it rings.
        let is_only_to_ring = matches!(item.post, Post::List(RingList { occasion: Occasion::Bundle, .. }))
            || item.post.while_waiting().is_some() && draft.priority != Priority::Low;
        if item.ring != Ring::Silent || !is_only_to_ring {
            fallbacks::push(op, team, &item).await?;
        }
    }
    if let Some(fallback) = fallback {
        fallbacks::begin(op, team, fallback).await?;
    }
    Ok(chosen)
}

/// `None` if it rings nobody. Without any people, it is for whoever is in the team's chat.
async fn called(op: &mut Op, team: &Team, draft: &Draft) -> Result<Option<Vec<PersonName>>> {
    if draft.priority == Priority::Low || draft.callees == Callees::Nobody {
        return Ok(None);
    }
    let (availability, is_urgent) = (op.availability().await?, draft.priority == Priority::Urgent);
    let mut people = if let Callees::People(people) = &draft.callees { people.clone() } else { Vec::new() };
    if people.is_empty() && is_urgent {
        people = team.ladder(&Addressee::People, draft.priority, &availability, op.now).first_called();
    }
    if people.is_empty() {
        people = availability.callable(&team.members, op.now);
    }
    let list = as_list(&op.config, draft, &people, &[]);
    fallbacks::add_substitutes(op, team, &mut people, &list, is_urgent).await?;
    Ok(Some(people))
}

/// What stands for the draft where it is not shown whole.
fn as_list(config: &Config, draft: &Draft, people: &[PersonName], targets: &[Target]) -> RingList {
    if let Some(list) = draft.post.list() {
        return list.clone();
    }
    let chats = targets.iter().map(|target| target.listed_as(config)).collect();
    let entry = draft.listed.clone().map(|listed| ListEntry { listed, people: people.into(), chats });
    RingList::of(Occasion::Bundle, entry)
}

/// Those of `people` who get a direct message: all for something urgent, and for a request whoever sees it nowhere else.
async fn written_to(
    op: &mut Op,
    team: &Team,
    draft: &Draft,
    people: &[PersonName],
    targets: &[Target],
) -> Result<Vec<PersonName>> {
    if draft.priority == Priority::Urgent {
        return Ok(people.into());
    }
    if !as_list(&op.config, draft, people, &[]).has_requests() {
        return Ok(Vec::new());
    }
    let routes = routes(&op.config, team, draft.post.list(), targets);
    let is_written = |person: &Callee| person.routes(&routes).is_empty() || draft.is_personal && !person.is_quiet;
    Ok(callees(op, team, people).await?.into_iter().filter(is_written).map(|person| person.name).collect())
}

/// Applies the ring rule. What it returns says whom each chat rings, and what follows if that fails.
async fn assign(
    op: &mut Op,
    team: &Team,
    draft: &Draft,
    people: &[PersonName],
    targets: &[Target],
) -> Result<Fallback> {
    let config = op.config.clone();
    let list = as_list(&config, draft, people, targets);
    let is_urgent = draft.priority == Priority::Urgent;
    let mut fallback = Fallback {
        call: draft.call.clone(),
        team: team.name.clone(),
        // News that is not urgent is not worth a direct message.
        direct: draft.card.clone().or((is_urgent && draft.post.list().is_none()).then(|| draft.post.clone())),
        list,
        routes: Vec::new(),
        attempts: Vec::new(),
        scope: Scope::Called,
        is_urgent,
        has_rung: false,
        missed: Vec::new(),
        senders: draft.senders.clone(),
        since: op.now,
    };
    let call = RingRule {
        now: op.now,
        timing: if is_urgent { Timing::Urgent } else { draft.timing },
        bundle: team.patience.bundle.0,
        expires_at: draft.expires_at,
        attempt: draft.attempt,
        is_for_all: draft.callees == Callees::Everyone,
    };
    let routes = routes(&config, team, draft.post.list().filter(|_| !is_urgent), targets);
    let chats = |own: &[usize]| Vec::from_iter(own.iter().map(|index| targets[*index].listed_as(&config)));
    if people.is_empty() && (is_urgent || quiet::until(&mut op.tx, team, op.now).await?.is_none()) {
        fallback.add(None, &chats(&ring::team_chats(&routes)));
    }
    let mut waiting = Vec::new();
    for (person, verdict) in people.iter().zip(call.decide(&callees(op, team, people).await?, &routes)) {
        match verdict {
            Verdict::Ring(own) => {
                let mut own = chats(&own);
                if fallback.list.has_requests() {
                    own = distinct(own.into_iter().chain(direct_chats(&config, std::slice::from_ref(person))));
                }
                fallback.add(Some(person), &in_order_of_trial(own));
                if matches!(call.timing, Timing::Ordinary | Timing::Prompt) {
                    let stored = facts::attention(person);
                    let attention = stored.get(&mut op.tx).await?.unwrap_or_default();
                    stored.set(&mut op.tx, &Attention { rung_at: Some(op.now), ..attention }).await?;
                }
            }
            Verdict::Bundle(end) => waiting.push((person.clone(), end)),
            Verdict::Quiet | Verdict::Unreachable => {}
        }
    }
    bundles::add(op, &team.name, fallback.list.clone(), waiting).await?;
    Ok(fallback)
}

fn ring_in(fallback: &Fallback, chat: Chat) -> Ring {
    let here: Vec<_> = fallback.attempts.iter().filter(|attempt| attempt.chat == chat).collect();
    let people = here.iter().filter_map(|attempt| attempt.person.clone()).collect();
    if here.is_empty() { Ring::Silent } else { Ring::For { call: fallback.call.clone(), people, is_spare: false } }
}
