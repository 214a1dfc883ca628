//! One HTTP request, read the same way whether it came as a query, JSON, a form or multipart.

use std::time::Instant;

use axum::body::Bytes;
use axum::extract::{FromRequest, Multipart, Request};
use axum::http::request::Parts;
use axum::http::{HeaderName, header};
use serde_json::{Map, Value};

use super::Attachment;

pub struct Asked {
    pub verb: String,
    pub path: String,
    pub authorization: String,
    /// The body, with the query's fields added.
    pub fields: Value,
    pub files: Vec<Attachment>,
    pub arrived: Instant,
    /// The call will take effect, but its caller won't be told so.
    pub in_doubt: bool,
}

impl Asked {
    pub async fn read(parts: Parts, body: Bytes) -> anyhow::Result<Self> {
        let header = |name: HeaderName| parts.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or("");
        let mut asked = Self {
            verb: parts.method.to_string(),
            path: parts.uri.path().to_owned(),
            authorization: header(header::AUTHORIZATION).to_owned(),
            fields: Value::Object(Map::new()),
            files: Vec::new(),
            arrived: Instant::now(),
            in_doubt: false,
        };
        let query = parts.uri.query().unwrap_or("").to_owned();
        match header(header::CONTENT_TYPE).split(';').next() {
            _ if body.is_empty() => {}
            // Slack takes an upload's bytes whatever type they claim, and its own SDK relies on that.
            _ if asked.path.starts_with("/upload/") => {
                asked.files.push(Attachment { name: String::new(), content: body.into(), voice: false, picture: false })
            }
            Some("application/json") => asked.fields = serde_json::from_slice(&body)?,
            Some("application/x-www-form-urlencoded") => asked.add_pairs(&body),
            Some("multipart/form-data") => asked.add_parts(Request::from_parts(parts, body.into())).await?,
            other => anyhow::bail!("a body of type {other:?}"),
        }
        asked.add_pairs(query.as_bytes());
        Ok(asked)
    }

    fn add_pairs(&mut self, encoded: &[u8]) {
        if let Some(fields) = self.fields.as_object_mut() {
            fields.extend(url::form_urlencoded::parse(encoded).map(|(key, value)| (key.into(), value.into())));
        }
    }

    async fn add_parts(&mut self, request: Request) -> anyhow::Result<()> {
        let mut parts = Multipart::from_request(request, &()).await?;
        while let Some(part) = parts.next_field().await? {
            let key = part.name().unwrap_or("").to_owned();
            if let Some(name) = part.file_name().map(str::to_owned) {
                let voice = part.content_type().is_some_and(|kind| kind.starts_with("audio/"));
                self.files.push(Attachment { name, content: part.bytes().await?.into(), voice, picture: false });
            } else if key == "payload_json" {
                self.fields = Value::Object(serde_json::from_slice(&part.bytes().await?)?);
            } else {
                self.fields[key] = part.text().await?.into();
            }
        }
        Ok(())
    }

    pub fn text(&self, key: &str) -> &str {
        text(&self.fields[key])
    }

    pub fn number(&self, key: &str) -> Option<i64> {
        number(&self.fields[key])
    }

    pub fn flag(&self, key: &str) -> bool {
        self.fields[key] == true || self.text(key) == "1" || self.text(key).eq_ignore_ascii_case("true")
    }

    /// An object or a list, which forms carry as JSON in a string.
    pub fn nested(&self, key: &str) -> Value {
        serde_json::from_str(self.text(key)).unwrap_or_else(|_| self.fields[key].clone())
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or("")
}

pub fn number(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_str()?.parse().ok())
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The platforms count code points.
pub fn length(text: &str) -> usize {
    text.chars().count()
}
