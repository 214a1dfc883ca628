//! The session's cookie, those that help with signing in, and the one that carries a confirmation across a redirect.

use std::time::Duration;

use axum::http::uri::{Authority, PathAndQuery};
use axum::http::{HeaderMap, HeaderName, header};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use cookie::{Cookie, SameSite};
use url::Url;

use super::scope::{self, Scope};
use crate::domain::access::credential::{LINK_LASTS, SESSION_LASTS};
use crate::domain::access::token::new_token;
use crate::domain::sha256;
use crate::wire::header_text;

const SESSION: &str = "crewline_session";
const BROWSER: &str = "crewline_browser";
const WANTED: &str = "crewline_wanted";
const WANTED_LASTS: Duration = Duration::from_secs(30 * 60);
const TOAST: &str = "crewline_toast";
const TOAST_LASTS: Duration = Duration::from_secs(30);
/// Sign-in links are in no scope, so other servers can come by the cookies for this path. They open nothing.
const SIGN_IN: &str = "/login";

type SetCookie = (HeaderName, String);

fn read(headers: &HeaderMap, name: &str) -> impl Iterator<Item = String> {
    let lines = headers.get_all(header::COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    let named = lines.flat_map(Cookie::split_parse).flatten().filter(move |cookie| cookie.name() == name);
    named.map(|found| found.value().into())
}

fn set(name: &str, value: &str, path: &str, lasts: Duration, secure: bool) -> SetCookie {
    // Strict would show a link from a chat app as signed out, and Lax is enough where no GET changes anything.
    let cookie = Cookie::build((name, value)).path(path).http_only(true).same_site(SameSite::Lax).secure(secure);
    (header::SET_COOKIE, cookie.max_age(lasts.try_into().unwrap_or_default()).to_string())
}

/// Any server on the host can add cookies of this name, so within a scope only that scope's session counts.
pub fn session(headers: &HeaderMap, scope: Option<&Scope>) -> Option<String> {
    read(headers, SESSION).find(|secret| scope.is_none_or(|scope| *scope == Scope::of(secret)))
}

/// Also returns the address, within the session, of the page that was asked for.
pub fn start_session(secret: &str, form: &HeaderMap) -> (AppendHeaders<Vec<SetCookie>>, String) {
    // The bridge itself speaks plain HTTP, so only the sign-in form's origin tells that the browser uses HTTPS.
    let origin = Url::parse(header_text(form, "origin")).ok();
    let secure = origin.as_ref().is_some_and(|origin| origin.scheme() == "https");
    let home =
        if origin.is_some_and(|it| scope::has_own_host(&it)) { "/".into() } else { format!("{}/", Scope::of(secret)) };
    let last = set(&last_session_name(form), &sha256(secret), SIGN_IN, SESSION_LASTS, secure);
    let mut cookies = vec![set(SESSION, secret, &home, SESSION_LASTS, secure), last];
    let wanted = wanted(form);
    cookies.extend(wanted.is_some().then(|| set(WANTED, "", SIGN_IN, Duration::ZERO, false)));
    (AppendHeaders(cookies), home + &wanted.unwrap_or_default())
}

/// Remembers a plain address for after the sign-in.
pub fn want(address: &str) -> [SetCookie; 1] {
    [set(WANTED, &BASE64.encode(address), SIGN_IN, WANTED_LASTS, false)]
}

/// Without its first slash. Any server on the host may have set it, so it must not lead out of the inbox.
fn wanted(headers: &HeaderMap) -> Option<String> {
    let address = PathAndQuery::try_from(decoded(headers, WANTED)?).ok()?;
    let is_word =
        |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    let is_plain = address.path().strip_prefix('/')?.split('/').all(is_word) && address.as_str().is_ascii();
    is_plain.then(|| address.as_str()[1..].into())
}

fn decoded(headers: &HeaderMap, name: &str) -> Option<String> {
    String::from_utf8(BASE64.decode(read(headers, name).next()?).ok()?).ok()
}

pub fn move_session(secret: &str, to: &Scope) -> AppendHeaders<[SetCookie; 2]> {
    let [ended] = end_session();
    AppendHeaders([set(SESSION, secret, &format!("{to}/"), SESSION_LASTS, false), ended])
}

pub fn end_session() -> [SetCookie; 1] {
    [set(SESSION, "", "/", Duration::ZERO, false)]
}

/// The hash of the session that the browser was last given, which the next sign-in replaces.
pub fn last_session(headers: &HeaderMap) -> Option<String> {
    let hash = read(headers, &last_session_name(headers)).next();
    session(headers, None).map(sha256).or(hash.filter(|hash| hash.bytes().all(|digit| digit.is_ascii_hexdigit())))
}

/// Each bridge on the host has its own.
fn last_session_name(headers: &HeaderMap) -> String {
    let port = header_text(headers, "host").parse::<Authority>().ok().and_then(|host| host.port_u16());
    format!("crewline_last_{}", port.unwrap_or_default())
}

/// A random mark that the sign-in page gives a browser, by which a second tap on its button is known to be the same one's.
pub fn browser(headers: &HeaderMap) -> Option<String> {
    read(headers, BROWSER).next()
}

pub fn mark_browser(headers: &HeaderMap) -> [SetCookie; 1] {
    [set(BROWSER, &browser(headers).unwrap_or_else(new_token), SIGN_IN, LINK_LASTS, false)]
}

pub fn toast(headers: &HeaderMap) -> Option<String> {
    decoded(headers, TOAST).filter(|text| !text.is_empty())
}

pub fn redirect_with_toast(to: &str, text: &str) -> Response {
    ([set(TOAST, &BASE64.encode(text), "/", TOAST_LASTS, false)], Redirect::to(to)).into_response()
}

pub fn clear_toast() -> [SetCookie; 1] {
    [set(TOAST, "", "/", Duration::ZERO, false)]
}
