//! The page stays where the person is, and brings what they need next.

use serde_json::json;

use super::chromium::Chromium;
use super::forms::an_event_arrives;
use super::signed_in;
use crate::bridge::{SECOND, id};
use crate::web::deciding::permission;
use crate::web::person::{link_for, link_path, path_of};
use crate::web::setup;

/// Waits until its top is on the screen, and above the tabs.
async fn is_in_view(browser: &Chromium, selector: &str) {
    let top = format!("document.querySelector({}).getBoundingClientRect().top", json!(selector));
    browser.wait_until(&format!("{top} >= 0 && {top} < innerHeight - 90")).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn an_answer_appears_while_the_person_types_and_the_end_stays_in_view() {
    let agent = "[teams.shop.agents.coder]\ncommand = ['sh', '-c', 'while [ -e hold ]; do sleep 0.05; done; seq -f \"Line %g\" 60']";
    let bridge = setup().toml(agent).file("hold", "").start().await;
    let browser = signed_in(&bridge, "dee").await;
    browser.open("/agents").await;
    browser.fill("What should it do?", "Count").await;
    browser.tap("Ask").await;
    browser.fill("Write to coder", "And aga").await;
    std::fs::remove_file(bridge.path("hold")).unwrap();
    browser.sees("Line 60").await;
    is_in_view(&browser, "#end").await;
    assert_eq!(browser.eval("document.activeElement.value").await, "And aga");

    browser.fill("Write to coder", "in").await;
    browser.tap("Send").await;
    browser.wait_until("document.body.innerText.split('Line 60').length === 3").await;
    is_in_view(&browser, "#end").await;
    assert_eq!(browser.eval("[document.querySelector('#end textarea').value, update.hidden]").await, json!(["", true]));
    assert_eq!(bridge.events("asked").await[1]["text"], "And again");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn after_a_decision_the_next_card_is_in_view_and_its_approve_is_not_under_the_finger() {
    let bridge = setup().team("chats = []").start().await;
    let mut plans = Vec::new();
    for number in 0..8 {
        bridge.clock.advance(SECOND);
        plans.push(bridge.agent("coder").plan(&format!("Plan {number}"), "The same length").await);
    }
    let browser = signed_in(&bridge, "dee").await;
    browser.eval("addEventListener('pointerdown', tap => window.tapped = [tap.clientX, tap.clientY])").await;
    for pair in plans[3..].windows(2) {
        browser.click(&format!("//*[@id='card-{}']//button[.='Approve']", id(&pair[0]))).await;
        browser.wait_until(&format!("!document.getElementById('card-{}')", id(&pair[0]))).await;
        is_in_view(&browser, &format!("#card-{}", id(&pair[1]))).await;
        browser.eval("document.getAnimations().forEach(animation => animation.finish())").await;
        assert_eq!(
            browser.eval("document.elementFromPoint(...tapped).closest('button')?.innerText").await,
            json!(null)
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn an_urgent_item_announces_itself_on_any_page_until_it_is_dealt_with() {
    let bridge = setup().start().await;
    let coder = bridge.agent("coder");
    let urgent = async |title| coder.post("escalations", json!({"title": title, "priority": "urgent"})).await.ok();
    urgent("Known already").await;
    let browser = signed_in(&bridge, "dee").await;
    browser.open("/tasks").await;
    an_event_arrives(&bridge, &browser).await;
    assert_eq!(browser.eval("urgent.innerText").await, "");
    let fire = urgent("The site is down").await;
    browser.sees("Urgent: The site is down").await;
    coder.act(&fire, "withdraw", json!({})).await.ok();
    browser.wait_until("urgent.innerText === ''").await;
    urgent("The disk is full").await;
    browser.tap("Urgent: The disk is full").await;
    browser.sees("Acknowledge").await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn fifteen_permissions_take_two_taps_and_one_that_comes_later_is_left_out() {
    let bridge = setup().team("chats = []").start().await;
    let coder = bridge.agent("coder");
    let mut asked = Vec::new();
    for number in 0..15 {
        bridge.clock.advance(SECOND);
        asked.push(permission(&coder, &format!("make part{number}")).await);
        coder.plan(&format!("Plan {number}"), "Wait").await;
    }
    let browser = signed_in(&bridge, "dee").await;
    browser.tap("Tick all 15").await;
    let late = permission(&coder, "rm -r data").await;
    browser.sees("Tick all 16").await;
    browser.tap("Allow the ticked").await;
    browser.sees("Allowed 15.").await;
    for request in &asked {
        assert_eq!(coder.read(request).await["state"], "approved");
    }
    assert_eq!(coder.read(&late).await["state"], "open");
    assert_eq!(browser.complaints().await, json!([]));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn a_comment_appears_above_the_buttons_which_then_take_no_tap_for_a_moment() {
    let bridge = setup().start().await;
    let plan = bridge.agent("coder").plan("Drop the table", "Now").await;
    let browser = signed_in(&bridge, "dee").await;
    let is_armed = "getComputedStyle(document.querySelector('.controls')).pointerEvents === 'none'";
    browser.wait_until(&format!("!({is_armed})")).await;
    browser.devtools("Animation.setPlaybackRate", json!({"playbackRate": 0})).await;
    an_event_arrives(&bridge, &browser).await;
    assert_eq!(browser.eval(is_armed).await, false);
    bridge.agent("ops").act(&plan, "comment", json!({"text": "STOP: the backup failed"})).await.ok();
    browser.sees("STOP: the backup failed").await;
    assert_eq!(browser.eval(is_armed).await, true);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn signing_in_leads_to_the_page_that_was_asked_for_whose_wide_table_fits() {
    let bridge = setup().start().await;
    let table = "|Region|Starts on|Orders a day|Owner|Rollback|Risk|\n|-|-|-|-|-|-|\n|Canada|Monday|1,200|payments|Turn the flag off|low|";
    let plan = bridge.agent("coder").plan("Move the payments", table).await;
    let browser = Chromium::start(&bridge).await;
    browser.open(&path_of(&plan)).await;
    browser.sees("Sign in to crewline").await;
    browser.open(&link_path(&link_for(&bridge, "dee").await)).await;
    browser.tap("Sign in as dee").await;
    browser.sees("History").await;
    let fits = "(box => box.scrollWidth <= box.clientWidth)(document.querySelector('.scrolls'))";
    let label = "getComputedStyle(document.querySelector('td:last-child'), '::before').content";
    assert_eq!(browser.eval(&format!("[{fits}, {label}]")).await, json!([true, "\"Risk\""]));
}
