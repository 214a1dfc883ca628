//! A form that was sent, and the answer to it: on to a page, or back to the same form with the cause.

use std::collections::HashSet;

use axum::extract::{FromRequest, FromRequestParts, Request};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::error::{PageError, Result};
use super::visit::{Fields, Visit};
use super::{cookies, uploads};
use crate::domain::{FileInfo, Refusal, sha256};
use crate::engine::{self, Engine, Error};

/// The field that holds the answer to "Are you sure?". A refusal that names it is such a question.
pub const SURE: &str = "sure";

/// A form from one of this session's own pages.
pub struct Submission {
    pub visit: Visit,
    pub form: Fields,
    files: uploads::Files,
}

/// Where a form leads once it is done, and what the person is told there.
#[derive(Serialize, Deserialize)]
pub struct Done {
    pub to: String,
    pub toast: String,
}

impl FromRequest<Engine> for Submission {
    type Rejection = PageError;

    async fn from_request(request: Request, engine: &Engine) -> Result<Self> {
        let (mut parts, body) = request.into_parts();
        let visit = Visit::from_request_parts(&mut parts, engine).await;
        Self::read(engine, visit, Request::from_parts(parts, body)).await
    }
}

impl Submission {
    /// The files are stored for the visit's team. Without a visit the form is read too, to give its words back.
    pub async fn read(engine: &Engine, visit: Result<Visit>, sent: Request) -> Result<Self> {
        let owner =
            visit.as_ref().ok().map(|visit| |form: &Fields| visit.is_own(form).then(|| visit.team.name.clone()));
        let (form, files) = uploads::read(engine, sent, owner).await?;
        let visit = visit.map_err(|error| error.giving_back(&form))?;
        visit.check_form(&form).await.map_err(|error| error.giving_back(&form))?;
        Ok(Self { visit, form, files })
    }

    /// Those that were chosen in the fields that `is_wanted` by name.
    pub fn files(&self, is_wanted: impl Fn(&str) -> bool) -> engine::Result<Vec<FileInfo>> {
        Ok(self.files.clone()?.into_iter().filter(|(field, _)| is_wanted(field)).map(|(_, file)| file).collect())
    }

    /// The same for a form that is sent twice. Each showing of a form has a random field, so no other has this key.
    pub fn key(&self) -> String {
        let files = Vec::from_iter(self.files.iter().flatten().map(|(_, file)| &file.sha256));
        format!("form/{}", sha256(serde_json::json!((&self.form, files)).to_string()))
    }

    /// After a refusal, `page` shows the form again.
    pub async fn answer<F>(self, done: engine::Result<Done>, page: impl FnOnce(Visit) -> F) -> Result
    where
        F: Future<Output = Result>,
    {
        let Self { mut visit, form, files } = self;
        match done {
            Ok(Done { to, toast }) => Ok(cookies::redirect_with_toast(&to, &toast)),
            Err(Error::Refused(refusal)) => {
                let had_files = !files.is_ok_and(|files| files.is_empty());
                visit.refused = Some(Refused { refusal, form: form.clone(), had_files, shown: Mutex::default() });
                Box::pin(page(visit)).await.map_err(|error| error.giving_back(&form))
            }
            Err(error) => Err(PageError::from(error).giving_back(&form)),
        }
    }
}

/// A form that was turned down. Whatever of it finds no place on the page is shown at the top.
pub struct Refused {
    pub refusal: Refusal,
    pub form: Fields,
    pub had_files: bool,
    /// The fields that have been filled in again, and [`Self::CAUSE`].
    shown: Mutex<HashSet<String>>,
}

impl Refused {
    const CAUSE: &str = "";

    pub fn is_about(&self, field: &str) -> bool {
        matches!(&self.refusal, Refusal::Invalid { fields, .. } if fields.iter().any(|name| name == field))
    }

    pub fn take_values(&self, field: &str) -> impl Iterator<Item = &str> {
        self.shown.lock().insert(field.into());
        self.form.all(field)
    }

    /// Only the first time. The engine words it for programs, which know a field by its name.
    pub fn take_cause(&self) -> Option<String> {
        let detail = self.refusal.to_string();
        let cause = match detail.strip_prefix('`').and_then(|rest| rest.split_once("` is ")) {
            Some((_, fault)) if fault.starts_with("empty") => "Write something first.".into(),
            Some((_, fault)) => format!("This is {fault}"),
            None => detail,
        };
        self.shown.lock().insert(Self::CAUSE.into()).then(|| cause.replace('`', ""))
    }

    /// What was typed in fields that are gone.
    pub fn left_over(&self) -> Vec<String> {
        let shown = self.shown.lock();
        self.form.typed().filter(|(name, _)| !shown.contains(*name)).map(|(_, words)| words.into()).collect()
    }
}
