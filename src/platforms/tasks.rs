//! Passes on the panic of a listener's task, so that the whole connection is started again.

use tokio::task::{JoinError, JoinSet};

/// `None` if it was cancelled.
pub fn outcome<T>(joined: Result<T, JoinError>) -> Option<T> {
    joined.map_err(|error| error.try_into_panic().map(std::panic::resume_unwind)).ok()
}

/// Takes out those that have ended.
pub fn reap(tasks: &mut JoinSet<()>) {
    while let Some(joined) = tasks.try_join_next() {
        outcome(joined);
    }
}

#[cfg(test)]
mod tests {
    #[tokio::test]
    #[should_panic(expected = "in the task")]
    async fn a_tasks_panic_reaches_whoever_joins_it() {
        super::outcome::<()>(tokio::spawn(async { panic!("in the task") }).await);
    }
}
