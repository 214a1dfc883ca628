//! The tool behind Claude Code's `--permission-prompt-tool`.
//!
//! Its answer is final, so unlike the others it waits for the decision. Claude Code allows that while progress comes.

use std::time::Duration;

use rmcp::model::{CallToolResult, ContentBlock, JsonObject, ProgressNotificationParam};
use serde_json::{Value, json};

use super::tools::Invocation;
use super::{Context, Tools};
use crate::client::Result;
use crate::consent::{self, AgentClient, Asker, FollowUp, OUTAGE, Verdict, named, unanswered};
use crate::domain::Span;
use crate::domain::conversations::tool_call::{Origin, ToolCall};
use crate::runner::examine;
use crate::wire::RequestView;

const PATIENCE: Span = Span::minutes(60);
const PROGRESS_EVERY: Duration = Duration::from_secs(20);

pub(super) async fn prompt(tools: &Tools, arguments: JsonObject, context: &Context) -> CallToolResult {
    let input = arguments.get("input").cloned().unwrap_or_default();
    let verdict = tokio::select! {
        verdict = decide(tools, Invocation::new(tools, arguments), &input, context) => verdict,
        never = report_progress(context) => never,
    };
    let answer = match verdict.unwrap_or_else(|error| Verdict::Undecided(error.to_string())) {
        Verdict::Allow(updated) => json!({"behavior": "allow", "updatedInput": updated.unwrap_or(input)}),
        Verdict::Deny(message) => json!({"behavior": "deny", "message": message}),
        Verdict::Undecided(why) => json!({"behavior": "deny", "message": unanswered(&why)}),
    };
    CallToolResult::success(vec![ContentBlock::text(answer.to_string())])
}

async fn decide(tools: &Tools, mut call: Invocation<'_>, input: &Value, context: &Context) -> Result<Verdict> {
    let tool: String = call.required("tool_name")?;
    let name = call.speaker()?.map_or_else(|| named("claude"), Ok)?;
    let agent = AgentClient { client: tools.client.clone(), team: call.team().await?, name };
    let folder = tools.folder.as_deref();
    let origin = Origin {
        project: folder.and_then(|folder| Some(folder.file_name()?.to_string_lossy().into())),
        folder: folder.map(|folder| folder.display().to_string()),
        ..Origin::default()
    };
    let mut asker = Asker::new(&agent, origin, PATIENCE, context.ct.clone());
    (asker.outage, asker.is_final) = (Some(OUTAGE), true);
    let mut asked = ToolCall::named(&tool, input);
    // Over HTTP the files are on another machine, and a caller must not be shown this one's.
    match folder {
        Some(folder) => asked = examine(asked, folder, &tools.bridge_files),
        None => asked.names_bridge = tools.bridge_files.are_named_in(&asked, "/".as_ref()),
    }
    let verdict = consent::decide(&mut asker, &asked).await;
    let earlier = asker.asked.as_ref().and_then(RequestView::earlier_reason).map(String::from);
    // A call that is denied never runs, so no hook event would name it.
    Ok(match (verdict, call.take::<String>("tool_use_id")?) {
        (Verdict::Deny(why), _) if let Some(earlier) = earlier => Verdict::Deny(format!("{why}\n\n{earlier}")),
        (allow @ Verdict::Allow(_), Some(call_id)) => {
            asker.follow_up.into_iter().chain(earlier.map(FollowUp::Words)).for_each(|words| words.leave_for(&call_id));
            allow
        }
        (verdict, _) => verdict,
    })
}

async fn report_progress<Never>(context: &Context) -> Never {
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
