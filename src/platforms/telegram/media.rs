//! The files and places that a message, or a block of a rich one, holds.

use serde_json::Value;

use crate::domain::{Purpose, RemoteFile};
use crate::platforms::reading::list;

/// The fields that hold a file, each with a name for one that has none. An animation is also a `document`.
const MEDIA: [(&str, &str); 7] = [
    ("document", "file"),
    ("animation", "animation.mp4"),
    ("audio", "audio.mp3"),
    ("video", "video.mp4"),
    ("video_note", "video.mp4"),
    ("live_photo", "live-photo.mp4"),
    ("voice", "voice.ogg"),
];

pub fn files_in(holder: &Value) -> Vec<RemoteFile> {
    let area = |size: &&Value| size["width"].as_u64().unwrap_or(0).saturating_mul(size["height"].as_u64().unwrap_or(0));
    let photo = list(&holder["photo"]).iter().chain(list(&holder["live_photo"]["photo"])).max_by_key(area);
    let mut files = Vec::from_iter(photo.and_then(|photo| remote(photo, "photo.jpg", Purpose::Attachment)));
    let medium = |(field, name): &(&str, &str)| {
        remote(&holder[field], name, if *field == "voice" { Purpose::Voice } else { Purpose::Attachment })
    };
    files.extend(MEDIA.iter().find_map(medium));
    files.extend(remote(&holder["voice_note"], "voice.ogg", Purpose::Voice));
    files
}

fn remote(file: &Value, unnamed: &str, purpose: Purpose) -> Option<RemoteFile> {
    let name = file["file_name"].as_str().unwrap_or(unnamed).into();
    Some(RemoteFile { handle: file["file_id"].as_str()?.into(), name, size: file["file_size"].as_u64(), purpose })
}

pub fn location(location: &Value) -> String {
    let place = location["latitude"].as_f64().zip(location["longitude"].as_f64());
    place.map(|(latitude, longitude)| format!("Location: {latitude}, {longitude}")).unwrap_or_default()
}
