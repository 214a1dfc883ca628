//! The keys that say how an agent is started, which agents and check-ins share, and the files that it is kept from.

use std::path::Path;

use super::{Config, Server, user_file};
use crate::runner::BridgeFiles;

/// Declares a section with the launch keys after its own. Serde can't flatten a struct and still refuse unknown keys.
macro_rules! with_launch_keys {
    ($(#[$meta:meta])* $vis:vis struct $name:ident { $($own:tt)* }) => {
        $(#[$meta])*
        $vis struct $name {
            $($own)*
            command: Option<Vec<String>>,
            acp: Option<Vec<String>>,
            mode: Option<String>,
            runtime: Option<Runtime>,
            args: Vec<String>,
            allow: Vec<String>,
            program: Option<String>,
            url: Option<url::Url>,
            model: Option<String>,
            key_env: Option<String>,
        }

        impl $name {
            pub(super) fn read_launch(&self) -> Result<Option<Launch>, &'static str> {
                let tunes_runtime = !self.args.is_empty() || !self.allow.is_empty() || self.program.is_some();
                if self.runtime.is_none() && tunes_runtime {
                    return Err("`args`, `allow` and `program` go with `runtime`. A `command` lists its own arguments");
                }
                if self.url.is_none() && (self.model.is_some() || self.key_env.is_some()) {
                    return Err("`model` and `key_env` go with `url`. Give a runtime its model through `args`");
                }
                if self.acp.is_none() && self.mode.is_some() {
                    return Err("`mode` goes with `acp`. Give a runtime its mode through `args`");
                }
                self.runtime.map_or(Ok(()), |runtime| runtime.check_allowed(&self.allow))?;
                Ok(Some(match (&self.command, self.runtime, &self.url) {
                    (None, None, None) if let Some(argv) = &self.acp => match argv.is_empty() {
                        true => return Err("`acp` is empty. Put the program first"),
                        false => Launch::Acp { argv: argv.clone(), mode: self.mode.clone() },
                    },
                    _ if self.acp.is_some() => {
                        return Err("`acp` starts the agent itself, so it goes without `command`, `runtime` and `url`");
                    }
                    (None, None, None) => return Ok(None),
                    (Some(argv), None, None) if argv.is_empty() => {
                        return Err("`command` is empty. Put the program first");
                    }
                    (Some(argv), None, None) => Launch::Command { argv: argv.clone() },
                    (None, Some(runtime), None) => Launch::Runtime {
                        runtime,
                        args: self.args.clone(),
                        allow: self.allow.clone(),
                        program: self.program.clone(),
                    },
                    (None, None, Some(url)) => {
                        Launch::Url { url: url.clone(), model: self.model.clone(), key_env: self.key_env.clone() }
                    }
                    _ => return Err("keep only one of `command`, `runtime` and `url`"),
                }))
            }
        }
    };
}
pub(super) use with_launch_keys;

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
