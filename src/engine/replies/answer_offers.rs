//! Where a reply names only its thread, words there settle nothing. Their writer is asked in private whether they are
//! the answer.

use serde::{Deserialize, Serialize};

use super::{CORRECTION, tell};
use crate::config::Team;
use crate::domain::{
    Act, FileInfo, KindName, Note, Offer, Platform, Refusal, Reply, Request, RequestId, UserId, headline, ids,
};
use crate::engine::conversations::{NOT_THEIRS, Words};
use crate::engine::requests::ActWithFiles;
use crate::engine::requests::decisions::{self, Visitor};
use crate::engine::{Op, Result};
use crate::platforms;
use crate::store::{self, receipts};
use crate::text::markdown::literal;

/// The words, and the revision that was open when they were written.
#[derive(Serialize, Deserialize)]
struct Kept {
    user: UserId,
    request: RequestId,
    kind: KindName,
    revision: u32,
    text: String,
    files: Vec<FileInfo>,
}

fn key(offer: &str) -> String {
    format!("answer/{offer}")
}

fn act(kind: KindName, text: String) -> Act {
    if kind == KindName::Escalation { Act::Answer(text) } else { Act::RequestChanges(text) }
}

/// The offer is for the latest request in the thread that the writer could settle with words. Returns whether there is one.
pub(super) async fn make(op: &mut Op, team: &Team, about: &Request, reply: &Reply, words: &Words) -> Result<bool> {
    let platform = reply.chat.platform;
    let needs_offer = platforms::find(platform).is_some_and(|adapter| !adapter.capabilities.exact_replies);
    let Some(user) = op.config.account(&words.person, platform).filter(|_| needs_offer) else { return Ok(false) };
    let id: String = ids::sha256(format!("answer/{platform}/{:?}", reply.place)).chars().take(24).collect();
    if reply.corrects {
        // The button stays, and must not send what the person has taken back.
        let kept = receipts::find::<Kept>(&mut op.tx, &key(&id)).await?;
        let text = words.text.strip_prefix(CORRECTION).unwrap_or(&words.text).into();
        if let Some(kept) = kept {
            receipts::put(&mut op.tx, &key(&id), op.now, &Kept { text, files: words.files.clone(), ..kept }).await?;
        }
        return Ok(false);
    }
    let may_settle = |request: &Request| {
        request.permits(&words.actor(), &act(request.kind.name(), String::new()), &team.authority()).is_ok()
    };
    let waiting = store::requests::waiting_in_thread(&mut op.tx, about.root()).await?;
    let Some(request) = waiting.into_iter().rfind(may_settle) else { return Ok(false) };

    let (kind, revision) = (request.kind.name(), request.revision);
    let label = if kind == KindName::Escalation { "Make it my answer" } else { "Request these changes" };
    let title = headline(&request.title);
    let kept = Kept { user, request: request.id, kind, revision, text: words.text.clone(), files: words.files.clone() };
    receipts::put(&mut op.tx, &key(&id), op.now, &kept).await?;
    // A thread may hold several offers, so each shows the words that it would send.
    let note = Note::new("💬", "Sent as a comment.", format!("This {kind} still waits: {title}"))
        .saying(literal(&headline(&words.text)));
    let offer = Some(Offer { id, labels: vec![label.into()] });
    tell(op, reply, Note { offer, only_for: Some(user), ..note }).await.map(|()| true)
}

/// `None` if the button is of another kind of offer.
pub(super) async fn take(op: &mut Op, platform: Platform, user: UserId, offer: &str) -> Result<Option<String>> {
    let Some(kept) = receipts::find::<Kept>(&mut op.tx, &key(offer)).await? else { return Ok(None) };
    if kept.user != user {
        return Err(Refusal::Forbidden(NOT_THEIRS.into()).into());
    }
    let (by, step) = (Visitor::in_chat(&op.config, platform, user), ActWithFiles::from(act(kept.kind, kept.text)));
    let done =
        decisions::decide(op, &by, &kept.request, kept.revision, ActWithFiles { files: kept.files, ..step }).await?;
    Ok(Some(done))
}
