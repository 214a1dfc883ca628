//! Any replica serves any call.

use futures::future::join_all;
use serde_json::json;

use crate::bridge::{ANA, Bridge, Ran, Setup, eventually, id};
use crate::fakes::{Call, Platform};

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_waiter_on_one_replica_wakes_for_what_happens_on_another() {
    let holder = Setup::new().postgres().start().await;
    let other = holder.prepare_replica();
    let (proxy, mut other) = (other.behind_proxy().await, other);
    other.launch().await;

    let plan = other.agent("coder").plan("Add checkout", "1. Ship it").await;
    let card = holder.telegram.wait_for_text("Add checkout").await;
    holder.settle().await;
    let reads = proxy.count(id(&plan));
    let coder = other.agent("coder");
    let (decided, _) = tokio::join!(coder.outcome(&plan), async {
        eventually("the waiter to read", async || (proxy.count(id(&plan)) > reads).then_some(())).await;
        holder.telegram.tap(ANA, &card, "Approve").await
    });
    assert_eq!(decided["outcome"]["by"][0], "ana");

    let tester = other.agent("tester");
    tester.notify("Here").await;
    let (mail, _) =
        tokio::join!(tester.take_mail(), async { holder.agent("coder").hand_off("tester", "Test it").await.ok() });
    assert_eq!(mail.len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn every_token_works_on_every_replica_until_it_is_revoked() {
    let first = Setup::new().postgres().start().await;
    let second = first.start_replica().await;
    assert_ne!(first.read("state/agent.token"), second.read("state/agent.token"));
    for (owner, other) in [(&first, &second), (&second, &first)] {
        other.holding(&owner.read("state/agent.token")).get("/v1/status").await.ok();
        other.holding(&owner.read("state/admin.token")).get("/v1/tokens").await.ok();
    }

    let issued = first.admin().post("/v1/tokens", json!({"team": "shop"})).await.ok();
    let holder = second.holding(issued["token"].as_str().unwrap());
    holder.get("/v1/status").await.ok();
    first.admin().post(&format!("/v1/tokens/{}/revoke", id(&issued["grant"])), json!({})).await.ok();
    holder.get("/v1/status").await.refused(401);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_sign_in_and_its_session_move_between_replicas() {
    let first = Setup::new().postgres().toml("[people.dee]").team(r#"members = ["dee"]"#).start().await;
    let second = first.start_replica().await;
    first.agent("coder").plan("Add checkout", "1. Ship it").await;
    let link = first.admin().post("/v1/logins", json!({"person": "dee"})).await.ok();
    let link = link["url"].as_str().unwrap().replace(&first.url, &second.url);

    let browser = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build().unwrap();
    let signed_in = browser.post(link).header("origin", &second.url).form(&[("", ""); 0]).send().await.unwrap();
    let cookie = signed_in.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap();
    for replica in [&first, &second] {
        let page = replica.anyone().with_header("cookie", cookie).get("/").await;
        assert!(page.body.as_str().unwrap().contains("Add checkout"), "{page:#?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn replicas_that_start_together_on_an_empty_database_number_events_without_gaps() {
    let first = Setup::new().postgres().prepare();
    let mut replicas = [first.prepare_replica(), first.prepare_replica(), first];
    join_all(replicas.iter_mut().map(Bridge::launch)).await;

    let agents = replicas.each_ref().map(|replica| replica.agent("coder"));
    let titles: Vec<_> = (0..30).map(|number| format!("Plan {number}.")).collect();
    join_all(titles.iter().zip(agents.iter().cycle()).map(|(title, agent)| agent.plan(title, title))).await;
    replicas[0].settle().await;

    let events = replicas[1].admin().get("/v1/teams/shop/events?limit=1000").await.items();
    assert!(events.len() >= 30 && events.iter().zip(1..).all(|(event, seq)| event["seq"] == seq));
    for side in replicas[0].sides() {
        for title in &titles {
            assert_eq!(side.messages().iter().filter(|card| card.text.contains(title)).count(), 1, "{title}");
        }
    }
    assert_eq!(replicas[0].discord.calls(Call::Listen), 1);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn an_idempotency_key_holds_across_replicas() {
    let first = Setup::new().postgres().start().await;
    let second = first.start_replica().await;
    let token = first.read("state/agent.token");
    let submit = async |replica: &Bridge| {
        let body = json!({"from": "coder", "title": "Which cache?"});
        replica
            .holding(&token)
            .with_header("idempotency-key", "once")
            .post("/v1/teams/shop/escalations", body)
            .await
            .ok()
    };
    let (one, other) = tokio::join!(submit(&first), submit(&second));
    assert_eq!(id(&one), id(&other));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_standby_is_ready_while_its_status_tells_of_the_holders_trouble() {
    let mut holder = Setup::new().only(Platform::Telegram).postgres().start().await;
    holder.expects_violations = true;
    let standby = holder.start_replica().await;
    eventually("a good status", async || (standby.status().await["ready"] == true).then_some(())).await;

    holder.telegram.revoke_token(true);
    holder.telegram.drop_listener(false);
    holder.readyz_becomes(503).await;
    let problem = holder.status().await["platforms"][0]["problem"].clone();
    let told = async || Some(standby.status().await).filter(|status| status["platforms"][0]["problem"] == problem);
    assert_eq!(eventually("the holder's problem", told).await["ready"], false);
    standby.anyone().get("/readyz").await.ok();
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_reload_reaches_every_replica_even_one_that_is_cut_off() {
    let first = Setup::new().postgres().start().await;
    let (second, mut third) = (first.start_replica().await, first.prepare_replica());
    let proxy = third.behind_proxy().await;
    third.launch().await;
    proxy.set(super::proxy::Network::Closed);
    third.readyz_becomes(503).await;

    for replica in [&first, &second, &third] {
        replica.edit_config("[teams.shop]", "[teams.lab]\napprovers = [\"ana\"]\n[teams.shop]");
    }
    first.reload().await.ok();
    proxy.set(super::proxy::Network::Working);
    for replica in [&second, &third] {
        let knows_lab = async || (replica.admin().get("/v1/teams/lab/agents").await.status == 200).then_some(());
        eventually("the new team", knows_lab).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn the_password_is_a_secret_and_a_database_that_refuses_stops_the_start() {
    let bridge = Setup::new().postgres().binary().prepare();
    let direct = &bridge.database.as_ref().unwrap().url;
    let mut wrong = direct.clone();
    wrong.set_password(Some("open%20sesame")).unwrap();
    // The server's refusal quotes the name.
    wrong.set_path("open%20sesame");
    bridge.edit_config(direct.as_str(), wrong.as_str());

    let ran = Ran::of(bridge.spawn("serve")).await;
    ran.exits(1);
    assert!(ran.stderr.contains("the database can't be opened") && !ran.stderr.contains("sesame"), "{ran:#?}");
}
