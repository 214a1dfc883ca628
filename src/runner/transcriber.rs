//! Turns a recording into words, with a program or an OpenAI-compatible endpoint.

use std::path::Path;

use regex::regex;
use reqwest::multipart::Form;
use url::Url;

use super::failure::readable;
use super::process::{Keep, Process};
use super::{Failure, Stop, endpoint, fill, key_in};
use crate::domain::limits::TEXT_BYTES;

#[derive(Clone, Debug)]
pub enum Transcriber {
    /// It finds the audio in `{file}`, and writes the words on stdout.
    Command {
        argv: Vec<String>,
    },
    Url {
        url: Url,
        model: Option<String>,
        key_env: Option<String>,
    },
}

impl Transcriber {
    pub fn key(&self) -> Result<Option<String>, Failure> {
        let Self::Url { key_env, .. } = self else { return Ok(None) };
        key_env.as_deref().map(key_in).transpose()
    }

    /// The words, on one line and never empty.
    pub async fn transcribe(
        &self,
        audio: &Path,
        cwd: &Path,
        stop: impl Future<Output = Stop>,
    ) -> Result<String, Failure> {
        let words = match self {
            Self::Command { argv } => {
                let argv = fill(argv, &[("file", &audio.to_string_lossy())]);
                let process =
                    Process { argv, stdin: Vec::new(), cwd: cwd.into(), env: Vec::new(), keep: Keep::All(TEXT_BYTES) };
                process.run(stop).await?.successful()?.text()
            }
            Self::Url { url, model, .. } => tokio::select! {
                biased;
                stop = stop => return Err(stop.into()),
                words = self.ask(url, model.clone(), audio) => words?,
            },
        };
        speech(&words)
    }

    async fn ask(&self, url: &Url, model: Option<String>, audio: &Path) -> Result<String, Failure> {
        let form = model.into_iter().fold(Form::new(), |form, model| form.text("model", model));
        let form = form.file("file", audio).await.map_err(|error| Failure::reported(&error.to_string()))?;
        let body = endpoint::post(url, "audio/transcriptions", self.key()?, |request| request.multipart(form)).await?;
        let reply: serde_json::Value = crate::json::parse(&body).unwrap_or_default();
        reply["text"].as_str().map(readable).ok_or_else(|| Failure::unreadable(&body))
    }
}

/// Where a model hears no speech, it describes the sound: `[BLANK_AUDIO]`, `(wind blowing)`, `*sighs*` or `♪`.
fn speech(transcript: &str) -> Result<String, Failure> {
    let description = regex!(r"\[[^\]]*\]|\([^)]*\)|（[^）]*）|\*[^*]*\*|♪[^♪]*♪");
    // Among words, only these are surely not the speaker's.
    let silence = regex!(r"(?i)\[ *(?:blank_audio|silence|no speech) *\]");
    if transcript.trim().is_empty() {
        return Err(Failure::Empty);
    }
    if !description.replace_all(transcript, "").contains(char::is_alphanumeric) {
        return Err(Failure::reported("no speech was heard in it"));
    }
    // Speech has no line ends: those are where the model's windows met.
    Ok(silence.replace_all(transcript, " ").split_whitespace().collect::<Vec<_>>().join(" "))
}
