//! The web inbox: a third place to answer, under the same rules as chat. Pages are rendered here, every action is a
//! plain form, and no GET changes anything.

mod actions;
mod assets;
mod cookies;
mod guard;
mod live;
mod pages;
mod trouble;
mod view;
mod visit;

use axum::extract::DefaultBodyLimit;
use axum::routing::get;
use axum::{Router, middleware};

use self::pages::{account, agents, checkins, delivery, inbox, log, request, signin, tasks, threads};
use crate::domain::limits;
use crate::engine::Engine;

pub fn router(engine: Engine) -> Router {
    Router::new()
        .route("/", get(inbox::show))
        .route("/requests/{id}", get(request::show).post(actions::act))
        .route("/threads", get(threads::show))
        .route("/tasks", get(tasks::show))
        .route("/agents", get(agents::show))
        .route("/checkins", get(checkins::show))
        .route("/log", get(log::show))
        .route("/delivery", get(delivery::show).post(delivery::retry))
        .route("/account", get(account::show).post(account::sign_out))
        .route("/login/{secret}", get(signin::show).post(signin::confirm))
        .route("/changes", get(live::changes))
        .route("/assets/{name}", get(assets::serve))
        .route_layer(middleware::from_fn_with_state(engine.clone(), guard::around))
        .route_layer(DefaultBodyLimit::max(limits::BODY_BYTES))
        .with_state(engine)
}
