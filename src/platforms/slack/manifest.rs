//! The app that each installation creates for itself. Slack lets only such an app read history at a useful rate.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

pub const COMMAND: &str = "/crewline";
pub const NAMES_SCOPE: &str = "users:read";

/// Each with what fails without it.
pub const SCOPES: [(&str, &str); 10] = [
    ("chat:write", "posting"),
    ("commands", "the command"),
    ("channels:history", "replies in public channels"),
    ("groups:history", "replies in private channels"),
    ("im:history", "replies in direct messages"),
    ("im:write", "direct messages"),
    ("files:read", "people's files"),
    ("files:write", "agents' files and long plans"),
    ("reactions:write", "the sign that a reply has arrived"),
    (NAMES_SCOPE, "the names of mentioned people who are not in the config"),
];

pub fn json() -> Value {
    json!({
        "display_information": {"name": "crewline"},
        "features": {
            "bot_user": {"display_name": "crewline"},
            "app_home": {"messages_tab_enabled": true, "messages_tab_read_only_enabled": false},
            "slash_commands": [{"command": COMMAND, "description": "See and steer your agents", "usage_hint": "help", "should_escape": false}],
        },
        "oauth_config": {"scopes": {"bot": SCOPES.map(|(scope, _)| scope)}},
        "settings": {
            "socket_mode_enabled": true,
            "token_rotation_enabled": false,
            "interactivity": {"is_enabled": true},
            "event_subscriptions": {"bot_events": ["message.channels", "message.groups", "message.im"]},
        },
    })
}

pub fn link() -> String {
    let manifest = utf8_percent_encode(&json().to_string(), NON_ALPHANUMERIC).to_string();
    format!("https://api.slack.com/apps?new_app=1&manifest_json={manifest}")
}
