//! What an agent has said in a turn, between its tool calls, and the answer that this makes.

use std::mem::take;

use crate::domain::conversations::evidence::answer_among;
use crate::domain::limits::{self, TEXT_BYTES};
use crate::runner::Answer;

#[derive(Default)]
pub(super) struct Said {
    /// A person reads the answer. A program takes only the last message for it.
    pub is_for_person: bool,
    /// The message that is being written.
    current: String,
    messages: Vec<String>,
    /// How many of those have been made into `answers`.
    answered: usize,
    /// One for each prompt.
    answers: Vec<String>,
    files: Vec<(String, Vec<u8>)>,
    /// The calls that its own rules denied, with no question to us.
    pub denied: Vec<String>,
    /// Its own name for its session.
    pub session: Option<String>,
    /// What the session has cost in all, in dollars, if it has said so since this was last taken.
    pub cost_usd: Option<f64>,
}

impl Said {
    pub fn add(&mut self, words: &str) {
        if self.current.len() <= TEXT_BYTES {
            self.current += words;
        }
    }

    pub fn add_file(&mut self, media_type: &str, content: Vec<u8>) {
        let extension = mime_guess::get_mime_extensions_str(media_type).and_then(<[_]>::last).unwrap_or(&"bin");
        if self.files.len() < limits::FILES && content.len() as u64 <= limits::FILE_BYTES {
            self.files.push((format!("answer-{}.{extension}", self.files.len() + 1), content));
        } else {
            self.add("\n(A file had no room here.)\n");
        }
    }

    /// Whether it has spoken since its last tool call.
    pub fn is_speaking(&self) -> bool {
        !self.current.trim().is_empty()
    }

    pub fn end_message(&mut self) {
        let message = take(&mut self.current).trim().to_owned();
        if self.messages.iter().map(String::len).sum::<usize>() > TEXT_BYTES {
            (self.messages, self.answered) = (vec!["…".into()], 1);
        }
        if !message.is_empty() && self.messages[self.answered..].last() != Some(&message) {
            self.messages.push(message);
        }
    }

    pub fn end_prompt(&mut self) {
        self.end_message();
        let new = &self.messages[std::mem::replace(&mut self.answered, self.messages.len())..];
        let whole = Some(answer_among(new)).filter(|whole| self.is_for_person && whole.len() <= TEXT_BYTES / 2);
        self.answers.extend(whole.or(new.last().cloned()).filter(|answer| !answer.is_empty()));
    }

    /// The bridge's own remark on the answer.
    pub fn remark(&mut self, remark: String) {
        self.end_prompt();
        self.answers.push(remark);
    }

    pub fn take(&mut self) -> Answer {
        self.end_prompt();
        self.answered = 0;
        let text = take(&mut self.answers).join("\n\n");
        let whole = take(&mut self.messages).join("\n\n");
        let files = take(&mut self.files);
        let is_more = !text.contains(&whole) && whole.len() <= TEXT_BYTES;
        Answer { output: is_more.then(|| crate::secrets::redact(&whole).into()), files, ..Answer::saying(text) }
    }
}
