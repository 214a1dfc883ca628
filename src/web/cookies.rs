//! The session's cookie, and the one that carries a confirmation across a redirect.

use std::time::Duration;

use axum::http::{HeaderMap, HeaderName, header};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use cookie::{Cookie, SameSite};

use super::guard::header_text;
use crate::domain::access::new_token;
use crate::domain::credential::{LINK_LASTS, SESSION_LASTS};

const SESSION: &str = "crewline_session";
const BROWSER: &str = "crewline_browser";
const TOAST: &str = "crewline_toast";
const TOAST_LASTS: Duration = Duration::from_secs(30);

type SetCookie = [(HeaderName, String); 1];

fn read(headers: &HeaderMap, name: &str) -> Option<String> {
    let lines = headers.get_all(header::COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    lines.flat_map(Cookie::split_parse).flatten().find(|cookie| cookie.name() == name).map(|found| found.value().into())
}

fn set(name: &str, value: &str, lasts: Duration, secure: bool) -> SetCookie {
    // Strict would show a link from a chat app as signed out, and Lax is enough where no GET changes anything.
    let cookie = Cookie::build((name, value)).path("/").http_only(true).same_site(SameSite::Lax).secure(secure);
    [(header::SET_COOKIE, cookie.max_age(lasts.try_into().unwrap_or_default()).to_string())]
}

pub fn session(headers: &HeaderMap) -> Option<String> {
    read(headers, SESSION)
}

/// The bridge itself speaks plain HTTP, so only the sign-in form's origin tells that the browser uses HTTPS.
pub fn start_session(secret: &str, form: &HeaderMap) -> SetCookie {
    set(SESSION, secret, SESSION_LASTS, header_text(form, "origin").starts_with("https://"))
}

/// A random mark that the sign-in page gives a browser, by which a second tap on its button is known to be the same one's.
pub fn browser(headers: &HeaderMap) -> Option<String> {
    read(headers, BROWSER)
}

pub fn mark_browser(headers: &HeaderMap) -> SetCookie {
    set(BROWSER, &browser(headers).unwrap_or_else(new_token), LINK_LASTS, false)
}

pub fn end_session() -> SetCookie {
    set(SESSION, "", Duration::ZERO, false)
}

pub fn toast(headers: &HeaderMap) -> Option<String> {
    String::from_utf8(BASE64.decode(read(headers, TOAST)?).ok()?).ok()
}

pub fn leave_toast(text: &str) -> SetCookie {
    set(TOAST, &BASE64.encode(text), TOAST_LASTS, false)
}

pub fn clear_toast() -> SetCookie {
    set(TOAST, "", Duration::ZERO, false)
}
