//! The launches that this process really has in hand. A claim can be stored although its commit seemed to fail.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::domain::RequestId;

#[derive(Clone, Default)]
pub struct ActiveLaunches(Arc<Mutex<Vec<RequestId>>>);

/// A launch counts until its last entry is dropped.
pub struct Entry(ActiveLaunches, RequestId);

impl ActiveLaunches {
    pub fn enter(&self, request: &RequestId) -> Entry {
        self.requests().push(request.clone());
        Entry(self.clone(), request.clone())
    }

    pub fn contains(&self, request: &RequestId) -> bool {
        self.requests().contains(request)
    }

    fn requests(&self) -> MutexGuard<'_, Vec<RequestId>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        let mut requests = self.0.requests();
        if let Some(index) = requests.iter().position(|request| *request == self.1) {
            requests.swap_remove(index);
        }
    }
}
