//! Puts all that a Telegram message shows into Markdown and files.

use serde_json::Value;

use super::media::{files_in, location};
use super::rich;
use crate::domain::{Fragment, MessageId, Sequel, Time};
use crate::platforms::reading::{self, joined, list, text};

/// In UTF-16 units. An app cuts a longer text into messages, at a space or a line end before this if it can.
const LONGEST_TEXT: usize = 4096;
const NEAR_LONGEST: usize = 3500;

pub fn read(id: MessageId, message: &Value) -> Fragment {
    let mut files = files_in(message);
    let said = [
        with_entities(text(&message["text"]), &message["entities"]),
        with_entities(text(&message["caption"]), &message["caption_entities"]),
        rich::blocks(&message["rich_message"]["blocks"], &mut files),
        described(message),
    ];
    let said = joined(said, "\n\n");
    let context = [reading::quoted(text(&message["quote"]["text"])), forwarded(&message["forward_origin"])];
    let is_readable = !said.is_empty() || !files.is_empty();
    let sequel = match (message["media_group_id"].as_str(), text(&message["text"]).encode_utf16().count()) {
        _ if message["forward_origin"].is_object() => Some(Sequel::Forward),
        (Some(album), _) => Some(Sequel::Album(album.into())),
        (None, LONGEST_TEXT..) => Some(Sequel::Text { gap: String::new() }),
        (None, NEAR_LONGEST..) => Some(Sequel::Text { gap: "\n".into() }),
        _ => None,
    };
    let text = if is_readable { joined(context.into_iter().chain([said]), "\n\n") } else { String::new() };
    Fragment { message: id, text, files, sequel, sent_at: time(&message["date"]) }
}

pub fn time(seconds: &Value) -> Option<Time> {
    Time::from_timestamp(seconds.as_i64()?, 0)
}

/// Writes the formatting back as the marks that make it, so that `__init__` reads as it was typed.
pub fn with_entities(plain: &str, entities: &Value) -> String {
    // By place. There, ends come before starts, and inner ends before outer ones.
    let mut marks: Vec<(u64, i64, String)> = Vec::new();
    let mut quotes = Vec::new();
    for (entity, order) in list(entities).iter().zip(1..) {
        let (Some(start), Some(length)) = (entity["offset"].as_u64(), entity["length"].as_u64()) else { continue };
        let end = start.saturating_add(length);
        let (open, close) = match text(&entity["type"]) {
            "text_link" => ("[".into(), format!("]({})", text(&entity["url"]))),
            "pre" => (format!("```{}\n", text(&entity["language"])), "\n```".into()),
            "blockquote" | "expandable_blockquote" => {
                quotes.push(start..end);
                ("> ".into(), String::new())
            }
            kind => (rich::mark(kind).into(), rich::mark(kind).into()),
        };
        marks.extend([(start, order, open), (end, -order, close)]);
    }
    marks.sort();
    let (mut marks, mut written, mut at) = (marks.into_iter().peekable(), String::new(), 0);
    for character in plain.chars() {
        written.extend(std::iter::from_fn(|| marks.next_if(|(place, ..)| *place <= at)).map(|(.., mark)| mark));
        written.push(character);
        at += character.len_utf16() as u64;
        if character == '\n' && quotes.iter().any(|quote| quote.start < at && at < quote.end) {
            written += "> ";
        }
    }
    written.extend(marks.map(|(.., mark)| mark));
    written
}

