//! The fakes are strict, and real clients understand them.

mod discord;
mod slack;
mod telegram;

use std::time::Duration;

use crewline::Clock;
use serde_json::json;

use crate::fakes::{Call, ChatKind, Fake, Fault, Platform};

const ANA: i64 = 501;

fn start(platform: Platform) -> (Fake, Clock) {
    let clock = Clock::manual("2027-01-05T15:00:00Z".parse().unwrap());
    (Fake::start(platform, clock.clone()), clock)
}

fn client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().build().unwrap()
}

async fn send(client: &reqwest::Client, fake: &Fake, room: i64) -> reqwest::Result<reqwest::Response> {
    let request = match fake.platform() {
        Platform::Telegram => client
            .post(format!("{}/bot{}/sendMessage", fake.url(), fake.token()))
            .form(&[("chat_id", room.to_string().as_str()), ("text", "hello")]),
        Platform::Discord => client
            .post(format!("{}/api/v10/channels/{room}/messages", fake.url()))
            .header("authorization", format!("Bot {}", fake.token()))
            .json(&json!({"content": "hello"})),
        Platform::Slack => client
            .post(format!("{}/api/chat.postMessage", fake.url()))
            .bearer_auth(fake.token())
            .form(&[("channel", format!("C{room}").as_str()), ("text", "hello")]),
    };
    request.send().await
}

#[tokio::test]
async fn a_flood_earns_a_429_until_the_clock_moves() {
    for (platform, allowed, wait) in
        [(Platform::Telegram, 1, "1"), (Platform::Discord, 5, "5"), (Platform::Slack, 1, "1")]
    {
        let ((fake, clock), client) = (start(platform), client());
        let room = fake.add_chat(ChatKind::Group);
        for _ in 0..allowed {
            assert_eq!(send(&client, &fake, room).await.unwrap().status(), 200);
        }
        let refused = send(&client, &fake, room).await.unwrap();
        assert_eq!(refused.status(), 429);
        assert_eq!(refused.headers()["retry-after"], wait);
        clock.advance(Duration::from_secs(wait.parse().unwrap()));
        assert_eq!(send(&client, &fake, room).await.unwrap().status(), 200);
        assert_eq!(fake.violations().len(), 1);
    }
}

#[tokio::test]
async fn faults_strike_as_scripted() {
    for platform in Platform::ALL {
        let ((fake, _), client) = (start(platform), client());
        let room = fake.add_chat(ChatKind::Group);
        let send = || send(&client, &fake, room);
        fake.lift_limits();

        fake.fail_next(Call::Send, 1, Fault::ErrorPage(502));
        assert!(send().await.unwrap().text().await.unwrap().contains(fake.token()));
        fake.fail_next(Call::Send, 1, Fault::Stall);
        let release = async {
            fake.wait_until("the stalled send", || fake.calls(Call::Send) == 2).await;
            fake.stop_faults();
        };
        assert!(tokio::join!(send(), release).0.is_err());
        assert_eq!(fake.sent(), 0);

        fake.fail_next(Call::Send, 1, Fault::LostReply);
        assert!(send().await.is_err());
        assert!(fake.wait_for_text("hello").await.in_doubt);

        assert_eq!(send().await.unwrap().status(), 200);
        fake.down().await;
        assert!(send().await.is_err());
        assert!(send().await.unwrap_err().is_connect());
        fake.up();

        fake.revoke_token(true);
        let refused = send().await.unwrap();
        assert!(refused.status() == 401 || refused.text().await.unwrap().contains("invalid_auth"));
        fake.revoke_token(false);

        fake.fail_next(Call::Send, 1, Fault::RateLimit(Duration::from_secs(45)));
        assert_eq!(send().await.unwrap().headers()["retry-after"], "45");
        assert_eq!(fake.violations(), [""; 0]);
        assert_eq!(send().await.unwrap().status(), 429);
        assert_eq!((fake.violations().len(), fake.sent()), (1, 2));
    }
}

#[tokio::test]
async fn random_faults_mark_exactly_the_sends_that_their_caller_saw_fail() {
    let ((fake, clock), client) = (start(Platform::Telegram), client());
    let room = fake.add_chat(ChatKind::Group);
    fake.random_faults(7, 0.5);
    let mut failed_yet_posted = Vec::new();
    for _ in 0..16 {
        let confirmed = send(&client, &fake, room).await.is_ok_and(|response| response.status() == 200);
        failed_yet_posted.resize(fake.sent(), !confirmed);
        clock.advance(Duration::from_secs(5));
    }
    assert!(failed_yet_posted.contains(&true));
    assert_eq!(Vec::from_iter(fake.messages().iter().map(|message| message.in_doubt)), failed_yet_posted);
}
