//! The list of what still waits, which people get after the bundle time, quiet hours or a gap in the connection.

use chrono_tz::Tz;

use super::reminders;
use crate::config::Team;
use crate::domain::attention::ring_list::MOST_ENTRIES;
use crate::domain::requests::summary::{Summary, total};
use crate::domain::{
    Addressee, Body, Gathered, ListEntry, ListItem, Occasion, PersonName, Platform, Priority, Request, RingList, State,
    Task, TeamName, Time, Timer, between, distinct, headline, spoken, stamp,
};
use crate::engine::delivery::posting::Draft;
use crate::engine::delivery::{bundles, fallbacks, gathering, posting, quiet};
use crate::engine::happened::Happened;
use crate::engine::{Op, Result};
use crate::store;
use crate::store::Db;
use crate::text::markdown::literal;

pub const LISTED: usize = 30;

/// What an entry of a list stands for now.
pub enum Listed {
    Request(Box<Summary>),
    Task(Box<Task>),
    News(String),
}

/// The quiet time of the team is over, or with `own` that of one person. Others whose own ends now share the list.
pub async fn after_quiet(op: &mut Op, team: &TeamName, own: Option<&PersonName>) -> Result<()> {
    let team = op.config.team(team)?;
    let team_wakes = own.is_none() && quiet::hold(op, &team).await?.is_none();
    if team_wakes {
        op.react(Happened::QuietEnded(&team)).await?;
    }
    let mut woken = Vec::new();
    for person in &team.members {
        let timer = Timer::Wakes(team.name.clone(), person.clone());
        let is_due = store::timers::find(&mut op.tx, &timer).await?.is_some_and(|(due, _)| due <= op.now);
        if is_due {
            store::timers::cancel(&mut op.tx, &timer).await?;
        }
        let has_ended = is_due || own == Some(person) || (team_wakes && !quiet::has_own(op, person).await?);
        if has_ended && quiet::until_for(&mut op.tx, &op.config, &team, person, op.now).await?.is_none() {
            woken.push(person.clone());
        }
    }
    let waiting = store::requests::groups(&mut op.tx, &team.name).await?;
    if !waiting.is_empty() {
        quiet::expect_morning(op, &team).await?;
    }
    let availability = op.availability().await?;
    let (mut listed, mut called) = (Vec::new(), Vec::new());
    for group in waiting {
        let mut awaited = team.people_to_call(&group.oldest, &availability, op.now);
        if !awaited.is_empty() {
            let list = RingList::of(Occasion::Morning, [team.entry_for(&group.oldest, Vec::new())]);
            fallbacks::add_substitutes(op, &team, &mut awaited, &list, false).await?;
        }
        let callable = reminders::Callees::of(&team, &group.oldest, &availability, op.now).all();
        if callable.iter().any(|person| woken.contains(person)) || (callable.is_empty() && team_wakes) {
            let mut requests = group.cursor();
            while let Some(request) = requests.next(&mut op.tx).await? {
                reminders::resume(op, &team, &request).await?;
            }
        }
        let people: Vec<_> = awaited.iter().filter(|person| woken.contains(person)).cloned().collect();
        if !people.is_empty() || (awaited.is_empty() && team_wakes) {
            called.push(people);
            listed.push(group);
        }
    }
    let priority =
        listed.iter().map(|group| group.oldest.priority.min(Priority::Normal)).max().unwrap_or(Priority::Low);
    let oldest = store::requests::oldest_in(&mut op.tx, &listed, MOST_ENTRIES).await?;
    let entry = |request: &Summary| {
        let group = listed.iter().position(|group| group.key == request.group_key());
        team.entry_for(request, group.map(|group| called[group].clone()).unwrap_or_default())
    };
    let mut list = RingList::of(Occasion::Morning, oldest.iter().map(entry));
    list.more = total(&listed).saturating_sub(oldest.len());
    let people = distinct(called.concat());
    reminders::due_tasks(op, &team, &people).await?.into_iter().for_each(|entry| list.add(entry));
    posting::to_chats_of_list(op, &team, Draft::list(list, people, priority)).await
}

/// Buttons tapped while the bridge could not hear are lost, so people are shown what to tap again.
pub async fn after_gap(op: &mut Op, platform: Platform) -> Result<()> {
    for team in op.config.clone().teams.values() {
        let mut list = RingList::of(Occasion::Gap, []);
        let groups = store::requests::groups(&mut op.tx, &team.name).await?;
        let oldest = store::requests::oldest_in(&mut op.tx, &groups, MOST_ENTRIES).await?;
        list.more = total(&groups).saturating_sub(oldest.len());
        for request in &oldest {
            // Nobody can have tapped a card that hasn't arrived.
            let posted = store::messages::of(&mut op.tx, &request.id).await?;
            let mut entry = team.entry_for(request, team.awaited_people(request));
            entry.chats.retain(|chat| chat.platform == platform && posted.iter().any(|tracked| tracked.chat == *chat));
            if !entry.chats.is_empty() {
                list.add(entry);
            }
        }
        posting::to_chats_of_list(op, team, Draft::list(list, Vec::new(), Priority::Low)).await?;
    }
    Ok(())
}

