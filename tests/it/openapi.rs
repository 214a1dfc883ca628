//! `/openapi.json`, against the server that it describes.

use serde_json::{Value, json};

use crate::bridge::{ANA, Bridge};

fn references(value: &Value) -> Vec<&str> {
    match value {
        Value::Object(fields) => fields.values().flat_map(references).chain(value["$ref"].as_str()).collect(),
        Value::Array(items) => items.iter().flat_map(references).collect(),
        _ => Vec::new(),
    }
}

/// As much of JSON Schema as the document uses to describe shapes.
fn fits(document: &Value, schema: &Value, value: &Value) -> bool {
    let all = |key: &str| schema[key].as_array().into_iter().flatten();
    let part = |part: &Value| fits(document, part, value);
    let has_type = |name: &Value| match value {
        Value::Null => name == "null",
        Value::Bool(_) => name == "boolean",
        Value::Number(number) => name == "number" || (name == "integer" && !number.is_f64()),
        Value::String(_) => name == "string",
        Value::Array(_) => name == "array",
        Value::Object(_) => name == "object",
    };
    let mut fields = value.as_object().into_iter().flatten();
    schema["$ref"].as_str().is_none_or(|path| part(document.pointer(&path[1..]).unwrap()))
        && (schema["type"].is_null() || has_type(&schema["type"]) || all("type").any(has_type))
        && (schema["enum"].is_null() || all("enum").any(|known| known == value))
        && (schema["oneOf"].is_null() || all("oneOf").filter(|one| part(one)).count() == 1)
        && all("allOf").all(part)
        && all("required").all(|name| value.get(name.as_str().unwrap()).is_some())
        && fields.all(|(name, field)| fits(document, &schema["properties"][name], field))
        && value.as_array().into_iter().flatten().all(|item| fits(document, &schema["items"], item))
}

#[tokio::test(flavor = "multi_thread")]
async fn every_reference_resolves_and_real_answers_fit_their_schemas() {
    let bridge = Bridge::start().await;
    let document = bridge.anyone().get("/openapi.json").await.ok();
    let dangling: Vec<_> =
        references(&document).into_iter().filter(|path| document.pointer(&path[1..]).is_none()).collect();
    assert_eq!(dangling, [""; 0]);

    let coder = bridge.agent("coder");
    let plan = coder.plan("Ship it", "Now").await;
    bridge.telegram.tap(ANA, &bridge.telegram.wait_for_text("Ship it").await, "Approve").await;
    coder.ask("Which cache?", &["Redis"]).await;
    coder.hand_off("tester", "Test it").await.ok();
    coder.post("tasks", json!({"title": "Write the docs"})).await.ok();
    coder.post("claims", json!({"resource": "cart.rs"})).await.ok();

    let mut checked = 0;
    for (route, operations) in document["paths"].as_object().unwrap() {
        let schema = &operations["get"]["responses"]["200"]["content"]["application/json"]["schema"];
        let path = route.replace("{team}", "shop").replace("{agent}", "tester");
        let path = path.replace("requests/{id}", &format!("requests/{}", crate::bridge::id(&plan)));
        if !schema.is_null() && !path.contains('{') {
            let answer = bridge.admin().get(&path).await.ok();
            assert!(fits(&document, schema, &answer), "{route}: {answer:#}");
            assert!(!fits(&document, schema, &json!({})), "{route} is described as anything");
            checked += 1;
        }
    }
    assert!(checked >= 10, "{checked}");
}
