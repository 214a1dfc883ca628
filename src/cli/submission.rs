//! The flags that every command which submits a request has, and the submission itself.

use serde::Serialize;

use super::Result;
use super::input::{Attachments, Callback, Placement};
use super::output::Format;
use super::waiting::WaitOptions;
use crate::consent::AgentClient;
use crate::domain::Span;
use crate::wire::Shared;

#[derive(clap::Args)]
pub struct Submission {
    #[command(flatten)]
    attachments: Attachments,
    /// Let it expire if it has no outcome after this long
    #[arg(long, value_name = "DURATION")]
    expires_in: Option<Span>,
    #[command(flatten)]
    placement: Placement,
    #[command(flatten)]
    callback: Callback,
    #[command(flatten)]
    format: Format,
}

impl Submission {
    /// Uploads the files, and posts to the team's `route`. Without `wait` it prints the request's id and returns.
    pub async fn send<T: Serialize>(
        self,
        speaker: &AgentClient,
        route: &str,
        wait: Option<WaitOptions>,
        body: impl FnOnce(Shared) -> T,
    ) -> Result {
        let Self { attachments, expires_in, placement: Placement { priority, thread }, callback, format } = self;
        let (from, files, Callback { metadata, callback_url }) =
            (speaker.name.clone(), attachments.upload(speaker).await?, callback);
        let (path, body) =
            (speaker.path(route), body(Shared { from, files, expires_in, priority, thread, metadata, callback_url }));
        WaitOptions::finish(wait, &speaker.client, speaker.client.post(&path, &body), format).await
    }
}
