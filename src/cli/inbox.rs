//! `crewline inbox` reads an agent's mail.

use std::time::Duration;

use super::output::{self, Format, indented, one_line, when};
use super::{Context, Exit, Result};
use crate::consent::AgentClient;
use crate::domain::{Mail, MailId, Span, counted, file};
use crate::wire::Items;

/// Read an agent's inbox, oldest first
///
/// An item stays until it is acknowledged, so an agent that crashes reads it again.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  crewline inbox --as tester --wait --ack")]
pub struct Args {
    #[command(subcommand)]
    instead: Option<Instead>,
    /// If the inbox is empty, wait until something arrives
    #[arg(long)]
    wait: bool,
    /// Stop waiting after this long, like 90s, 10m or 2h, and exit 3
    #[arg(long, value_name = "DURATION", requires = "wait")]
    timeout: Option<Span>,
    /// Acknowledge the items once they are printed
    #[arg(long)]
    ack: bool,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Instead {
    /// Take items out of the inbox
    #[command(after_help = "Example:\n  crewline inbox ack --as tester w3n8c5rt2b h6y4e9pk7s")]
    Ack {
        /// The items' ids, which are not those of their requests
        #[arg(required = true, value_name = "ID")]
        ids: Vec<MailId>,
    },
}

pub async fn run(args: Args, context: &Context) -> Result {
    let AgentClient { client, team, name } = context.speaker().await?;
    if let Some(Instead::Ack { ids }) = args.instead {
        let asked = ids.len();
        let removed = client.acknowledge(&team, &name, ids).await?;
        let rest = match asked.saturating_sub(removed.count) {
            0 => String::new(),
            absent => format!(" {} matched nothing in the inbox.", counted(absent, "id")),
        };
        output::note(format!("Acknowledged {}.{rest}", counted(removed.count, "item")));
        return args.format.print(&removed, |_| String::new());
    }

    // A first look that can fail, so that a bridge that is off is reported and not waited for.
    let mut items = client.inbox(&team, &name).await?;
    if items.is_empty() && args.wait {
        let limit = args.timeout.map_or(Duration::MAX, |limit| limit.0);
        items = tokio::time::timeout(limit, client.next_mail(&team, &name)).await.unwrap_or(Ok(Vec::new()))?;
    }
    client.save_enclosed(&mut items).await;
    let inbox = Items { items };
    let was_read = args.format.offer(&inbox, |inbox| Vec::from_iter(inbox.items.iter().map(describe)).join("\n\n"))?;
    if inbox.items.is_empty() {
        output::note(format!("The inbox of {name} is empty."));
        return Ok(if args.wait { Exit::Undecided } else { Exit::Success });
    }
    if args.ack && was_read {
        client.acknowledge(&team, &name, inbox.items.into_iter().map(|mail| mail.id).collect()).await?;
    }
    Ok(Exit::Success)
}

fn describe(mail: &Mail) -> String {
    let mut lines = vec![format!("{}  {} from {}, {}", mail.id, mail.kind, one_line(&mail.from), when(mail.at))];
    let summary = mail.summary.as_deref().map(one_line);
    match (&mail.request_id, mail.state) {
        (Some(id), Some(state)) => lines.push(format!("Request {id} ({state}): {}", summary.unwrap_or_default())),
        _ => lines.extend(summary.map(|summary| format!("Summary: {summary}"))),
    }
    lines.extend(mail.task_id.as_ref().map(|id| format!("Task {id}")));
    lines.push(indented(&file::with_paths(&mail.text, &mail.files)));
    lines.join("\n")
}
