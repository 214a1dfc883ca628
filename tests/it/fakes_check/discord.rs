//! The Discord fake, driven by serenity.

use std::time::Duration;

use serde_json::json;
use serenity::all::*;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use super::{ANA, client, start};
use crate::fakes::{BOT_ID, ChatKind, Fake, Ping, Platform, Right};

fn http(fake: &Fake) -> Http {
    fake.lift_limits();
    let builder = HttpBuilder::new(fake.token()).client(client()).application_id((BOT_ID as u64).into());
    builder.proxy(fake.url()).ratelimiter_disabled(true).build()
}

fn channel(id: i64) -> ChannelId {
    ChannelId::new(id as u64)
}

fn code<T: std::fmt::Debug>(result: serenity::Result<T>) -> isize {
    match result {
        Err(Error::Http(HttpError::UnsuccessfulRequest(response))) => response.error.code,
        other => panic!("{other:?}"),
    }
}

struct Forward(mpsc::UnboundedSender<Event>);

#[async_trait]
impl RawEventHandler for Forward {
    async fn raw_event(&self, _: Context, event: Event) {
        self.0.send(event).ok();
    }
}

async fn listen(fake: &Fake) -> (JoinHandle<serenity::Result<()>>, impl AsyncFnMut() -> Event) {
    let (forward, mut events) = mpsc::unbounded_channel();
    let intents = GatewayIntents::GUILD_MESSAGES | GatewayIntents::MESSAGE_CONTENT;
    let builder = ClientBuilder::new_with_http(http(fake), intents).raw_event_handler(Forward(forward));
    let mut client = builder.await.unwrap();
    // Serenity falls back on the real gateway when it can't ask for one.
    assert_eq!(*client.ws_url.lock().await, fake.url().replace("http", "ws"));
    let next = async move || tokio::time::timeout(Duration::from_secs(30), events.recv()).await.unwrap().unwrap();
    (tokio::spawn(async move { client.start().await }), next)
}

#[tokio::test]
async fn bodies_are_checked_and_nonces_enforced() {
    let (fake, _) = start(Platform::Discord);
    let (http, room) = (http(&fake), channel(fake.add_chat(ChatKind::Group)));
    let send = async |body| http.send_message(room, Vec::new(), &body).await;
    let button = json!({"type": 2, "style": 1, "label": "Go", "custom_id": "same"});
    assert_eq!(code(send(json!({"content": "é".repeat(2001)})).await), 50035);
    assert_eq!(code(send(json!({"content": " "})).await), 50006);
    assert_eq!(code(send(json!({"components": [{"type": 1, "components": [button, button]}]})).await), 50035);
    assert_eq!(fake.violations().len(), 3);

    let body = json!({
        "content": "> **db\\_ops** a_b `*x*` <@501> <@502> @everyone\n-# [docs](<https://example.com>)\n```sh\nls *\n```",
        "allowed_mentions": {"users": ["501"]}, "nonce": "n", "enforce_nonce": true,
    });
    assert_eq!(send(body.clone()).await.unwrap().id, send(body).await.unwrap().id);
    let [seen] = &fake.messages()[..] else { panic!("{}", fake.transcript()) };
    assert_eq!(seen.text, "db_ops a_b *x* @501 @502 @everyone\ndocs\nls *");
    assert_eq!(seen.pinged, [Ping::User(ANA)]);
    let direct = UserId::new(ANA as u64).create_dm_channel(&http).await.unwrap();
    assert_eq!(code(direct.say(&http, "hello").await), 50007);
}

#[tokio::test]
async fn threads_archive_lock_and_vanish() {
    let (fake, _) = start(Platform::Discord);
    let http = http(&fake);
    let [room, forum] = [ChatKind::Group, ChatKind::Forum].map(|kind| channel(fake.add_chat(kind)));
    let starter = room.say(&http, "card").await.unwrap();
    let open = || room.create_thread_from_message(&http, starter.id, CreateThread::new("Plan"));
    assert_eq!(open().await.unwrap().id.get(), starter.id.get());
    assert_eq!(code(open().await), 160_004);
    assert_eq!(code(forum.say(&http, "x").await), 50008);

    let first = CreateMessage::new().content("post").add_file(CreateAttachment::bytes("steps", "plan.md"));
    let post = forum.create_forum_post(&http, CreateForumPost::new("Plan", first)).await.unwrap().id;
    let seen = fake.wait_for_text("post").await;
    assert_eq!(seen.attachment.as_ref().unwrap().content, b"steps");
    let edit = || post.edit_message(&http, post.get(), EditMessage::new().content("edited"));
    fake.close_thread(&seen);
    assert_eq!(code(edit().await), 50083);
    post.say(&http, "awake").await.unwrap();
    edit().await.unwrap();
    fake.say(ANA, &seen, "last");
    let history = post.messages(&http, GetMessages::new().after(post.get())).await.unwrap();
    assert_eq!(Vec::from_iter(history.iter().map(|message| &message.content)), ["last", "awake"]);
    fake.lock_thread(&seen);
    fake.revoke(seen.room, crate::fakes::Right::Moderate);
    assert_eq!(code(post.say(&http, "x").await), 160_005);
    fake.delete_thread(&seen);
    assert_eq!(code(post.say(&http, "x").await), 10003);
}

