//! Follows each call until it has rung: on the person's next route, then for others who can act, and at last as a report.

use super::draft::Draft;
use super::targets::{self, Target};
use super::{pages, quiet, routes, sounds, unreached};
use crate::config::Team;
use crate::domain::attention::fallback::{Attempt, Scope};
use crate::domain::requests::summary::Summary;
use crate::domain::{
    Chat, Destination, Fallback, ListItem, Occasion, OutboxItem, PersonName, Post, Priority, Refusal, Ring, RingId,
    RingList, State, TeamName, Time, Timer, distinct, later,
};
use crate::engine::{Engine, Op, Result, Wait};
use crate::store::{self, Db, Topic, facts};
use crate::wire::RingState;

/// With a list in a direct chat.
const MOST_CARDS: usize = 5;

fn timer(call: &RingId, fallback: Option<Fallback>) -> Timer {
    Timer::Reroute(call.to_string(), fallback.map(Box::new))
}

/// The call, if it is still being followed, and when it is next looked at.
async fn find(db: &mut Db, call: &RingId) -> store::Result<Option<(Time, Fallback)>> {
    Ok(match store::timers::find(db, &timer(call, None)).await? {
        Some((due, Timer::Reroute(_, Some(fallback)))) => Some((due, *fallback)),
        _ => None,
    })
}

async fn save(op: &mut Op, fallback: Fallback, due: Time) -> Result<()> {
    Ok(store::timers::set(&mut op.tx, &timer(&fallback.call.clone(), Some(fallback)), due).await?)
}

async fn await_attempts(op: &mut Op, fallback: Fallback) -> Result<()> {
    let due = later(op.now, fallback.patience());
    save(op, fallback, due).await
}

pub(super) async fn begin(op: &mut Op, team: &Team, fallback: Fallback) -> Result<()> {
    match (fallback.attempts.is_empty(), fallback.is_urgent) {
        (false, _) => await_attempts(op, fallback).await,
        (true, true) => widen(op, team, fallback).await,
        // Its people are quiet, or it waits in their bundle.
        (true, false) => Ok(()),
    }
}

/// Tries every route again for one call that has reached nobody, or for all, once whatever is being sent again has had
/// its time. Returns how many that is.
pub async fn retry(op: &mut Op, team: &TeamName, only: Option<&RingId>) -> Result<usize> {
    let mut count = 0;
    for call in unreached::stored(&mut op.tx, team).await? {
        if only.is_none_or(|only| *only == call.call) && is_needed(&mut op.tx, &call).await? {
            await_attempts(op, Fallback { scope: Scope::Called, ..call }).await?;
            count += 1;
        }
    }
    Ok(count)
}

/// Someone has seen the notice, which is as good as a ring.
pub async fn acknowledged(op: &mut Op, team: &TeamName, call: &RingId) -> Result<()> {
    sounds::note_arrival(op, team, call, &[], true).await?;
    call_off(op, call).await
}

async fn call_off(op: &mut Op, call: &RingId) -> Result<()> {
    Ok(store::timers::cancel(&mut op.tx, &timer(call, None)).await?)
}

/// Its attempts have had their time.
pub async fn overdue(op: &mut Op, mut fallback: Fallback) -> Result<()> {
    let team = op.config.team(&fallback.team)?;
    // In a burst of emergencies the phone is ringing already, and this one's turn is near.
    let last_ring = facts::urgent_ring(&team.name).get(&mut op.tx).await?.filter(|_| fallback.is_urgent);
    if let Some(due) = last_ring.map(|at| later(at, fallback.patience())).filter(|due| *due > op.now) {
        return save(op, fallback, due).await;
    }
    note_detour(&mut fallback, None);
    go_on(op, &team, fallback, None).await
}

/// The item will not arrive, so there is nothing to wait for.
pub(super) async fn refused(op: &mut Op, item: &OutboxItem) -> Result<()> {
    let (Ring::For { call, is_spare, .. }, Some(Ok(team))) =
        (&item.ring, item.team.as_ref().map(|it| op.config.team(it)))
    else {
        return Ok(());
    };
    let Some((due, mut fallback)) = find(&mut op.tx, call).await? else {
        return if *is_spare { Ok(()) } else { retry(op, &team.name, Some(call)).await.map(drop) };
    };
    note_detour(&mut fallback, Some(item.chat));
    fallback.refused_in(listed_chat(op, item));
    go_on(op, &team, fallback, Some(due)).await
}

