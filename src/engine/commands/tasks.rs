//! The commands for the task list: `/tasks`, `/task` and `/done`.

use chrono_tz::Tz;
use regex::{Captures, regex};

use super::command::MemberCommand;
use crate::config::Team;
use crate::domain::teamwork::task::TaskMove;
use crate::domain::{
    Note, Refusal, Subject, TaskOrder, TaskSelection, TaskSummary, Time, Via, counted, headline, stamp,
};
use crate::engine::requests::deadline;
use crate::engine::teamwork::tasks::people;
use crate::engine::{Op, Result};
use crate::store;
use crate::text::markdown::literal;
use crate::wire::NewTask;

/// No message has room for more rows of buttons.
const WITH_BUTTONS: usize = 5;
const LISTED: usize = 50;

pub(super) async fn list(op: &mut Op, team: &Team, command: MemberCommand<'_>) -> Result<Note> {
    let by_due = TaskSelection::of(&team.name).in_order(TaskOrder::Due);
    let total = store::tasks::count(&mut op.tx, &by_due).await?;
    let note = Note::new("🗂", command.name_of(team), format!("has {}.", counted(total, "open task")));
    if !command.may_show(team, Subject::Handoff) {
        return Ok(note);
    }
    let (me, zone) = (Some(command.person.into()), op.config.zone_of(team, command.person));
    let moves = |task: &TaskSummary| people::moves(&op.config, team, (task.state, task.owner.as_ref()), command.person);
    // Those that a person can finish come first, so each person's are read apart from the soonest of all.
    let owners = team.members.iter().map(|person| Some(person.into())).chain([None]);
    let mut all: Vec<TaskSummary> = Vec::new();
    for selection in owners.map(|owner| by_due.clone().owned_by(owner)).chain([by_due.clone()]) {
        let mut found = store::tasks::summaries(&mut op.tx, &selection, LISTED).await?;
        found.retain(|task| all.iter().all(|known| known.id != task.id));
        all.extend(found);
    }
    all.sort_by_cached_key(|task| {
        (task.owner != me, !moves(task).contains(&TaskMove::Done), task.due.is_none(), task.due, task.created_at)
    });
    let rows = all.iter().map(|task| (task.id.clone(), moves(task))).take(WITH_BUTTONS);
    let rows: Vec<_> = rows.take_while(|(_, moves)| moves.contains(&TaskMove::Done)).collect();
    let line = |(index, task): (usize, &TaskSummary)| {
        let number = if index < rows.len() { format!("**{}** ", index + 1) } else { String::new() };
        let owner = task.owner.as_ref().map(|owner| format!(" · {owner}")).unwrap_or_default();
        let due = task.due.map(|due| format!(" · due {}", stamp(due, zone))).unwrap_or_default();
        let title = literal(&format!("{}{owner}", headline(&task.title)));
        format!("{number}{} {title}{due} · `{}`", task.icon(), task.id)
    };
    let mut lines: Vec<_> = all.iter().take(LISTED).enumerate().map(line).collect();
    lines.extend((total > LISTED).then(|| format!("… and {} more, in the web inbox", total - LISTED)));
    Ok(Note { tasks: rows, numbers_tasks: true, ..note.saying(lines.join("\n")) })
}

/// `/task Pay the bill`, or `/task Pay the bill on Friday at 9`.
pub(super) async fn add(op: &mut Op, command: MemberCommand<'_>) -> Result<Note> {
    let team = command.only_team()?;
    if command.words.is_empty() {
        let detail = "Say what is to be done, like `/task Renew the domain due Friday`.";
        return Err(Refusal::invalid("title", detail).into());
    }
    let (first, body) = command.words.split_once('\n').unwrap_or((command.words, ""));
    let dated = with_due(first, op.now, op.config.zone_of(team, command.person));
    let (title, due) = dated.map_or((first, None), |(title, due)| (title, Some(due.to_rfc3339())));
    let input = NewTask {
        from: command.person.into(),
        title: title.into(),
        body: Some(body.trim().into()),
        due,
        ..NewTask::default()
    };
    let task = people::add(op, team, Via::Chat(command.chat.platform), input).await?;
    let what = if task.due.is_some() { "has a new task." } else { "has a new task, with no due time." };
    Ok(people::note_about(op, team, &task, Note::new("📌", command.name_of(team), what)))
}

/// The title, and the time that the line ends with. People say "at 9" for the morning, and "at 3" for the afternoon.
fn with_due(line: &str, now: Time, zone: Tz) -> Option<(&str, Time)> {
    let cue = regex!(
        r"(?i)\s(?:due|on|at|by|before|until|in|within|this|today|tonight|tomorrow|(?:mon|tues|wednes|thurs|fri|satur|sun)day|\d{4}-\d\d-\d\d)\b"
    );
    let bare_hour = regex!(r"(?i)\bat (\d{1,2})(?: o'?clock)?(?<after>[.!]?$| (?:on|to|this|\w+day))");
    cue.find_iter(line).find_map(|found| {
        let (title, time) = line.split_at(found.start());
        let time = bare_hour.replace(time, |parts: &Captures| {
            let hour: u32 = parts[1].parse().unwrap_or_default();
            let is_late = (1..=6).contains(&hour) || hour < 12 && time.to_lowercase().contains("tonight");
            format!("at {}:00{}", hour + if is_late { 12 } else { 0 }, &parts["after"])
        });
        let title = title.trim_end_matches([',', ' ']);
        // "Next Friday" and "every Monday" are not the day that would be read.
        let is_qualified = regex!(
            r"(?i)\b(?:next|last|every|each|after|from|since)(?: \w+day)?$|(?:mon|tues|wednes|thurs|fri|satur|sun)day$"
        )
        .is_match(title);
        Some((title, deadline::understand(&time, now, zone).filter(|_| !is_qualified)?))
    })
}

/// `/done ID`, with any words after it as the result.
pub(super) async fn done(op: &mut Op, command: MemberCommand<'_>) -> Result<Note> {
    let (id, result) = command.words.split_once(char::is_whitespace).unwrap_or((command.words, ""));
    let id = id
        .trim_matches(['`', '#'])
        .parse()
        .map_err(|_| Refusal::invalid("id", "Give the task's id, like `/done k7m2q9xd4f`. /tasks shows the ids."))?;
    people::perform(op, command.person, Via::Chat(command.chat.platform), &id, TaskMove::Done, result).await?;
    Ok(Note::new("✅", format!("Task {id}"), "is done."))
}
