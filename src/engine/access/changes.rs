//! Announces and audits each account, approver and chat that comes or goes. It compares the config with what the
//! database last saw, so an edit by hand and a restart are noticed just as `crewline link` and `unlink` are.

use crate::config::{Config, Team};
use crate::domain::access::team_access::Change;
use crate::domain::{Chat, Destination, Event, EventKind, Note, PersonName, Place, Priority, Subject, TeamAccess};
use crate::engine::delivery::posting::Draft;
use crate::engine::happened::Happened;
use crate::engine::{Op, Result};
use crate::platforms;
use crate::store::facts;

fn access_of(config: &Config, team: &Team) -> TeamAccess {
    let accounts = |person| config.people.get(person).map(|person| person.accounts.clone()).unwrap_or_default();
    TeamAccess {
        chats: team.chats.iter().map(|chat| chat.chat).collect(),
        approvers: team.approvers.clone(),
        quorum: team.quorum(),
        accounts: team.members.iter().map(|person| (person.clone(), accounts(person))).collect(),
        ..TeamAccess::default()
    }
}

pub async fn review(op: &mut Op) -> Result<()> {
    let config = op.config.clone();
    let known = facts::teams().get(&mut op.tx).await?.unwrap_or_default();
    facts::teams().set(&mut op.tx, &config.teams.keys().cloned().collect()).await?;
    let gone: Vec<_> = known.into_iter().filter(|name| !config.teams.contains_key(name)).map(Team::empty).collect();
    for team in config.teams.values().map(|team| &**team).chain(&gone) {
        let (fact, now) = (facts::team_access(&team.name), access_of(&config, team));
        // A new team has nobody to tell.
        let before = fact.get(&mut op.tx).await?.unwrap_or_else(|| now.clone());
        let mut changes = now.changes_since(&before, &Vec::from_iter(platforms::names()));
        changes.retain(|change| change.is_removal() || config.teams.contains_key(&team.name));
        if !changes.is_empty() {
            report(op, team, &before, &changes).await?;
        }
        fact.set(&mut op.tx, &now.remembering(&before)).await?;
    }
    Ok(())
}

async fn report(op: &mut Op, team: &Team, before: &TeamAccess, changes: &[Change]) -> Result<()> {
    let lines: Vec<_> = changes.iter().map(Change::to_string).collect();
    for (change, line) in changes.iter().zip(&lines) {
        tracing::info!(team = %team.name, "{line}");
        let kind = if change.is_removal() { EventKind::Unlinked } else { EventKind::Linked };
        op.record(Event::new(kind, &team.name, op.now).saying(line)).await?;
        // A team's work waits for it, in case it left the config by mistake.
        if let Change::MemberRemoved(person) = change
            && op.config.teams.contains_key(&team.name)
        {
            let stored = facts::former_members(&team.name);
            let mut former = stored.get(&mut op.tx).await?.unwrap_or_default();
            former.insert(person.clone());
            stored.set(&mut op.tx, &former).await?;
            op.react(Happened::Left(team, person)).await?;
        }
    }
    let replaces = changes.iter().any(Change::ousts_an_account);
    let (icon, what, priority) = match replaces {
        true => ("⚠️", "lost an account. If nobody meant that, stop the bridge.", Priority::Urgent),
        false => ("🔗", "has changed.", Priority::Normal),
    };
    let note = Note::new(icon, format!("Team {}", team.name), what).saying(lines.join("\n"));
    let draft = Draft::note(note, priority).awaited();
    for (chat, destination) in witnesses(team, before, changes) {
        if op.config.bot(chat.platform).is_some() {
            draft.queue(op, Some(team), chat, destination).await?;
        }
    }
    Ok(())
}

/// Takes in the chats and accounts of before, so that the same edit can't also silence the announcement.
fn witnesses(team: &Team, before: &TeamAccess, changes: &[Change]) -> Vec<(Chat, Destination)> {
    let for_notices = team.chats_taking(Subject::Notice);
    let has_witness = for_notices.iter().any(|chat| before.chats.contains(chat));
    let hears = |chat: &Chat| !has_witness || for_notices.contains(chat) || !before.chats.contains(chat);
    let mut witnesses: Vec<_> =
        team.chats.iter().map(|own| own.chat).filter(hears).map(|chat| (chat, Destination::Top)).collect();
    let dropped = before.chats.iter().filter(|chat| !team.has_chat(chat));
    witnesses
        .extend(dropped.map(|chat| (*chat, Destination::At(Place { topic: chat.topic, ..Place::room(chat.room) }))));

    // Without a chat that was there before, only people's own chats are beyond the edit's reach. Those who
    // have left the team hear of it only if nobody else can.
    let has_veteran =
        before.last_known.iter().any(|(name, accounts)| !accounts.is_empty() && team.members.contains(name));
    let stands_in = |name: &PersonName| !has_witness && (team.members.contains(name) || !has_veteran);
    let told = |name: &PersonName| stands_in(name) || changes.iter().any(|change| change.person() == Some(name));
    for (&platform, user) in before.last_known.iter().filter(|(name, _)| told(name)).flat_map(|(_, accounts)| accounts)
    {
        let direct = Chat::direct(platform, *user);
        if !witnesses.iter().any(|(chat, _)| *chat == direct) {
            witnesses.push((direct, Destination::Direct));
        }
    }
    witnesses
}
