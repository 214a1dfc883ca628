//! The fake platforms and the chats that one measure runs against.

use std::time::Instant;

use anyhow::{Result, ensure};
use crewline::Clock;

use crate::fakes::{ChatKind, Fake, Platform};

pub const APPROVER: i64 = 501;

pub struct Stage {
    pub telegram: Fake,
    pub discord: Fake,
    /// Telegram groups. Callers name one by its index.
    pub chats: Vec<i64>,
    /// Where the contenders keep their state.
    pub folder: &'static str,
}

impl Stage {
    pub fn new(chats: usize) -> Self {
        let [telegram, discord] = [Platform::Telegram, Platform::Discord].map(|platform| {
            let fake = Fake::start(platform, Clock::system());
            fake.lift_limits();
            fake
        });
        let chats = (0..chats).map(|_| telegram.add_chat(ChatKind::Group)).collect();
        telegram.add_chat(ChatKind::Direct(APPROVER));
        // Under target/, since the system's temporary folder may be in memory, where a flush costs nothing.
        Self { telegram, discord, chats, folder: env!("CARGO_TARGET_TMPDIR") }
    }

    pub fn in_memory(self) -> Self {
        Self { folder: "/dev/shm", ..self }
    }

    /// When the request that carried `text` reached the fake.
    pub async fn arrival_of(&self, text: &str) -> Instant {
        self.telegram.wait_for_text(text).await.arrived
    }

    /// A figure counts only if the platform had nothing to object to.
    pub fn require_no_violations(&self) -> Result<()> {
        let violations = [self.telegram.violations(), self.discord.violations()].concat();
        ensure!(violations.is_empty(), "the fakes refused calls: {violations:#?}");
        Ok(())
    }
}

/// A line of ordinary length that no other text of the run contains.
pub fn unique_text() -> String {
    format!("The nightly build finished and all checks passed, run {:016x}", rand::random::<u64>())
}
