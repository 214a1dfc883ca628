//! `crewline ask` asks a question, and waits for the answer.

use super::context::Context;
use super::exit::Result;
use super::gate::Gate;
use super::input::{Attachments, Body, Callback, Placement};
use super::output::Format;
use crate::domain::{AgentName, Span};
use crate::wire::NewEscalation;

/// Ask a question, and wait for the answer
///
/// Prints the chosen option, or the answer in words: people can always write their own. Exits 3 if nobody answered.
#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true, disable_help_subcommand = true)]
#[command(
    after_help = "Example:\n  db=$(crewline ask --as coder \"Which cache?\" --option Redis --option \"In memory\")"
)]
pub struct Args {
    #[command(subcommand)]
    instead: Option<Instead>,
    #[command(flatten)]
    question: Question,
    #[command(flatten)]
    gate: Gate,
}

#[derive(clap::Subcommand)]
enum Instead {
    /// Ask without waiting, and print the request's id
    #[command(
        after_help = "Example:\n  id=$(crewline ask submit --as coder \"The disk is full. What can go?\" --priority urgent)"
    )]
    Submit(Question),
}

#[derive(clap::Args)]
struct Question {
    /// The question, in one line
    // An `Option` only because `ask submit` leaves the one of `ask` itself unset.
    #[arg(required = true, value_name = "QUESTION")]
    title: Option<String>,
    /// An answer to offer as a button. Repeat it for each, up to 10
    #[arg(long = "option", value_name = "TEXT")]
    options: Vec<String>,
    /// Let several options be chosen
    #[arg(long, requires = "options")]
    multiple: bool,
    #[command(flatten)]
    body: Body,

    #[command(flatten)]
    attachments: Attachments,
    /// Whom to ask: people, one person, a rota, supervisor, or an agent [default: people]
    #[arg(long, value_name = "WHOM")]
    to: Option<AgentName>,
    /// Let it expire if nobody has answered after this long
    #[arg(long, value_name = "DURATION")]
    expires_in: Option<Span>,
    #[command(flatten)]
    placement: Placement,
    #[command(flatten)]
    callback: Callback,
    #[command(flatten)]
    format: Format,
}

impl Question {
    fn read(self, from: AgentName) -> Result<NewEscalation> {
        let Self { title, options, multiple, to, expires_in, placement: Placement { priority, thread }, .. } = self;
        let Callback { metadata, callback_url } = self.callback;
        let asked = NewEscalation {
            metadata,
            callback_url,
            title: title.unwrap_or_default(),
            body: self.body.optional()?,
            ..Default::default()
        };
        Ok(NewEscalation { from, options, multiple, priority, expires_in, thread, to, ..asked })
    }
}

pub async fn run(args: Args, context: &Context) -> Result {
    let (question, wait) = args.instead.map_or((args.question, true), |Instead::Submit(question)| (question, false));
    let (format, attachments, mut question) =
        (question.format, question.attachments.clone(), question.read(AgentName::default())?);
    let speaker = context.speaker_or_script().await?;
    question.from = speaker.name.clone();
    question.files = attachments.upload(&speaker).await?;
    args.gate.pass_if(wait, &speaker.client, speaker.client.post(&speaker.path("escalations"), &question), format).await
}
