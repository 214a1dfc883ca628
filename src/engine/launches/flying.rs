//! The launches that this process is really running. A claim can be stored although its commit seemed to fail.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::domain::ids::RequestId;

#[derive(Clone, Default)]
pub struct Flying(Arc<Mutex<HashSet<RequestId>>>);

/// Counts as flying until it is dropped.
pub struct Entry(Flying, RequestId);

impl Flying {
    pub fn enter(&self, request: &RequestId) -> Entry {
        self.requests().insert(request.clone());
        Entry(self.clone(), request.clone())
    }

    pub fn contains(&self, request: &RequestId) -> bool {
        self.requests().contains(request)
    }

    fn requests(&self) -> MutexGuard<'_, HashSet<RequestId>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.0.requests().remove(&self.1);
    }
}
