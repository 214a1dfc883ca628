//! Fetches the files of a person's reply, and turns those that are words into words. It is all or nothing, since an
//! agent would act on half an answer.

use std::path::Path;

use futures::TryStreamExt;

use crate::domain::{About, FileInfo, Incoming, Purpose, RemoteFile, Span, TeamName, file, limits};
use crate::engine::files::{self, Upload, Uploader};
use crate::engine::replies::Said;
use crate::engine::{self, Engine, requests};
use crate::platforms::{Fault, Messenger, backoff};
use crate::runner::{AttachmentFolder, Failure, Stop};

const MOST_TRIES: u32 = 5;
const TO_TRANSCRIBE: Span = Span::minutes(2);

/// The texts are for the person.
#[derive(Debug, thiserror::Error)]
pub(super) enum Unfetched {
    #[error("{0} could not be fetched: {1}. Send it again.")]
    Platform(String, Fault),
    #[error("I couldn't make out that voice note ({0}). Say it again, or type it.")]
    Transcriber(#[from] Failure),
    #[error(transparent)]
    Engine(#[from] engine::Error),
}

pub(super) async fn fetch(engine: &Engine, messenger: &dyn Messenger, incoming: &Incoming) -> Result<Said, Unfetched> {
    let team = match &incoming.reply.about {
        About::Request(id, _) => {
            requests::views::get(engine, id).await?.ok_or_else(|| engine::Error::from(requests::unknown(id)))?.team
        }
        About::Agent(recipient) => recipient.team.clone(),
        // Files belong to a team, so they are fetched once it is known.
        About::Undecided(_) => return Ok(Said::default()),
    };
    let remote = Vec::from_iter(incoming.fragments.iter().flat_map(|fragment| &fragment.files));
    file::require_count(remote.len()).map_err(engine::Error::from)?;
    let (mut texts, mut files, mut heard) = (vec![incoming.text()], Vec::new(), Vec::new());
    for wanted in remote {
        let file = store_patiently(engine, messenger, &team, wanted).await?;
        match wanted.purpose {
            Purpose::Text if let Some(text) = as_text(engine, &file).await => {
                texts.push(text);
                continue;
            }
            Purpose::Voice => heard.push(transcribe(engine, file.clone()).await?),
            Purpose::Text | Purpose::Attachment => {}
        }
        files.push(file);
    }
    let heard = (!heard.is_empty()).then(|| heard.join("\n\n"));
    texts.extend(heard.clone());
    texts.retain(|text| !text.is_empty());
    Ok(Said { text: texts.join("\n\n"), files, heard })
}

async fn store_patiently(
    engine: &Engine,
    messenger: &dyn Messenger,
    team: &TeamName,
    wanted: &RemoteFile,
) -> Result<FileInfo, Unfetched> {
    let failed = |fault| Unfetched::Platform(file::name(&wanted.name), fault);
    let store = || async {
        let mut upload = Upload::begin(engine, team, Uploader::Person, &wanted.name, wanted.size).await?;
        let mut chunks = messenger.download(&wanted.handle).await.map_err(failed)?;
        while let Some(chunk) = chunks.try_next().await.map_err(failed)? {
            upload.write(&chunk).await?;
        }
        Ok(upload.finish().await?)
    };
    for tries in 1..MOST_TRIES {
        match store().await {
            Err(Unfetched::Platform(_, Fault::Limited { wait, .. })) => engine.clock.sleep(wait).await,
            Err(Unfetched::Platform(_, fault)) if fault.is_transient() => {
                engine.clock.sleep(backoff::after(tries)).await
            }
            result => return result,
        }
    }
    store().await
}

/// `None` for what can't be a text, which stays a file.
async fn as_text(engine: &Engine, file: &FileInfo) -> Option<String> {
    let content = (file.size <= limits::TEXT_BYTES as u64).then(|| files::content(engine, file))?;
    let text = String::from_utf8(content.try_concat().await.ok()?).ok()?;
    Some(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").trim_end().into())
}

async fn transcribe(engine: &Engine, mut recording: FileInfo) -> Result<String, Failure> {
    let (config, unusable) = (engine.config(), |error: std::io::Error| Failure::Reported { reason: error.to_string() });
    let Some(transcriber) = &config.transcriber else {
        return Err(Failure::Reported { reason: "the config has no [transcription]".into() });
    };
    let folder = AttachmentFolder::within(&std::env::temp_dir()).map_err(unusable)?;
    files::save_in(engine, folder.path(), &mut recording).await.map_err(unusable)?;
    let stop = async {
        engine.clock.sleep(TO_TRANSCRIBE.0).await;
        Stop::TimedOut(TO_TRANSCRIBE)
    };
    transcriber.transcribe(Path::new(recording.path.as_deref().unwrap_or_default()), &config.base, stop).await
}
