//! What is done in a chat for being on call can be done in the web inbox.

use serde_json::json;

use super::alerts::investigating;
use super::{emergency, on_call};
use crate::bridge::{BEN, Setup};
use crate::fakes::Platform;
use crate::web::person::Person;

/// dee approves, and has no chat account.
fn with_dee() -> Setup {
    on_call().only(Platform::Telegram).team("approvers = ['ana', 'dee']").toml("[people.dee]")
}

#[tokio::test(flavor = "multi_thread")]
async fn an_urgent_notice_is_acknowledged_and_an_escalation_passed_on() {
    let bridge = with_dee().start().await;
    let (monitor, dee) = (bridge.agent("monitor"), Person::named(&bridge, "dee").await);
    monitor.post("notices", json!({"text": "The <b>disk</b> is full", "priority": "urgent"})).await.ok();
    bridge.sounding(2).await;
    let page = dee.open("/").await;
    page.omits("Nothing waits").omits("<b>disk");
    dee.send(page.form("Acknowledge")).await.says("No pager goes on").says("Nothing waits");
    bridge.sounding(0).await;
    dee.send(page.form("Acknowledge")).await.says("No team of yours is waiting");

    let raised = emergency(&monitor, "The site is down").await;
    bridge.sounding(2).await;
    dee.press(&raised, "Pass it on", &[("person", "ben")]).await.says("Passed on to ben.");
    assert_eq!(bridge.sounding(1).await[0].user, BEN);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stand_in_is_planned_shown_and_dropped() {
    let rota = "[rotas.oncall]\npeople = ['ana', 'ben']\nevery = '30d'\nfrom = '2027-01-04 09:00'";
    let bridge = with_dee().toml(rota).start().await;
    let dee = Person::named(&bridge, "dee").await;
    let form = async || dee.open("/account").await.form("Set stand-in");
    dee.send(form().await.with("oncall", "2d")).await.says("Choose someone.");
    dee.send(form().await.with("person", "cy").with("oncall", "soon")).await.says("Say when");
    let page = dee.send(form().await.with("person", "cy").with("oncall", "2027-01-18 to 2027-01-20")).await;
    page.says("ana is on call").says("Next: cy").says("cy stands in from Mon 18 Jan 00:00 until Wed 20 Jan 23:59");
    dee.send(page.form("Drop the planned stand-ins")).await.says("Next: ben").omits("cy stands in");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_alerts_page_has_the_findings_and_leads_to_their_conversation() {
    let bridge = investigating(with_dee()).start().await;
    let dee = Person::named(&bridge, "dee").await;
    let alerts = json!({"alerts": [{"status": "firing", "labels": {"alertname": "DiskFull"}}]});
    let taken = bridge.agent("sre").caller.post("/v1/teams/shop/alerts", alerts).await.ok();
    bridge.telegram.wait_for_text("The old logs fill /var.").await;
    let page = dee.read(&taken).await;
    let turn = bridge.events("completed").await[0]["request"].clone();
    assert!(page.says("The old logs fill /var.").html.contains(&format!("/requests/{}", turn.as_str().unwrap())));
    dee.press(&json!({"id": turn}), "Send", &[("text", "What would you do?")]).await;
    crate::bridge::eventually("an answer", async || bridge.events("completed").await.get(1).cloned()).await;
    assert!(bridge.read("prompt").ends_with("Message from dee:\nWhat would you do?"));
}
