//! Puts all that a Discord message shows into Markdown and files.

use regex::{Captures, regex};
use serde_json::Value;
use serenity::all::MessageFlags;

use crate::domain::{Fragment, MessageId, Purpose, RemoteFile, Sequel, Time, UserId};
use crate::platforms::mentions::ids_in;
use crate::platforms::reading::{self, joined, list, text};

/// What the app turns a text into when it is too long for a message.
const LONG_TEXT: &str = "message.txt";

pub fn has_flag(message: &Value, flag: MessageFlags) -> bool {
    message["flags"].as_u64().is_some_and(|flags| flags & flag.bits() != 0)
}

/// `mention` is how the bot is called. Without the Message Content intent, starting with it is the way to be heard.
pub fn read(id: MessageId, message: &Value, mention: &str) -> Fragment {
    let typed = text(&message["content"]).replace("<@!", "<@");
    let (mut said, mut files) =
        (vec![shown(typed.strip_prefix(mention).unwrap_or(&typed), message)], files_in(message));
    for forwarded in list(&message["message_snapshots"]).iter().map(|snapshot| &snapshot["message"]) {
        // Elsewhere an embed only previews a link that is in the text.
        let embeds = list(&forwarded["embeds"]).iter().flat_map(embed);
        let parts = ["Forwarded:".into(), shown(text(&forwarded["content"]), forwarded)];
        said.push(joined(parts.into_iter().chain(embeds).chain([words_in(&forwarded["components"])]), "\n\n"));
        files.extend(files_in(forwarded));
    }
    // The app sends the comment on a forward as the next message.
    let sequel = (!list(&message["message_snapshots"]).is_empty()).then_some(Sequel::Forward);
    Fragment { message: id, text: joined(said, "\n\n"), files, sequel, sent_at: super::ids::time_of(id) }
}

/// Each with the name that a reader sees, if the message gives it.
pub fn mentions(message: &Value) -> Vec<(UserId, Option<String>)> {
    let parts = || list(&message["message_snapshots"]).iter().map(|snapshot| &snapshot["message"]).chain([message]);
    let named = |id: String| {
        let user =
            parts().flat_map(|part| list(&part["mentions"])).find(|user| user["id"] == id).unwrap_or(&Value::Null);
        let name =
            [&user["member"]["nick"], &user["global_name"], &user["username"]].into_iter().find_map(Value::as_str);
        Some((UserId(id.parse().ok()?), name.map(Into::into)))
    };
    let said = joined(parts().map(|part| text(&part["content"])), " ");
    ids_in(&said, regex!("<@!?([0-9]+)>")).into_iter().filter_map(named).collect()
}

fn shown(typed: &str, message: &Value) -> String {
    let tag_pattern = regex!(
        r"<(?:@!?(?<user>[0-9]+)|a?(?<emoji>:\w+:)[0-9]+|t:(?<time>-?[0-9]+)(?::\w)?|(?<command>/[\w -]+):[0-9]+)>"
    );
    let name = |tag: &Captures| {
        let part = |name| tag.name(name).map(|part| part.as_str());
        let user = part("user").map(|id| format!("@{id}"));
        let time = part("time").and_then(|seconds| Time::from_timestamp(seconds.parse().ok()?, 0));
        let time = time.map(|time| time.format("%F %R UTC").to_string());
        user.or(time).unwrap_or_else(|| part("emoji").or(part("command")).unwrap_or(&tag[0]).into())
    };
    let stickers =
        list(&message["sticker_items"]).iter().map(|sticker| format!("{} (a sticker)", text(&sticker["name"])));
    let answers = list(&message["poll"]["answers"]).iter().map(|answer| text(&answer["poll_media"]["text"]));
    let poll = message["poll"]["question"]["text"].as_str().map(|question| reading::poll(question, answers));
    joined([tag_pattern.replace_all(typed.trim(), name).into_owned()].into_iter().chain(stickers).chain(poll), "\n\n")
}

fn embed(embed: &Value) -> impl Iterator<Item = String> {
    let field = |field: &Value| format!("{}: {}", text(&field["name"]), text(&field["value"]));
    ["/author/name", "/title", "/description", "/url", "/footer/text"]
        .map(|part| embed.pointer(part).map_or("", text).to_owned())
        .into_iter()
        .chain(list(&embed["fields"]).iter().map(field))
}

/// Other bots may lay a whole message out in components.
fn words_in(components: &Value) -> String {
    let words = |part: &Value| joined([text(&part["content"]), &words_in(&part["components"])], "\n");
    joined(list(components).iter().map(words), "\n")
}

fn files_in(message: &Value) -> Vec<RemoteFile> {
    let remote = |file: &Value| {
        let name = text(&file["filename"]);
        let purpose = match name {
            _ if has_flag(message, MessageFlags::IS_VOICE_MESSAGE) => Purpose::Voice,
            LONG_TEXT => Purpose::Text,
            _ => Purpose::Attachment,
        };
        // Discord drops what is not ASCII from a name, and then keeps the real one, without its extension, as the title.
        let extension = name.rfind('.').map_or("", |dot| &name[dot..]);
        let name = file["title"]
            .as_str()
            .map_or(name.into(), |title| title.trim_end_matches(extension).to_owned() + extension);
        RemoteFile { handle: text(&file["url"]).into(), name, size: file["size"].as_u64(), purpose }
    };
    list(&message["attachments"]).iter().map(remote).collect()
}
