//! A check-in's digest. It is always one message, however many agents report, and a button shows what was cut.

use std::iter::successors;

use super::Readers;
use super::layout::{HEADING, Layout, MOST_PARTS, document, headed};
use crate::domain::delivery::errand::Errand;
use crate::domain::{Part, PartResult, Run, counted};
use crate::platforms::{Message, Tone};
use crate::text::{Line, Text, clip};

/// How much is shown: of each agent's report, and how many agents under each heading.
#[derive(Clone, Copy)]
struct Room {
    lines: usize,
    chars: usize,
    agents: usize,
}

const fn room(lines: usize, chars: usize) -> Room {
    Room { lines, chars, agents: usize::MAX }
}

const USUAL_LINES: usize = 4;
const CHARS_IN_LINE: usize = 150;
const TIGHT: Room = room(1, 100);
const UNLIMITED: Room = room(usize::MAX, usize::MAX);

struct DigestText<'a> {
    readers: Readers<'a>,
    room: Room,
    text: Text,
    has_cut: bool,
}

fn write<'a>(readers: Readers<'a>, runs: &[Run], room: Room) -> DigestText<'a> {
    let mut writer = DigestText { readers, room, text: Text::new(), has_cut: false };
    if runs.len() > 1 {
        writer.text.push(Line::new().plain("🌅 ").bold(counted(runs.len(), "check-in")).plain(" from the quiet hours"));
    }
    runs.iter().for_each(|run| writer.run(run));
    writer
}

impl DigestText<'_> {
    /// Adds the line after a blank one.
    fn paragraph(&mut self, line: Line) {
        self.text.append(Text::from_iter([Line::new(), line]));
    }

    fn run(&mut self, run: &Run) {
        let zone = self.readers.zone();
        let dateline = format!(" {}{}", run.dateline(zone), self.readers.zone_label(zone.name()));
        self.paragraph(self.readers.with_team(Line::new().plain("🤖 ").bold(clip(run.heading(), 100)).plain(dateline)));

        let mut news: Vec<_> = run.with(PartResult::News).collect();
        news.sort_by_key(|part| !part.urgent_sent);
        news.iter().take(self.room.agents).for_each(|part| self.section(part));
        self.more(news.len(), "with updates");
        if !run.due.is_empty() {
            self.paragraph(Line::new().plain("📌 ").bold("Due today").plain(":"));
            let tasks = run.due.iter().take(self.room.agents).map(|task| Line::new().plain(self.clipped(task)));
            let tasks = Text::from_iter(tasks);
            self.text.append(tasks.quoted());
            self.more(run.due.len(), "that are due");
        }
        for line in run.held_lines() {
            let line = self.clipped(&line);
            self.paragraph(Line::new().plain(line));
        }

        for (part, what) in run.asking().take(self.room.agents) {
            let what = self.clipped(&format!(": {what}"));
            self.paragraph(Line::new().plain("⏳ ").bold(&part.name).plain(what));
        }
        let failures = run
            .with(PartResult::Failed)
            .map(|part| (part.name.to_string(), format!(": {}{}", part.failure(), part.mark())));
        let problems: Vec<_> =
            failures.chain(run.problems.iter().map(|problem| (String::new(), problem.clone()))).collect();
        if !problems.is_empty() {
            self.text.push(Line::new());
        }
        for (name, what) in problems.iter().take(self.room.agents) {
            let what = self.clipped(what);
            self.text.push(Line::new().plain("⚠️ ").bold(name).plain(what));
        }
        self.more(problems.len(), "that failed");
        run.diagnostic().into_iter().for_each(|diagnostic| self.text.push(Line::new().plain(diagnostic)));

        self.paragraph(Line::new().plain(run.footer()).plain(" · ").italic(format!("check-in {}", run.checkin)));
    }

    fn section(&mut self, part: &Part) {
        let markup = self.readers.adapter.markup();
        let name = Line::new().plain(format!("{} ", clip(part.icon(), 8))).bold(&part.name).plain(":");
        self.paragraph(name.plain(part.mark()));
        let (mut body, has_more) = Text::markdown(&part.report).first_lines(self.room.lines);
        self.has_cut |= has_more;
        if let Some(reserve) = markup.limit.length.checked_sub(self.room.chars) {
            let was_cut;
            (body, was_cut) = body.shortened(markup, reserve);
            self.has_cut |= was_cut;
        }
        if let Some(tasks) = part.task_line() {
            body.push(Line::new().plain(self.clipped(&tasks)));
        }
        self.text.append(body.quoted());
    }

    fn clipped(&mut self, line: &str) -> String {
        self.has_cut |= line.chars().count() > self.room.chars;
        clip(line, self.room.chars)
    }

    fn more(&mut self, count: usize, which: &str) {
        if count > self.room.agents {
            self.has_cut = true;
            self.text.push(Line::new().italic(format!("… and {} more {which}", count - self.room.agents)));
        }
    }
}

/// The message for `runs`, which ends with the run that it is posted for.
pub fn short(readers: Readers, runs: &[Run]) -> Layout {
    let fits = |room: &Room| write(readers, runs, *room).text.fits(readers.adapter.markup());
    let most = runs.iter().map(|run| run.lines.unwrap_or(USUAL_LINES)).max().unwrap_or(USUAL_LINES);
    // Tried in turn, before any agent is left out.
    let halved = successors(Some(most), |lines| Some(lines / 2)).take_while(|lines| *lines > 1 || *lines == most);
    let room = halved
        .map(|lines| room(lines, lines.saturating_mul(CHARS_IN_LINE)))
        .chain([TIGHT])
        .find(fits)
        .unwrap_or_else(|| {
            let most = runs.iter().map(|run| run.agents.len() + run.problems.len() + run.due.len()).max().unwrap_or(0);
            let counts: Vec<_> = (1..=most).collect();
            Room { agents: counts.partition_point(|agents| fits(&Room { agents: *agents, ..TIGHT })), ..TIGHT }
        });
    let DigestText { text, has_cut, .. } = write(readers, runs, room);
    let (text, was_cut) =
        if text.fits(readers.adapter.markup()) { (text, false) } else { text.shortened(readers.adapter.markup(), 0) };
    let show_all = |run: &Run| vec![Errand::ShowAll(run.id.clone()).button("Show all", Tone::Neutral)];
    let button = runs.last().filter(|_| has_cut || was_cut).map(show_all);
    Layout::single(Message { text, buttons: Vec::from_iter(button), ..Message::default() })
}

/// Everything that the agents reported, in a few messages or else as a file.
pub fn whole(readers: Readers, runs: &[Run]) -> Layout {
    let heading = || Line::new().plain("📄 ").bold("The whole digest");
    let parts = write(readers, runs, UNLIMITED).text.split(readers.adapter.markup(), HEADING);
    let messages = match parts.len() {
        1 => headed(parts, |_| heading()),
        count if count <= MOST_PARTS => headed(parts, |part| heading().plain(format!(" · part {part} of {count}"))),
        _ => {
            let written: Vec<_> = runs.iter().map(|run| run.written_out(readers.zone())).collect();
            vec![document(heading(), "digest.txt".into(), &written.join("\n\n"))]
        }
    };
    Layout { messages, main: 0 }
}
