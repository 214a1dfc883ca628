//! The one message that shows a team's tasks.

use super::Readers;
use super::spelling::spelled;
use crate::domain::TaskSummary;
use crate::engine::teamwork::tasks::lists::Board;
use crate::platforms::Message;
use crate::text::{Line, Text, clip};

const TITLE_CHARS: usize = 60;

pub fn of_tasks(readers: Readers, board: &Board) -> Message {
    let adapter = readers.adapter;
    let (working, pending) = (board.in_progress.total, board.pending.total);
    let summary = match working + pending {
        0 => " · all done".into(),
        _ => format!(" · {working} in progress, {pending} to do"),
    };
    let mut text = Text::from(readers.with_team(Line::new().plain("🗂 ").bold("Tasks").plain(summary)));
    board.in_progress.tasks.iter().chain(&board.pending.tasks).for_each(|task| text.push(line(task)));
    if let more @ 1.. = (working + pending).saturating_sub(Board::UNFINISHED_SHOWN) {
        text.push(Line::new().italic(spelled(adapter, &format!("and {more} more: /tasks lists them"))));
    }
    board.completed.iter().for_each(|task| text.push(line(task)));
    Message { text: text.shortened(adapter.markup(), 0).0, ..Message::default() }
}

fn line(task: &TaskSummary) -> Line {
    let line = Line::new().plain(format!("{} {}", task.icon(), clip(&task.title, TITLE_CHARS)));
    task.owner.iter().fold(line, |line, owner| line.plain(" · ").bold(owner))
}
