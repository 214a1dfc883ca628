//! `crewline talk` asks another agent, and waits for its answer.

use super::input::{Callback, Words};
use super::output::Format;
use super::waiting::WaitOptions;
use super::{Context, Result};
use crate::domain::{AgentName, Span};
use crate::wire::NewCall;

/// Ask another agent, and wait for its answer
///
/// The bridge starts the agent if it can, and otherwise puts the call in its inbox. Prints the answer. Exits 1 if the
/// agent declined or failed.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  crewline talk --as manager coder \"Set up the project\"
  crewline talk --as manager coder --continue \"Now add the models\"")]
pub struct Args {
    /// The agent to ask
    #[arg(value_name = "AGENT")]
    to: AgentName,
    #[command(flatten)]
    words: Words,
    /// Go on with your last conversation with this agent, which is given all of it
    #[arg(long = "continue", short)]
    continue_conversation: bool,
    /// Let it expire if it has no answer after this long
    #[arg(long, value_name = "DURATION")]
    expires_in: Option<Span>,
    #[command(flatten)]
    callback: Callback,
    #[command(flatten)]
    waiting: WaitOptions,
    #[command(flatten)]
    format: Format,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let call = NewCall {
        from: context.agent()?,
        to: args.to,
        text: args.words.required()?,
        continue_conversation: args.continue_conversation,
        expires_in: args.expires_in,
        join: false,
        metadata: args.callback.metadata,
        callback_url: args.callback.callback_url,
    };
    let speaker = context.speaker().await?;
    args.waiting.wait_for(&speaker.client, speaker.client.post(&speaker.path("calls"), &call), args.format).await
}
