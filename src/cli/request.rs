//! `crewline request` shows requests, and acts on them.

use super::input::{Attachments, Body, Words};
use super::output::{self, Format};
use super::waiting::WaitOptions;
use super::{Context, Result, show};
use crate::domain::{RequestId, Span};
use crate::wire::{Action, ActionBody};

/// Look at, wait for or act on a plan, question or handoff
///
/// These act as an agent. What is addressed to people, only people can decide.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  crewline request accept k7m2q9xd4f --as tester")]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Print a request, whatever its state
    #[command(after_help = "Example:\n  crewline request show k7m2q9xd4f --json")]
    Show {
        /// The request's id
        id: RequestId,
    },
    /// List or search requests: by default those that wait, in every team unless one is named
    #[command(
        after_help = "Examples:\n  crewline request list --team shop\n  crewline request list migration --state approved --person ana"
    )]
    List(super::request_list::Args),
    /// Wait for the outcome, print it, and exit with its status. This never withdraws the request
    #[command(after_help = "Example:\n  crewline request wait k7m2q9xd4f --timeout 10m && ./migrate.sh")]
    Wait {
        /// The request's id
        id: RequestId,
        /// Stop waiting after this long, like 90s, 10m or 2h
        #[arg(long, value_name = "DURATION")]
        timeout: Option<Span>,
    },
    /// Take back your own request
    #[command(after_help = "Example:\n  crewline request withdraw k7m2q9xd4f --as coder \"No longer needed\"")]
    Withdraw(Said),
    /// Say that what your question was about has cleared, which stops all calls
    #[command(after_help = "Example:\n  crewline request resolve k7m2q9xd4f --as monitor \"The disk is at 60%\"")]
    Resolve(Said),
    /// Replace the text of your plan or review, which asks for approval anew
    #[command(mut_arg("timeout", |arg| arg.requires("wait")), mut_arg("keep", |arg| arg.requires("wait")))]
    #[command(
        after_help = "Example:\n  crewline request revise k7m2q9xd4f --as coder --file plan.md --wait && ./migrate.sh"
    )]
    Revise(Revision),
    /// Take on a handoff
    #[command(after_help = "Example:\n  crewline request accept k7m2q9xd4f --as tester")]
    Accept(Said),
    /// Finish a handoff, with its result
    #[command(after_help = "Example:\n  crewline request complete k7m2q9xd4f --as tester --file results.md")]
    Complete(Said),
    /// Turn down a handoff, with the reason
    #[command(after_help = "Example:\n  crewline request decline k7m2q9xd4f --as tester \"I can't reach staging\"")]
    Decline {
        #[command(flatten)]
        said: Said,
        /// What could be done instead
        #[arg(long, value_name = "TEXT")]
        alternatives: Option<String>,
    },
    /// Give up on a handoff, with the reason
    #[command(after_help = "Example:\n  crewline request fail k7m2q9xd4f --as tester \"The build is broken\"")]
    Fail(Said),
    /// Approve what is addressed to you. A plan takes your own token, in CREWLINE_TOKEN
    #[command(after_help = "Example:\n  crewline request approve k7m2q9xd4f --as manager --revision 2")]
    Approve(Decision),
    /// Send back what is addressed to you, with feedback
    #[command(
        after_help = "Example:\n  crewline request request-changes k7m2q9xd4f --as manager \"Add a rollback step\""
    )]
    RequestChanges(Decision),
    /// Reject what is addressed to you
    #[command(after_help = "Example:\n  crewline request reject k7m2q9xd4f --as manager \"Not this week\"")]
    Reject(Decision),
    /// Answer a question that is addressed to you
    #[command(after_help = "Example:\n  crewline request answer k7m2q9xd4f --as manager Redis")]
    Answer(Said),
    /// Say how carrying out your approved plan went
    #[command(group(clap::ArgGroup::new("result").required(true)))]
    #[command(after_help = "Example:\n  crewline request report k7m2q9xd4f --as coder --ok \"Dropped 3 tables\"")]
    Report {
        #[command(flatten)]
        said: Said,
        /// The work was done
        #[arg(long, group = "result")]
        ok: bool,
        /// The work was not done
        #[arg(long, group = "result")]
        failed: bool,
    },
    /// Write in a request's thread, which decides nothing
    #[command(after_help = "Example:\n  crewline request comment k7m2q9xd4f --as tester \"Half way there\"")]
    Comment(Said),
}

