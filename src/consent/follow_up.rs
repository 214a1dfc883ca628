//! Words that a verdict can't carry to the model. They are left in the user's state folder for a later hook event,
//! whose reply can.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::client::Client;
use crate::domain::{RequestId, sha256};
use crate::{config, private_file};

const UNREAD_KEPT: Duration = Duration::from_secs(24 * 3600);
/// How long after a denial its reason is looked for.
const REASON_WITHIN: Duration = Duration::from_secs(10 * 60);

#[derive(Debug, Serialize, Deserialize)]
pub enum FollowUp {
    /// What a person said with their yes. Claude Code and Codex drop any message that comes with an allow.
    Words(String),
    /// A denial came without a reason, and one may follow.
    Reason { request: RequestId, denied_at: SystemTime },
}

fn path_for(reader: &str) -> PathBuf {
    config::Server::default().state_dir.join("hooks").join("follow-ups").join(&sha256(reader)[..32])
}

impl FollowUp {
    /// `reader` names an agent of a session, or one tool call. A failure costs nothing that isn't also in the inbox.
    pub fn leave_for(self, reader: &str) {
        let path = path_for(reader);
        let all: Vec<_> = Self::take_for(reader).into_iter().chain([self]).collect();
        drop(path.parent().map(|folder| private_file::scratch_folder(folder, UNREAD_KEPT)));
        drop(serde_json::to_string(&all).map(|json| private_file::write(&path, &json)));
    }

    pub fn take_for(reader: &str) -> Vec<Self> {
        let path = path_for(reader);
        let taken = fs::read(&path).ok().filter(|_| fs::remove_file(&path).is_ok());
        taken.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default()
    }

    pub fn is_stale(&self) -> bool {
        matches!(self, Self::Reason { denied_at, .. } if denied_at.elapsed().is_ok_and(|age| age > REASON_WITHIN))
    }

    /// What to tell the model. `None` if there is nothing yet.
    pub async fn words(&self, client: impl FnOnce() -> Option<Client>) -> Option<String> {
        let request = match self {
            Self::Words(words) => return Some(words.clone()),
            Self::Reason { request, .. } => request,
        };
        let client = client()?;
        let mut request = client.request(request).await.ok().filter(|request| !request.comments.is_empty())?;
        client.save_answers(&mut request).await;
        let said: String = request.comments.iter().map(|comment| format!("\n\n{comment}")).collect();
        Some(format!("More on why \"{}\" was turned down:{said}", request.title))
    }
}
