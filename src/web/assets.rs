//! The style sheets, the scripts and the icon, which are part of the binary.

use std::sync::LazyLock;

use axum::http::header;
use axum::response::{IntoResponse, Response};

use crate::domain::sha256;

const STYLES: &str = concat!(
    include_str!("assets/base.css"),
    include_str!("assets/shell.css"),
    include_str!("assets/cards.css"),
    include_str!("assets/pages.css"),
);

/// The name, the type and the content.
const FILES: [(&str, &str, &[u8]); 6] = [
    ("inbox.css", "text/css; charset=utf-8", STYLES.as_bytes()),
    ("live.js", "text/javascript; charset=utf-8", include_bytes!("assets/live.js")),
    ("idiomorph.js", "text/javascript; charset=utf-8", include_bytes!("assets/idiomorph/idiomorph-0.8.0.min.js")),
    ("icon.svg", "image/svg+xml", include_bytes!("assets/icon.svg")),
    ("icon.png", "image/png", include_bytes!("assets/icon.png")),
    ("manifest.json", "application/manifest+json", include_bytes!("assets/manifest.json")),
];

/// The address changes with the content, so a browser may keep a file for good.
pub fn href(name: &str) -> String {
    static EDITION: LazyLock<String> = LazyLock::new(|| sha256(FILES.map(|(.., content)| content).concat()));
    format!("/assets/{name}?v={:.10}", *EDITION)
}

/// `None` for a name that is no file's.
pub fn serve(name: &str) -> Option<Response> {
    let (_, kind, content) = FILES.into_iter().find(|(known, ..)| *known == name)?;
    let headers = [(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, "max-age=31536000, immutable")];
    Some((headers, content).into_response())
}
