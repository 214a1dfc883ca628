//! Files that go with requests and messages. Their bytes are in the store, and this is what is said of them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{FileId, Refusal, limits};

const NAME_CHARS: usize = 120;
pub const UNKNOWN_TYPE: &str = "application/octet-stream";
/// What every browser and chat app shows, and none runs.
const PICTURES: [(&str, usize, &[u8]); 4] = [
    ("image/png", 0, b"\x89PNG\r\n\x1a\n"),
    ("image/jpeg", 0, b"\xff\xd8\xff"),
    ("image/gif", 0, b"GIF8"),
    ("image/webp", 8, b"WEBP"),
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FileInfo {
    pub id: FileId,
    pub name: String,
    pub media_type: String,
    /// In bytes.
    pub size: u64,
    pub sha256: String,
    /// Where the command that prints this has saved it. The bridge never sets it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
}

impl FileInfo {
    pub fn is_picture(&self) -> bool {
        PICTURES.iter().any(|(media_type, ..)| *media_type == self.media_type)
    }

    /// A name to save it under, which means nothing to a file system or a shell.
    pub fn local_name(&self) -> String {
        let safe = |c: char| if c.is_ascii_alphanumeric() || "-._".contains(c) { c } else { '_' };
        format!("{}-{}", self.id, self.name.chars().map(safe).collect::<String>())
    }

    /// The value of a `Content-Disposition` header.
    pub fn disposition(&self) -> String {
        let name = percent_encoding::utf8_percent_encode(&self.name, percent_encoding::NON_ALPHANUMERIC);
        format!("{}; filename*=UTF-8''{name}", if self.is_picture() { "inline" } else { "attachment" })
    }
}

/// The last part of a path, on one line. A long one keeps its end, where the extension is.
pub fn name(given: &str) -> String {
    let last = given.rsplit(['/', '\\']).next().unwrap_or_default().replace(char::is_control, " ");
    let last = last.trim();
    let name: String = last.chars().skip(last.chars().count().saturating_sub(NAME_CHARS)).collect();
    if name.trim_matches('.').is_empty() { "file".into() } else { name }
}

/// A picture is known by its first bytes, so that no name can make a page pass for one.
pub fn media_type(name: &str, start: &[u8]) -> &'static str {
    let is_it = |(_, at, mark): &&(&str, usize, &[u8])| start.get(*at..).is_some_and(|bytes| bytes.starts_with(mark));
    let by_name = mime_guess::from_path(name).first_raw().filter(|guess| PICTURES.iter().all(|(it, ..)| it != guess));
    PICTURES.iter().find(is_it).map(|(media_type, ..)| *media_type).or(by_name).unwrap_or(UNKNOWN_TYPE)
}

/// `840 bytes`, `12 KiB`, `3.4 MiB`.
pub fn spoken_size(bytes: u64) -> String {
    match bytes {
        ..1024 => super::names::counted(bytes as usize, "byte"),
        1024..0x10_0000 => format!("{} KiB", bytes / 1024),
        _ => format!("{:.1} MiB", bytes as f64 / 1_048_576.0).replace(".0 ", " "),
    }
}

pub fn require_size(name: &str, bytes: u64) -> Result<(), Refusal> {
    let detail =
        || format!("{name} is over the limit of {} for a file. Send a smaller one.", spoken_size(limits::FILE_BYTES));
    (bytes <= limits::FILE_BYTES).then_some(()).ok_or_else(|| Refusal::TooLarge(detail()))
}

pub fn require_count(count: usize) -> Result<(), Refusal> {
    let detail =
        || format!("{count} files are over the limit of {} at once. Send fewer, or an archive.", limits::FILES);
    (count <= limits::FILES).then_some(()).ok_or_else(|| Refusal::invalid("files", detail()))
}

/// For an agent: the text, and then where each file is.
pub fn with_paths(text: &str, files: &[FileInfo]) -> String {
    let line = |file: &FileInfo| match &file.path {
        Some(path) => format!("\nAttached file ({}): {path}", file.media_type),
        None => format!("\nAttached file ({}): {}, at GET /v1/files/{}", file.media_type, file.name, file.id),
    };
    match files {
        [] => text.into(),
        _ => format!("{text}\n{}", files.iter().map(line).collect::<String>()).trim_start_matches('\n').into(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_its_bytes_make_a_file_a_picture() {
        assert_eq!(media_type("shot.txt", b"\x89PNG\r\n\x1a\n...."), "image/png");
        assert_eq!(media_type("shot.png", b"<html>"), UNKNOWN_TYPE);
        assert_eq!(media_type("REPORT.PDF", b"%PDF"), "application/pdf");
    }

    proptest! {
        #![proptest_config(crate::domain::seeded())]

        #[test]
        fn no_name_becomes_a_path_or_breaks_a_header(given in r#"(\.\.|/|\\|\r\n|\x00|"|é|😀|-|a| |\$\(){0,200}"#) {
            let (name, media_type) = (name(&given), UNKNOWN_TYPE.into());
            let file = FileInfo { id: FileId::new(), name, media_type, size: 1, sha256: String::new(), path: None };
            prop_assert_eq!(std::path::Path::new(&file.local_name()).components().count(), 1);
            prop_assert!(file.local_name().len() < 255 && !file.name.is_empty());
            prop_assert!(file.disposition().bytes().all(|byte| (b' '..=b'~').contains(&byte) && byte != b'"'));
        }
    }
}
