//! The launches that this process really has in hand. A claim can be stored although its commit seemed to fail.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::domain::RequestId;

#[derive(Clone, Default)]
pub struct ActiveLaunches(Arc<Mutex<Vec<RequestId>>>);

/// A launch counts until its last entry is dropped.
pub struct Entry(ActiveLaunches, RequestId);

impl ActiveLaunches {
    pub fn enter(&self, request: &RequestId) -> Entry {
        self.0.lock().push(request.clone());
        Entry(self.clone(), request.clone())
    }

    pub fn contains(&self, request: &RequestId) -> bool {
        self.0.lock().contains(request)
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        let mut requests = self.0.0.lock();
        if let Some(index) = requests.iter().position(|request| *request == self.1) {
            requests.swap_remove(index);
        }
    }
}
