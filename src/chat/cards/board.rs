//! The one message that shows a team's tasks.

use super::Readers;
use super::spelling::spelled;
use crate::domain::{Task, TaskState};
use crate::platforms::Message;
use crate::text::{Line, Text, clip};
use crate::wire::TaskView;

const UNFINISHED_SHOWN: usize = 15;
const COMPLETED_SHOWN: usize = 3;
const TITLE_CHARS: usize = 60;

pub fn of_tasks(readers: Readers, tasks: &[TaskView]) -> Message {
    let adapter = readers.adapter;
    let in_state = |state| tasks.iter().filter(move |view| view.task.state == state);
    let (working, pending) = (in_state(TaskState::InProgress).count(), in_state(TaskState::Pending).count());
    let summary = match working + pending {
        0 => " · all done".into(),
        _ => format!(" · {working} in progress, {pending} to do"),
    };
    let mut text = Text::from(readers.with_team(Line::new().plain("🗂 ").bold("Tasks").plain(summary)));
    let unfinished = in_state(TaskState::InProgress).chain(in_state(TaskState::Pending));
    unfinished.take(UNFINISHED_SHOWN).for_each(|view| text.push(line(view)));
    if working + pending > UNFINISHED_SHOWN {
        text.push(Line::new().italic(spelled(
            adapter,
            &format!("and {} more: /tasks lists them", working + pending - UNFINISHED_SHOWN),
        )));
    }
    in_state(TaskState::Completed).take(COMPLETED_SHOWN).for_each(|view| text.push(line(view)));
    Message { text: text.shortened(adapter.markup(), 0).0, ..Message::default() }
}

fn line(view: &TaskView) -> Line {
    let Task { title, owner, .. } = &view.task;
    let line = Line::new().plain(format!("{} {}", view.icon(), clip(title, TITLE_CHARS)));
    owner.iter().fold(line, |line, owner| line.plain(" · ").bold(owner))
}
