//! Saves what the chats hold, so that a later test can go on from there.

use serde_json::{Value, json};

use super::asked::{list, number, text};
use super::world::ActKind;
use super::{Author, Button, Fake, Seen, Spot};

impl Fake {
    pub fn snapshot(&self) -> Value {
        let message = |seen: &Seen| {
            let buttons: Vec<Vec<_>> =
                seen.buttons.iter().map(|row| row.iter().map(|it| [&it.label, &it.data]).collect()).collect();
            json!({
                "id": seen.id, "room": seen.room, "thread": seen.thread, "text": seen.text, "markup": seen.markup,
                "buttons": buttons, "force_reply": seen.force_reply,
            })
        };
        let messages: Value = self.messages().iter().map(message).collect();
        let threads: Value = self.threads().iter().map(|it| json!([it.room, it.id, it.name, it.closed])).collect();
        let world = self.core.world();
        let last_ids: Value = world.chats.iter().map(|(room, chat)| json!([room, chat.last_id])).collect();
        json!({"messages": messages, "threads": threads, "last_ids": last_ids, "acts": world.acts.len()})
    }

    /// The same chats must have been added.
    pub fn restore(&self, snapshot: &Value) {
        let id = |value: &Value| number(value).unwrap();
        let button = |pair: &Value| Button { label: text(&pair[0]).into(), data: text(&pair[1]).into(), style: None };
        self.core.change(|world| {
            for thread in list(&snapshot["threads"]) {
                let opened = world.open_thread(id(&thread[0]), id(&thread[1]), text(&thread[2]).into());
                world.thread((&opened).into()).unwrap().closed = thread[3] == true;
            }
            for saved in list(&snapshot["messages"]) {
                let spot = Spot { room: id(&saved["room"]), thread: number(&saved["thread"]) };
                let message = Seen {
                    id: id(&saved["id"]),
                    text: text(&saved["text"]).into(),
                    markup: text(&saved["markup"]).into(),
                    buttons: list(&saved["buttons"]).iter().map(|row| list(row).iter().map(button).collect()).collect(),
                    force_reply: saved["force_reply"] == true,
                    ..world.draft(spot, Author::Bot)
                };
                world.post(message);
            }
            for pair in list(&snapshot["last_ids"]) {
                world.chat(id(&pair[0])).last_id = id(&pair[1]);
            }
            // A tap's id is its number, and the bridge remembers the ids that it has handled.
            for _ in 0..id(&snapshot["acts"]) {
                world.begin_act(ActKind::Tap, 0, 0.into(), None);
            }
        });
    }
}
