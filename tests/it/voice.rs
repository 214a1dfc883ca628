//! Voice notes, from people and from the bridge.

use axum::extract::Multipart;
use axum::http::HeaderMap;
use axum::{Json, Router, routing};
use serde_json::json;

use crate::bridge::{ANA, Bridge, MINUTE, Setup, eventually};
use crate::fakes::{ChatKind, Composed, Right};
use crate::replies::question;

fn hearing_with(script: &str) -> Setup {
    Setup::new()
        .toml("[transcription]\ncommand = ['./hear.sh', '{file}']")
        .file("hear.sh", &format!("#!/bin/sh\n{script}"))
}

#[tokio::test(flavor = "multi_thread")]
async fn a_voice_note_answers_with_what_was_heard_and_never_approves() {
    let bridge = hearing_with("cat \"$1\"").start().await;
    let coder = bridge.agent("coder");
    for side in bridge.sides() {
        let (question, card) = question(&bridge, &side).await;
        let sent = side.answer_with(ANA, &card, Composed::voice(b" Use *Redis*,\n please [BLANK_AUDIO]")).await;
        let outcome = &coder.outcome(&question).await["outcome"];
        assert_eq!(outcome["text"], "Use *Redis*, please");
        assert!(outcome["files"][0]["media_type"].as_str().unwrap().starts_with("audio/"), "{outcome}");
        assert_eq!(side.wait_for_text("🎙 I heard:\nUse *Redis*, please").await.thread, sent.thread);
        coder.take_mail().await;

        let plan = coder.plan("Ship", side.name()).await;
        side.reply_with(ANA, &side.card(&plan).await, Composed::voice(b"Approve"));
        assert_eq!(coder.take_mail().await[0]["kind"], "comment");
        assert_eq!(coder.read(&plan).await["state"], "open");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn without_words_the_person_is_told_and_the_question_stays_open() {
    for (setup, why) in [
        (Setup::new(), "has no [transcription]"),
        (hearing_with("echo 'no model' >&2; exit 3"), "exit 3: no model"),
        (hearing_with("true"), "empty output"),
        (hearing_with("echo; echo ' [BLANK_AUDIO]'"), "no speech"),
        (hearing_with("echo '[00:00:00.000 --> 00:00:02.000]  (wind blowing) *sighs* ♪ .'"), "no speech"),
    ] {
        let bridge = setup.start().await;
        for side in bridge.sides() {
            let (question, card) = question(&bridge, &side).await;
            let told = side.reply_to(&side.reply_with(ANA, &card, Composed::voice(b"OggS"))).await;
            assert!(told.text.contains(why) && told.text.to_lowercase().contains("type it"), "{}", told.text);
            assert_eq!(bridge.agent("coder").read(&question).await["state"], "open");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_transcriber_that_hangs_holds_up_only_its_speakers_tap_and_is_given_up() {
    let bridge = hearing_with("touch started; exec sleep 600").start().await;
    let (coder, side) = (bridge.agent("coder"), &bridge.telegram);
    let plan = coder.plan("Ship", "Today").await;
    let card = side.card(&plan).await;
    let sent = side.reply_with(ANA, &card, Composed::voice(b"OggS"));
    eventually("the transcriber", async || bridge.path("started").exists().then_some(())).await;
    assert!(side.tap(ANA, &card, "Approve").await.text.contains("still on its way"));
    side.tap(crate::bridge::BEN, &card, "Approve").await;
    assert_eq!(coder.read(&plan).await["state"], "approved");
    bridge.clock.advance(2 * MINUTE);
    assert!(side.reply_to(&sent).await.text.contains("timed out after 2m"));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_endpoint_gets_the_recording_the_model_and_the_key() {
    let transcribe = async |headers: HeaderMap, mut form: Multipart| {
        let mut heard = vec![format!("key {}", headers["authorization"] == "Bearer CANARY-key-0123456789")];
        while let Some(field) = form.next_field().await.unwrap() {
            let extension = field.file_name().and_then(|name| name.rsplit('.').next()).unwrap_or("text").to_owned();
            heard.push(format!("{} {extension} {}", field.name().unwrap().to_owned(), field.text().await.unwrap()));
        }
        Json(json!({"text": heard.join(", ")}))
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let keys = format!(
        "[transcription]\nurl = 'http://{}/v1'\nmodel = 'whisper-1'\nkey_env = 'EAR_KEY'",
        listener.local_addr().unwrap()
    );
    tokio::spawn(
        axum::serve(listener, Router::new().route("/v1/audio/transcriptions", routing::post(transcribe))).into_future(),
    );
    let mut bridge = Setup::new().toml(&keys).binary().prepare();
    bridge.environment.push(("EAR_KEY", "CANARY-key-0123456789".into()));
    bridge.launch().await;

    let (question, card) = question(&bridge, &bridge.discord).await;
    bridge.discord.reply_with(ANA, &card, Composed::voice(b"sound"));
    assert_eq!(
        bridge.agent("coder").outcome(&question).await["outcome"]["text"],
        "key true, model text whisper-1, file ogg sound"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_mistake_in_the_section_is_named() {
    for (keys, fix) in [("command = ['whisper']", "put {file}"), ("", "either `command` or `url`"), ("urll = 1", "url")]
    {
        let ran = Setup::new().toml(&format!("[transcription]\n{keys}")).prepare().run("check").await;
        assert!(ran.exits(2).is_empty() && ran.stderr.contains(fix), "{ran:?}");
    }
}

async fn with_spoken_digest(discord: ChatKind) -> Bridge {
    let checkin = "[teams.shop.agents.a]\ncommand = ['echo', 'The build is red']\n[checkins.rounds]\nagents = ['a']\nspeak = ['cat', 'opus']";
    let bridge = Setup::new().chats(ChatKind::Group, discord).toml(checkin).start().await;
    let opus = [b"OggS\0".as_slice(), &[0; 23], b"OpusHead", b"OggS\0\x04", &96_000i64.to_le_bytes()].concat();
    std::fs::write(bridge.path("opus"), opus).unwrap();
    bridge
}

#[tokio::test(flavor = "multi_thread")]
async fn a_digests_voice_note_reaches_a_forum() {
    let bridge = with_spoken_digest(ChatKind::Forum).await;
    bridge.run("checkin run rounds").await.exits(0);
    let voice = bridge.discord.wait_for(|message| message.attachment.is_some()).await;
    assert_eq!(bridge.discord.thread_of(&voice).unwrap().name, "🎙 Voice note");
}

#[tokio::test(flavor = "multi_thread")]
async fn where_voice_notes_are_barred_it_goes_as_a_file() {
    let bridge = with_spoken_digest(ChatKind::Group).await;
    bridge.sides_but_slack().iter().for_each(|side| side.revoke(side.room, Right::Speak));
    bridge.run("checkin run rounds").await.exits(0);
    for side in bridge.sides_but_slack() {
        let file = side.wait_for(|message| message.attachment.is_some()).await.attachment.unwrap();
        assert_eq!((file.name.as_str(), file.voice), ("voice.ogg", false));
    }
}
