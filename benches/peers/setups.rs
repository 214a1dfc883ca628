//! Each contender's config and command line: one message for each text, unpaced, on loopback only.

use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::fakes::ChatKind;
use crate::stage::{APPROVER, Stage};

const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/peers");
const UNPACED: &str = "limits = { chat_per_second = 1000000, group_per_minute = 1000000, total_per_second = 1000000 }";

/// A team for each Telegram chat, and one more on Discord, so that both platforms are connected.
pub fn crewline(stage: &Stage, dir: &Path, listen: SocketAddr) -> Result<Command> {
    let mut config = format!("[server]\nlisten = \"{listen}\"\nstate_dir = \"state\"\nmerge_notices = false\n");
    for (name, fake) in [("telegram", &stage.telegram), ("discord", &stage.discord)] {
        fs::write(dir.join(name), fake.token())?;
        config += &format!("[{name}]\ntoken_file = \"{name}\"\napi_url = \"{}\"\n{UNPACED}\n", fake.url());
    }
    config += &format!("[people.ana]\ntelegram = {APPROVER}\ndiscord = {APPROVER}\n");
    let mut add_team = |name: &str, platform: &str, chat: i64| {
        config += &format!("[teams.{name}]\nchats = [{{ {platform} = {chat} }}]\napprovers = [\"ana\"]\n");
    };
    add_team("guild", "discord", stage.discord.add_chat(ChatKind::Group));
    for (index, chat) in stage.chats.iter().enumerate() {
        add_team(&format!("team{index}"), "telegram", *chat);
    }
    fs::write(dir.join("crewline.toml"), config)?;
    let program = std::env::var_os("CREWLINE_TEST_PROGRAM").unwrap_or(env!("CARGO_BIN_EXE_crewline").into());
    let mut command = Command::new(program);
    command.args(["serve", "--config", "crewline.toml"]).current_dir(dir);
    Ok(command)
}

/// Every alert is a group of its own and goes at once, through a template far lighter than the default.
pub fn alertmanager(stage: &Stage, dir: &Path, listen: SocketAddr) -> Result<Command> {
    let route = |index| json!({"receiver": format!("chat{index}"), "matchers": [format!("chat=\"{index}\"")]});
    let receiver = |(index, chat)| {
        json!({"name": format!("chat{index}"), "telegram_configs": [{
            "api_url": stage.telegram.url(),
            "bot_token": stage.telegram.token(),
            "chat_id": chat,
            "parse_mode": "HTML",
            "message": "{{ .CommonLabels.text }}",
        }]})
    };
    let config = json!({
        "route": {
            "receiver": "chat0",
            "group_by": ["..."],
            "group_wait": "0s",
            "routes": (0..stage.chats.len()).map(route).collect::<Vec<_>>(),
        },
        "receivers": stage.chats.iter().enumerate().map(receiver).collect::<Vec<_>>(),
    });
    // JSON is YAML.
    fs::write(dir.join("alertmanager.yml"), config.to_string())?;
    let mut command = Command::new(installed("prometheus-alertmanager")?);
    // Without the empty cluster address it would listen on every interface.
    command.args(["--config.file=alertmanager.yml", "--storage.path=state", "--cluster.listen-address="]);
    command.arg(format!("--web.listen-address={listen}")).current_dir(dir);
    Ok(command)
}

pub fn relay(stage: &Stage, listen: SocketAddr) -> Result<Command> {
    let mut command = Command::new(python()?);
    command.arg(format!("{HERE}/relay.py"));
    command.args([&listen.port().to_string(), &stage.telegram.url(), stage.telegram.token()]);
    command.args(stage.chats.iter().map(i64::to_string));
    Ok(command)
}

fn installed(program: &str) -> Result<PathBuf> {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let found = std::env::split_paths(&folders).map(|folder| folder.join(program)).find(|path| path.is_file());
    found.with_context(|| format!("{program} is not on PATH. docs/performance.md says how to install it"))
}

/// The interpreter of a virtual environment that holds the relay's requirements. It is made on first use.
fn python() -> Result<PathBuf> {
    let venv = Path::new(env!("CARGO_TARGET_TMPDIR")).join("relay-venv");
    let (wanted, held) = (Path::new(HERE).join("requirements.txt"), venv.join("requirements.txt"));
    let python = venv.join("bin/python");
    if fs::read(&held).ok() != Some(fs::read(&wanted)?) {
        run(Command::new(installed("python3")?).args(["-m", "venv"]).arg(&venv))?;
        run(Command::new(&python).args(["-m", "pip", "install", "--quiet", "--requirement"]).arg(&wanted))?;
        fs::copy(wanted, held)?;
    }
    Ok(python)
}

fn run(command: &mut Command) -> Result<()> {
    ensure!(command.status()?.success(), "{command:?} failed");
    Ok(())
}