/// Rings for what arrived silently during the bundle time, if any of it still matters.
pub async fn after_bundle(op: &mut Op, team: &TeamName) -> Result<()> {
    let team = op.config.team(team)?;
    let (ready, mut list) = bundles::take_due(op, &team.name).await?;
    let current = current(&mut op.tx, &team, &list).await?.into_iter().map(|(entry, _)| entry);
    let (live, all) = (current.filter(|entry| !entry.people.is_empty()).collect::<Vec<_>>(), list.entries);
    // What there was no room to keep may still wait.
    list.entries = if live.is_empty() && list.more > 0 { all } else { live };
    let people = if list.more > 0 { ready } else { list.people() };
    posting::to_chats_of_list(op, &team, Draft::list(list, people, Priority::Normal)).await
}

/// Rings once for the urgent items that were past their senders' hourly limit.
pub async fn after_gathering(op: &mut Op, team: &TeamName, Gathered { mut list, senders }: Gathered) -> Result<()> {
    let (team, availability) = (op.config.team(team)?, op.availability().await?);
    let on_call = team.ladder(&Addressee::People, Priority::Urgent, &availability, op.now).first_called();
    for mut entry in std::mem::take(&mut list.entries) {
        let request =
            if let Some(id) = entry.request() { store::requests::summary(&mut op.tx, id).await? } else { None };
        // What is only counted may be for the same people as one that someone has seen to.
        if list.more > 0 || request.is_none_or(|request| request.state == State::Open) {
            entry.add_people(if entry.people.is_empty() { &on_call } else { &[] });
            list.entries.push(entry);
        }
    }
    if list.entries.is_empty() {
        return Ok(());
    }
    gathering::begin(op, &team, op.now).await?;
    list.occasion = Occasion::Gathered;
    let mut people = availability.present(&list.people(), op.now);
    people.retain(|person| team.members.contains(person));
    posting::to_chats_of_list(op, &team, Draft::list(list, people, Priority::Urgent).sent_by(senders)).await
}

/// The entries that still matter, each with only those who can still act on it.
pub async fn current(db: &mut Db, team: &Team, list: &RingList) -> Result<Vec<(ListEntry, Listed)>> {
    let mut current = Vec::new();
    for mut entry in list.entries.iter().cloned() {
        let id = match &entry.listed {
            ListItem::Request(id) => id,
            ListItem::News(words) => {
                current.push((entry.clone(), Listed::News(words.clone())));
                continue;
            }
            ListItem::Task(id) => {
                let task = store::tasks::get(db, id).await?.filter(|task| !task.state.is_finished());
                current.extend(task.map(|task| (entry, Listed::Task(task.into()))));
                continue;
            }
        };
        let Some(request) = store::requests::summary(db, id).await?.filter(|request| request.waits_for_people()) else {
            continue;
        };
        // Whoever has acknowledged a question has called the others off, until the next morning.
        if request.state == State::Open || matches!(list.occasion, Occasion::Morning | Occasion::Gap) {
            let awaited = team.awaited_people(&request);
            entry.people.retain(|person| request.kind.is_escalation() || awaited.contains(person));
            current.push((entry, Listed::Request(request.into())));
        }
    }
    Ok(current)
}

/// One request in a list, with how long it has waited.
pub fn line(request: &Request<impl Body>, now: Time) -> String {
    let waited = spoken(between(request.revised_at(), now));
    let urgent = if request.priority == Priority::Urgent { "🚨 urgent " } else { "" };
    format!("{urgent}{} from {}, {waited}: {}", request.kind, request.author(), headline(&request.title))
}

pub fn task_line(task: &Task, zone: Tz, zone_label: &str) -> String {
    let owner = task.owner.as_ref().map(|owner| format!(" for {owner}")).unwrap_or_default();
    let due = task.due.map(|due| format!(", due {}{zone_label}", stamp(due, zone))).unwrap_or_default();
    format!("task {}{owner}{due}: {}", task.id, headline(&task.title))
}

/// A Markdown list of the first few requests out of `total`.
pub fn listing(requests: &[Summary], total: usize, now: Time) -> String {
    let mut lines: Vec<_> =
        requests.iter().take(LISTED).map(|request| format!("• {}", literal(&line(request, now)))).collect();
    lines.extend((total > lines.len()).then(|| format!("- and {} more", total - lines.len())));
    lines.join("\n")
}
