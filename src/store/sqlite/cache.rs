//! Committed records that nearly every call reads, such as its token. One process owns an SQLite database, so they can
//! be kept in memory.

use std::any::Any;
use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Past this it starts afresh.
const MOST_BYTES: usize = 512 * 1024;
/// About what an entry takes beside its texts.
const ENTRY_BYTES: usize = 256;

pub(in crate::store) trait Cacheable: Any + Clone + Send {}
impl<T: Any + Clone + Send> Cacheable for T {}

#[derive(Default)]
pub(in crate::store) struct Cache(Mutex<Entries>);

pub(in crate::store) struct Entry {
    record: Box<dyn Any + Send>,
    bytes: usize,
}

impl Entry {
    /// `record` is `None` where there is no such row, and `length` is that of its stored text.
    pub fn new<T: Cacheable>(record: Option<T>, length: usize) -> Self {
        Self { record: Box::new(record), bytes: ENTRY_BYTES + length }
    }
}

/// Says when the record was found missing, so that a read that a write has overtaken is not kept.
pub(in crate::store) struct Miss {
    generation: u64,
}

#[derive(Default)]
struct Entries {
    records: HashMap<String, Entry>,
    bytes: usize,
    /// Written by the open transaction, each with what it will hold after the commit, if that is known.
    changing: HashMap<String, Option<Entry>>,
    /// Goes up when `changing` is emptied.
    generation: u64,
}

impl Cache {
    pub fn get<T: Cacheable>(&self, key: &str) -> Result<Option<T>, Miss> {
        let entries = self.entries();
        let found = entries.records.get(key).and_then(|entry| entry.record.downcast_ref());
        found.cloned().ok_or(Miss { generation: entries.generation })
    }

    pub fn fill(&self, miss: Miss, key: &str, entry: Entry) {
        let mut entries = self.entries();
        if entries.generation == miss.generation && !entries.changing.contains_key(key) {
            entries.keep(key.into(), entry);
        }
    }

    /// Keeps the record out for as long as the transaction is open, so it is right whether or not that commits.
    pub fn note_write(&self, key: &str, written: Option<Entry>) {
        let mut entries = self.entries();
        if let Some(entry) = entries.records.remove(key) {
            entries.bytes -= key.len() + entry.bytes;
        }
        entries.changing.insert(key.into(), written);
    }

    /// Some of the open transaction's writes will not be committed.
    pub fn note_undo(&self) {
        self.entries().changing.values_mut().for_each(|written| *written = None);
    }

    /// Call [`Cache::note_undo`] first, unless the transaction was committed.
    pub fn note_end(&self) {
        let mut entries = self.entries();
        entries.generation += u64::from(!entries.changing.is_empty());
        for (key, written) in std::mem::take(&mut entries.changing) {
            written.into_iter().for_each(|entry| entries.keep(key.clone(), entry));
        }
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Entries {
    fn keep(&mut self, key: String, entry: Entry) {
        let bytes = key.len() + entry.bytes;
        if bytes < MOST_BYTES / 16 {
            if self.bytes + bytes > MOST_BYTES {
                (self.records, self.bytes) = Default::default();
            }
            self.bytes += bytes;
            self.records.insert(key, entry);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(text: &'static str) -> Entry {
        Entry::new(Some(text), text.len())
    }

    /// What the cache answers while the database holds `stored`.
    fn ask(cache: &Cache, key: &str, stored: &'static str) -> &'static str {
        cache.get(key).map_err(|miss| cache.fill(miss, key, entry(stored))).ok().flatten().unwrap_or(stored)
    }

    #[test]
    fn a_record_is_read_once_until_it_is_written() {
        let cache = Cache::default();
        let ask = |stored| ask(&cache, "token", stored);
        assert_eq!([ask("valid"), ask("not asked")], ["valid", "valid"]);
        cache.note_write("token", None);
        assert_eq!(ask("revoked, not committed"), "revoked, not committed");
        assert_eq!(ask("valid"), "valid");
        cache.note_end();
        assert_eq!([ask("revoked"), ask("not asked")], ["revoked", "revoked"]);
    }

    #[test]
    fn what_was_written_is_kept_once_it_is_committed() {
        let cache = Cache::default();
        cache.note_write("mode", Some(entry("paused")));
        assert_eq!(ask(&cache, "mode", "running"), "running");
        cache.note_end();
        assert_eq!(ask(&cache, "mode", "not asked"), "paused");

        cache.note_write("mode", Some(entry("undone")));
        cache.note_undo();
        cache.note_end();
        assert_eq!(ask(&cache, "mode", "paused"), "paused");
    }

    #[test]
    fn a_read_that_a_whole_transaction_overtook_is_not_kept() {
        let cache = Cache::default();
        let miss = cache.get::<&str>("token").unwrap_err();
        cache.note_write("token", None);
        cache.note_end();
        cache.fill(miss, "token", entry("valid"));
        assert_eq!(ask(&cache, "token", "revoked"), "revoked");
    }

    #[test]
    fn unknown_keys_do_not_pile_up() {
        let cache = Cache::default();
        (0..20_000).for_each(|guess| assert_eq!(ask(&cache, &guess.to_string(), ""), ""));
        assert!(cache.entries().records.len() <= MOST_BYTES / ENTRY_BYTES);
    }
}
