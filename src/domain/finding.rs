//! One result of `crewline doctor`.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Ok,
    /// It works, with something missing.
    Warning,
    Failure,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub verdict: Verdict,
    pub subject: String,
    /// Unless all is well, it also gives the fix.
    pub detail: String,
}

/// The findings about one thing.
pub struct Findings {
    subject: String,
    found: Vec<Finding>,
}

impl Findings {
    pub fn about(subject: impl ToString) -> Self {
        Self { subject: subject.to_string(), found: Vec::new() }
    }

    pub fn warn(&mut self, detail: impl ToString) {
        self.add(Verdict::Warning, detail);
    }

    pub fn fail(&mut self, detail: impl ToString) {
        self.add(Verdict::Failure, detail);
    }

    /// Ends with a failure that rules out further checks.
    pub fn failed(mut self, detail: impl ToString) -> Vec<Finding> {
        self.fail(detail);
        self.found
    }

    /// What is wrong, or else `fine`.
    pub fn or(mut self, fine: impl ToString) -> Vec<Finding> {
        if self.found.is_empty() {
            self.add(Verdict::Ok, fine);
        }
        self.found
    }

    fn add(&mut self, verdict: Verdict, detail: impl ToString) {
        let detail = crate::secrets::redact(&detail.to_string()).into_owned();
        self.found.push(Finding { verdict, subject: self.subject.clone(), detail });
    }
}
