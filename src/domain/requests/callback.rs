//! The addresses that an outcome may be posted to, and one such post on its way.

use std::time::Duration;

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::domain::{Refusal, RequestId, TeamName, Time, between, listed};

const LONGEST_URL: usize = 2048;
const FIRST_RETRY: Duration = Duration::from_secs(2);
const LONGEST_GAP: Duration = Duration::from_secs(30 * 60);
const TRIED_FOR: Duration = Duration::from_secs(48 * 3600);
/// A bridge that was off for days has not tried for days.
const FEWEST_TRIES: u32 = 60;

/// An HTTP address. Its path is often a secret, so only its origin is ever shown.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct CallbackUrl(Url);

impl std::fmt::Debug for CallbackUrl {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.origin())
    }
}

impl TryFrom<String> for CallbackUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let url = Url::parse(&text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.ok_or("a callback's address starts with https:// or http://")?;
        url.set_fragment(None);
        // Some servers decode a path again, or drop what follows a semicolon, before they resolve it.
        let may_climb = |segment: String| segment.contains(['/', '\\', '%']) || segment.split(';').next() == Some("..");
        match () {
            () if text.len() > LONGEST_URL => Err("a callback's address has at most 2,048 characters"),
            () if !url.username().is_empty() || url.password().is_some() => {
                Err("a callback's address holds no user name or password")
            }
            () if segments(&url).any(may_climb) => {
                Err("a callback's path holds no encoded slash or percent sign, and no `..`")
            }
            () => Ok(Self(url)),
        }
    }
}

fn segments(url: &Url) -> impl Iterator<Item = String> {
    url.path_segments().into_iter().flatten().map(|segment| percent_decode_str(segment).decode_utf8_lossy().into())
}

impl CallbackUrl {
    pub fn origin(&self) -> String {
        self.0.origin().ascii_serialization()
    }

    pub fn expose(&self) -> &Url {
        &self.0
    }

    /// By whole segments, so `/hooks` doesn't take in `/hooks-admin`. The query of `allowed`, if any, must be there too.
    pub fn lies_under(&self, allowed: &Self) -> bool {
        let (path, mut prefix): (Vec<_>, Vec<_>) = (segments(&self.0).collect(), segments(&allowed.0).collect());
        let is_folder = prefix.pop_if(|last| last.is_empty()).is_some();
        self.0.origin() == allowed.0.origin()
            && path.starts_with(&prefix)
            && (!is_folder || path.len() > prefix.len())
            && allowed.0.query().is_none_or(|query| self.0.query() == Some(query))
    }

    pub fn require_under(&self, allowed: &[Self]) -> Result<(), Refusal> {
        let detail = match allowed {
            _ if allowed.iter().any(|prefix| self.lies_under(prefix)) => return Ok(()),
            [] => "This team takes no `callback_url`. Allow its address with `callbacks` in the team's config.".into(),
            _ => format!(
                "`callback_url` must lie under one of the team's `callbacks`, which are at {}.",
                listed(crate::domain::distinct(allowed.iter().map(Self::origin)))
            ),
        };
        Err(Refusal::invalid("callback_url", detail))
    }
}

/// The post for one outcome.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Callback {
    /// The same on every try.
    pub id: String,
    pub team: TeamName,
    pub request: RequestId,
    pub url: CallbackUrl,
    /// Fixed at the outcome, and dropped once it has arrived.
    pub body: String,
    pub queued_at: Time,
    pub tries: u32,
    pub state: CallbackState,
    /// Why the last try failed.
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallbackState {
    Due(Time),
    Sent,
    /// It is kept until it is retried.
    Failed,
}

impl Callback {
    /// The wait after a failed try. `None` once it has been tried for long enough.
    pub fn next_gap(&self, now: Time) -> Option<Duration> {
        let gap = FIRST_RETRY.saturating_mul(2u32.saturating_pow(self.tries.saturating_sub(1))).min(LONGEST_GAP);
        (self.tries < FEWEST_TRIES || between(self.queued_at, now) < TRIED_FOR).then_some(gap)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn is_allowed(url: &str, under: &str) -> bool {
        CallbackUrl::try_from(url.to_owned()).is_ok_and(|url| url.lies_under(&under.to_owned().try_into().unwrap()))
    }

    #[test]
    fn addresses_are_compared_after_normalising() {
        let under = "https://n8n.example.com/webhook-waiting/";
        for url in [
            "HTTPS://N8N.example.com:443/webhook-waiting/42?signature=x",
            "https://n8n.example.com/x/../webhook%2Dwaiting/42",
        ] {
            assert!(is_allowed(url, under), "{url}");
        }
        for url in [
            "http://n8n.example.com/webhook-waiting/42",
            "https://n8n.example.com:8443/webhook-waiting/42",
            "https://n8n.example.com.example.org/webhook-waiting/42",
            "https://n8n.example.com@example.org/webhook-waiting/42",
            "https://me@n8n.example.com/webhook-waiting/42",
            "https://n8n.example.com/webhook-waiting",
            "https://n8n.example.com/webhook-waiting-admin/42",
        ] {
            assert!(!is_allowed(url, under), "{url}");
        }
        assert!(is_allowed("https://ci.example.com/hook", "https://ci.example.com/hook"));
        assert!(!is_allowed("https://ci.example.com/hooks", "https://ci.example.com/hook"));
    }

    proptest! {
        #![proptest_config(crate::domain::seeded())]

        #[test]
        fn no_spelling_of_the_parent_folder_leaves_the_allowed_path(
            dots in r"(\.|%2e|%2E|%252e){2}(;x)?",
            slash in r"(/|\\|%2f|%5C|%252f)",
        ) {
            let url = format!("https://example.com/hooks/{dots}{slash}admin");
            prop_assert!(!is_allowed(&url, "https://example.com/hooks/"), "{}", url);
        }
    }
}
