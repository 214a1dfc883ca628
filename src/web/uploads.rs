//! Reads a form that may hold files, and stores those as they come.

use axum::extract::multipart::MultipartError;
use axum::extract::{DefaultBodyLimit, FromRequest, Multipart, Request};

use super::error::{PageError, Result};
use super::visit::Fields;
use crate::domain::{FileInfo, Refusal, TeamName, file, limits};
use crate::engine::files::{Upload, Uploader};
use crate::engine::{Engine, Error};
use crate::wire::header_text;

/// Each with the name of its field, or why one was not stored.
pub type Files = std::result::Result<Vec<(String, FileInfo)>, Refusal>;

/// Reads the whole form. The files are stored for the team that `owner` names, given the fields before them, and
/// passed over without one. A file that is refused doesn't cost the words. Without any `owner`, no more is read than of
/// another form.
pub async fn read(
    engine: &Engine,
    mut request: Request,
    owner: Option<impl Fn(&Fields) -> Option<TeamName>>,
) -> Result<(Fields, Files)> {
    if !header_text(request.headers(), "content-type").starts_with("multipart/form-data") {
        return Ok((Fields::of_form(request).await?, Ok(Vec::new())));
    }
    if owner.is_some() {
        DefaultBodyLimit::max(limits::BODY_BYTES + limits::FILES * limits::FILE_BYTES as usize).apply(&mut request);
    }
    let mut parts = Multipart::from_request(request, &())
        .await
        .map_err(|rejection| PageError::unreadable_form(rejection.status()))?;
    let unreadable = |error: MultipartError| PageError::unreadable_form(error.status());
    let (mut form, mut files, mut room) = (Fields::default(), Ok(Vec::new()), limits::BODY_BYTES);
    while let Some(mut part) =
        parts.next_field().await.or_else(|error| if owner.is_some() { Err(unreadable(error)) } else { Ok(None) })?
    {
        let name = part.name().unwrap_or_default().to_owned();
        let Some(file_name) = part.file_name().map(str::to_owned) else {
            let mut value = Vec::new();
            room = room.checked_sub(name.len() + 1).ok_or_else(PageError::form_too_large)?;
            while let Some(chunk) = part.chunk().await.map_err(unreadable)? {
                room = room.checked_sub(chunk.len()).ok_or_else(PageError::form_too_large)?;
                value.extend_from_slice(&chunk);
            }
            form.add(name, &String::from_utf8_lossy(&value));
            continue;
        };
        // A browser sends a file with no name when none was chosen.
        let (Some(team), Ok(stored), false) =
            (owner.as_ref().and_then(|owner| owner(&form)), &mut files, file_name.is_empty())
        else {
            continue;
        };
        let upload = async {
            file::require_count(stored.len() + 1)?;
            let mut upload = Upload::begin(engine, &team, Uploader::Person, &file_name, None).await?;
            while let Some(chunk) =
                part.chunk().await.map_err(|_| Refusal::invalid("files", "The upload broke off. Try again."))?
            {
                upload.write(&chunk).await?;
            }
            upload.finish().await
        };
        match upload.await {
            Ok(file) => stored.push((name, file)),
            Err(Error::Refused(refusal)) => files = Err(refusal),
            Err(Error::Store(error)) => {
                tracing::error!(%error, "a file could not be stored");
                files =
                    Err(Refusal::invalid("files", format!("{file_name} could not be stored. Try again in a moment.")));
            }
        }
    }
    Ok((form, files))
}
