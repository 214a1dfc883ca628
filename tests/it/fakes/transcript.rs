//! The chats as text, for snapshots and failures. Messages are numbered in order, whatever their ids.

use super::world::World;
use super::{Author, Fake, Ping, Seen};
use crate::fakes::Platform;

impl Fake {
    pub fn transcript(&self) -> String {
        self.transcript_of_last(usize::MAX)
    }

    pub fn transcript_of_last(&self, count: usize) -> String {
        let world = self.core.world();
        let numbered = world.messages.iter().zip(1..).skip(world.messages.len().saturating_sub(count));
        numbered.map(|(message, number)| entry(&world, message, number)).collect()
    }
}

fn entry(world: &World, message: &Seen, number: usize) -> String {
    let author = match message.author {
        Author::Bot => "bot".to_owned(),
        Author::Person(user) => user.to_string(),
        Author::OtherBot => "another bot".to_owned(),
        Author::Anonymous => "anonymous".to_owned(),
    };
    let thread = match message.thread.map(|id| world.threads.get(&(message.room, id))) {
        Some(Some(thread)) => format!(" > {}{}", thread.name, if thread.closed { " [closed]" } else { "" }),
        Some(None) if world.platform == Platform::Slack => " > a thread".to_owned(),
        Some(None) => " > [deleted]".to_owned(),
        None => String::new(),
    };
    let notes = notes(world, message);
    let notes = if notes.is_empty() { String::new() } else { format!(" ({})", notes.join(", ")) };
    let mut lines = vec![format!("#{number} {author} in {}{thread}{notes}", world.chats[&message.room].name)];
    lines.extend(message.text.lines().map(|line| format!("  {line}").trim_end().to_owned()));
    lines.extend(message.attachment.iter().map(|file| format!("  <{}, {} bytes>", file.name, file.content.len())));
    for row in &message.buttons {
        lines.push(row.iter().fold(" ".to_owned(), |line, button| format!("{line} [{}]", button.label)));
    }
    lines.join("\n") + "\n"
}

fn notes(world: &World, message: &Seen) -> Vec<String> {
    let replied = message.reply_to.and_then(|id| world.positions.get(&(message.room, id)));
    let pings = message.pinged.iter().map(|ping| match ping {
        Ping::User(user) => format!("pings {user}"),
        Ping::Role(role) => format!("pings role {role}"),
        Ping::Everyone => "pings everyone".to_owned(),
        Ping::Name(name) => format!("pings @{name}"),
    });
    let states = [(!message.sound, "silent"), (message.edits() > 0, "edited"), (message.deleted, "deleted")];
    (replied.map(|position| format!("reply to #{}", position + 1)).into_iter())
        .chain(message.only_for.map(|user| format!("only for {user}")))
        .chain(pings)
        .chain(states.into_iter().filter(|(holds, _)| *holds).map(|(_, state)| state.to_owned()))
        .collect()
}
