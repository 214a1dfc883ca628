//! Remembers whose words a notice or a digest shows, so that a reply to it can go to that agent.

use crate::domain::conversations::tool_call::opening;
use crate::domain::{AgentName, Origin, OutboxItem, PartResult, Platform, Post, Posted, Queued, Recipient, TeamName};
use crate::engine::checkins::views;
use crate::engine::{Op, Result};
use crate::store::receipts;

/// Of an agent's words, as much as goes with a reply to them.
const CONTEXT_CHARS: usize = 8000;

fn key(platform: Platform, Posted { room, message }: Posted) -> String {
    format!("origin/{platform}/{room}/{message}")
}

pub async fn record(op: &mut Op, item: &OutboxItem, merged: &[Queued], posted: Posted) -> Result<()> {
    let words = |item: &OutboxItem| match &item.post {
        Post::Note(note) => Some((item.sender.clone()?, opening(&note.body, CONTEXT_CHARS))),
        _ => None,
    };
    let notes: Vec<_> = [item].into_iter().chain(merged.iter().map(|other| &other.item)).filter_map(words).collect();
    let origin = match (item.post.run(), &item.team) {
        (Some(run), _) => Origin::Digest(run.clone()),
        (None, Some(team)) if !notes.is_empty() => Origin::Notes(team.clone(), notes),
        (None, _) => Origin::Bridge,
    };
    Ok(receipts::put(&mut op.tx, &key(item.chat.platform, posted), op.now, &origin).await?)
}

/// The agents that a reply to this message may be for: the one whose lines it quotes, the only one with news, or all.
/// `None` if the message is not on record.
pub async fn recipients(
    op: &mut Op,
    platform: Platform,
    posted: Posted,
    reply: &str,
) -> Result<Option<Vec<Recipient>>> {
    let (mut all, mut with_news) = (Vec::new(), Vec::new());
    match receipts::find(&mut op.tx, &key(platform, posted)).await? {
        None => return Ok(None),
        Some(Origin::Bridge) => {}
        Some(Origin::Notes(team, notes)) => notes.iter().for_each(|(agent, words)| add(&mut all, &team, agent, words)),
        Some(Origin::Digest(run)) => {
            for run in views::in_digest(&mut op.tx, &run).await? {
                for part in run.with(PartResult::News) {
                    let report = [Some(part.report.clone()), part.task_line()]
                        .into_iter()
                        .flatten()
                        .collect::<Vec<_>>()
                        .join("\n");
                    add(&mut all, &run.team, &part.name, &report);
                    add(&mut with_news, &run.team, &part.name, &report);
                }
                for part in run.with(PartResult::Failed) {
                    add(&mut all, &run.team, &part.name, &format!("(Your check-in failed: {})", part.failure()));
                }
            }
            all.iter_mut().chain(&mut with_news).for_each(|recipient| recipient.is_in_digest = true);
        }
    }
    let quoted: Vec<_> = all.iter().filter(|recipient| is_quoted(recipient, reply)).cloned().collect();
    Ok(Some(match (quoted.len(), with_news.len()) {
        (0, 1) => with_news,
        (0, _) => all,
        _ => quoted,
    }))
}

pub(super) fn recipient(team: &TeamName, name: AgentName) -> Recipient {
    Recipient { team: team.clone(), name, context: None, conversation: None, label: None, is_in_digest: false }
}

fn add(all: &mut Vec<Recipient>, team: &TeamName, name: &AgentName, words: &str) {
    match all.iter_mut().find(|known| known.name == *name).and_then(|known| known.context.as_mut()) {
        Some(context) => *context = opening(&format!("{context}\n\n{words}"), CONTEXT_CHARS),
        None => all.push(Recipient { context: Some(opening(words, CONTEXT_CHARS)), ..recipient(team, name.clone()) }),
    }
}

/// A quote is of the rendered text, so only letters and digits are compared.
fn is_quoted(recipient: &Recipient, reply: &str) -> bool {
    let letters =
        |text: &str| text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect::<String>();
    let shown = letters(&format!("{} {}", recipient.name, recipient.context.as_deref().unwrap_or_default()));
    reply
        .lines()
        .filter(|line| line.starts_with('>'))
        .map(letters)
        .any(|line| !line.is_empty() && shown.contains(&line))
}
