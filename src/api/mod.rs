//! The HTTP API. Handlers only translate: the rules are in `engine`.

#[macro_use]
mod routes;

mod admin;
mod caller;
mod checkins;
mod conversations;
mod events;
mod files;
mod grants;
mod mcp;
mod metrics;
mod openapi;
mod problem;
mod request_list;
mod requests;
mod response;
mod teams;
mod teamwork;
mod write;

use axum::Router;
use axum::http::StatusCode;

use self::caller::{Caller, NoQuery, Wait, wait_time};
use self::problem::Result;
use self::response::JsonResponse;
use self::routes::Routes;
use self::write::Write;
use crate::engine::Engine;
use crate::wire::Problem;

const NO_ROUTE: &str = "There is no such route. /openapi.json lists them.";
const WRONG_METHOD: &str = "This route doesn't take that method. /openapi.json has the right one.";

fn routes() -> Routes {
    [
        requests::routes,
        files::routes,
        teams::routes,
        teamwork::routes,
        conversations::routes,
        checkins::routes,
        events::routes,
        grants::routes,
        admin::routes,
    ]
    .iter()
    .fold(Routes::default(), |all, add| add(all))
}

pub fn router(engine: Engine) -> Router {
    routes()
        .router
        // Any other address is the web inbox's.
        .route("/v1/{*unknown}", axum::routing::any(async || Problem::new(StatusCode::NOT_FOUND, NO_ROUTE)))
        .method_not_allowed_fallback(async || Problem::new(StatusCode::METHOD_NOT_ALLOWED, WRONG_METHOD))
        // Its errors are JSON-RPC, and must reach the client as they are.
        .route("/mcp", axum::routing::any(mcp::serve))
        .with_state(engine)
}
