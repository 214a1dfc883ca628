//! The `[transcription]` section.

use serde::Deserialize;
use url::Url;

use crate::runner::Transcriber;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct TranscriptionKeys {
    command: Option<Vec<String>>,
    url: Option<Url>,
    model: Option<String>,
    key_env: Option<String>,
}

impl TranscriptionKeys {
    pub fn read(self) -> Result<Transcriber, &'static str> {
        let Self { command, url, model, key_env } = self;
        match (command, url) {
            (Some(_), None) if model.is_some() || key_env.is_some() => Err("`model` and `key_env` go with `url`"),
            (Some(argv), None) if argv.iter().any(|argument| argument.contains("{file}")) => {
                Ok(Transcriber::Command { argv })
            }
            (Some(_), None) => Err("put {file} in `command`, where the recording's path goes"),
            (None, Some(url)) if matches!(url.scheme(), "http" | "https") => {
                Ok(Transcriber::Url { url, model, key_env })
            }
            (None, Some(_)) => Err("start `url` with http:// or https://"),
            _ => Err("give either `command` or `url`"),
        }
    }
}
