//! Questions for people, or for an agent higher up.

use super::opening::with_shared;
use crate::config::Team;
use crate::domain::{Addressee, AgentName, Kind, OutcomePickup, Question, Refusal, Request, limits, listed, refusal};
use crate::engine::access::roster::{self, Speaker};
use crate::engine::{Op, Result, requests};
use crate::wire::NewEscalation;

pub async fn raise(op: &mut Op, speaker: &Speaker, input: NewEscalation) -> Result<Request> {
    let Speaker { team, name, .. } = speaker;
    let (title, shared) = (refusal::title("title", &input.title)?, input.shared());
    let body = input.body.unwrap_or_default();
    refusal::bounded("body", &body)?;
    let options = checked_options(&input.options)?;

    let climbs = input.to.as_ref().is_some_and(|to| to.key() == "supervisor" && team.declared(to).is_none());
    let to = match &input.to {
        Some(_) if climbs => team.supervisor_of(name).cloned().map_or(Addressee::People, Addressee::Agent),
        Some(to) if let Some(addressee) = person_or_rota(op, team, to)? => addressee,
        Some(to) if to.key() != "people" => Addressee::Agent(roster::recipient(op, speaker, to, "to").await?.name),
        _ => Addressee::People,
    };
    let asked_in = if to.agent().is_none() { super::calls::checkin_of(op, speaker).await? } else { None };
    let multiple = input.multiple && !options.is_empty();
    let key = input.key.map(|key| refusal::title("key", &key)).transpose()?;
    let kind = Kind::Escalation(Question { key, options, multiple, climbs, asked_in, ..Question::default() });
    let base = with_shared(op, Request::new(kind, &team.name, name, to, op.now), shared).await?;
    let pickup = (input.collects && base.asked_in().is_none()).then_some(OutcomePickup::Expected);
    let request = Request { title, body, pickup, ring_after: input.ring_after, joinable: input.join, ..base };
    requests::open(op, speaker, request).await
}

/// `None` if the name is neither.
pub fn person_or_rota(op: &Op, team: &Team, name: &AgentName) -> Result<Option<Addressee>, Refusal> {
    let is_rota = op.config.rotas.iter().any(|rota| rota.name.key() == name.key());
    match (op.config.person_named(name.as_str()), team.rota(name.as_str())) {
        (Some(person), _) if team.members.contains(person) => Ok(Some(Addressee::Person(person.clone()))),
        (_, Some(rota)) => Ok(Some(Addressee::Rota(rota.name.clone()))),
        (None, None) if !is_rota => Ok(None),
        _ => Err(Refusal::invalid(
            "to",
            format!("`{name}` is not on this team. Its people are {}.", listed(&team.members)),
        )),
    }
}

pub(super) fn checked_options(options: &[String]) -> Result<Vec<String>, Refusal> {
    if options.len() > limits::OPTIONS {
        let detail = format!(
            "`options` is over the limit of {}. Offer fewer: people can also answer in words.",
            limits::OPTIONS
        );
        return Err(Refusal::invalid("options", detail));
    }
    let mut checked = Vec::new();
    for option in options {
        let option = refusal::title("options", option)?;
        if checked.contains(&option) {
            return Err(Refusal::invalid("options", format!("The option \"{option}\" is there twice. Remove one.")));
        }
        checked.push(option);
    }
    Ok(checked)
}
