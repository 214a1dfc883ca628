//! One agent asks another, and waits for the answer.

use std::collections::{BTreeMap, VecDeque};

use super::{hops, mail};
use crate::domain::{Addressee, AgentName, Detail, Kind, Refusal, Request, RequestId, Subject, Work, limits, refusal};
use crate::engine::access::roster::{self, Speaker};
use crate::engine::delivery::posting;
use crate::engine::{Op, Result, requests};
use crate::store::{self, values};
use crate::wire::NewCall;

pub async fn place(op: &mut Op, speaker: &Speaker, input: NewCall) -> Result<Request> {
    let Speaker { team, name, .. } = speaker;
    refusal::filled("text", &input.text)?;
    let to = roster::recipient(op, speaker, &input.to, "to").await?.name;
    let waiting = store::requests::waiting(&mut op.tx, &team.name).await?;
    if let Some(chain) = waits_on(&waiting, &to, name) {
        return Err(Refusal::Conflict(format!(
            "This call would deadlock: `{to}` is waiting for `{name}` ({}). Put your question in your answer, or \
             finish the call that you hold first.",
            hops::arrows(chain)
        ))
        .into());
    }
    posting::require_room(op, team, Subject::Message).await?;
    let chain = hops::extend(op, speaker, &to).await?;

    let last_call = values::last_call(&team.name, name, &to);
    let follows = if input.continue_conversation { last_call.get(&mut op.tx).await? } else { None };
    let request = Request {
        title: limits::headline(&input.text),
        body: input.text,
        expires_in: input.expires_in,
        joinable: input.join,
        metadata: input.metadata,
        callback_url: input.callback_url,
        detail: Detail::Work(Work { chain, follows, ..Work::default() }),
        ..Request::new(Kind::Call, team.name.clone(), name.clone(), Addressee::Agent(to), op.now)
    };
    if mail::call_text(&mut op.tx, &request).await?.len() > limits::BODY_BYTES {
        let detail = "With its history this conversation is over the limit of 1 MiB. Start a new one with a summary.";
        return Err(Refusal::invalid("continue_conversation", detail).into());
    }
    let request = requests::open(op, speaker, request).await?;
    last_call.set(&mut op.tx, &request.id).await?;
    Ok(request)
}

/// The agents from `start` to `end`, if each is waiting on a call to the next.
fn waits_on<'a>(waiting: &'a [Request], start: &'a AgentName, end: &AgentName) -> Option<Vec<&'a AgentName>> {
    let mut callees: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for call in waiting.iter().filter(|request| request.kind == Kind::Call) {
        callees.entry(&call.from).or_default().extend(call.to.agent());
    }
    let mut paths = VecDeque::from([vec![start]]);
    while let Some(path) = paths.pop_front() {
        let last = *path.last()?;
        if last == end {
            return Some(path);
        }
        // Taking them out means that no agent is followed twice.
        paths.extend(callees.remove(last).into_iter().flatten().map(|next| [&path[..], &[next]].concat()));
    }
    None
}

/// The check-in's call that the speaker is working on.
pub async fn checkin_of(op: &mut Op, speaker: &Speaker) -> Result<Option<RequestId>> {
    let calls = match &speaker.launch {
        Some(launch) => Vec::from_iter(store::requests::get(&mut op.tx, launch).await?),
        None => store::requests::waiting_for(&mut op.tx, &speaker.team.name, &speaker.name).await?,
    };
    Ok(calls.into_iter().find(|call| call.work().is_some_and(|work| work.run.is_some())).map(|call| call.id))
}
