//! What an agent has changed since its conversation began.

use axum::extract::Path;
use maud::html;

use crate::domain::counted;
use crate::engine::conversations::evidence::{self, Kept};
use crate::web::error::{PageError, Result};
use crate::web::view::shell::{Page, Section};
use crate::web::view::text;
use crate::web::visit::Visit;

pub async fn show(Path(id): Path<String>, visit: Visit) -> Result {
    let id = id.parse().map_err(|_| PageError::not_found())?;
    let Kept { name, diff, .. } = evidence::read(&visit.engine, &id, visit.person()).await?;
    let content = html! {
        h1.title { (name) ": " (diff.changes) }
        @if diff.left_out > 0 { p.hint { "The patch has no room for " (counted(diff.left_out, "file")) "." } }
        (text::file("changes.patch", &diff.patch))
    };
    Page { section: Section::Threads, subject: Some(format!("Diff of {name}")), source: None, content }
        .respond(&visit)
        .await
}
