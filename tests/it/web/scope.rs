//! Each session has its pages and its cookie under a path of its own.

use reqwest::Method;

use super::person::{Page, Person, captures, link_for, link_path, path_of};
use super::setup;
use crate::bridge::Bridge;

async fn sign_in(bridge: &Bridge, name: &str, origin: &str, cookie: &str) -> Page {
    let mut browser = Person::signed_out(bridge);
    browser.cookie = cookie.into();
    Page::of(browser.request(Method::POST, &link_path(&link_for(bridge, name).await)).header("origin", origin)).await
}

/// The name and value of each cookie that the page sets, and its path.
fn cookies(page: &Page) -> Vec<[String; 2]> {
    let lines = page.headers.get_all("set-cookie").iter();
    lines.flat_map(|line| captures("^([^;]*);.* Path=([^;]*)", line.to_str().unwrap())).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn only_a_host_with_its_own_certificate_goes_without_a_scope() {
    let addresses =
        [("https://crew.example.com", false), ("http://crew.example.com", true), ("https://localhost", true)];
    for (address, is_scoped) in addresses {
        let bridge = setup().server(&format!("public_url = '{address}'")).start().await;
        for (origin, is_scoped) in [(address, is_scoped), (&bridge.url, true)] {
            let page = sign_in(&bridge, "dee", origin, "").await;
            let home = page.is(303).header("location");
            assert_eq!((home.len() > 32, cookies(&page)[0][1].as_str()), (is_scoped, home), "{origin}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_cookies_that_other_servers_can_get_open_nothing_and_tell_no_scope() {
    let bridge = setup().start().await;
    let page = sign_in(&bridge, "dee", &bridge.url, "").await;
    let home = page.header("location");
    let [[session, _], [shared, _]] = cookies(&page).try_into().unwrap();
    let mut neighbour = Person::signed_out(&bridge);
    for cookie in [shared.clone(), format!("crewline_session={}", shared.split_once('=').unwrap().1)] {
        neighbour.cookie = cookie;
        for path in ["/", "/login", "/login/used", "/inbox", "/threads/", "/changes"] {
            let page = neighbour.open(path).await;
            assert!(page.status != 200 && !format!("{page:?}").contains(home), "{page:?}");
        }
        neighbour.open(home).await.is(401);
    }

    // A cookie that another server has added doesn't take the session's place.
    neighbour.cookie = format!("{}; {session}", Person::named(&bridge, "eve").await.cookie);
    neighbour.open(&format!("{home}account")).await.says("dee").omits("eve ");
    // But the next sign-in does, although it is not sent the session's cookie.
    assert_ne!(sign_in(&bridge, "eve", &bridge.url, &shared).await.header("location"), home);
    neighbour.open(home).await.is(401);
}

#[tokio::test(flavor = "multi_thread")]
async fn links_redirects_and_cookies_stay_in_the_scope_and_text_is_left_alone() {
    let bridge = setup().start().await;
    let words = r#"<a href="/x"> `<a src="/y">` [z](https://example.com/ "a href=\"/z")"#;
    let plan = bridge.agent("coder").plan("Add links", words).await;
    let dee = Person::named(&bridge, "dee").await;
    let home = format!("{}/", dee.scope);
    for path in super::guards::PAGES.into_iter().chain([path_of(&plan).as_str()]) {
        let page = Page::of(dee.request(Method::GET, path)).await;
        let addresses = captures(r#"="(/[^"]*)""#, &page.is(200).html);
        assert!(addresses.len() > 10 && addresses.iter().all(|[it]| it.starts_with(&home)), "{addresses:?}");
        page.omits(&format!("{home}x")).omits(&format!("{home}y")).omits(&format!("{home}z"));
    }
    for form in [dee.read(&plan).await.form("Approve"), dee.open("/account").await.form("Sign out")] {
        let page = Page::of(dee.posting(&form)).await;
        assert!(page.is(303).header("location").starts_with(&home));
        assert_eq!(cookies(&page)[0][1], home);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cookie_for_the_whole_host_is_moved_into_its_scope_by_its_own_bridge_alone() {
    let (bridge, other) = (setup().start().await, setup().start().await);
    let dee = Person::named(&bridge, "dee").await;
    let open = async |bridge| {
        let mut browser = Person::signed_out(bridge);
        browser.cookie = dee.cookie.clone();
        browser.open("/").await
    };
    let moved = [[dee.cookie.clone(), format!("{}/", dee.scope)], ["crewline_session=".into(), "/".into()]];
    assert_eq!(cookies(open(&bridge).await.is(200)), moved);
    assert!(cookies(open(&other).await.is(401)).is_empty());
}
