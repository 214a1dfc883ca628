//! The keys that say how an agent is started, which agents and check-ins share, and the files that it is kept from.

use std::path::Path;

use url::Url;

use super::{Config, Server, user_file};
use crate::runner::{BridgeFiles, Launch, Runtime};

pub(super) struct LaunchKeys<'a> {
    pub command: &'a Option<Vec<String>>,
    pub acp: &'a Option<Vec<String>>,
    pub mode: &'a Option<String>,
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
            mode: &$section.mode,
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
        if self.acp.is_none() && self.mode.is_some() {
            return Err("`mode` goes with `acp`. Give a runtime its mode through `args`");
        }
        self.runtime.map_or(Ok(()), |runtime| runtime.check_allowed(self.allow))?;
        Ok(Some(match (self.command, self.runtime, self.url) {
            (None, None, None) if let Some(argv) = self.acp => match argv.is_empty() {
                true => return Err("`acp` is empty. Put the program first"),
                false => Launch::Acp { argv: argv.clone(), mode: self.mode.clone() },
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

impl Config {
    /// For an agent that works in `folder`. Where that lies in the state folder, only the files there are kept from it.
    pub fn bridge_files(&self, folder: &Path) -> BridgeFiles {
        let server = &self.server;
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
        let is_shared = [folder, &self.base].iter().any(|used| real(used).starts_with(real(&server.state_dir)));
        let own = [server.admin_token_file(), server.agent_token_file(), server.callback_secret_file()];
        let database = ["db", "db-wal", "db-shm"].map(|extension| server.sqlite_file().with_extension(extension));
        let of_bots = self.bots.iter().flat_map(|bot| bot.token_files.values().cloned());
        let of_pagers = self.pager_accounts.values().filter_map(|account| account.token_file.clone());
        let files = own.into_iter().chain(database).chain(of_bots).chain(of_pagers).collect();
        BridgeFiles::new((!is_shared).then(|| server.state_dir.clone()), files, self.path.clone().or_else(user_file))
    }
}

/// For a program that must go on although the config at `path` is wrong.
pub fn bridge_files(path: Option<&Path>, folder: &Path) -> BridgeFiles {
    let usual = |_| BridgeFiles::new(Some(Server::default().state_dir), Vec::new(), path.map(Into::into));
    Config::load(path).map_or_else(usual, |config| config.bridge_files(folder))
}
