//! What people do. The platform decides whether the bot hears of it.

use std::time::Duration;

use super::world::{ActKind, Progress, World};
use super::{ActId, Author, BOT_NAME, Composed, Fake, Platform, Seen, Spot, Thread, Told, discord, slack, telegram};

/// How long a silent acknowledgement is given to grow into an answer.
const FOLLOW_UP: Duration = Duration::from_secs(2);

impl Fake {
    pub fn say(&self, author: impl Into<Author>, spot: impl Into<Spot>, text: &str) -> Seen {
        self.core.change(|world| world.write(author.into(), spot.into(), None, text))
    }

    pub fn reply(&self, author: impl Into<Author>, to: &Seen, text: &str) -> Seen {
        self.core.change(|world| world.write(author.into(), to.spot(), Some(to.id), text))
    }

    pub fn send(&self, user: i64, spot: impl Into<Spot>, composed: Composed) -> Seen {
        self.core.change(|world| world.compose(user.into(), spot.into(), None, composed))
    }

    pub fn reply_with(&self, user: i64, to: &Seen, composed: Composed) -> Seen {
        self.core.change(|world| world.compose(user.into(), to.spot(), Some(to.id), composed))
    }

    /// A person changes the text of their own message.
    pub fn correct(&self, message: &Seen, text: &str) {
        self.core.change(|world| {
            let position = world.positions[&(message.room, message.id)];
            world.edit(position, text.into(), text.into(), Vec::new());
            match world.platform {
                Platform::Telegram => telegram::announce_edit(world, position),
                Platform::Discord => discord::announce_edit(world, position),
                Platform::Slack => slack::announce_edit(world, position),
            }
        });
    }

    /// A person starts a topic or a thread.
    pub fn start_thread(&self, room: i64, name: &str) -> Thread {
        self.core.change(|world| {
            let id = world.next_id(room);
            world.open_thread(room, id, name.to_owned())
        })
    }

    /// Taps a button of this copy of the message, which may be out of date, and waits for the answer.
    pub async fn tap(&self, user: i64, message: &Seen, label: &str) -> Told {
        self.told(self.start_tap(user, message, label)).await
    }

    /// Taps with data that no button need have.
    pub async fn tap_data(&self, user: i64, message: &Seen, data: &str) -> Told {
        self.told(self.start_tap_data(user, message, data)).await
    }

    pub fn start_tap(&self, user: i64, message: &Seen, label: &str) -> ActId {
        let button = message.button(label).unwrap_or_else(|| panic!("no button {label:?} on {message:#?}"));
        self.start_tap_data(user, message, &button.data)
    }

    pub fn start_tap_data(&self, user: i64, message: &Seen, data: &str) -> ActId {
        self.core.change(|world| {
            let position = world.positions[&(message.room, message.id)];
            let act = world.begin_act(ActKind::Tap, user, message.spot(), Some(position));
            match world.platform {
                Platform::Telegram => telegram::announce_tap(world, act, data),
                Platform::Discord => discord::announce_tap(world, act, data),
                Platform::Slack => slack::announce_tap(world, act, data),
            }
            act
        })
    }

    /// Fills in the form that a tap opened.
    pub async fn submit(&self, told: &Told, typed: &str) -> Told {
        let form = told.form.as_ref().unwrap_or_else(|| panic!("no form in {told:#?}"));
        let act = self.core.change(|world| {
            let tap = &world.acts[told.act.0];
            let act = world.begin_act(ActKind::Submission, tap.user, tap.spot, tap.on);
            let announce = if world.platform == Platform::Slack {
                slack::announce_submission
            } else {
                discord::announce_submission
            };
            announce(world, act, form, typed);
            act
        });
        self.told(act).await
    }

    /// Gives a command, such as `/quiet 2h`, and waits for its answer. On Telegram that is the bot's reply to it.
    pub async fn command(&self, user: i64, spot: impl Into<Spot>, line: &str) -> Told {
        let spot = spot.into();
        if self.platform() == Platform::Discord {
            self.wait_until("commands to be registered", || !self.commands().is_empty()).await;
        }
        self.told(self.start_command(user, spot, line)).await
    }

    /// Picks the command from the menu, which in a Telegram group adds the bot's name.
    pub fn start_command(&self, user: i64, spot: impl Into<Spot>, line: &str) -> ActId {
        let spot = spot.into();
        let line = line.trim_start_matches('/');
        let (name, arguments) = line.split_once(' ').unwrap_or((line, ""));
        self.core.change(|world| {
            let act = world.begin_act(ActKind::Command, user, spot, None);
            if world.platform == Platform::Discord {
                discord::announce_command(world, act, name, arguments);
            } else if world.platform == Platform::Slack {
                slack::announce_command(world, act, line);
            } else {
                let suffix = if world.chat(spot.room).is_direct() { String::new() } else { format!("@{BOT_NAME}") };
                let said = world.write(user.into(), spot, None, format!("/{name}{suffix} {arguments}").trim_end());
                world.updates.commands.insert((said.room, said.id), act);
            }
            act
        })
    }

    /// The answer so far, if the act has been answered or acknowledged.
    pub fn answer_to(&self, act: ActId) -> Option<Told> {
        self.core.world().told(act)
    }

    /// Waits for the first answer. More messages may follow it: see [`Fake::told_when`].
    pub async fn told(&self, act: ActId) -> Told {
        let first = self.told_when(act, |_| true).await;
        let answered = || {
            let world = self.core.world();
            world.told(act).filter(|_| world.acts[act.0].progress == Progress::Answered)
        };
        self.wait_at_most(FOLLOW_UP, answered).await.unwrap_or(first)
    }

    pub async fn told_when(&self, act: ActId, wanted: impl Fn(&Told) -> bool) -> Told {
        self.wait_some("the answer to a tap or command", || self.answer_to(act).filter(&wanted)).await
    }
}

impl World {
    fn write(&mut self, author: Author, spot: Spot, reply_to: Option<i64>, text: &str) -> Seen {
        self.compose(author, spot, reply_to, Composed::default().saying(text))
    }

    fn compose(&mut self, author: Author, spot: Spot, reply_to: Option<i64>, composed: Composed) -> Seen {
        let Composed { text, attachment, fields } = composed;
        assert!(!self.chat(spot.room).is_channel, "readers can't write in a channel");
        // A Slack reply goes into the thread of what it answers, and says no more than that.
        let (spot, reply_to) = if self.platform == Platform::Slack {
            let thread = spot.thread.or(reply_to);
            (Spot { thread, ..spot }, thread)
        } else {
            assert!(spot.thread.is_none() || self.thread(spot).is_some(), "nobody can write in the missing {spot:?}");
            (spot, reply_to)
        };
        let message = Seen { reply_to, markup: text.clone(), text, attachment, fields, ..self.draft(spot, author) };
        let position = self.post(message.clone());
        match self.platform {
            Platform::Telegram => telegram::announce_message(self, &message),
            Platform::Discord => discord::announce_message(self, position),
            Platform::Slack => slack::announce_message(self, position),
        }
        message
    }
}
