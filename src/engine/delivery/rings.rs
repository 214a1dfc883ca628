//! Carries out the ring rule: marks the copies that ring, and falls back on another route.

use std::time::Duration;

use super::posting::{Callees, Draft, Target};
use super::{bundles, quiet};
use crate::config::{Config, Team};
use crate::domain::ring::{self, Call, Callee, Route, Setting, Timing, Verdict};
use crate::domain::{
    Attention, CallId, CallList, Chat, Destination, Fallback, ListEntry, Matter, Occasion, OutboxItem, PersonName,
    Post, Priority, Ring, Span, Time, Timer, distinct,
};
use crate::engine::{Op, Result};
use crate::store::{self, Db, receipts, values};

/// For the copy that rings to arrive.
const TO_ARRIVE: Span = Span(Duration::from_secs(30));

/// Each person that one copy rings, or `None` for whoever is there, and their other chats.
type Rung = Vec<(Option<PersonName>, Vec<Chat>)>;

/// Sets the `ring` of each of the `items`, which are the draft's copies for the `targets`.
pub(super) async fn assign(
    op: &mut Op,
    team: &Team,
    draft: &Draft,
    targets: &[Target],
    items: &mut [OutboxItem],
) -> Result<()> {
    if let (Priority::Urgent, Callees::People(people)) = (draft.priority, &draft.callees)
        && !people.is_empty()
    {
        // Every copy rings, but a card also names those who are away.
        let ring = Ring::For { call: CallId::new(), people: people.clone(), is_partial: false };
        items.iter_mut().for_each(|item| item.ring = ring.clone());
    }
    if draft.priority != Priority::Normal {
        return Ok(());
    }
    items.iter_mut().for_each(|item| item.ring = Ring::Silent);
    let people = match &draft.callees {
        Callees::Nobody => return Ok(()),
        Callees::People(people) if !people.is_empty() => people,
        Callees::People(_) | Callees::Everyone => &op.availability().await?.callable(&team.members, op.now),
    };
    let config = op.config.clone();
    let chats: Vec<_> = targets.iter().map(|target| target.listed_as(&config)).collect();
    let routes: Vec<_> = targets.iter().map(|target| route(&config, team, draft, target)).collect();
    let call = Call {
        now: op.now,
        timing: draft.timing,
        bundle: team.patience.bundle.0,
        expires_at: draft.expires_at,
        attempt: draft.attempt,
        is_for_all: draft.callees == Callees::Everyone,
    };
    let verdicts = call.decide(&callees(op, team, people).await?, &routes);
    let reachable = verdicts.iter().filter(|verdict| **verdict != Verdict::Unreachable).count();
    // Those who are away hear a group's sound too, so a call for all the others says whom it is for.
    let reachable =
        if draft.callees == Callees::Everyone { reachable + team.members.len() - people.len() } else { reachable };
    let list = match (&draft.post, &draft.matter) {
        (Post::List(list), _) => list.clone(),
        (_, matter) => {
            let entry = matter.clone().map(|matter| ListEntry { matter, people: people.clone(), chats: chats.clone() });
            CallList::of(Occasion::Bundle, entry)
        }
    };

    let mut rung = vec![Rung::new(); items.len()];
    let mut ring_at = |person: Option<&PersonName>, own: &[usize]| {
        let Some((first, others)) = own.split_first() else { return };
        // News is not worth a direct message.
        let has_requests = list.entries.iter().any(|entry| matches!(entry.matter, Matter::Request(_)));
        let direct = person.filter(|_| has_requests).into_iter().flat_map(|person| {
            config.platforms_of(team, person).into_iter().filter_map(|platform| config.direct_chat(person, platform))
        });
        let mut spare =
            distinct(others.iter().map(|index| chats[*index]).chain(direct).filter(|chat| *chat != chats[*first]));
        // When one chat is stuck, its whole platform often is.
        spare.sort_by_key(|chat| chat.platform == chats[*first].platform);
        rung[*first].push((person.cloned(), spare));
    };
    if people.is_empty() && quiet::until(&mut op.tx, team, op.now).await?.is_none() {
        ring_at(None, &ring::team_chats(&routes));
    }
    let mut waiting = Vec::new();
    for (person, verdict) in people.iter().zip(verdicts) {
        match verdict {
            Verdict::Ring(own) => {
                ring_at(Some(person), &own);
                if draft.timing != Timing::Answer {
                    let stored = values::attention(person);
                    let attention = stored.get(&mut op.tx).await?.unwrap_or_default();
                    stored.set(&mut op.tx, &Attention { rung_at: Some(op.now), ..attention }).await?;
                }
            }
            Verdict::Bundle(end) => waiting.push((person.clone(), end)),
            Verdict::Quiet | Verdict::Unreachable => {}
        }
    }
    let call = CallId::new();
    for (item, routes) in items.iter_mut().zip(rung).filter(|(_, routes)| !routes.is_empty()) {
        let is_partial = routes.len() < reachable;
        ring_with(
            op,
            item,
            Fallback { call: call.clone(), team: team.name.clone(), list: list.clone(), routes },
            is_partial,
        )
        .await?;
    }
    bundles::add(op, &team.name, list, waiting).await
}

