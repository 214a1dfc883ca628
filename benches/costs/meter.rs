//! What a running bridge uses, as Linux accounts for it.

use std::path::PathBuf;

use crate::bridge::Bridge;

/// In milliseconds, of all its threads and of the PostgreSQL processes that serve it.
pub fn cpu_time(bridge: &Bridge) -> f64 {
    let list = |folder: String| std::fs::read_dir(folder).unwrap().flatten().map(|entry| entry.path());
    let servers = bridge.database.iter().flat_map(|database| {
        list("/proc".into()).filter(|process: &PathBuf| {
            let title = std::fs::read_to_string(process.join("cmdline")).unwrap_or_default();
            title.contains(&database.url.path()[1..]) && !title.contains("autovacuum")
        })
    });
    let threads = list(format!("/proc/{}/task", bridge.pid())).chain(servers);
    let times = threads.filter_map(|thread| std::fs::read_to_string(thread.join("schedstat")).ok());
    times.map(|line| line.split(' ').next().unwrap().parse::<f64>().unwrap() / 1e6).sum()
}

/// `field` is `VmHWM` for the peak, and `VmRSS` for what it holds now.
pub fn mebibytes(bridge: &Bridge, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", bridge.pid())).unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1024.0
}
