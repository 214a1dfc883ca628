//! Makes an address mean to sqlx what it means to `psql`, or refuses it by name. sqlx itself ignores what it doesn't know.

use std::collections::BTreeMap;

use url::Url;

use crate::domain::suggestion;

const PASSED_ON: [&str; 18] = [
    "sslmode",
    "sslrootcert",
    "sslcert",
    "sslkey",
    "host",
    "hostaddr",
    "port",
    "dbname",
    "user",
    "password",
    "application_name",
    "options",
    "statement-cache-capacity",
    "ssl-mode",
    "ssl-root-cert",
    "ssl-ca",
    "ssl-cert",
    "ssl-key",
];

/// Whether leaving it out changes nothing that matters. The bridge has time-outs and heartbeats of its own.
fn is_harmless(name: &str, value: &str) -> bool {
    match name {
        "connect_timeout" | "tcp_user_timeout" | "sslcompression" | "fallback_application_name" => true,
        "channel_binding" | "gssencmode" => value != "require",
        "target_session_attrs" => matches!(value, "any" | "read-write" | "primary"),
        "client_encoding" => value.replace('-', "").eq_ignore_ascii_case("utf8"),
        _ => name.starts_with("keepalives"),
    }
}

/// `variable` reads the environment, which fills in what the address leaves out.
pub(super) fn translate(mut url: Url, variable: impl Fn(&str) -> Option<String>) -> Result<Url, String> {
    let mut given: BTreeMap<String, String> =
        url.query_pairs().into_owned().filter(|(name, value)| !is_harmless(name, value)).collect();
    if let Some(name) = given.keys().find(|name| !PASSED_ON.contains(&name.as_str()) && !name.starts_with("options[")) {
        return Err(format!("crewline can't honour `{name}`. Take it out. {}", suggestion(name, &PASSED_ON[..12])));
    }
    if url.host_str().into_iter().chain(given.get("host").map(String::as_str)).any(|host| host.contains(',')) {
        return Err("it names several hosts. Give one that always leads to the primary".into());
    }
    let mut take = |names: &[&str], fallback| {
        names.iter().filter_map(|name| given.remove(*name)).last().or_else(|| variable(fallback))
    };
    let (mode, root) = (
        take(&["ssl-mode", "sslmode"], "PGSSLMODE"),
        take(&["ssl-ca", "ssl-root-cert", "sslrootcert"], "PGSSLROOTCERT"),
    );
    let mode = match (mode.as_deref(), root.as_deref()) {
        (None | Some("verify-full"), Some("system")) => Some("verify-full"),
        (Some(weak), Some("system")) => {
            return Err(format!("`sslrootcert=system` needs `sslmode=verify-full`, not `{weak}`"));
        }
        (Some("require"), Some(_)) => Some("verify-ca"),
        (mode, _) => mode,
    };
    given.extend(mode.map(|mode| ("sslmode".into(), mode.into())));
    // The system's authorities are always trusted, so `system` only has to stand for a file that adds none.
    given.extend(root.map(|root| ("sslrootcert".into(), if root == "system" { "/dev/null".into() } else { root })));
    for (name, file) in given.iter().filter(|(name, _)| matches!(name.as_str(), "sslrootcert" | "sslcert" | "sslkey")) {
        if !file.starts_with("-----BEGIN") && mode != Some("disable") {
            std::fs::File::open(file)
                .map_err(|error| format!("`{name}` names {file}, which can't be read: {error}"))?;
        }
    }
    url.set_query(None);
    if !given.is_empty() {
        url.query_pairs_mut().extend_pairs(given);
    }
    Ok(url)
}

#[cfg(test)]
mod tests {
    fn translated(query: &str) -> Result<String, String> {
        let url = super::translate(format!("postgres://db/crew?{query}").parse().unwrap(), |_| None)?;
        Ok(url.query().unwrap_or_default().replace("%2F", "/"))
    }

    #[test]
    fn an_address_means_what_it_means_to_psql() {
        assert_eq!(translated("sslmode=require&connect_timeout=5").unwrap(), "sslmode=require");
        assert_eq!(
            translated("sslmode=require&sslrootcert=/dev/null").unwrap(),
            "sslmode=verify-ca&sslrootcert=/dev/null"
        );
        assert!(translated("sslrootcert=system").unwrap().starts_with("sslmode=verify-full"));
    }

    #[test]
    fn what_would_be_ignored_is_refused_by_name() {
        for (query, words) in [
            ("sslmdoe=require", "Did you mean `sslmode`"),
            ("channel_binding=require", "`channel_binding`"),
            ("sslmode=require&sslrootcert=system", "verify-full"),
            ("sslrootcert=/no/such.pem", "/no/such.pem"),
            ("host=a,b", "several hosts"),
        ] {
            assert!(translated(query).unwrap_err().contains(words), "{query}");
        }
    }
}
