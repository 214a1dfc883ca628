//! What people have allowed for more than one call.

use maud::html;

use crate::domain::{Refusal, Via};
use crate::engine::access::grants;
use crate::web::view::form::Form;
use crate::web::view::{Icon, Page, Section, parts, text};
use crate::web::{Done, Result, Submission, Visit};

const ON_PAGE: usize = 50;

pub async fn show(visit: Visit) -> Result {
    let (grants, next) =
        grants::listed(&visit.engine, &visit.team.name, visit.query.parsed("after").as_ref(), ON_PAGE).await?;
    let content = html! {
        @if grants.is_empty() {
            (parts::empty(Icon::Check, "No grants", html! { "A permission's Allow for 30 days makes one." }))
        }
        @for grant in &grants {
            article.card id={ "grant-" (grant.id) } {
                h2.title { a href=(parts::href(&grant.request)) { (grant.agent) ": " (text::plain(&grant.title)) } }
                p.hint {
                    (text::plain(&grant.spoken()))
                    @if let Some(used) = grant.last_used_at { ", the last " (parts::relative(&visit, used)) }
                    " · until " (parts::date(&visit, grant.expires_at))
                }
                (Form::new(&visit, format!("revoke-{}", grant.id)).post(&Section::Grants.href(&visit), html! {
                    button.stop name="grant" value=(grant.id) { "Revoke" }
                }))
            }
        }
        @if let Some(next) = next { a.button href=(visit.href_with("/grants", &[("after", next.as_str())])) { "Older grants" } }
    };
    Page::with_query(&visit, Section::Grants, content).respond(&visit).await
}

pub async fn revoke(sent: Submission) -> Result {
    let Submission { visit, form, .. } = &sent;
    let revoked = visit.engine.operate(async |op| {
        let id = form.parsed("grant").ok_or_else(|| Refusal::invalid("grant", "Use a Revoke button."))?;
        grants::revoke(op, &id, Some(visit.person()), Via::Web).await
    });
    let done = revoked.await.map(|grant| Done { to: Section::Grants.href(visit), toast: grant.revoked() });
    sent.answer(done, show).await
}
