//! What keeps other sites, other teams and tokens out.

use reqwest::Method;
use serde_json::json;

use super::person::{Page, Person, captures, link_for, link_path, path_of};
use super::setup;

pub const PAGES: [&str; 8] = ["/", "/threads", "/tasks", "/agents", "/checkins", "/log", "/delivery", "/account"];

#[tokio::test(flavor = "multi_thread")]
async fn nothing_but_a_session_opens_a_page() {
    let bridge = setup().start().await;
    let plan = bridge.agent("coder").plan("Secret plan", "Text").await;
    let (admin, link) = (bridge.admin().token, link_path(&link_for(&bridge, "dee").await));
    for secret in ["", &admin, link.trim_start_matches("/login/")] {
        let mut person = Person::signed_out(&bridge);
        person.cookie = format!("crewline_session={secret}");
        for path in PAGES.into_iter().chain(["/changes", "/log.csv", &path_of(&plan)]) {
            let page = Page::of(person.request(Method::GET, path).bearer_auth(&admin)).await;
            page.is(401).says("Sign in to crewline").omits("shop").omits("Secret plan");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_session_is_no_token_and_no_link() {
    let bridge = setup().start().await;
    let dee = Person::named(&bridge, "dee").await;
    let secret = dee.cookie.split_once('=').unwrap().1;
    dee.open("/v1/status").await.is(401);
    bridge.holding(secret).get("/v1/status").await.refused(401);
    Page::of(Person::signed_out(&bridge).request(Method::POST, &format!("/login/{secret}"))).await.is(410);
    assert!(bridge.admin().get("/v1/nothing").await.refused(404).contains("/openapi.json"));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_cookie_is_hidden_from_scripts_and_secure_behind_https() {
    let bridge = setup().server("public_url = \"https://crew.example.com\"").start().await;
    for (origin, secure) in [(bridge.url.as_str(), false), ("https://crew.example.com", true)] {
        let link = link_path(&link_for(&bridge, "dee").await);
        let page = Page::of(Person::signed_out(&bridge).request(Method::POST, &link).header("origin", origin)).await;
        let cookie = page.is(303).header("set-cookie");
        assert!(cookie.contains("HttpOnly; SameSite=Lax") && cookie.contains("Secure") == secure, "{cookie}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_form_needs_its_own_sessions_token_and_this_sites_origin() {
    let bridge = setup().start().await;
    let coder = bridge.agent("coder");
    let plan = coder.plan("Drop the tables", "All of them").await;
    let (dee, eve) = (Person::named(&bridge, "dee").await, Person::named(&bridge, "eve").await);
    let page = dee.read(&plan).await;
    dee.send(page.form("Approve").without("csrf")).await.is(403);
    dee.send(eve.read(&plan).await.form("Approve")).await.is(403);
    dee.send(dee.open("/account").await.form("Sign out").without("csrf")).await.is(403);

    let link = link_path(&link_for(&bridge, "dee").await);
    let elsewhere = [
        ("origin", "https://other.example"),
        ("origin", "http://127.0.0.1:1"),
        ("origin", "null"),
        ("sec-fetch-site", "cross-site"),
        ("sec-fetch-site", "same-site"),
    ];
    for (name, value) in elsewhere {
        Page::of(dee.posting(&page.form("Approve")).header(name, value)).await.is(403).says("another site");
        Page::of(dee.request(Method::POST, &link).header(name, value)).await.is(403);
    }
    assert_eq!(coder.read(&plan).await["state"], "open");
    Page::of(dee.posting(&page.form("Approve")).header("origin", &bridge.url)).await.is(303);
}

#[tokio::test(flavor = "multi_thread")]
async fn only_the_bridges_own_names_are_served() {
    let bridge = setup().server("public_url = \"https://crew.example.com\"").start().await;
    let dee = Person::named(&bridge, "dee").await;
    let hosts = [("localhost:8000", 200), ("[::1]:7433", 200), ("Crew.Example.com", 200), ("other.example", 403)];
    for (host, status) in hosts.into_iter().chain([("localhost.other.example", 403), ("", 403)]) {
        Page::of(dee.request(Method::GET, "/").header("host", host)).await.is(status);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn no_get_changes_anything_and_every_page_is_confined() {
    let bridge = setup().start().await;
    let coder = bridge.agent("coder");
    let plan = coder.plan("Drop the tables", "All of them").await;
    let dee = Person::named(&bridge, "dee").await;
    let log = async || bridge.admin().get("/v1/teams/shop/events").await.items();
    let (before, approve) = (log().await, dee.read(&plan).await.form("Approve"));

    for path in PAGES.into_iter().chain([approve.path.as_str()]) {
        Page::of(dee.request(Method::HEAD, path).query(&approve.fields)).await.is(200);
        let page = Page::of(dee.request(Method::GET, path).query(&approve.fields)).await;
        let policy = page.is(200).header("content-security-policy");
        assert!(policy.starts_with("default-src 'none'") && policy.contains("frame-ancestors 'none'"), "{policy}");
        assert!(!policy.contains("unsafe") && page.header("cache-control") == "no-store");
        for [address] in captures(r#"(?:href|src)="([^"\#]+)""#, &page.html) {
            assert!(address.starts_with('/') && !address.starts_with("//"), "{address}");
            dee.open(&address).await.is(200);
        }
    }
    assert_eq!(log().await, before);
    assert_eq!(coder.read(&plan).await["state"], "open");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_person_sees_only_their_teams() {
    let bridge = setup().start().await;
    let coder = bridge.agent("coder");
    let plan = coder.plan("Secret plan", "Text").await;
    coder.post("tasks", json!({"title": "Secret task"})).await.ok();
    coder.notify("Secret news").await;
    let own = coder.post("/v1/teams/lab/plans", json!({"title": "Lab plan", "body": "Text"})).await.ok();
    let gus = Person::named(&bridge, "gus").await;

    for path in PAGES {
        gus.open(path).await.is(200).omits("Secret").omits("shop");
        gus.open(&format!("{path}?team=shop")).await.is(404);
    }
    assert_eq!(gus.read(&plan).await.is(404).html, gus.open("/requests/nosuchthing").await.html);
    for button in ["Approve", "Send comment"] {
        let mut form = gus.read(&own).await.form(button).with("text", "Hello");
        form.path = path_of(&plan);
        gus.send(form).await.is(404);
    }
    assert_eq!(coder.read(&plan).await["state"], "open");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_agents_words_stay_words_on_every_page() {
    let bridge = setup().start().await;
    let coder = bridge.agent("coder");
    let words = "</textarea><button id=x>Approve</button><img src=/x>\u{202e}";
    let plan = coder.post("plans", json!({"title": words, "body": words, "editable": true})).await.ok();
    coder.act(&plan, "revise", json!({"body": format!("{words} again")})).await.ok();
    coder.act(&plan, "comment", json!({"text": words})).await.ok();
    let question = coder.ask(words, &[words, "No"]).await;
    coder.post("tasks", json!({"title": words, "body": words})).await.ok();
    coder.notify(words).await;

    let dee = Person::named(&bridge, "dee").await;
    for path in ["/", "/threads", "/tasks", "/agents", "/log", &path_of(&plan), &path_of(&question)] {
        let page = dee.open(path).await;
        page.says("&lt;button id=x&gt;").says("⟨U+202E⟩").omits("<button id=x").omits("<img src=/x").omits("\u{202e}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_form_that_is_incomplete_or_too_large_changes_nothing() {
    let bridge = setup().start().await;
    let coder = bridge.agent("coder");
    let plan = coder.plan("Drop the tables", "All of them").await;
    let dee = Person::named(&bridge, "dee").await;
    let page = dee.read(&plan).await;
    dee.send(page.form("Approve").without("revision")).await.is(422);
    dee.send(page.form("Approve").without("action").with("action", "withdraw")).await.is(422);
    dee.send(page.form("Send feedback").with("text", " \r\n")).await.is(422).says("Write something first");
    dee.send(page.form("Approve").with("text", &"x".repeat(300_000))).await.is(422).says("256 KiB");
    dee.send(page.form("Approve").with("text", &"x".repeat(1024 * 1024))).await.is(413).says("1 MiB");
    assert_eq!(coder.read(&plan).await["state"], "open");
}
