//! Writes the config that a test needs, and starts the bridge on it.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;

use crewline::Clock;

use super::{ANA, BEN, Bridge, CY, Database, Side, Titles};
use crate::fakes::{ChatKind, Fake, PUSHOVER_TOKEN, Pager, Pagers, Platform, SLACK_APP_TOKEN};

/// Tuesday 09:00 in the config's zone, America/Chicago.
const START: &str = "2027-01-05T15:00:00Z";

const NO_LIMITS: &str = "limits = { chat_per_second = 100000, group_per_minute = 100000, total_per_second = 100000 }";

/// By default: the open team `shop`, a Telegram forum and a channel on each of the others, no rate limits, and a manual clock.
pub struct Setup {
    start: String,
    chat_kinds: [ChatKind; 2],
    platforms: Vec<Platform>,
    server: String,
    people: Vec<(i64, String)>,
    team: String,
    rest: String,
    files: Vec<(String, String)>,
    limited: bool,
    as_binary: bool,
    database: fn() -> Option<Arc<Database>>,
}

/// A file that starts with `#!` is made executable.
pub(super) fn write(path: &Path, content: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, content).unwrap();
    let mode = if content.starts_with("#!") { 0o750 } else { 0o640 };
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(mode)).unwrap();
}

impl Default for Setup {
    fn default() -> Self {
        Self::new()
    }
}

impl Setup {
    pub fn new() -> Self {
        Self {
            start: START.into(),
            chat_kinds: [ChatKind::Forum, ChatKind::Group],
            platforms: Platform::ALL.into(),
            server: String::new(),
            people: Vec::new(),
            team: String::new(),
            rest: String::new(),
            files: Vec::new(),
            limited: false,
            as_binary: false,
            database: Database::if_asked_for,
        }
    }

    /// Where the clock starts, in RFC 3339.
    pub fn at(self, start: &str) -> Self {
        Self { start: start.into(), ..self }
    }

    pub fn chats(self, telegram: ChatKind, discord: ChatKind) -> Self {
        Self { chat_kinds: [telegram, discord], ..self }
    }

    /// Leaves the other platforms out of the config.
    pub fn only(self, platform: Platform) -> Self {
        Self { platforms: vec![platform], ..self }
    }

    pub fn without(mut self, platform: Platform) -> Self {
        self.platforms.retain(|other| *other != platform);
        self
    }

    /// Keys for the section of ana, ben or cy.
    pub fn person(mut self, user: i64, keys: &str) -> Self {
        self.people.push((user, format!("{keys}\n")));
        self
    }

    /// Gives the person a pager, and points the bridge at the fakes of them.
    pub fn pager(self, user: i64, pager: Pager) -> Self {
        let sections = if self.rest.contains("$PAGER_SECTIONS") { "" } else { "$PAGER_SECTIONS" };
        self.person(user, &pager.key(user)).toml(sections).file("pushover.token", PUSHOVER_TOKEN)
    }

    /// Keys for `[server]`. `$PAGERS` stands for the address of the pagers' fakes.
    pub fn server(self, keys: &str) -> Self {
        Self { server: format!("{}\n{keys}", self.server), ..self }
    }

    /// Keys for `[teams.shop]`, which replace the usual `chats`, `approvers` and `members`.
    /// Here and in [`Setup::toml`], `$TELEGRAM`, `$DISCORD` and `$SLACK` stand for the chats' ids.
    pub fn team(self, keys: &str) -> Self {
        Self { team: format!("{}\n{keys}", self.team), ..self }
    }

    /// More sections.
    pub fn toml(self, sections: &str) -> Self {
        Self { rest: format!("{}\n{sections}", self.rest), ..self }
    }

    /// A file beside the config.
    pub fn file(mut self, name: &str, content: &str) -> Self {
        self.files.push((name.into(), content.into()));
        self
    }

    /// Keeps the platforms' rate limits, in the bridge and in the fakes.
    pub fn rate_limited(self) -> Self {
        Self { limited: true, ..self }
    }

    /// Runs the built binary, on the machine's clock. Its log is `serve.log`.
    pub fn binary(self) -> Self {
        Self { as_binary: true, ..self }
    }

