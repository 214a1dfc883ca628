//! The style sheets, the script and the icon, which are part of the binary.

use std::sync::LazyLock;

use axum::extract::Path;
use axum::http::header;
use axum::response::IntoResponse;

use super::trouble::{Result, Trouble};
use crate::domain::ids::sha256;

const STYLES: &str = concat!(
    include_str!("assets/base.css"),
    include_str!("assets/shell.css"),
    include_str!("assets/cards.css"),
    include_str!("assets/pages.css"),
);

/// The name, the type and the content.
const FILES: [(&str, &str, &str); 3] = [
    ("inbox.css", "text/css; charset=utf-8", STYLES),
    ("live.js", "text/javascript; charset=utf-8", include_str!("assets/live.js")),
    ("icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),
];

/// The address changes with the content, so a browser may keep a file for good.
pub fn href(name: &str) -> String {
    static EDITION: LazyLock<String> = LazyLock::new(|| sha256(FILES.map(|(.., content)| content).concat()));
    format!("/assets/{name}?v={:.10}", *EDITION)
}

pub async fn serve(Path(name): Path<String>) -> Result {
    let (_, kind, content) = FILES.into_iter().find(|(known, ..)| *known == name).ok_or_else(Trouble::not_found)?;
    Ok(([(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, "max-age=31536000, immutable")], content)
        .into_response())
}