/// What a message shows in place of text.
fn described(message: &Value) -> String {
    let fields = |holder: &Value, names: &[&str]| joined(names.iter().map(|name| text(&holder[name])), ", ");
    let has = |field: &str| message.get(field).filter(|value| value.is_object());
    if let Some(venue) = has("venue") {
        joined([fields(venue, &["title", "address"]), location(&venue["location"])], "\n")
    } else if let Some(contact) = has("contact") {
        format!("Contact: {}", joined([&name_of(contact), text(&contact["phone_number"])], ", "))
    } else if let Some(poll) = has("poll") {
        reading::poll(text(&poll["question"]), list(&poll["options"]).iter().map(|option| text(&option["text"])))
    } else if let Some(checklist) = has("checklist") {
        let tick = |task: &Value| if task["completion_date"].as_i64() > Some(0) { 'x' } else { ' ' };
        let task = |task: &Value| format!("\n- [{}] {}", tick(task), text(&task["text"]));
        text(&checklist["title"]).to_owned() + &list(&checklist["tasks"]).iter().map(task).collect::<String>()
    } else if let Some(dice) = has("dice") {
        format!("{} {}", text(&dice["emoji"]), dice["value"])
    } else if let Some(sticker) = has("sticker") {
        joined([text(&sticker["emoji"]), "(a sticker)"], " ")
    } else {
        location(&message["location"])
    }
}

fn name_of(who: &Value) -> String {
    joined(["title", "first_name", "last_name"].map(|field| text(&who[field])), " ")
}

fn forwarded(origin: &Value) -> String {
    if !origin.is_object() {
        return String::new();
    }
    let names = ["sender_user", "sender_chat", "chat"].map(|field| name_of(&origin[field]));
    let source = joined(names.iter().map(String::as_str).chain([text(&origin["sender_user_name"])]), " ");
    format!("Forwarded from {}:", if source.is_empty() { "someone" } else { &source })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn said(message: Value) -> String {
        read(MessageId(1.into()), &message).text
    }

    #[test]
    fn formatting_comes_back_as_marks() {
        let entity =
            |kind, offset, length| json!({"type": kind, "offset": offset, "length": length, "url": "https://a.test/"});
        let entities = [
            entity("italic", 3, 4),
            entity("strikethrough", 11, 4),
            entity("text_link", 16, 4),
            entity("bold", 16, 4),
            entity("new_kind", 0, 2),
        ];
        assert_eq!(
            said(json!({"text": "😀 init.py 1300 here", "entities": entities})),
            "😀 __init__.py ~~1300~~ [**here**](https://a.test/)"
        );
        assert_eq!(said(json!({"text": "a\nb\nc", "entities": [entity("blockquote", 0, 3)]})), "> a\n> b\nc");
    }

    #[test]
    fn what_is_shown_in_place_of_text_is_put_into_words() {
        let place = json!({"latitude": 52.5, "longitude": 13.4});
        for (message, words) in [
            (json!({"location": place}), "Location: 52.5, 13.4"),
            (
                json!({"venue": {"title": "Depot", "address": "Quay 4", "location": place}, "location": place}),
                "Depot, Quay 4\nLocation: 52.5, 13.4",
            ),
            (json!({"contact": {"first_name": "Di", "phone_number": "+1555"}}), "Contact: Di, +1555"),
            (json!({"poll": {"question": "When?", "options": [{"text": "Now"}]}}), "Poll: When?\n- Now"),
            (
                json!({"checklist": {"title": "Go", "tasks": [{"text": "Tag", "completion_date": 5}, {"text": "Ship"}]}}),
                "Go\n- [x] Tag\n- [ ] Ship",
            ),
            (json!({"sticker": {"emoji": "👍", "file_id": "s"}}), "👍 (a sticker)"),
            (
                json!({"text": "It is down", "forward_origin": {"sender_user_name": "Ops"}}),
                "Forwarded from Ops:\n\nIt is down",
            ),
            (json!({"story": {"id": 1}, "forward_origin": {}}), ""),
        ] {
            assert_eq!(said(message), words);
        }
    }

    proptest! {
        #![proptest_config(crate::domain::seeded())]

        #[test]
        fn no_entity_costs_a_character(plain in "[aé😀\n]{1,12}", spans in prop::collection::vec((0..30u64, 0..30u64, 0..3usize), 0..5)) {
            let entity = |(offset, length, kind): &(u64, u64, usize)| json!({"offset": offset, "length": length, "type": (["bold", "code", "blockquote"][*kind])});
            let written = with_entities(&plain, &spans.iter().map(entity).collect());
            prop_assert_eq!(written.replace(['*', '`', '>', ' '], ""), plain);
        }
    }
}
