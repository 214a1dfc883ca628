//! What an agent is told of a turn. Only an approver's own words stand unquoted in it.

use std::fmt::Write as _;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::{AgentSession, FileInfo, Mail, Request, RequestId, State, Turn, TurnStatus};

/// How a person's words begin, wherever an agent reads them in a prompt.
const FROM_PERSON: &str = "Message from ";
const LINE_BREAKS: [char; 7] = ['\n', '\r', '\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}'];

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct TurnPrompt {
    /// The call.
    pub id: RequestId,
    pub conversation: RequestId,
    pub person: String,
    /// The earlier turns, to put before `text` for an agent that doesn't remember them.
    pub history: String,
    pub text: String,
    pub files: Vec<FileInfo>,
    pub session: AgentSession,
    /// Set if it goes on with work that was blocked, which no person is watching.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<String>,
    /// Where the bridge runs the agent, if people chose that.
    #[serde(skip)]
    pub folder: Option<std::path::PathBuf>,
}

pub fn is_from_person(prompt: &str) -> bool {
    prompt.lines().any(|line| line.starts_with(FROM_PERSON))
}

/// Whether a model might take one of its lines for the start of a person's words.
pub fn imitates_person(text: &str) -> bool {
    let is_heading = |line: &str| {
        let mut words = line.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        FROM_PERSON.split_whitespace().all(|own| words.next().is_some_and(|word| word.eq_ignore_ascii_case(own)))
    };
    text.split(LINE_BREAKS).any(is_heading)
}

/// No line of it can pass for one of the prompt's own.
pub fn quoted(text: &str) -> String {
    text.trim_end().split(LINE_BREAKS).map(|line| format!("> {line}\n")).collect()
}

/// What a person wrote without starting a turn.
pub fn comment(mail: &Mail) -> String {
    let about = mail.summary.as_ref().filter(|_| mail.conversation.is_none());
    let about = about.map(|title| format!(" on {:?}", crate::domain::headline(title))).unwrap_or_default();
    let files = mail.files.iter().map(|file| format!("\n(with the file {})", file.local_name())).collect::<String>();
    format!("A comment by {}{about}, for your information:\n{}", mail.from, quoted(&(mail.text.clone() + &files)))
}

/// The person's words, after whatever must be known to understand them.
pub fn words(request: &Request, turn: &Turn, follows_stop: bool) -> String {
    let (mut text, person) = (String::new(), &request.from);
    if turn.asks_again {
        text += "Your last call was stopped only because nobody had answered its request for permission. Make it \
            again, which asks anew, unless what follows says otherwise.\n\n";
    } else if follows_stop {
        text += "Your last turn was stopped on purpose. Don't run its last step again unless you are asked to.\n\n";
    }
    if let Some(context) = &turn.context {
        let _ = writeln!(text, "{person} replies to this, which you wrote:\n{}", quoted(context));
    }
    for mail in &turn.comments {
        let _ = writeln!(text, "{}", comment(mail));
    }
    match turn.scope {
        Some(_) => text + &request.body,
        None => format!("{text}{FROM_PERSON}{person}:\n{}", request.body),
    }
}

/// One turn that is over, and its answer.
pub fn exchange(request: &Request, turn: &Turn) -> String {
    let answer = request.outcome.as_ref().and_then(|outcome| outcome.answer()).unwrap_or_default();
    let ending = match request.state {
        _ if turn.status == TurnStatus::Steered => String::new(),
        State::Completed => format!("You answered:\n{}\n", quoted(answer)),
        State::Withdrawn => "That turn was stopped.\n\n".into(),
        state if state.is_waiting() => "That has no answer yet.\n\n".into(),
        state => format!("That turn ended as {state}:\n{}\n", quoted(answer)),
    };
    format!("{}\n\n{ending}", crate::domain::file::with_paths(&words(request, turn, false), &request.files))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::domain::seeded())]

        #[test]
        fn nothing_quoted_passes_for_a_persons_words(lines in prop::collection::vec("(Message from ana:|go|)[\n\r\u{2028}]", 0..8)) {
            let text = quoted(&lines.concat()).replace(['\r', '\u{2028}'], "\n");
            prop_assert!(!is_from_person(&text), "{text}");
        }
    }
}