fn route(config: &Config, team: &Team, draft: &Draft, target: &Target) -> Route {
    let owner = target.owner.as_ref().or(config.owner_of(target.chat));
    let listed = if let Post::List(list) = &draft.post { Some(list.people_in(target.chat)) } else { None };
    let setting = match target.destination {
        Destination::Direct => Setting::DirectMessage,
        _ if team.has_chat(&target.chat) => Setting::TeamChat,
        _ => Setting::Conversation,
    };
    Route { platform: target.chat.platform, setting, readers: owner.map(|owner| vec![owner.clone()]).or(listed) }
}

async fn callees(op: &mut Op, team: &Team, people: &[PersonName]) -> Result<Vec<Callee>> {
    let mut callees = Vec::new();
    for person in people {
        callees.push(Callee {
            name: person.clone(),
            platforms: op.config.platforms_of(team, person),
            rung_at: values::attention(person).get(&mut op.tx).await?.and_then(|attention| attention.rung_at),
            is_quiet: quiet::until_for(&mut op.tx, &op.config, team, person, op.now).await?.is_some(),
        });
    }
    Ok(callees)
}

async fn ring_with(op: &mut Op, item: &mut OutboxItem, mut fallback: Fallback, is_partial: bool) -> Result<()> {
    let people = fallback.routes.iter().filter_map(|(person, _)| person.clone()).collect();
    item.ring = Ring::For { call: fallback.call.clone(), people, is_partial };
    fallback.routes.retain(|(_, chats)| !chats.is_empty());
    if !matches!(item.post, Post::List(_)) {
        fallback.list.occasion = Occasion::Rerouted(item.chat.platform);
    }
    if !fallback.routes.is_empty() {
        op.set_timer_in(&Timer::Reroute(item.id.clone(), Some(Box::new(fallback))), TO_ARRIVE).await?;
    }
    Ok(())
}

/// Rings each person on their next route.
pub async fn reroute(op: &mut Op, fallback: &Fallback) -> Result<()> {
    let team = op.config.team(&fallback.team)?;
    let draft = Draft::new(Post::List(fallback.list.clone()), Priority::Normal).awaited();
    let mut routes = fallback.routes.clone();
    // The config may have changed since.
    let is_known = |chat: &Chat| {
        team.has_chat(chat) || op.config.owner_of(*chat).is_some_and(|owner| team.members.contains(owner))
    };
    routes.iter_mut().for_each(|(_, chats)| chats.retain(is_known));
    for chat in distinct(routes.iter().filter_map(|(_, chats)| chats.first().copied())) {
        let here = routes.iter().filter(|(_, chats)| chats.first() == Some(&chat));
        let routes = here.map(|(person, chats)| (person.clone(), chats[1..].to_vec())).collect();
        let mut item = draft.item(op, Some(&team), chat, Target::top(&team, chat).destination);
        ring_with(op, &mut item, Fallback { routes, ..fallback.clone() }, true).await?;
        store::outbox::push(&mut op.tx, &item).await?;
    }
    Ok(())
}