#[tokio::test]
async fn interactions_are_answered_once_and_in_time() {
    let (fake, clock) = start(Platform::Discord);
    let (http, room) = (http(&fake), fake.add_chat(ChatKind::Group));
    channel(room)
        .send_message(&http, CreateMessage::new().button(CreateButton::new("r").label("Reply")))
        .await
        .unwrap();
    let card = fake.wait_for(|_| true).await;
    fake.start_tap_data(ANA, &card, "lost, for want of a session");
    let (_client, mut next) = listen(&fake).await;
    assert!(matches!(next().await, Event::Ready(_)));
    let mut interaction = async || match next().await {
        Event::InteractionCreate(event) => event.interaction,
        other => panic!("{other:?}"),
    };

    let act = fake.start_tap(ANA, &card, "Reply");
    let tap = interaction().await.message_component().unwrap();
    assert_eq!((tap.user.id.get(), tap.data.custom_id.as_str()), (ANA as u64, "r"));
    let input = CreateActionRow::InputText(CreateInputText::new(InputTextStyle::Short, "Answer", "text"));
    let form = CreateInteractionResponse::Modal(CreateModal::new("form", "Reply").components(vec![input]));
    tap.create_response(&http, form).await.unwrap();
    assert_eq!(code(tap.defer(&http).await), 40060);
    let opened = fake.told(act).await;
    let (told, _) = tokio::join!(fake.submit(&opened, "Redis"), async {
        let submission = interaction().await.modal_submit().unwrap();
        let ActionRowComponent::InputText(input) = &submission.data.components[0].components[0] else { panic!() };
        submission.defer_ephemeral(&http).await.unwrap();
        let echo = EditInteractionResponse::new().content(input.value.clone().unwrap());
        submission.edit_response(&http, echo).await.unwrap();
    });
    assert_eq!((told.text.as_str(), told.messages[0].only_for), ("Redis", Some(ANA)));

    let length = CreateCommandOption::new(CommandOptionType::String, "length", "How long");
    let quiet = CreateCommand::new("quiet").description("Be quiet").add_option(length);
    Command::set_global_commands(&http, vec![quiet]).await.unwrap();
    fake.start_command(ANA, room, "/quiet 2h");
    let command = interaction().await.command().unwrap();
    assert_eq!(command.data.options[0].value.as_str(), Some("2h"));
    clock.advance(Duration::from_secs(4));
    assert_eq!(code(command.defer(&http).await), 10062);
}

#[tokio::test]
async fn a_resumed_session_replays_what_it_missed() {
    let (fake, _) = start(Platform::Discord);
    let room = fake.add_chat(ChatKind::Group);
    let (_client, mut next) = listen(&fake).await;
    assert!(matches!(next().await, Event::Ready(_)));
    fake.drop_listener(true);
    fake.say(ANA, room, "while away");
    let events = [next().await, next().await];
    assert!(events.iter().any(|event| matches!(event, Event::MessageCreate(it) if it.message.content == "while away")));
    assert!(events.iter().any(|event| matches!(event, Event::Resumed(_))));
}

#[tokio::test]
async fn the_setup_can_be_inspected() {
    let (fake, _) = start(Platform::Discord);
    let (http, room) = (http(&fake), fake.add_chat(ChatKind::Group));
    fake.revoke(room, Right::Threads);
    let channel = channel(room).to_channel(&http).await.unwrap().guild().unwrap();
    let member = http.get_member(channel.guild_id, http.get_current_user().await.unwrap().id).await.unwrap();
    let rights = http.get_guild(channel.guild_id).await.unwrap().user_permissions_in(&channel, &member);
    assert!(rights.send_messages() && !rights.create_public_threads());

    let flags = async || http.get_current_application_info().await.unwrap().flags.unwrap();
    assert_eq!(flags().await, ApplicationFlags::GATEWAY_MESSAGE_CONTENT_LIMITED);
    fake.let_bot_read_everything(false);
    assert!(flags().await.is_empty());
    let (client, _) = listen(&fake).await;
    let ended = tokio::time::timeout(Duration::from_secs(30), client).await.unwrap().unwrap();
    assert!(matches!(ended, Err(Error::Gateway(GatewayError::DisallowedGatewayIntents))));
}
