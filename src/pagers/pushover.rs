//! Pages through Pushover, which repeats a page by itself and keeps a receipt of its acknowledgement.

use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use super::{Client, Page};
use crate::domain::attention::siren::{SOUNDS_FOR, SirenKey};
use crate::domain::sha256;
use crate::platforms::Fault;

const PUBLIC_SERVER: &str = "https://api.pushover.net";
const EMERGENCY_PRIORITY: &str = "2";
const REPEAT_SECONDS: &str = "60";
/// Pushover allows no shorter gap.
pub const BETWEEN_POLLS: Duration = Duration::from_secs(5);

pub fn user_key(written: String) -> Result<SecretString, String> {
    let key = written.trim();
    match !key.is_empty() && key.chars().all(|c| c.is_ascii_graphic()) {
        true => Ok(key.into()),
        false => Err("`pushover` is the user key that Pushover's app shows, without any spaces".into()),
    }
}

fn explain(answer: &Value) -> String {
    let reasons = answer["errors"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let advice = match (&answer["user"], &answer["token"]) {
        (Value::String(_), _) => ". Check the person's `pushover` key",
        (_, Value::String(_)) => ". Check the application's token",
        _ => "",
    };
    format!("Pushover refused it ({}){advice}", Vec::from_iter(reasons).join(", "))
}

async fn post(client: &Client, path: &str, fields: &[(&str, &str)]) -> Result<Value, Fault> {
    let fields = [fields, &[("token", client.token().unwrap_or_default())]].concat();
    client.call(client.http.post(client.url(PUBLIC_SERVER, path)).form(&fields), explain).await
}

/// A tag stops the pages of all the application's users, so each person has one of their own.
fn own_tag(key: &SirenKey) -> String {
    format!("{}-{:.8}", key.tag, sha256(key.person.key()))
}

pub(super) async fn send(client: &Client, user: &SecretString, page: &Page) -> Result<String, Fault> {
    // Nobody would read the receipt of an earlier try.
    if page.may_repeat {
        cancel(client, &page.key).await?;
    }
    let (tags, expire) = (format!("{},{}", page.key.tag, own_tag(&page.key)), SOUNDS_FOR.as_secs().to_string());
    let fields = [
        ("user", user.expose_secret()),
        ("title", &page.heading),
        ("message", &page.text),
        ("url", &page.link),
        ("priority", EMERGENCY_PRIORITY),
        ("retry", REPEAT_SECONDS),
        ("expire", &expire),
        ("tags", &tags),
    ];
    let answer = post(client, "1/messages.json", &fields).await?;
    let receipt = answer["receipt"].as_str().filter(|receipt| receipt.chars().all(|c| c.is_ascii_alphanumeric()));
    receipt.map(Into::into).ok_or_else(|| Fault::InDoubt("Pushover gave no receipt".into()))
}

pub(super) async fn cancel(client: &Client, key: &SirenKey) -> Result<(), Fault> {
    post(client, &format!("1/receipts/cancel_by_tag/{}.json", own_tag(key)), &[]).await.map(drop)
}

pub(super) async fn check(client: &Client, user: &SecretString) -> Result<(), Fault> {
    post(client, "1/users/validate.json", &[("user", user.expose_secret())]).await.map(drop)
}

pub async fn is_acknowledged(client: &Client, receipt: &str) -> Result<bool, Fault> {
    let request = client.http.get(client.url(PUBLIC_SERVER, &format!("1/receipts/{receipt}.json")));
    Ok(client.call(request.query(&[("token", client.token())]), explain).await?["acknowledged"] == 1)
}
