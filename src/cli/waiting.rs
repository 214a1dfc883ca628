//! Waiting for a request's outcome, and turning that into output and an exit status.

use std::pin::pin;
use std::time::Duration;

use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::{Instant, sleep_until, timeout};

use super::output::{self, Format};
use super::progress::Display;
use super::{Exit, Result, show};
use crate::client::{self, Client};
use crate::domain::{Span, file};
use crate::wire::RequestView;

/// How long a call may go on after the wait is over, so that no request is left behind needlessly.
const GRACE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, clap::Args)]
pub struct WaitOptions {
    /// Stop waiting after this long, like 90s, 10m or 2h, and withdraw the request
    #[arg(long, value_name = "DURATION")]
    pub timeout: Option<Span>,
    /// Leave the request open on --timeout and Ctrl-C
    #[arg(long)]
    pub keep: bool,
}

/// `timeout` signals a command and then its group. A repeat this soon is not a person who insists.
const SAME_SIGNAL: Duration = Duration::from_millis(250);

/// The ways in which a wait ends early. Once this exists, Ctrl-C and SIGTERM no longer end the process.
struct Stop {
    interrupt: Signal,
    terminate: Signal,
    deadline: Option<(Instant, Span)>,
}

impl Stop {
    fn arm(limit: Option<Span>) -> anyhow::Result<Self> {
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
            deadline: limit.and_then(|limit| Some((Instant::now().checked_add(limit.0)?, limit))),
        })
    }

    /// Returns the reason, as people will read it on the card.
    async fn reached(&mut self) -> String {
        let deadline = self.deadline;
        let timed_out = async {
            let (deadline, limit) = deadline?;
            sleep_until(deadline).await;
            Some(limit)
        };
        tokio::select! {
            Some(limit) = timed_out => format!("No answer came within {limit}."),
            () = self.signalled() => "The command that waited was interrupted.".into(),
        }
    }

    async fn signalled(&mut self) {
        tokio::select! {
            _ = self.interrupt.recv() => {}
            _ = self.terminate.recv() => {}
        }
    }

    /// Lets a call finish, unless it takes long or another signal comes.
    async fn grace<T>(&mut self, call: impl Future<Output = T>) -> Option<T> {
        let began = Instant::now();
        let insisted = async {
            self.signalled().await;
            while began.elapsed() < SAME_SIGNAL {
                self.signalled().await;
            }
        };
        tokio::select! {
            finished = timeout(GRACE, call) => finished.ok(),
            () = insisted => None,
        }
    }
}

pub trait Posting: Future<Output = client::Result<RequestView>> {}
impl<F: Future<Output = client::Result<RequestView>>> Posting for F {}

impl WaitOptions {
    /// Waits for the request that `submission` yields. Only its approval, answer or completion is a success.
    pub async fn wait_for(self, client: &Client, submission: impl Posting, format: Format) -> Result {
        let mut stop = Stop::arm(self.timeout)?;
        let mut submission = pin!(submission);
        let (request, reason) = tokio::select! {
            request = &mut submission => wait(client, request?, &mut stop).await?,
            reason = stop.reached() => {
                let Some(request) = stop.grace(submission).await else {
                    output::note(format!("{reason} The bridge has not answered: see `crewline request list` for what waits."));
                    return Ok(Exit::Undecided);
                };
                (request?, Some(reason))
            }
        };
        match reason.filter(|_| request.state.is_waiting()) {
            None => report(&request, format),
            Some(reason) if self.keep || request.outlives_run => leave_open(&request, &reason, format),
            Some(reason) => match stop.grace(client.withdraw(&request, &reason)).await {
                Some(Ok(ended)) => report(&ended, format),
                failed => {
                    let cause =
                        failed.and_then(|result| result.err()).map(|error| format!(" {error}")).unwrap_or_default();
                    leave_open(&request, &format!("{reason} The withdrawal failed.{cause}"), format)
                }
            },
        }
    }

    /// Without any options it prints the id and returns.
    pub async fn finish(wait: Option<Self>, client: &Client, submission: impl Posting, format: Format) -> Result {
        if let Some(options) = wait {
            return options.wait_for(client, submission, format).await;
        }
        let request = submission.await?;
        show::problems(&request).iter().for_each(output::note);
        format.print(&request, |request| request.id.to_string())
    }
}

/// Returns the request as last seen, and the reason if the wait was cut short.
async fn wait(client: &Client, mut request: RequestView, stop: &mut Stop) -> Result<(RequestView, Option<String>)> {
    if !request.state.is_waiting() {
        client.save_answers(&mut request).await;
        request.comments.iter().map(show::comment).for_each(output::note);
        return Ok((request, None));
    }
    let (id, mut display) = (request.id.clone(), Display::start(&request));
    let outcome = client.outcome(&id, |progress| {
        if let client::Progress::Waiting(latest) = progress {
            request = latest.clone();
        }
        display.update(progress);
    });
    let (request, reason) = tokio::select! {
        biased;
        ended = outcome => (ended?, None),
        reason = stop.reached() => (request, Some(reason)),
    };
    display.show_comments(&request);
    Ok((request, reason))
}

fn leave_open(request: &RequestView, why: &str, format: Format) -> Result {
    let RequestView { kind, id, .. } = request;
    output::note(format!("{why}\nThe {kind} is left open. To wait again: crewline request wait {id}"));
    format.print(request, |_| String::new())?;
    Ok(Exit::Undecided)
}

/// Standard output gets only what the other side said, so that `$(crewline ask …)` is the answer and nothing else.
fn report(request: &RequestView, format: Format) -> Result {
    let exit = Exit::from(request.state);
    let answer = request.outcome.as_ref().and_then(|outcome| outcome.answer()).unwrap_or_default();
    let (aside, result) = match (exit, request.editor()) {
        (Exit::Undecided, _) => (answer.to_owned(), ""),
        (_, Some(editor)) => {
            (format!("{editor} edited it first, so follow the text that is printed. {answer}"), request.body.as_str())
        }
        _ => (String::new(), answer),
    };
    let (said, files) =
        (format!("{} {aside}", show::sentence(request)), request.outcome.as_ref().map_or(&[][..], |it| &it.files));
    // A caller that reads only standard output must learn of the files too, but an edited plan is printed alone.
    let (aside_files, result_files) = if aside.is_empty() { (&[][..], files) } else { (files, &[][..]) };
    output::note(file::with_paths(said.trim_end(), aside_files));
    let result = [result, request.earlier_reason().unwrap_or_default()].map(str::trim_end).join("\n\n");
    format.print(request, |_| file::with_paths(result.trim_matches('\n'), result_files))?;
    Ok(exit)
}
