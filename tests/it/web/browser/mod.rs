//! These need `chromium`, `chromedriver`, `firefox-esr` and axe-core: `cargo test --test it web::browser -- --ignored`.

mod chromium;
mod firefox;
mod forms;
mod neighbours;
mod place;
mod tour;

use serde_json::json;

use self::chromium::Chromium;
use super::person::{Person, link_for, link_path, path_of};
use super::setup;
use crate::bridge::{Bridge, Ran, SECOND, id};

const TAB: char = '\u{e004}';
const ENTER: char = '\u{e007}';
const CONTROL: char = '\u{e009}';

const FIRST_BUTTON: &str = "document.querySelector('.controls button')";

async fn signed_in(bridge: &Bridge, name: &str) -> Chromium {
    let browser = Chromium::start(bridge).await;
    browser.open(&link_path(&link_for(bridge, name).await)).await;
    browser.tap(&format!("Sign in as {name}")).await;
    browser.sees("Threads").await;
    browser
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn a_plan_appears_by_itself_and_approve_ends_its_command() {
    let bridge = setup().start().await;
    let browser = signed_in(&bridge, "dee").await;
    browser.sees("Nothing waits for you").await;
    let waiting = bridge.spawn("plan --team shop --as coder --title 'Say hello' --body 'Print a greeting.'");
    browser.sees("Print a greeting.").await;
    assert_eq!(browser.eval("document.title").await, "(1) Inbox · crewline");

    browser.tap("Approve").await;
    browser.sees("Approved. coder can go ahead.").await;
    Ran::of(waiting).await.exits(0);
    assert_eq!(browser.eval("document.cookie").await, "");
    assert_eq!(browser.complaints().await, json!([]));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn an_update_never_moves_or_replaces_what_is_being_decided() {
    let bridge = setup().start().await;
    let coder = bridge.agent("coder");
    let plan = coder.plan("Clean up", "Drop staging").await;
    let browser = signed_in(&bridge, "dee").await;
    let approve = format!("document.querySelector('#card-{} .controls button')", id(&plan));
    let place = async || browser.eval(&format!("Math.round({approve}.getBoundingClientRect().top)")).await;
    let before = place().await;

    bridge.clock.advance(SECOND);
    coder.plan("A later plan", "It goes below").await;
    browser.sees("It goes below").await;
    assert_eq!(place().await, before);

    coder.post("escalations", json!({"title": "It would go on top", "priority": "urgent"})).await.ok();
    browser.wait_until("document.querySelector('.card.urgent') !== null").await;
    browser.sees("Urgent: It would go on top").await;
    coder.act(&plan, "revise", json!({"body": "Drop production"})).await.ok();
    browser.wait_until(&format!("{approve}.disabled")).await;
    assert!(place().await.as_i64().unwrap().abs_diff(before.as_i64().unwrap()) <= 1);
    let text = browser.eval("document.body.innerText").await.to_string();
    assert!(text.contains("Drop staging") && !text.contains("Drop production"), "{text}");

    browser.tap("Something changed · Show").await;
    browser.sees("Drop production").await;
    browser.sees("It would go on top").await;
    assert_eq!(browser.complaints().await, json!([]));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn a_button_that_has_just_appeared_takes_no_tap() {
    let bridge = setup().start().await;
    bridge.agent("coder").plan("Clean up", "Drop staging").await;
    let browser = signed_in(&bridge, "dee").await;
    browser.devtools("Animation.setPlaybackRate", json!({"playbackRate": 0})).await;
    browser.open("/").await;
    let takes_taps = format!(
        "(box => document.elementFromPoint(box.x + 20, box.y + 20) === {FIRST_BUTTON})({FIRST_BUTTON}.getBoundingClientRect())"
    );
    assert_eq!(browser.eval(&takes_taps).await, false);
    browser.devtools("Animation.setPlaybackRate", json!({"playbackRate": 1})).await;
    browser.wait_until(&takes_taps).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn what_is_typed_outlives_every_update() {
    let bridge = setup().start().await;
    let coder = bridge.agent("coder");
    let plan = coder.plan("Clean up", "Drop staging").await;
    let browser = signed_in(&bridge, "dee").await;
    browser.open(&path_of(&plan)).await;
    browser.tap("Request changes").await;
    browser.fill("What should coder change?", "Keep a").await;

    coder.act(&plan, "comment", json!({"text": "Any news?"})).await.ok();
    browser.sees("Any news?").await;
    assert_eq!(browser.eval("document.activeElement.value").await, "Keep a");
    browser.fill("What should coder change?", " backup").await;

    Person::named(&bridge, "eve").await.press(&plan, "Reject", &[]).await;
    browser.tap("Something changed · Show").await;
    browser.sees("Rejected by eve").await;
    assert_eq!(browser.eval("document.querySelector('.kept textarea').value").await, "Keep a backup");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn the_keyboard_alone_is_enough() {
    let bridge = setup().start().await;
    let coder = bridge.agent("coder");
    let plan = coder.plan("Clean up", "Drop staging").await;
    let browser = signed_in(&bridge, "dee").await;
    for keys in [TAB, ENTER, TAB, TAB] {
        browser.press(&[keys]).await;
    }
    assert_eq!(browser.eval("document.activeElement.innerText").await, "Request changes");
    for keys in [&[ENTER][..], &[TAB], &['n'], &['o'], &[CONTROL, ENTER]] {
        browser.press(keys).await;
    }
    assert_eq!(coder.outcome(&plan).await["outcome"]["text"], "no");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn a_page_rides_out_a_restart_and_closes_on_someone_who_is_removed() {
    let mut bridge = setup().start().await;
    let browser = signed_in(&bridge, "dee").await;
    bridge.stop().await;
    browser.sees("Can't reach the bridge").await;
    bridge.resume().await;
    bridge.agent("coder").notify("Back again").await;
    browser.sees("Back again").await;

    bridge.edit_config("\"dee\", ", "");
    bridge.reload().await.ok();
    browser.sees("Sign in to crewline").await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn an_update_keeps_the_readers_place_and_an_old_tab_follows_a_new_sign_in() {
    let bridge = setup().start().await;
    let coder = bridge.agent("coder");
    for nth in 0..40 {
        coder.notify(&format!("Notice {nth}")).await;
    }
    let browser = signed_in(&bridge, "dee").await;
    browser.open("/log").await;
    browser.eval("scrollTo(0, 1200)").await;
    let place =
        async || browser.eval("Math.round(document.querySelector('#entry-shop-20').getBoundingClientRect().top)").await;
    let before = place().await;
    coder.notify("One more").await;
    browser.sees("One more").await;
    assert_eq!(place().await, before);

    let old_tab = browser.new_tab().await;
    browser.open(&link_path(&link_for(&bridge, "eve").await)).await;
    browser.tap("Sign in as eve").await;
    browser.sees("Threads").await;
    browser.switch_to(&old_tab).await;
    browser.wait_until("document.querySelector('nav .last').textContent.includes('eve')").await;
}
