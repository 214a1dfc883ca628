//! `crewline notify` tells people something.

use super::input::{Attachments, Placement, Words};
use super::output::{self, Format};
use super::{Context, Exit, Result};
use crate::client::Client;
use crate::domain::{AgentName, Priority};
use crate::wire::{NewNotice, NoticeView, RingState, RingView};

/// The bridge knows within ten.
const RING_SECONDS: u32 = 15;

/// Tell the team's people something, and await no answer
///
/// With `--priority urgent` it returns once someone has been rung, and exits 1 if nobody can be.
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
    args.format.print(&sent, |_| String::new())?;
    if let Some(time) = sent.rings_at {
        let limit = format!("{} is past its hourly limit of urgent items", sent.from);
        output::note(format!("{limit}, so this rings together with others at {}.", output::when(time)));
    } else if sent.priority == Priority::Urgent {
        return Ok(await_ring(&speaker.client, &speaker.path(&format!("notices/{}/ring", sent.id))).await);
    } else if sent.delivery.is_empty() {
        output::note(format!("It is in the log, but no chat of team {} takes it.", sent.team));
    }
    Ok(Exit::Success)
}

/// A script reads no mail, so this is where it learns that an emergency rang nobody.
async fn await_ring(client: &Client, path: &str) -> Exit {
    match client.get(path, &[("wait", RING_SECONDS.to_string())]).await {
        Ok(RingView { state: RingState::Rang }) => Exit::Success,
        Ok(RingView { state: RingState::Nobody }) => {
            output::note("It is stored, but has reached nobody. `crewline status` says why.");
            Exit::Negative
        }
        Ok(RingView { state: RingState::Pending }) | Err(_) => {
            output::note("It is stored, and is not yet known to have rung anyone. `crewline status` will tell.");
            Exit::Success
        }
    }
}
