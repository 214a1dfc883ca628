//! What Claude Code said in its latest turn. Its hook gives only the last message, which may be no more than "Noted."

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use serde_json::Value;

use crate::domain::conversations::evidence::answer_among;

const END_BYTES: u64 = 512 * 1024;

fn end_of(path: &Path) -> std::io::Result<Vec<u8>> {
    let (mut file, mut end) = (std::fs::File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(END_BYTES)))?;
    file.take(END_BYTES).read_to_end(&mut end).map(|_| end)
}

pub(super) fn answer(transcript: Option<&Path>, last_message: &str) -> String {
    let end = transcript.and_then(|path| end_of(path).ok()).unwrap_or_default();
    let entries = end.rsplit(|byte| *byte == b'\n').filter_map(|line| crate::json::parse::<Value>(line).ok());
    let is_prompt = |entry: &Value| entry["type"] == "user" && entry["message"]["content"][0]["type"] != "tool_result";
    let mut messages = vec![last_message.trim().to_owned()];
    for entry in entries.take_while(|entry| !is_prompt(entry)).filter(|entry| entry["type"] == "assistant") {
        let blocks = entry["message"]["content"].as_array().into_iter().flatten().rev();
        messages.extend(blocks.filter_map(|block| Some(block["text"].as_str()?.trim().to_owned())));
    }
    // The file may or may not have the last message yet.
    messages.dedup();
    messages.reverse();
    answer_among(&messages)
}
