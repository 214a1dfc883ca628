//! A server's command as a scope. Chats show that, and such commands often hold a key or a password.

use regex::regex;

use crate::domain::conversations::tool_call::opening;
use crate::domain::sha256;
use crate::secrets::{self, MASK};

const SHOWN_CHARS: usize = 200;

/// Where it leaves something out, a hash keeps two commands apart.
pub(super) fn of(server: &[String]) -> String {
    let secret = regex!(r"(?i)key|token|secret|passw|auth|credential|header");
    let shown = |(word, before): (&String, &str)| match word.split_once(['=', ' ']) {
        _ if before.starts_with('-') && !before.contains('=') && (secret.is_match(before) || before == "-H") => {
            MASK.into()
        }
        Some((name, _)) if secret.is_match(name) => format!("{name}={MASK}"),
        _ => regex!(r"(://)[^/\s]*@|\?\S*").replace_all(word, format!("${{1}}{MASK}")).into_owned(),
    };
    let words: Vec<_> =
        server.iter().zip([""].into_iter().chain(server.iter().map(String::as_str))).map(shown).collect();
    let shown = opening(&secrets::redact(&words.join(" ")), SHOWN_CHARS);
    match shown.split_whitespace().eq(server) {
        true => shown,
        false => format!("{shown} #{:.16}", sha256(serde_json::json!(server).to_string())),
    }
}
