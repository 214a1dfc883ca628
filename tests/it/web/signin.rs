//! Getting in, and being put out.

use reqwest::Method;
use serde_json::json;

use super::person::{Page, Person, captures, link_for, link_path};
use super::setup;
use crate::api::revoking::{ended, held, stalling};
use crate::bridge::{ANA, HOUR, MINUTE, PNG, SECOND, STRANGER, Setup, id};
use crate::fakes::{Call, ChatKind, Fault};

#[tokio::test(flavor = "multi_thread")]
async fn a_link_survives_previews_and_works_once() {
    let bridge = setup().start().await;
    let (link, anyone) = (link_path(&link_for(&bridge, "Dee").await), Person::signed_out(&bridge));
    for method in [Method::GET, Method::HEAD, Method::GET] {
        assert!(
            !Page::of(anyone.request(method, &link)).await.is(200).header("set-cookie").contains("crewline_session")
        );
    }
    anyone.open(&link).await.says("Sign in as dee");

    let tries = futures::future::join_all((0..5).map(|_| Page::of(anyone.request(Method::POST, &link)))).await;
    let mut statuses: Vec<_> = tries.iter().map(|page| page.status).collect();
    statuses.sort();
    assert_eq!(statuses, [303, 410, 410, 410, 410]);
    anyone.open(&link).await.is(410).says("This link is used up").says("/login");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_used_link_leads_its_owner_back_to_the_inbox() {
    let bridge = setup().start().await;
    let link = link_for(&bridge, "dee").await;
    let dee = Person::with_link(&bridge, &link).await;
    assert_eq!(dee.open(&link_path(&link)).await.is(303).header("location"), "/");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_link_lasts_ten_minutes_and_a_session_thirty_days_across_restarts() {
    let mut bridge = setup().start().await;
    let (early, late) = (link_for(&bridge, "dee").await, link_for(&bridge, "dee").await);
    bridge.clock.advance(9 * MINUTE);
    bridge.restart().await;
    let dee = Person::with_link(&bridge, &early).await;
    bridge.clock.advance(MINUTE);
    Page::of(Person::signed_out(&bridge).request(Method::POST, &link_path(&late))).await.is(410);

    bridge.restart().await;
    bridge.clock.advance(29 * 24 * HOUR);
    dee.open("/").await.is(200);
    bridge.clock.advance(24 * HOUR);
    dee.open("/").await.is(401);
}

#[tokio::test(flavor = "multi_thread")]
async fn only_the_admin_token_asks_for_a_link_and_only_for_someone_on_a_team() {
    let bridge = setup().toml("[people.hal]").start().await;
    bridge.agent("coder").caller.post("/v1/logins", json!({"person": "dee"})).await.refused(403);
    assert!(bridge.admin().post("/v1/logins", json!({"person": "hal"})).await.refused(422).contains("on no team"));
    let typo = bridge.run("login deee").await;
    assert!(typo.exits(2).is_empty() && typo.stderr.contains("Did you mean `dee`?"), "{typo:?}");

    let dee = Person::with_link(&bridge, bridge.run("login dee").await.exits(0)).await;
    dee.open("/account").await.says("You approve for shop.");
}

#[tokio::test(flavor = "multi_thread")]
async fn someone_with_a_chat_account_gets_the_link_only_there() {
    let bridge = setup().start().await;
    let directs = bridge.sides().map(|side| (side.add_chat(ChatKind::Direct(ANA)), side));
    let ran = bridge.run("login ana --json").await;
    assert!(
        !format!("{ran:?}").contains("/login/") && ran.stderr.contains("on Telegram, Discord and Slack"),
        "{ran:?}"
    );

    for (direct, side) in directs {
        let message = side.wait_for_text("/login/").await;
        assert!(message.room == direct && !message.link_previews, "{message:?}");
        Person::with_link(&bridge, &message.text).await.open("/account").await.says("ana");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn login_in_a_direct_message_gives_a_link_at_the_public_address() {
    let bridge = setup().server("public_url = \"https://crew.example.com\"").start().await;
    for side in bridge.sides() {
        assert!(side.is_slack() || side.commands().contains(&"login".into()));
        assert!(side.command(ANA, side.room, "/login").await.text.contains("direct message"));
        let strangers = side.add_chat(ChatKind::Direct(STRANGER));
        assert!(side.command(STRANGER, strangers, "/login").await.text.contains("Not done"));
        bridge.settle().await;
        assert!(side.everything().iter().all(|message| !message.text.contains("/login/")));

        let direct = side.add_chat(ChatKind::Direct(ANA));
        side.start_command(ANA, direct, "/login");
        let message = side.wait_for_text("https://crew.example.com/login/crew_").await;
        assert_eq!(message.room, direct);
        Person::with_link(&bridge, &message.text).await.open("/").await.is(200);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn every_sign_in_is_announced_and_audited() {
    let bridge = setup().start().await;
    let link = link_path(&link_for(&bridge, "dee").await);
    let phone =
        Person::signed_out(&bridge).request(Method::POST, &link).header("user-agent", "(iPhone; like Mac OS X)");
    Page::of(phone).await.is(303);
    for side in bridge.sides() {
        let note = side.wait_for_text("dee signed in to the web inbox on iPhone").await;
        assert!(note.sound == side.is_first() && note.text.contains("the command line"), "{note:?}");
    }
    assert_eq!(bridge.events("sign_in_offered").await[0]["text"], "For dee, shown on the command line");
    assert_eq!(bridge.events("signed_in").await[0]["by"], "dee");
    Person::named(&bridge, "eve").await.open("/").await.says("dee signed in");
}

#[tokio::test(flavor = "multi_thread")]
async fn no_link_or_session_is_stored_or_logged() {
    let mut bridge = setup().binary().start().await;
    bridge.telegram.add_chat(ChatKind::Direct(ANA));
    bridge.telegram.fail_next(Call::Send, 1, Fault::MarkupRefusal);
    bridge.run("login ana").await.exits(0);
    let sent = link_path(&bridge.telegram.wait_for_text("/login/").await.text);
    let secrets = [sent, link_for(&bridge, "dee").await, Person::named(&bridge, "eve").await.cookie];
    bridge.stop().await;

    let files = std::fs::read_dir(bridge.path("state")).unwrap().map(|entry| entry.unwrap().path());
    for file in files.chain([bridge.path("serve.log")]).filter(|file| file.is_file()) {
        let content = String::from_utf8_lossy(&std::fs::read(&file).unwrap()).into_owned();
        for secret in &secrets {
            assert!(!content.contains(secret.rsplit('_').next().unwrap()), "in {}", file.display());
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_agent_cannot_pass_a_link_on() {
    let bridge = setup().start().await;
    bridge.agent("coder").notify(&format!("Sign in at {}", link_for(&bridge, "dee").await)).await;
    bridge.telegram.wait_for_text("/login/[redacted]").await;
    Person::named(&bridge, "eve").await.open("/").await.says("[redacted]").omits("crew_");
}

#[tokio::test(flavor = "multi_thread")]
async fn someone_taken_out_of_the_config_is_out_at_once_and_for_good() {
    let bridge = setup().start().await;
    let plan = bridge.agent("coder").plan("Drop the tables", "All of them").await;
    let (dee, spare) = (Person::named(&bridge, "dee").await, link_path(&link_for(&bridge, "dee").await));
    let approve = dee.read(&plan).await.form("Approve");
    bridge.edit_config("\"dee\", ", "");
    bridge.reload().await.ok();
    dee.send(approve).await.is(401);

    bridge.edit_config("\"eve\"]", "\"eve\", \"dee\"]");
    bridge.reload().await.ok();
    dee.open("/").await.is(401);
    dee.open(&spare).await.is(410);
    assert_eq!(bridge.agent("coder").read(&plan).await["state"], "open");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_session_from_the_command_line_ends_when_its_person_gets_a_chat_account() {
    let bridge = setup().start().await;
    let dee = Person::named(&bridge, "dee").await;
    bridge.edit_config("[people.dee]", "[people.dee]\ntelegram = 504");
    bridge.reload().await.ok();
    dee.open("/").await.is(401);
}

#[tokio::test(flavor = "multi_thread")]
async fn signing_out_ends_one_session_or_all() {
    let bridge = setup().start().await;
    let sign_in = async || Person::named(&bridge, "dee").await;
    let (phone, laptop, tablet) = (sign_in().await, sign_in().await, sign_in().await);
    let eve = Person::named(&bridge, "eve").await;
    phone.send(phone.open("/account").await.form("Sign out")).await;
    phone.open("/").await.is(401);
    tablet.open("/").await.is(200);

    laptop.send(laptop.open("/account").await.form("Sign out everywhere").with("everywhere", "yes")).await;
    tablet.open("/").await.is(401);
    eve.open("/").await.is(200);
    assert_eq!(bridge.events("signed_out").await.len(), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn signing_out_everywhere_cancels_a_queued_link_but_not_the_next() {
    let bridge = setup().start().await;
    let (side, direct) = (&bridge.telegram, bridge.telegram.add_chat(ChatKind::Direct(ANA)));
    side.start_command(ANA, direct, "/login");
    let ana = Person::with_link(&bridge, &side.wait_for_text("/login/").await.text).await;
    let links = || side.everything().into_iter().filter(|message| message.text.contains("/login/")).collect::<Vec<_>>();
    bridge.settle().await;

    side.down().await;
    bridge.run("login ana").await.exits(0);
    bridge.send_failed(side).await;
    ana.send(ana.open("/account").await.form("Sign out everywhere")).await.is(401);
    bridge.clock.advance(SECOND);
    bridge.run("login ana").await.exits(0);
    side.up();
    bridge.drain().await;
    assert_eq!(links().len(), 2);
    Person::with_link(&bridge, &links()[1].text).await.open("/").await.is(200);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_ended_session_hears_no_more_and_its_unfinished_form_does_nothing() {
    let bridge = setup().start().await;
    let plan = bridge.agent("coder").plan("Drop the tables", "All of them").await;
    let (stolen, own) = (Person::named(&bridge, "dee").await, Person::named(&bridge, "dee").await);
    let page = stolen.read(&plan).await;
    let [version] = captures(r#"data-version="([^"]*)""#, &page.html).pop().unwrap();
    let live = held(Page::of(stolen.request(Method::GET, &format!("/changes?since={version}")))).await;
    let approve = page.form("Approve");
    let (go_on, body) =
        stalling(url::form_urlencoded::Serializer::new(String::new()).extend_pairs(&approve.fields).finish());
    let form = stolen.request(Method::POST, &approve.path).header("content-type", "application/x-www-form-urlencoded");
    let form = held(Page::of(form.body(body))).await;

    own.send(own.open("/account").await.form("Sign out everywhere")).await;
    ended(live).await.is(401);
    go_on.send(()).unwrap();
    ended(form).await.is(401).says("Your session has ended");
    assert_eq!(bridge.agent("coder").read(&plan).await["state"], "open");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_browser_is_told_to_keep_no_file() {
    let bridge = setup().start().await;
    let file = bridge.agent("coder").upload("shot.png", PNG).await.ok();
    let page = Person::named(&bridge, "dee").await.open(&format!("/files/{}", id(&file))).await;
    assert_eq!(page.is(200).header("cache-control"), "no-store");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_public_address_with_a_path_is_refused() {
    let bridge = Setup::new().server("public_url = \"https://example.com/crew\"").prepare();
    let ran = bridge.run("check").await;
    assert!(ran.code != Some(0) && ran.stderr.contains("Leave out the path"), "{ran:?}");
}
