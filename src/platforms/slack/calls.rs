//! The outbox's calls, as Web API methods. A thread is a chain of replies to its first message.

use std::sync::Arc;

use async_trait::async_trait;
use reqwest::header::{CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE, LOCATION};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::api::{Api, deliver, unreadable};
use super::history::History;
use super::{NAME, blocks, content, ids, listener};
use crate::domain::{MessageId, Place, Posted, RoomId, UserId};
use crate::platforms::network::{self, UPLOAD_TIMEOUT};
use crate::platforms::reading::text;
use crate::platforms::{
    Attachment, Download, EventHandler, Fault, Links, Message, Messenger, ThreadStart, Threading, queue,
};
use crate::text::Line;

/// How far a send that got no answer is looked for, in pages of history.
const PAGES_SEARCHED: usize = 5;
const MOST_REDIRECTS: usize = 5;

/// A reply must name the thread's first message, and never another reply.
pub fn thread_of(place: Place) -> Option<MessageId> {
    place.topic.map(|root| MessageId(root.0)).or(place.reply_to)
}

#[async_trait]
impl Messenger for Api {
    async fn threading(&self, _: RoomId) -> Result<Threading, Fault> {
        Ok(Threading::Replies)
    }

    async fn links(&self, _: RoomId) -> Result<Option<Links>, Fault> {
        let workspace = self.identity().await?.workspace.clone();
        Ok(Some(Arc::new(move |Posted { room, message }| {
            format!("{workspace}archives/{room}/p{}", message.to_string().replace('.', ""))
        })))
    }

    async fn send(&self, place: Place, message: &Message) -> Result<Posted, Fault> {
        let (room, thread) = (place.room, thread_of(place));
        let posted = |id: Option<MessageId>| id.map(|message| Posted { room, message }).ok_or_else(unreadable);
        if let Some(since) = message.tried_since.filter(|_| message.only_for.is_none())
            && let history = History::new(self, room, thread, Some(ids::message_before(since)))
            && let Some(earlier) = self.find(history, &message.nonce).await?
        {
            return posted(Some(earlier));
        }
        let mut message = message.clone();
        // An upload has no id, so replies and edits need words that stand for it.
        if let Some(file) = message.attachment.as_ref().filter(|_| message.text.is_empty()) {
            message.text = Line::new().plain(format!("📎 {}", file.name())).into();
        }
        let mut fields = blocks::fields(&message);
        (fields["channel"], fields["thread_ts"]) = (json!(room), json!(thread));
        if let Some(user) = message.only_for {
            fields["user"] = json!(user);
            let sent = self.call("chat.postEphemeral", &fields).await?;
            return posted(ids::of(&sent["message_ts"]).map(MessageId));
        }
        fields["metadata"] = json!({"event_type": "crewline_post", "event_payload": {"nonce": message.nonce}});
        fields["reply_broadcast"] = json!(thread.map(|_| message.prominent));
        (fields["unfurl_links"], fields["unfurl_media"]) = (false.into(), false.into());
        posted(ids::ts_of(&self.call("chat.postMessage", &fields).await?))
    }

    async fn share(&self, place: Place, file: &Attachment) -> Result<(), Fault> {
        let (body, length) = file.to_body();
        let slot = self.call("files.getUploadURLExternal", &json!({"filename": file.name(), "length": length})).await?;
        let request = self.client.post(self.own_address(text(&slot["upload_url"]))?).timeout(UPLOAD_TIMEOUT);
        let request = request.header(CONTENT_TYPE, "application/octet-stream").header(CONTENT_LENGTH, length);
        deliver(request.body(body)).await?;
        let files = json!([{"id": slot["file_id"], "title": file.name()}]);
        let fields = json!({"files": files, "channel_id": place.room, "thread_ts": thread_of(place)});
        Ok(self.call("files.completeUploadExternal", &fields).await.map(drop)?)
    }

    async fn edit(&self, posted: Posted, message: &Message) -> Result<(), Fault> {
        let mut fields = blocks::fields(message);
        (fields["channel"], fields["ts"]) = (json!(posted.room), json!(posted.message));
        Ok(self.call("chat.update", &fields).await.map(drop)?)
    }

