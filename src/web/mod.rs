//! The web inbox: a third place to answer, under the same rules as chat. Pages are rendered here, every action is a
//! plain form, and no GET changes anything.

mod actions;
mod assets;
mod cookies;
mod document;
mod error;
mod live;
mod origins;
mod pages;
mod scope;
mod submission;
mod uploads;
mod view;
mod visit;

use axum::extract::{DefaultBodyLimit, Path, Request, State};
use axum::http::{HeaderMap, Uri};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Extension, Router};

use self::error::{IsPage, PageError, Result};
use self::pages::{
    account, agents, checkins, delivery, file, inbox, log, permissions, request, run, signin, tasks, threads,
};
use self::scope::Scope;
use self::submission::{Done, Submission};
use self::visit::{Fields, Visit};
use crate::domain::{CredentialKind, limits};
use crate::engine::Engine;
use crate::engine::access::sessions;

pub fn router(engine: Engine) -> Router {
    let pages = Router::new()
        .route("/requests/{id}", get(request::show).post(actions::act))
        .route("/permissions", post(permissions::decide))
        .route("/files/{id}/text", get(file::read))
        .route("/threads", get(threads::show))
        .route("/diffs/{id}", get(pages::diff::show))
        .route("/tasks", get(tasks::show).post(tasks::change))
        .route("/away", post(account::set_away))
        .route("/oncall", post(account::set_cover))
        .route("/acknowledge", post(inbox::acknowledge))
        .route("/agents", get(agents::show).post(agents::ask))
        .route("/sessions", get(agents::show))
        .route("/checkins", get(checkins::show).post(pages::tuning::change))
        .route("/usage", get(pages::usage::show))
        .route("/runs/{id}", get(run::show))
        .route("/log", get(log::show))
        .route("/grants", get(pages::grants::show).post(pages::grants::revoke))
        .route("/delivery", get(delivery::show).post(delivery::change))
        .route("/account", get(account::show).post(account::sign_out))
        .layer(Extension(IsPage))
        .route("/", get(inbox::show))
        .route("/files/{id}", get(file::show))
        .route("/log.csv", get(log::export))
        .route("/login/{secret}", get(signin::show).post(signin::confirm))
        .route("/changes", get(live::changes))
        .route(
            "/assets/{name}",
            get(async |Path(name): Path<String>| assets::serve(&name).ok_or_else(PageError::not_found)),
        )
        .fallback(wrong_address)
        .method_not_allowed_fallback(async || PageError::not_found())
        .layer(middleware::from_fn_with_state(engine.clone(), within_scope))
        .layer(middleware::from_fn_with_state(engine.clone(), origins::around))
        .route_layer(DefaultBodyLimit::max(limits::BODY_BYTES))
        .with_state(engine);
    Router::new().fallback_service(pages).layer(middleware::map_request(scope::take_off))
}

/// Keeps the answer's links, redirect and cookies within the scope.
async fn within_scope(State(engine): State<Engine>, request: Request, next: Next) -> Response {
    if let Some(scope) = request.extensions().get::<Scope>().cloned() {
        return scope.put_on(next.run(request).await).await;
    }
    let Some(session) = exposed_session(&engine, request.headers()).await else { return next.run(request).await };
    let scope = Scope::of(&session);
    let response = scope.put_on(next.run(request).await).await;
    (cookies::move_session(&session, &scope), response).into_response()
}

/// A session whose cookie is for the whole of a shared host, as that of an earlier release is.
async fn exposed_session(engine: &Engine, headers: &HeaderMap) -> Option<String> {
    let is_shared = !engine.config().server.public_url.as_ref().is_some_and(scope::has_own_host);
    let secret = cookies::session(headers, None).filter(|_| is_shared)?;
    // It may be another bridge's.
    sessions::find(engine, CredentialKind::Session, &secret).await.ok()?.map(|_| secret)
}

/// Leads from what people guess, or what an app adds to a link, to the page that they mean.
async fn wrong_address(uri: Uri, visit: Result<Visit>) -> Result<Redirect> {
    let path = uri.path().trim_end_matches('/');
    // Nothing else is passed on, so that this can't lead to another site.
    let is_word = |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    let is_plain = path.split('/').skip(1).all(is_word);
    match path {
        "/inbox" | "/login" => visit.map(|_| Redirect::to("/")),
        _ if is_plain && path != uri.path() && !path.is_empty() => {
            Ok(Redirect::to(&uri.query().iter().fold(path.into(), |path: String, query| format!("{path}?{query}"))))
        }
        _ => Err(PageError::not_found()),
    }
}
