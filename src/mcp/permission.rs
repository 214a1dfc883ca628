//! The tool behind Claude Code's `--permission-prompt-tool`.
//!
//! Its answer is final, so unlike the others it waits for the decision. Claude Code allows that while progress comes.

use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::{CallToolResult, ContentBlock, JsonObject, ProgressNotificationParam};
use rmcp::service::RequestContext;
use serde_json::{Value, json};

use super::Tools;
use super::tools::Call;
use crate::client::Result;
use crate::domain::time::Span;
use crate::hook::consent::{self, Asker, OUTAGE, Origin, Verdict, unanswered};
use crate::hook::voice::{Voice, named};

const PATIENCE: Span = Span::minutes(60);
const PROGRESS_EVERY: Duration = Duration::from_secs(20);

pub(super) async fn prompt(
    tools: &Tools,
    arguments: JsonObject,
    context: &RequestContext<RoleServer>,
) -> CallToolResult {
    let input = arguments.get("input").cloned().unwrap_or_default();
    let verdict = tokio::select! {
        verdict = decide(tools, Call::new(tools, arguments), &input, context) => verdict,
        never = report_progress(context) => never,
    };
    let answer = match verdict.unwrap_or_else(|error| Verdict::Undecided(error.to_string())) {
        Verdict::Allow(updated) => json!({"behavior": "allow", "updatedInput": updated.unwrap_or(input)}),
        Verdict::Deny(message) => json!({"behavior": "deny", "message": message}),
        Verdict::Undecided(why) => json!({"behavior": "deny", "message": unanswered(&why)}),
    };
    CallToolResult::success(vec![ContentBlock::text(answer.to_string())])
}

async fn decide(
    tools: &Tools,
    mut call: Call<'_>,
    input: &Value,
    context: &RequestContext<RoleServer>,
) -> Result<Verdict> {
    let tool: String = call.required("tool_name")?;
    let own = call.speaker()?.map_or_else(|| named("claude"), Ok)?;
    let voice = Voice { client: tools.client.clone(), team: call.team().await?, own };
    let folder = tools.folder.as_deref();
    let origin = Origin {
        project: folder.and_then(|folder| Some(folder.file_name()?.to_string_lossy().into())),
        folder: folder.map(|folder| folder.display().to_string()),
        ..Origin::default()
    };
    let mut asker = Asker::new(&voice, origin, PATIENCE, context.ct.clone());
    asker.outage = Some(OUTAGE);
    Ok(asker.decide(&consent::Call { tool: &tool, input }).await)
}

async fn report_progress<Never>(context: &RequestContext<RoleServer>) -> Never {
    let mut reports = 0.0;
    loop {
        tokio::time::sleep(PROGRESS_EVERY).await;
        reports += 1.0;
        if let Some(token) = context.meta.get_progress_token() {
            let progress = ProgressNotificationParam::new(token, reports).with_message("Waiting for a person");
            drop(context.peer.notify_progress(progress).await);
        }
    }
}
