//! The web inbox: its rules over plain HTTP, and its pages in a real browser.

mod answers;
mod auditing;
mod browser;
mod deciding;
mod finding;
mod forms;
mod greeting;
mod guards;
mod pages;
pub mod person;
mod refusals;
mod scope;
mod signin;
mod teamwork;
mod trouble;

use crate::bridge::Setup;

/// `dee` and `eve` approve and `flo` is a member. None has a chat account, so the admin token signs them in.
fn setup() -> Setup {
    Setup::new()
        .team("approvers = [\"ana\", \"dee\", \"eve\"]\nmembers = [\"flo\"]")
        .toml("[people.dee]\n[people.eve]\n[people.flo]\n[people.gus]\n[teams.lab]\napprovers = [\"gus\"]\n")
}
