//! A message on its way out, in terms that fit every platform.

use std::sync::Arc;

use futures::stream::BoxStream;
use reqwest::header::{CONTENT_TYPE, HeaderValue};
use reqwest::multipart::Part;

use super::audio;
use crate::domain::{FileInfo, Time, UserId};
use crate::text::Text;

/// One message, already cut to fit its platform.
#[derive(Clone, Default)]
pub struct Message {
    /// Only the people that it mentions may be pinged, and only when `sound` is set.
    pub text: Text,
    /// Rows of buttons. A platform with fewer rows than this packs them tighter.
    pub buttons: Vec<Vec<Button>>,
    pub sound: bool,
    /// Sent without markup, after the platform refused it.
    pub plain: bool,
    /// Opens the reply box of those mentioned, with this placeholder. For a platform without forms.
    pub force_reply: Option<String>,
    /// With one, `text` is a caption of at most 900 characters.
    pub attachment: Option<Attachment>,
    /// The stored file that it is for. The outbox makes that its `attachment`.
    pub file: Option<FileInfo>,
    /// The same on every try of one send, and at most 25 characters.
    pub nonce: String,
    /// An earlier try with this nonce may have arrived, at this time or later.
    pub tried_since: Option<Time>,
    /// Where threads are folded away, it is also shown in the chat itself.
    pub prominent: bool,
    /// The one person who needs to see it, where a message can be shown to one alone.
    pub only_for: Option<UserId>,
}

impl From<Text> for Message {
    fn from(text: Text) -> Self {
        Self { text, ..Self::default() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Button {
    pub label: String,
    /// At most 64 bytes.
    pub data: String,
    pub tone: Tone,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tone {
    Go,
    Choice,
    Neutral,
    Stop,
}

/// A `Voice` is whatever the `speak` command wrote. A format that can't be a voice note goes as an audio file.
#[derive(Clone)]
pub enum Attachment {
    Document { name: String, content: Vec<u8> },
    Voice(Vec<u8>),
    Stored(FileInfo, Content),
}

/// Reads a file from its start, each time that it is called.
#[derive(Clone)]
pub struct Content(pub Arc<dyn Fn() -> BoxStream<'static, std::io::Result<Vec<u8>>> + Send + Sync>);

impl Attachment {
    pub(super) fn name(&self) -> &str {
        match self {
            Self::Document { name, .. } | Self::Stored(FileInfo { name, .. }, _) => name,
            Self::Voice(audio) => audio::file_name(audio),
        }
    }

    /// Its content, and how many bytes that is.
    pub(super) fn to_body(&self) -> (reqwest::Body, u64) {
        match self {
            Self::Document { content, .. } | Self::Voice(content) => (content.clone().into(), content.len() as u64),
            Self::Stored(file, content) => (reqwest::Body::wrap_stream(content.0()), file.size),
        }
    }

    pub(super) fn to_part(&self) -> Part {
        let (body, length) = self.to_body();
        // Discord takes a voice message only with an `audio/` type.
        let media_type = mime_guess::from_path(self.name()).first_raw().unwrap_or(crate::domain::file::UNKNOWN_TYPE);
        let headers = [(CONTENT_TYPE, HeaderValue::from_static(media_type))].into_iter().collect();
        Part::stream_with_length(body, length).file_name(self.name().to_owned()).headers(headers)
    }
}
