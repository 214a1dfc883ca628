//! The mod that lets people steer Claude Code at the desk. It lies beside the skill, where it loads unasked.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::{NAME, Setup};

const REGISTER: &str = include_str!("../../../config/skill/register.js");
pub(super) const SCRIPT: &str = "hooks/register.js";

/// Each file with its text, which is empty without a `setup`.
pub(super) fn files(folder: &Path, setup: Option<&Setup>) -> [(PathBuf, String); 3] {
    let script = |setup: &Setup| {
        let command = |args: Vec<String>| [vec![setup.program.clone()], args].concat();
        let commands = json!({"listen": command(setup.listen_args()), "hook": command(setup.hook_args())});
        REGISTER.replacen("{ listen: [], hook: [] }", &commands.to_string(), 1)
    };
    let manifest = json!({"name": NAME, "version": env!("CARGO_PKG_VERSION"), "description": "Steer this session from your phone"});
    [
        (".claude-plugin/plugin.json", setup.map(|_| format!("{manifest:#}\n"))),
        ("hooks/hooks.json", setup.map(|_| format!("{:#}\n", json!({"modules": ["./register.js"]})))),
        (SCRIPT, setup.map(script)),
    ]
    .map(|(name, text)| (folder.join(name), text.unwrap_or_default()))
}
