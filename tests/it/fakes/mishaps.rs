//! Things that go wrong and stay so: outages, lost connections, and what admins do to chats.

use super::world::World;
use super::{Call, ChatKind, Fake, Fault, Platform, Right, Seen, Spot, Thread, server, telegram};

impl Fake {
    /// Only the next poll confirms a tap, so one that was answered just before a stop comes again.
    pub fn expect_repeats(&self) {
        self.core.change(|world| world.faults.repeats_possible = true);
    }

    /// Cuts every connection and refuses new ones. People can still act.
    pub async fn down(&self) {
        self.core.change(|world| world.slack.sockets.close());
        self.socket.stop().await;
    }

    pub fn up(&self) {
        self.socket.serve(server::router(self.core.clone()));
    }

    /// The bot's poll or gateway connection stays open but goes silent, heartbeats included. A new one works.
    pub fn stall_listener(&self) {
        match self.platform() {
            Platform::Telegram => self.fail_next(Call::Listen, 1, Fault::Stall),
            Platform::Discord => self.core.change(|world| world.gateway.stall()),
            Platform::Slack => self.core.change(|world| world.slack.sockets.stall()),
        }
    }

    /// Breaks the bot's poll or gateway connection. Only Discord has sessions to resume.
    pub fn drop_listener(&self, resumable: bool) {
        self.core.change(|world| world.drop_listener(resumable));
    }

    /// Delivers the latest message, tap or command once more, under the same id.
    pub fn repeat_last_event(&self) {
        self.core.change(World::repeat_last_event);
    }

    /// Slack warns its sockets that they are about to close, as it does every few hours.
    pub fn retire_sockets(&self) {
        self.core.change(|world| world.slack.sockets.warn());
    }

    pub fn close_oldest_socket(&self) {
        self.core.change(|world| world.slack.sockets.close_oldest());
    }

    /// Leaves a scope out of those that Slack says the app has.
    pub fn withhold_scope(&self, scope: &'static str) {
        self.core.change(|world| world.slack.missing_scopes.push(scope));
    }

    /// Has Slack name files only by their ids, as it does in a Slack Connect channel.
    pub fn share_with_another_workspace(&self) {
        self.core.change(|world| world.slack.is_shared = true);
    }

    /// Another program polls Telegram once, which fails the poll that is waiting.
    pub fn second_poller(&self) {
        self.core.change(|world| world.updates.displace_poll());
    }

    /// Sets or removes a Telegram webhook.
    pub fn set_webhook(&self, url: Option<&str>) {
        self.core.change(|world| world.updates.webhook = url.map(str::to_owned));
    }

    /// While revoked, the token is refused like any wrong one.
    pub fn revoke_token(&self, revoked: bool) {
        self.core.change(|world| {
            world.token_revoked = revoked;
            if revoked {
                world.updates.end_poll();
                world.gateway.close(4004, false);
                world.slack.sockets.close();
            }
        });
    }

    pub fn delete_message(&self, message: &Seen) {
        self.core.change(|world| world.messages[world.positions[&(message.room, message.id)]].deleted = true);
    }

    /// Deletes a thread with its messages.
    pub fn delete_thread(&self, thread: impl Into<Spot>) {
        let spot = thread.into();
        self.core.change(|world| {
            if world.platform == Platform::Slack {
                world.messages[world.positions[&(spot.room, spot.thread.unwrap())]].deleted = true;
            } else {
                spot.thread.and_then(|id| world.threads.remove(&(spot.room, id))).expect("there is no such thread");
            }
            for &position in world.by_spot.get(&spot).into_iter().flatten() {
                world.messages[position].deleted = true;
            }
        });
    }

    /// Closes a topic, or archives a thread.
    pub fn close_thread(&self, thread: impl Into<Spot>) {
        self.change_thread(thread.into(), |thread| thread.closed = true);
    }

    /// Closes a thread so that the bot can't reopen it, short of [`Right::Moderate`] on Discord.
    pub fn lock_thread(&self, thread: impl Into<Spot>) {
        self.change_thread(thread.into(), |thread| (thread.closed, thread.locked) = (true, true));
    }

    fn change_thread(&self, spot: Spot, change: impl FnOnce(&mut Thread)) {
        self.core.change(|world| change(world.thread(spot).expect("there is no such thread")));
    }

    pub fn grant(&self, room: i64, right: Right) {
        self.core.change(|world| world.chat(room).rights.insert(right));
    }

    pub fn revoke(&self, room: i64, right: Right) {
        self.core.change(|world| world.chat(room).rights.remove(&right));
    }

    /// Removes the bot from a chat, or blocks it in a direct one.
    pub fn kick(&self, room: i64) {
        self.core.change(|world| world.chat(room).shut_out = true);
    }

    pub fn readmit(&self, room: i64) {
        self.core.change(|world| world.chat(room).shut_out = false);
    }

    /// Turns a Telegram basic group into a supergroup, and returns its new id.
    /// Unless that is `announced`, the bot finds out only when a call fails.
    pub fn migrate(&self, room: i64, announced: bool) -> i64 {
        let supergroup = self.add_chat(ChatKind::Group);
        self.core.change(|world| {
            world.chat(room).moved_to = Some(supergroup);
            if announced {
                telegram::announce_migration(world, room, supergroup);
            }
        });
        supergroup
    }
}

impl World {
    pub fn drop_listener(&mut self, resumable: bool) {
        self.faults.repeats_possible = true;
        match self.platform {
            Platform::Telegram => self.updates.break_poll(),
            Platform::Discord => self.gateway.close(if resumable { 4000 } else { 4009 }, resumable),
            Platform::Slack => self.slack.sockets.close(),
        }
    }

    pub fn repeat_last_event(&mut self) {
        self.faults.repeats_possible = true;
        match self.platform {
            Platform::Telegram => self.updates.repeat_last(),
            Platform::Discord => self.gateway.repeat_last(),
            Platform::Slack => self.slack.sockets.repeat_last(),
        }
    }
}
