//! The writes of the open transaction. To undo its last operation, it is rolled back and the others are run again.
//! A savepoint for each operation would copy every page that it touches, although few are ever undone.

use crate::store::statement::{Statement, Value};

const MOST_BYTES: usize = 1024 * 1024;
const FEW_BYTES: usize = 16 * 1024;

#[derive(Default)]
pub(super) struct RedoLog {
    earlier: Vec<Statement>,
    current: Vec<Statement>,
    bytes: usize,
}

impl RedoLog {
    pub fn add(&mut self, statement: Statement) {
        // The first is always kept, so `current` tells whether the operation wrote.
        if self.has_room() {
            let length = |value: &Value| if let Value::Text(Some(text)) = value { text.len() } else { 0 };
            self.bytes += size_of::<Statement>() + statement.values.iter().map(length).sum::<usize>();
            self.current.push(statement);
        }
    }

    /// Without room it lacks some of the current operation's writes, so no other may follow.
    pub fn has_room(&self) -> bool {
        self.bytes < MOST_BYTES
    }

    /// One operation that wrote little.
    pub fn is_small(&self) -> bool {
        self.earlier.is_empty() && self.bytes < FEW_BYTES && !self.current.iter().any(|write| write.is_slow)
    }

    pub fn next_operation(&mut self) {
        self.earlier.append(&mut self.current);
    }

    /// What to run again, if the current operation has written anything.
    pub fn without_current(self) -> Option<Vec<Statement>> {
        (!self.current.is_empty()).then_some(self.earlier)
    }
}
