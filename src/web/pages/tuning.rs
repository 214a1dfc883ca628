//! The part of the Check-ins page that has standing instructions and mutes.

use maud::{Markup, html};

use crate::domain::{Muted, Refusal, Via};
use crate::engine::checkins::{instructions, mutes};
use crate::engine::{self, Op};
use crate::web::view::form::Form;
use crate::web::view::{Section, parts, text};
use crate::web::{Done, Result, Submission, Visit};

pub async fn sections(visit: &Visit) -> Result<Markup> {
    let instructions = instructions::read(&visit.engine, &visit.team).await?;
    let (candidates, muted) = mutes::read(&visit.engine, &visit.team).await?;
    let names = |all: bool| {
        Vec::from_iter(candidates.iter().filter(|it| all || matches!(it, Muted::Agent(_))).map(Muted::to_string))
    };
    let (action, is_approver) = (Section::Checkins.href(visit), visit.team.approvers.contains(visit.person()));
    let (remember, mute) = (Form::new(visit, "remember".into()), Form::new(visit, "mute".into()));
    Ok(html! {
        section {
            h2 { "Standing instructions" }
            @for instruction in &instructions {
                article.card id={ "instruction-" (instruction.id) } {
                    p { strong { (instruction.agent) ": " } (text::plain(&instruction.text)) }
                    p.hint { "From " (instruction.by) ", " (parts::relative(visit, instruction.at)) }
                    @if is_approver {
                        (Form::new(visit, format!("forget-{}", instruction.id)).post(&action, html! {
                            button.stop name="forget" value=(instruction.id) { "Forget" }
                        }))
                    }
                }
            }
            @if is_approver {
                div.panel {
                    (remember.post(&action, html! {
                        (remember.select("agent", "Agent", None, &names(false)))
                        (remember.textarea("text", "What it is told in every check-in"))
                        button { "Remember" }
                    }))
                }
            } @else if instructions.is_empty() { p.hint { "There are none." } }
        }
        section {
            h2 { "Muted" }
            @for (index, (which, end)) in muted.iter().enumerate() {
                article.card {
                    p { strong { (which) } " until " (parts::moment(visit, *end)) }
                    (Form::new(visit, format!("unmute-{index}")).post(&action, html! {
                        button name="unmute" value=(which) { "Unmute" }
                    }))
                }
            }
            div.panel {
                (mute.post(&action, html! {
                    (mute.select("mute", "Agent or check-in", None, &names(true)))
                    (mute.input("length", "For how long", "3d"))
                    button { "Mute" }
                }))
            }
        }
    })
}

async fn carry_out(op: &mut Op, Submission { visit, form, .. }: &Submission) -> engine::Result<String> {
    let (team, by) = (&visit.team, (visit.person(), Via::Web));
    if let Some(id) = form.parsed("forget") {
        return instructions::forget(op, by, &id).await;
    } else if let Some(agent) = form.parsed("agent") {
        return instructions::remember(op, team, by, &agent, form.get("text").unwrap_or_default()).await;
    }
    let (name, length) =
        form.get("unmute").map_or((form.get("mute"), form.get("length")), |name| (Some(name), Some("off")));
    let mut known = mutes::candidates(&mut op.tx, &op.config, team).await?.into_iter();
    let which = known.find(|known| Some(&*known.to_string()) == name);
    let which = which.ok_or_else(|| Refusal::invalid("mute", "Choose an agent or a check-in."))?;
    Ok(format!("{which} {}", mutes::set(op, team, by, &which, length.unwrap_or_default()).await?))
}

pub async fn change(sent: Submission) -> Result {
    let done = sent.visit.engine.operate(async |op| carry_out(op, &sent).await).await;
    let done = done.map(|toast| Done { to: Section::Checkins.href(&sent.visit), toast });
    sent.answer(done, super::checkins::show).await
}
