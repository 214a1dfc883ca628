//! Where a sign-in link leads. Opening it only shows a button, so a link preview can't use it up.

use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect};
use maud::html;

use crate::domain::access::credential::{LINK_LASTS, SESSION_LASTS};
use crate::domain::{CredentialKind, spoken};
use crate::engine::Engine;
use crate::engine::access::sessions::{self, Browser};
use crate::web::{PageError, Result, Visit, cookies, document};
use crate::wire::header_text;

/// In this order, since Android also says Linux and an iPhone also says Mac.
const DEVICES: [&str; 6] = ["iPhone", "iPad", "Android", "Windows", "Mac", "Linux"];

fn spent() -> PageError {
    let detail = format!("A link works once, within {}. Get a new one:", spoken(LINK_LASTS));
    PageError::new(StatusCode::GONE, "This link is used up", detail)
}

pub async fn show(
    State(engine): State<Engine>,
    Path(secret): Path<String>,
    headers: HeaderMap,
    visit: Result<Visit>,
) -> Result {
    let Some(link) = sessions::find(&engine, CredentialKind::SignInLink, &secret).await? else {
        return used_up(visit).map_err(|error| error.forwarding(true));
    };
    let last = sessions::with_hash(&engine, &cookies::last_session(&headers).unwrap_or_default()).await?;
    let other = last.map(|session| session.person).filter(|person| *person != link.person);
    let content = html! {
        @if let Some(other) = other {
            p role="alert" { strong { "You are signed in as " (other) "." } " This link is for " (link.person) ", and signs " (other) " out here." }
        }
        p { "This browser will answer agents in your name for " (SESSION_LASTS.as_secs() / (24 * 3600)) " days, or until you sign out." }
        form method="post" { button.primary autofocus { "Sign in as " (link.person) } }
    };
    Ok((cookies::mark_browser(&headers), document::alone("Welcome to crewline", content)).into_response())
}

pub async fn confirm(
    State(engine): State<Engine>,
    Path(secret): Path<String>,
    headers: HeaderMap,
    visit: Result<Visit>,
) -> Result {
    let device = DEVICES.into_iter().find(|device| header_text(&headers, "user-agent").contains(device));
    let browser = Browser { device, mark: cookies::browser(&headers), session: cookies::last_session(&headers) };
    let session = engine.operate(async |op| sessions::redeem(op, &secret, browser).await).await?;
    let Some(session) = session else { return used_up(visit) };
    let (cookies, home) = cookies::start_session(&session, &headers);
    Ok((cookies, Redirect::to(&home)).into_response())
}

/// People come back through the link that is still in their chat.
fn used_up(visit: Result<Visit>) -> Result {
    let toast = format!("That link is used up. You are signed in as {}.", visit.map_err(|_| spent())?.person());
    Ok(cookies::redirect_with_toast("/", &toast))
}