    async fn delete(&self, Posted { room, message }: Posted) -> Result<(), Fault> {
        Ok(self.call("chat.delete", &json!({"channel": room, "ts": message})).await.map(drop)?)
    }

    async fn open_thread(&self, _: RoomId, _: &str, _: ThreadStart<'_>) -> Result<Place, Fault> {
        Err(Fault::ThreadRefused("a Slack thread begins with its first reply".into()))
    }

    async fn close_thread(&self, _: Place) -> Result<(), Fault> {
        Ok(())
    }

    async fn reopen_thread(&self, _: Place) -> Result<(), Fault> {
        Ok(())
    }

    async fn react(&self, Posted { room, message }: Posted) -> Result<(), Fault> {
        match self.call("reactions.add", &json!({"channel": room, "timestamp": message, "name": "ok_hand"})).await {
            Err(failure) if failure.reason.as_deref() != Some("already_reacted") => Err(failure.fault),
            _ => Ok(()),
        }
    }

    async fn download(&self, handle: &str) -> Result<Download, Fault> {
        let described = if content::is_id(handle) { self.describe_file(handle).await? } else { Value::Null };
        let response = self.fetch(content::address_of(&described).unwrap_or(handle)).await?;
        // Without access it answers with its sign-in page. A file that is itself a page comes as an attachment.
        let is_page =
            response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"));
        let is_sign_in =
            is_page && response.status().is_success() && !response.headers().contains_key(CONTENT_DISPOSITION);
        if is_sign_in || response.status().is_redirection() {
            return Err(Fault::Refused(
                "Slack does not let the bot read it. The app needs the scope files:read".into(),
            ));
        }
        network::content_of(NAME, response)
    }

    async fn direct_room(&self, user: UserId) -> Result<RoomId, Fault> {
        let opened = self.call("conversations.open", &json!({"users": user})).await?;
        ids::of(&opened["channel"]["id"]).map(RoomId).ok_or_else(unreadable)
    }

    async fn probe(&self) -> Result<(), Fault> {
        Ok(self.call("auth.test", &json!({})).await.map(drop)?)
    }

    async fn listen(self: Arc<Self>, handler: Arc<dyn EventHandler>) {
        queue::run(self.clone(), handler, &self.clock, |feed| listener::listen(self.clone(), feed)).await;
    }
}

impl Api {
    pub async fn describe_file(&self, id: &str) -> Result<Value, Fault> {
        Ok(self.call("files.info", &json!({"file": id})).await?["file"].take())
    }

    /// Follows redirects for as long as they stay on Slack's hosts.
    async fn fetch(&self, address: &str) -> Result<reqwest::Response, Fault> {
        let (mut url, mut redirects) = (self.own_address(address)?, 0..MOST_REDIRECTS);
        loop {
            let request = self.client.get(url.clone()).bearer_auth(self.bot_token.expose_secret());
            let response =
                request.timeout(UPLOAD_TIMEOUT).send().await.map_err(|error| network::unanswered(NAME, error))?;
            let target = response.headers().get(LOCATION).and_then(|target| url.join(target.to_str().ok()?).ok());
            match target.filter(|_| response.status().is_redirection() && redirects.next().is_some()) {
                Some(target) => url = self.own_address(target.as_str())?,
                None => return Ok(response),
            }
        }
    }

    /// The message that an earlier try left. Where history can't be read, a second copy is better than none.
    async fn find(&self, mut history: History<'_>, nonce: &str) -> Result<Option<MessageId>, Fault> {
        let me = json!(self.identity().await?.user);
        let is_it = |message: &&Value| message["user"] == me && message["metadata"]["event_payload"]["nonce"] == nonce;
        for _ in 0..PAGES_SEARCHED {
            match history.next_page().await {
                Ok(Some(page)) => {
                    if let Some(found) = page.iter().find(is_it) {
                        return Ok(ids::ts_of(found));
                    }
                }
                // Nothing was sent this time, so it adds no doubt.
                Err(Fault::InDoubt(cause) | Fault::ServerError(cause)) => return Err(Fault::Transient(cause)),
                Err(fault) if fault.is_transient() => return Err(fault),
                Ok(None) | Err(_) => break,
            }
        }
        Ok(None)
    }
}
