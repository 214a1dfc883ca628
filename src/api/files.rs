//! Uploading and downloading files, as raw bytes.

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, Query};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures::TryStreamExt;
use serde::Deserialize;
use utoipa::IntoParams;

use super::openapi::Description;
use super::{Caller, Result, Routes};
use crate::domain::{FileId, FileInfo, Refusal, TeamName};
use crate::engine::files::{self, Upload, Uploader};
use crate::wire::Problem;

pub fn routes(routes: Routes) -> Routes {
    let summary = "Store a file of up to 20 MiB, to name in `files`";
    routes
        .add(Description::upload::<Naming, FileInfo>("/v1/teams/{team}/files", summary), upload)
        .add(Description::download("/v1/files/{id}", "Read a file's bytes"), download)
}

#[derive(Deserialize, IntoParams)]
struct Naming {
    /// What people see it as, like `shot.png`. It is required.
    name: Option<String>,
}

async fn upload(caller: Caller, Path(team): Path<TeamName>, query: Query<Naming>, body: Body) -> Result<Response> {
    let team = caller.team(&team)?;
    let name = query.0.name.filter(|name| !name.trim().is_empty());
    let name = name.ok_or_else(|| Refusal::invalid("name", "Name the file in the address, like ?name=shot.png."))?;
    let size = caller.header("content-length").parse().ok();
    let mut upload = Upload::begin(&caller.engine, &team.name, Uploader::Agent, &name, size).await?;
    let mut chunks = body
        .into_data_stream()
        .map_err(|_| Problem::new(StatusCode::BAD_REQUEST, "The upload broke off, or came too slowly. Send it again."));
    while let Some(chunk) = chunks.try_next().await? {
        upload.write(&chunk).await?;
    }
    caller.confirm().await?;
    Ok((StatusCode::CREATED, Json(upload.finish().await?)).into_response())
}

async fn download(caller: Caller, Path(id): Path<FileId>) -> Result<Response> {
    let found = files::find(&caller.engine, &id).await?;
    let (team, file) = found.ok_or_else(|| Refusal::NotFound(format!("There is no file `{id}`.")))?;
    caller.bearer.access.require_team(&team)?;
    let headers = [
        (header::CONTENT_TYPE, file.media_type.clone()),
        (header::CONTENT_LENGTH, file.size.to_string()),
        (header::CONTENT_DISPOSITION, file.disposition()),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff".into()),
        (header::CONTENT_SECURITY_POLICY, "sandbox".into()),
        (header::CACHE_CONTROL, "no-store".into()),
    ];
    let content = files::content(&caller.engine, &file);
    Ok((headers, caller.streamed(content)).into_response())
}
