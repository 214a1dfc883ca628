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
mod uploads;
mod view;
mod visit;

use axum::extract::{DefaultBodyLimit, Path};
use axum::http::Uri;
use axum::response::Redirect;
use axum::routing::get;
use axum::{Router, middleware};

use self::error::PageError;
use self::pages::{account, agents, checkins, delivery, file, inbox, log, request, run, signin, tasks, threads};
use crate::domain::limits;
use crate::engine::Engine;

pub fn router(engine: Engine) -> Router {
    let pages = Router::new()
        .route("/", get(inbox::show))
        .route("/requests/{id}", get(request::show).post(actions::act))
        .route("/files/{id}", get(file::show))
        .route("/threads", get(threads::show))
        .route("/tasks", get(tasks::show).post(tasks::change))
        .route("/away", axum::routing::post(account::set_away))
        .route("/agents", get(agents::show).post(agents::ask))
        .route("/sessions", get(agents::show))
        .route("/checkins", get(checkins::show))
        .route("/runs/{id}", get(run::show))
        .route("/log", get(log::show))
        .route("/delivery", get(delivery::show).post(delivery::retry))
        .route("/account", get(account::show).post(account::sign_out))
        .route("/login/{secret}", get(signin::show).post(signin::confirm))
        .route("/changes", get(live::changes))
        .route(
            "/assets/{name}",
            get(async |Path(name): Path<String>| assets::serve(&name).ok_or_else(PageError::not_found)),
        )
        .fallback(wrong_address)
        .method_not_allowed_fallback(async || PageError::not_found())
        .layer(middleware::from_fn_with_state(engine.clone(), scope::around))
        .layer(middleware::from_fn_with_state(engine.clone(), origins::around))
        .route_layer(DefaultBodyLimit::max(limits::BODY_BYTES))
        .with_state(engine);
    Router::new().fallback_service(pages).layer(middleware::map_request(scope::take_off))
}

/// Leads from what people guess, or what an app adds to a link, to the page that they mean.
async fn wrong_address(uri: Uri, visit: error::Result<visit::Visit>) -> error::Result<Redirect> {
    let path = uri.path().trim_end_matches('/');
    // Nothing else is passed on, so that this can't lead to another site.
    let is_plain = path
        .split('/')
        .skip(1)
        .all(|part| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)));
    match path {
        "/inbox" | "/login" => visit.map(|_| Redirect::to("/")),
        _ if is_plain && path != uri.path() && !path.is_empty() => {
            Ok(Redirect::to(&uri.query().iter().fold(path.into(), |path: String, query| format!("{path}?{query}"))))
        }
        _ => Err(PageError::not_found()),
    }
}