/// The platform has failed on a copy that was to ring, perhaps for its text, so the call's list is tried. It takes the
/// place of a spare copy. It goes beside any other once the call has been given up, since nothing else is then tried.
pub async fn try_list(op: &mut Op, item: &mut OutboxItem) -> Result<()> {
    let (Ring::For { call, people, is_spare }, Some(Ok(team)), None) =
        (&item.ring, item.team.as_ref().map(|it| op.config.team(it)), item.post.list())
    else {
        return Ok(());
    };
    let fallback = match find(&mut op.tx, call).await? {
        Some((_, followed)) => is_spare.then_some(followed),
        None => unreached::stored(&mut op.tx, &team.name).await?.into_iter().find(|it| it.call == *call),
    };
    let (Some(fallback), chat) = (fallback, listed_chat(op, item)) else { return Ok(()) };
    if *is_spare {
        item.post = Post::List(fallback.ringing_list());
        item.progress.generation += 1;
    } else if !std::mem::replace(&mut item.progress.has_list, true) {
        let attempt = |person: Option<&PersonName>| Attempt { person: person.cloned(), chat, is_spare: true };
        queue(op, &team, &fallback, &Vec::from_iter(sounds::called(people).map(attempt))).await?;
    }
    Ok(())
}

/// The item has rung, or has turned out to be needless, so that no other route rings its people.
pub async fn arrived(op: &mut Op, item: &OutboxItem, has_rung: bool) -> Result<()> {
    let (Ring::For { call, people, is_spare }, Some(Ok(team))) =
        (&item.ring, item.team.as_ref().map(|it| op.config.team(it)))
    else {
        return Ok(());
    };
    // A sound that mentions nobody counts only where there is nobody to mention.
    let can_ring = |person: &PersonName| {
        matches!(item.post, Post::Page(_)) || op.config.account(person, item.chat.platform).is_some()
    };
    let is_unknown = |person: &PersonName| !op.config.can_ring(&team, person, item.priority == Priority::Urgent);
    let counts = people.iter().any(can_ring) || team.members.iter().all(is_unknown);
    let has_rung = has_rung && counts;
    sounds::note_arrival(op, &team.name, call, people, has_rung).await?;
    let followed = find(&mut op.tx, call).await?;
    if has_rung {
        unreached::has_rung(op, &team, item, followed.as_ref().map(|(_, fallback)| &fallback.list)).await?;
    }
    let Some((due, mut fallback)) = followed else { return Ok(()) };
    if fallback.is_urgent && !counts {
        // Its people have only pagers, so the call depends on those, and on the spare copies that are on their way.
        let chat = listed_chat(op, item);
        fallback.attempts.retain(|attempt| attempt.chat != chat || attempt.is_spare && !*is_spare);
        return go_on(op, &team, fallback, Some(due)).await;
    }
    fallback.done_in(listed_chat(op, item));
    fallback.has_rung |= has_rung;
    if fallback.attempts.is_empty() || fallback.has_rung && (fallback.is_urgent || fallback.scope != Scope::Called) {
        call_off(op, call).await?;
        return finish(op, &team, fallback).await;
    }
    save(op, fallback, due).await
}

async fn finish(op: &mut Op, team: &Team, fallback: Fallback) -> Result<()> {
    match fallback.left_over() {
        Some(rest) if is_needed(&mut op.tx, &rest).await? => widen(op, team, rest).await,
        _ => Ok(()),
    }
}

/// The item's chat as its call knows it. A conversation's direct chat goes by its person there.
fn listed_chat(op: &Op, item: &OutboxItem) -> Chat {
    match &item.ring {
        Ring::For { people, .. } if item.is_unlisted => {
            people.first().and_then(|person| op.config.direct_chat(person, item.chat.platform)).unwrap_or(item.chat)
        }
        _ => item.chat,
    }
}

/// What rings in place of a post says where that is stuck. A list is repeated as it is.
fn note_detour(fallback: &mut Fallback, refused: Option<Chat>) {
    let is_single = fallback.list.occasion == Occasion::Bundle && fallback.list.entries.len() + fallback.list.more == 1;
    if let Some(platform) = refused.map(|chat| chat.platform).or(fallback.first_platform()).filter(|_| is_single) {
        fallback.list.occasion = Occasion::Rerouted(platform);
    }
}

/// After a refusal, `due` is when the other attempts will have had their time.
async fn go_on(op: &mut Op, team: &Team, mut fallback: Fallback, due: Option<Time>) -> Result<()> {
    call_off(op, &fallback.call).await?;
    if !is_needed(&mut op.tx, &fallback).await? {
        return Ok(());
    }
    fallback.routes.iter_mut().for_each(|(_, chats)| chats.retain(|chat| targets::is_known(&op.config, team, *chat)));
    let next = fallback.next_attempts(due.is_some());
    queue(op, team, &fallback, &next).await?;
    match due {
        _ if !next.is_empty() => await_attempts(op, fallback).await,
        Some(due) if !fallback.attempts.is_empty() => save(op, fallback, due).await,
        _ if fallback.has_rung => finish(op, team, fallback).await,
        _ => widen(op, team, fallback).await,
    }
}

