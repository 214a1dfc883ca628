//! Cargo's build script. Without it, `sqlx::migrate!` would not notice a new file.

fn main() {
    println!("cargo::rerun-if-changed=migrations");
}
