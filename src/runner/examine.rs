//! Adds to a tool call what only the agent's machine knows: what it names, and what the files that it edits hold.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::BridgeFiles;
use super::bridge_files::real_path;
use crate::domain::conversations::tool_call::ToolCall;

const MOST_FILES: usize = 20;
const LARGEST_FILE: u64 = 256 * 1024;
const READABLE_BY_ALL: u32 = 0o004;
const SECRET_EXTENSIONS: [&str; 6] = ["env", "key", "pem", "token", "tfvars", "tfstate"];
const SECRET_WORDS: [&str; 3] = ["secret", "credential", "password"];

pub fn examine(mut call: ToolCall, folder: &Path, bridge: &BridgeFiles) -> ToolCall {
    call.names_bridge = bridge.are_named_in(&call, folder);
    if !call.names_bridge {
        for edit in call.edits.iter_mut().take(MOST_FILES) {
            edit.before = shown_text(&folder.join(&edit.path), folder);
        }
    }
    call
}

/// The lines around an edit go to a chat although the agent never sent them, so they must hold no secret.
fn shown_text(path: &Path, folder: &Path) -> Option<String> {
    let real = real_path(path)?;
    let about = real.metadata().ok().filter(|about| about.is_file() && about.len() <= LARGEST_FILE)?;
    let under = |folder: &Path| real.strip_prefix(folder.canonicalize().ok()?).ok();
    let name = match under(folder) {
        Some(inside) => inside,
        None if about.permissions().mode() & READABLE_BY_ALL == 0 => return None,
        None => dirs::home_dir().and_then(|home| under(&home)).or(real.file_name().map(Path::new))?,
    };
    let name = name.to_str()?.to_lowercase();
    let may_hold_secrets = name.split('/').any(|part| part.starts_with('.') && part != ".github")
        || name.split('.').skip(1).any(|extension| SECRET_EXTENSIONS.contains(&extension))
        || SECRET_WORDS.iter().any(|word| name.contains(word));
    (!may_hold_secrets).then(|| std::fs::read_to_string(&real).ok())?
}
