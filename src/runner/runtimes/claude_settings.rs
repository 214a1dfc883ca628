//! Claude Code's permission rules for one run. They go in a file, since `--allowedTools` cuts a rule after a `)`.

use std::io;
use std::path::Path;

use serde_json::{Map, Value, json};

use super::{Invocation, RuntimeJob};
use crate::runner::BridgeFiles;
use crate::runner::bridge_files::ACCESS_COMMANDS;

const FLAG: &str = "--settings";
const FILE_TOOLS: [&str; 6] = ["Read", "Edit", "Write", "NotebookEdit", "Glob", "Grep"];

/// A rule for `Edit` holds for every tool that writes, and one for `Read` for every tool that reads.
pub fn denials(files: &BridgeFiles) -> Vec<String> {
    let folders = files.secret_folders.iter().map(|folder| format!("{}/**", pattern(folder)));
    let secrets = folders.chain(files.secret_files.iter().map(|file| pattern(file)));
    let secrets = secrets.flat_map(|secret| [format!("Read({secret})"), format!("Edit({secret})")]);
    secrets.chain(files.configs.iter().map(|config| format!("Edit({})", pattern(config)))).collect()
}

/// Matches this path alone. In a rule, an absolute one starts with two slashes.
fn pattern(path: &Path) -> String {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let escape = |text: String, special| text.replace(special, &format!("\\{special}"));
    ['\\', '*', '?', '[', ']'].into_iter().fold(format!("/{}", path.display()), escape)
}

/// In a settings file, a path with one slash starts at that file's folder. This has it start at `base`.
fn anchored(rule: &str, base: &Path) -> String {
    match rule.split_once("(/") {
        Some((tool, rest)) if FILE_TOOLS.contains(&tool) && !rest.starts_with('/') => {
            format!("{tool}({}/{rest}", pattern(base).trim_end_matches('/'))
        }
        _ => rule.into(),
    }
}

/// Adds the user's `args` and the rules. Only the last `--settings` counts, so theirs is merged into ours.
pub(super) fn add(mut invocation: Invocation, task: &RuntimeJob, to_ask: &[&str]) -> io::Result<Invocation> {
    let (mut args, mut given) = (task.args.iter(), None);
    while let Some(arg) = args.next() {
        match arg.split_once('=') {
            Some((FLAG, value)) => given = Some(value),
            None if arg == FLAG => given = args.next().map(String::as_str),
            _ => invocation.args.push(arg.clone()),
        }
    }
    let cwd = &task.job.cwd;
    let file = given.filter(|given| !given.trim_start().starts_with('{')).map(|path| cwd.join(path));
    let text = file.as_ref().map_or(Ok(given.unwrap_or("{}").into()), std::fs::read_to_string)?;
    let mut settings: Map<String, Value> = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
    let permissions = settings.entry("permissions").or_insert_with(|| json!({})).as_object_mut();
    let permissions = permissions.ok_or_else(|| io::Error::other("`permissions` is not an object"))?;

    let command = |command: &str| format!("Bash({command} *)");
    let allowed = task.bridge_commands().map(command).chain(task.allow.iter().map(|rule| anchored(rule, cwd)));
    let asked = ACCESS_COMMANDS.iter().map(|verb| command(&format!("crewline {verb}")));
    let asked: Vec<_> = asked.chain(to_ask.iter().map(ToString::to_string)).collect();
    for (key, ours) in [("allow", allowed.collect()), ("ask", asked), ("deny", denials(&task.job.bridge_files))] {
        let theirs = permissions.get(key).and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
        let base = file.as_deref().and_then(Path::parent).unwrap_or(cwd);
        let rules = theirs.map(|rule| anchored(rule, base)).chain(ours).collect();
        permissions.insert(key.into(), rules);
    }
    let path = invocation.write(".json", &Value::Object(settings).to_string())?;
    Ok(invocation.with([FLAG, &path]))
}
