//! The inbox beside other servers on its host, and after signing out, in both browsers.

use std::sync::{Arc, Mutex};

use axum::extract::Request;
use axum::response::{Html, IntoResponse, Redirect};
use serde_json::{Value, json};

use super::chromium::Chromium;
use super::firefox::Firefox;
use crate::bridge::{Bridge, PNG, id};
use crate::web::person::{Person, captures, link_for, path_of};
use crate::web::setup;

enum Browser {
    Chromium(Chromium),
    Firefox(Firefox),
}

impl Browser {
    async fn visit(&mut self, url: &str, words: &str) {
        match self {
            Self::Chromium(browser) => browser.visit(url).await,
            Self::Firefox(browser) => browser.visit(url).await,
        }
        self.sees(words).await;
    }

    async fn sees(&mut self, words: &str) {
        match self {
            Self::Chromium(browser) => browser.sees(words).await,
            Self::Firefox(browser) => browser.sees(words).await,
        }
    }

    async fn tap(&mut self, label: &str, words: &str) {
        match self {
            Self::Chromium(browser) => browser.tap(label).await,
            Self::Firefox(browser) => browser.tap(label).await,
        }
        self.sees(words).await;
    }

    async fn eval(&mut self, expression: &str) -> Value {
        match self {
            Self::Chromium(browser) => browser.eval(expression).await,
            Self::Firefox(browser) => browser.eval(expression).await,
        }
    }

    /// Returns the link, and the address of the inbox.
    async fn sign_in(&mut self, bridge: &Bridge, name: &str) -> (String, String) {
        let link = link_for(bridge, name).await;
        self.visit(&link, "Welcome").await;
        self.tap(&format!("Sign in as {name}"), "Threads").await;
        (link, self.eval("location.href").await.as_str().unwrap().into())
    }
}

/// An agent's development server. It notes all that it is sent, and `/to/PATH` redirects to its own `/PATH`.
async fn neighbour() -> (String, Arc<Mutex<String>>) {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (url, log) = (format!("http://{}", listener.local_addr().unwrap()), Arc::<Mutex<String>>::default());
    let noted = log.clone();
    let serve = async move |request: Request| {
        *noted.lock().unwrap() += &format!("{} {:?}\n", request.uri(), request.headers());
        match request.uri().path().strip_prefix("/to") {
            Some(path) => Redirect::to(path).into_response(),
            None => Html("A shop under construction").into_response(),
        }
    };
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(serve)).into_future());
    (url, log)
}

async fn the_session_stays_with_its_bridge(bridge: &Bridge, mut browser: Browser) {
    let (shop, received) = neighbour().await;
    let plan = bridge.agent("coder").plan("Add checkout", &format!("See {shop}/preview")).await;
    let (link, home) = browser.sign_in(bridge, "dee").await;
    let scope = home.strip_prefix(&bridge.url).unwrap();

    browser.eval("void (location = document.querySelector('a[href$=preview]').href)").await;
    browser.sees("under construction").await;
    for path in ["/", "/threads", "/s/", "/to/s/", "/to/login/x", "/to/assets/live.js"] {
        browser.visit(&format!("{shop}{path}"), "under construction").await;
    }
    let known = browser.eval("JSON.stringify([document.cookie, document.referrer, {...localStorage}])").await;
    let seen = format!("{}{known}", received.lock().unwrap());
    assert!(seen.contains("crewline_last") && !seen.contains("crewline_session") && !seen.contains(scope), "{seen}");
    for [cookies] in captures(r#""cookie": "([^"]*)""#, &seen) {
        let mut replay = Person::signed_out(bridge);
        replay.cookie = cookies;
        replay.open("/").await.is(401).omits(scope);
    }

    // A second bridge, as `crewline demo` is.
    let demo = setup().start().await;
    browser.sign_in(&demo, "eve").await;
    browser.visit(&format!("{}/account", bridge.url), "dee").await;
    browser.visit(&format!("{}/account", demo.url), "eve").await;
    browser.tap("Sign out", "Sign in to crewline").await;

    browser.visit(&format!("{}/threads?q=no+such+words", bridge.url), "Nothing matches").await;
    browser.visit(&link, "That link is used up. You are signed in as dee.").await;
    // A bookmark outlives its session.
    assert_ne!(browser.sign_in(bridge, "dee").await.1, home);
    browser.visit(&format!("{home}{}", &path_of(&plan)[1..]), "Add checkout").await;
    browser.tap("Approve", "coder can go ahead").await;
    assert_eq!(bridge.events("signed_out").await.len(), 1);
}

async fn nothing_is_readable_after_signing_out(bridge: &Bridge, mut browser: Browser) {
    let coder = bridge.agent("coder");
    let file = coder.upload("shot.png", PNG).await.ok();
    coder.post("plans", json!({"title": "Secret plan", "body": "Text", "files": [id(&file)]})).await.ok();
    let (_, home) = browser.sign_in(bridge, "dee").await;
    let fetch = format!(
        "fetch('{home}files/{}', {{cache: 'force-cache'}}).then(async it => (await it.blob(), it.status))",
        id(&file)
    );
    assert_eq!(browser.eval(&fetch).await, 200);
    browser.visit(&format!("{home}account"), "Signed in on").await;
    browser.tap("Sign out", "Sign in to crewline").await;
    assert_eq!(browser.eval(&fetch).await, 401);
    browser.visit(&format!("{home}files/{}", id(&file)), "Sign in to crewline").await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn in_chromium() {
    let bridge = setup().start().await;
    the_session_stays_with_its_bridge(&bridge, Browser::Chromium(Chromium::start(&bridge).await)).await;
    let bridge = setup().start().await;
    nothing_is_readable_after_signing_out(&bridge, Browser::Chromium(Chromium::start(&bridge).await)).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Firefox"]
async fn in_firefox() {
    let bridge = setup().start().await;
    the_session_stays_with_its_bridge(&bridge, Browser::Firefox(Firefox::start(&bridge).await)).await;
    let bridge = setup().start().await;
    nothing_is_readable_after_signing_out(&bridge, Browser::Firefox(Firefox::start(&bridge).await)).await;
}