async fn waiting(db: &mut Db, list: &RingList) -> store::Result<Vec<Summary>> {
    let mut requests = Vec::new();
    for id in list.entries.iter().filter_map(|entry| entry.request()) {
        requests.extend(store::requests::summary(db, id).await?.filter(|request| request.waits_for_people()));
    }
    Ok(requests)
}

/// Whether anything that it is about is yet to be seen to.
async fn is_needed(db: &mut Db, fallback: &Fallback) -> store::Result<bool> {
    let list = &fallback.list;
    let is_open = |request: &Summary| request.state == State::Open || list.occasion == Occasion::Morning;
    Ok(list.more > 0
        || list.entries.iter().any(|entry| matches!(entry.listed, ListItem::News(_)))
        || waiting(db, list).await?.iter().any(is_open))
}

async fn who_can_act(op: &mut Op, team: &Team, list: &RingList, is_urgent: bool) -> Result<Vec<PersonName>> {
    if is_urgent {
        // Anyone on the team can at least fetch the right person.
        return Ok(team.members.clone());
    }
    Ok(distinct(waiting(&mut op.tx, list).await?.iter().flat_map(|request| team.able_people(request))))
}

/// Those with no account at all are on the web, where nothing rings, so others who can act on `list` are called with them.
pub async fn add_substitutes(
    op: &mut Op,
    team: &Team,
    people: &mut Vec<PersonName>,
    list: &RingList,
    is_urgent: bool,
) -> Result<()> {
    let config = op.config.clone();
    let has_account = |person: &PersonName| config.can_ring(team, person, is_urgent);
    if !people.iter().any(has_account) {
        let (mut others, availability) = (who_can_act(op, team, list, is_urgent).await?, op.availability().await?);
        others.retain(has_account);
        people.extend(match is_urgent {
            true => availability.callable(&others, op.now),
            false => availability.present(&others, op.now),
        });
    }
    Ok(())
}

/// None of the routes so far has rung, so it goes to more people.
async fn widen(op: &mut Op, team: &Team, mut fallback: Fallback) -> Result<()> {
    let (config, availability) = (op.config.clone(), op.availability().await?);
    let able = who_can_act(op, team, &fallback.list, fallback.is_urgent).await?;
    let present = availability.present(&able, op.now);
    while fallback.widen() {
        // Someone may have come back since those who are present were rung.
        let called = fallback.list.people();
        let left = Vec::from_iter(able.iter().filter(|it| !present.contains(it) || !called.contains(it)).cloned());
        let people = match fallback.scope {
            Scope::Away => &left,
            Scope::Called | Scope::Present => &present,
        };
        // A chat that may not hear what it is can still ring for an emergency.
        let shown = fallback.list.chats();
        let is_route = |chat: &Chat| shown.contains(chat) || fallback.is_urgent && config.owner_of(*chat).is_none();
        let chats = team.chats.iter().map(|own| own.chat).filter(is_route);
        let mut targets = chats.map(|chat| Target::top(team, chat)).collect();
        routes::add_direct_chats(&config, &mut targets, people);
        let (routes, mut added) = (routes::routes(&config, team, None, &targets), Vec::new());
        for person in routes::callees(op, team, people).await? {
            if fallback.is_urgent || !person.is_quiet {
                let own = person.routes(&routes).into_iter().map(|index| targets[index].chat).collect();
                added.extend(fallback.add(Some(&person.name), &routes::in_order_of_trial(own)));
            }
        }
        if pages::call(op, team, &mut fallback, people).await? || !added.is_empty() {
            let rung = Vec::from_iter(added.iter().filter_map(|attempt| attempt.person.clone()));
            fallback.list.entries.iter_mut().for_each(|entry| entry.add_people(&rung));
            queue(op, team, &fallback, &added).await?;
            return await_attempts(op, fallback).await;
        }
    }
    // No morning list calls those who were passed over for being quiet, so the call comes back for them.
    let called = fallback.list.people();
    let passed_over = Vec::from_iter(present.into_iter().filter(|it| !fallback.is_urgent && !called.contains(it)));
    if let Some(morning) = quiet::first_to_wake(op, team, &passed_over).await? {
        save(op, Fallback { scope: Scope::Called, ..fallback.clone() }, morning).await?;
    }
    give_up(op, team, fallback).await
}

