//! Reads and writes other programs' JSON without losing any of it.
//!
//! A `Value` holds 64 bits of a number, and serde_json's `arbitrary_precision` breaks flattened and tagged types. So in
//! what is given back, a number that would change is *wrapped* in a marked string while it is in a `Value`, and
//! unwrapped in any text that is shown, stored or sent.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Captures, Regex, bytes, regex};
use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};
use serde_json::value::RawValue;
use serde_json::{Map, Number, Value};

/// Replaces each half of a surrogate pair that stands alone, which JavaScript writes and Rust refuses.
pub fn mended(json: &[u8]) -> Cow<'_, [u8]> {
    // An escaped backslash and a whole pair are matched only to be passed over.
    let escape = bytes::regex!(
        r"\\\\|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}|(\\u[dD][89a-fA-F][[:xdigit:]]{2})"
    );
    if !json.windows(3).any(|bytes| matches!(bytes, [b'\\', b'u', b'd' | b'D'])) {
        return Cow::Borrowed(json);
    }
    let mend = |found: &bytes::Captures| if found.get(1).is_some() { br"\ufffd".to_vec() } else { found[0].to_vec() };
    escape.replace_all(json, mend)
}

pub fn parse<T: DeserializeOwned>(json: impl AsRef<[u8]>) -> serde_json::Result<T> {
    serde_json::from_slice(&mended(json.as_ref()))
}

/// Like [`parse`], with the numbers under `paths` wrapped.
pub fn parse_exact<T: DeserializeOwned>(json: impl AsRef<[u8]>, paths: &[&str]) -> serde_json::Result<T> {
    serde_json::from_slice(&wrap_at(mended(json.as_ref()), paths))
}

/// Like [`parse`], with all numbers wrapped.
pub fn parse_wrapped(json: &str) -> serde_json::Result<Value> {
    serde_json::from_str(&wrap(parse::<Box<RawValue>>(json)?.get()))
}

/// Readies a message for the MCP library, which reads it as a `Value`.
pub fn mcp_input(message: &[u8]) -> Vec<u8> {
    wrap_at(mended(message), &["params.arguments.metadata", "params.arguments.input"]).into_owned()
}

pub fn mcp_output(message: &[u8]) -> Vec<u8> {
    str::from_utf8(message).map_or_else(|_| message.into(), |text| unwrapped(text).into_owned().into())
}

/// Random, so that no string of a caller's can pass for a wrapped number.
static MARK: LazyLock<String> = LazyLock::new(|| format!("number{:032x}", rand::random::<u128>()));

/// `json` must be valid.
fn wrap(json: &str) -> Cow<'_, str> {
    // A string is matched only to be passed over.
    let token = regex!(r#""(?:[^"\\]|\\.)*"|(-?[0-9][-+.0-9eE]*)"#);
    let would_change = |number: &str| !number.parse::<Number>().is_ok_and(|read| read.to_string() == number);
    token.replace_all(json, |found: &Captures| match found.get(1).map(|number| number.as_str()) {
        Some(number) if would_change(number) => format!("\"{}({number})\"", *MARK),
        _ => found[0].into(),
    })
}

/// Wraps the numbers under each of `paths`, such as `params.input`. Text that is not JSON is left for its reader to judge.
fn wrap_at<'a>(json: Cow<'a, [u8]>, paths: &[&str]) -> Cow<'a, [u8]> {
    let wrapped = |json: &[u8], path: &str| replaced(json, path, wrap);
    paths.iter().fold(json, |json, path| wrapped(&json, path).map_or(json, Cow::Owned))
}

/// The JSON under `path`, which is found without reading any of it into memory.
pub fn at<'a>(json: &'a [u8], path: &str) -> Option<&'a str> {
    let field =
        |object: &'a str, name| Some(serde_json::from_str::<HashMap<String, &RawValue>>(object).ok()?.get(name)?.get());
    path.split('.').try_fold(str::from_utf8(json).ok()?, field)
}

/// `None` if there is nothing under `path`.
pub fn replaced(json: &[u8], path: &str, change: fn(&str) -> Cow<'_, str>) -> Option<Vec<u8>> {
    let part = at(json, path)?;
    let start = part.as_ptr().addr() - json.as_ptr().addr();
    Some([&json[..start], change(part).as_bytes(), &json[start + part.len()..]].concat())
}

/// Puts the numbers back, also where the JSON has meanwhile become part of a string.
pub fn unwrapped(json: &str) -> Cow<'_, str> {
    static WRAPPED: LazyLock<Regex> = LazyLock::new(|| {
        let number = format!(r"{}\(([-+.0-9eE]+)\)", *MARK);
        Regex::new(&format!(r#""{number}"|\\"{number}\\"|{number}"#)).expect("a valid pattern")
    });
    if json.contains(&*MARK) { WRAPPED.replace_all(json, "$1$2$3") } else { Cow::Borrowed(json) }
}

/// Like `json!`, with the numbers of any [`Object`] in it wrapped.
pub fn to_value(data: &impl Serialize) -> Value {
    let wrapped = serde_json::to_string(data).and_then(|text| serde_json::from_str(&wrap(&text)));
    // Nesting at the parser's limit can be read only piece by piece.
    wrapped.unwrap_or_else(|_| serde_json::json!(data))
}

/// The same text for the same content, in whichever order its fields are.
pub fn canonical(mut value: Value) -> String {
    value.sort_all_objects();
    unwrapped(&value.to_string()).into_owned()
}

/// A JSON object that is written as it was read. Never pass it through `json!`, which rounds: use [`to_value`].
#[derive(Clone, Debug, PartialEq)]
pub struct Object(Map<String, Value>);

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let text = serde_json::to_string(&self.0).map_err(ser::Error::custom)?;
        RawValue::from_string(unwrapped(&text).into()).map_err(ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match serde_json::from_str(&wrap(Box::<RawValue>::deserialize(deserializer)?.get())) {
            Ok(Value::Object(fields)) => Ok(Self(fields)),
            Ok(_) => Err(de::Error::custom(r#"it must be a JSON object, like {"run": 4211}"#)),
            Err(error) => Err(de::Error::custom(error)),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::domain::seeded;

    #[test]
    fn only_a_lone_surrogate_is_replaced() {
        let read: String = parse(r#""\ud83d \ud83d\ude00 \ude00 \\ud83d \ud83d\ud83d\ude00""#).unwrap();
        assert_eq!(read, "\u{fffd} 😀 \u{fffd} \\ud83d \u{fffd}😀");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn every_number_comes_back_as_written_and_no_string_changes(
            number in r"-?(0|[1-9][0-9]{0,40})(\.[0-9]{1,30})?([eE][-+]?[0-9]{1,2})?",
            text in r#"[\\" 0-9.e:{é]{0,30}"#,
        ) {
            let own = format!(r#"{{"b":{0},"a":[{number},{{{0}:{number}}}]}}"#, Value::from(text));
            let object: Object = serde_json::from_str(&own).unwrap();
            prop_assert_eq!(&serde_json::to_string(&object).unwrap(), &own);
            prop_assert_eq!(&serde_json::from_value::<Object>(to_value(&object)).unwrap(), &object);

            let body = format!(r#"{{"wait": 1.50, "own" : {own} }}"#);
            let read: Value = serde_json::from_slice(&wrap_at(body.as_bytes().into(), &["own"])).unwrap();
            prop_assert_eq!(&read["wait"], 1.5);
            let quoted = Value::from(read["own"].to_string()).to_string();
            prop_assert_eq!(serde_json::from_str::<String>(&unwrapped(&quoted)).unwrap(), own);
        }
    }
}
