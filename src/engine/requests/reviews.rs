//! Work that passes through its reviewers in order.

use super::opening::with_shared;
use crate::domain::{Addressee, AgentName, Approval, Kind, Refusal, Request, limits, listed, refusal};
use crate::engine::access::roster::{self, Speaker};
use crate::engine::{Op, Result, requests};
use crate::wire::NewReview;

pub async fn submit(op: &mut Op, speaker: &Speaker, input: NewReview) -> Result<Request> {
    let title = refusal::title("title", &input.title)?;
    refusal::filled("body", &input.body)?;
    let wrong_count =
        || Refusal::invalid("reviewers", format!("Name from 1 to {} `reviewers`, in order.", limits::REVIEWERS));
    if input.reviewers.len() > limits::REVIEWERS {
        return Err(wrong_count().into());
    }
    let mut reviewers = Vec::new();
    for name in &input.reviewers {
        let reviewer = reviewer(op, speaker, name).await?;
        if reviewers.contains(&reviewer) {
            return Err(Refusal::invalid("reviewers", format!("`{name}` is there twice. Remove one.")).into());
        }
        reviewers.push(reviewer);
    }
    let first = reviewers.first().cloned().ok_or_else(wrong_count)?;
    let kind = Kind::Review(Approval { reviewers, ..Approval::default() });
    let base =
        with_shared(op, Request::new(kind, &speaker.team.name, &speaker.name, first, op.now), input.shared()).await?;
    requests::open(op, speaker, Request { title, body: input.body, ..base }).await
}

async fn reviewer(op: &mut Op, speaker: &Speaker, name: &AgentName) -> Result<Addressee> {
    let approvers = &speaker.team.approvers;
    match op.config.person_named(name.as_str()) {
        Some(person) if approvers.contains(person) => Ok(Addressee::Person(person.clone())),
        Some(person) => {
            let detail = format!("{person} is not one of this team's approvers. Ask {} instead.", listed(approvers));
            Err(Refusal::invalid("reviewers", detail).into())
        }
        None if name.key() == "people" => Ok(Addressee::People),
        None => {
            let agent = roster::recipient(op, speaker, name, "reviewers").await?.name;
            roster::require_present(op, &speaker.team, &agent).await?;
            Ok(Addressee::Agent(agent))
        }
    }
}
