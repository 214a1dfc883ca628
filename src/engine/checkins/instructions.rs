//! Standing instructions, which approvers give an agent for all of its check-ins.

use crate::config::Team;
use crate::domain::checkins::instruction::{INSTRUCTION_CHARS, INSTRUCTIONS_OF_AGENT, INSTRUCTIONS_OF_TEAM};
use crate::domain::requests::lifecycle::NOT_YOURS;
use crate::domain::{
    AgentName, Event, EventKind, Instruction, InstructionId, PersonName, Refusal, RequestId, Via, listed,
};
use crate::engine::access::{roster, sessions};
use crate::engine::delivery::posting;
use crate::engine::{Engine, Op, Result, requests};
use crate::store::{Db, facts};

/// Oldest first. One whose giver is no longer an approver doesn't count.
pub async fn all(db: &mut Db, team: &Team) -> Result<Vec<Instruction>> {
    let mut all = facts::instructions(&team.name).get(db).await?.unwrap_or_default();
    all.retain(|instruction| team.approvers.contains(&instruction.by));
    Ok(all)
}

pub async fn read(engine: &Engine, team: &Team) -> Result<Vec<Instruction>> {
    all(&mut *engine.read().await?, team).await
}

fn require_approver(team: &Team, person: &PersonName) -> Result<(), Refusal> {
    match (team.approvers.contains(person), team.members.contains(person)) {
        (true, _) => Ok(()),
        (_, true) => Err(Refusal::Forbidden(format!(
            "Only an approver sets standing instructions: {}.",
            listed(&team.approvers)
        ))),
        _ => Err(Refusal::Forbidden(NOT_YOURS.into())),
    }
}

/// Returns what to tell the person.
pub async fn remember(
    op: &mut Op,
    team: &Team,
    (by, via): (&PersonName, Via),
    agent: &AgentName,
    text: &str,
) -> Result<String> {
    require_approver(team, by)?;
    let (agent, text) = (roster::find(&mut op.tx, &op.config, team, agent, "agent").await?.name, text.trim());
    if !(1..=INSTRUCTION_CHARS).contains(&text.chars().count()) {
        return Err(Refusal::invalid("text", format!("An instruction has 1 to {INSTRUCTION_CHARS} characters.")).into());
    }
    let mut all = all(&mut op.tx, team).await?;
    all.retain(|other| (&other.agent, other.text.as_str()) != (&agent, text));
    if all.iter().filter(|other| other.agent == agent).count() >= INSTRUCTIONS_OF_AGENT
        || all.len() >= INSTRUCTIONS_OF_TEAM
    {
        let limits =
            format!("An agent can have {INSTRUCTIONS_OF_AGENT} instructions, and a team {INSTRUCTIONS_OF_TEAM}");
        return Err(Refusal::TooMany(format!("{limits}. Have one forgotten first.")).into());
    }
    op.record(Event::new(EventKind::Remembered, &team.name, op.now).by(by, via).saying(format!("{agent}: {text}")))
        .await?;
    let done = format!("{agent} is told that in every check-in from now on.");
    all.push(Instruction { id: InstructionId::new(), agent, text: text.into(), by: by.clone(), at: op.now });
    facts::instructions(&team.name).set(&mut op.tx, &all).await?;
    Ok(done)
}

/// Makes one of a reply to a digest.
pub async fn keep(op: &mut Op, by: (&PersonName, Via), turn: &RequestId) -> Result<String> {
    let (team, mut request) = requests::load(op, turn).await?;
    require_approver(&team, by.0)?;
    let was_offered = request.turn_mut().is_some_and(|turn| std::mem::take(&mut turn.can_be_kept));
    let Some(agent) = request.to.agent().cloned().filter(|_| was_offered) else {
        return Err(Refusal::Conflict("That has been kept already.".into()).into());
    };
    posting::touch(op, &team, &mut request).await?;
    remember(op, &team, by, &agent, &request.body).await
}

pub async fn forget(op: &mut Op, (by, via): (&PersonName, Via), id: &InstructionId) -> Result<String> {
    for team in sessions::teams_of(&op.config, by) {
        let mut all = all(&mut op.tx, &team).await?;
        let Some(Instruction { agent, text, .. }) = all.extract_if(.., |it| it.id == *id).last() else { continue };
        require_approver(&team, by)?;
        facts::instructions(&team.name).set(&mut op.tx, &all).await?;
        op.record(Event::new(EventKind::Forgotten, &team.name, op.now).by(by, via).saying(format!("{agent}: {text}")))
            .await?;
        return Ok(format!("{agent} is no longer told that."));
    }
    Err(Refusal::NotFound("That has been forgotten already.".into()).into())
}
