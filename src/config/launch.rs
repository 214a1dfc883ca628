//! The keys that say how an agent is started, which agents and check-ins share.

use url::Url;

use crate::runner::{Launch, Runtime};

pub(super) struct LaunchKeys<'a> {
    pub command: &'a Option<Vec<String>>,
    pub acp: &'a Option<Vec<String>>,
    pub runtime: Option<Runtime>,
    pub args: &'a [String],
    pub allow: &'a [String],
    pub program: &'a Option<String>,
    pub url: &'a Option<Url>,
    pub model: &'a Option<String>,
    pub key_env: &'a Option<String>,
}

/// Borrows the launch keys of a section. Serde can't flatten a struct and still refuse unknown keys.
macro_rules! launch_keys {
    ($section:expr) => {
        $crate::config::launch::LaunchKeys {
            command: &$section.command,
            acp: &$section.acp,
            runtime: $section.runtime,
            args: &$section.args,
            allow: &$section.allow,
            program: &$section.program,
            url: &$section.url,
            model: &$section.model,
            key_env: &$section.key_env,
        }
    };
}
pub(super) use launch_keys;

impl LaunchKeys<'_> {
    pub fn read(self) -> Result<Option<Launch>, &'static str> {
        if self.runtime.is_none() && !(self.args.is_empty() && self.allow.is_empty() && self.program.is_none()) {
            return Err("`args`, `allow` and `program` go with `runtime`. A `command` lists its own arguments");
        }
        if self.url.is_none() && (self.model.is_some() || self.key_env.is_some()) {
            return Err("`model` and `key_env` go with `url`. Give a runtime its model through `args`");
        }
        Ok(Some(match (self.command, self.runtime, self.url) {
            (None, None, None) if let Some(argv) = self.acp => match argv.is_empty() {
                true => return Err("`acp` is empty. Put the program first"),
                false => Launch::Acp { argv: argv.clone() },
            },
            _ if self.acp.is_some() => {
                return Err("`acp` starts the agent itself, so it goes without `command`, `runtime` and `url`");
            }
            (None, None, None) => return Ok(None),
            (Some(argv), None, None) if argv.is_empty() => return Err("`command` is empty. Put the program first"),
            (Some(argv), None, None) => Launch::Command { argv: argv.clone() },
            (None, Some(runtime), None) => Launch::Runtime {
                runtime,
                args: self.args.to_vec(),
                allow: self.allow.to_vec(),
                program: self.program.clone(),
            },
            (None, None, Some(url)) => {
                Launch::Url { url: url.clone(), model: self.model.clone(), key_env: self.key_env.clone() }
            }
            _ => return Err("keep only one of `command`, `runtime` and `url`"),
        }))
    }
}
