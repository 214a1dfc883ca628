//! Puts one tool call before people. Hooks and the MCP permission tool both decide through here.

mod agent_client;
mod asker;
mod follow_up;
mod questions;

pub use self::agent_client::{AgentClient, named, unless_refused};
use self::asker::NoDecision;
pub use self::asker::{Asker, OUTAGE, Verdict, unanswered};
pub use self::follow_up::FollowUp;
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