/// The item will not arrive, so there is nothing to wait for.
pub(super) async fn reroute_now(op: &mut Op, item: &OutboxItem) -> Result<()> {
    if let Some((_, timer)) = store::timers::find(&mut op.tx, &Timer::Reroute(item.id.clone(), None)).await? {
        store::timers::set(&mut op.tx, &timer, op.now).await?;
    }
    Ok(())
}

fn receipt(call: &CallId, person: Option<&PersonName>) -> String {
    format!("rung/{}/{}", call.as_str(), person.map(PersonName::key).unwrap_or_default())
}

/// Those who are called by a copy, each as in [`Rung`].
fn called(people: &[PersonName]) -> impl Iterator<Item = Option<&PersonName>> {
    people.iter().map(Some).chain(people.is_empty().then_some(None))
}

/// Notes that the item has arrived, so that no other route rings for it.
pub async fn arrived(op: &mut Op, item: &OutboxItem) -> Result<()> {
    let (Ring::For { call, people, .. }, Priority::Normal) = (&item.ring, item.priority) else { return Ok(()) };
    for person in called(people) {
        receipts::add(&mut op.tx, &receipt(call, person), op.now, &()).await?;
    }
    Ok(store::timers::cancel(&mut op.tx, &Timer::Reroute(item.id.clone(), None)).await?)
}

/// Whom a message rings as it is sent.
#[derive(Clone, Debug, PartialEq)]
pub enum Sound {
    None,
    /// With the mentions that it has.
    Everyone,
    For {
        people: Vec<PersonName>,
        is_partial: bool,
    },
}

impl Sound {
    /// For one message that stands for two.
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::For { people, is_partial }, Self::For { people: others, is_partial: is_other_partial }) => {
                Self::For {
                    people: distinct(people.into_iter().chain(others)),
                    is_partial: is_partial && is_other_partial,
                }
            }
            (Self::None, sound) | (sound, Self::None) => sound,
            _ => Self::Everyone,
        }
    }
}

/// An item may be late, so this leaves out whoever has been rung by another route or has gone quiet since.
pub async fn sound(db: &mut Db, config: &Config, item: &OutboxItem, now: Time) -> Result<Sound> {
    let team = item.team.as_ref().and_then(|team| config.teams.get(team));
    let (team, call, people, is_partial) = match (item.priority, &item.ring, team) {
        (Priority::Low, ..) | (_, Ring::Silent, _) => return Ok(Sound::None),
        (Priority::Urgent, Ring::For { people, .. }, _) => {
            return Ok(Sound::For { people: people.clone(), is_partial: false });
        }
        (Priority::Urgent, ..) | (.., None) => return Ok(Sound::Everyone),
        (_, Ring::ByPriority, Some(team)) => (team, None, &[][..], false),
        (_, Ring::For { call, people, is_partial }, Some(team)) => (team, Some(call), people.as_slice(), *is_partial),
    };
    let mut left = Vec::new();
    for person in called(people) {
        let quiet = match person {
            Some(person) => quiet::until_for(db, config, team, person, now).await?,
            None => quiet::until(db, team, now).await?,
        };
        let was_rung = match call {
            Some(call) => receipts::find::<()>(db, &receipt(call, person)).await?.is_some(),
            None => false,
        };
        left.extend((quiet.is_none() && !was_rung).then(|| person.cloned()));
    }
    let is_partial = is_partial || left.len() < people.len();
    Ok(match left.into_iter().collect::<Option<Vec<_>>>() {
        None => Sound::Everyone,
        Some(people) if people.is_empty() => Sound::None,
        Some(people) => Sound::For { people, is_partial },
    })
}
