//! A stored file. Only a picture is served to be shown, and a text is escaped, so no upload can act as a page.

use axum::body::Body;
use axum::extract::Path;
use axum::http::header;
use axum::response::IntoResponse;
use maud::html;

use crate::domain::file::{UNKNOWN_TYPE, spoken_size};
use crate::domain::{FileInfo, limits};
use crate::engine::files;
use crate::text::clip;
use crate::web::view::{Page, Section, text};
use crate::web::{PageError, Result, Visit};

async fn find(visit: &Visit, id: &str) -> Result<FileInfo> {
    let found = files::find(&visit.engine, &id.parse().map_err(|_| PageError::not_found())?).await?;
    found.filter(|(team, _)| visit.team_named(team).is_some()).map(|(_, file)| file).ok_or_else(PageError::not_found)
}

pub async fn read(Path(id): Path<String>, visit: Visit) -> Result {
    let file = find(&visit, &id).await?;
    let (href, limit) = (format!("/files/{}", file.id), limits::TEXT_BYTES);
    let content = html! {
        h1.title { (text::plain(&file.name)) }
        @match files::text(&visit.engine, &file, limit).await? {
            None => p { "This file is not text." },
            Some(content) => {
                @if file.size > limit as u64 { p { strong { "Only its first " (spoken_size(limit as u64)) " are shown." } } }
                div.panel { (text::file(&file.name, &content)) }
            }
        }
        a.button href=(href) download { "Download " (spoken_size(file.size)) }
    };
    Page { section: Section::Inbox, subject: Some(clip(&file.name, 80)), source: None, content }.respond(&visit).await
}

pub async fn show(Path(id): Path<String>, visit: Visit) -> Result {
    let file = find(&visit, &id).await?;
    let headers = [
        (header::CONTENT_TYPE, if file.is_picture() { file.media_type.clone() } else { UNKNOWN_TYPE.into() }),
        (header::CONTENT_LENGTH, file.size.to_string()),
        (header::CONTENT_DISPOSITION, file.disposition()),
    ];
    Ok((headers, Body::from_stream(files::content(&visit.engine, &file))).into_response())
}
