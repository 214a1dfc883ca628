//! A platform's "no", before it is put in that platform's words.

use std::time::Duration;

#[derive(Debug, Default)]
pub struct Refusal {
    pub status: u16,
    /// Discord's error code.
    pub code: u32,
    pub text: String,
    pub wait: Option<Duration>,
    pub global: bool,
    pub moved_to: Option<i64>,
    /// A correct client would not have asked.
    pub violation: bool,
}

impl Refusal {
    pub fn new(status: u16, code: u32, text: impl Into<String>) -> Self {
        Self { status, code, text: text.into(), ..Self::default() }
    }

    pub fn limited(wait: Duration, global: bool) -> Self {
        Self { wait: Some(wait), global, ..Self::new(429, 0, "You are being rate limited.") }
    }

    /// No answer at all: the connection drops.
    pub fn dropped() -> Self {
        Self::default()
    }

    pub fn is_dropped(&self) -> bool {
        self.status == 0
    }

    pub fn blamed(self) -> Self {
        Self { violation: true, ..self }
    }

    /// The wait in whole seconds, rounded up.
    pub fn retry_after(&self) -> Option<u64> {
        self.wait.map(|wait| wait.as_secs_f64().ceil() as u64)
    }
}

pub fn require(condition: bool, refusal: impl FnOnce() -> Refusal) -> Result<(), Refusal> {
    if condition { Ok(()) } else { Err(refusal()) }
}
