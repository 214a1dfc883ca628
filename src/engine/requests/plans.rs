//! Plans, and what permissions share with them.

use std::collections::BTreeSet;

use super::opening::with_shared;
use crate::config::{Approver, Team};
use crate::domain::requests::detail::PermissionOption;
use crate::domain::requests::selection::Selection;
use crate::domain::{
    Addressee, Approval, Kind, KindName, Mail, MailKind, Note, OutcomePickup, PersonName, Priority, Refusal, Request,
    Rules, limits, refusal, suggestion,
};
use crate::engine::access::roster::Speaker;
use crate::engine::delivery::posting::{self, Draft};
use crate::engine::{Op, Result, requests};
use crate::store::facts;
use crate::store::requests::Cursor;
use crate::wire::NewPlan;

pub async fn submit(op: &mut Op, speaker: &Speaker, kind: KindName, input: NewPlan) -> Result<Request> {
    let request = build(op, speaker, kind, input).await?;
    requests::open(op, speaker, request).await
}

pub(super) async fn build(op: &mut Op, speaker: &Speaker, kind: KindName, input: NewPlan) -> Result<Request> {
    let Speaker { team, name, .. } = speaker;
    let NewPlan { tool, folder, scope, .. } = &input;
    if tool.as_ref().or(folder.as_ref()).or(scope.as_ref()).is_some() || input.input.is_some() || input.work.is_some() {
        let detail = "`input`, `folder`, `scope` and `work` go with `tool`, which only a permission takes.";
        return Err(Refusal::invalid("tool", detail).into());
    }
    let (title, shared) = (refusal::title("title", &input.title)?, input.shared());
    refusal::filled("body", &input.body)?;
    if kind == KindName::Permission && input.expires_in.is_none() {
        let detail = "A permission needs `expires_in`: how long the tool call will wait, like \"10m\".";
        return Err(Refusal::invalid("expires_in", detail).into());
    }
    let fits_card = |rule: &String| !rule.trim().is_empty() && rule.chars().count() <= limits::RULE_CHARS;
    if !input.session_rule.as_ref().is_none_or(fits_card) {
        let detail = format!(
            "`session_rule` must have from 1 to {} characters, all of which the card shows.",
            limits::RULE_CHARS
        );
        return Err(Refusal::invalid("session_rule", detail).into());
    }
    if !input.options.is_empty() && (kind != KindName::Permission || input.quorum.is_some_and(|quorum| quorum > 1)) {
        return Err(Refusal::invalid("options", "Only a permission that one person decides takes `options`.").into());
    }
    if input.options.iter().any(|option| option.also.as_ref().is_some_and(|also| !option.allows || !fits_card(also))) {
        return Err(Refusal::invalid("options", "`also` is a short text, for an option that allows.").into());
    }
    let labels = Vec::from_iter(input.options.iter().map(|option| option.label.clone()));
    let options = super::escalations::checked_options(&labels)?.into_iter().zip(input.options);
    let options = options.map(|(label, option)| PermissionOption { label, ..option }).collect();
    let by_supervisor = kind == KindName::Plan
        && team.agents.get(name).is_some_and(|agent| agent.plan_approval == Approver::Supervisor);
    let to = team.supervisor_of(name).filter(|_| by_supervisor).cloned().map_or(Addressee::People, Addressee::Agent);
    let approval =
        Approval { editable: input.editable, session_rule: input.session_rule, options, ..Approval::default() };
    let kind = if kind == KindName::Permission { Kind::Permission(approval) } else { Kind::Plan(approval) };
    let mut base = Request::new(kind, &team.name, name, to, op.now);
    let rules = Rules {
        approvers: input
            .approvers
            .map(|names| names.iter().map(|name| person(op, "approvers", name)).collect::<Result<BTreeSet<_>, _>>())
            .transpose()?
            .map(Vec::from_iter),
        quorum: input.quorum,
        requested_by: input.requested_by.map(|name| person(op, "requested_by", &name)).transpose()?,
    };
    if let Some(supervisor) = base.to.agent().filter(|_| !rules.is_empty()) {
        let detail =
            format!("{supervisor} decides {name}'s plans, so rules about people can't be met. Leave them out.");
        return Err(Refusal::invalid("approvers", detail).into());
    }
    rules.check(&team.authority(), base.quorum(&team.authority()))?;
    if let Some(approval) = base.kind.approval_mut() {
        approval.rules = rules;
    }
    let (base, pickup) = (with_shared(op, base, shared).await?, input.collects.then_some(OutcomePickup::Expected));
    Ok(Request { title, body: input.body, pickup, ring_after: input.ring_after, joinable: input.join, ..base })
}

/// A misspelt name must not leave its owner free to approve.
fn person(op: &Op, field: &str, name: &PersonName) -> Result<PersonName, Refusal> {
    let unknown = || format!("There is no person `{name}`. {}", suggestion(name.as_str(), op.config.people.keys()));
    op.config.person_named(name.as_str()).cloned().ok_or_else(|| Refusal::invalid(field, unknown()))
}

/// Has the cards of waiting plans show the count that a new config makes.
pub async fn recount(op: &mut Op) -> Result<()> {
    for team in op.config.clone().teams.values() {
        let (stored, now) = (facts::team_quorum(&team.name), (team.quorum(), team.approvers.clone()));
        if stored.get(&mut op.tx).await?.is_some_and(|before| before != now) {
            let mut waiting = Cursor::over(Selection::for_people(&team.name));
            while let Some(plan) = waiting.next(&mut op.tx).await? {
                if plan.is_polled() {
                    posting::refresh(op, team, &plan).await?;
                }
                if !plan.can_meet_rules(&team.authority())
                    && let Some(plan) = crate::store::requests::get(&mut op.tx, &plan.id).await?
                {
                    tell_of_unmet_rules(op, team, &plan).await?;
                }
            }
        }
        stored.set(&mut op.tx, &now).await?;
    }
    Ok(())
}

async fn tell_of_unmet_rules(op: &mut Op, team: &Team, plan: &Request) -> Result<()> {
    let what = "can no longer be approved, since too few of the people whom its rules name are approvers";
    let text = format!("The {} \"{}\" {what}. Withdraw it, and submit it with other rules.", plan.kind, plan.title);
    op.mail(&team.name, &plan.from, Mail::from_bridge(MailKind::Notice, text, op.now).about(plan)).await?;
    let note = Note::new("⚠️", format!("This {}", plan.kind), format!("{what}."));
    posting::to_thread(op, team, plan, Draft::note(note, Priority::Low)).await.map(drop)
}
