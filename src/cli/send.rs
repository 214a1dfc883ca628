//! `crewline send` writes to other agents.

use super::input::{Placement, Words};
use super::output::{self, Format};
use super::{Context, Result};
use crate::domain::{AgentName, RequestId};
use crate::wire::{MessageType, MessageView, NewMessage};

/// Write to another agent's inbox, and print the id
///
/// Text that opens with Handoff:, Escalation: or Review request: becomes that request.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  crewline send --as coder --to tester \"The schema is in src/api/schema.rs\"
  crewline send --as coder --type broadcast \"main is broken: don't push\"
  crewline send --as manager --type shutdown_request --to tester
  crewline send --as tester --type shutdown_response --request k7m2q9xd4f --approve false \"Tests are running\"")]
pub struct Args {
    /// The agent to write to
    #[arg(long, visible_alias = "recipient", value_name = "AGENT")]
    to: Option<AgentName>,
    #[command(flatten)]
    words: Words,
    /// What kind of message it is
    #[arg(long = "type", value_name = "TYPE", default_value = "message", ignore_case = true)]
    kind: MessageType,
    /// One line for previews
    #[arg(long, value_name = "TEXT")]
    summary: Option<String>,
    /// The request that a response answers
    #[arg(long, value_name = "ID", requires = "approve")]
    request: Option<RequestId>,
    /// Whether a response agrees
    #[arg(long, value_name = "true|false", requires = "request")]
    approve: Option<bool>,
    #[command(flatten)]
    placement: Placement,
    #[command(flatten)]
    callback: super::input::Callback,
    #[command(flatten)]
    format: Format,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let content = match args.kind {
        MessageType::Message | MessageType::Broadcast => Some(args.words.required()?),
        _ => args.words.optional()?,
    };
    let message = NewMessage {
        metadata: args.callback.metadata,
        callback_url: args.callback.callback_url,
        from: context.agent()?,
        kind: args.kind,
        recipient: args.to,
        content,
        summary: args.summary,
        request_id: args.request,
        approve: args.approve,
        priority: args.placement.priority,
        thread: args.placement.thread,
    };
    let speaker = context.speaker().await?;
    let sent: MessageView = speaker.client.post(&speaker.path("messages"), &message).await?;
    sent.warning.iter().for_each(output::note);
    args.format.print(&sent, |sent| sent.id.clone())
}
