//! Company networks: proxies, private certificate authorities and HTTPS in front of the inbox, all on loopback.
//!
//! Those that need nginx and openssl run with `cargo test --test it networks:: -- --ignored`.

mod nginx;
mod proxy;

use serde_json::json;

use self::nginx::Nginx;
use self::proxy::Proxy;
use crate::bridge::{ANA, Bridge, Setup, eventually};
use crate::web::person::{Page, link_for, link_path};

/// A card goes out and a tap comes back, on each platform.
async fn converse(bridge: &Bridge) {
    for side in bridge.sides() {
        let plan = bridge.agent("coder").plan("Ship", side.name()).await;
        side.tap(ANA, &side.card(&plan).await, "Approve").await;
        assert_eq!(bridge.agent("coder").outcome(&plan).await["outcome"]["via"], side.name());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn each_platform_is_reached_through_its_own_socks_proxy() {
    let (mut bridge, proxy) = (Setup::new().prepare(), Proxy::start().await);
    for side in bridge.sides() {
        let only_by_proxy = side.url().replace("127.0.0.1", "platform.test");
        bridge.edit_config(
            &format!("{}\"", side.url()),
            &format!("{only_by_proxy}\"\nproxy = \"socks5h://{}\"", proxy.address),
        );
    }
    bridge.launch().await;
    converse(&bridge).await;
    let socket = bridge.slack.url().replace("http://", "");
    assert!(proxy.asked_for().contains(&socket), "the WebSocket went around it: {:?}", proxy.asked_for());
}

#[tokio::test(flavor = "multi_thread")]
async fn all_proxy_may_name_a_socks_proxy() {
    let (mut bridge, proxy) = (Bridge::start().await, Proxy::start().await);
    let (url, token) = (bridge.url.replace("127.0.0.1", "bridge.test"), bridge.admin().token);
    bridge.environment.extend([
        ("ALL_PROXY", format!("socks5h://{}", proxy.address)),
        ("CREWLINE_URL", url),
        ("CREWLINE_TOKEN", token),
    ]);
    bridge.run("status").await.exits(0);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs nginx and openssl"]
async fn a_companys_authority_is_trusted_for_calls_and_websockets_also_through_a_proxy() {
    let (mut bridge, proxy) = (Setup::new().binary().prepare(), Proxy::start().await);
    let mut fronts = Vec::new();
    for side in bridge.sides() {
        let plain = side.url().replace("http://", "");
        let front = Nginx::start(
            &bridge,
            &format!(
                "server {{ listen 443 ssl; CERTIFICATE location / {{ proxy_pass http://{plain}; proxy_http_version 1.1;
             proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection upgrade;
             sub_filter_types *; sub_filter_once off; sub_filter ws://{plain} wss://127.0.0.1:$server_port; }} }}"
            ),
        )
        .await;
        let through = if side.is_slack() { format!("\nproxy = \"http://{}\"", proxy.address) } else { String::new() };
        bridge.edit_config(&format!("{}\"", side.url()), &format!("https://127.0.0.1:{}\"{through}", front.port));
        fronts.push(front);
    }
    bridge.resume().await;
    let refusals = async || {
        (bridge.anyone().get("/readyz").await.body.to_string().matches("UnknownIssuer").count() == 3).then_some(())
    };
    eventually("each platform's certificate to be refused", refusals).await;
    bridge.stop().await;

    bridge.environment.push(("SSL_CERT_FILE", bridge.path("authority.pem").display().to_string()));
    bridge.launch().await;
    converse(&bridge).await;
    assert!(!proxy.asked_for().is_empty());
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs nginx and openssl"]
async fn the_inbox_works_behind_the_documented_nginx_block() {
    let bridge = Setup::new()
        .team("approvers = ['dee']")
        .toml("[people.dee]")
        .server("public_url = 'https://crew.example.com'")
        .start()
        .await;
    let docs = include_str!("../../../docs/web-inbox.md");
    let block = docs.split("```nginx").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
    let certificate = regex::Regex::new("(?s)ssl_certificate .*ssl_certificate_key [^;]*;").unwrap();
    let front =
        Nginx::start(&bridge, &certificate.replace(block, "CERTIFICATE").replace("http://127.0.0.1:7433", &bridge.url))
            .await;

    let authority = reqwest::Certificate::from_pem(bridge.read("authority.pem").as_bytes()).unwrap();
    let client = reqwest::Client::builder()
        .no_proxy()
        .add_root_certificate(authority)
        .redirect(reqwest::redirect::Policy::none());
    let client = client.resolve("crew.example.com", ([127, 0, 0, 1], front.port).into()).build().unwrap();
    let (origin, plan) = ("https://crew.example.com", bridge.agent("coder").plan("Ship", "Today").await);
    let post = |path: &str| client.post(format!("{origin}{path}")).header("origin", origin);
    let signed_in = Page::of(post(&link_path(&link_for(&bridge, "dee").await))).await;
    assert!(signed_in.is(303).header("set-cookie").contains("Secure"));
    let cookie = signed_in.header("set-cookie").split(';').next().unwrap();
    let form = Page::of(client.get(origin).header("cookie", cookie)).await.form("Approve");
    Page::of(post(&form.path).header("cookie", cookie).form(&form.fields)).await.is(303);
    assert_eq!(bridge.agent("coder").outcome(&plan).await["outcome"]["by"], json!(["dee"]));
}

/// The server's certificate is for 127.0.0.1, from the authority in `CREWLINE_TEST_POSTGRES_AUTHORITY`.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs a PostgreSQL server with TLS, and openssl"]
async fn a_postgres_address_verifies_as_psql_does_and_a_mistake_ends_the_start() {
    let right = std::env::var("CREWLINE_TEST_POSTGRES_AUTHORITY").unwrap();
    for (query, system, refusal) in [
        (format!("sslmode=require&sslrootcert={right}"), false, ""),
        (format!("sslmode=verify-full&sslrootcert={right}"), false, ""),
        ("sslmode=require".into(), false, ""),
        ("sslrootcert=system".into(), true, ""),
        ("sslrootcert=system".into(), false, "certificate was refused"),
        ("sslmode=require&sslrootcert=authority.pem".into(), false, "certificate was refused"),
        ("sslmode=requier".into(), false, "requier"),
        ("sslmode=disable&gssencmode=require".into(), false, "gssencmode"),
    ] {
        let mut bridge = Setup::new().postgres().binary().prepare();
        nginx::make_certificates(&bridge);
        bridge.edit_config("sslmode=disable", &query);
        bridge.environment.extend(system.then(|| ("SSL_CERT_FILE", right.clone())));
        if refusal.is_empty() {
            bridge.launch().await;
        } else {
            let ran = bridge.run("serve").await;
            assert!(ran.code != Some(0) && ran.stderr.contains(refusal), "{query}: {ran:?}");
        }
    }
}
