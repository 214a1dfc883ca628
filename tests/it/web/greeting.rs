//! What `crewline serve` says first.

use std::process::{Child, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::person::Person;
use crate::bridge::{Ran, Setup, eventually};

/// The built-in defaults, but for the port.
const ONE_PERSON: &str = "[server]\nlisten = \"127.0.0.1:0\"\n[people.owner]\n[teams.default]\napprovers = [\"owner\"]";

/// The `script` of util-linux, which passes SIGTERM on to its command.
struct Terminal(Child);

impl Drop for Terminal {
    fn drop(&mut self) {
        kill(Pid::from_raw(self.0.id() as i32), Signal::SIGTERM).unwrap();
        self.0.wait().unwrap();
    }
}

#[tokio::test(flavor = "multi_thread")]
#[cfg_attr(not(target_os = "linux"), ignore = "needs the script of util-linux")]
async fn on_a_terminal_serve_prints_a_link_and_a_command_that_the_inbox_approves() {
    let mut bridge = Setup::new().prepare();
    bridge.write("crewline.toml", ONE_PERSON);
    let mut script = std::process::Command::new("script");
    script.args(["--quiet", "--command", "exec \"$CREWLINE\" serve", "/dev/null"]).current_dir(bridge.path(""));
    script.env_clear().env("CREWLINE", env!("CARGO_BIN_EXE_crewline")).env("HOME", bridge.path(""));
    let screen = std::fs::File::create(bridge.path("screen")).unwrap();
    let _terminal = Terminal(script.stdin(Stdio::piped()).stdout(screen).spawn().unwrap());
    let greeted = async || Some(bridge.read("screen")).filter(|screen| screen.contains("For a new link"));
    let screen = eventually("the greeting", greeted).await;
    let line_with = |words| screen.lines().find(|line| line.contains(words)).unwrap();
    let (link, command) = (line_with("/login/"), line_with("crewline plan"));

    bridge.url = link.trim().split("/login/").next().unwrap().into();
    let owner = Person::with_link(&bridge, link).await;
    let waiting = bridge.spawn(command.trim().trim_start_matches("crewline ").split(" && ").next().unwrap());
    let has_card = async || Some(owner.open("/").await).filter(|page| page.html.contains("Say hello"));
    let inbox = eventually("the plan", has_card).await;
    owner.send(inbox.form("Approve")).await.says("Approved. coder can go ahead.");
    Ran::of(waiting).await.exits(0);
}

#[tokio::test(flavor = "multi_thread")]
async fn without_a_terminal_serve_only_says_how_to_get_a_link() {
    let mut bridge = Setup::new().binary().prepare();
    bridge.write("crewline.toml", &ONE_PERSON.replace("[server]", "[server]\nstate_dir = \"state\""));
    bridge.resume().await;
    let hinted = async || Some(bridge.read("serve.log")).filter(|log| log.contains("`crewline login owner`"));
    assert!(!eventually("the hint", hinted).await.contains("/login/"));
    assert!(bridge.admin().get("/v1/teams/default/events").await.items().is_empty());
}
