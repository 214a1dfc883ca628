//! Conversations in a folder that a person chose: new ones, and sessions that have ended at a desk.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Words, desk};
use crate::config::Team;
use crate::domain::{
    AgentName, AgentSession, Conversation, DeskSession, Offer, PersonName, Refusal, Request, TeamName, ids, match_key,
};
use crate::engine::{Op, Result};
use crate::runner::{Launch, Runtime};
use crate::store::{self, receipts};

const MOST_OFFERED: usize = 8;

/// An agent, and a folder in which it may be started.
#[derive(Clone, Serialize, Deserialize)]
pub struct Start {
    pub team: TeamName,
    pub agent: AgentName,
    pub folder: PathBuf,
}

impl Start {
    fn folder_name(&self) -> String {
        self.folder.file_name().unwrap_or_default().to_string_lossy().into()
    }

    pub fn spoken(&self) -> String {
        format!("{} in {}", self.agent, self.folder_name())
    }

    pub async fn begin(self, op: &mut Op, words: Words) -> Result<Request> {
        let team = op.config.team(&self.team)?;
        super::require_approver(&team, &words.person)?;
        let refused = || Refusal::invalid("folder", format!("That is not among the folders of {}.", self.agent));
        let folder = team.agents.get(&self.agent).and_then(|it| it.folders.admit(&self.folder)).ok_or_else(refused)?;
        let conversation = Conversation { folder: Some(folder), ..words.opening(&team, &self.agent, op.now) };
        super::go_on(op, &team, conversation, words).await
    }
}

/// With `words`, those that they name. Otherwise all.
pub fn starts(teams: &[Arc<Team>], words: Option<&str>) -> Vec<Start> {
    let mut starts = Vec::new();
    for team in teams {
        for (agent, settings) in &team.agents {
            let folders = words.map_or_else(|| settings.folders.all(), |words| settings.folders.named(words));
            let start = |folder| Start { team: team.name.clone(), agent: agent.clone(), folder };
            starts.extend(folders.into_iter().map(start));
        }
    }
    starts
}

/// The likeliest meanings of a word that names no folder.
pub fn nearest(mut starts: Vec<Start>, word: &str) -> Vec<Start> {
    let word = match_key(word);
    starts.sort_by_cached_key(|start| {
        let name = match_key(&start.folder_name());
        (!name.contains(&word), strsim::damerau_levenshtein(&word, &name))
    });
    starts
}

/// Holds the choices of an offer with the words for each, or nothing once one has been taken.
type Kept = Option<Vec<(Start, Words)>>;

fn key(offer: &str) -> String {
    format!("start/{offer}")
}

/// Keeps the words until their writer says where they are to go.
pub async fn offer(op: &mut Op, choices: impl Iterator<Item = (Start, Words)>) -> Result<Offer> {
    let choices: Vec<_> = choices.take(MOST_OFFERED).collect();
    let label = |(start, _): &(Start, _)| {
        let twins = || choices.iter().map(|(other, _)| other).filter(|other| other.spoken() == start.spoken());
        let above = start.folder.parent().and_then(Path::file_name).unwrap_or_default().display();
        let above = twins().any(|twin| twin.folder != start.folder).then(|| format!("{above}/"));
        let team = twins().any(|twin| twin.team != start.team).then(|| format!("{}: ", start.team));
        format!("{}{} in {}{}", team.unwrap_or_default(), start.agent, above.unwrap_or_default(), start.folder_name())
    };
    let offer = Offer { id: ids::sha256(ids::random())[..24].into(), labels: choices.iter().map(label).collect() };
    receipts::put(&mut op.tx, &key(&offer.id), op.now, &Some(choices)).await?;
    Ok(offer)
}

/// `None` if the button is of another kind of offer.
pub async fn take(op: &mut Op, by: Option<&PersonName>, offer: &str, index: usize) -> Result<Option<String>> {
    let Some(kept) = receipts::find::<Kept>(&mut op.tx, &key(offer)).await? else { return Ok(None) };
    let chosen = kept.and_then(|choices| choices.into_iter().nth(index));
    let (start, words) = chosen.ok_or_else(|| Refusal::Conflict("That has been sent already.".into()))?;
    if by != Some(&words.person) {
        return Err(Refusal::Forbidden(super::NOT_THEIRS.into()).into());
    }
    let done = format!("Starting {}.", start.spoken());
    start.begin(op, words).await?;
    receipts::put(&mut op.tx, &key(offer), op.now, &Kept::None).await?;
    Ok(Some(done))
}

/// The agent that can resume a session which has ended, and the folder for that. One of the session's own make comes first.
pub(super) fn resumer(team: &Team, session: &DeskSession) -> Option<(AgentName, PathBuf)> {
    session.own_id.as_ref()?;
    let able = team.agents.iter().filter_map(|(name, agent)| {
        let make = match agent.launch.as_ref()? {
            Launch::Runtime { runtime: Runtime::Claude, .. } => "claude".into(),
            Launch::Acp { argv, .. } => argv.join(" "),
            _ => return None,
        };
        Some((!make.contains(session.agent.as_str()), name.clone(), agent.folders.admit(Path::new(&session.folder))?))
    });
    able.min().map(|(_, agent, folder)| (agent, folder))
}

/// Hands the conversation of a session that has ended to the agent which resumes it. It keeps its thread.
pub(super) async fn resume(op: &mut Op, team: &Team, session: DeskSession, of: Conversation) -> Result<Conversation> {
    let (agent, folder) = resumer(team, &session).ok_or_else(|| desk::has_ended(session.name.as_str()))?;
    let session = AgentSession { id: session.own_id, base_tree: session.base_tree, ..AgentSession::default() };
    let resumed = Conversation { agent, desk: None, folder: Some(folder), session, ..of };
    store::conversations::put(&mut op.tx, &resumed).await?;
    Ok(resumed)
}
