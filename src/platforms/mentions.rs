//! Finds what a message mentions by its id, and looks up the names.

use std::collections::HashMap;
use std::time::Duration;

use futures::FutureExt;
use futures::future::join_all;
use parking_lot::Mutex;
use regex::Regex;
use tokio::time::timeout;

use crate::domain::distinct;

/// For one message. Other events wait behind it.
const MOST_LOOKED_UP: usize = 5;
const LOOK_UP_WITHIN: Duration = Duration::from_secs(1);
const MOST_KNOWN: usize = 1000;

/// What the first group of `tag` holds, once for each.
pub fn ids_in(text: &str, tag: &Regex) -> Vec<String> {
    distinct(tag.captures_iter(text).take(100).map(|found| found[1].to_owned()))
}

/// By id.
#[derive(Default)]
pub struct Names(Mutex<HashMap<String, String>>);

impl Names {
    /// Those of the ids that have a name, each with it.
    pub async fn of<F>(&self, ids: Vec<String>, name_of: impl Fn(String) -> F) -> HashMap<String, String>
    where
        F: Future<Output = Option<String>>,
    {
        let unknown =
            Vec::from_iter(ids.iter().filter(|id| !self.0.lock().contains_key(*id)).take(MOST_LOOKED_UP).cloned());
        let look_up = |id: String| timeout(LOOK_UP_WITHIN, name_of(id.clone())).map(|name| Some((id, name.ok()??)));
        let found = join_all(unknown.into_iter().map(look_up)).await;
        let mut known = self.0.lock();
        known.extend(found.into_iter().flatten());
        let names = ids.into_iter().filter_map(|id| known.get(&id).cloned().map(|name| (id, name))).collect();
        if known.len() > MOST_KNOWN {
            known.clear();
        }
        names
    }
}