    /// For a test of SQLite itself. Others run on whichever database the suite does.
    pub fn sqlite(self) -> Self {
        Self { database: || None, ..self }
    }

    /// For a test with replicas. Mark it `#[ignore]`, since plain `cargo test` has no server.
    pub fn postgres(self) -> Self {
        Self { database: || Some(Database::required()), ..self }
    }

    pub async fn start(self) -> Bridge {
        let mut bridge = self.prepare();
        bridge.launch().await;
        bridge
    }

    /// Everything but the start, so that a platform can be broken first. [`Bridge::resume`] starts it.
    pub fn prepare(self) -> Bridge {
        let clock = if self.as_binary { Clock::system() } else { Clock::manual(self.start.parse().unwrap()) };
        let titles = Titles::default();
        let side = |platform, kind| {
            let fake = Fake::start(platform, clock.clone());
            if !self.limited {
                fake.lift_limits();
            }
            if self.as_binary && !self.limited {
                fake.lift_deadlines();
            }
            Side { room: fake.add_chat(kind), fake, titles: titles.clone() }
        };
        let (telegram, discord) =
            (side(Platform::Telegram, self.chat_kinds[0]), side(Platform::Discord, self.chat_kinds[1]));
        let (slack, dir) = (side(Platform::Slack, ChatKind::Group), tempfile::tempdir().unwrap());
        let bridge = Bridge {
            pagers: Pagers::start(clock.clone()),
            clock,
            telegram,
            discord,
            slack,
            url: String::new(),
            expects_violations: false,
            environment: Vec::new(),
            program: std::env::var_os("CREWLINE_TEST_PROGRAM").unwrap_or(env!("CARGO_BIN_EXE_crewline").into()).into(),
            running: None,
            port: None,
            as_binary: self.as_binary,
            dir,
            database: (self.database)(),
        };
        bridge.write("crewline.toml", &self.config(&bridge));
        self.files.iter().for_each(|(name, content)| bridge.write(name, content));
        bridge
    }

    fn config(&self, bridge: &Bridge) -> String {
        let mut config = format!(
            "timezone = \"America/Chicago\"\n\n[server]\nlisten = \"127.0.0.1:0\"\nstate_dir = \"state\"{}\n",
            self.server
        );
        if let Some(database) = &bridge.database {
            config += &format!("database = \"{}\"\n", database.url);
        }
        let mut chats = Vec::new();
        for side in bridge.sides().iter().filter(|side| self.platforms.contains(&side.platform())) {
            let name = side.name();
            let limits = if self.limited { "" } else { NO_LIMITS };
            bridge.write(&format!("{name}.token"), side.token());
            config += &format!("\n[{name}]\ntoken_file = \"{name}.token\"\napi_url = \"{}\"\n{limits}\n", side.url());
            if side.is_slack() {
                bridge.write("slack.app_token", SLACK_APP_TOKEN);
                config += "app_token_file = \"slack.app_token\"\n";
            }
            chats.push(format!("{{ {name} = {} }}", side.written_room(side.room)));
        }
        for (name, id) in [("ana", ANA), ("ben", BEN), ("cy", CY)] {
            config += &format!("\n[people.{name}]\ntelegram = {id}\ndiscord = {id}\n");
            if self.platforms.contains(&Platform::Slack) {
                config += &format!("slack = \"U{id}\"\n");
            }
            config.extend(self.people.iter().filter(|(user, _)| *user == id).map(|(_, keys)| keys.as_str()));
        }
        config += "\n[teams.shop]\n";
        for (key, usual) in
            [("chats", chats.join(", ").as_str()), ("approvers", r#""ana", "ben""#), ("members", r#""cy""#)]
        {
            if !self.team.lines().any(|line| line.trim_start().starts_with(&format!("{key} ="))) {
                config += &format!("{key} = [{usual}]\n");
            }
        }
        let config = format!("{config}{}\n{}\n", self.team, self.rest);
        let config =
            config.replace("$PAGER_SECTIONS", &bridge.pagers.sections()).replace("$PAGERS", &bridge.pagers.url);
        let fill = |config: String, side: &Side| {
            config.replace(&format!("${}", side.name().to_uppercase()), &side.written_room(side.room))
        };
        bridge.sides().iter().fold(config, fill)
    }
}
