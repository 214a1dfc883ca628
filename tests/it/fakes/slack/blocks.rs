//! The rules for a message's blocks, and what a reader sees of them.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{read_id, wrong};
use crate::fakes::asked::{length, list, text};
use crate::fakes::refusal::{Refusal, require};
use crate::fakes::{Button, Ping};

static MENTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"<@(U[0-9]+)|<!(channel|here|everyone|subteam)").unwrap());

#[derive(Default)]
pub struct Shown {
    pub text: String,
    pub buttons: Vec<Vec<Button>>,
    pub pinged: Vec<Ping>,
}

fn invalid(why: &str) -> Refusal {
    wrong("invalid_blocks", why)
}

/// Refuses a null, and a property that is not among `known`.
fn only(object: &Value, known: &[&str]) -> Result<(), Refusal> {
    let mut fields = object.as_object().into_iter().flatten();
    match fields.find(|(name, value)| value.is_null() || *name != "type" && !known.contains(&name.as_str())) {
        Some((name, _)) => Err(invalid(&format!("{name} in {object}"))),
        None => Ok(()),
    }
}

pub fn plain_text(object: &Value, most: usize) -> Result<String, Refusal> {
    only(object, &["text", "emoji"])?;
    let fits = object["type"] == "plain_text" && (1..=most).contains(&length(text(&object["text"])));
    require(fits, || invalid(&format!("no plain text of 1 to {most} characters: {object}")))?;
    Ok(text(&object["text"]).into())
}

/// With blocks, `preview` is shown only in the notification, but its mentions count.
pub fn read(blocks: &Value, preview: &str) -> Result<Shown, Refusal> {
    let (mut shown, mut lines) = (Shown::default(), Vec::new());
    require(list(blocks).len() <= 50, || invalid("more than 50 blocks"))?;
    require(!list(blocks).is_empty() || !preview.is_empty(), || wrong("no_text", ""))?;
    require(length(preview) <= 4000, || wrong("msg_too_long", ""))?;
    for block in list(blocks) {
        only(block, &["block_id", "text", "elements"])?;
        match text(&block["type"]) {
            "section" => lines.push(plain_text(&block["text"], 3000)?),
            "actions" => shown.buttons.push(buttons(list(&block["elements"]))?),
            "rich_text" if !list(&block["elements"]).is_empty() => {
                for part in list(&block["elements"]) {
                    lines.push(shown.rich_text(part)?);
                }
            }
            _ => return Err(invalid(&format!("this fake does not show {block}"))),
        }
    }
    for found in MENTION.captures_iter(preview) {
        shown.ping(found.get(1).and_then(|id| read_id(id.as_str())).map_or(Ping::Everyone, Ping::User));
    }
    shown.text = if list(blocks).is_empty() { preview.into() } else { lines.join("\n").trim().into() };
    require(length(&shown.text) <= 13_000, || wrong("msg_blocks_too_long", ""))?;
    Ok(shown)
}

fn buttons(elements: &[Value]) -> Result<Vec<Button>, Refusal> {
    require((1..=25).contains(&elements.len()), || invalid("actions hold 1 to 25 elements"))?;
    let mut ids = HashSet::new();
    let button = |button: &Value| {
        only(button, &["action_id", "value", "text", "style"])?;
        let is_sound = button["type"] == "button"
            && ids.insert(button["action_id"].to_string())
            && (1..=2000).contains(&length(text(&button["value"])))
            && matches!(text(&button["style"]), "" | "primary" | "danger");
        require(is_sound, || invalid(&button.to_string()))?;
        Ok(Button { label: plain_text(&button["text"], 75)?, data: text(&button["value"]).into(), style: None })
    };
    elements.iter().map(button).collect()
}

impl Shown {
    fn ping(&mut self, ping: Ping) {
        if !self.pinged.contains(&ping) {
            self.pinged.push(ping);
        }
    }

    fn rich_text(&mut self, part: &Value) -> Result<String, Refusal> {
        only(part, &["elements", "border"])?;
        let is_known =
            matches!(text(&part["type"]), "rich_text_section" | "rich_text_quote" | "rich_text_preformatted");
        require(is_known && !list(&part["elements"]).is_empty(), || invalid(&part.to_string()))?;
        list(&part["elements"]).iter().map(|element| self.element(element)).collect()
    }

    fn element(&mut self, element: &Value) -> Result<String, Refusal> {
        only(element, &["text", "style", "url", "user_id", "range"])?;
        only(&element["style"], &["bold", "italic", "strike", "code"])?;
        let shown = match text(&element["type"]) {
            "text" => text(&element["text"]).into(),
            "link" => element["text"].as_str().unwrap_or(text(&element["url"])).into(),
            "user" if let Some(user) = read_id(text(&element["user_id"])) => {
                self.ping(Ping::User(user));
                format!("@{user}")
            }
            "broadcast" => {
                self.ping(Ping::Everyone);
                format!("@{}", text(&element["range"]))
            }
            _ => String::new(),
        };
        require(!shown.is_empty(), || invalid(&element.to_string())).map(|()| shown)
    }
}
