//! What a member wrote reached an agent, or they were told that it didn't.

use super::record::{Record, marks};
use super::timeline::{Timeline, Words};
use super::{Findings, require};
use crate::fakes::{Author, Platform, Seen};

pub fn check(record: &Record, timeline: &Timeline, findings: &mut Findings) {
    for Words { platform, said } in &timeline.words {
        let mark = marks(&said.text).next().expect("all words have a mark");
        let outcomes = record.requests.values().filter_map(|request| request.last.as_ref()?.outcome.text.as_ref());
        let has_arrived = record
            .mail
            .iter()
            .map(|mail| &mail.text)
            .chain(outcomes)
            .any(|text| marks(text).any(|found| found == mark));
        let is_direct = timeline.chats.iter().any(|chat| chat.room == said.room && chat.owner.is_some());
        let is_private = |message: &Seen| is_direct || message.only_for.map(Author::from) == Some(said.author);
        let answers_it = |message: &Seen| match platform {
            Platform::Slack => {
                message.thread == Some(said.thread.unwrap_or(said.id))
                    && (is_private(message) || message.text.contains("Not sent"))
            }
            _ => message.reply_to == Some(said.id),
        };
        let screen = record.screens.iter().find(|screen| screen.platform == *platform).expect("it has a screen");
        let later =
            screen.messages.iter().filter(|it| it.author == Author::Bot && it.room == said.room && it.id > said.id);
        let is_theirs = |message: &&Seen| {
            let mut directs = timeline.chats.iter().filter(|chat| chat.owner.map(Author::from) == Some(said.author));
            message.at >= said.at && directs.any(|chat| (chat.platform, chat.room) == (*platform, message.room))
        };
        let was_told = later.into_iter().any(answers_it)
            || screen.messages.iter().filter(is_theirs).any(|message| message.text.contains("where I can't answer"));
        require!(findings, Heard, has_arrived || was_told, "the words {mark} on {platform:?} vanished");
    }
}
