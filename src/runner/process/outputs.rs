//! Shortens what an agent's tools have put out, before its message is parsed. Only the two ends of that are ever shown,
//! and parsed JSON takes up to thirty times its length in memory.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::value::RawValue;

use crate::json;

/// A value that is no longer than this stays whole.
const KEPT_BYTES: usize = 64 * 1024;
/// Of a longer list or object.
const KEPT_ITEMS: usize = 20;
const DEEPEST: usize = 6;

pub fn shortened(mut line: Vec<u8>) -> Vec<u8> {
    if line.len() <= 4 * KEPT_BYTES {
        return line;
    }
    let paths: &[&str] = match (json::at(&line, "type"), json::at(&line, "params.update.sessionUpdate")) {
        (Some(r#""user""#), _) => &["tool_use_result", "message.content"],
        (_, Some(r#""tool_call""# | r#""tool_call_update""#)) => match json::at(&line, "params.update.status") {
            Some(r#""completed""# | r#""failed""#) => {
                &["params.update.rawOutput", "params.update.content", "params.update._meta"]
            }
            // The content of a call that has not ended may yet be what a person is asked to allow.
            _ => &["params.update.rawOutput"],
        },
        _ => &[],
    };
    // One at a time, a copy would hold the parts that are still long.
    let mut parts: Vec<_> = paths.iter().filter_map(|path| Some((json::at(&line, path)?.len(), path))).collect();
    parts.sort();
    for (_, path) in parts.into_iter().rev() {
        line = json::replaced(&line, path, |part| shorten(part, 0)).unwrap_or(line);
    }
    line
}

fn shorten(value: &str, depth: usize) -> Cow<'_, str> {
    let inner = |item: &RawValue| shorten(item.get(), depth + 1).into_owned();
    let short = match value.as_bytes() {
        all if all.len() <= KEPT_BYTES => return value.into(),
        _ if depth == DEEPEST => None,
        [b'"', ..] => Some(ends_of(value)),
        [b'[', ..] => serde_json::from_str::<Vec<&RawValue>>(value)
            .ok()
            .map(|items| format!("[{}]", Vec::from_iter(items.into_iter().take(KEPT_ITEMS).map(inner)).join(","))),
        _ => serde_json::from_str::<BTreeMap<String, &RawValue>>(value).ok().map(|fields| {
            let field =
                |(name, item): (String, &RawValue)| format!("{}:{}", serde_json::Value::from(name), inner(item));
            format!("{{{}}}", Vec::from_iter(fields.into_iter().take(KEPT_ITEMS).map(field)).join(","))
        }),
    };
    short.map_or("null".into(), Cow::Owned)
}

/// It is cut only after a space or a line end, so never within an escape or a secret.
fn ends_of(string: &str) -> String {
    let head = &string[..string.floor_char_boundary(KEPT_BYTES / 4)];
    let tail = &string[string.ceil_char_boundary(string.len() - KEPT_BYTES / 4)..];
    let head_end = head.rfind(' ').map(|at| at + 1).max(head.rfind("\\n").map(|at| at + 2));
    let tail_start = [tail.find(' ').map(|at| at + 1), tail.find("\\n").map(|at| at + 2)].into_iter().flatten().min();
    let (head, tail) = (&head[..head_end.unwrap_or(1)], &tail[tail_start.unwrap_or(tail.len() - 1)..]);
    format!("{head}\\n… (a long part is left out) …\\n{tail}")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 30, ..crate::domain::seeded() })]

        #[test]
        fn a_long_result_stays_json_and_keeps_its_ends(piece in r#"[\\n" \né😀\x01]{1,9}"#) {
            let text = format!("first {} last", piece.repeat(300_000 / piece.len()));
            let content = json!([{"type": "content", "content": {"text": text}}]);
            let output = json!({"exit_code": 3, "rows": vec![json!({"a": 1}); 20_000]});
            let open = json!({"params": {"update": {"sessionUpdate": "tool_call", "content": content}}}).to_string();
            prop_assert!(shortened(open.clone().into()) == open.as_bytes());
            let update = json!({"sessionUpdate": "tool_call", "status": "failed", "rawInput": text, "rawOutput": output, "content": content});
            let line = shortened(json!({"params": {"update": update}}).to_string().into());
            let update = &serde_json::from_slice::<Value>(&line).unwrap()["params"]["update"];
            let short = update["content"][0]["content"]["text"].as_str().unwrap();
            prop_assert!(short.starts_with("first ") && short.ends_with("last") && short.len() < KEPT_BYTES);
            prop_assert!(update["rawInput"] == text);
            prop_assert!(update["rawOutput"]["exit_code"] == 3 && update["rawOutput"].to_string().len() < 1000);
        }
    }
}
