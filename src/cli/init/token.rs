//! Gets a bot token from wherever it was offered. An argument is never one: every user of the machine can read those.

use std::io::{self, Read};
use std::path::Path;

use secrecy::SecretString;

use crate::cli::{Failure, Result, output};
use crate::client::variable;
use crate::config::Bot;
use crate::domain::place::Platform;

/// Far more than any token.
const LONGEST: u64 = 1024;

pub fn obtain(platform: Option<Platform>, file: Option<&Path>, may_ask: bool) -> Result<(Platform, SecretString)> {
    let candidates = platform.map_or(Platform::ALL.to_vec(), |platform| vec![platform]);
    let set: Vec<_> = candidates.iter().filter_map(|platform| variable(Bot::token_variable(*platform))).collect();
    let text = match (file, set.as_slice()) {
        (Some(file), _) => read(file)?,
        (None, [only]) => only.clone(),
        (None, []) if may_ask => ask(&candidates)?,
        (None, []) => {
            let variables: Vec<_> = candidates.into_iter().map(Bot::token_variable).collect();
            let fix = format!("Set {}, or give --token-file (- for standard input).", variables.join(" or "));
            return Err(Failure::Usage(format!("There is no bot token. {fix}")));
        }
        (None, _) => {
            let fix = "Run `crewline init telegram`, then `crewline init discord`.";
            return Err(Failure::Usage(format!("Both platforms' tokens are set. {fix}")));
        }
    };
    let token = text.trim_start_matches('\u{feff}').trim().trim_start_matches("Bot ");
    // Known before anything is sent, so that no platform is shown another's secret, or a password pasted by mistake.
    match (issuer(token), platform) {
        (Some(issuer), Some(wanted)) if issuer != wanted => {
            Err(Failure::Usage(format!("That is a {} token, not a {} one.", issuer.title(), wanted.title())))
        }
        (Some(issuer), _) => Ok((issuer, token.into())),
        (None, _) => Err(Failure::Usage(
            "That is not a bot token. Telegram's look like 123456:AbC…, and Discord's have three parts joined by dots."
                .into(),
        )),
    }
}

fn issuer(token: &str) -> Option<Platform> {
    let is_word = |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    match token.split_once(':') {
        Some((id, secret)) => (id.parse::<u64>().is_ok() && is_word(secret)).then_some(Platform::Telegram),
        None => (token.split('.').count() == 3 && token.split('.').all(is_word)).then_some(Platform::Discord),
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

fn ask(platforms: &[Platform]) -> Result<String> {
    output::note("crewline needs a bot of its own. To make one:");
    for platform in platforms {
        output::note(match platform {
            Platform::Telegram => "  Telegram  send /newbot to https://t.me/BotFather",
            Platform::Discord => {
                "  Discord   add an application at https://discord.com/developers/applications,\n            \
                 and on its Bot page turn on Message Content Intent and press Reset Token"
            }
        });
    }
    let prompt = dialoguer::Password::new().with_prompt("Paste its token (it stays hidden)").report(false);
    Ok(prompt.interact().map_err(anyhow::Error::new)?)
}
