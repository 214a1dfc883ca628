//! Gathers what an agent is told of a person's turn.

use crate::domain::conversations::turn_prompt;
use crate::domain::{Refusal, Request, State, TurnPrompt};
use crate::engine::Result;
use crate::store::{self, Db};

const HISTORY_TURNS: usize = 50;
const HISTORY_BYTES: usize = 64 * 1024;

pub async fn prompt(db: &mut Db, request: &Request) -> Result<TurnPrompt> {
    let (Some(turn), Some(conversation)) = (request.turn(), store::conversations::around(db, request).await?) else {
        return Err(Refusal::NotFound(format!("`{}` is not a person's turn.", request.id)).into());
    };
    let (history, follows_stop) = match &conversation.desk {
        Some(id) => {
            (String::new(), store::desk_sessions::get(db, &request.team, id).await?.is_some_and(|it| it.was_stopped))
        }
        None => history(db, request).await?,
    };
    Ok(TurnPrompt {
        id: request.id.clone(),
        conversation: conversation.id,
        person: request.from.to_string(),
        history,
        text: turn_prompt::words(request, turn, follows_stop),
        files: request.files.iter().chain(turn.comments.iter().flat_map(|comment| &comment.files)).cloned().collect(),
        session: conversation.session,
        scope: turn.scope.clone(),
        folder: conversation.folder,
    })
}

/// The latest of the earlier turns, and whether the last one that the agent began was stopped.
async fn history(db: &mut Db, request: &Request) -> Result<(String, bool)> {
    let before = |call: &Request| call.work().and_then(|work| work.follows.clone());
    let (mut text, mut next, mut was_stopped) = (String::new(), before(request), None);
    for _ in 0..HISTORY_TURNS {
        let Some(id) = next.as_ref().filter(|_| text.len() < HISTORY_BYTES) else { break };
        let Some(earlier) = store::requests::get(db, id).await? else { break };
        next = before(&earlier);
        let was_begun = earlier.work().is_some_and(|work| work.accepted_at.is_some());
        was_stopped = was_stopped.or(was_begun.then_some(earlier.state == State::Withdrawn));
        // Words that were taken back before the agent had them are no part of the conversation.
        if let Some(turn) = earlier.turn().filter(|_| was_begun || earlier.state != State::Withdrawn) {
            text.insert_str(0, &turn_prompt::exchange(&earlier, turn));
        }
    }
    if !text.is_empty() {
        let cut = if next.is_some() { " Its first turns are left out." } else { "" };
        let agent = request.to.name();
        text = format!("You are {agent}, and this continues your conversation.{cut}\n\n{text}Answer what follows.\n\n");
    }
    Ok((text, was_stopped.unwrap_or_default()))
}
