//! `crewline check` checks the config.

use std::iter::successors;

use chrono::Utc;
use chrono_tz::Tz;
use serde_json::{Value, json};

use super::output::{self, Format, columns, section};
use super::{Context, Exit, Result};
use crate::config::{Checkin, Config, Team, TeamChat};
use crate::domain::{Availability, PersonName, Rota, Time, listed, stamp};

const RUNS_SHOWN: usize = 5;

/// Check the config, and show what it sets up
///
/// It needs no running bridge and contacts nothing. A mistake is shown with its line, and exits 2.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  crewline check --config crewline.toml")]
pub struct Args {
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args, context: &Context) -> Result {
    let config = context.load_config()?;
    args.format.print(&summary(&config), |_| describe(&config))?;
    config.warnings.iter().for_each(|warning| output::note(format!("warning: {warning}")));
    Ok(Exit::Success)
}

fn summary(config: &Config) -> Value {
    let chat = |TeamChat { chat, kinds }: &TeamChat| {
        let topic = chat.topic.map(|topic| topic.to_string());
        json!({"platform": chat.platform, "chat": chat.room.to_string(), "topic": topic, "kinds": kinds})
    };
    let teams = config.teams.values().map(|team| {
        json!({
            "name": team.name,
            "timezone": team.zone,
            "chats": Value::from_iter(team.chats.iter().map(chat)),
            "approvers": team.approvers,
            "quorum": team.quorum(),
            "agents": Vec::from_iter(team.agents.keys()),
            "open": team.open,
        })
    });
    let rotas = config.rotas.iter().map(|rota| {
        let next = Value::from_iter(next_handovers(rota).map(|(at, person)| json!({"at": at, "person": person})));
        json!({"name": rota.name, "timezone": rota.zone, "on_call": on_call(rota, Utc::now()), "next_handovers": next})
    });
    let checkins = config.checkins.values().map(|checkin| {
        let (zone, runs) = next_runs(checkin, config);
        json!({"name": checkin.name, "team": checkin.team, "timezone": zone, "next_runs": runs})
    });
    json!({
        "config": config.path.as_ref().map(|path| path.to_string_lossy()),
        "listen": config.server.listen,
        "state_dir": config.server.state_dir.to_string_lossy(),
        "teams": Value::from_iter(teams),
        "rotas": Value::from_iter(rotas),
        "checkins": Value::from_iter(checkins),
        "warnings": config.warnings,
    })
}

fn describe(config: &Config) -> String {
    let verdict = match &config.path {
        Some(path) => format!("{} is valid.", path.display()),
        None => "There is no config file, so the built-in defaults apply.".into(),
    };
    let (listen, state_dir) = (config.server.listen, config.server.state_dir.display());
    let mut parts = vec![format!("{verdict}\nThe bridge listens on {listen} and keeps its state in {state_dir}.")];
    parts.extend(config.teams.values().map(|team| describe_team(team)));
    parts.extend(config.rotas.iter().map(|rota| describe_rota(rota)));
    parts.extend(config.checkins.values().map(|checkin| describe_checkin(checkin, config)));
    parts.join("\n\n")
}

fn describe_team(team: &Team) -> String {
    let mut rows: Vec<_> = team.chats.iter().map(|chat| ["Chat".into(), describe_chat(chat)]).collect();
    if rows.is_empty() {
        rows.push(["Chats".into(), "none".into()]);
    }
    let quorum = if team.quorum() > 1 { format!(" ({} must approve)", team.quorum()) } else { String::new() };
    rows.push(["Approvers".into(), format!("{}{quorum}", listed(&team.approvers))]);
    let agents = match (team.agents.is_empty(), team.open) {
        (true, true) => "any name".into(),
        (true, false) => "those that its check-ins discover".into(),
        (false, true) => format!("{}, or any other name", listed(team.agents.keys())),
        (false, false) => listed(team.agents.keys()),
    };
    rows.push(["Agents".into(), agents]);
    section(format!("Team {} ({})", team.name, team.zone), &columns(rows))
}

fn describe_chat(TeamChat { chat, kinds }: &TeamChat) -> String {
    let topic = chat.topic.map(|topic| format!(", topic {topic}")).unwrap_or_default();
    let kinds = match kinds.as_deref() {
        None => String::new(),
        Some([]) => ", takes nothing".into(),
        Some(kinds) => format!(", takes only {}", listed(kinds)),
    };
    format!("{} {}{topic}{kinds}", chat.platform.title(), chat.room)
}

fn describe_rota(rota: &Rota) -> String {
    let rows = next_handovers(rota).map(|(at, person)| [stamp(at, rota.zone), person.to_string()]);
    let now = listed(on_call(rota, Utc::now()));
    section(format!("Rota {} has {now} on call, and hands over at ({})", rota.name, rota.zone), &columns(rows))
}

fn describe_checkin(checkin: &Checkin, config: &Config) -> String {
    let heading = format!("Check-in {} of team {}", checkin.name, checkin.team);
    let (zone, runs) = next_runs(checkin, config);
    if runs.is_empty() {
        return format!("{heading} runs only on demand");
    }
    let runs: Vec<_> = runs.into_iter().map(|run| stamp(run, zone)).collect();
    section(format!("{heading} runs next at ({zone})"), &runs.join("\n"))
}

fn next_runs(checkin: &Checkin, config: &Config) -> (Tz, Vec<Time>) {
    let zone = config.teams.get(&checkin.team).map_or(Tz::UTC, |team| team.zone);
    let next = |after: &Time| checkin.schedule.as_ref()?.next_after(*after, zone);
    (zone, successors(next(&Utc::now()), next).take(RUNS_SHOWN).collect())
}

fn next_handovers(rota: &Rota) -> impl Iterator<Item = (Time, PersonName)> {
    let times = successors(rota.next_handover(Utc::now()), |time| rota.next_handover(*time));
    times.take(RUNS_SHOWN).filter_map(|at| Some((at, on_call(rota, at)?)))
}

/// As scheduled. Absences and stand-ins are known only to the bridge.
fn on_call(rota: &Rota, at: Time) -> Option<PersonName> {
    Availability::default().on_call(rota, at).cloned()
}
