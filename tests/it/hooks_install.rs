//! `crewline hook install` and `uninstall`.

use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::bridge::{ANA, Bridge, Ran, Setup};
use crate::hooks::{open_card, recorded};

const SETTINGS: &str = ".claude/settings.json";
const OWN: &str = r#"{
    "env": {
        "KEY": "sk-CANARY"
    },
    "hooks": {
        "Stop": [
            {
                "hooks": [
                    {
                        "type": "command",
                        "command": "crewline notify done"
                    }
                ]
            }
        ]
    },
    "model": "opus"
}
"#;

fn json_in(bridge: &Bridge, name: &str) -> Value {
    bridge.read(name).trim_start_matches('\u{feff}').parse().unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn installing_keeps_the_rest_can_be_repeated_and_can_be_undone() {
    for saved in [OWN.to_owned(), format!("\u{feff}{}", OWN.replace('\n', "\r\n"))] {
        let bridge = Setup::new().file("dotfiles/settings.json", &saved).file(".claude/history", "").prepare();
        symlink(bridge.path("dotfiles/settings.json"), bridge.path(SETTINGS)).unwrap();
        std::fs::set_permissions(bridge.path(SETTINGS), std::fs::Permissions::from_mode(0o640)).unwrap();
        assert!(bridge.run("hook install claude --dry-run").await.exits(0).contains("+ hooks"));
        assert_eq!(bridge.read(SETTINGS), saved);

        let shown = bridge.run("hook install claude --notify-after 10m").await;
        assert!(shown.exits(0).contains("+ MCP server") && !shown.stdout.contains("CANARY"));
        let settings = json_in(&bridge, SETTINGS);
        assert_eq!(settings["hooks"]["Stop"][0]["hooks"][0]["command"], "crewline notify done");
        assert_eq!(settings["hooks"]["PreToolUse"][0]["hooks"][0]["onFailure"], "block");
        assert_eq!(json_in(&bridge, ".claude.json")["mcpServers"]["crewline"]["args"][0], "mcp");
        assert!(bridge.read(".claude/skills/crewline/SKILL.md").starts_with("---\nname: crewline"));
        assert_eq!(bridge.run("hook install claude --notify-after 10m").await.exits(0), "");

        bridge.run("hook install --timeout 2h").await.exits(0);
        let hooks = &json_in(&bridge, SETTINGS)["hooks"];
        assert_eq!((hooks["Stop"].as_array().unwrap().len(), hooks.to_string().contains("--notify-after")), (2, false));
        assert_eq!(hooks["PermissionRequest"][0]["hooks"][0]["timeout"], 7260);

        assert!(bridge.run("hook uninstall claude").await.exits(0).contains("- hooks"));
        assert_eq!(bridge.read("dotfiles/settings.json"), saved);
        assert_eq!(bridge.path(SETTINGS).metadata().unwrap().permissions().mode() & 0o777, 0o640);
        assert!(bridge.path(SETTINGS).is_symlink() && !bridge.path(".claude/skills/crewline").exists());
        assert_eq!(bridge.run("hook uninstall claude").await.exits(0), "");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_bridges_files_are_denied_wherever_they_move_and_the_users_own_rules_stay() {
    let bridge = Setup::new().prepare();
    let rule = |tool: &str, path: &str| format!("{tool}(/{})", bridge.path(path).display());
    let own = json!({"permissions": {"deny": ["WebFetch", rule("Edit", "crewline.toml")]}});
    std::fs::create_dir(bridge.path(".claude")).unwrap();
    bridge.write(SETTINGS, &own.to_string());
    let denied = || json_in(&bridge, SETTINGS)["permissions"]["deny"].as_array().unwrap().clone();
    let is_denied = |path| ["Read", "Edit"].iter().all(|tool| denied().contains(&json!(rule(tool, path))));

    assert!(bridge.run("hook install claude").await.exits(0).contains("+ deny: Read("));
    assert!(is_denied("state/**"));
    assert_eq!(json_in(&bridge, SETTINGS)["hooks"]["PreToolUse"][1]["hooks"][0].get("async"), None);
    // A state folder that holds the project can't be denied whole.
    bridge.write("crewline.toml", &bridge.read("crewline.toml").replace("\"state\"", "\".\""));
    bridge.run("hook install claude").await.exits(0);
    assert!(is_denied("admin.token") && !is_denied("state/**") && !is_denied("**"));
    bridge.run("hook uninstall claude").await.exits(0);
    assert_eq!(json_in(&bridge, SETTINGS), own);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_installed_command_works_from_another_folder_and_holds_no_token() {
    let bridge = Setup::new().file("repo/event.json", &recorded("permission-request.bash").to_string()).start().await;
    let token = bridge.agent("coder").caller.token;
    let install =
        bridge.command(&["hook", "install", "--project", "--as", "coder"]).env("CREWLINE_TOKEN", &token).spawn();
    Ran::of(install.unwrap()).await.exits(0);
    let files = [".claude/settings.local.json", ".mcp.json"];
    assert!(files.iter().all(|file| !bridge.read(file).contains(&token)) && !bridge.path(SETTINGS).exists());

    let handler = &json_in(&bridge, files[0])["hooks"]["PermissionRequest"][0]["hooks"][0];
    assert_eq!(handler["command"], env!("CARGO_BIN_EXE_crewline"));
    let args: Vec<_> = handler["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap()).collect();
    let event = std::fs::File::open(bridge.path("repo/event.json")).unwrap();
    let hook = bridge.command(&args).current_dir(bridge.path("repo")).stdin(event).spawn().unwrap();
    bridge.telegram.tap(ANA, &open_card(&bridge.telegram, "touch made.txt").await, "Allow").await;
    assert!(Ran::of(hook).await.exits(0).contains(r#""behavior":"allow""#));
}

#[tokio::test(flavor = "multi_thread")]
async fn codex_gets_a_command_line_and_keeps_its_comments() {
    for own in [
        "# mine\nmodel = \"o9\" # fast\n\n[mcp_servers.docs]\ncommand = \"docs\"\n",
        "mcp_servers = { docs = { command = \"docs\" } }\n",
    ] {
        let bridge = Setup::new().file(".codex/config.toml", own).prepare();
        bridge.run("hook install codex --as 'Tech Lead'").await.exits(0);
        let hooks = &json_in(&bridge, ".codex/hooks.json")["hooks"];
        assert!(hooks["PermissionRequest"][0]["hooks"][0]["command"].as_str().unwrap().ends_with("--as 'Tech Lead'"));
        let config: Value = toml::from_str(&bridge.read(".codex/config.toml")).unwrap();
        assert_eq!(config["mcp_servers"]["crewline"]["args"][0], "mcp");
        assert_eq!(bridge.run("hook install codex --as 'Tech Lead'").await.exits(0), "");
        bridge.run("hook uninstall codex").await.exits(0);
        assert_eq!(bridge.read(".codex/config.toml").replace(' ', ""), own.replace(' ', ""));
        assert!(!bridge.path(".codex/hooks.json").exists());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_file_that_cannot_be_understood_leaves_every_file_as_it_was() {
    for broken in ["{ // a comment\n}", "[]", &json!({"mcpServers": 3}).to_string()] {
        let bridge = Setup::new().file(SETTINGS, OWN).file(".claude.json", broken).prepare();
        let ran = bridge.run("hook install").await;
        assert!(ran.code == Some(2) && ran.stderr.contains(".claude.json can't be understood"), "{ran:?}");
        assert_eq!([bridge.read(SETTINGS), bridge.read(".claude.json")], [OWN, broken]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_team_or_name_that_would_not_work_is_refused_now() {
    let bridge = Setup::new().toml("[teams.shop.agents.coder]\n[teams.lab]").prepare();
    for (options, fix) in [("", "--team"), ("--team shop", "--as")] {
        let ran = bridge.run(&format!("hook install {options}")).await;
        assert!(ran.code == Some(2) && ran.stderr.contains(fix) && !bridge.path(SETTINGS).exists(), "{ran:?}");
    }
    bridge.run("hook install --team shop --as coder").await.exits(0);
}
