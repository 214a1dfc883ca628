//! The chats in which each person can be rung, and the order in which they are tried.

use super::quiet;
use super::targets::{Target, direct_chats};
use crate::config::{Config, Team};
use crate::domain::attention::ring::{Callee, Route, Setting};
use crate::domain::{Chat, Destination, PersonName, RingList};
use crate::engine::{Op, Result};
use crate::store::facts;

/// Where a direct chat shows it anyway, it needs no second copy.
pub(super) fn add_direct_chats(config: &Config, targets: &mut Vec<Target>, people: &[PersonName]) {
    let shown: Vec<_> = targets.iter().map(|target| target.listed_as(config)).collect();
    let direct = direct_chats(config, people).into_iter().filter(|chat| !shown.contains(chat));
    targets.extend(direct.map(|chat| Target::new(chat, Destination::Direct)));
}

/// When one chat is stuck its whole platform often is, so after the first come those on other platforms.
pub(super) fn in_order_of_trial(mut chats: Vec<Chat>) -> Vec<Chat> {
    if let Some((first, others)) = chats.split_first_mut() {
        others.sort_by_key(|chat| chat.platform == first.platform);
    }
    chats
}

/// With a `list`, a group calls only the people of the entries that it is shown, and not those for whom the list holds a
/// request that no group is shown.
pub(super) fn routes(config: &Config, team: &Team, list: Option<&RingList>, targets: &[Target]) -> Vec<Route> {
    let entries = list.into_iter().flat_map(|list| &list.entries);
    let unshown = entries.filter(|it| it.request().is_some() && !it.chats.iter().any(|chat| team.has_chat(chat)));
    let written_to = Vec::from_iter(unshown.flat_map(|entry| &entry.people));
    let route = |target: &Target| {
        let owner = target.owner.as_ref().or(config.owner_of(target.chat));
        let mut listed = list.map(|list| list.people_in(target.chat));
        listed.iter_mut().for_each(|people| people.retain(|person| !written_to.contains(&person)));
        let setting = match target.destination {
            Destination::Direct => Setting::DirectMessage,
            _ if team.has_chat(&target.chat) => Setting::TeamChat,
            _ => Setting::Conversation,
        };
        Route { platform: target.chat.platform, setting, readers: owner.map(|owner| vec![owner.clone()]).or(listed) }
    };
    targets.iter().map(route).collect()
}

pub(super) async fn callees(op: &mut Op, team: &Team, people: &[PersonName]) -> Result<Vec<Callee>> {
    let mut callees = Vec::new();
    for person in people {
        callees.push(Callee {
            name: person.clone(),
            platforms: op.config.platforms_of(team, person),
            rung_at: facts::attention(person).get(&mut op.tx).await?.and_then(|attention| attention.rung_at),
            is_quiet: quiet::until_for(&mut op.tx, &op.config, team, person, op.now).await?.is_some(),
        });
    }
    Ok(callees)
}
