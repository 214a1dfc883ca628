//! Pages by running any program, which reads the page on stdin.

use std::path::Path;

use secrecy::{ExposeSecret, SecretString};

use super::Page;
use crate::domain::Span;
use crate::platforms::Fault;
use crate::runner::process::{Keep, Process, locate};
use crate::runner::{Failure, Stop};
use crate::secrets::MASK;

const TIMEOUT: Span = Span::minutes(1);

/// What a program says as it fails may repeat its arguments, so that goes only to the log, and without them.
fn fault(failure: Failure, argv: &[SecretString]) -> Fault {
    let hide = |text: String, argument: &SecretString| text.replace(argument.expose_secret(), MASK);
    let arguments = argv.iter().skip(1).filter(|argument| argument.expose_secret().len() > 3);
    match failure {
        Failure::NotFound { .. } | Failure::NotStarted { .. } => {
            Fault::Refused(format!("the page command can't run: {failure}"))
        }
        // It may have paged before it failed.
        _ => {
            tracing::warn!("the page command failed: {}", arguments.fold(failure.to_string(), hide));
            Fault::InDoubt("the page command failed. The bridge's log says how".into())
        }
    }
}

pub(super) async fn send(argv: &[SecretString], page: &Page, folder: &Path) -> Result<(), Fault> {
    let process = Process {
        argv: argv.iter().map(|argument| argument.expose_secret().into()).collect(),
        stdin: format!("{}\n{}\n{}\n", page.heading, page.text, page.link).into_bytes(),
        cwd: folder.into(),
        env: Vec::new(),
        keep: Keep::Last(4096),
    };
    let timed_out = async {
        tokio::time::sleep(TIMEOUT.0).await;
        Stop::TimedOut(TIMEOUT)
    };
    let ended = process.run(timed_out).await.and_then(|output| output.successful());
    ended.map(drop).map_err(|failure| fault(failure, argv))
}

pub(super) fn check(argv: &[SecretString], folder: &Path) -> Result<(), Fault> {
    locate(argv.first().map_or("", ExposeSecret::expose_secret), folder)
        .map(drop)
        .map_err(|failure| fault(failure, argv))
}
