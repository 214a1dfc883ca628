//! Puts all that a Discord message shows into Markdown and files.

use regex::{Captures, regex};
use serde_json::Value;
use serenity::all::MessageFlags;

use crate::domain::{Fragment, MessageId, Purpose, RemoteFile};
use crate::platforms::reading::{self, joined, list, text};

/// What the app turns a text into when it is too long for a message.
const LONG_TEXT: &str = "message.txt";

pub fn has_flag(message: &Value, flag: MessageFlags) -> bool {
    message["flags"].as_u64().is_some_and(|flags| flags & flag.bits() != 0)
}

/// `mention` is how the bot is called. Without the Message Content intent, starting with it is the way to be heard.
pub fn read(id: MessageId, message: &Value, mention: &str) -> Fragment {
    let typed = text(&message["content"]);
    let (mut said, mut files) = (vec![shown(typed.strip_prefix(mention).unwrap_or(typed), message)], files_in(message));
    for forwarded in list(&message["message_snapshots"]).iter().map(|snapshot| &snapshot["message"]) {
        // Elsewhere an embed only previews a link that is in the text.
        let embeds = list(&forwarded["embeds"]).iter().flat_map(embed);
        let parts = ["Forwarded:".into(), shown(text(&forwarded["content"]), forwarded)];
        said.push(joined(parts.into_iter().chain(embeds), "\n\n"));
        files.extend(files_in(forwarded));
    }
    Fragment { message: id, text: joined(said, "\n\n"), files, sequel: None, sent_at: super::ids::time_of(id) }
}

fn shown(typed: &str, message: &Value) -> String {
    let tag_pattern = regex!(r"<@!?([0-9]+)>|<a?(:\w+:)[0-9]+>");
    let name = |tag: &Captures| {
        let user = tag.get(1).and_then(|id| list(&message["mentions"]).iter().find(|user| user["id"] == id.as_str()));
        let emoji = tag.get(2).map_or(&tag[0], |emoji| emoji.as_str());
        user.map_or(emoji.into(), |user| format!("@{}", text(&user["username"])))
    };
    let stickers =
        list(&message["sticker_items"]).iter().map(|sticker| format!("{} (a sticker)", text(&sticker["name"])));
    let answers = list(&message["poll"]["answers"]).iter().map(|answer| text(&answer["poll_media"]["text"]));
    let poll = message["poll"]["question"]["text"].as_str().map(|question| reading::poll(question, answers));
    joined([tag_pattern.replace_all(typed.trim(), name).into_owned()].into_iter().chain(stickers).chain(poll), "\n\n")
}

fn embed(embed: &Value) -> impl Iterator<Item = String> {
    let field = |field: &Value| format!("{}: {}", text(&field["name"]), text(&field["value"]));
    ["title", "description", "url"]
        .map(|part| text(&embed[part]).to_owned())
        .into_iter()
        .chain(list(&embed["fields"]).iter().map(field))
}

fn files_in(message: &Value) -> Vec<RemoteFile> {
    let remote = |file: &Value| {
        let name = text(&file["filename"]);
        let purpose = match name {
            _ if has_flag(message, MessageFlags::IS_VOICE_MESSAGE) => Purpose::Voice,
            LONG_TEXT => Purpose::Text,
            _ => Purpose::Attachment,
        };
        RemoteFile { handle: text(&file["url"]).into(), name: name.into(), size: file["size"].as_u64(), purpose }
    };
    list(&message["attachments"]).iter().map(remote).collect()
}
