//! Logs to stderr, with secrets taken out of every line, whichever library wrote it.

use std::io::{self, IsTerminal, Write};

use tracing_subscriber::EnvFilter;

use crate::secrets;

/// The subscriber writes each event in one piece, so a secret is never cut in two.
struct Redacted;

impl Write for Redacted {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        // A full disk or a closed pipe must not stop the bridge.
        drop(io::stderr().write_all(secrets::redact(&String::from_utf8_lossy(line)).as_bytes()));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn start(json: bool) {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("error,crewline=info"));
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(|| Redacted);
    if json { logs.json().init() } else { logs.with_target(false).with_ansi(io::stderr().is_terminal()).init() }
}
