//! Cargo's build script. It has the linker pack the binary's relocations, most of which are for chrono-tz's tables.
//! Unpacked, they take 1.5 MiB of the bridge's memory.

use std::env;
use std::process::Command;

/// An older one can't start such a binary.
const FIRST_GLIBC: (u32, u32) = (2, 36);

fn main() {
    // `sqlx::migrate!` would not notice a new file.
    println!("cargo::rerun-if-changed=migrations");
    if env::var("HOST") == env::var("TARGET") && glibc_version().is_some_and(|version| version >= FIRST_GLIBC) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}

/// `None` on a system with another C library.
fn glibc_version() -> Option<(u32, u32)> {
    let answer = String::from_utf8(Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout).ok()?;
    let mut numbers = answer.trim().strip_prefix("glibc ")?.split('.').map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}
