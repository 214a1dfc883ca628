//! `crewline doctor` looks for what is wrong with a set-up.

mod agents;
mod bridge;
mod desk;
mod pagers;
mod platforms;
mod state;

use std::sync::Arc;

use serde::Serialize;

use super::output::{Format, one_line};
use super::{Context, Exit, Result};
use crate::config::Config;
use crate::domain::{Finding, Findings, Verdict, counted};

/// Check the config, the database, the bots, their rights in each chat, the pagers and the agents' programs
///
/// It changes nothing, sends no message and leaves a running bridge undisturbed. Every failure comes with its fix,
/// and makes it exit 1. Run it as the bridge's user, since it sees this shell's PATH and variables.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  crewline doctor")]
pub struct Args {
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Report {
    ok: bool,
    findings: Vec<Finding>,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let findings = match context.load_config() {
        Ok(config) => examine(context, Arc::new(config)).await,
        Err(mistake) => Findings::about("Config").failed(mistake),
    };
    let report = Report { ok: findings.iter().all(|finding| finding.verdict != Verdict::Failure), findings };
    args.format.print(&report, describe)?;
    Ok(if report.ok { Exit::Success } else { Exit::Negative })
}

async fn examine(context: &Context, config: Arc<Config>) -> Vec<Finding> {
    let (running, status) = bridge::examine(context, &config).await;
    let (database, platforms, pagers, agents) = tokio::join!(
        state::database(&config.server),
        platforms::examine(&config, status.as_ref()),
        pagers::examine(&config, status.as_ref()),
        agents::examine(&config)
    );
    let desk = desk::examine(context, &config, status.is_some()).await;
    [file(&config), state::folder(&config.server), database, running, platforms, pagers, agents, desk]
        .into_iter()
        .flatten()
        .collect()
}

fn file(config: &Config) -> Vec<Finding> {
    let mut found = Findings::about("Config");
    config.warnings.iter().for_each(|warning| found.warn(warning));
    for team in config.teams.values().filter(|team| team.chats.is_empty()) {
        let fix = if config.bots.is_empty() { "init" } else { "link" };
        found.warn(format!(
            "team `{}` has no chat, so only the web inbox shows its work. Run `crewline {fix}`",
            team.name
        ));
    }
    found.or(config.path.as_deref().map_or("the built-in defaults".into(), |path| path.display().to_string()))
}

fn describe(report: &Report) -> String {
    let line = |finding: &Finding| {
        let mark = match finding.verdict {
            Verdict::Ok => "ok  ",
            Verdict::Warning => "warn",
            Verdict::Failure => "FAIL",
        };
        format!("{mark}  {}: {}", finding.subject, one_line(&finding.detail))
    };
    let count = |verdict| report.findings.iter().filter(|finding| finding.verdict == verdict).count();
    let summary = match (count(Verdict::Failure), count(Verdict::Warning)) {
        (0, 0) => "All is well.".into(),
        (failures, warnings) => format!("{}, {}.", counted(failures, "failure"), counted(warnings, "warning")),
    };
    format!("{}\n\n{summary}", report.findings.iter().map(line).collect::<Vec<_>>().join("\n"))
}
