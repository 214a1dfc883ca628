//! One agent asks another, and waits for the answer.

use std::collections::{BTreeSet, VecDeque};

use super::{hops, mail};
use crate::domain::{Addressee, AgentName, Kind, Refusal, Request, RequestId, Subject, Work, limits, refusal};
use crate::engine::access::roster::{self, Speaker};
use crate::engine::delivery::posting;
use crate::engine::{Op, Result, TeamName, requests};
use crate::store::{self, facts};
use crate::wire::NewCall;

pub async fn place(op: &mut Op, speaker: &Speaker, input: NewCall) -> Result<Request> {
    let Speaker { team, name, .. } = speaker;
    refusal::filled("text", &input.text)?;
    let to = roster::recipient(op, speaker, &input.to, "to").await?.name;
    if let Some(chain) = waits_on(op, &team.name, &to, name).await? {
        return Err(Refusal::Conflict(format!(
            "This call would deadlock: `{to}` is waiting for `{name}` ({}). Put your question in your answer, or \
             finish the call that you hold first.",
            hops::arrows(chain)
        ))
        .into());
    }
    posting::require_room(op, team, Subject::Message).await?;
    let chain = hops::extend(op, speaker, &to).await?;

    let last_call = facts::last_call(&team.name, name, &to);
    let follows = if input.continue_conversation { last_call.get(&mut op.tx).await? } else { None };
    let kind = Kind::Call(Work { chain, follows, ..Work::default() });
    let request = Request {
        title: limits::headline(&input.text),
        body: input.text,
        expires_in: input.expires_in,
        joinable: input.join,
        metadata: input.metadata,
        callback_url: input.callback_url,
        ..Request::new(kind, &team.name, name, Addressee::Agent(to), op.now)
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
async fn waits_on(op: &mut Op, team: &TeamName, start: &AgentName, end: &AgentName) -> Result<Option<Vec<AgentName>>> {
    let (mut paths, mut followed) = (VecDeque::from([(Vec::new(), start.clone())]), BTreeSet::new());
    while let Some((mut path, last)) = paths.pop_front() {
        path.push(last.clone());
        if last == *end {
            return Ok(Some(path));
        }
        if followed.insert(last.clone()) {
            let callees = store::requests::callees(&mut op.tx, team, &last).await?;
            paths.extend(callees.into_iter().map(|next| (path.clone(), next)));
        }
    }
    Ok(None)
}

/// The check-in's call that the speaker is working on.
pub async fn checkin_of(op: &mut Op, speaker: &Speaker) -> Result<Option<RequestId>> {
    let call = match &speaker.launch {
        Some(launch) => store::requests::summary(&mut op.tx, launch).await?,
        None => {
            store::requests::call_between(&mut op.tx, &speaker.team.name, &AgentName::bridge(), &speaker.name).await?
        }
    };
    Ok(call.filter(|call| call.kind.is_checkin_call()).map(|call| call.id.clone()))
}
