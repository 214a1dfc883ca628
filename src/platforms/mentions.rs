//! Finds what a message mentions by its id, and looks up the names.

use std::collections::HashMap;
use std::time::Duration;

use futures::FutureExt;
use futures::future::join_all;
use parking_lot::Mutex;
use regex::Regex;
use tokio::time::timeout;

use crate::domain::{RoomId, distinct};

/// For one message. Other events wait behind it.
const MOST_LOOKED_UP: usize = 5;
const LOOK_UP_WITHIN: Duration = Duration::from_secs(1);
const MOST_KNOWN: usize = 1000;

/// What the first group of `tag` holds, once for each.
pub fn ids_in(text: &str, tag: &Regex) -> Vec<String> {
    distinct(tag.captures_iter(text).take(100).map(|found| found[1].to_owned()))
}

type NamesById = HashMap<String, String>;

/// By the room in which they hold, if they differ between rooms, and by id.
#[derive(Default)]
pub struct Names(Mutex<HashMap<(Option<RoomId>, String), String>>);

impl Names {
    /// Those of the ids that have a name, each with it.
    pub async fn of<F>(&self, room: Option<RoomId>, ids: Vec<String>, name_of: impl Fn(String) -> F) -> NamesById
    where
        F: Future<Output = Option<String>>,
    {
        let is_unknown = |id: &&String| !self.0.lock().contains_key(&(room, id.to_string()));
        let unknown = Vec::from_iter(ids.iter().filter(is_unknown).take(MOST_LOOKED_UP).cloned());
        let look_up = |id: String| timeout(LOOK_UP_WITHIN, name_of(id.clone())).map(|name| Some((id, name.ok()??)));
        let found = join_all(unknown.into_iter().map(look_up)).await;
        let mut known = self.0.lock();
        known.extend(found.into_iter().flatten().map(|(id, name)| ((room, id), name)));
        let names = ids.into_iter().filter_map(|id| Some((id.clone(), known.get(&(room, id))?.clone()))).collect();
        if known.len() > MOST_KNOWN {
            known.clear();
        }
        names
    }
}
