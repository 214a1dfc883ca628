//! A household's month on the injected clock: twelve hourly agents, news that is reworded, a usage limit and a busy day.
//!
//! It is lived twice: with prechecks, labels, a budget and a limit that is named as one, and without those.

#[path = "../tests/it/bridge/mod.rs"]
pub mod bridge;
#[path = "../tests/it/fakes/mod.rs"]
pub mod fakes;

use std::collections::HashSet;
use std::ops::Range;
use std::process::ExitCode;

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use self::bridge::{Bridge, HOUR, MINUTE, Setup, eventually};
use self::fakes::Platform;

const HOURS: usize = 30 * 24;
const AGENTS: usize = 12;
const WITH_PRECHECK: usize = 8;
const PIECES: usize = 40;
const LIMITED: Range<usize> = 9 * 24 + 9..9 * 24 + 14;
/// All that the prechecks watch changes every hour, to no purpose.
const BUSY: Range<usize> = 19 * 24..20 * 24;
const WORDINGS: [&str; 3] = ["{} needs a look", "Someone should see to {}", "There is trouble with {}"];

const AGENT: &str = r#"#!/bin/sh
echo >> launches
[ ! -s limit ] || { cat limit >&2; exit 1; }
cat "$CREWLINE_AGENT.says"
"#;

struct Piece {
    name: String,
    agent: usize,
    hours: Range<usize>,
}

fn news(seed: u64) -> Vec<Piece> {
    let mut random = StdRng::seed_from_u64(seed);
    let piece = |number| {
        let start = random.random_range(1..HOURS - 24);
        let (agent, length) = (random.random_range(0..AGENTS), random.random_range(18..72));
        Piece { name: format!("matter{number:02}"), agent, hours: start..start + length }
    };
    (0..PIECES).map(piece).collect()
}

fn reported(news: &[Piece], agent: usize, hour: usize) -> Vec<&Piece> {
    news.iter().filter(|piece| piece.agent == agent && piece.hours.contains(&hour)).collect()
}

async fn household(is_aided: bool) -> Bridge {
    let mut setup = Setup::new().only(Platform::Telegram).at("2027-01-01T06:00:00Z").file("agent.sh", AGENT);
    setup = setup.team("quiet_hours = '22:00-07:00'").toml("[checkins.rounds]\nschedule = '0 * * * *'");
    for agent in 0..AGENTS {
        setup = setup.toml(&format!("[teams.shop.agents.a{agent}]\ncommand = ['./agent.sh']"));
        if is_aided && agent < WITH_PRECHECK {
            setup = setup.toml(&format!("precheck = ['cat', 'a{agent}.watched']"));
        }
    }
    setup.team(if is_aided { "budget = { launches_per_day = 80 }" } else { "" }).start().await
}

fn set_the_hour(bridge: &Bridge, news: &[Piece], hour: usize, is_aided: bool) {
    let limit = if is_aided { "You've hit your usage limit" } else { "The model said no" };
    bridge.write("limit", if LIMITED.contains(&hour) { limit } else { "" });
    for agent in 0..AGENTS {
        let pieces = reported(news, agent, hour);
        let line = |piece: &&Piece| {
            let label = if is_aided { format!("[{}] ", piece.name) } else { String::new() };
            format!("- {label}{}\n", WORDINGS[hour % WORDINGS.len()].replace("{}", &piece.name))
        };
        let report = if pieces.is_empty() { "All clear.".into() } else { pieces.iter().map(line).collect::<String>() };
        let watched = (Vec::from_iter(pieces.iter().map(|piece| &piece.name)), BUSY.contains(&hour).then_some(hour));
        bridge.write(&format!("a{agent}.says"), &report);
        bridge.write(&format!("a{agent}.watched"), &format!("{watched:?}"));
    }
}

/// The clock stands still while agents run. The end of one run may begin another, for agents that were held back.
async fn finish_runs(bridge: &Bridge) {
    let latest = async || bridge.admin().get("/v1/checkins/rounds/runs?limit=1").await.items().pop();
    let has_ended = async || {
        let before = latest().await;
        bridge.settle().await;
        (before == latest().await && before.is_none_or(|run| !run["ended_at"].is_null())).then_some(())
    };
    eventually("the runs to end", has_ended).await;
}

#[derive(Default)]
struct Month {
    launches: usize,
    /// Each has some piece that no earlier ring had.
    first_rings: usize,
    repeated_rings: usize,
    /// For the limit and the budget.
    other_rings: usize,
    missed: usize,
}

async fn live(news: &[Piece], is_aided: bool) -> Month {
    let bridge = household(is_aided).await;
    for hour in 1..=HOURS {
        set_the_hour(&bridge, news, hour, is_aided);
        // The second step lets a bundle ring.
        for step in [HOUR - 3 * MINUTE * u32::from(hour > 1), 3 * MINUTE] {
            bridge.clock.advance(step);
            finish_runs(&bridge).await;
        }
    }
    let (mut month, mut told) = (Month { launches: bridge.read("launches").len(), ..Month::default() }, HashSet::new());
    for message in bridge.telegram.messages() {
        let pieces = Vec::from_iter(news.iter().filter(|piece| message.text.contains(&piece.name)));
        let first_told = pieces.iter().filter(|piece| told.insert(&piece.name)).count();
        match (message.sound, pieces.len(), first_told) {
            (false, ..) => {}
            (_, 0, _) => month.other_rings += 1,
            (_, _, 0) => month.repeated_rings += 1,
            _ => month.first_rings += 1,
        }
    }
    Month { missed: news.len() - told.len(), ..month }
}

/// A schedule that launches every agent every hour, and rings whenever one has something to say or fails.
fn plain(news: &[Piece]) -> Month {
    let mut month = Month { launches: HOURS * AGENTS, other_rings: LIMITED.len(), ..Month::default() };
    let mut told = HashSet::new();
    for hour in (1..=HOURS).filter(|hour| !LIMITED.contains(hour)) {
        let pieces = Vec::from_iter(news.iter().filter(|piece| piece.hours.contains(&hour)));
        let is_first = pieces.iter().filter(|piece| told.insert(&piece.name)).count() > 0;
        month.first_rings += usize::from(is_first);
        month.repeated_rings += usize::from(!is_first && !pieces.is_empty());
    }
    month
}

#[tokio::main]
async fn main() -> ExitCode {
    let news = news(std::env::args().find_map(|word| word.parse().ok()).unwrap_or(1));
    let (unaided, aided) = tokio::join!(live(&news, false), live(&news, true));
    println!(
        "{PIECES} pieces of news{:>14}{:>14}{:>14}{:>14}{:>14}",
        "launches", "first rings", "repeats", "other rings", "missed"
    );
    for (name, month) in [("plain, by count", &plain(&news)), ("without the aids", &unaided), ("with them", &aided)] {
        let counts = [month.launches, month.first_rings, month.repeated_rings, month.other_rings, month.missed];
        println!("{name:17}{}", counts.map(|count| format!("{count:>14}")).concat());
    }
    println!("launches: {:.2} of those without the aids", aided.launches as f64 / unaided.launches as f64);
    let is_met =
        2 * aided.launches <= unaided.launches && aided.repeated_rings + aided.missed == 0 && aided.other_rings == 2;
    if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
