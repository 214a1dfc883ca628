//! Whether messages reach the chats, and another try for those that didn't.

use std::collections::BTreeSet;

use maud::{Markup, html};

use crate::config::names;
use crate::domain::{Chat, Refusal, RoomId, TeamName, counted};
use crate::engine::access::sessions;
use crate::engine::delivery::retry;
use crate::engine::delivery::views::undelivered_page;
use crate::engine::requests::views;
use crate::engine::upkeep::status;
use crate::web::submission::SURE;
use crate::web::view::form::Form;
use crate::web::view::{Icon, Page, Section, Tone, parts, text};
use crate::web::{Done, Fields, Result, Submission, Visit};
use crate::wire::{CallbackStatus, FailingChat, PlatformStatus, Retried, Retry, Status, Unreached};
use crate::{engine, platforms};

const PAGE: usize = 50;
const UNREACHED: &str = "unreached";

pub async fn show(visit: Visit) -> Result {
    let Status { platforms, failing_chats, teams, unreached, panics, .. } =
        status::of(&visit.engine, Some(&names(&visit.teams)), status::Listed::Troubled).await?;
    let callbacks: Vec<_> = teams.into_iter().filter_map(|team| team.callbacks).collect();
    let is_well =
        |platform: &PlatformStatus| platform.connected && platform.send_error.is_none() && platform.pending == 0;
    let refused_links = refused_links(&visit).await?;
    let is_calm = failing_chats.is_empty()
        && unreached.is_empty()
        && callbacks.is_empty()
        && refused_links.is_empty()
        && platforms.iter().all(is_well);
    let opened =
        failing_chats.iter().find(|chat| visit.query.get("chat") == Some(&chat.chat) && chat.team == visit.team.name);
    let content = html! {
        @for panic in &panics { (parts::banner(Tone::Warning, text::plain(panic))) }
        @if !unreached.is_empty() { (unreached_list(&visit, &unreached, failing_chats.is_empty())) }
        @if !failing_chats.is_empty() { (chat_list(&visit, &failing_chats)) }
        @if let Some(chat) = opened { (message_list(&visit, chat).await?) }
        @if !refused_links.is_empty() { section { h2 { "Sign-in links" } div.list { @for row in refused_links { (row) } } } }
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
            @if is_calm { (parts::empty(Icon::Check, "Nothing is stuck", html! { "A message that a chat refuses is kept here." })) }
        }
        @for (index, status) in callbacks.iter().enumerate() { (callback_list(&visit, index, status)) }
    };
    Page::with_query(&visit, Section::Delivery, content).respond(&visit).await
}

async fn refused_links(visit: &Visit) -> Result<Vec<Markup>> {
    let mut rows = Vec::new();
    for person in
        visit.config.people.keys().filter(|person| visit.teams.iter().any(|team| team.members.contains(person)))
    {
        rows.extend(sessions::refused_link(&visit.engine, person).await?.map(|link| html! {
            div.row { span.grow {
                strong { "The sign-in link for " (person) " did not reach " (link.platform.title()) }
                span { (text::plain(&link.cause)) }
                small { (parts::moment(visit, link.at)) " · It is not kept, so ask for a new one once that is mended." }
            } }
        }));
    }
    Ok(rows)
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

fn unreached_list(visit: &Visit, items: &[Unreached], has_form: bool) -> Markup {
    html! {
        section {
            h2 { "Reached nobody" }
            div.list {
                @for item in items {
                    div.row { span.grow {
                        @match &item.request {
                            Some(id) => { a href=(parts::href(id)) { (text::brief(&item.about)) } }
                            None => { span { (text::brief(&item.about)) } }
                        }
                        small { (item.team) " · " (parts::moment(visit, item.since)) }
                    } }
                }
            }
            @if has_form { (retry_form(visit, "unreached")) }
            @for team in BTreeSet::from_iter(items.iter().map(|item| &item.team)) {
                (drop_form(visit, team, None, &format!("Drop those of {team}")))
            }
        }
    }
}

fn callback_list(visit: &Visit, index: usize, status: &CallbackStatus) -> Markup {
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
            @if status.failed > 0 { (retry_form(visit, &format!("callbacks-{index}"))) }
        }
    }
}

fn retry_form(visit: &Visit, list: &str) -> Markup {
    let fields = html! { p.hint { "They are kept. Mend the cause, then send them again." } button.primary { "Retry" } };
    Form::new(visit, format!("retry-{list}")).post("/delivery", fields)
}

