//! A message for each file: the file itself, or why this chat doesn't have it.

use super::Readers;
use crate::chat::cards::spelling::spelled;
use crate::config::Config;
use crate::domain::file::spoken_size;
use crate::domain::{FileId, FileInfo};
use crate::platforms::{Adapter, Message};
use crate::text::{Line, Text, clip};

fn fits(adapter: &Adapter, file: &FileInfo) -> bool {
    file.size <= adapter.capabilities.largest_file
}

/// Whether the chat gets every one of the files. `refused` are those that it would not take.
pub fn all_arrive(adapter: &Adapter, files: &[FileInfo], refused: &[FileId]) -> bool {
    files.iter().all(|file| fits(adapter, file) && !refused.contains(&file.id))
}

pub(super) fn messages(config: &Config, adapter: &Adapter, files: &[FileInfo], refused: &[FileId]) -> Vec<Message> {
    let message = |file: &FileInfo| {
        let caption =
            Line::new().plain("📎 ").code(clip(&file.name, 120)).plain(format!(" · {}", spoken_size(file.size)));
        let why = match fits(adapter, file) {
            false => format!("It is too large for {}.", adapter.platform().title()),
            true if refused.contains(&file.id) => "This chat would not take it.".into(),
            true => return Message { text: caption.into(), file: Some(file.clone()), ..Message::default() },
        };
        let place = on_the_web(config, adapter, &format!("/files/{}", file.id));
        Text::from_iter([caption, Line::new().plain(format!("{why} Open it {place}"))]).into()
    };
    files.iter().map(message).collect()
}

/// What a card says where it can't be approved.
pub(super) fn lacking(readers: Readers, request: &crate::domain::RequestId) -> Line {
    let place = on_the_web(readers.config, readers.adapter, &format!("/requests/{request}"));
    Line::new().plain(format!("📎 Not all of its files are here. To approve it, open it {place}"))
}

fn on_the_web(config: &Config, adapter: &Adapter, path: &str) -> String {
    match config.server.public_url.as_ref().and_then(|url| url.join(path).ok()) {
        Some(url) => format!("at {url}"),
        None => spelled(adapter, "in the web inbox (send me /login)."),
    }
}
