//! Committed rows that nearly every call reads, such as its token. One process owns an SQLite database, so they can be
//! kept in memory.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::store::Result;

/// Past this it starts afresh.
const MOST_BYTES: usize = 512 * 1024;
/// About what an entry takes beside its texts.
const ENTRY_BYTES: usize = 96;

/// A row's `data`, or `None` where there is no such row.
pub(in crate::store) type Data = Option<Arc<str>>;

#[derive(Default)]
pub(in crate::store) struct Cache(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    rows: HashMap<String, Data>,
    bytes: usize,
    /// Written by the latest transaction, which may not have ended.
    changing: HashSet<String>,
    /// Goes up when `changing` is emptied.
    generation: u64,
}

impl Cache {
    pub fn get_or_read(&self, key: &str, read: impl FnOnce() -> Result<Data>) -> Result<Data> {
        let generation = {
            let entries = self.entries();
            if let Some(data) = entries.rows.get(key) {
                return Ok(data.clone());
            }
            entries.generation
        };
        let data = read()?;
        let (mut entries, bytes) = (self.entries(), size(key, &data));
        if entries.generation == generation && !entries.changing.contains(key) && bytes < MOST_BYTES / 16 {
            if entries.bytes + bytes > MOST_BYTES {
                (entries.rows, entries.bytes) = Default::default();
            }
            entries.bytes += bytes;
            entries.rows.insert(key.into(), data.clone());
        }
        Ok(data)
    }

    /// Keeps the row out until the next transaction begins, so it is right whether or not this one commits.
    pub fn note_write(&self, key: &str) {
        let mut entries = self.entries();
        if let Some(data) = entries.rows.remove(key) {
            entries.bytes -= size(key, &data);
        }
        entries.changing.insert(key.into());
    }

    pub fn note_begin(&self) {
        let mut entries = self.entries();
        entries.generation += u64::from(!entries.changing.is_empty());
        entries.changing.clear();
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn size(key: &str, data: &Data) -> usize {
    ENTRY_BYTES + key.len() + data.as_ref().map_or(0, |data| data.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What the cache answers while the database holds `stored`.
    fn ask(cache: &Cache, stored: &str) -> String {
        cache.get_or_read("token", || Ok(Some(stored.into()))).unwrap().unwrap().to_string()
    }

    #[test]
    fn a_row_is_read_once_until_it_is_written() {
        let cache = Cache::default();
        assert_eq!([ask(&cache, "valid"), ask(&cache, "not asked")], ["valid", "valid"]);
        cache.note_write("token");
        assert_eq!(ask(&cache, "revoked, not committed"), "revoked, not committed");
        assert_eq!(ask(&cache, "valid"), "valid");
        cache.note_begin();
        assert_eq!([ask(&cache, "revoked"), ask(&cache, "not asked")], ["revoked", "revoked"]);
    }

    #[test]
    fn a_read_that_a_whole_transaction_overtook_is_not_kept() {
        let cache = Cache::default();
        let overtaken = || {
            cache.note_write("token");
            cache.note_begin();
            Ok(Some("valid".into()))
        };
        cache.get_or_read("token", overtaken).unwrap();
        assert_eq!(ask(&cache, "revoked"), "revoked");
    }

    #[test]
    fn unknown_keys_do_not_pile_up() {
        let cache = Cache::default();
        (0..20_000).for_each(|guess| drop(cache.get_or_read(&guess.to_string(), || Ok(None))));
        assert!(cache.entries().rows.len() <= MOST_BYTES / ENTRY_BYTES);
    }
}