/// Without a chat, it is for the team's items that reached nobody.
fn drop_form(visit: &Visit, team: &TeamName, chat: Option<&FailingChat>, label: &str) -> Markup {
    let what = chat.map_or(UNREACHED.into(), |chat| format!("{}/{}", chat.platform, chat.chat));
    let form = Form::new(visit, format!("drop-{}-{what}", team.key()));
    let fields = html! { button.stop name="drop" value=(what) { (label) } (form.confirmation("drop")) };
    html! { @if may_drop(visit, team) { (form.post(&visit.href("/delivery", team, &[]), fields)) } }
}

fn may_drop(visit: &Visit, team: &TeamName) -> bool {
    visit.team_named(team).is_some_and(|team| team.approvers.is_empty() || team.approvers.contains(visit.person()))
}

fn chat_list(visit: &Visit, chats: &[FailingChat]) -> Markup {
    html! {
        section {
            h2 { "Not delivered" }
            @for chat in chats {
                div.list {
                    a.row href=(visit.href("/delivery", &chat.team, &[("chat", &chat.chat)])) {
                        span.grow {
                            strong { (chat.platform.title()) " chat " (chat.chat) }
                            @if let Some(error) = &chat.error { span { (text::plain(error)) } }
                            @if !chat.is_listed { span { "It has left the config. Its messages wait for a new chat, unless they are dropped." } }
                            @if chat.dropped > 0 { span { (counted(chat.dropped, "routine message")) " had to be dropped, since it was too far behind." } }
                            small { (chat.team) @if let Some(since) = chat.since { " · since " (parts::moment(visit, since)) } }
                        }
                        (parts::pill(Tone::Bad, &counted(chat.failed + chat.dropped, "message")))
                    }
                    (drop_form(visit, &chat.team, Some(chat), "Drop them"))
                }
            }
            (retry_form(visit, "chats"))
        }
    }
}

async fn message_list(visit: &Visit, chat: &FailingChat) -> Result<Markup> {
    let mut messages =
        undelivered_page(&visit.engine, chat, visit.query.parsed("after").unwrap_or(0), PAGE + 1).await?;
    let has_more = messages.len() > PAGE;
    messages.truncate(PAGE);
    Ok(html! {
        section {
            h2 { "Kept for chat " (chat.chat) }
            div.list {
                @for (_, message) in &messages {
                    @let request = match &message.request { Some(id) => views::summary(&visit.engine, id).await?, None => None };
                    div.row {
                        span.grow {
                            @if let Some(request) = request { a href=(parts::href(&request.id)) { (text::brief(&request.title)) } }
                            @if let Some(about) = &message.about { span { (text::brief(about)) } }
                            small { (parts::moment(visit, message.since)) " · " (text::brief(&message.error)) }
                        }
                    }
                }
            }
            @if let Some((last, _)) = messages.last().filter(|_| has_more) {
                a.button href=(visit.href_with("/delivery", &[("after", &last.to_string())])) { "Later messages" }
            }
        }
    })
}

pub async fn change(sent: Submission) -> Result {
    let done = retry_or_drop(&sent.visit, &sent.form).await;
    sent.answer(done.map(|tally| Done { to: "/delivery".into(), toast: tally.to_string() }), show).await
}

async fn retry_or_drop(visit: &Visit, form: &Fields) -> engine::Result<Retried> {
    let (engine, team, actor) = (&visit.engine, &visit.team, visit.actor());
    let Some(what) = form.get(SURE).or(form.get("drop")) else {
        let wanted = |team: &TeamName| visit.team_named(team).is_some();
        return engine.operate(async |op| status::retry(op, wanted, Retry::default(), Some(&actor)).await).await;
    };
    if !may_drop(visit, &team.name) {
        return Err(Refusal::Forbidden("Only an approver can drop messages.".into()).into());
    }
    let chat = what.split_once('/').and_then(|(name, room)| {
        let platform = platforms::names().find(|platform| platform.key() == name)?;
        Some(Chat { platform, room: RoomId(room.parse().ok()?), topic: None })
    });
    let which = match chat {
        Some(chat) => format!("the messages of {} that are kept for this {} chat", team.name, chat.platform.title()),
        None if what == UNREACHED => format!("the items of {} that reached nobody", team.name),
        None => return Err(Refusal::NotFound("There is no such chat.".into()).into()),
    };
    if form.get(SURE).is_none() {
        return Err(Refusal::invalid(SURE, format!("Drop {which}? They can't be sent again afterwards.")).into());
    }
    let dropped = engine.operate(async |op| retry::drop_part(op, team, chat, &actor).await).await?;
    Ok(Retried { dropped, ..Retried::default() })
}
