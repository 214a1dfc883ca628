//! Whether messages reach the chats, and another try for those that didn't.

use axum::response::{IntoResponse, Redirect};
use maud::{Markup, html};

use crate::domain::{Access, counted};
use crate::engine::upkeep::status;
use crate::platforms;
use crate::web::cookies;
use crate::web::error::Result;
use crate::web::view::icon::Icon;
use crate::web::view::parts::{self, Tone};
use crate::web::view::shell::{Page, Section};
use crate::web::view::text;
use crate::web::visit::{Submission, Visit};
use crate::wire::{CallbackStatus, PlatformStatus, Undelivered};

pub async fn show(visit: Visit) -> Result {
    let (mut platforms, mut undelivered, mut callbacks) = (Vec::new(), Vec::new(), Vec::new());
    for team in &visit.teams {
        let status = status::status(&visit.engine, &Access::Team { team: team.name.clone() }).await?;
        platforms = status.platforms;
        callbacks.extend(status.teams.into_iter().filter_map(|team| team.callbacks));
        undelivered.extend(status.undelivered);
    }
    let content = html! {
        // What is wrong with the file may concern other teams.
        @if visit.engine.health.config_error().is_some() {
            (parts::banner(Tone::Warning, html! {
                "The config has a mistake, so the last good one is in use. " code { "crewline check" } " shows it."
            }))
        }
        @if platforms.is_empty() {
            (parts::empty(Icon::Delivery, "No chat is connected", html! {
                "Everything arrives in this inbox. " code { "crewline init" } " adds " (platforms::each(" or ", |it| it.platform().title())) "."
            }))
        } @else {
            section { h2 { "Connections" } div.list { @for platform in &platforms { (connection(&visit, platform)) } } }
            (undelivered_list(&visit, &undelivered))
        }
        @for status in &callbacks { (callback_list(&visit, status)) }
    };
    Page::of(&visit, Section::Delivery, content).respond(&visit).await
}

fn connection(visit: &Visit, status: &PlatformStatus) -> Markup {
    let (tone, words) = match (status.connected, &status.send_error) {
        (false, _) => (Tone::Bad, "Not connected"),
        (true, Some(_)) => (Tone::Warning, "Last send failed"),
        (true, None) => (Tone::Good, "Connected"),
    };
    html! {
        div.row {
            span.grow {
                strong { (status.platform.title()) }
                small {
                    @if let Some(heard) = status.last_heard { "Heard " (parts::relative(visit, heard)) " · " }
                    @match status.oldest_pending {
                        Some(oldest) => { (status.pending) " queued, the oldest " (parts::relative(visit, oldest)) }
                        None => "Nothing queued",
                    }
                }
                @for cause in [&status.problem, &status.limitation, &status.send_error].into_iter().flatten() {
                    small { (text::plain(cause)) }
                }
            }
            (parts::pill(tone, words))
        }
    }
}

fn callback_list(visit: &Visit, status: &CallbackStatus) -> Markup {
    html! {
        section {
            h2 { "Callbacks" }
            div.list { div.row {
                span.grow {
                    strong { (status.origin) }
                    @if let Some(error) = &status.error { span { (text::plain(error)) } }
                    small { (status.pending) " being tried · the oldest since " (parts::moment(visit, status.since)) }
                }
                @if status.failed > 0 { (parts::pill(Tone::Bad, &format!("{} failed", status.failed))) }
            } }
            @if status.failed > 0 { (retry_form(visit)) }
        }
    }
}

fn retry_form(visit: &Visit) -> Markup {
    html! {
        form.stack method="post" action="/delivery" {
            (parts::csrf(visit))
            p.hint { "They are kept. Mend the cause, then send them again." }
            button.primary { "Retry" }
        }
    }
}

fn undelivered_list(visit: &Visit, undelivered: &[Undelivered]) -> Markup {
    if undelivered.is_empty() {
        return parts::empty(Icon::Check, "Nothing is stuck", html! { "A message that a chat refuses is kept here." });
    }
    html! {
        section {
            h2 { "Not delivered" }
            div.list {
                @for alike in undelivered.chunk_by(|a, b| (&a.team, &a.chat, &a.error) == (&b.team, &b.chat, &b.error)) {
                    @let first = &alike[0];
                    div.row {
                        span.grow {
                            strong { (first.platform.title()) " chat " (first.chat) }
                            span { (text::plain(&first.error)) }
                            small { @if let Some(team) = &first.team { (team) " · " } "since " (parts::moment(visit, first.since)) }
                        }
                        (parts::pill(Tone::Bad, &counted(alike.len(), "message")))
                    }
                }
            }
            (retry_form(visit))
        }
    }
}

pub async fn retry(Submission { visit, .. }: Submission) -> Result {
    let mut op = visit.engine.begin().await?;
    let count = status::retry(&mut op, |team| visit.team_named(team).is_some()).await?;
    op.commit().await?;
    let toast = format!("Queued {} again.", counted(count, "message"));
    Ok((cookies::leave_toast(&toast), Redirect::to("/delivery")).into_response())
}
