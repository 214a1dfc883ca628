//! Puts all that a Slack message shows into words and files.

use regex::{Captures, regex};
use serde_json::Value;

use crate::domain::{Fragment, MessageId, Purpose, RemoteFile, UserId};
use crate::platforms::reading::{joined, list, quoted, text};

pub fn read(id: MessageId, message: &Value, me: UserId) -> Fragment {
    let typed = text(&message["text"]).trim_start();
    let mut said = vec![decoded(typed.strip_prefix(&format!("<@{me}>")).unwrap_or(typed).trim())];
    let mut files: Vec<_> = list(&message["files"]).iter().map(file).collect();
    for attached in list(&message["attachments"]) {
        // Any other attachment only previews a link that is in the text.
        if attached["is_share"] == true || attached["is_msg_unfurl"] == true {
            let author = joined(["Forwarded", text(&attached["author_name"])], " from ");
            said.push(format!("{author}:\n{}", quoted(&decoded(text(&attached["text"])))));
            files.extend(list(&attached["files"]).iter().map(file));
        }
        said.extend(list(&attached["blocks"]).iter().map(table));
    }
    said.extend(list(&message["blocks"]).iter().map(table));
    Fragment {
        message: id,
        text: joined(said, "\n\n"),
        files,
        sequel: None,
        sent_at: super::ids::time_of(&message["ts"]),
    }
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
        "section" => words_in(&block["text"]),
        "actions" => String::new(),
        _ => block["text"].as_str().or(block["url"].as_str()).map_or_else(|| inner.collect(), Into::into),
    }
}

fn file(file: &Value) -> RemoteFile {
    let handle = file["url_private_download"].as_str().unwrap_or(text(&file["url_private"]));
    let name = file["name"].as_str().unwrap_or(text(&file["title"]));
    let (name, purpose) = match text(&file["subtype"]) {
        // It may be labelled as a video, which transcribers would refuse.
        "slack_audio" => (name.strip_suffix(".mp4").map_or(name.into(), |stem| format!("{stem}.m4a")), Purpose::Voice),
        _ => (name.into(), Purpose::Attachment),
    };
    RemoteFile { handle: handle.into(), name, size: file["size"].as_u64(), purpose }
}
