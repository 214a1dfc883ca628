//! The Telegram fake, driven by teloxide.

use std::time::Duration;

use teloxide::prelude::*;
use teloxide::types::{InlineKeyboardButton, InlineKeyboardMarkup, InputFile, ParseMode, UpdateKind};
use teloxide::{ApiError, RequestError};

use super::{ANA, client, start};
use crate::fakes::{Author, BOT_ID, ChatKind, Fake, Ping, Platform, Right};

fn bot(fake: &Fake) -> Bot {
    fake.lift_limits();
    Bot::with_client(fake.token(), client()).set_api_url(fake.url().parse().unwrap())
}

fn approve(data: &str) -> InlineKeyboardMarkup {
    InlineKeyboardMarkup::new([[InlineKeyboardButton::callback("Approve", data)]])
}

#[tokio::test]
async fn html_and_lengths_are_checked() {
    let (fake, _) = start(Platform::Telegram);
    let (bot, chat) = (bot(&fake), ChatId(fake.add_chat(ChatKind::Group)));
    let send = |html: &str| bot.send_message(chat, html).parse_mode(ParseMode::Html);
    let refused = [
        ("free < 8%", "Unsupported start tag \"\" at byte offset 5"),
        ("<b>x</i>", "Unmatched end tag at byte offset 4"),
        ("<b>x", "Can't find end tag corresponding to start tag \"b\""),
        ("x</b>", "Unexpected end tag at byte offset 1"),
        ("<a href=\"x>y", "Unclosed start tag at byte offset 0"),
        ("<b> </b>", "text must be non-empty"),
        (&"é".repeat(4097), "message is too long"),
    ];
    for (html, why) in refused {
        let error = format!("{:#}", send(html).await.unwrap_err()).replace('\\', "");
        assert!(error.contains(why), "{error}");
    }
    let error = send("x").reply_markup(approve(&"é".repeat(33))).await.unwrap_err();
    assert!(matches!(error, RequestError::Api(ApiError::ButtonDataInvalid)));
    assert_eq!(fake.violations().len(), refused.len() + 1);

    send(&format!("<b>{}</b>", "é".repeat(4096))).await.unwrap();
    send("<a href=\"tg://user?id=501\">Ana</a> &lt;&#33; &x @everyone <code>@nobody</code>").await.unwrap();
    let seen = fake.wait_for_text("Ana").await;
    assert_eq!(seen.text, "Ana <! &x @everyone @nobody");
    assert_eq!(seen.pinged, [Ping::User(ANA), Ping::Name("everyone".into())]);
}

#[tokio::test]
async fn a_card_lives_in_a_topic() {
    let (fake, _) = start(Platform::Telegram);
    let (bot, chat) = (bot(&fake), ChatId(fake.add_chat(ChatKind::Forum)));
    let topic = bot.create_forum_topic(chat, "Plan").await.unwrap().thread_id;
    let file = InputFile::memory("steps").file_name("plan.md");
    let sent = bot.send_document(chat, file).message_thread_id(topic).disable_notification(true).await.unwrap();
    assert!(sent.document().is_some());
    let sent = bot.send_message(chat, "Ship?").message_thread_id(topic).reply_markup(approve("a")).await.unwrap();
    let card = fake.wait_for_text("Ship?").await;
    fake.say(ANA, &card, "hm");
    let tap = fake.start_tap(ANA, &card, "Approve");

    let updates = bot.get_updates().await.unwrap();
    let (UpdateKind::Message(said), UpdateKind::CallbackQuery(query)) = (&updates[0].kind, &updates[1].kind) else {
        panic!("{updates:?}")
    };
    assert!(said.reply_to_message().unwrap().forum_topic_created().is_some());
    bot.answer_callback_query(query.id.clone()).text("Approved").await.unwrap();
    assert_eq!(fake.told(tap).await.text, "Approved");
    bot.edit_message_text(chat, sent.id, "Shipped").await.unwrap();
    let again = bot.edit_message_text(chat, sent.id, "Shipped").await.unwrap_err();
    assert!(matches!(again, RequestError::Api(ApiError::MessageNotModified)));
    fake.close_thread(&card);
    let closed = bot.send_message(chat, "More").message_thread_id(topic).await.unwrap_err();
    assert!(closed.to_string().contains("TOPIC_CLOSED"));
    insta::assert_snapshot!(fake.transcript(), @"
    #1 bot in forum-1 > Plan [closed] (silent)
      <plan.md, 5 bytes>
    #2 bot in forum-1 > Plan [closed] (edited)
      Shipped
    #3 501 in forum-1 > Plan [closed]
      hm
    ");
}

#[tokio::test]
async fn updates_are_filtered_kept_and_confirmed() {
    let (fake, clock) = start(Platform::Telegram);
    let (bot, room) = (bot(&fake), fake.add_chat(ChatKind::BasicGroup));
    bot.send_message(ChatId(room), "Ship?").reply_markup(approve("a")).await.unwrap();
    let card = fake.wait_for_text("Ship?").await;
    fake.say(ANA, room, "hidden by privacy mode");
    fake.reply(Author::Anonymous, &card, "a reply");
    fake.start_tap(ANA, &card, "Approve");
    assert_eq!(bot.get_updates().await.unwrap().len(), 2);
    clock.advance(Duration::from_secs(151));
    let kept = bot.get_updates().await.unwrap();
    assert!(matches!(&kept[..], [Update { kind: UpdateKind::Message(it), .. }] if it.sender_chat.is_some()));

    let second = async {
        fake.connected().await;
        bot.get_updates().await
    };
    let (first, second) = tokio::join!(bot.get_updates().offset(kept[0].id.as_offset()).timeout(30).send(), second);
    assert!(matches!(first, Err(RequestError::Api(ApiError::TerminatedByOtherGetUpdates))));
    assert!(second.unwrap().is_empty());
    fake.repeat_last_event();
    assert_eq!(bot.get_updates().await.unwrap().len(), 1);

    let supergroup = ChatId(fake.migrate(room, true));
    let moved = bot.send_message(ChatId(room), "x").await;
    assert!(matches!(moved, Err(RequestError::MigrateToChatId(to)) if to == supergroup));
    let UpdateKind::Message(notice) = bot.get_updates().await.unwrap().remove(0).kind else { panic!("no notice") };
    assert_eq!(notice.migrate_to_chat_id(), Some(&supergroup));
    fake.set_webhook(Some("https://example.com/hook"));
    assert!(bot.get_updates().await.unwrap_err().to_string().contains("webhook is active"));
}

#[tokio::test]
async fn the_setup_can_be_inspected() {
    let (fake, _) = start(Platform::Telegram);
    let bot = bot(&fake);
    let [group, forum] = [ChatKind::Group, ChatKind::Forum].map(|kind| ChatId(fake.add_chat(kind)));
    let standing = async |chat: ChatId| bot.get_chat_member(chat, UserId(BOT_ID as u64)).await.unwrap();
    assert!(!bot.get_me().await.unwrap().can_read_all_group_messages);
    assert!(bot.get_webhook_info().await.unwrap().url.is_none());
    assert!(bot.get_chat(forum).await.unwrap().is_supergroup());
    assert!(bot.get_chat(ChatId(fake.add_chat(ChatKind::Direct(ANA)))).await.unwrap().is_private());
    assert!(standing(forum).await.is_administrator());
    assert!(standing(group).await.is_member());
    fake.revoke(group.0, Right::Send);
    assert!(standing(group).await.is_restricted());
}
