//! Listing and revoking grants. No route makes one.

use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::IntoParams;

use super::{Caller, JsonResponse, Result, Routes, Write};
use crate::domain::{Grant, GrantId, TeamName, Via};
use crate::engine::access::grants;
use crate::wire::{Empty, GrantPage};

const ON_PAGE: usize = 200;

pub fn routes(routes: Routes) -> Routes {
    routes
        .get("/v1/teams/{team}/grants", "List what people have allowed for more than one call, newest first", list)
        .post("/v1/grants/{id}/revoke", StatusCode::OK, "End a grant (admin)", revoke)
}

#[derive(Deserialize, IntoParams)]
struct Place {
    /// The `next` of the page before.
    after: Option<GrantId>,
}

async fn list(caller: Caller, team: TeamName, place: Place) -> Result<JsonResponse<GrantPage>> {
    let (items, next) =
        grants::listed(&caller.engine, &caller.team(&team)?.name, place.after.as_ref(), ON_PAGE).await?;
    Ok(JsonResponse::of(&GrantPage { items, next }))
}

async fn revoke(id: GrantId, write: Write<Empty>) -> Result<JsonResponse<Grant>> {
    write.caller.bearer.access.require_admin()?;
    write.run(async move |op, _, _| grants::revoke(op, &id, None, Via::Api).await).await
}
