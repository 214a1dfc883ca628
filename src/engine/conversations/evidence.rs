//! Keeps each conversation's latest diff, and shows people what lies behind a turn's last message.

use serde::{Deserialize, Serialize};

use crate::config::Team;
use crate::domain::conversations::evidence::{Diff, Tally};
use crate::domain::conversations::tool_call::fenced;
use crate::domain::delivery::errand::Errand;
use crate::domain::requests::lifecycle::NOT_YOURS;
use crate::domain::{
    AgentName, Chat, Conversation, Destination, DiffId, Note, PersonName, Place, Priority, Refusal, RequestId,
    TeamName, counted, listed, output, refusal,
};
use crate::engine::delivery::posting::Draft;
use crate::engine::{Engine, Op, Result, requests};
use crate::store::{self, Db, facts, receipts};

/// A longer patch comes as a file.
const INLINE_BYTES: usize = 2000;
const FILES_LISTED: usize = 15;
/// For `/diff NAME`.
const NAMES_KEPT: usize = 50;

#[derive(Serialize, Deserialize)]
pub struct Kept {
    pub team: TeamName,
    /// Of the agent or the session.
    pub name: AgentName,
    pub diff: Diff,
}

fn key(id: &DiffId) -> String {
    format!("diff/{id}")
}

pub fn diff_id(conversation: &Conversation) -> DiffId {
    conversation.desk.as_ref().map_or((&conversation.id).into(), DiffId::from)
}

pub(super) async fn keep(op: &mut Op, team: &Team, name: &AgentName, id: DiffId, mut diff: Diff) -> Result<()> {
    refusal::bounded("patch", &diff.patch)?;
    let known = receipts::find::<Kept>(&mut op.tx, &key(&id)).await?;
    if known.as_ref().map_or(diff.changes.files == 0, |known| known.team != team.name) {
        return Ok(());
    }
    diff.files.truncate(FILES_LISTED);
    diff.patch = crate::secrets::redact(&diff.patch).into();
    receipts::put(&mut op.tx, &key(&id), op.now, &Kept { team: team.name.clone(), name: name.clone(), diff }).await?;
    let mut latest = facts::diffs(&team.name).get(&mut op.tx).await?.unwrap_or_default();
    latest.retain(|(other, _)| other != name);
    latest.insert(0, (name.clone(), id));
    latest.truncate(NAMES_KEPT);
    Ok(facts::diffs(&team.name).set(&mut op.tx, &latest).await?)
}

/// Adds to a turn's last message what the turn did.
pub(super) fn with_tally(mut note: Note, tally: Tally, id: DiffId) -> Note {
    note.buttons.extend((tally.changes.files > 0).then(|| ("Diff".into(), Errand::Diff(id))));
    Note { foot: tally.spoken(), ..note }
}

/// That of the conversation whose thread this is, else of the agent or session so named, else the team's latest.
pub async fn meant(op: &mut Op, team: &Team, at: (Chat, Place), name: Option<&AgentName>) -> Result<Option<DiffId>> {
    if let Some(thread) = store::threads::at(&mut op.tx, at.0.platform, at.1).await?.filter(|_| name.is_none())
        && let Some(root) = thread.key.request()
        && let Some(conversation) = store::conversations::get(&mut op.tx, root).await?
    {
        return Ok(Some(diff_id(&conversation)));
    }
    let mut latest = facts::diffs(&team.name).get(&mut op.tx).await?.unwrap_or_default().into_iter();
    Ok(latest.find(|(known, _)| name.is_none_or(|name| name == known)).map(|(_, id)| id))
}

pub fn no_diff() -> Refusal {
    Refusal::NotFound("There is no diff. One is kept for a week after a turn that changed files in git.".into())
}

