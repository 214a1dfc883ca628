//! Reads settings and secrets as people really write them.

/// A variable's value. An empty one counts as unset.
pub fn variable(name: &str) -> Option<String> {
    Some(bare(&std::env::var_os(name)?.to_string_lossy()).to_owned()).filter(|value| !value.is_empty())
}

/// Without the spaces, the byte order mark or the quotes around it. `docker --env-file` passes quotes on.
pub fn bare(value: &str) -> &str {
    let value = value.trim_start_matches('\u{feff}').trim();
    let unquoted = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
    unquoted.map_or(value, str::trim)
}
