//! Puts one tool call before people. Hooks and the MCP permission tool both decide through here.

pub mod agent_client;
pub mod asker;
pub mod follow_up;
mod questions;

use self::asker::{Asker, NoDecision, Verdict};
use crate::domain::conversations::tool_call::{PLAN_TOOL, QUESTION_TOOL, ToolCall};

pub async fn decide(asker: &mut Asker<'_>, call: &ToolCall) -> Verdict {
    let verdict = match call.tool.as_str() {
        "" => Err(NoDecision("The request names no tool.".into())),
        // Under a scope, the names are those of another program's tools.
        _ if asker.scope.is_some() => asker.permission(call).await,
        PLAN_TOOL => asker.plan(&call.input).await,
        QUESTION_TOOL => questions::ask(asker, &call.input).await,
        _ => asker.permission(call).await,
    };
    if let Err(NoDecision(why)) = &verdict {
        asker.tell_if_denied(call, why).await;
    }
    verdict.unwrap_or_else(|NoDecision(why)| Verdict::Undecided(why))
}
