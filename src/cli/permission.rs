//! `crewline permission` puts one tool call before people, and waits for the decision.

use std::path::PathBuf;

use super::submission::Submission;
use super::waiting::WaitOptions;
use super::{CommandError, Context, Result};
use crate::domain::Span;
use crate::domain::conversations::tool_call::{Origin, ToolCall};
use crate::json;
use crate::runner::examine;
use crate::wire::NewPlan;

const PATIENCE: Span = Span::minutes(60);

/// Ask leave for one tool call, and wait for the decision
///
/// Prints what people said with it. Exits 0 if the call is allowed, 1 if it is denied, and 3 if nobody decided. Without
/// --expires-in or --timeout, they have an hour.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  crewline permission --as coder --tool deploy --input '{\"version\": \"1.4\"}' --scope nightly && ./deploy.sh 1.4")]
pub struct Args {
    /// The tool's name. `Bash` with a `command` is shown as that command
    #[arg(long, value_name = "NAME")]
    tool: String,
    /// Its input, or - to read that from standard input
    #[arg(long, value_name = "JSON", default_value = "{}", allow_hyphen_values = true)]
    input: String,
    /// Names the job. With one, people may allow this exact call there for 30 days
    #[arg(long, value_name = "TEXT")]
    scope: Option<String>,
    /// Where the call runs [default: this folder]
    #[arg(long, value_name = "PATH", default_value = ".", hide_default_value = true)]
    folder: PathBuf,
    #[command(flatten)]
    submission: Submission,
    #[command(flatten)]
    waiting: WaitOptions,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let Args { tool, input, scope, folder, submission, waiting } = args;
    let text = if input == "-" { super::input::read("-".as_ref())? } else { input };
    let input =
        json::parse_wrapped(&text).map_err(|error| CommandError::Usage(format!("--input is not JSON: {error}.")))?;
    if tool.trim().is_empty() {
        return Err(CommandError::Usage("--tool is empty. Name the tool.".into()));
    }
    let folder = std::path::absolute(&folder).map_err(|error| CommandError::Usage(format!("--folder: {error}.")))?;
    let call = examine(ToolCall::named(&tool, &input), &folder, &context.bridge_files(&folder));
    let origin = Origin { folder: Some(folder.display().to_string()), ..Origin::default() };
    let speaker = context.speaker_or_script().await?;
    let (call, whole) = call.fitted(&origin);
    let attached = speaker.client.upload_call(&speaker.team, whole.as_deref()).await?;
    let whole = |shared| {
        let mut permission = NewPlan { scope, ..NewPlan::from(shared) }.about(&call, &origin);
        permission.files.extend(attached);
        // The command's own time-out withdraws it first, and says so.
        let outlasting = waiting.timeout.map(|limit| Span(limit.0.saturating_add(PATIENCE.0)));
        NewPlan { expires_in: permission.expires_in.or(outlasting).or(Some(PATIENCE)), ..permission }
    };
    submission.send(&speaker, "permissions", Some(waiting), whole).await
}
