//! Runs the recipes as the docs print them, with a restart of the bridge before each block.

use std::path::Path;
use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

use crate::bridge::{ANA, Bridge, MINUTE, Setup};

const RECIPES: &str = include_str!("../../../docs/recipes.md");
const END_OF_BLOCK: &str = "end of block";

fn blocks(text: &'static str, language: &str) -> Vec<&'static str> {
    text.split(&format!("```{language}\n")).skip(1).map(|block| block.split("```").next().unwrap()).collect()
}

struct Recipe {
    bridge: Bridge,
    blocks: std::vec::IntoIter<&'static str>,
    shell: Child,
    output: Lines<BufReader<ChildStdout>>,
}

impl Recipe {
    async fn start(heading: &str) -> Self {
        let config = blocks(RECIPES, "toml")[0];
        let bridge = Setup::new().team(&config[config.find("lead =").unwrap()..]).start().await;
        let folder = Path::new(env!("CARGO_BIN_EXE_crewline")).parent().unwrap();
        let mut shell = Command::new("/bin/sh");
        shell.arg("-e").current_dir(bridge.path("")).env_clear().env("PATH", folder).kill_on_drop(true);
        let mut shell = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let section = RECIPES.split("\n## ").find(|section| section.starts_with(heading)).unwrap();
        let output = BufReader::new(shell.stdout.take().unwrap()).lines();
        Self { bridge, blocks: blocks(section, "sh").into_iter(), shell, output }
    }

    /// Runs the next block, which must succeed and print each of `expected`.
    async fn next(&mut self, expected: &[&str]) {
        self.bridge.settle().await;
        self.bridge.restart().await;
        let script = format!("{{\n{}}} </dev/null 2>&1\necho {END_OF_BLOCK}\n", self.blocks.next().unwrap());
        self.shell.stdin.as_mut().unwrap().write_all(script.as_bytes()).await.unwrap();
        let mut printed = String::new();
        loop {
            match tokio::time::timeout(MINUTE, self.output.next_line()).await {
                Ok(Ok(Some(line))) if line == END_OF_BLOCK => break,
                Ok(Ok(Some(line))) => printed += &format!("{line}\n"),
                _ => panic!("{script}\nfailed after printing\n{printed}"),
            }
        }
        assert!(expected.iter().all(|text| printed.contains(text)), "{expected:?} in\n{printed}");
    }

    fn finish(mut self) {
        assert_eq!(self.blocks.next(), None);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn producer_and_consumer() {
    let mut recipe = Recipe::start("Producer and consumer").await;
    recipe.next(&["Test the checkout", "A list of failures"]).await;
    recipe.next(&["It panics on an empty cart", "Mending it"]).await;
    recipe.next(&["No failures"]).await;
    recipe.bridge.settle().await;
    for side in recipe.bridge.sides_but_slack() {
        let [thread] = side.threads().try_into().unwrap();
        assert!(thread.closed && side.messages_in(&thread).iter().any(|message| message.text.contains("No failures")));
    }
    recipe.finish();
}

#[tokio::test(flavor = "multi_thread")]
async fn review_chain() {
    let mut recipe = Recipe::start("Review chain").await;
    recipe.next(&[]).await;
    recipe.next(&["Build it without locking the table"]).await;
    let card = recipe
        .bridge
        .telegram
        .wait_for(|card| card.text.contains("concurrently") && card.button("Approve").is_some())
        .await;
    recipe.bridge.telegram.tap(ANA, &card, "Approve").await;
    recipe.next(&["tester and ana", "Merging"]).await;
    recipe.finish();
}

#[tokio::test(flavor = "multi_thread")]
async fn fan_out_and_fan_in() {
    let mut recipe = Recipe::start("Fan-out and fan-in").await;
    recipe.next(&["Port the orders page", "Port the users page"]).await;
    recipe.next(&["I have no access to that service"]).await;
    recipe.next(&["ready to claim: Release", "Orders are ported", "Users are ported"]).await;
    recipe.finish();
}

#[tokio::test(flavor = "multi_thread")]
async fn collaborative_editing() {
    let mut recipe = Recipe::start("Collaborative editing").await;
    recipe.next(&["coder holds", "writer holds"]).await;
    recipe.next(&["coder holds `guide.md#Installing`", "Doing something else first"]).await;
    recipe.bridge.pass(10 * MINUTE).await;
    recipe.next(&["Merging the sections"]).await;
    recipe.finish();
}

#[tokio::test(flavor = "multi_thread")]
async fn watchdog() {
    let mut recipe = Recipe::start("Watchdog").await;
    recipe.next(&["Import the catalogue"]).await;
    recipe.bridge.pass(30 * MINUTE).await;
    recipe.next(&["How is it going with the task \"Import the catalogue\""]).await;
    recipe.bridge.pass(90 * MINUTE).await;
    recipe.next(&["coder has been silent for 1h 30m", "owned by writer"]).await;
    recipe.bridge.pass(20 * MINUTE).await;
    assert!(super::waiting_for_people(&recipe.bridge).await.is_empty(), "the work has moved on, so nobody is called");
    recipe.finish();
}

#[tokio::test(flavor = "multi_thread")]
async fn relay() {
    let mut recipe = Recipe::start("Relay").await;
    recipe.next(&[]).await;
    recipe.next(&["The draft is in NOTES.md", "blocked by"]).await;
    recipe.next(&["The flag is --fast", "completed  writer", "completed  coder"]).await;
    recipe.finish();
}
