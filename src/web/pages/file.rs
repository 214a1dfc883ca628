//! A stored file. Only a picture is shown, and anything else is downloaded, so no upload can act as a page.

use axum::body::Body;
use axum::extract::Path;
use axum::http::header;
use axum::response::IntoResponse;

use crate::domain::file::UNKNOWN_TYPE;
use crate::engine::files;
use crate::web::{PageError, Result, Visit};

pub async fn show(Path(id): Path<String>, visit: Visit) -> Result {
    let found = files::find(&visit.engine, &id.parse().map_err(|_| PageError::not_found())?).await?;
    let (_, file) = found.filter(|(team, _)| visit.team_named(team).is_some()).ok_or_else(PageError::not_found)?;
    let headers = [
        (header::CONTENT_TYPE, if file.is_picture() { file.media_type.clone() } else { UNKNOWN_TYPE.into() }),
        (header::CONTENT_LENGTH, file.size.to_string()),
        (header::CONTENT_DISPOSITION, file.disposition()),
    ];
    Ok((headers, Body::from_stream(files::content(&visit.engine, &file))).into_response())
}
