//! Keeps the grants that people give, and ends them. Only a person's tap on a permission makes one.

use crate::config::{Config, Team};
use crate::domain::access::grant::GRANTED_FOR;
use crate::domain::{
    AgentName, Event, EventKind, Grant, GrantId, PersonName, Refusal, Request, TeamName, Time, Via, later, sha256,
};
use crate::engine::{Engine, Op, Result};
use crate::store::{self, Db, facts};

/// Keeps what was allowed along with a permission, if that is the bridge's to keep. Returns its key.
pub async fn keep(op: &mut Op, team: &Team, permission: &Request) -> Result<Option<String>> {
    let given =
        permission.outcome.as_ref().filter(|it| it.via.is_personal() && it.granted.is_some() && it.option.is_none());
    let giver = given.and_then(|outcome| op.config.person_named(outcome.by.last()?)).cloned();
    let (Some(by), Some(call), Some(key)) = (giver, permission.call(), permission.grant_key()) else { return Ok(None) };
    let grant = Grant {
        id: GrantId::new(),
        team: team.name.clone(),
        agent: permission.from.clone(),
        scope: call.scope.clone().unwrap_or_default(),
        tool: call.tool.clone(),
        folder: call.folder.clone(),
        title: crate::secrets::redact(permission.kept_rule().unwrap_or(&permission.title)).into(),
        request: permission.id.clone(),
        by,
        expires_at: later(op.now, GRANTED_FOR),
        uses: 0,
        last_used_at: None,
        launch_sha256: launch_sha256(op, team, &permission.from).await?,
    };
    store::grants::put(&mut op.tx, &key, &grant).await?;
    Ok(Some(key))
}

/// The grant that covers a permission, with this use counted.
pub async fn take_use(op: &mut Op, permission: &Request) -> Result<Option<Grant>> {
    let Some(key) = permission.grant_key() else { return Ok(None) };
    let Some(mut grant) = store::grants::covering(&mut op.tx, &key, op.now).await? else { return Ok(None) };
    if end_if_lapsed(op, &grant).await? {
        return Ok(None);
    }
    (grant.uses, grant.last_used_at) = (grant.uses + 1, Some(op.now));
    store::grants::put(&mut op.tx, &key, &grant).await?;
    Ok(Some(grant))
}

/// An agent that is started in another way is not the one that was trusted.
async fn launch_sha256(op: &mut Op, team: &Team, name: &AgentName) -> Result<String> {
    let own = team.agents.get(name);
    let found = store::agents::get(&mut op.tx, &team.name, name).await?.and_then(|agent| agent.discovered);
    let of_checkin = || op.config.checkins.get(&found?.checkin)?.launch.as_ref();
    let launch = own.and_then(|agent| agent.launch.as_ref()).or_else(of_checkin);
    Ok(sha256(format!("{launch:?} {:?}", own.and_then(|agent| agent.cwd.as_ref()))))
}

async fn end_if_lapsed(op: &mut Op, grant: &Grant) -> Result<bool> {
    let why = match op.config.team(&grant.team) {
        Err(_) => "its team has left the config".into(),
        Ok(team) if !team.approvers.contains(&grant.by) => format!("{} is no longer an approver", grant.by),
        Ok(team) if launch_sha256(op, &team, &grant.agent).await? == grant.launch_sha256 => return Ok(false),
        Ok(_) => format!("the launch keys of {} have changed", grant.agent),
    };
    store::grants::remove(&mut op.tx, &grant.id).await?;
    op.record(ending(grant, op.now, &format!(", since {why}"))).await?;
    Ok(true)
}

fn ending(grant: &Grant, now: Time, why: &str) -> Event {
    let Grant { id, agent, title, .. } = grant;
    Event::new(EventKind::Revoked, &grant.team, now).saying(format!("Grant {id} has ended{why}. {agent}: {title}"))
}

/// Ends those that the config no longer bears out, so that changing it back revives none.
pub async fn review(op: &mut Op) -> Result<()> {
    let (settings, mut last) = (settings_sha256(&op.config), String::new());
    if facts::grant_settings().get(&mut op.tx).await?.as_ref() == Some(&settings) {
        return Ok(());
    }
    while let some @ [_, ..] = store::grants::after(&mut op.tx, &last).await?.as_slice() {
        for grant in some {
            end_if_lapsed(op, grant).await?;
            last = grant.id.to_string();
        }
    }
    Ok(facts::grant_settings().set(&mut op.tx, &settings).await?)
}

fn settings_sha256(config: &Config) -> String {
    let teams = config.teams.values().map(|team| {
        let agents = Vec::from_iter(team.agents.iter().map(|(name, agent)| (name, &agent.launch, &agent.cwd)));
        format!("{:?}", (&team.name, &team.approvers, agents))
    });
    let checkins = config.checkins.values().map(|checkin| format!("{:?}", (&checkin.name, &checkin.launch)));
    sha256(teams.chain(checkins).collect::<String>())
}

/// Any member may. Without a `person`, the caller holds the admin token. Returns the grant that was.
pub async fn revoke(op: &mut Op, id: &GrantId, person: Option<&PersonName>, via: Via) -> Result<Grant> {
    let grant = store::grants::get(&mut op.tx, id).await?;
    let grant = grant.ok_or_else(|| Refusal::NotFound(format!("There is no grant `{id}`. It may have ended.")))?;
    if let Some(person) = person
        && !op.config.team(&grant.team)?.members.contains(person)
    {
        return Err(Refusal::Forbidden("Only this team's people can revoke its grants.".into()).into());
    }
    store::grants::remove(&mut op.tx, id).await?;
    op.record(Event { by: person.map(ToString::to_string), via, ..ending(&grant, op.now, "") }).await?;
    Ok(grant)
}

/// The newest first, and the `after` that gives the next page if there is one.
pub async fn page(
    db: &mut Db,
    team: &TeamName,
    now: Time,
    after: Option<&GrantId>,
    limit: usize,
) -> Result<(Vec<Grant>, Option<GrantId>)> {
    let gone = || Refusal::invalid("after", "The grant that `after` names has ended. Start the list again.");
    let last = match after {
        Some(id) => Some(store::grants::get(db, id).await?.filter(|last| last.team == *team).ok_or_else(gone)?),
        None => None,
    };
    let mut grants = store::grants::page(db, team, now, last.as_ref(), limit + 1).await?;
    let has_more = grants.len() > limit;
    grants.truncate(limit);
    let next = grants.last().filter(|_| has_more).map(|last| last.id.clone());
    Ok((grants, next))
}

pub async fn listed(
    engine: &Engine,
    team: &TeamName,
    after: Option<&GrantId>,
    limit: usize,
) -> Result<(Vec<Grant>, Option<GrantId>)> {
    page(&mut *engine.read().await?, team, engine.clock.now(), after, limit).await
}
