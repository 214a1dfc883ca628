//! Gets a bot's tokens from wherever they were offered. An argument is never one: every user of the machine can read those.

use std::io::{self, Read};
use std::path::Path;

use secrecy::SecretString;

use crate::cli::{CommandError, Result, output};
use crate::domain::{Platform, listed};
use crate::environment::variable;
use crate::platforms::{self, Adapter, TokenKind};

/// Far more than any platform's tokens.
const LONGEST: u64 = 1024;

type Issuer = &'static Adapter;

/// The platform, and one token of each kind that it needs.
pub fn obtain(platform: Option<Platform>, file: Option<&Path>, may_ask: bool) -> Result<(Issuer, Vec<SecretString>)> {
    let candidates = platform.and_then(platforms::find).map_or(platforms::ALL.to_vec(), |only| vec![only]);
    let in_variables = |adapter: &Issuer| {
        adapter.tokens.iter().filter_map(|kind| variable(kind.variable)).reduce(|all, next| format!("{all} {next}"))
    };
    let set: Vec<_> = candidates.iter().filter_map(in_variables).collect();
    let text = match (file, set.as_slice()) {
        (Some(file), _) => read(file)?,
        (None, [only]) => only.clone(),
        (None, []) if may_ask => {
            explain(&candidates);
            ask("its token")?
        }
        (None, []) => {
            explain(&candidates);
            let variables = candidates.iter().map(|adapter| listed(adapter.tokens.iter().map(|kind| kind.variable)));
            let fix =
                format!("Set {}, or give --token-file (- for standard input).", Vec::from_iter(variables).join(" or "));
            return Err(CommandError::Usage(format!("There is no bot token. {fix}")));
        }
        (None, _) => {
            let fix = platforms::each(" or ", |adapter| format!("`crewline init {}`", adapter.platform()));
            return Err(CommandError::Usage(format!("Several platforms' tokens are set. Run {fix}, one at a time.")));
        }
    };
    let offered: Vec<_> = words(&text).collect();
    let issuer = issuer_of(&offered)?;
    if let Some(wanted) = platform.filter(|wanted| *wanted != issuer.platform()) {
        return Err(CommandError::Usage(format!(
            "That is a {} token, not a {} one.",
            issuer.platform().title(),
            wanted.title()
        )));
    }
    let tokens = issuer.tokens.iter().map(|kind| one_of_kind(issuer, kind, &offered, may_ask));
    Ok((issuer, tokens.collect::<Result<_>>()?))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.trim_start_matches('\u{feff}').split_whitespace().filter(|word| *word != "Bot")
}

/// Known before anything is sent, so that no platform is shown another's secret, or a password pasted by mistake.
fn issuer_of(offered: &[&str]) -> Result<Issuer> {
    let issued_all = |adapter: &Issuer| {
        let kinds = adapter.tokens;
        (1..=kinds.len()).contains(&offered.len())
            && offered.iter().all(|word| kinds.iter().any(|kind| (kind.is_shaped)(word)))
    };
    platforms::ALL.iter().copied().find(issued_all).ok_or_else(|| {
        let shape = |adapter: Issuer| format!("{}'s {}", adapter.platform().title(), adapter.tokens[0].shape);
        CommandError::Usage(format!("That is not a bot token. {}.", platforms::each("; ", shape)))
    })
}

fn one_of_kind(issuer: Issuer, kind: &TokenKind, offered: &[&str], may_ask: bool) -> Result<SecretString> {
    let (platform, TokenKind { name, variable: place, shape, how_to_get, .. }) = (issuer.platform().title(), kind);
    let given = offered.iter().find(|word| (kind.is_shaped)(word)).map(|word| word.to_string());
    let text = match given.or_else(|| variable(place)) {
        Some(text) => text,
        None if may_ask => {
            output::note(format!("{platform} also needs the {name}: {how_to_get}"));
            ask(&format!("the {name}"))?
        }
        None => {
            let fix = format!("To get it, {how_to_get}. Then set {place}, or give it on another line of --token-file.");
            return Err(CommandError::Usage(format!("{platform} also needs the {name}. {fix}")));
        }
    };
    let token = words(&text).next().filter(|word| (kind.is_shaped)(word)).map(Into::into);
    token.ok_or_else(|| CommandError::Usage(format!("That is not the {name}. {platform}'s {name}s {shape}.")))
}

fn read(file: &Path) -> Result<String> {
    let text = match file.to_str() {
        Some("-") => io::read_to_string(io::stdin().take(LONGEST)),
        _ => std::fs::File::open(file).and_then(|file| io::read_to_string(file.take(LONGEST))),
    };
    // The path is left out, since it may be the token itself.
    text.map_err(|cause| {
        CommandError::Usage(format!("--token-file can't be read: {cause}. It takes a UTF-8 file's path."))
    })
}

/// The longer steps are shown only for a platform that was named.
fn explain(candidates: &[Issuer]) {
    output::note("crewline needs a bot of its own. To make one:");
    for adapter in candidates {
        let (name, steps) = (adapter.platform(), (adapter.setup_steps)());
        let how = match candidates {
            _ if steps.is_empty() => adapter.tokens[0].how_to_get.into(),
            [_] => {
                steps.iter().for_each(|step| {
                    output::note(format!("\n{}:\n{}\n", step.instruction, output::indented(&step.text)))
                });
                adapter.tokens[0].how_to_get.into()
            }
            _ => format!("run `crewline init {name}`, which shows the steps"),
        };
        output::note(format!("  {:10}{}", name.title(), how.replace('\n', &format!("\n{:12}", ""))));
    }
}

fn ask(what: &str) -> Result<String> {
    let prompt = dialoguer::Password::new().with_prompt(format!("Paste {what} (it stays hidden)")).report(false);
    Ok(prompt.interact().map_err(anyhow::Error::new)?)
}
