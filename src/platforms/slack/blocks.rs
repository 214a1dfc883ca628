//! A message as blocks. Rich text has no markup to escape: words are literal, and a mention is an element of its own.

use serde_json::{Map, Value, json};

use crate::platforms::{Button, Message, Tone};
use crate::text::{ChatMarkup, Edge, Look, Row, Size, Style, Text, addresses, clip};

const LONGEST_LABEL: usize = 75;
const LONGEST_PREVIEW: usize = 300;

/// The length is that of the plain form's one section. Slack takes less text the more elements it has, so those count too.
pub const RICH_TEXT: ChatMarkup = ChatMarkup {
    limit: Size { length: 3000, bytes: usize::MAX, entities: 80 },
    write: |row, opens: Edge, _| {
        json!([(opens.quote || opens.code).then(|| container(row)), elements(row)]).to_string()
    },
    measure: |json, plain| Size {
        length: plain.encode_utf16().count(),
        bytes: 0,
        entities: ["\"style\":", "\"user_id\":", "\"url\":", "\"elements\":"]
            .map(|key| json.matches(key).count())
            .iter()
            .sum(),
    },
    is_read_back: false,
};

/// The fields that every kind of post has.
pub fn fields(message: &Message) -> Value {
    let text = match message.plain {
        _ if message.text.is_empty() => None,
        true => Some(json!({"type": "section", "text": plain(&message.text.to_plain())})),
        false => Some(json!({"type": "rich_text", "elements": rich_text(&message.text)})),
    };
    let rows = message.buttons.iter().filter(|row| !row.is_empty());
    let rows =
        rows.map(|row| json!({"type": "actions", "elements": Value::from_iter(row.iter().enumerate().map(button))}));
    json!({"text": preview(message), "blocks": Value::from_iter(text.into_iter().chain(rows))})
}

pub fn plain(text: &str) -> Value {
    json!({"type": "plain_text", "text": text, "emoji": false})
}

/// What a notification shows. It is mrkdwn, and a mention may count only there.
fn preview(message: &Message) -> String {
    // The joiner that keeps a name from pinging is put back afterwards, since `clip` would spell it out.
    let words = clip(&message.text.first_lines(2).0.to_plain().replace('\u{2060}', ""), LONGEST_PREVIEW)
        .replace('@', "@\u{2060}");
    let words = words.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    message.text.mentions().iter().fold(words, |words, user| format!("{words} <@{user}>"))
}

fn button((index, button): (usize, &Button)) -> Value {
    let mut element = json!({
        "type": "button", "action_id": index.to_string(), "value": button.data, "text": plain(&clip(&button.label, LONGEST_LABEL)),
    });
    match button.tone {
        Tone::Go => element["style"] = "primary".into(),
        Tone::Stop => element["style"] = "danger".into(),
        Tone::Choice | Tone::Neutral => {}
    }
    element
}

fn rich_text(text: &Text) -> Value {
    let block = |rows: &[Row]| {
        let mut all = Vec::new();
        for (index, row) in rows.iter().enumerate() {
            let line_end =
                (index > 0 || (rows.len() == 1 && row.line.text().is_empty())).then(|| words("\n", Map::new()));
            line_end.into_iter().chain(elements(row)).for_each(|element| append(&mut all, element));
        }
        let mut block = container(&rows[0]);
        block["elements"] = all.into();
        block
    };
    text.blocks().map(block).collect()
}

fn container(row: &Row) -> Value {
    match (row.code, row.quoted) {
        (Some(_), quoted) => json!({"type": "rich_text_preformatted", "border": u8::from(quoted), "elements": []}),
        (None, true) => json!({"type": "rich_text_quote", "elements": []}),
        (None, false) => json!({"type": "rich_text_section", "elements": []}),
    }
}

/// Unstyled words join those before them.
fn append(all: &mut Vec<Value>, element: Value) {
    let is_bare = |element: &Value| element["type"] == "text" && element["style"].is_null();
    match all.last_mut().filter(|last| is_bare(last) && is_bare(&element)).map(|last| &mut last["text"]) {
        Some(Value::String(before)) => *before += element["text"].as_str().unwrap_or_default(),
        _ => all.push(element),
    }
}

fn elements(row: &Row) -> Vec<Value> {
    let mut elements = Vec::new();
    for (text, look) in row.line.spans() {
        match look {
            _ if row.code.is_some() => elements.push(words(text, Map::new())),
            Look::Mention(user) => elements.push(json!({"type": "user", "user_id": user})),
            Look::Code => elements.push(words(text, Map::from_iter([("code".into(), true.into())]))),
            Look::Styled(style) => with_addresses(&mut elements, text, *style),
        }
    }
    elements
}

/// A link has no label, so it shows where it leads.
fn with_addresses(elements: &mut Vec<Value>, text: &str, style: Style) {
    let flags = [("bold", style.bold), ("italic", style.italic), ("strike", style.struck)];
    let style: Map<_, _> =
        flags.into_iter().filter(|(_, is_set)| *is_set).map(|(name, _)| (name.into(), true.into())).collect();
    let styled = |text: &str| (!text.is_empty()).then(|| words(text, style.clone()));
    let mut done = 0;
    for address in addresses(text) {
        elements.extend(styled(&text[done..address.start]));
        done = address.end;
        elements.push(json!({"type": "link", "url": text[address]}));
    }
    elements.extend(styled(&text[done..]));
}

fn words(text: &str, style: Map<String, Value>) -> Value {
    match style.is_empty() {
        true => json!({"type": "text", "text": text}),
        false => json!({"type": "text", "text": text, "style": style}),
    }
}