async fn for_approver(db: &mut Db, config: &crate::config::Config, id: &DiffId, person: &PersonName) -> Result<Kept> {
    let kept = receipts::find::<Kept>(db, &key(id)).await?.ok_or_else(no_diff)?;
    match config.team(&kept.team)? {
        team if team.approvers.contains(person) => Ok(kept),
        team if team.members.contains(person) => {
            Err(Refusal::Forbidden(format!("Only an approver gets the diff: {}.", listed(&team.approvers))).into())
        }
        _ => Err(Refusal::Forbidden(NOT_YOURS.into()).into()),
    }
}

pub async fn read(engine: &Engine, id: &DiffId, person: &PersonName) -> Result<Kept> {
    for_approver(&mut *engine.read().await?, &engine.config(), id, person).await
}

/// Posts the diff where it was asked for, unless people who are no approvers read that. Then it returns where it went.
pub async fn send(
    op: &mut Op,
    id: &DiffId,
    person: &PersonName,
    (chat, place): (Chat, Place),
) -> Result<Option<&'static str>> {
    let Kept { team, name, diff } = for_approver(&mut op.tx, &op.config, id, person).await?;
    let (team, note) = (op.config.team(&team)?, Note::new("📝", &name, format!("· {}", diff.changes)));
    let note = if diff.patch.len() <= INLINE_BYTES && diff.left_out == 0 {
        let is_telling = |line: &&str| !["index ", "--- a/", "+++ b/"].iter().any(|noise| line.starts_with(noise));
        let headers = |file: &str| file.find("\n@@").unwrap_or(file.len());
        let shown = diff.patch.split_inclusive("\ndiff --git ").flat_map(|file| {
            let (head, hunks) = file.split_at(headers(file));
            head.split_inclusive('\n').filter(is_telling).chain([hunks])
        });
        note.saying(fenced("diff", &shown.collect::<String>().replace("\n\n@@", "\n@@")))
    } else {
        let unlisted = diff.changes.files.saturating_sub(diff.files.len());
        let unlisted = (unlisted > 0).then(|| format!("And {unlisted} more."));
        let left_out =
            (diff.left_out > 0).then(|| format!("The patch has no room for {}.", counted(diff.left_out, "file")));
        let foot = Vec::from_iter(unlisted.into_iter().chain(left_out)).join(" ");
        let document = Some((format!("{name}.patch"), diff.patch)).filter(|(_, patch)| !patch.is_empty());
        Note { foot, document, ..note.saying(fenced("", &diff.files.join("\n"))) }
    };
    let draft = Draft::note(note, Priority::Low).awaited();
    let readers = op.config.teams.values().filter(|other| other.chats.iter().any(|it| it.chat.room == chat.room));
    let is_among_approvers = team.chat_around(chat, place.room).is_some()
        && readers.flat_map(|other| &other.members).all(|reader| team.approvers.contains(reader));
    match op.config.account(person, chat.platform) {
        Some(user) if !is_among_approvers && op.config.owner_of(chat) != Some(person) => {
            draft.queue(op, Some(&team), Chat::direct(chat.platform, user), Destination::Direct).await?;
            Ok(Some("Only approvers get the diff, so it is in your direct chat."))
        }
        _ => draft.queue(op, None, chat, Destination::At(place)).await.map(|()| None),
    }
}

/// Posts all that the agent said in a turn, of which its last message had only the answer.
pub async fn send_all_said(
    op: &mut Op,
    id: &RequestId,
    person: &PersonName,
    (chat, place): (Chat, Place),
) -> Result<()> {
    let (team, turn) = requests::load(op, id).await?;
    // A tap's data can be made up, so the words go only where the turn has been.
    let is_shown_here = store::messages::of(&mut op.tx, id).await?.iter().any(|it| it.posted.room == place.room);
    let said = turn.outcome.as_ref().and_then(|outcome| outcome.output.as_deref());
    let said = said.filter(|_| team.members.contains(person) && is_shown_here && turn.kind.is_turn());
    let note = Note::new("🤖", turn.addressee(), "said in all");
    let note = note.saying(output::for_people(said.ok_or_else(|| Refusal::Forbidden(NOT_YOURS.into()))?));
    Draft::note(note, Priority::Low).awaited().queue(op, None, chat, Destination::At(place)).await
}
