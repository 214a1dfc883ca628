//! `crewline usage` shows what a team's launches have cost.

use super::output::{Format, table};
use super::{Context, Result};
use crate::domain::Usage;
use crate::wire::UsageView;

/// Show launches and dollars for today and this month, by agent and check-in
#[derive(clap::Args)]
#[command(after_help = "Example:\n  crewline usage --team shop")]
pub struct Args {
    #[command(flatten)]
    format: Format,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let client = context.client()?;
    let usage: UsageView = client.get(&format!("/v1/teams/{}/usage", context.team(&client).await?), &[]).await?;
    args.format.print(&usage, describe)
}

fn describe(usage: &UsageView) -> String {
    let row = |(name, today, month): (&str, Usage, Usage)| [name.to_owned(), today.to_string(), month.to_string()];
    let budget = usage.budget.map(|budget| format!("\nBudget for today: {budget}")).unwrap_or_default();
    let mut blocks = vec![format!("Today: {}\nThis month: {}{budget}", usage.today.total, usage.month.total)];
    for (heading, rows) in ["AGENT", "CHECK-IN"].into_iter().zip(usage.rows()).filter(|(_, rows)| !rows.is_empty()) {
        blocks.push(table([heading, "TODAY", "THIS MONTH"], rows.into_iter().map(row), ""));
    }
    blocks.join("\n\n")
}
