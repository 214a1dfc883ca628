//! `crewline notify` tells people something.

use super::context::Context;
use super::exit::{Exit, Result};
use super::input::{Attachments, Placement, Words};
use super::output::{self, Format};
use crate::domain::AgentName;
use crate::wire::{NewNotice, NoticeView};

/// Tell the team's people something, and await nothing
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  crewline notify --as coder \"Version 2.1 is live\"
  git log --oneline -5 | crewline notify --as coder --priority low --thread-name Releases")]
pub struct Args {
    #[command(flatten)]
    words: Words,

    #[command(flatten)]
    attachments: Attachments,
    #[command(flatten)]
    placement: Placement,
    /// Put it in the team's lasting thread of this name, which is opened on first use
    #[arg(long, value_name = "NAME", conflicts_with = "thread")]
    thread_name: Option<String>,
    /// Ring only this person, or whoever is on call for this rota
    #[arg(long, value_name = "WHOM")]
    to: Option<AgentName>,
    #[command(flatten)]
    format: Format,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let Placement { priority, thread } = args.placement;
    let (text, speaker) = (args.words.required()?, context.speaker_or_script().await?);
    let from = speaker.name.clone();
    let files = args.attachments.upload(&speaker).await?;
    let notice = NewNotice { from, text, priority, thread, thread_name: args.thread_name, to: args.to, files };
    let sent: NoticeView = speaker.client.post(&speaker.path("notices"), &notice).await?;
    if priority.is_some_and(|wanted| sent.priority < wanted) {
        output::note(format!("{} has used its budget of urgent items, so this goes out as normal.", sent.from));
    }
    if sent.delivery.is_empty() {
        output::note(format!("It is in the log, but no chat of team {} takes it.", sent.team));
    }
    args.format.print(&sent, |_| String::new())?;
    Ok(Exit::Success)
}
