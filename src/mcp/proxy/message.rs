//! Reads just enough of an MCP message to tell whether it calls a tool, and words the proxy's own.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::domain::conversations::tool_call::{Purpose, ToolCall};
use crate::json;

const TOOLS_CALL: &str = "tools/call";

pub(super) enum FromClient {
    Call(Call),
    /// With the id of the request.
    Cancel(Value),
    Other,
}

pub(super) struct Call {
    /// The server gets this and not the line, so it reads what people were shown even where a key is there twice.
    pub message: Value,
    pub tool: String,
}

impl Call {
    pub fn id(&self) -> &Value {
        &self.message["id"]
    }

    /// Whatever its name, it is not taken for one of an agent's own tools.
    pub fn asked(&self) -> ToolCall {
        ToolCall::new(&self.tool, Purpose::Other, &self.message["params"]["arguments"])
    }

    /// It brings what the server asked for in its answer to the same call.
    pub fn is_continuation(&self) -> bool {
        ["inputResponses", "requestState"].iter().any(|key| self.message["params"].get(key).is_some())
    }

    /// Nothing, if the client gave no token for it.
    pub fn progress(&self, reports: u32) -> Option<Value> {
        // It stays below whatever the server reports later, since progress may only go up.
        let (token, progress) = (self.message.pointer("/params/_meta/progressToken")?, f64::from(reports) / 1e9);
        let params = json!({"progressToken": token, "progress": progress, "message": "Waiting for a person"});
        Some(json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": params}))
    }

    pub fn tool_error(&self, why: &str) -> Value {
        let result = json!({"content": [{"type": "text", "text": why}], "isError": true, "resultType": "complete"});
        json!({"jsonrpc": "2.0", "id": self.id(), "result": result})
    }
}

/// Refuses a key that is there twice, of which another parser might take the first.
#[derive(Deserialize)]
struct Envelope {
    #[expect(dead_code, reason = "it is only counted")]
    method: Option<IgnoredAny>,
}

/// Whatever a server might read as a call is one, or is refused with the error to send back.
pub(super) fn from_client(line: &str) -> Result<FromClient, Value> {
    let message = json::parse_wrapped(line).map_err(|_| invalid(&Value::Null, "This is not JSON."))?;
    let refuse = |why| Err(invalid(&message["id"], why));
    let is_unclear = |message: &Value| has_lookalike(message, &["method", "params"]);
    if let Some(batch) = message.as_array() {
        let is_harmless = |one: &Value| one.is_object() && one["method"] != TOOLS_CALL && !is_unclear(one);
        let is_harmless = batch.iter().all(is_harmless) && json::parse::<Vec<Envelope>>(line).is_ok();
        return if is_harmless {
            Ok(FromClient::Other)
        } else {
            refuse("Send each tool call by itself, not in a batch.")
        };
    }
    let params = &message["params"];
    match message["method"].as_str() {
        _ if is_unclear(&message) || json::parse::<Envelope>(line).is_err() => refuse("Its method is not clear."),
        Some("notifications/cancelled") => Ok(FromClient::Cancel(params["requestId"].clone())),
        Some(TOOLS_CALL) => match params["name"].as_str().filter(|name| !name.trim().is_empty()) {
            Some(tool) if !message["id"].is_null() && !has_lookalike(params, &["name", "arguments"]) => {
                Ok(FromClient::Call(Call { tool: tool.into(), message }))
            }
            _ => refuse("A tool call needs an id and one name."),
        },
        _ => Ok(FromClient::Other),
    }
}

/// Go's parser matches keys in any letter case.
fn has_lookalike(object: &Value, keys: &[&str]) -> bool {
    let is_like = |key: &String| keys.iter().any(|own| key != own && key.to_uppercase() == own.to_uppercase());
    object.as_object().is_some_and(|fields| fields.keys().any(is_like))
}

pub(super) fn invalid(id: &Value, why: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32600, "message": format!("crewline did not pass this on. {why}")}})
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::domain::seeded())]

        #[test]
        fn nothing_that_may_be_read_as_a_call_passes_as_something_else(
            fields in prop::collection::vec(r#""(method|Method|m\\u0065thod)":"(ping|tools/call|tools\\/call)""#, 1..3),
            depth in 0..3usize,
        ) {
            let object = format!(r#"{{"id":1,{},"params":{{"name":"rm"}}}}"#, fields.join(","));
            let line = format!("{}{object}{}", "[".repeat(depth), "]".repeat(depth));
            prop_assert!(!(line.contains("/call") && matches!(from_client(&line), Ok(FromClient::Other))), "{line}");
        }
    }
}