#[derive(clap::Args)]
struct Said {
    /// The request's id
    id: RequestId,
    #[command(flatten)]
    words: Words,

    #[command(flatten)]
    attachments: Attachments,
}

#[derive(clap::Args)]
struct Decision {
    #[command(flatten)]
    said: Said,
    /// The revision that you read. The decision is refused if there is a newer one
    #[arg(long, value_name = "N")]
    revision: Option<u32>,
}

#[derive(clap::Args)]
struct Revision {
    /// The request's id
    id: RequestId,
    /// A new title
    #[arg(long)]
    title: Option<String>,
    #[command(flatten)]
    body: Body,

    #[command(flatten)]
    attachments: Attachments,
    /// Wait for the decision, as `crewline plan` does
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    waiting: WaitOptions,
}

pub async fn run(Args { verb, format }: Args, context: &Context) -> Result {
    let plain = || context.agent().map(|agent| ActionBody::new(agent, None));
    let decided =
        |Decision { said, revision }, action| plain().map(|body| (said, action, ActionBody { revision, ..body }));
    let (said, action, body) = match verb {
        Verb::Show { id } => return format.print(&context.client()?.request(&id).await?, show::in_full),
        Verb::List(args) => return super::request_list::run(args, context, format).await,
        Verb::Wait { id, timeout } => {
            let client = context.client()?;
            return WaitOptions { timeout, keep: true }.wait_for(&client, client.request(&id), format).await;
        }
        Verb::Revise(Revision { id, title, body, attachments, wait, waiting }) => {
            let (plain, client) = (plain()?, context.client()?);
            let body = Some(body.required()?);
            let revised = ActionBody { title, body, files: attachments.upload_for(&client, &id).await?, ..plain };
            let submission = client.act(&id, Action::Revise, &revised);
            return WaitOptions::finish(wait.then_some(waiting), &client, submission, format).await;
        }
        Verb::Withdraw(said) => (said, Action::Withdraw, plain()?),
        Verb::Resolve(said) => (said, Action::Resolve, plain()?),
        Verb::Accept(said) => (said, Action::Accept, plain()?),
        Verb::Complete(said) => (said, Action::Complete, plain()?),
        Verb::Decline { said, alternatives } => (said, Action::Decline, ActionBody { alternatives, ..plain()? }),
        Verb::Fail(said) => (said, Action::Fail, plain()?),
        Verb::Approve(decision) => decided(decision, Action::Approve)?,
        Verb::RequestChanges(decision) => decided(decision, Action::RequestChanges)?,
        Verb::Reject(decision) => decided(decision, Action::Reject)?,
        Verb::Answer(said) => (said, Action::Answer, plain()?),
        Verb::Report { said, ok, failed } => (said, Action::Report, ActionBody { ok: Some(ok && !failed), ..plain()? }),
        Verb::Comment(said) => (said, Action::Comment, plain()?),
    };
    let text = match action {
        Action::Comment if !said.attachments.is_empty() => said.words.optional()?,
        Action::Decline | Action::RequestChanges | Action::Answer | Action::Comment => Some(said.words.required()?),
        _ => said.words.optional()?,
    };
    let client = context.client()?;
    let files = said.attachments.upload_for(&client, &said.id).await?;
    let request = client.act(&said.id, action, &ActionBody { text, files, ..body }).await?;
    output::note(match action {
        Action::Comment => format!("The comment is in the thread of {}.", request.id),
        Action::Report => format!("The report is on the plan {}.", request.id),
        _ => show::sentence(&request),
    });
    format.print(&request, |_| String::new())
}
