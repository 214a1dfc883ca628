//! Turns a digest's summary into a voice note. The digest is already on its way, so nothing here can hold it.

use std::path::Path;

use tokio::io::AsyncReadExt;

use super::{time_limit, views};
use crate::domain::checkins::run::summary;
use crate::domain::{Destination, Post, Priority, RunId, Span, Subject};
use crate::engine::delivery::posting::{self, Draft};
use crate::engine::{Engine, Result};
use crate::runner::process::{Keep, Process};
use crate::runner::{self, Failure};
use crate::store;

const TIMEOUT: Span = Span::minutes(1);
/// Within what every platform takes.
const AUDIO_BYTES: usize = 8 * 1024 * 1024;

pub async fn speak(engine: &Engine, id: &RunId) -> Result<()> {
    let take_up = async |op: &mut crate::engine::Op| {
        let Some(mut run) = store::runs::get(&mut op.tx, id).await?.filter(|run| run.wants_voice) else {
            return Ok(None);
        };
        run.wants_voice = false;
        store::runs::put(&mut op.tx, &run).await?;
        Ok(Some((run, op.config.clone(), summary(&views::in_digest(&mut op.tx, id).await?))))
    };
    let Some((mut run, config, words)) = engine.operate(take_up).await? else { return Ok(()) };
    let Some(argv) = config.checkins.get(&run.checkin).and_then(|checkin| checkin.speak.as_ref()) else {
        return Ok(());
    };

    let audio = synthesise(engine, argv, &config.base, &words).await;
    let post = async |op: &mut crate::engine::Op| {
        match audio {
            Ok(audio) => {
                store::runs::add_voice(&mut op.tx, id, &audio).await?;
                let draft = Draft::new(Post::Voice { run: id.clone() }, Priority::Low);
                posting::to_team(op, &*config.team(&run.team)?, Subject::Digest, Destination::Top, draft).await?;
            }
            Err(failure) => {
                tracing::warn!(checkin = %run.checkin, %failure, "`speak` gave no voice note");
                run.warnings.push(format!("`speak` gave no voice note: {failure}"));
                store::runs::put(&mut op.tx, &run).await?;
            }
        }
        Ok(())
    };
    engine.operate(post).await
}

/// The words go in `{text}` or on stdin, and the audio comes from `{file}` or stdout.
async fn synthesise(engine: &Engine, argv: &[String], cwd: &Path, words: &str) -> Result<Vec<u8>, Failure> {
    let unusable = |error: std::io::Error| Failure::Reported { reason: format!("{{file}} can't be read: {error}") };
    let folder = tempfile::tempdir().map_err(unusable)?;
    let file = folder.path().join("voice");
    let has = |placeholder| argv.iter().any(|argument| argument.contains(placeholder));
    let process = Process {
        argv: runner::fill(argv, &[("text", words), ("file", &file.to_string_lossy())]),
        stdin: if has("{text}") { Vec::new() } else { words.into() },
        cwd: cwd.into(),
        env: Vec::new(),
        keep: Keep::All(AUDIO_BYTES),
    };
    let mut audio = process.run(time_limit(engine, TIMEOUT)).await?.successful()?.stdout;
    if has("{file}") {
        // Some programs choose the format by the extension, so `{file}.ogg` works too.
        let mut written = tokio::fs::read_dir(folder.path()).await.map_err(unusable)?;
        let written = written.next_entry().await.map_err(unusable)?.ok_or(Failure::Empty)?.path();
        audio.clear();
        let mut written = tokio::fs::File::open(written).await.map_err(unusable)?.take(AUDIO_BYTES as u64 + 1);
        written.read_to_end(&mut audio).await.map_err(unusable)?;
    }
    match audio.len() {
        0 => Err(Failure::Empty),
        1..=AUDIO_BYTES => Ok(audio),
        _ => Err(Failure::TooLong { limit: AUDIO_BYTES }),
    }
}
