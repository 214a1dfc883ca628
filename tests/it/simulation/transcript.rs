//! A failing run in short: its config, its steps, and the messages that a finding names, or else the last ones.

use super::run::Run;
use crate::checker::Findings;
use crate::checker::record::marks;
use crate::fakes::Author;

const MOST_LINES: usize = 70;
const LAST_MESSAGES: usize = 15;

pub fn of(run: &Run, findings: &Findings) -> String {
    let named: Vec<_> = findings.iter().flat_map(|(_, detail)| marks(detail)).collect();
    let names_no_item = run.timeline.items.iter().all(|item| !named.contains(&&*item.mark));
    let mut lines = run.log.clone();
    for screen in &run.record.screens {
        let posts: Vec<_> = screen.messages.iter().filter(|message| message.author == Author::Bot).collect();
        for (index, message) in posts.iter().enumerate() {
            let own: Vec<_> = marks(&message.text).collect();
            if own.iter().any(|mark| named.contains(mark)) || names_no_item && index + LAST_MESSAGES >= posts.len() {
                let owner = run.timeline.chat_of(screen, message).and_then(|chat| chat.owner);
                let place = owner.map_or("the group".into(), |owner| format!("{owner}'s chat"));
                let sound = if message.sound { format!("rings {:?}", message.pinged_users()) } else { "silent".into() };
                let first = message.earlier.first().map_or(&message.text, |version| &version.text);
                let head = first.lines().next().unwrap_or_default();
                lines.push((message.at, format!("    {:?}, {place}, {sound}: {head}", screen.platform)));
            }
        }
    }
    for page in run.timeline.pages.iter().filter(|page| marks(&page.text).any(|mark| named.contains(&mark))) {
        lines.push((
            page.at,
            format!("    {:?} pages {} until {:?}: {:?}", page.pager, page.user, page.stopped_at, page.text),
        ));
    }
    lines.sort_by_key(|(at, _)| *at);
    let direct = run.timeline.chats.iter().filter_map(|chat| Some((chat.platform, chat.owner?)));
    let mut text = format!("{}\nDirect chats: {:?}\n", run.config.replace('\n', "; "), Vec::from_iter(direct));
    for (at, line) in lines.iter().take(MOST_LINES) {
        text += &format!("{} {line}\n", at.format("%T%.3f"));
    }
    text + &format!("{} the end", run.timeline.end.format("%T"))
}
