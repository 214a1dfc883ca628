//! Puts all that a Slack message shows into words and files.

use regex::{Captures, regex};
use serde_json::Value;

use crate::domain::{Fragment, MessageId, Purpose, RemoteFile, UserId, distinct};
use crate::platforms::reading::{joined, list, quoted, text};

pub fn read(id: MessageId, message: &Value, me: UserId) -> Fragment {
    let typed = text(&message["text"]).trim_start();
    let mut said = vec![decoded(typed.strip_prefix(&format!("<@{me}>")).unwrap_or(typed).trim())];
    let mut listed = Vec::from_iter(list(&message["files"]));
    for attached in list(&message["attachments"]) {
        // Any other attachment only previews a link that is in the text.
        if attached["is_share"] == true || attached["is_msg_unfurl"] == true {
            let author = joined(["Forwarded", text(&attached["author_name"])], " from ");
            said.push(format!("{author}:\n{}", quoted(&forwarded(attached))));
            listed.extend(list(&attached["files"]));
        }
        said.extend(list(&attached["blocks"]).iter().map(table));
    }
    said.extend(list(&message["blocks"]).iter().map(table));
    let (mut text, mut files) = (joined(said, "\n\n"), Vec::new());
    listed.into_iter().for_each(|file| add_file(&mut text, &mut files, file));
    Fragment { message: id, text, files, sequel: None, sent_at: super::ids::time_of(&message["ts"]) }
}

/// What another bot has posted, such as an alert, may be all in blocks or in attachments of its own.
fn forwarded(attached: &Value) -> String {
    let blocks = list(&attached["message_blocks"]).iter().flat_map(|part| list(&part["message"]["blocks"]));
    // A person's rich text only repeats `text`.
    let blocks = blocks.filter(|block| block["type"] != "rich_text").map(words_in);
    let field = |field: &Value| joined([text(&field["title"]), text(&field["value"])], ": ");
    let own = ["pretext", "title", "text"].map(|part| text(&attached[part]).to_owned());
    let words = distinct(own.into_iter().chain(list(&attached["fields"]).iter().map(field)).chain(blocks));
    let inner = list(&attached["attachments"]).iter().map(forwarded);
    joined([decoded(&joined(words, "\n"))].into_iter().chain(inner), "\n")
}

/// The text as it was typed. A link keeps its target beside its label.
pub fn decoded(mrkdwn: &str) -> String {
    let tag_pattern = regex!(r"<([@#!]?)([^<>|]*)\|?([^<>]*)>");
    let shown = |tag: &Captures| match tag.extract().1 {
        ["", target, label] if label.is_empty() || target == label => target.to_owned(),
        // Slack made a link of a bare host name or mail address.
        ["", target, label]
            if target.split_once(':').is_some_and(|(_, rest)| rest.trim_start_matches('/') == label) =>
        {
            label.into()
        }
        ["", target, label] => format!("[{label}]({target})"),
        ["!", name, ""] => format!("@{name}"),
        ["!", _, label] => label.into(),
        [sign, id, ""] => format!("{sign}{id}"),
        [sign, _, label] => format!("{sign}{label}"),
    };
    tag_pattern.replace_all(mrkdwn, shown).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

/// A pasted table is in no `text`. Any other block gives nothing.
fn table(block: &Value) -> String {
    let rows = list(&block["rows"]).iter().map(|row| list(row).iter().map(words_in).collect::<Vec<_>>().join(" | "));
    joined(rows.map(|row| format!("| {row} |")), "\n")
}

/// The words of a block, however deep they lie.
pub fn words_in(block: &Value) -> String {
    let inner = list(&block["elements"]).iter().map(words_in);
    match text(&block["type"]) {
        "rich_text" => joined(inner, "\n"),
        "section" => joined([&block["text"]].into_iter().chain(list(&block["fields"])).map(words_in), "\n"),
        "header" => words_in(&block["text"]),
        "actions" => String::new(),
        _ => block["text"].as_str().or(block["url"].as_str()).map_or_else(|| inner.collect(), Into::into),
    }
}

/// Slack lists among the files what is only a link to another service or to a canvas, and what has been deleted.
pub fn add_file(said: &mut String, files: &mut Vec<RemoteFile>, listed: &Value) {
    let words = |link: &str| match file_name(listed) {
        name if said.contains(link) && said.contains(name) => String::new(),
        name => format!("[{name}]({link})"),
    };
    let more = match text(&listed["mode"]) {
        "external" => words(listed["external_url"].as_str().unwrap_or(text(&listed["url_private"]))),
        "quip" | "canvas" | "space" | "docs" | "list" => words(text(&listed["permalink"])),
        "tombstone" | "hidden_by_limit" => "(a file that Slack no longer has)".into(),
        _ => return files.push(remote(listed)),
    };
    *said = joined([&*said, &more], "\n\n");
}

/// In a Slack Connect channel an event names a file only by its id, which is then its handle.
pub fn is_id(handle: &str) -> bool {
    !handle.contains(':')
}

pub fn address_of(file: &Value) -> Option<&str> {
    file["url_private_download"].as_str().or(file["url_private"].as_str())
}

fn file_name(file: &Value) -> &str {
    file["name"].as_str().or(file["title"].as_str()).unwrap_or("file")
}

fn remote(file: &Value) -> RemoteFile {
    let (handle, name) = (address_of(file).unwrap_or(text(&file["id"])), file_name(file));
    let (name, purpose) = match text(&file["subtype"]) {
        // It may be labelled as a video, which transcribers would refuse.
        "slack_audio" => (name.strip_suffix(".mp4").map_or(name.into(), |stem| format!("{stem}.m4a")), Purpose::Voice),
        _ => (name.into(), Purpose::Attachment),
    };
    RemoteFile { handle: handle.into(), name, size: file["size"].as_u64(), purpose }
}
