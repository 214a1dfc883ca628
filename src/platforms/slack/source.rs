//! Slack's part in the queue of events. Each envelope is acknowledged once it is stored.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::future::join_all;
use serde_json::json;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::api::Api;
use super::manifest::NAMES_SCOPE;
use super::socket::Envelope;
use super::{answers, content, history, inbound};
use crate::domain::delivery::connection::Written;
use crate::domain::{Fragment, MessageId, Posted, RemoteFile, RoomId, UserId};
use crate::platforms::backoff::stored;
use crate::platforms::history::{Archive, Reading};
use crate::platforms::queue::{Job, Source};
use crate::platforms::reading::text;
use crate::platforms::{Command, EventHandler, Fault, InboundMessage, Messenger, OwnMessage, Sender};

/// For a call that an envelope waits on, out of the three seconds that Slack allows.
const LOOK_UP_WITHIN: Duration = Duration::from_millis(1500);

pub fn job(envelope: Envelope, me: UserId) -> Job<Envelope> {
    match inbound::event(&envelope.payload["event"], me).filter(|_| envelope.kind == "events_api") {
        Some(inbound) => Job::Message(Box::new(inbound), Some(Box::new(move || envelope.acknowledge(None)))),
        None => Job::Act(envelope),
    }
}

#[async_trait]
impl Source for Api {
    type Act = Envelope;

    async fn act(self: Arc<Self>, handler: &dyn EventHandler, envelope: Envelope, answers: &mut JoinSet<()>) {
        match envelope.kind.as_str() {
            "interactive" if let Some(tap) = inbound::tap(&envelope.payload) => {
                let answer = handler.tap(tap.clone()).await;
                answers.spawn(answers::to_tap(self, envelope, tap, answer));
            }
            "slash_commands" if let Some(command) = inbound::command(&envelope.payload) => {
                let answer = handler.command(Command { direct: self.is_with_bot(&command).await, ..command }).await;
                answers.spawn(answers::to_command(self, envelope, answer));
            }
            _ => envelope.acknowledge(None),
        }
    }
}

#[async_trait]
impl Archive for Api {
    async fn hand_over(&self, handler: &dyn EventHandler, mut inbound: InboundMessage) {
        let is_unseen = inbound.replied_to_own.as_ref().is_some_and(|own| own.text.is_empty());
        if let Some(message) = inbound.place.reply_to.filter(|_| is_unseen) {
            let first = Posted { room: inbound.place.room, message };
            if !stored(&self.clock, || handler.is_on_record(first)).await {
                inbound.replied_to_own = self.shown_by(first).await.or(inbound.replied_to_own);
            }
        }
        let mentioned = inbound.mentions.iter().map(|(user, _)| user.to_string()).collect();
        let naming = self.names.of(None, mentioned, |id| self.name_of(id));
        let (mut names, ()) = tokio::join!(naming, self.describe_files(&mut inbound.fragment));
        inbound.mentions.iter_mut().for_each(|(user, name)| *name = names.remove(user.0.as_str()));
        stored(&self.clock, || handler.message(inbound.clone())).await;
    }

    async fn read(&self, room: RoomId, reading: &mut Reading<'_>) -> Result<(), Fault> {
        history::read_chat(self, room, reading).await
    }

    /// What stands outside threads has been read with its chat.
    async fn reread(&self, first: Written, reading: &mut Reading<'_>) -> Result<Option<MessageId>, Fault> {
        if let Some(thread) = first.topic {
            let replies = history::History::new(self, first.room, Some(MessageId(thread.0)), Some(first.message));
            history::read_thread(replies, reading).await?;
        }
        Ok(None)
    }
}

impl Api {
    /// A command also works in a direct chat between two people, where the bot can't write.
    async fn is_with_bot(&self, command: &Command) -> bool {
        let (Sender::User(user), true) = (command.sender, inbound::is_direct(command.place.room)) else { return false };
        timeout(LOOK_UP_WITHIN, self.direct_room(user)).await == Ok(Ok(command.place.room))
    }

    /// Learns the names of files that came without, and whether they are files at all. The download asks again for any
    /// that are left.
    async fn describe_files(&self, fragment: &mut Fragment) {
        let describe = async |file: RemoteFile| match content::is_id(&file.handle) {
            true => {
                timeout(LOOK_UP_WITHIN, self.describe_file(&file.handle)).await.ok().and_then(Result::ok).ok_or(file)
            }
            false => Err(file),
        };
        for described in join_all(std::mem::take(&mut fragment.files).into_iter().map(describe)).await {
            match described {
                Ok(file) => content::add_file(&mut fragment.text, &mut fragment.files, &file),
                Err(as_it_was) => fragment.files.push(as_it_was),
            }
        }
    }

    async fn name_of(&self, user: String) -> Option<String> {
        self.identity().await.ok()?.scopes.iter().find(|scope| *scope == NAMES_SCOPE)?;
        let profile = &self.call("users.info", &json!({"user": user})).await.ok()?["user"]["profile"];
        ["display_name", "real_name"]
            .map(|field| text(&profile[field]).to_owned())
            .into_iter()
            .find(|name| !name.is_empty())
    }

    async fn shown_by(&self, Posted { room, message }: Posted) -> Option<OwnMessage> {
        let fields = json!({"channel": room, "ts": message, "limit": 1});
        let thread = timeout(LOOK_UP_WITHIN, self.call("conversations.replies", &fields)).await.ok()?.ok()?;
        Some(inbound::own_message(&thread["messages"][0]))
    }
}
