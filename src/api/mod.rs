//! The HTTP API. Handlers only translate: the rules are in `engine`.

mod admin;
mod caller;
mod checkins;
mod conversations;
mod events;
mod files;
mod links;
mod mcp;
mod metrics;
mod openapi;
mod problem;
mod reply;
mod request_list;
mod requests;
mod routes;
mod teams;
mod teamwork;
mod write;

use axum::extract::DefaultBodyLimit;
use axum::{Router, middleware};

use self::routes::Routes;
use crate::domain::limits;
use crate::engine::Engine;

fn routes() -> Routes {
    [
        requests::routes,
        files::routes,
        teams::routes,
        teamwork::routes,
        conversations::routes,
        checkins::routes,
        events::routes,
        links::routes,
        admin::routes,
    ]
    .iter()
    .fold(Routes::default(), |all, add| add(all))
}

pub fn router(engine: Engine) -> Router {
    routes()
        .into_router()
        // Any other address is the web inbox's.
        .route("/v1/{*unknown}", axum::routing::any(async || axum::http::StatusCode::NOT_FOUND))
        .layer(DefaultBodyLimit::max(limits::BODY_BYTES))
        .layer(middleware::map_response(problem::from_rejection))
        // Its errors are JSON-RPC, and must reach the client as they are.
        .route("/mcp", axum::routing::any(mcp::serve))
        .with_state(engine)
}
