//! Draws a team: its chats and what they take, its people and their accounts, quiet hours and a ladder.

use rand::Rng;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

use crate::bridge::{ANA, BEN, Bridge, CY, DEE, Setup};
use crate::checker::timeline::{Chat, Period, Person, Time, Timeline, minutes};
use crate::fakes::{ChatKind, PUSHOVER_TOKEN, Pager, Platform, SLACK_APP_TOKEN};

pub const PEOPLE: [(&str, i64); 4] = [("ana", ANA), ("ben", BEN), ("cy", CY), ("dee", DEE)];
pub const KINDS: [&str; 6] = ["notice", "plan", "permission", "review", "escalation", "handoff"];

const LADDERS: [&str; 5] = [
    "",
    r#"escalation = [{ notify = ["ana"] }, { after = "10m", notify = ["ben"] }]"#,
    r#"escalation = [{ notify = ["dee"] }, { after = "15m", notify = ["ana", "cy"] }]"#,
    r#"escalation = [{ notify = ["oncall"] }]"#,
    r#"escalation = [{ notify = ["oncall"] }, { after = "10m", notify = ["cy"] }]"#,
];
const ROTA: &str = "[rotas.oncall]\npeople = [\"ana\", \"ben\"]\nevery = \"1h\"\nfrom = \"2027-01-05 08:20\"";

/// Minutes from the start, which is 09:00 for the team.
type Hours = (i64, i64);

struct DrawnPerson {
    accounts: Vec<Platform>,
    /// Where they have opened their direct chat with the bot.
    direct: Vec<Platform>,
    prefers: Option<Platform>,
    pagers: Vec<Pager>,
    quiet: Option<Hours>,
}

pub struct Drawn {
    pub platforms: Vec<Platform>,
    chat_kinds: [ChatKind; 2],
    /// The team's chats, each with its `kinds` if it has any.
    chats: Vec<(Platform, Option<Vec<&'static str>>)>,
    people: Vec<DrawnPerson>,
    quiet: Option<Hours>,
    ladder: &'static str,
    pub urgent_per_hour: usize,
    urgent_repeats: Option<u32>,
}

fn some_of<T: Copy>(random: &mut StdRng, all: &[T], chance: f64) -> Vec<T> {
    all.iter().copied().filter(|_| random.random_bool(chance)).collect()
}

fn hours(random: &mut StdRng, chance: f64) -> Option<Hours> {
    let all = [(-60, 600), (-60, 15), (2, 40)];
    all.choose(random).copied().filter(|_| random.random_bool(chance))
}

fn written(hours: Hours) -> String {
    let [from, until] = [hours.0, hours.1].map(|minute| 9 * 60 + minute);
    format!("quiet_hours = \"{:02}:{:02}-{:02}:{:02}\"\n", from / 60, from % 60, until / 60, until % 60)
}

impl From<&mut StdRng> for Drawn {
    fn from(random: &mut StdRng) -> Self {
        let count = *[1, 1, 2, 2, 3].choose(random).unwrap();
        let mut platforms: Vec<_> = Platform::ALL.choose_multiple(random, count).copied().collect();
        platforms.sort_by_key(|platform| *platform as usize);
        let kinds = |random: &mut StdRng| Some(some_of(random, &KINDS, 0.6)).filter(|kinds| !kinds.is_empty());
        let mut chats = Vec::new();
        for platform in &platforms {
            if chats.is_empty() || random.random_bool(0.85) {
                chats.push((*platform, kinds(random).filter(|_| random.random_bool(0.3))));
            }
        }
        let is_ana_alone = chats[0].0 == Platform::Telegram && random.random_bool(0.2);
        let person = |(_, user): &(&str, i64)| {
            let mut accounts = some_of(random, &platforms, if *user == DEE { 0.4 } else { 0.85 });
            if is_ana_alone && *user == ANA && !accounts.contains(&Platform::Telegram) {
                accounts.push(Platform::Telegram);
            }
            let prefers = accounts.choose(random).copied().filter(|_| random.random_bool(0.3));
            DrawnPerson {
                direct: some_of(random, &accounts, 0.6),
                accounts,
                prefers,
                quiet: hours(random, 0.08),
                pagers: Vec::new(),
            }
        };
        let people = PEOPLE.iter().map(person).collect();
        let [telegram, discord] = [(); 2].map(|()| *[ChatKind::Group, ChatKind::Forum].choose(random).unwrap());
        Self {
            platforms,
            chat_kinds: [if is_ana_alone { ChatKind::Direct(ANA) } else { telegram }, discord],
            chats,
            people,
            quiet: hours(random, 0.25),
            ladder: LADDERS.choose(random).unwrap(),
            urgent_per_hour: *[1, 2, 6, 6].choose(random).unwrap(),
            urgent_repeats: random.random_bool(0.15).then_some(2),
        }
    }
}

impl Drawn {
    /// Two teams in five have pagers.
    pub fn add_pagers(&mut self, random: &mut StdRng) {
        let chance = if random.random_bool(0.4) { 0.3 } else { 0.0 };
        self.people.iter_mut().for_each(|it| it.pagers = some_of(random, &[Pager::Ntfy, Pager::Pushover], chance));
    }

