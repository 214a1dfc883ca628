//! What only a running bridge knows, such as a second program polling with its token.

use crate::cli::{CommandError, Context, Result};
use crate::client;
use crate::config::Config;
use crate::domain::{Finding, Findings, counted};
use crate::environment::variable;
use crate::wire::Status;

const STOPPED: &str = "not running. Start it with `crewline serve`";

pub async fn examine(context: &Context, config: &Config) -> (Vec<Finding>, Option<Status>) {
    let mut found = Findings::about("Bridge");
    let ask = async { Result::Ok(context.client()?.status().await?) };
    let expected = config.server.address_file().exists() || variable("CREWLINE_URL").is_some();
    let status = match if expected { Some(ask.await) } else { None } {
        Some(Ok(status)) => status,
        None | Some(Err(CommandError::Client(client::Error::Unreachable { .. }))) => {
            found.warn(STOPPED);
            return (found.or(STOPPED), None);
        }
        Some(Err(failure)) => return (found.failed(format!("{failure} Look in its log, and restart it")), None),
    };
    if status.version != env!("CARGO_PKG_VERSION") {
        found.warn(format!("version {} is running. Restart it to use this one", status.version));
    }
    if status.config_error.is_some() {
        found.fail("it refused the last reload, and uses an older config. Run `crewline reload`");
    }
    for platform in config.platforms() {
        let name = platform.title();
        let Some(state) = status.platforms.iter().find(|state| state.platform == platform) else {
            found.fail(format!("its config has no {name} bot yet. Run `crewline reload`"));
            continue;
        };
        for problem in [&state.problem, &state.limitation].into_iter().flatten() {
            found.fail(format!("on {name}, {problem}. Its log has more"));
        }
        if state.failed > 0 {
            let messages = counted(state.failed as usize, "message");
            found.fail(format!(
                "{messages} did not reach {name}. `crewline status` says why; then run `crewline retry`"
            ));
        }
    }
    (found.or(format!("version {} is running", status.version)), Some(status))
}
