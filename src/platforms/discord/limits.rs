//! Remembers which rate limits are used up. Discord bans an address that keeps running into them.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::Method;
use reqwest::header::HeaderMap;
use serenity::http::{LightMethod, RatelimitingBucket, Route};

use crate::clock::Uptime;
use crate::platforms::{Fault, Scope};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Bucket {
    Global,
    /// One kind of call in one channel.
    Route(Method, RatelimitingBucket),
}

#[derive(Default)]
pub struct RateLimiter {
    empty_until: Mutex<HashMap<Bucket, Uptime>>,
}

impl RateLimiter {
    /// `None` for answers to an interaction, which are limited apart from the bot and from each other.
    pub fn bucket(method: LightMethod, route: &Route<'_>) -> Option<Bucket> {
        match route {
            Route::InteractionResponse { .. }
            | Route::WebhookOriginalInteractionResponse { .. }
            | Route::WebhookFollowupMessages { .. } => None,
            _ => Some(Bucket::Route(method.reqwest_method(), route.ratelimiting_bucket())),
        }
    }

    pub fn admit(&self, bucket: &Bucket, now: Uptime) -> Result<(), Fault> {
        let empty_until = self.empty_until.lock();
        for (bucket, scope) in [(&Bucket::Global, Scope::Platform), (bucket, Scope::Route)] {
            if let Some(until) = empty_until.get(bucket).filter(|until| **until > now) {
                return Err(Fault::Limited { scope, wait: *until - now });
            }
        }
        Ok(())
    }

    pub fn learn(&self, bucket: Bucket, headers: &HeaderMap, fault: Option<&Fault>, now: Uptime) {
        let used_up = headers.get("x-ratelimit-remaining").is_some_and(|left| left == "0");
        let (bucket, wait) = match (fault, seconds(headers, "x-ratelimit-reset-after")) {
            (Some(Fault::Limited { scope: Scope::Platform, wait }), _) => (Bucket::Global, *wait),
            (Some(Fault::Limited { wait, .. }), _) => (bucket, *wait),
            (_, Some(wait)) if used_up => (bucket, wait),
            _ => return,
        };
        let mut empty_until = self.empty_until.lock();
        empty_until.retain(|_, until| *until > now);
        let until = empty_until.entry(bucket).or_insert(now);
        *until = (now + wait).max(*until);
    }
}

pub fn seconds(headers: &HeaderMap, name: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(headers.get(name)?.to_str().ok()?.parse().ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    const WAIT: Duration = Duration::from_millis(2500);

    fn sending_to(channel: u64) -> Bucket {
        RateLimiter::bucket(LightMethod::Post, &Route::ChannelMessages { channel_id: channel.into() }).unwrap()
    }

    #[test]
    fn an_empty_bucket_holds_back_its_own_channel_until_it_resets() {
        let mut headers = HeaderMap::new();
        headers.insert("x-ratelimit-remaining", "0".parse().unwrap());
        headers.insert("x-ratelimit-reset-after", "2.5".parse().unwrap());
        let limits = RateLimiter::default();
        limits.learn(sending_to(1), &headers, None, Uptime::default());
        assert_eq!(
            limits.admit(&sending_to(1), Uptime::default()),
            Err(Fault::Limited { scope: Scope::Route, wait: WAIT })
        );
        assert_eq!(limits.admit(&sending_to(2), Uptime::default()), Ok(()));
        assert_eq!(limits.admit(&sending_to(1), Uptime::default() + WAIT), Ok(()));
    }

    #[test]
    fn a_global_limit_holds_back_every_channel() {
        let global = Fault::Limited { scope: Scope::Platform, wait: WAIT };
        let limits = RateLimiter::default();
        limits.learn(sending_to(1), &HeaderMap::new(), Some(&global), Uptime::default());
        assert_eq!(limits.admit(&sending_to(2), Uptime::default()), Err(global));
    }
}