fn spare_key(fallback: &Fallback) -> String {
    format!("spare/{}", fallback.call)
}

async fn give_up(op: &mut Op, team: &Team, fallback: Fallback) -> Result<()> {
    // When a long outage ends, the copies that were meant to ring do so, and the whole team need not be woken with them.
    let will_ring = |attempt: &Attempt| {
        attempt.person.as_ref().is_none_or(|it| op.config.account(it, attempt.chat.platform).is_some())
    };
    if fallback.attempts.iter().any(|attempt| !attempt.is_spare && will_ring(attempt)) {
        for chat in distinct(fallback.attempts.iter().filter(|attempt| attempt.is_spare).map(|attempt| attempt.chat)) {
            store::outbox::discard(&mut op.tx, &OutboxItem::id_for(&spare_key(&fallback), chat)).await?;
        }
    }
    // A failure in one of the team's chats is reported as that chat's.
    let is_only_direct = fallback.list.has_requests() && !fallback.list.chats().iter().any(|chat| team.has_chat(chat));
    if fallback.is_urgent || is_only_direct && fallback.attempts.is_empty() {
        unreached::report(op, team, fallback).await?;
    }
    Ok(())
}

async fn queue(op: &mut Op, team: &Team, fallback: &Fallback, attempts: &[Attempt]) -> Result<()> {
    let (priority, list) =
        (if fallback.is_urgent { Priority::Urgent } else { Priority::Normal }, fallback.ringing_list());
    let (shown, is_spare) = (list.chats(), fallback.scope != Scope::Called);
    for chat in distinct(attempts.iter().map(|attempt| attempt.chat)) {
        let is_own_chat = !shown.contains(&chat) && op.config.owner_of(chat).is_some();
        let target = if is_own_chat { Target::new(chat, Destination::Direct) } else { Target::top(team, chat) };
        // Where the post itself is stuck, a list may still get through.
        let is_stuck = fallback.attempts.iter().any(|earlier| earlier.chat == chat && !attempts.contains(earlier));
        let post =
            fallback.direct.clone().filter(|_| is_own_chat && !is_stuck).unwrap_or_else(|| Post::List(list.clone()));
        let draft = Draft::new(post, priority).awaited();
        let draft = if is_spare { draft.replacing(spare_key(fallback)) } else { draft };
        let people = attempts.iter().filter(|it| it.chat == chat).filter_map(|it| it.person.clone()).collect();
        let ring = Ring::For { call: fallback.call.clone(), people, is_spare };
        let item = OutboxItem { ring, ..target.item(op, team, &draft) };
        push(op, team, &item).await?;
    }
    Ok(())
}

/// Queues a copy. Where a list rings in a direct chat, the cards that it names and that chat lacks follow silently.
pub(super) async fn push(op: &mut Op, team: &Team, item: &OutboxItem) -> Result<()> {
    store::outbox::push(&mut op.tx, item).await?;
    let (Post::List(list), Destination::Direct, Ring::For { is_spare: false, people, .. }) =
        (&item.post, &item.destination, &item.ring)
    else {
        return Ok(());
    };
    let own = list.entries.iter().filter(|entry| entry.people.iter().any(|person| people.contains(person)));
    for id in own.filter_map(|entry| entry.request()).take(MOST_CARDS) {
        let is_queued = store::outbox::has_card(&mut op.tx, id, item.chat).await?;
        let is_there = store::messages::of(&mut op.tx, id).await?.iter().any(|tracked| tracked.chat == item.chat);
        if let Some(request) = store::requests::summary(&mut op.tx, id).await?.filter(|_| !is_queued && !is_there) {
            Draft::card(&request).silent().queue(op, Some(team), item.chat, Destination::Direct).await?;
        }
    }
    Ok(())
}

/// Waits until the call has rung someone, or has reached nobody.
pub async fn wait(engine: &Engine, team: &TeamName, call: &RingId, patience: impl Wait) -> Result<RingState> {
    let read = async || {
        let db = &mut *engine.read().await?;
        // In the order in which a call moves on, so that one which does so between two reads is not missed.
        let is_followed = find(db, call).await?.is_some();
        let is_reported = unreached::stored(db, team).await?.iter().any(|reported| reported.call == *call);
        match (sounds::has_rung(db, team, call).await?, is_reported, is_followed) {
            (true, ..) => Ok(RingState::Rang),
            (_, true, _) => Ok(RingState::Nobody),
            (.., true) => Ok(RingState::Pending),
            _ => Err(Refusal::NotFound(format!("There is no notice `{call}` with a ring of its own.")).into()),
        }
    };
    engine.wait_for(Topic::Events(team.clone()), patience, read, |state| *state != RingState::Pending).await
}
