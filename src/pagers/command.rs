//! Pages by running any program, which reads the page on stdin.

use std::path::Path;

use secrecy::{ExposeSecret, SecretString};

use super::Page;
use crate::domain::Span;
use crate::platforms::Fault;
use crate::runner::process::{Keep, Process, locate};
use crate::runner::{Failure, Stop};

const TIMEOUT: Span = Span::minutes(1);

fn fault(failure: Failure) -> Fault {
    let cause = format!("the page command failed: {failure}");
    match failure {
        Failure::NotFound { .. } | Failure::NotStarted { .. } => Fault::Refused(cause),
        // It may have paged before it failed.
        _ => Fault::InDoubt(cause),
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
    process.run(timed_out).await.and_then(|output| output.successful()).map(drop).map_err(fault)
}

pub(super) fn check(argv: &[SecretString], folder: &Path) -> Result<(), Fault> {
    locate(argv.first().map_or("", ExposeSecret::expose_secret), folder).map(drop).map_err(fault)
}
