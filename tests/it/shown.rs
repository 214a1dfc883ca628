//! Text reads as it was written, on every surface.

mod signs;
mod terminal;

use regex::Regex;
use serde_json::{Value, json};

use crate::bridge::{Bridge, Setup};
use crate::hooks::{changed, open_card};
use crate::web::person::Person;

fn with_dee() -> Setup {
    Setup::new().team("members = ['dee']").toml("[people.dee]")
}

/// The lines that each surface shows of the newest request's body, without the blank ones.
async fn body_everywhere(bridge: &Bridge, person: &Person, request: &Value) -> Vec<(&'static str, Vec<String>)> {
    let lines = |text: &str| text.lines().filter(|line| !line.trim().is_empty()).map(Into::into).collect::<Vec<_>>();
    let html = person.read(request).await.html;
    let frame = Regex::new(r#"(?s)<div class="quoted.*?<footer"#).unwrap().find(&html).expect(&html).as_str();
    let frame = frame.trim_end_matches("<footer").replace("</p>", "\n");
    let words = Regex::new(r#"<span class="language">[^<]*|<[^>]*>"#).unwrap().replace_all(&frame, "");
    let words = words.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"").replace("&amp;", "&");
    let mut surfaces = vec![("the web", lines(&words))];
    for side in bridge.sides() {
        let card = side.card(request).await;
        let before = side.messages().into_iter().rev().skip_while(|message| message.id != card.id).skip(1);
        let mut parts: Vec<_> = before.take_while(|message| message.text.starts_with("📄")).collect();
        parts.reverse();
        parts.push(card);
        let is_own = |line: &String| line.starts_with(['📋', '🔐', '📄', '⏳']) || line.starts_with("shop · ");
        surfaces.push((
            side.name(),
            parts.iter().flat_map(|part| lines(&part.text)).filter(|line| !is_own(line)).collect(),
        ));
    }
    surfaces
}

#[tokio::test(flavor = "multi_thread")]
async fn paths_commands_and_every_script_read_as_typed() {
    let bridge = with_dee().start().await;
    let dee = Person::named(&bridge, "dee").await;
    let lines = [
        "rm -rf /srv/*/tmp/*",
        "2*3*4 and x**2 + y**2",
        "cp src/**.js lib/**.js",
        "Edit __init__.py",
        "rm -rf __pycache__",
        "Delete __pycache__ too",
        "rm -rf **/build/** and ls *test*",
        r"copy \\nas\share\*.bak C:\Users\_old",
        r"find . -exec grep a\.b {} \;",
        "ภาษา\u{200b}ไทย שלום!\u{200f} 葛\u{e0100}城 می\u{200c}شود",
    ];
    let plan = bridge.agent("coder").plan("Tidy", &lines.join("\n\n")).await;
    let page = dee.read(&plan).await;
    let card = page.html.split("Markdown source").next().unwrap();
    for line in lines {
        assert!(card.contains(line), "{line} in {card}");
        for side in bridge.sides() {
            assert!(side.card(&plan).await.text.contains(line), "{line} in {}", side.card(&plan).await.text);
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_placeholder_for_a_key_is_no_secret() {
    let agents = "open = true\n[teams.shop.agents.local]\nurl = 'http://127.0.0.1:1'\nkey_env = 'LOCAL_KEY'\n\
        [teams.shop.agents.shell]\ncommand = ['sh', '-c', 'echo $MODELS, $LOCAL_KEY.']";
    let mut bridge = Setup::new().team(agents).binary().prepare();
    bridge.environment.extend([("LOCAL_KEY", "ollama".into()), ("MODELS", "/srv/ollama".into())]);
    bridge.launch().await;
    let plan = bridge.agent("coder").plan("Free space", "Delete ~/.ollama/models").await;
    assert!(bridge.telegram.card(&plan).await.text.contains("~/.ollama/models"));
    assert_eq!(bridge.run("talk --as coder shell Hello").await.exits(0), "/srv/ollama, .");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_notice_is_read_without_its_colours_and_stored_whole_and_a_plan_loses_nothing() {
    let bridge = with_dee().start().await;
    let (coder, text) = (bridge.agent("coder"), "Tests \x1b[31mfailed\x1b[0m");
    coder.notify(text).await;
    let plan = coder.plan("Fix", &format!("Drop it all\n</think>\n{text}")).await;
    for side in bridge.sides() {
        assert_eq!(side.wait_for_text("📣").await.text.lines().nth(1), Some("Tests failed"));
        let card = side.card(&plan).await.text;
        assert!(card.contains("Drop it all") && card.contains("Tests failed"), "{card}");
    }
    Person::named(&bridge, "dee").await.open("/").await.says("Tests failed");
    assert_eq!(bridge.events("notice").await[0]["text"], text);
}

#[tokio::test(flavor = "multi_thread")]
async fn people_read_a_models_answer_without_its_reasoning_however_it_was_started() {
    let whole = "Perhaps say URGENT? No.\n</think>\n\nAll \x1b[32mgreen\x1b[0m";
    let agents = "open = true\n[teams.shop.agents.launched]\ncommand = ['cat', 'reply.txt']";
    let bridge = Setup::new().team(agents).file("reply.txt", whole).start().await;
    let _worker = bridge.spawn("worker --as worked --once -- cat reply.txt");
    bridge.agent("worked").notify("Here").await;
    let coder = bridge.agent("coder");
    for agent in ["launched", "worked"] {
        let outcome = &coder.outcome(&coder.hand_off(agent, "Test").await.ok()).await["outcome"];
        assert_eq!((&outcome["text"], &outcome["output"]), (&json!("All green"), &json!(whole)));
        assert!(bridge.discord.wait_for_text(&format!("{agent} completed it")).await.text.ends_with("it\nAll green"));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_hook_event_with_half_a_character_still_becomes_a_card() {
    let bridge = Bridge::start().await;
    let event = changed("permission-request.bash", json!({"tool_input": {"command": "echo HALF"}})).to_string();
    let event = event.replace("HALF", r"\ud83d");
    let hook = bridge.run_with_input("hook --config crewline.toml", &event);
    let allow = async {
        bridge.telegram.tap(crate::bridge::ANA, &open_card(&bridge.telegram, "echo \u{fffd}").await, "Allow").await
    };
    assert!(tokio::join!(hook, allow).0.exits(0).contains("\"allow\""));
}
