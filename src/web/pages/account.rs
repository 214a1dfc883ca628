//! Who I am and where I am signed in. On a phone it also leads to the pages that have no tab.

use axum::response::{IntoResponse, Redirect};
use maud::html;

use crate::domain::{Refusal, Span, later, listed, refusal};
use crate::engine::access::sessions;
use crate::engine::attention::on_call;
use crate::web::view::{Icon, Page, Section, Tone, parts};
use crate::web::{Result, Submission, Visit, cookies};

pub async fn show(visit: Visit) -> Result {
    let person = visit.person();
    let sessions = sessions::of(&visit.engine, person).await?;
    let roles = visit.teams.iter().map(|team| {
        format!("{} {}", if team.approvers.contains(person) { "approve for" } else { "are on" }, team.name)
    });
    let away_until = on_call::current(&visit.engine).await?.away_until(person, visit.now);
    let content = html! {
        div.list {
            div.row {
                (parts::avatar(&visit, person.as_str()))
                span.grow { strong { (person) } small { "You " (listed(roles)) "." } }
            }
        }
        nav.list.narrow aria-label="More sections" {
            @for section in Section::OTHERS {
                @let (name, _, icon) = section.about();
                a.row href=(section.href(&visit)) { (icon) span.grow { strong { (name) } } (Icon::Chevron) }
            }
        }
        section {
            h2 { "Away" }
            form.composer.fields method="post" action="/away" {
                (parts::csrf(&visit))
                @if let Some(end) = away_until {
                    p { "You are away until " (parts::moment(&visit, end)) ". You are not called, and may still answer." }
                    button.primary name="for" value="off" { "I am back" }
                } @else {
                    label for="away-for" { "While you are away you are not called. For how long?" }
                    input #away-for name="for" required placeholder="3d";
                    button { "Set away" }
                }
            }
        }
        section {
            h2 { "Signed in on" }
            div.list {
                @for session in &sessions {
                    div.row {
                        span.grow {
                            strong { (session.device.as_deref().unwrap_or("An unknown device")) }
                            small { (parts::moment(&visit, session.created_at)) " · link from " (session.channel.spoken()) }
                        }
                        @if session.hash == visit.session.hash { (parts::pill(Tone::Active, "This one")) }
                    }
                }
            }
            form.stack method="post" action="/account" {
                (parts::csrf(&visit))
                button { "Sign out" }
                button.stop name="everywhere" value="yes" { "Sign out everywhere" }
                p.hint { "Signing out everywhere also ends any sign-in link that you have not used." }
            }
        }
        p.hint.colophon { "crewline " (env!("CARGO_PKG_VERSION")) " · times are in " (visit.zone().name()) }
    };
    Page::of(&visit, Section::Account, content).respond(&visit).await
}

pub async fn set_away(Submission { visit, form }: Submission) -> Result {
    let unclear = || Refusal::invalid("for", "Say how long, like 3d or 8h.");
    refusal::require_unit("for", form.get("for").unwrap_or_default())?;
    let until = match form.get("for") {
        Some("off") => None,
        _ => Some(later(visit.now, form.parsed::<Span>("for").ok_or_else(unclear)?.0)),
    };
    visit
        .engine
        .operate(async |op| {
            on_call::set_away(
                op,
                &visit.actor(),
                visit.person(),
                until.map(|until| crate::engine::attention::spells::Spell { from: op.now, until }),
            )
            .await
        })
        .await?;
    let toast = if until.is_some() { "You won't be called." } else { "You are called as usual." };
    Ok(cookies::redirect_with_toast("/account", toast))
}

pub async fn sign_out(Submission { visit, form }: Submission) -> Result {
    let sign_out = visit.engine.operate(async |op| match form.get("everywhere") {
        Some(_) => sessions::sign_out_everywhere(op, visit.person()).await,
        None => sessions::sign_out(op, &visit.session).await,
    });
    sign_out.await?;
    Ok((cookies::end_session(), Redirect::to("/")).into_response())
}
