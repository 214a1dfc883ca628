//! Gets a bot token from wherever it was offered. An argument is never one: every user of the machine can read those.

use std::io::{self, Read};
use std::path::Path;

use secrecy::SecretString;

use crate::cli::exit::{Failure, Result};
use crate::cli::output;
use crate::client::variable;
use crate::domain::Platform;
use crate::platforms::{self, Adapter};

/// Far more than any token.
const LONGEST: u64 = 1024;

type Issuer = &'static dyn Adapter;

pub fn obtain(platform: Option<Platform>, file: Option<&Path>, may_ask: bool) -> Result<(Issuer, SecretString)> {
    let candidates = platform.and_then(platforms::find).map_or(platforms::ALL.to_vec(), |only| vec![only]);
    let set: Vec<_> = candidates.iter().filter_map(|adapter| variable(adapter.token_help().variable)).collect();
    let text = match (file, set.as_slice()) {
        (Some(file), _) => read(file)?,
        (None, [only]) => only.clone(),
        (None, []) if may_ask => ask(&candidates)?,
        (None, []) => {
            let variables: Vec<_> = candidates.into_iter().map(|adapter| adapter.token_help().variable).collect();
            let fix = format!("Set {}, or give --token-file (- for standard input).", variables.join(" or "));
            return Err(Failure::Usage(format!("There is no bot token. {fix}")));
        }
        (None, _) => {
            let fix = platforms::each(", then ", |adapter| format!("`crewline init {}`", adapter.platform()));
            return Err(Failure::Usage(format!("Several platforms' tokens are set. Run {fix}.")));
        }
    };
    let token = text.trim_start_matches('\u{feff}').trim().trim_start_matches("Bot ");
    // Known before anything is sent, so that no platform is shown another's secret, or a password pasted by mistake.
    let Some(&issuer) = platforms::ALL.iter().find(|adapter| adapter.is_token(token)) else {
        let shape = |adapter: Issuer| format!("{}'s {}", adapter.platform().title(), adapter.token_help().shape);
        return Err(Failure::Usage(format!("That is not a bot token. {}.", platforms::each(", and ", shape))));
    };
    match (issuer.platform(), platform) {
        (found, Some(wanted)) if found != wanted => {
            Err(Failure::Usage(format!("That is a {} token, not a {} one.", found.title(), wanted.title())))
        }
        _ => Ok((issuer, token.into())),
    }
}

fn read(file: &Path) -> Result<String> {
    let text = match file.to_str() {
        Some("-") => io::read_to_string(io::stdin().take(LONGEST)),
        _ => std::fs::File::open(file).and_then(|file| io::read_to_string(file.take(LONGEST))),
    };
    // The path is left out, since it may be the token itself.
    text.map_err(|cause| Failure::Usage(format!("--token-file can't be read: {cause}. It takes a UTF-8 file's path.")))
}

fn ask(candidates: &[Issuer]) -> Result<String> {
    output::note("crewline needs a bot of its own. To make one:");
    for adapter in candidates {
        let steps = adapter.token_help().how_to_get.replace('\n', &format!("\n{:12}", ""));
        output::note(format!("  {:10}{steps}", adapter.platform().title()));
    }
    let prompt = dialoguer::Password::new().with_prompt("Paste its token (it stays hidden)").report(false);
    Ok(prompt.interact().map_err(anyhow::Error::new)?)
}