    pub fn has_pagers(&self) -> bool {
        self.people.iter().any(|person| !person.pagers.is_empty())
    }

    pub fn has_rota(&self) -> bool {
        self.ladder.contains("oncall")
    }

    /// A bridge that is yet to be started, with the platforms' own rate limits, and what the checker needs of its config.
    pub fn prepare(&self) -> (Bridge, Timeline) {
        let mut bridge = Setup::new().sqlite().rate_limited().chats(self.chat_kinds[0], self.chat_kinds[1]).prepare();
        // The checker judges these.
        bridge.expects_violations = true;
        bridge.write("crewline.toml", &format!("{}{}", self.connections(&bridge), self.team(&bridge)));

        let start = bridge.clock.now();
        let mut timeline = Timeline {
            urgent_per_hour: self.urgent_per_hour,
            has_repeat_limit: self.urgent_repeats.is_some(),
            shifts: Vec::from_iter(self.has_rota().then_some((start, ANA))),
            ..Timeline::default()
        };
        for (platform, kinds) in &self.chats {
            let room = bridge.sides()[*platform as usize].room;
            let kinds = Some(kinds.clone().unwrap_or(KINDS.into()));
            timeline.chats.push(Chat { platform: *platform, room, owner: (room == ANA).then_some(ANA), kinds });
        }
        for (person, (_, user)) in self.people.iter().zip(PEOPLE) {
            for &platform in &person.direct {
                if !timeline.chats.iter().any(|chat| chat.platform == platform && chat.owner == Some(user)) {
                    let room = bridge.sides()[platform as usize].add_chat(ChatKind::Direct(user));
                    timeline.chats.push(Chat { platform, room, owner: Some(user), kinds: None });
                }
            }
            let quiet = person.quiet.or(self.quiet).map(|hours| period(start, hours));
            timeline.people.push(Person {
                user,
                accounts: person.accounts.clone(),
                pagers: person.pagers.clone(),
                quiet,
                away: Vec::new(),
            });
        }
        (bridge, timeline)
    }

    fn connections(&self, bridge: &Bridge) -> String {
        let mut config =
            "timezone = \"America/Chicago\"\n[server]\nlisten = \"127.0.0.1:0\"\nstate_dir = \"state\"\n".to_owned();
        for side in self.platforms.iter().map(|platform| bridge.sides()[*platform as usize].clone()) {
            config += &format!("[{0}]\ntoken_file = \"{0}.token\"\napi_url = \"{1}\"\n", side.name(), side.url());
            if side.is_slack() {
                bridge.write("slack.app_token", SLACK_APP_TOKEN);
                config += "app_token_file = \"slack.app_token\"\n";
            }
        }
        bridge.write("pushover.token", PUSHOVER_TOKEN);
        config + &bridge.pagers.sections()
    }

    /// The part of the config that a transcript shows.
    pub fn team(&self, bridge: &Bridge) -> String {
        let (sides, mut config) = (bridge.sides(), String::new());
        for (person, (name, user)) in self.people.iter().zip(PEOPLE) {
            config += &format!("[people.{name}]\n");
            for side in person.accounts.iter().map(|platform| &sides[*platform as usize]) {
                config += &format!("{} = {}\n", side.name(), side.written_user(user));
            }
            config.extend(person.prefers.map(|platform| format!("prefer = \"{}\"\n", sides[platform as usize].name())));
            config.extend(person.quiet.map(written));
            config.extend(person.pagers.iter().map(|pager| pager.key(user)));
        }
        let chat = |(platform, kinds): &(Platform, Option<Vec<&str>>)| {
            let (side, kinds) =
                (&sides[*platform as usize], kinds.as_ref().map(|kinds| format!(", kinds = {kinds:?}")));
            format!("{{ {} = {}{} }}", side.name(), side.written_room(side.room), kinds.unwrap_or_default())
        };
        let repeats = self.urgent_repeats.map(|most| format!(", urgent_repeats = {most}")).unwrap_or_default();
        config += &format!("[teams.shop]\nchats = [{}]\n", Vec::from_iter(self.chats.iter().map(chat)).join(", "));
        config += &format!("approvers = [\"ana\", \"ben\"]\nmembers = [\"cy\", \"dee\"]\n{}\n", self.ladder);
        config += &format!("limits = {{ urgent_per_hour = {}{repeats} }}\n", self.urgent_per_hour);
        // The agents only send, and the bridge's own questions about their silence are not what is drawn.
        config += "patience = { handoff = \"1d\", silence = \"1d\" }\n";
        config.extend(self.quiet.map(written));
        config + if self.has_rota() { ROTA } else { "" }
    }
}

fn period(start: Time, (from, until): Hours) -> Period {
    Period { from: start + minutes(from), until: start + minutes(until) }
}
