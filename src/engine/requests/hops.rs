//! Stops work that agents keep passing on, and asks people about it once.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use crate::config::Team;
use crate::domain::requests::selection::{Order, Selection, Stage};
use crate::domain::requests::summary::Summary;
use crate::domain::{Addressee, AgentName, Chain, Kind, KindName, Question, Refusal, Request, between, earlier};
use crate::engine::access::roster::Speaker;
use crate::engine::{Op, Result, requests};
use crate::store;
use crate::text::markdown::literal;

/// A handoff that was finished this soon after it came was passed on, not worked on.
const BOUNCED_WITHIN: Duration = Duration::from_secs(2 * 60);
/// An unfinished handoff that is older than this no longer explains what its holder does.
const HELD_FOR: Duration = Duration::from_secs(3600);

/// How many of an agent's latest requests are considered as the reason for what it does.
const CANDIDATES: usize = 20;
const GO_ON: &str = "Let it go on";
const STOP: &str = "Stop here";

pub fn arrows<T: Display>(agents: impl IntoIterator<Item = T>) -> String {
    agents.into_iter().map(|agent| agent.to_string()).collect::<Vec<_>>().join(" → ")
}

/// The chain that a new call or handoff to `to` is part of, if any led to it. Past the team's limit it is refused.
pub async fn extend(op: &mut Op, speaker: &Speaker, to: &AgentName) -> Result<Option<Chain>> {
    let Some(parent) = parent(op, speaker).await? else { return Ok(None) };
    let inherited = parent.work().and_then(|work| work.chain.clone());
    let mut chain = inherited.unwrap_or_else(|| Chain { first: parent.id.clone(), authors: Vec::new() });
    chain.authors.push(parent.from.clone());
    // Work that is back with whoever began it, and now goes to someone new, is the next piece of a fan-out.
    if speaker.launch.is_none() && chain.authors.first() == Some(&speaker.name) && !chain.authors.contains(to) {
        return Ok(None);
    }
    let limit = speaker.team.limits.hops;
    if chain.authors.len() < limit as usize {
        return Ok(Some(chain));
    }

    let path = arrows(chain.authors.iter().chain([&speaker.name]));
    let first = match store::requests::get(&mut op.tx, &chain.first).await? {
        Some(first) => first,
        None => store::requests::get(&mut op.tx, &parent.id).await?.ok_or_else(|| requests::unknown(&parent.id))?,
    };
    let refusal = Refusal::TooMany(format!(
        "This work is at the limit of {limit} hops ({path}), so it can't be passed on again. Do it yourself, or decline \
         it with the reason. The team's people have been asked, and their answer will be in your inbox."
    ));
    let Some(asked) = first.work().and_then(|work| work.escalation.clone()) else {
        let (team, question) = (speaker.team.clone(), question(op, speaker, &parent, &path, to));
        return Err(op.refuse_on_record(refusal, |op| Box::pin(ask_people(op, team, question, first))));
    };
    let outcome = store::requests::get(&mut op.tx, &asked).await?.and_then(|question| question.outcome);
    if outcome.is_some_and(|outcome| outcome.option.as_deref() == Some(GO_ON)) { Ok(None) } else { Err(refusal.into()) }
}

/// The chain's `first` request remembers the question, so that it is asked once.
async fn ask_people(op: &mut Op, team: Arc<Team>, question: Request, mut first: Request) -> Result<()> {
    let question = requests::open(op, &Speaker::bridge(team), question).await?;
    if let Some(work) = first.kind.work_mut() {
        work.escalation = Some(question.id);
    }
    Ok(store::requests::put(&mut op.tx, &first).await?)
}

/// The work that the speaker is acting on.
async fn parent(op: &mut Op, speaker: &Speaker) -> Result<Option<Summary>> {
    let now = op.now;
    let mut candidates = match &speaker.launch {
        Some(id) => Vec::from_iter(store::requests::summary(&mut op.tx, id).await?),
        None => {
            let since = earlier(now, BOUNCED_WITHIN);
            let waiting = Selection { order: Order::Newest, ..Selection::for_agent(&speaker.team.name, &speaker.name) };
            let ended = Selection { stage: Stage::Finished, order: Order::LatestEnded, ..waiting.clone() };
            let mut lately = store::requests::summaries(
                &mut op.tx,
                &waiting.of_kinds(&[KindName::Handoff, KindName::Call]),
                CANDIDATES,
            )
            .await?;
            lately.extend(store::requests::summaries(&mut op.tx, &ended, CANDIDATES).await?);
            lately.retain(|request| match (&request.kind, request.state.is_waiting()) {
                (Kind::Handoff(_), true) => between(request.created_at, now) < HELD_FOR,
                (Kind::Handoff(_), false) => request.created_at > since,
                // The answer to a call ends that exchange.
                (_, is_waiting) => is_waiting,
            });
            lately
        }
    };
    candidates.retain(|request| matches!(request.kind, Kind::Handoff(_) | Kind::Call(_) | Kind::Turn(..)));
    let hops = |request: &Summary| request.work().and_then(|work| Some(work.chain.as_ref()?.authors.len()));
    Ok(candidates.into_iter().max_by_key(|request| (request.created_at, hops(request))))
}

/// The question is in the stopped agent's name, so that the answer reaches it.
fn question(op: &Op, speaker: &Speaker, held: &Summary, path: &str, to: &AgentName) -> Request {
    let Speaker { team, name, .. } = speaker;
    let ([stopped, to, work, path], limit) =
        ([name.as_str(), to.as_str(), &held.title, path].map(literal), team.limits.hops);
    let body = format!(
        "The bridge stopped {stopped} from passing it on to {to}, at the limit of {limit} hops.\n\n\
         **Work:** {work}\n**Path:** {path}"
    );
    let kind = Kind::Escalation(Question { options: vec![STOP.into(), GO_ON.into()], ..Question::default() });
    Request {
        title: "This work keeps being passed on. Should it go on?".into(),
        body,
        ..Request::new(kind, &team.name, name, Addressee::People, op.now)
    }
}
