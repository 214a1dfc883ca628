//! What standard error shows while a request waits.

use indicatif::ProgressBar;

use super::output::{self, harmless};
use super::show;
use crate::client::Progress;
use crate::wire::RequestView;

/// A line for each change and, on a terminal, a last one that counts the time.
pub struct Display {
    spinner: ProgressBar,
    told: Vec<String>,
    away: bool,
    /// The number of the last comment that was shown.
    last_comment: i64,
}

impl Display {
    pub fn start(request: &RequestView) -> Self {
        let mut display = Self { spinner: output::spinner(), told: Vec::new(), away: false, last_comment: 0 };
        display.update(Progress::Waiting(request));
        display
    }

    pub fn update(&mut self, progress: Progress<'_>) {
        match progress {
            Progress::Waiting(request) => {
                if std::mem::take(&mut self.away) {
                    self.tell("The bridge is back.");
                }
                let mut lines = vec![show::sentence(request)];
                lines.extend(show::problems(request));
                lines.iter().filter(|line| !self.told.contains(line)).for_each(|line| self.tell(line));
                self.told = lines;
                self.spinner.set_message(harmless(&format!("Waiting for {}", show::awaited(request))));
            }
            Progress::Commented(request) => self.show_comments(request),
            Progress::Outage(error) => {
                if !std::mem::replace(&mut self.away, true) {
                    self.tell(&format!("{error}\nThe request is stored, so the wait goes on."));
                }
                self.spinner.set_message("Waiting for the bridge to come back");
            }
        }
    }

    pub fn show_comments(&mut self, request: &RequestView) {
        for comment in &request.comments {
            if comment.seq > self.last_comment {
                self.tell(&show::comment(comment));
                self.last_comment = comment.seq;
            }
        }
    }

    fn tell(&self, line: &str) {
        self.spinner.suspend(|| output::note(line));
    }
}
