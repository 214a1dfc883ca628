//! The MCP server's entry in Codex's `config.toml`.

use toml_edit::{Array, DocumentMut, Item, Table, TableLike, value};

use super::{NAME, Setup, difference};

const SERVERS: &str = "mcp_servers";
/// Codex starts a server with almost no environment but what is named.
const PASSED_ON: [&str; 5] = ["CREWLINE_URL", "CREWLINE_TOKEN", "CREWLINE_CONFIG", "XDG_CONFIG_HOME", "XDG_STATE_HOME"];

fn summary(servers: &dyn TableLike) -> Vec<String> {
    let line = |server: &Item| {
        let args = server.get("args").and_then(Item::as_array).into_iter().flatten().filter_map(|arg| arg.as_str());
        let words: Vec<_> = server.get("command").and_then(Item::as_str).into_iter().chain(args).collect();
        format!("MCP server: {}", words.join(" "))
    };
    Vec::from_iter(servers.get(NAME).map(line))
}

pub(super) fn set(text: &str, setup: Option<&Setup>) -> Result<(String, Vec<String>), String> {
    // The error's own text quotes the line, which may hold a secret.
    let mut document: DocumentMut =
        text.parse().map_err(|error: toml_edit::TomlError| format!("it is not TOML ({})", error.message()))?;
    let mut unwritten = Table::new();
    unwritten.set_implicit(true);
    let servers = document.entry(SERVERS).or_insert(unwritten.into());
    let empty = if servers.is_inline_table() { value(toml_edit::InlineTable::new()) } else { toml_edit::table() };
    let servers = servers.as_table_like_mut().ok_or_else(|| format!("`{SERVERS}` is not a table"))?;
    let before = summary(servers);
    match setup {
        None => drop(servers.remove(NAME)),
        // One that the user pointed at `/mcp` already does the job.
        Some(_) if servers.get(NAME).is_some_and(|server| server.get("url").is_some()) => {}
        Some(setup) => {
            let server = servers.entry(NAME).or_insert(empty).as_table_like_mut();
            let server = server.ok_or_else(|| format!("`{SERVERS}.{NAME}` is not a table"))?;
            server.insert("command", value(&setup.program));
            server.insert("args", value(Array::from_iter(setup.server_args())));
            server.entry("env_vars").or_insert(value(Array::from_iter(PASSED_ON)));
        }
    }
    let changes = difference(&before, &summary(servers));
    Ok((document.to_string(), changes))
}
