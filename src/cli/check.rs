//! `crewline check` checks the config.

use std::path::Path;

use chrono::Utc;
use chrono_tz::Tz;
use serde::Serialize;

use super::context::Context;
use super::exit::{Exit, Result};
use super::output::{self, Format, columns, indented};
use crate::config::{Checkin, Config, Team, TeamChat};
use crate::domain::{
    AgentName, Availability, CheckinName, PersonName, Platform, Rota, RotaName, Subject, TeamName, Time, listed, stamp,
};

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

#[derive(Serialize)]
struct Summary<'a> {
    config: Option<String>,
    listen: String,
    state_dir: String,
    teams: Vec<TeamSummary<'a>>,
    rotas: Vec<RotaSummary<'a>>,
    checkins: Vec<CheckinSummary<'a>>,
    warnings: &'a [String],
}

#[derive(Serialize)]
struct TeamSummary<'a> {
    name: &'a TeamName,
    timezone: Tz,
    chats: Vec<ChatSummary<'a>>,
    approvers: &'a [PersonName],
    quorum: usize,
    agents: Vec<&'a AgentName>,
    open: bool,
}

#[derive(Serialize)]
struct ChatSummary<'a> {
    platform: Platform,
    chat: String,
    topic: Option<String>,
    kinds: Option<&'a [Subject]>,
}

#[derive(Serialize)]
struct CheckinSummary<'a> {
    name: &'a CheckinName,
    team: &'a TeamName,
    timezone: Tz,
    next_runs: Vec<Time>,
}

#[derive(Serialize)]
struct RotaSummary<'a> {
    name: &'a RotaName,
    timezone: Tz,
    on_call: Option<PersonName>,
    next_handovers: Vec<Handover>,
}

#[derive(Serialize)]
struct Handover {
    at: Time,
    person: PersonName,
}

pub fn run(args: Args, context: &Context) -> Result {
    let config = context.load_config()?;
    let shown = |path: &Path| path.display().to_string();
    let summary = Summary {
        config: config.path.as_deref().map(shown),
        listen: config.server.listen.to_string(),
        state_dir: shown(&config.server.state_dir),
        teams: config.teams.values().map(|team| TeamSummary::of(team)).collect(),
        checkins: config.checkins.values().map(|checkin| CheckinSummary::of(checkin, &config)).collect(),
        rotas: config.rotas.iter().map(|rota| RotaSummary::of(rota)).collect(),
        warnings: &config.warnings,
    };
    args.format.print(&summary, Summary::describe)?;
    config.warnings.iter().for_each(|warning| output::note(format!("warning: {warning}")));
    Ok(Exit::Success)
}

impl Summary<'_> {
    fn describe(&self) -> String {
        let verdict = match &self.config {
            Some(path) => format!("{path} is valid."),
            None => "There is no config file, so the built-in defaults apply.".into(),
        };
        let server =
            format!("{verdict}\nThe bridge listens on {} and keeps its state in {}.", self.listen, self.state_dir);
        let teams = self.teams.iter().map(TeamSummary::describe);
        let checkins = self.checkins.iter().map(CheckinSummary::describe);
        std::iter::once(server)
            .chain(teams)
            .chain(self.rotas.iter().map(RotaSummary::describe))
            .chain(checkins)
            .collect::<Vec<_>>()
            .join("\n\n")
    }
}

impl<'a> TeamSummary<'a> {
    fn of(team: &'a Team) -> Self {
        Self {
            name: &team.name,
            timezone: team.zone,
            chats: team.chats.iter().map(ChatSummary::of).collect(),
            approvers: &team.approvers,
            quorum: team.quorum(),
            agents: team.agents.keys().collect(),
            open: team.open,
        }
    }

    fn describe(&self) -> String {
        let mut rows: Vec<_> = self.chats.iter().map(|chat| ["Chat".into(), chat.describe()]).collect();
        if rows.is_empty() {
            rows.push(["Chats".into(), "none".into()]);
        }
        let quorum = if self.quorum > 1 { format!(" ({} must approve)", self.quorum) } else { String::new() };
        rows.push(["Approvers".into(), format!("{}{quorum}", listed(self.approvers))]);
        let agents = match (self.agents.is_empty(), self.open) {
            (true, true) => "any name".into(),
            (true, false) => "those that its check-ins discover".into(),
            (false, true) => format!("{}, or any other name", listed(&self.agents)),
            (false, false) => listed(&self.agents),
        };
        rows.push(["Agents".into(), agents]);
        format!("Team {} ({})\n{}", self.name, self.timezone, indented(&columns(rows)))
    }
}

impl<'a> ChatSummary<'a> {
    fn of(TeamChat { chat, kinds }: &'a TeamChat) -> Self {
        let topic = chat.topic.map(|topic| topic.to_string());
        Self { platform: chat.platform, chat: chat.room.to_string(), topic, kinds: kinds.as_deref() }
    }

    fn describe(&self) -> String {
        let topic = self.topic.as_ref().map(|topic| format!(", topic {topic}")).unwrap_or_default();
        let kinds = match self.kinds {
            None => String::new(),
            Some([]) => ", takes nothing".into(),
            Some(kinds) => format!(", takes only {}", listed(kinds)),
        };
        format!("{} {}{topic}{kinds}", self.platform.title(), self.chat)
    }
}

impl<'a> CheckinSummary<'a> {
    fn of(checkin: &'a Checkin, config: &Config) -> Self {
        let timezone = config.teams.get(&checkin.team).map_or(Tz::UTC, |team| team.zone);
        let next = |after: &Time| checkin.schedule.as_ref()?.next_after(*after, timezone);
        let next_runs = std::iter::successors(next(&Utc::now()), next).take(RUNS_SHOWN).collect();
        Self { name: &checkin.name, team: &checkin.team, timezone, next_runs }
    }

    fn describe(&self) -> String {
        let heading = format!("Check-in {} of team {}", self.name, self.team);
        if self.next_runs.is_empty() {
            return format!("{heading} runs only on demand");
        }
        let runs: Vec<_> = self.next_runs.iter().map(|run| stamp(*run, self.timezone)).collect();
        format!("{heading} runs next at ({})\n{}", self.timezone, indented(&runs.join("\n")))
    }
}

impl<'a> RotaSummary<'a> {
    /// As scheduled. Absences and stand-ins are known only to the bridge.
    fn of(rota: &'a Rota) -> Self {
        let (everyone, now) = (Availability::default(), Utc::now());
        let times = std::iter::successors(rota.next_handover(now), |time| rota.next_handover(*time)).take(RUNS_SHOWN);
        let next_handovers =
            times.filter_map(|at| Some(Handover { at, person: everyone.on_call(rota, at)?.clone() })).collect();
        Self { name: &rota.name, timezone: rota.zone, on_call: everyone.on_call(rota, now).cloned(), next_handovers }
    }

    fn describe(&self) -> String {
        let rows = self.next_handovers.iter().map(|next| [stamp(next.at, self.timezone), next.person.to_string()]);
        format!(
            "Rota {} has {} on call, and hands over at ({})\n{}",
            self.name,
            listed(&self.on_call),
            self.timezone,
            indented(&columns(rows))
        )
    }
}
