//! What the hook processes of one session leave for each other, in the user's state folder.
//!
//! Nothing here can allow a call, so a folder that can't be written only costs the conveniences that rest on it.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Event;
use crate::config;
use crate::domain::conversations::evidence::Tally;
use crate::domain::{AgentName, RequestId, ids};

const LOOK_EVERY: Duration = Duration::from_millis(100);
/// A session that crashed never says that it has ended.
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 3600);

const CALLS: &str = "calls";

/// One of each is kept for every agent of the session, and for every call if it names one.
#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Note<'a> {
    SentBack,
    RunStarted,
    GateRounds,
    /// The call that the bridge was told it waits on.
    Blocked,
    /// The git trees from when the session began, and its latest turn.
    BaseTree,
    TurnTree,
    /// The permission that the call waits for, or was not given.
    Asked(&'a str),
    /// The permission that overrules auto mode's refusal of the call.
    Allowed(&'a str),
}

/// A message between teammates that became a handoff.
#[derive(Serialize, Deserialize)]
pub struct Handoff {
    pub id: RequestId,
    pub from: AgentName,
    pub to: AgentName,
    /// The last thing that `to` wrote to `from` since.
    pub reply: Option<String>,
}

/// A session, as one of its agents sees it.
pub struct Session {
    folder: PathBuf,
    agent: String,
}

/// A hook that waits for people. Claude Code doesn't tell it of a yes in the terminal, so later events do.
pub struct Wait(Option<PathBuf>);

/// Safe in a file's name, whatever the event held.
fn digest(text: &str) -> String {
    ids::sha256(text)[..16].into()
}

fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

impl Session {
    pub fn of(event: &Event) -> Self {
        Self {
            agent: digest(event.teammate().or(event.agent_id.as_deref()).unwrap_or_default()),
            ..Self::lead(&event.session_id)
        }
    }

    pub fn lead(session_id: &str) -> Self {
        Self { folder: config::Server::default().state_dir.join("hooks").join(digest(session_id)), agent: digest("") }
    }

    /// Adds a byte to a file, which is safe among processes that run at once.
    pub fn count_call(&self, ok: bool) {
        let file = fs::File::options().append(true).open(self.folder.join(CALLS));
        drop(file.and_then(|mut file| file.write_all(if ok { b"+" } else { b"-" })));
    }

    pub fn begin_counting(&self) {
        drop(self.put(CALLS, &()));
    }

    pub fn tally(&self) -> Tally {
        let marks = fs::read_to_string(self.folder.join(CALLS)).unwrap_or_default();
        Tally { calls: marks.matches(['+', '-']).count(), failed: marks.matches('-').count(), ..Tally::default() }
    }

    fn put(&self, name: &str, value: &impl Serialize) -> io::Result<PathBuf> {
        if !self.folder.exists() {
            self.sweep();
            DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        }
        let path = self.folder.join(name);
        fs::write(&path, serde_json::to_vec(value)?)?;
        Ok(path)
    }

    fn sweep(&self) {
        let age = |entry: &fs::DirEntry| entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        let sessions = self.folder.parent().into_iter().flat_map(entries);
        sessions.filter(|entry| age(entry) > Some(KEPT_FOR)).for_each(|old| drop(fs::remove_dir_all(old.path())));
    }

    fn starting_with(&self, prefix: String) -> impl Iterator<Item = PathBuf> {
        let named = entries(&self.folder).filter(move |entry| entry.file_name().to_string_lossy().starts_with(&prefix));
        named.map(|entry| entry.path())
    }

    fn name_of(&self, note: Note) -> String {
        match note {
            Note::Asked(call) | Note::Allowed(call) => format!("{note}.{}.{}", self.agent, digest(call)),
            _ => format!("{note}.{}", self.agent),
        }
    }

    pub fn write(&self, note: Note, value: &impl Serialize) -> io::Result<()> {
        self.put(&self.name_of(note), value).map(drop)
    }

    pub fn read<T: DeserializeOwned>(&self, note: Note) -> Option<T> {
        serde_json::from_slice(&fs::read(self.folder.join(self.name_of(note))).ok()?).ok()
    }

    /// Reads a note and removes it. Of two processes, only one gets it.
    pub fn take<T: DeserializeOwned>(&self, note: Note) -> Option<T> {
        let path = self.folder.join(self.name_of(note));
        serde_json::from_slice(&fs::read(&path).ok().filter(|_| fs::remove_file(&path).is_ok())?).ok()
    }

    pub fn begin_wait(&self, call: &str) -> Wait {
        Wait(self.put(&format!("wait.{}.{}.{}", self.agent, digest(call), ids::random()), &()).ok())
    }

    pub fn end_waits_for(&self, call: &str) {
        let waits = self.starting_with(format!("wait.{}.{}.", self.agent, digest(call)));
        waits.for_each(|path| drop(fs::remove_file(path)));
    }

    /// Those of this agent: its teammates work on.
    pub fn end_waits(&self) {
        self.starting_with(format!("wait.{}.", self.agent)).for_each(|path| drop(fs::remove_file(path)));
    }

    pub fn handoffs(&self) -> Vec<Handoff> {
        let read = |path| serde_json::from_slice(&fs::read(path).ok()?).ok();
        self.starting_with("handoff.".into()).filter_map(read).collect()
    }

    pub fn keep_handoff(&self, handoff: &Handoff) {
        drop(self.put(&format!("handoff.{}", handoff.id), handoff));
    }

    pub fn drop_handoff(&self, id: &RequestId) {
        drop(fs::remove_file(self.folder.join(format!("handoff.{id}"))));
    }

    /// This also ends every wait.
    pub fn forget(&self) {
        drop(fs::remove_dir_all(&self.folder));
    }
}

impl Wait {
    pub async fn ended(&self) {
        while self.0.as_ref().is_none_or(|marker| marker.exists()) {
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }
}

impl Drop for Wait {
    fn drop(&mut self) {
        drop(self.0.as_ref().map(fs::remove_file));
    }
}
